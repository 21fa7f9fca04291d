// Package text shows text that someone else wrote: a user's file, a model's reply or a stranger's folder. Whatever it
// holds, it stays text in a terminal ([Line]), a shell ([ShellWord]), JSON ([JSON]) or a spreadsheet ([Cell]).
//
// It also writes counts and amounts of money, as every report and message does.
package text

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a terminal or a viewer would act on r, reorder text for it or refuse it,
// where it should show it.
func acts(r rune) bool {
	if r < 0x600 { // below every character that reorders text
		return unicode.IsControl(r)
	}
	return unicode.Is(unicode.Bidi_Control, r) || strings.ContainsRune("\u2028\u2029\ufffe\uffff", r)
}

// Line makes s safe to show on one line. Characters that would act are spelled out, as in \x1b.
func Line(s string) string { return spelledOut(s, "") }

// Lines is [Line] for text that keeps its line feeds and tabs.
func Lines(s string) string { return spelledOut(s, "\n\t") }

func spelledOut(s, keep string) string {
	hidden := func(r rune) bool { return acts(r) && !strings.ContainsRune(keep, r) }
	if !strings.ContainsFunc(s, hidden) {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range s {
		switch {
		case !hidden(r):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case r < 0x80:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// JSON escapes, in encoded JSON, the characters that it allows raw and a terminal would act on. The
// value stays the same.
func JSON(data []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(data, func(r rune) bool { return r >= 0x7f && acts(r) })
		switch {
		case i < 0 && out == nil:
			return data
		case i < 0:
			return append(out, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		out, data = fmt.Appendf(out, `%s\u%04x`, data[:i], r), data[i+size:]
	}
}

var plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// Cell is [Lines] for a CSV file. It puts an apostrophe before anything that a spreadsheet would
// run as a formula.
func Cell(s string) string {
	s = Lines(strings.ReplaceAll(s, "\r\n", "\n"))
	for _, r := range s {
		if r == '\t' || strings.ContainsRune("=+-@＝＋－＠", r) && !plainNumber.MatchString(s) {
			return "'" + s
		}
		if !unicode.IsSpace(r) && r != '\uFEFF' {
			break
		}
	}
	return s
}

var bareWord = regexp.MustCompile(`^[\pL\pN_./:=@%+,-]+$`)

// ShellWord quotes s as one argument of a command that a user will paste.
func ShellWord(s string) string {
	switch {
	case bareWord.MatchString(s):
		return s
	case runtime.GOOS == "windows":
		return `"` + strings.ReplaceAll(s, `"`, `\"`) + `"`
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
