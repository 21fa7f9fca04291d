// Package text makes text from a results file safe for each place that it is put in.
package text

import (
	"crypto/sha256"
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode"
)

// Plain replaces what would steer a terminal, reorder a line or break XML.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= ' ' && r < 0x7f || !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r) && r != 0xfffe && r != 0xffff {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}

// Markup escapes s for HTML and SVG, in content or in a quoted attribute.
func Markup(s string) string { return html.EscapeString(Plain(s)) }

// Cell keeps a spreadsheet from running s as a formula, by putting an apostrophe in front.
func Cell(s string) string {
	trimmed := strings.TrimLeft(s, " ")
	if trimmed == "" || !strings.ContainsRune("=+-@\t\r\n", rune(trimmed[0])) {
		return s
	}
	if _, err := strconv.Atoi(s); err == nil {
		return s
	}
	return "'" + s
}

// Shorten cuts the middle out of s, since long task ids differ at both ends.
func Shorten(s string, most int) string {
	if len(s) <= most {
		return s
	}
	runes := []rune(s)
	if len(runes) <= most {
		return s
	}
	head := most / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(most-head-1):])
}

// Names hands out file names that are valid on every system and distinct even where case is ignored.
type Names map[string]bool

const longestName = 80

// Take returns a new name for s: s itself if it is safe, or else what is safe of it and a hash.
func (n Names) Take(s string) string {
	name := Slug(s)
	if name != s || n[strings.ToLower(name)] || reserved(name) {
		name = fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(s)))
	}
	for base, i := name, 2; n[strings.ToLower(name)]; i++ {
		name = base + "-" + strconv.Itoa(i)
	}
	n[strings.ToLower(name)] = true
	return name
}

// Slug keeps the ASCII letters, digits, hyphens and underscores of s, and joins the runs with _.
func Slug(s string) string {
	name := strings.TrimLeft(strings.Join(strings.FieldsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	}), "_"), "-")
	if name == "" {
		return "_"
	}
	return name[:min(len(name), longestName)]
}

// reserved reports whether Windows takes the name for a device.
func reserved(name string) bool {
	switch name = strings.ToUpper(name); strings.TrimRight(name, "0123456789") {
	case "CON", "PRN", "AUX", "NUL":
		return len(name) == 3
	case "COM", "LPT":
		return len(name) == 4
	}
	return false
}

// Count gives a number with its noun, such as "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
