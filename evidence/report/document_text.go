package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/labspec/labspec/evidence/text"
)

const textColumns = 100

// The terminal's codes for styles.
const bold, yellow, plain = "\x1b[1m", "\x1b[33m", "\x1b[0m"

func (d *Document) writeText(w io.Writer, colour bool) {
	style := func(code string) {
		if colour {
			fmt.Fprint(w, code)
		}
	}
	style(yellow)
	for _, notice := range d.Notices {
		writeWrapped(w, "", "", notice)
	}
	style(plain)
	fmt.Fprintln(w, text.Line(d.Title))
	if d.Conclusion != "" {
		fmt.Fprintln(w)
		style(bold)
		writeWrapped(w, "", "", d.Conclusion)
		style(plain)
	}
	for _, command := range d.Commands {
		fmt.Fprintln(w, "  To settle it:", text.Line(command)) // unwrapped, so that it can be pasted
	}
	for _, s := range d.Sections {
		s.writeText(w, "")
	}
	if len(d.Warnings) > 0 {
		warnings := Section{Heading: "Warnings"}
		for _, warning := range d.Warnings {
			warnings.List = append(warnings.List, warning.Code+": "+warning.Message)
		}
		style(yellow)
		warnings.writeText(w, "")
		style(plain)
	}
	for _, s := range d.Accounting {
		s.writeText(w, "")
	}
}

func (s Section) writeText(w io.Writer, indent string) {
	fmt.Fprintf(w, "\n%s%s\n", indent, text.Line(s.Heading))
	indent += "  "
	for _, line := range s.Lead {
		writeWrapped(w, indent, indent+"  ", line)
	}
	if s.Table != nil {
		s.Table.writeText(w, indent)
	}
	for _, item := range s.List {
		writeWrapped(w, indent+"- ", indent+"  ", item)
	}
	for _, part := range s.Parts {
		part.writeText(w, indent)
	}
	for _, note := range s.Notes {
		writeWrapped(w, indent, indent, note)
	}
}

func writeWrapped(w io.Writer, first, rest, words string) {
	line, used := first, 0
	for word := range strings.SplitSeq(text.Line(words), " ") {
		if used > 0 && len(rest)+used+1+columnsOf(word) > textColumns {
			fmt.Fprintln(w, line)
			line, used = rest, 0
		}
		if used > 0 {
			line, used = line+" ", used+1
		}
		line, used = line+word, used+columnsOf(word)
	}
	fmt.Fprintln(w, line)
}

func (t *Table) widths() []int {
	widths := make([]int, len(t.Header))
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], columnsOf(text.Line(cell)))
		}
	}
	return widths
}

// width is that of the table in a terminal.
func (t *Table) width() (columns int) {
	for _, width := range t.widths() {
		columns += 2 + width
	}
	return columns
}

func (t *Table) writeText(w io.Writer, indent string) {
	widths := t.widths()
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		line := indent
		for i, cell := range row {
			cell = text.Line(cell)
			padding := strings.Repeat(" ", widths[i]-columnsOf(cell))
			if t.IsFigure(i) {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// columnsOf is the width of text in a terminal, where Chinese takes two columns a character.
func columnsOf(text string) int {
	columns := 0
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
