package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
)

// httpAPI is what differs between the HTTP APIs, apart from their bodies.
type httpAPI struct {
	public          string
	path            string
	keyHeader       string
	addressVariable string
	keyVariable     string
}

var httpAPIs = map[evidence.API]httpAPI{
	evidence.APIOpenAI:    {"https://api.openai.com/v1", "/chat/completions", "authorization", "OPENAI_BASE_URL", "OPENAI_API_KEY"},
	evidence.APIResponses: {"https://api.openai.com/v1", "/responses", "authorization", "OPENAI_BASE_URL", "OPENAI_API_KEY"},
	evidence.APIAnthropic: {"https://api.anthropic.com/v1", "/messages", "x-api-key", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"},
}

// A checker validates targets. Its errors never repeat a value that might be a key.
type checker struct {
	// name says how the user sets a field.
	name func(variable) string
	keys secret.Keys
}

// normalise gives equal targets one spelling, since they are hashed and compared.
func (c checker) normalise(target harness.Target) (harness.Target, error) {
	place, err := c.place(target)
	if err != nil {
		return harness.Target{}, err
	}
	place.Model = strings.TrimSpace(target.Model)
	for v, value := range map[variable]string{varModel: place.Model, varTokenField: target.TokenField, varKeyHeader: target.KeyHeader} {
		if c.keys.In(value) {
			return harness.Target{}, c.holdsKey(c.name(v))
		}
	}
	if !printable(place.Model) {
		return harness.Target{}, fmt.Errorf("%s has characters that cannot be printed; give the model's name alone", c.name(varModel))
	}
	if place.API == evidence.APICommand {
		return place, nil
	}
	place.Stream = target.Stream
	if place.Model == "" {
		return harness.Target{}, fmt.Errorf("no model is named; set %s", c.name(varModel))
	}
	if place.TokenField, err = c.tokenField(place, strings.TrimSpace(target.TokenField)); err != nil {
		return harness.Target{}, err
	}
	if place.KeyHeader, err = c.keyHeader(place, strings.ToLower(strings.TrimSpace(target.KeyHeader))); err != nil {
		return harness.Target{}, err
	}
	return place, nil
}

// place normalises where requests go: the API, and the address or the command.
func (c checker) place(target harness.Target) (harness.Target, error) {
	place := harness.Target{API: cmp.Or(apiNamed(string(target.API)), evidence.APIOpenAI)}
	if place.API == evidence.APICommand {
		place.Command = slices.Clone(target.Command)
		return place, c.command(place.Command)
	}
	api, known := httpAPIs[place.API]
	if !known {
		return place, fmt.Errorf("%s is %s; want openai, responses, anthropic or command", c.name(varAPI), c.quote(string(target.API)))
	}
	var err error
	place.BaseURL, err = c.address(c.name(varBaseURL), cmp.Or(strings.TrimSpace(target.BaseURL), api.public), place.API)
	return place, err
}

func apiNamed(name string) evidence.API {
	return evidence.API(strings.ToLower(strings.TrimSpace(name)))
}

func (c checker) command(args []string) error {
	if len(args) == 0 || args[0] == "" {
		return fmt.Errorf("the command API needs a program; set %s to a list such as %s", c.name(varCommand), commandExample)
	}
	for i, arg := range args {
		if c.keys.In(arg) {
			return fmt.Errorf("item %d of %s holds a key, and commands are stored in the evidence; let the program read its key from a variable or a file", i+1, c.name(varCommand))
		}
		if !utf8.ValidString(arg) || strings.ContainsRune(arg, 0) {
			return fmt.Errorf("item %d of %s is not UTF-8 text", i+1, c.name(varCommand))
		}
	}
	return nil
}

var keyParameter = regexp.MustCompile(`(?i)key|token|secret|passw|pwd|auth|credential|signature|bearer|jwt|^(sig|code)$`)

// address normalises the base URL that the setting called name holds.
func (c checker) address(name, text string, api evidence.API) (string, error) {
	if c.keys.In(text) {
		return "", c.holdsKey(name)
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || !validPort(u.Port()) ||
		strings.Contains(text, " ") || !printable(text) {
		return "", fmt.Errorf("%s is not an address that starts with http:// or https://, such as http://127.0.0.1:8080/v1", name)
	}
	if u.User != nil {
		return "", c.holdsKey(name)
	}
	for _, pair := range strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		parameter, _, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(parameter); err != nil || keyParameter.MatchString(decoded) {
			return "", c.holdsKey(name)
		}
	}

	path := strings.TrimRight(u.EscapedPath(), "/")
	for end := httpAPIs[api].path; end != "" && strings.HasSuffix(path, end); {
		path = strings.TrimRight(strings.TrimSuffix(path, end), "/")
	}
	for other, otherAPI := range httpAPIs {
		// A gateway's own prefix may be /responses, and stored runs may have it.
		if other != evidence.APIResponses && strings.HasSuffix(path, otherAPI.path) {
			return "", fmt.Errorf("%s ends in %s, which belongs to another API; set %s to %s", name, otherAPI.path, c.name(varAPI), other)
		}
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	address := (&url.URL{Scheme: u.Scheme, Host: host}).String() + path
	if address+"/v1" == httpAPIs[api].public {
		address += "/v1"
	}
	if u.RawQuery != "" {
		address += "?" + u.RawQuery
	}
	return address, nil
}

// printable is false for the unseen characters that come with a pasted name, too.
func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil
}

func (c checker) holdsKey(name string) error {
	return fmt.Errorf("%s holds a key or a password, and would be stored in the evidence; take it out, and give the key separately", name)
}

// quote shows a value that someone else may have written.
func (c checker) quote(value string) string {
	return strconv.QuoteToASCII(secret.Head(c.keys.Redact(value), 200))
}

var (
	fieldName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	headerName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)
	azureHost  = regexp.MustCompile(`\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$|\.azure-api\.net$`)
	// openAIAddress matches the public address and the regional ones, such as eu.api.openai.com.
	openAIAddress = regexp.MustCompile(`^https://([a-z0-9-]+\.)*api\.openai\.com/v1$`)

	takenFields  = []string{"model", "messages", "system", "stream", "temperature", "n"}
	takenHeaders = []string{"host", "accept", "accept-encoding", "anthropic-version", "connection", "content-length",
		"content-type", "expect", "idempotency-key", "x-idempotency-key", "te", "trailer", "transfer-encoding", "upgrade", "user-agent"}
)

func (c checker) tokenField(place harness.Target, field string) (string, error) {
	switch {
	case place.API == evidence.APIResponses && (field == "" || field == "max_output_tokens"):
		return "max_output_tokens", nil
	case place.API == evidence.APIResponses:
		return "", fmt.Errorf("%s is %s, but the responses API takes only max_output_tokens; unset it", c.name(varTokenField), c.quote(field))
	case field == "" && place.API == evidence.APIOpenAI && openAIAddress.MatchString(place.BaseURL):
		return "max_completion_tokens", nil
	case field == "" || field == "max_tokens":
		return "max_tokens", nil
	case place.API == evidence.APIAnthropic:
		return "", fmt.Errorf("%s is %s, but the anthropic API takes only max_tokens; unset it", c.name(varTokenField), c.quote(field))
	case !fieldName.MatchString(field) || slices.Contains(takenFields, field):
		return "", fmt.Errorf("%s is %s; want the name of the output-limit field, such as max_tokens or max_completion_tokens", c.name(varTokenField), c.quote(field))
	}
	return field, nil
}

func (c checker) keyHeader(place harness.Target, header string) (string, error) {
	u := parsed(place.BaseURL)
	azure := place.API != evidence.APIAnthropic && (azureHost.MatchString(u.Hostname()) || u.Query().Has("api-version"))
	switch {
	case header == "" && azure:
		return "api-key", nil
	case header == "" || header == httpAPIs[place.API].keyHeader && !azure:
		return "", nil
	case !headerName.MatchString(header) || slices.Contains(takenHeaders, header):
		return "", fmt.Errorf("%s cannot carry a key; want a header's name alone, such as api-key or authorization", c.name(varKeyHeader))
	}
	return header, nil
}

func checkKey(name, key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New(name + " has a space, a line break or a character outside ASCII in it; give the key alone, without \"Bearer\"")
	}
	return nil
}

// parsed parses an address that has been normalised.
func parsed(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		return new(url.URL)
	}
	return u
}

// isLoopback includes 0.0.0.0, which servers print as their address and which means this machine.
func isLoopback(address string) bool {
	host := parsed(address).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (ip.Unmap().IsLoopback() || ip.IsUnspecified())
}
