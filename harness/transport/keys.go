package transport

import (
	"os"
	"regexp"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
)

var (
	ownKeyName = regexp.MustCompile(`(?i)^LABSPEC_(.+_)?API_KEY$`)
	anyKeyName = regexp.MustCompile(`(?i)(^|_)(API_KEY|AUTH_TOKEN)$`)
	roleAPI    = regexp.MustCompile(`^LABSPEC_(.+)_API$`)
)

// keysNamed returns the values of the variables that match a pattern. A getenv cannot be listed,
// so the process's environment supplies further names, and its own values count too.
func (s settings) keysNamed(pattern *regexp.Regexp) []string {
	names := []string{varKey.of(evidence.RoleSubject), varKey.of(evidence.RoleJudge), varKey.of(s.role)}
	for _, api := range httpAPIs {
		names = append(names, api.keyVariable)
	}
	var keys []string
	for _, name := range append(names, variableNames()...) {
		if pattern.MatchString(name) {
			keys = append(keys, s.get(name), strings.TrimSpace(os.Getenv(name)))
		}
	}
	return keys
}

func variableNames() []string {
	names := os.Environ()
	for i, entry := range names {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return names
}

// allKeys are the keys to redact: the role's own, and every other that the environment holds.
func (s settings) allKeys(key string) secret.Keys {
	return secret.NewKeys(append(s.keysNamed(anyKeyName), key)...)
}

// ownKeys are labspec's keys, which a command must not get. A vendor's variable is one of them
// only while it stands in for a role's key; otherwise it is the command's to use.
func (s settings) ownKeys(key string) secret.Keys {
	keys := append(s.keysNamed(ownKeyName), key)
	roles := []string{evidence.RoleSubject, evidence.RoleJudge}
	for _, name := range variableNames() {
		if match := roleAPI.FindStringSubmatch(name); match != nil {
			roles = append(roles, match[1])
		}
	}
	for _, role := range roles {
		other := settings{s.getenv, role}
		if place, err := other.place(); err == nil && place.BaseURL != "" {
			if name := other.keyVariable(place.BaseURL); name != "" {
				keys = append(keys, s.get(name))
			}
		}
	}
	return secret.NewKeys(keys...)
}
