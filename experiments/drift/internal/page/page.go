// Package page lays out an analysis as index.html, and its tables for a terminal.
package page

import (
	"bufio"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"iter"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/names"
)

// A Page is the whole of index.html.
type Page struct {
	Simulated bool   // all of it
	Notice    string // says what is simulated
	Options   string
	Warnings  []string
	Overview  Table // a row for each section
	Survival  Image // of all sections
	Sections  []Section
}

// A Section shows one results file, or one condition of a run.
type Section struct {
	Name, About   string
	Simulated     bool
	Warnings      []string
	Tables        []Table
	Files         []string
	Survival      Image
	Heatmap       Image
	NarrowHeatmap Image // takes its place on a phone
	Tasks         iter.Seq[Task]
}

// A Table has a name in the first cell of each row, and figures in the rest.
type Table struct {
	Title string
	Head  []string
	Rows  [][]string
	Notes []string
}

// An Image has an empty Path when figures are off.
type Image struct {
	Path          string
	Width, Height int
}

//go:embed page.html
var source string

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"plain": text.Line,
		"style": report.Style,
	}).Parse(source))
})

// HTML writes the page, which has no scripts and loads nothing but the figures beside it.
func (p Page) HTML(w *bufio.Writer) error {
	if err := layout().ExecuteTemplate(w, "top", p); err != nil {
		return err
	}
	for _, section := range p.Sections {
		if err := layout().ExecuteTemplate(w, "section", section); err != nil {
			return err
		}
		for task := range section.Tasks {
			task.write(w)
		}
		put(w, "</div>\n</section>\n")
	}
	put(w, "</main>\n</body>\n</html>\n")
	return w.Flush()
}

// Text writes a table for a terminal, with at most so many rows.
func (t Table) Text(w io.Writer, most int) {
	fmt.Fprintf(w, "\n  %s\n", t.Title)
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Head}, t.Rows[:min(most, len(t.Rows))]...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = names.Shorten(text.Line(cell), 48)
		}
		if len(cells) > 0 {
			fmt.Fprintf(columns, "    %s\n", strings.TrimRight(strings.Join(cells, "\t"), "\t"))
		}
	}
	_ = columns.Flush() // The caller's writer reports its own errors.
	if len(t.Rows) > most {
		fmt.Fprintf(w, "    and %d more, in index.html\n", len(t.Rows)-most)
	}
	for _, note := range t.Notes {
		line := "   "
		for word := range strings.FieldsSeq(text.Line(note)) {
			if len(line)+len(word) >= 100 {
				fmt.Fprintln(w, line)
				line = "   "
			}
			line += " " + word
		}
		fmt.Fprintln(w, line)
	}
}
