package page

import (
	"bufio"
	"html"
	"strconv"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/names"
)

// A Task is a curve and what went wrong in each trial.
type Task struct {
	Title, About string
	Curve        Image
	Trials       []Trial
}

// A Trial is one dialogue.
type Trial struct {
	Summary string
	Misses  []Miss
	Omitted string // the gold writes that it never made
}

// A Miss is a misaligned write.
type Miss struct {
	Step         int
	Tool, Reason string
	Differences  []Difference
}

// A Difference holds JSON values, or "" for an absent one.
type Difference struct{ Argument, Got, Want string }

func markup(s string) string { return html.EscapeString(text.Line(s)) }

func put(w *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = w.WriteString(part) // Flush reports the first error.
	}
}

// write does without the template, which would spend longer on these rows than the reader spends
// on the whole input. Every string from the file goes through markup.
func (t Task) write(w *bufio.Writer) {
	title := markup(t.Title)
	put(w, `<article><h4>`, title, ` <small>`, markup(t.About), "</small></h4>\n")
	if t.Curve.Path != "" {
		put(w, `<img loading="lazy" src="`, markup(t.Curve.Path), `" width="`, strconv.Itoa(t.Curve.Width),
			`" height="`, strconv.Itoa(t.Curve.Height), `" alt="GD at each step of `, title, "\">\n")
	}
	for _, trial := range t.Trials {
		if len(trial.Misses) == 0 && trial.Omitted == "" {
			put(w, `<p class="trial">`, markup(trial.Summary), "</p>\n")
			continue
		}
		put(w, "<details><summary>", markup(trial.Summary), "</summary>\n")
		for _, miss := range trial.Misses {
			put(w, "<p>Step ", strconv.Itoa(miss.Step), ", <code>", markup(miss.Tool), "</code>: ", markup(miss.Reason), "</p>\n")
			for _, d := range miss.Differences {
				put(w, "<dl><dt>", markup(d.Argument), "</dt><dd><i>agent</i>")
				writeValue(w, d.Got, d.Want)
				put(w, "</dd><dd><i>gold</i>")
				writeValue(w, d.Want, d.Got)
				put(w, "</dd></dl>\n")
			}
		}
		if trial.Omitted != "" {
			put(w, "<p>Gold that no write matched: <code>", markup(trial.Omitted), "</code></p>\n")
		}
		put(w, "</details>\n")
	}
	put(w, "</article>\n")
}

// writeValue marks the stretch in which value differs from other.
func writeValue(w *bufio.Writer, value, other string) {
	if value == "" {
		put(w, "<em>absent</em>")
		return
	}
	from, to := 0, len(value)
	for from < min(len(value), len(other)) && value[from] == other[from] {
		from++
	}
	for shift := len(other) - len(value); to > from && to+shift > from && value[to-1] == other[to+shift-1]; {
		to--
	}
	for from > 0 && inWord(value[from-1]) {
		from--
	}
	for to < len(value) && inWord(value[to]) {
		to++
	}
	put(w, "<code>", markup(names.Shorten(value[:from], 200)), "<mark>", markup(names.Shorten(value[from:to], 600)),
		"</mark>", markup(names.Shorten(value[to:], 200)), "</code>")
}

// inWord also holds for each byte of a wider character, so that none is split.
func inWord(c byte) bool {
	return c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|' ' && c|' ' <= 'z'
}
