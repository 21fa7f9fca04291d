package input

import (
	"cmp"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// row is a row of a table, with its cells as the file has them.
type row struct {
	cells     []string
	line      int
	separator byte // 0 in a workbook
}

// blankInSheet reports an empty row of a workbook. Text is rid of its own earlier.
func (r row) blankInSheet() bool { return r.separator == 0 && countFilled(r.cells) == 0 }

// header holds a table's column names, up to the last that is not empty.
type header struct {
	names []string
	line  int // 0 if the config gave the names
	has   map[string]bool
	id    int // the index of the id column, or -1
}

// columnOf returns the index of the column that a dotted path starts in, or -1.
func columnOf(names []string, path string) int {
	return slices.IndexFunc(names, func(name string) bool { return name != "" && strings.HasPrefix(path+".", name+".") })
}

// marks reports which of the id and the expected answer a row would name.
func (o CaseOptions) marks(cells []string) (id, expected bool) {
	names := fieldNames(cells)
	return columnOf(names, o.idPath()) >= 0, columnOf(names, FieldName(cmp.Or(o.Expected, "expected"))) >= 0
}

// findHeader picks the header among a table's first rows that are not blank:
// the first that names the id, or else the expected answer. Only those names
// tell it from a title, so without them it must be the first row. The error
// for no rows is io.EOF.
func findHeader(rows iter.Seq2[row, error], opts CaseOptions) (row, error) {
	var first, widest, withExpected row
	rowsOfWidth, seen := map[int]int{}, 0
	for r, err := range rows {
		if err != nil {
			return row{}, err
		}
		if r.blankInSheet() {
			continue
		}
		r.cells = slices.Clone(r.cells)
		width := countFilled(r.cells)
		id, expected := opts.marks(r.cells)
		// Inside a table, "id" is more likely a value, such as the language code.
		inTable := rowsOfWidth[width] >= 2 || opts.ID == "" && width <= countFilled(withExpected.cells)
		if id && (expected || !inTable) {
			return r, nil
		}
		if expected && countFilled(withExpected.cells) < min(width, 2) && rowsOfWidth[width] < 2 {
			withExpected = r
		}
		rowsOfWidth[width]++
		if width > countFilled(widest.cells) || seen == 0 {
			widest = r
		}
		if seen++; seen == 1 {
			first = r
		} else if seen > maxTitleLines {
			break
		}
	}
	const noHeader = `If the table has no header, name its columns with "columns" in the config`
	likeliest := first
	if countFilled(first.cells) < 2 { // a title
		likeliest = widest
	}
	switch {
	case seen == 0:
		return row{}, io.EOF
	case opts.ID != "":
		return row{}, problemAt(likeliest.line, `no column is named %s; this row has %s. Start with a header such as "%[1]s,question,expected", separated by commas, semicolons or tabs`, opts.idPath(), excerpts(likeliest.cells))
	case withExpected.line > 0 && (opts.Expected != "" || withExpected.line == first.line || countFilled(first.cells) < countFilled(withExpected.cells)):
		return withExpected, nil
	case opts.Expected != "":
		return row{}, problemAt(likeliest.line, `no column is named %s; this row has %s. Set "expected" to one of them. %s`, excerpt(opts.Expected), excerpts(likeliest.cells), noHeader)
	}
	for _, cell := range first.cells {
		if cell = trim(cell); cell != "" && !likeName.MatchString(cell) {
			return row{}, problemAt(first.line, `%s does not look like a column's name. %s. If it has one, remove any title above it, or set "id" or "expected" to one of its columns`, excerpt(cell), noHeader)
		}
	}
	return first, nil
}

// likeName matches a few words that start with a letter and are no sentence.
var likeName = regexp.MustCompile(`^[\pL_#](?:[^\s?!？。]*\s+){0,4}[^\s?!？。]*$`)

func fieldNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = FieldName(cell)
	}
	return names
}

func countFilled(cells []string) int {
	count := 0
	for _, cell := range cells {
		if trim(cell) != "" {
			count++
		}
	}
	return count
}

func newHeader(r row, opts CaseOptions) (header, error) {
	names := fieldNames(r.cells)
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	has := make(map[string]bool, len(names))
	for i, name := range names {
		if has[name] {
			return header{}, problemAt(r.line, "columns %d and %d are both named %s. Rename or remove one", slices.Index(names, name)+1, i+1, excerpt(name))
		}
		has[name] = name != ""
	}
	if len(names) == 0 {
		return header{}, problemAt(r.line, "the table has no named column. Give it one for each field of a case")
	}
	if opts.ID != "" && columnOf(names, opts.idPath()) < 0 {
		return header{}, problemAt(r.line, "no column is named %s; there are %s. Add one", opts.idPath(), excerpts(names))
	}
	return header{names, r.line, has, slices.Index(names, opts.idPath())}, nil
}
