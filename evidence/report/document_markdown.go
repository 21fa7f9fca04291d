package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/text"
)

func (d *Document) writeMarkdown(w io.Writer) {
	fmt.Fprintf(w, "## %s\n", escapeMarkdown(d.Title))
	for _, notice := range d.Notices {
		fmt.Fprintf(w, "\n> **%s**\n", escapeMarkdown(notice))
	}
	fmt.Fprintf(w, "\n%s\n", escapeMarkdown(d.Conclusion))
	if len(d.Warnings) > 0 {
		fmt.Fprint(w, "\n### Warnings\n\n")
	}
	for _, warning := range d.Warnings {
		fmt.Fprintf(w, "- **%s**: %s\n", escapeMarkdown(warning.Code), escapeMarkdown(warning.Message))
	}
	for _, s := range slices.Concat(d.Sections, d.Accounting) {
		s.writeMarkdown(w)
	}
	if len(d.Footer) > 0 {
		Section{Heading: "Evidence", List: d.Footer, Aside: true}.writeMarkdown(w)
	}
}

func (s Section) writeMarkdown(w io.Writer) {
	if s.Aside {
		fmt.Fprintf(w, "\n<details><summary>%s</summary>\n", escapeMarkdown(s.Heading))
		defer fmt.Fprint(w, "\n</details>\n")
	} else {
		fmt.Fprintf(w, "\n### %s\n", escapeMarkdown(s.Heading))
	}
	for _, line := range s.Lead {
		fmt.Fprintf(w, "\n%s\n", escapeMarkdown(line))
	}
	if s.Table != nil {
		s.Table.writeMarkdown(w)
	}
	if len(s.List) > 0 {
		fmt.Fprintln(w)
	}
	for _, item := range s.List {
		fmt.Fprintf(w, "- %s\n", escapeMarkdown(item))
	}
	for _, part := range s.Parts {
		part.writeMarkdown(w)
	}
	for _, note := range s.Notes {
		fmt.Fprintf(w, "\n%s\n", escapeMarkdown(note))
	}
}

func (t *Table) writeMarkdown(w io.Writer) {
	writeRow := func(row []string) {
		for _, cell := range row {
			fmt.Fprintf(w, "| %s ", escapeMarkdown(cell))
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintln(w)
	writeRow(t.Header)
	for i := range t.Header {
		if t.IsFigure(i) {
			fmt.Fprint(w, "|--:")
		} else {
			fmt.Fprint(w, "|---")
		}
	}
	fmt.Fprintln(w, "|")
	for _, row := range t.Rows {
		writeRow(row)
	}
}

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

// escapeMarkdown makes s one line that is no markup, link or mention.
func escapeMarkdown(s string) string {
	s = markdownInline.Replace(strings.TrimSpace(text.Line(s)))
	s = markdownUnderscores.ReplaceAllStringFunc(s, func(match string) string {
		if strings.HasPrefix(match, "_") || strings.HasSuffix(match, "_") {
			return strings.ReplaceAll(match, "_", `\_`)
		}
		return match
	})
	return markdownBlockStart.ReplaceAllString(s, `$1\$2$3`)
}
