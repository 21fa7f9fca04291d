// Package secret keeps keys out of text that is stored or shown.
package secret

import (
	"cmp"
	"encoding/base64"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/labspec/labspec/evidence/text"
)

// Mark stands where a key was.
const Mark = "[REDACTED]"

// A key's start is redacted from this length, since servers and token limits cut text short.
// Vendors' public prefixes, such as "sk-ant-api03-", are shorter.
const minPrefix = 16

// Keys are the keys to look for. The zero value has none.
type Keys struct {
	secrets      []string
	placeholders []string
	// starts marks the bytes with which a spelling of a secret can start.
	starts [256]bool
}

// NewKeys ignores empty and repeated keys.
func NewKeys(keys ...string) Keys {
	var k Keys
	for _, key := range keys {
		switch {
		case !isPlaceholder(key):
			k.secrets = append(k.secrets, key, base64.RawStdEncoding.EncodeToString([]byte(key)))
		case len(key) >= 4:
			k.placeholders = append(k.placeholders, key)
		}
	}
	// Longest first, because one key may start with another.
	slices.SortFunc(k.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	k.secrets = slices.Compact(k.secrets)
	for _, key := range k.secrets {
		k.starts[key[0]], k.starts['\\'], k.starts['%'], k.starts['&'] = true, true, true, true
	}
	return k
}

// isPlaceholder recognises what people give a server that needs no key, such as "x", "EMPTY" or
// "ollama". Redacting those would damage answers and change their scores.
func isPlaceholder(key string) bool {
	onlyLetters := strings.TrimFunc(key, unicode.IsLetter) == ""
	return len(key) < 6 || len(key) <= 8 && onlyLetters
}

// Redact replaces each key, also where it is escaped for JSON, Go, a URL or HTML, or is in base64. It then
// replaces whatever has the shape of a well-known key.
func (k Keys) Redact(text string) string { return redactShapes(k.redactValues(text)) }

func (k Keys) redactValues(text string) string {
	for _, key := range k.secrets {
		text = strings.ReplaceAll(text, key, Mark)
	}
	return k.redactSpellings(text)
}

// In reports whether text holds one of the keys.
func (k Keys) In(text string) bool { return k.redactValues(text) != text }

var colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// Line makes a message one printable line that holds no key, not even a placeholder.
func (k Keys) Line(message string) string {
	message = k.Redact(colourCode.ReplaceAllString(message, ""))
	for _, key := range k.placeholders {
		message = strings.ReplaceAll(message, key, Mark)
	}
	return text.Line(strings.Join(strings.Fields(message), " "))
}

// Head keeps the first n characters. Redact before shortening.
func Head(text string, n int) string {
	for i := range text {
		if n <= 0 {
			return text[:i] + "..."
		}
		n--
	}
	return text
}

// Tail keeps the last n characters. Redact before shortening.
func Tail(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return "..." + string(runes[len(runes)-n:])
	}
	return text
}

func (k Keys) redactSpellings(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if !k.starts[text[i]] {
			continue
		}
		widest := 0
		for _, key := range k.secrets {
			if matched, width := match(text[i:], key); matched >= min(len(key), minPrefix) {
				widest = max(widest, width)
			}
		}
		if widest > 0 {
			out.WriteString(text[done:i])
			out.WriteString(Mark)
			done = i + widest
			i = done - 1
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// match returns how many bytes of key start the text, and how wide their spelling is.
func match(text, key string) (matched, width int) {
	for ; matched < len(key) && width < len(text); matched++ {
		if n := escapeWidth(text[width:], key[matched]); n > 0 {
			width += n
		} else if text[width] == key[matched] {
			width++
		} else {
			break
		}
	}
	return matched, width
}

// escapeWidth returns the width of the escape for c that starts the text, or 0 if there is none.
func escapeWidth(text string, c byte) int {
	text = text[:min(len(text), 16)]
	switch text[0] {
	case '\\': // repeated where JSON was quoted inside JSON
		rest := strings.TrimLeft(text, `\`)
		slashes := len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "u00") && isHexOf(rest[3:], c):
			return slashes + 5
		case strings.HasPrefix(rest, "x") && isHexOf(rest[1:], c):
			return slashes + 3
		case c == '\\':
			return slashes
		case rest != "" && rest[0] == c && strings.IndexByte(`/"'_-*+.`, c) >= 0:
			return slashes + 1
		}
	case '%':
		if isHexOf(text[1:], c) {
			return 3
		}
		if strings.HasPrefix(text, "%25") && isHexOf(text[3:], c) {
			return 5
		}
	case '&':
		if end := strings.IndexByte(text, ';'); end > 0 && html.UnescapeString(text[:end+1]) == string(rune(c)) {
			return end + 1
		}
	}
	return 0
}

func isHexOf(text string, c byte) bool {
	if len(text) < 2 {
		return false
	}
	value, err := strconv.ParseUint(text[:2], 16, 8)
	return err == nil && byte(value) == c
}
