package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// readTable reads CSV or TSV. The header decides the separator.
func readTable(src *bufio.Reader, tabsFirst bool, emit emitFunc) error {
	separators := ",;\t|"
	if tabsFirst {
		separators = "\t,;|"
	}
	rows, err := skipToHeader(src, separators)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	cells, line, err := rows.next()
	if err != nil {
		return err
	}
	columns, err := newHeader(cells, line)
	if err != nil {
		return err
	}
	for {
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if countFilled(cells) == 0 || columns.repeatedBy(cells) {
			continue
		}
		fields, err := columns.fields(cells, line)
		if err != nil {
			return err
		}
		if err := emit(fields, line); err != nil {
			return err
		}
	}
}

// skipToHeader passes blank lines, a title and Excel's "sep=" line. It returns
// a reader that is about to read the first row with a cell named id, or io.EOF
// if the file is blank.
func skipToHeader(src *bufio.Reader, separators string) (*rowReader, error) {
	var widest []string // the likeliest header so far, for the message
	widestLine := 0
	rowsOfWidth := map[int]int{}
	rows := &rowReader{src: src}
	for titles := 0; titles <= maxTitleLines; {
		head, err := peekLine(src)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		first, _, _ := bytes.Cut(head, newline)
		if len(bytes.Trim(first, " \t,;")) > 0 {
			titles++
			if declared, ok := declaredSeparator(string(first)); ok {
				separators = declared
			} else {
				head, _ = src.Peek(src.Size()) // A name may hold a line break.
				cells, separator := bestSplit(head, separators)
				names, width := fieldNames(cells), countFilled(cells)
				// Below a table of this width, "id" is more likely a value, such as
				// the language code, than a header.
				if slices.Contains(names, "id") && (rowsOfWidth[width] < 2 || slices.Contains(names, "expected")) {
					rows.separator = separator
					return rows, nil
				}
				rowsOfWidth[width]++
				if widestLine == 0 || width > countFilled(widest) {
					widest, widestLine = cells, rows.line+1
				}
			}
		}
		if _, err := rows.readLine(rows.line + 1); err != nil {
			return nil, err
		}
		rows.size = 0
	}
	if widestLine == 0 {
		return nil, io.EOF
	}
	return nil, problemAt(widestLine, `no column is named id; this row has %s. Start with a header such as "id,question,expected", separated by commas, semicolons or tabs`, excerpts(widest))
}

// peekLine returns unread text that holds a line, or as much of one as fits.
func peekLine(src *bufio.Reader) ([]byte, error) {
	if head, _ := src.Peek(src.Buffered()); bytes.IndexByte(head, '\n') >= 0 {
		return head, nil
	}
	head, err := src.Peek(src.Size())
	if bytes.IndexByte(head, '\n') >= 0 || len(head) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func declaredSeparator(line string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, `" `)), "sep=")
	if !ok || rest == "" || strings.Trim(rest[1:], `",; `+"\t") != "" || rest[0] == '"' {
		return "", false
	}
	return rest[:1], true
}

// bestSplit splits the first row of head by each separator. It prefers a
// split that gives a cell named id, and then the most cells.
func bestSplit(head []byte, separators string) (best []string, separator byte) {
	bestScore := -1
	for _, candidate := range []byte(separators) {
		trial := rowReader{src: bufio.NewReader(bytes.NewReader(head)), separator: candidate}
		cells, _, err := trial.next()
		if err != nil { // If this is the header, reading it will report the fault.
			first, _, _ := bytes.Cut(head, newline)
			cells = strings.SplitN(string(first), string(candidate), maxColumns)
		}
		score := len(cells)
		if slices.Contains(fieldNames(cells), "id") {
			score += maxColumns
		}
		if score > bestScore {
			best, separator, bestScore = cells, candidate, score
		}
	}
	return best, separator
}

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
		if cell != "" {
			count++
		}
	}
	return count
}

// header holds a table's column names, up to the last that is not empty.
type header struct {
	names []string
	line  int
	id    int // the index of the id column
}

func newHeader(cells []string, line int) (header, error) {
	names := fieldNames(cells)
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	seen := make(map[string]int, len(names))
	for i, name := range names {
		if first, ok := seen[name]; ok && name != "" {
			return header{}, problemAt(line, "columns %d and %d are both named %s. Rename or remove one", first+1, i+1, excerpt(name))
		}
		seen[name] = i
	}
	id, ok := seen["id"]
	if !ok {
		return header{}, problemAt(line, "no column is named id. Add one")
	}
	return header{names, line, id}, nil
}

// repeatedBy recognises the header of a second file that was appended.
func (h header) repeatedBy(cells []string) bool {
	return len(h.names) > 1 && len(cells) >= len(h.names) && strings.EqualFold(cells[h.id], "id") &&
		slices.Equal(fieldNames(cells[:len(h.names)]), h.names)
}

// amount matches a sum as a spreadsheet shows it, or an empty cell.
var amount = regexp.MustCompile(`^[-+(\p{Sc}]*[\d.,'\pZ]*[%)\p{Sc}]*$`)

// totalledBy recognises a row named as a total that has only amounts beside it.
func (h header) totalledBy(cells []string) bool {
	switch strings.ToLower(strings.TrimSuffix(cells[h.id], ":")) {
	case "total", "totals", "subtotal", "grand total":
	default:
		return false
	}
	for i, cell := range cells {
		if i != h.id && !amount.MatchString(cell) {
			return false
		}
	}
	return true
}

func (h header) fields(cells []string, line int) (map[string]string, error) {
	if len(cells) < len(h.names) {
		return nil, problemAt(line, "the row fills %d of the %d columns on line %d. Add a separator for each empty cell, put a cell that has a line break in double quotes, or remove the row if it is not a case", len(cells), len(h.names), h.line)
	}
	if h.totalledBy(cells) {
		return nil, problemAt(line, "the row %s looks like a spreadsheet's totals. Remove it, or give the case another id", excerpt(cells[h.id]))
	}
	fields := make(map[string]string, len(h.names))
	for i, cell := range cells {
		switch {
		case i < len(h.names) && h.names[i] != "":
			fields[h.names[i]] = cell
		case cell == "":
		case i == 0 && strings.Trim(cell, "0123456789") == "": // the row numbers of pandas and R
		default:
			return nil, problemAt(line, "%s is in column %d, which has no name on line %d. Put a cell that holds the separator in double quotes, or name the column", excerpt(cell), i+1, h.line)
		}
	}
	return fields, nil
}
