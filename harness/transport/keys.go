package transport

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// Redact replaces the process's keys in text with [REDACTED]: the values of its variables that end
// in _API_KEY or _AUTH_TOKEN, and the keys given to this package. It leaves a stand-in such as EMPTY.
func Redact(text string) string { return secret.Held().Redact(text) }

// providerKeys has the usual variable of providers that serve another's API, by their own address.
var providerKeys = map[string]string{
	"https://api.deepseek.com":                                "DEEPSEEK_API_KEY",
	"https://api.deepseek.com/v1":                             "DEEPSEEK_API_KEY",
	"https://api.groq.com/openai/v1":                          "GROQ_API_KEY",
	"https://api.mistral.ai/v1":                               "MISTRAL_API_KEY",
	"https://api.x.ai/v1":                                     "XAI_API_KEY",
	"https://generativelanguage.googleapis.com/v1beta/openai": "GEMINI_API_KEY",
	"https://openrouter.ai/api/v1":                            "OPENROUTER_API_KEY",
}

// keyVariable names the variable that holds the role's key for its address, or is empty. It alone decides where a key
// goes. A config can come from anyone, so an address that only it gives gets a key that was set for that very role,
// or for that very address.
func (s settings) keyVariable(address string) string {
	names := []string{varKey.withRole(s.role), s.ownKeyVariable(address)}
	if s.sharesAddress(address) {
		if name := s.subject().keyVariable(address); !s.subject().isForService(name) {
			names = append(names, name)
		}
	}
	for _, name := range append(names, s.providerKeyVariable(address)) {
		if name != "" && s.get(name) != "" && !s.isForService(name) {
			return name
		}
	}
	return ""
}

// ownKeyVariable names the variable to set for the role's address. LABSPEC_API_KEY names no role, and people leave it
// set, so it goes only where it would go with no config.
func (s settings) ownKeyVariable(address string) string {
	withoutConfig := settings{getenv: s.getenv, role: s.role}
	if s.own(varBaseURL) != "" || withoutConfig.isDefault(address) {
		return varKey.of(s.role)
	}
	return varKey.withRole(s.role)
}

// providerKeyVariable is empty unless the address is a provider's own.
func (s settings) providerKeyVariable(address string) string {
	if s.isDefault(address) {
		return s.httpAPI().KeyVariable
	}
	return providerKeys[address]
}

func (s settings) isDefault(address string) bool {
	if s.httpAPI() == nil {
		return false
	}
	usual, err := s.defaultAddress()
	return err == nil && usual == address
}

// keyFor returns the key to send to an address.
func (s settings) keyFor(address string) (string, error) {
	if s.inGo {
		return s.key, checkKey("the key", s.key)
	}
	if name := s.keyVariable(address); name != "" {
		return s.get(name), checkKey(name, s.get(name))
	}
	if isLoopback(address) {
		return "", nil
	}
	remedy, withheld := s.keyRemedy(address)
	if !withheld && s.providerKeyVariable(address) == "" {
		remedy += ", to any word if the server needs none"
	}
	return "", fmt.Errorf("no key for %s; %s", address, remedy)
}

// keyRemedy says how to give the role a key for its address, and why one that is set was withheld, if one was.
func (s settings) keyRemedy(address string) (remedy string, withheld bool) {
	remedy = "set " + s.ownKeyVariable(address)
	if s.sharesAddress(address) {
		remedy += " or " + s.subject().ownKeyVariable(address)
	}
	subjects, vendors := varKey.of(evidence.RoleSubject), s.httpAPI().KeyVariable
	switch {
	case s.providerKeyVariable(address) != "":
		return remedy + " or " + s.providerKeyVariable(address), false
	case s.get(subjects) != "" && (isSubject(s.role) || s.sharesAddress(address)):
		return remedy + ", since " + subjects + " is not sent to an address that only a config gives", true
	case s.get(subjects) != "" || s.get(varKey.withRole(evidence.RoleSubject)) != "":
		return remedy + ", since the subject's key is sent only to the subject's address", true
	case s.get(vendors) != "":
		return remedy + ", since " + vendors + " is sent only to that API's default address", true
	}
	return remedy, false
}

// keyHint is the remedy for a 401 from the role's address. It is empty for a target that was written in Go.
func (s settings) keyHint(address string) string {
	if s.inGo {
		return ""
	}
	if name := s.keyVariable(address); name != "" {
		return "check " + name
	}
	remedy, _ := s.keyRemedy(address)
	return "no key was sent, so " + remedy
}

func checkKey(name, key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%s has a space, a line break or a character outside ASCII in it; "+
			`give the key alone, without "Bearer"`, name)
	}
	return nil
}

// names are the variables that may hold a key. A getenv cannot be listed, so the process's
// environment supplies further names.
func (s settings) names() []string {
	names := []string{varKey.of(evidence.RoleSubject), varKey.of(evidence.RoleJudge), varKey.of(s.role)}
	names = append(names, varKey.withRole(evidence.RoleSubject))
	names = slices.AppendSeq(names, maps.Values(providerKeys))
	for _, api := range wire.APIs {
		names = append(names, api.KeyVariable)
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// keysNamed returns the given key, and the values of the variables whose names match, in the settings and in the
// process's environment.
func (s settings) keysNamed(matches func(name string) bool) []string {
	keys := []string{s.key}
	for _, name := range s.names() {
		if matches(name) {
			keys = append(keys, s.get(name), strings.TrimSpace(os.Getenv(name)))
		}
	}
	return keys
}

// allKeys are the keys to redact.
func (s settings) allKeys() secret.Keys { return secret.NewKeys(s.keysNamed(secret.IsKeyName)...) }

var roleSetting = regexp.MustCompile(`^LABSPEC_(?:(.+)_)?(?:API|API_KEY|BASE_URL|MODEL)$`)

// ownKeys are labspec's keys, which a command must not get. A vendor's variable is one of them
// only while it stands in for a role's key; otherwise it is the command's to use.
func (s settings) ownKeys() secret.Keys {
	keys := s.keysNamed(secret.IsOwnKeyName)
	roles := slices.Collect(maps.Keys(s.models))
	for _, name := range s.names() {
		if match := roleSetting.FindStringSubmatch(name); match != nil {
			roles = append(roles, match[1])
		}
	}
	for _, name := range roles {
		role := s.of(name)
		if place, err := role.place(); err == nil && place.BaseURL != "" {
			keys = append(keys, s.get(role.keyVariable(place.BaseURL)))
		}
	}
	return secret.NewKeys(keys...)
}
