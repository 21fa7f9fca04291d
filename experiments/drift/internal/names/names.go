// Package names fits the names in a results file to labels and to file systems.
package names

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Shorten cuts the middle out of s, since long task ids differ at both ends.
func Shorten(s string, most int) string {
	runes := []rune(s)
	if len(runes) <= most {
		return s
	}
	head := most / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(most-head-1):])
}

// Files hands out file names that are valid on every system and distinct even where case is ignored.
type Files map[string]bool

const longestName = 80

// Take returns a new name for s: s itself if it is safe, or else what is safe of it and a hash.
func (n Files) Take(s string) string {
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
