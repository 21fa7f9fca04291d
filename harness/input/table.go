package input

import (
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// firstRow returns the row that a table starts at, or io.EOF.
func firstRow(rows iter.Seq2[row, error], opts CaseOptions) (row, error) {
	if len(opts.Columns) == 0 {
		return findHeader(rows, opts)
	}
	for r, err := range rows {
		if err != nil || !r.blankInSheet() {
			return r, err
		}
	}
	return row{}, io.EOF
}

// readTable reads the rows of a table, from its first.
func readTable(rows iter.Seq2[row, error], to *collector) error {
	var h header
	afterGap := len(to.Columns) > 0
	for r, err := range rows {
		if err != nil {
			return err
		}
		if h.names == nil {
			named := r
			if len(to.Columns) > 0 {
				named = row{cells: to.Columns}
			}
			if h, err = newHeader(named, to.CaseOptions); err != nil {
				return err
			}
		}
		if countFilled(r.cells) == 0 {
			afterGap = true
			continue
		}
		if r.line == h.line || h.repeatedBy(r.cells) {
			continue
		}
		if err := h.checkIsCase(r, to.count == 0, afterGap); err != nil && !to.knownRows {
			return err
		}
		afterGap = false
		if err := h.add(r, to); err != nil {
			return err
		}
	}
	return nil
}

// repeatedBy recognises the header of a second file that was appended, or
// one that the config's columns repeat.
func (h header) repeatedBy(cells []string) bool {
	return (len(h.names) > 1 || h.line == 0) && len(cells) >= len(h.names) &&
		slices.EqualFunc(cells[:len(h.names)], h.names, isName)
}

// isName spares long cells the cost of being normalised.
func isName(cell, name string) bool {
	return len(trim(cell)) <= 2*len(name)+maxKeyBytes && FieldName(cell) == name
}

// mayRepeat quickly rules out most rows as a second header, which has the id's name, or else every name.
func (h header) mayRepeat(cells []string) bool {
	name := h.names[len(h.names)-1]
	if h.id >= 0 {
		name = h.names[h.id]
	}
	// No spelling of a name is longer than this, even with its accents apart from their letters.
	return slices.ContainsFunc(cells, func(cell string) bool { return len(trim(cell)) <= 3*len(name) && FieldName(cell) == name })
}

var (
	// amount matches a sum as a spreadsheet shows it, or an empty cell.
	amount = regexp.MustCompile(`^[-+(\p{Sc}]*[\d.,'\pZ]*[%)\p{Sc}]*$`)
	// rule matches the cells under the header of a Markdown table, joined.
	rule = regexp.MustCompile(`^[-:+\s]*-[-:+\s]*$`)
)

// checkIsCase refuses a row that would be misread as a case.
func (h header) checkIsCase(r row, first, afterGap bool) error {
	key := max(h.id, 0)
	var named []string
	if first || h.mayRepeat(r.cells) {
		named = h.namesIn(r.cells)
	}
	switch {
	// A lone letter may be an option of a multiple choice, and name its column too.
	case h.line == 0 && first && slices.ContainsFunc(named, func(name string) bool { return len(name) > 1 || name == h.names[0] }):
		return problemAt(r.line, `the row looks like a header: it has %s. Remove the row, or "columns" from the config`, excerpts(named))
	case len(named) > 1 && (len(named) == countFilled(h.names) || h.id >= 0 && h.id < len(r.cells) && slices.Contains(named, h.names[h.id]) && !strings.ContainsAny(r.cells[h.id], digits)):
		return problemAt(r.line, "the row looks like a second header, with other columns or another order than %s. Give the joined files the same columns", h.source(r))
	case first && r.separator == '|' && rule.MatchString(strings.Join(r.cells, "")):
		return problemAt(r.line, "the row is the rule of a Markdown table, which has no way to quote. Save the table as CSV, or remove this line if no cell holds a |")
	case h.totalledBy(r.cells, key):
		return problemAt(r.line, "the row %s looks like a spreadsheet's totals. Remove it, or give the case another id", excerpt(trim(r.cells[key])))
	case h.id < 0 && afterGap && len(h.names) > 2 && countFilled(r.cells[1:]) == 0:
		return problemAt(r.line, "%s stands alone in its row, as a title or a note does. Remove it, or fill in the row", excerpt(trim(r.cells[0])))
	case h.swallowedBy(r):
		return problemAt(r.line, `a quote opens here and closes on a later line, but each of those lines is a whole row. If they are rows, put each cell that has a quote in quotes, and double the one inside: "5"" disk". If they are one cell, save the file as JSON Lines`)
	}
	return nil
}

// source says, in a message about r, where the names come from.
func (h header) source(r row) string {
	if h.line == 0 {
		return `in "columns"`
	}
	return "on " + position(h.line, r.separator == 0)
}

// namesIn returns the names of columns that stand as cells in a row.
func (h header) namesIn(cells []string) (named []string) {
	for _, cell := range cells {
		if len(cell) > maxKeyBytes {
			continue
		}
		if name := FieldName(cell); h.has[name] && !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return named
}

// totalledBy recognises a row named as a total that has only amounts beside it.
func (h header) totalledBy(cells []string, key int) bool {
	if key >= len(cells) || len(cells[key]) > maxKeyBytes {
		return false
	}
	switch strings.ToLower(strings.TrimSuffix(trim(cells[key]), ":")) {
	case "total", "totals", "subtotal", "grand total":
	default:
		return false
	}
	for i, cell := range cells {
		if i != key && !amount.MatchString(trim(cell)) {
			return false
		}
	}
	return true
}

// swallowedBy recognises rows that two stray quotes have made one cell: without
// the quotes, every line would have as many cells as the row.
func (h header) swallowedBy(r row) bool {
	separator := string(r.separator)
	if r.separator == 0 || len(r.cells) < 2 || !slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		return false
	}
	var ids []string
	for line := range strings.Lines(strings.Join(r.cells, separator)) {
		cells := strings.Split(line, separator)
		switch {
		case line == "\n":
		case len(cells) != len(r.cells):
			return false
		case h.id >= 0 && h.id < len(cells):
			ids = append(ids, trim(cells[h.id]))
		case r.separator != '\t' && strings.Contains(line, separator+" "): // prose
			return false
		default:
			ids = append(ids, "row")
		}
	}
	// Prose has commas too, but its lines do not start with ids of one pattern.
	return len(ids) > 1 && !slices.ContainsFunc(ids, func(id string) bool {
		return id == "" || r.separator != '\t' && !samePattern(id, ids[0])
	})
}

const digits = "0123456789"

func samePattern(a, b string) bool {
	return strings.Trim(a, digits) == strings.Trim(b, digits) ||
		len(a) == len(b) && strings.ContainsAny(a, digits) == strings.ContainsAny(b, digits) && !strings.Contains(a, " ")
}

// add makes a case of a row.
func (h header) add(r row, to *collector) error {
	if r.separator == 0 || to.knownRows { // A workbook does not store the empty cells that end a row.
		r.cells = append(r.cells, make([]string, max(0, len(h.names)-len(r.cells)))...)
	}
	if len(r.cells) < len(h.names) {
		return problemAt(r.line, "the row fills %d of the %d columns %s. Add a separator for each empty cell, put a cell that has a line break in double quotes, or remove the row if it is not a case", len(r.cells), len(h.names), h.source(r))
	}
	fields := make(map[string]string, len(h.names))
	for i, cell := range r.cells {
		switch {
		case i < len(h.names) && h.names[i] != "":
			fields[h.names[i]] = cell
		case trim(cell) == "":
		case i == 0 && strings.Trim(trim(cell), digits) == "": // the row numbers of pandas and R
		default:
			remedy := "Put a cell that holds the separator in double quotes, or name the column"
			if h.id < 0 && h.line > 0 {
				remedy += `. If that is a title, remove it, or set "id" or "expected" in the config to a column of the header`
			}
			return problemAt(r.line, "%s is in column %d, which has no name %s. %s", excerpt(trim(cell)), i+1, h.source(r), remedy)
		}
	}
	return to.add(fields, r.line)
}
