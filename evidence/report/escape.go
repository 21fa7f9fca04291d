package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// acts reports whether a terminal or a viewer would act on r, or reorder text for it, where it
// should show it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r >= 0x600 && (unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029')
}

// spelledOut writes as escapes the characters that act, except those in keep.
func spelledOut(text, keep string) string {
	hidden := func(r rune) bool { return acts(r) && !strings.ContainsRune(keep, r) }
	if !strings.ContainsFunc(text, hidden) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range text {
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

// oneLine makes text safe to show on one line, so that it cannot pose as a line of the report.
func oneLine(text string) string { return spelledOut(text, "") }

var (
	markdownInline = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;",
		// Hosts make links and mentions of these even when they are escaped. A word joiner stops that.
		"://", ":&#8288;//", "www.", "www&#8288;.", "@", "@&#8288;", "#", `\#&#8288;`,
	)
	// An underscore inside a word is plain, and outcomes are easier to search for if it stays so.
	markdownUnderscores = regexp.MustCompile(`[\pL\pN]?_+[\pL\pN]?`)
	markdownBlockStart  = regexp.MustCompile(`^(\d*)([-+=.)])(\s|$|[-=])`)
)

func markdownText(text string) string {
	text = markdownInline.Replace(strings.TrimSpace(oneLine(text)))
	text = markdownUnderscores.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "_") || strings.HasSuffix(match, "_") {
			return strings.ReplaceAll(match, "_", `\_`)
		}
		return match
	})
	return markdownBlockStart.ReplaceAllString(text, `$1\$2$3`)
}

var plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// spreadsheetText starts with an apostrophe anything that a spreadsheet would run as a formula.
func spreadsheetText(text string) string {
	text = spelledOut(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
	for _, r := range text {
		if r == '\t' || strings.ContainsRune("=+-@＝＋－＠", r) && !plainNumber.MatchString(text) {
			return "'" + text
		}
		if !unicode.IsSpace(r) && r != '\uFEFF' {
			break
		}
	}
	return text
}
