package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/text"
)

// The most rows of a table or list in each format. JSON has them all.
const (
	textRows     = 20
	markdownRows = 100
	htmlRows     = 500
)

// A Document is a report for people, in no format yet. Its strings are raw: each writer escapes.
type Document struct {
	Title string
	// Notices say what the results are, and come before anything else.
	Notices    []string
	Conclusion string
	// Commands follow the conclusion in a terminal. A page or Markdown is shared, so it has no local paths.
	Commands []string
	Warnings []analysis.Warning
	Sections []Section
	// Accounting comes last, and on a page after the cases. Only it speaks of jobs, blocks and attempts.
	Accounting []Section
	// Footer identifies the evidence.
	Footer []string
	// Home is the address of the list of runs, on a page of a site, which also gives the Folder's name.
	Home, Folder string
}

// A Section is a heading, with sentences, a table or a list under it.
type Section struct {
	Heading string
	// Lead comes before the table and the list, and Notes after them.
	Lead  []string
	Table *Table
	List  []string
	Notes []string
	// Aside marks a section that Markdown and HTML fold away.
	Aside bool
	// Parts are sections within this one, after its list. A page sets them side by side.
	Parts []Section

	// Only a page has these. ID is the target of a link, and Links are relative addresses.
	ID       string
	Warnings []analysis.Warning
	Image    Image
	Links    []string

	// scores is the number that share the table, if several do. Each gets the format's length.
	scores int
}

// A Table holds cells that are already formatted.
type Table struct {
	Header []string
	Rows   [][]string
	// Labels is the number of columns on the left that hold words. Figures are aligned right.
	Labels int
	// Words is the same for the right.
	Words int
	// Diff says that each row is a name and two versions of a text. A page marks where they differ.
	Diff bool
	// Links has for each row the relative address to which its first cell leads on a page, or is empty.
	Links []string
}

// An Image is a file beside the page. Without a Path there is none.
type Image struct {
	Path, Description string
	Width, Height     int
	// Narrow is the path of a version for a phone, if there is one.
	Narrow string
}

// Write writes the document as Text, Markdown or HTML.
func (d *Document) Write(w io.Writer, format Format) error {
	return buffered(w, func(w io.Writer) error {
		switch format {
		case Text:
			d.writeText(w, false)
		case Markdown:
			d.writeMarkdown(w)
		case HTML:
			return page{Document: d}.write(w)
		default:
			return fmt.Errorf("%q is not a format for a document; use text, markdown or html", format)
		}
		return nil
	})
}

// NewTable takes the numbers of columns, on the left and on the right, that hold words.
func NewTable(labels, words int, header ...string) *Table {
	return &Table{Header: header, Labels: labels, Words: words}
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// IsFigure reports whether a column is aligned right.
func (t *Table) IsFigure(column int) bool {
	return column >= t.Labels && column < len(t.Header)-t.Words
}

// dropIfAll takes out the column with this heading if every row has the same dull cell in it.
func (t *Table) dropIfAll(heading, cell string) {
	at := slices.Index(t.Header, heading)
	if slices.ContainsFunc(t.Rows, func(row []string) bool { return row[at] != cell }) {
		return
	}
	t.Header = slices.Delete(t.Header, at, at+1)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Delete(row, at, at+1)
	}
	if at < t.Labels {
		t.Labels--
	}
}

func (d *Document) warn(warnings []analysis.Warning) {
	for _, warning := range warnings {
		if findings.OfProvenance(warning.Code) {
			d.Notices = append(d.Notices, warning.Message)
		} else {
			d.Warnings = append(d.Warnings, warning)
		}
	}
}

// fitted leaves out the sections that are empty, and cuts the others to so many rows.
func fitted(mostRows int, sections ...Section) (kept []Section) {
	for _, s := range sections {
		most, rows := mostRows*max(1, s.scores), len(s.List)
		s.List = s.List[:min(rows, most)]
		if s.Table != nil {
			rows = len(s.Table.Rows)
			s.Table.Rows = s.Table.Rows[:min(rows, most)]
		}
		if rows == 0 {
			s.Table = nil
		}
		if rows > most {
			s.Notes = slices.Insert(s.Notes, 0, "And "+text.Thousands(rows-most)+" more; --format json has them all.")
		}
		if rows > 0 || len(s.Lead) > 0 {
			kept = append(kept, s)
		}
	}
	return kept
}
