// Package sheet writes replies for a person to label in a spreadsheet program, and reads the labels back.
package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

// cellUnits is below Excel's 32,767 UTF-16 units. A longer cell of a CSV file spills into the rows below.
const cellUnits = 32_000

// leading is the number of columns before the texts: the id and the case.
const leading = 2

// table lays a sheet out, from its header to its empty labels. A text that is too long for one cell goes
// on in further columns.
func table(s *analysis.Sheet) [][]string {
	rows := [][]string{{"id", "case"}}
	for _, r := range s.Rows {
		rows = append(rows, []string{r.ID, strconv.Itoa(r.Case)})
	}
	add := func(name string, of func(analysis.SheetRow) string) {
		start, end := len(rows[0]), len(rows[0])+1
		for i, r := range s.Rows {
			rows[i+1] = append(rows[i+1], pieces(text.Lines(strings.ReplaceAll(of(r), "\r\n", "\n")))...)
			end = max(end, len(rows[i+1]))
		}
		for rows[0] = append(rows[0], name); len(rows[0]) < end; {
			rows[0] = append(rows[0], fmt.Sprintf("%s_%d", name, len(rows[0])-start+1))
		}
		for i, row := range rows {
			rows[i] = append(row, make([]string, end-len(row))...)
		}
	}
	add("material", func(r analysis.SheetRow) string { return r.Material })
	add("reply", func(r analysis.SheetRow) string { return r.Reply })
	add("asks", func(r analysis.SheetRow) string { return r.Asks })
	for _, column := range s.Columns {
		add(text.Line(column), func(analysis.SheetRow) string { return "" })
	}
	return rows
}

func pieces(s string) (list []string) {
	start, units := 0, 0
	for i, r := range s {
		if units += utf16.RuneLen(r); units > cellUnits {
			list, start, units = append(list, s[start:i]), i, utf16.RuneLen(r)
		}
	}
	return append(list, s[start:])
}

var (
	// A spreadsheet shows 1/2 as a date, and 007 as 7, but leaves a short whole number as it is.
	figures     = regexp.MustCompile(`^[^\pL\n']*\d(?:[eE][-+]?\d)?[^\pL\n]*$`)
	wholeNumber = regexp.MustCompile(`^(?:0|-?[1-9]\d{0,10})$`)
)

// WriteCSV starts with a byte-order mark, without which Excel takes UTF-8 for another encoding.
func WriteCSV(w io.Writer, s *analysis.Sheet) error {
	rows := table(s)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = text.Cell(cell); figures.MatchString(row[i]) && !wholeNumber.MatchString(row[i]) {
				row[i] = "'" + row[i]
			}
		}
	}
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(rows)
}
