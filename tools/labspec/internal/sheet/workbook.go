package sheet

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/labspec/labspec/evidence/analysis"
)

const (
	textWidth, labelWidth = 55, 14
	// lineHeight is in points.
	lineHeight = 15
)

// WriteWorkbook writes every cell as wrapped text, and lets only ratings on the scale be entered.
func WriteWorkbook(w io.Writer, s *analysis.Sheet) error {
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	rows, name := table(s), book.GetSheetName(0)
	columns := len(rows[0])
	firstLabel := columns - len(s.Columns) + 1

	inRange := excelize.NewDataValidation(true)
	inRange.Sqref = cellName(firstLabel, 2) + ":" + cellName(columns, len(rows))
	inRange.SetError(excelize.DataValidationErrorStyleStop, "Not a rating", fmt.Sprintf("Enter a number from %g to %g.", s.Scale.Low, s.Scale.High))
	wrapped := &excelize.Alignment{WrapText: true, Vertical: "top"}
	body, errBody := book.NewStyle(&excelize.Style{Alignment: wrapped})
	header, errHeader := book.NewStyle(&excelize.Style{Alignment: wrapped, Font: &excelize.Font{Bold: true}})
	if err := errors.Join(errBody, errHeader,
		inRange.SetRange(s.Scale.Low, s.Scale.High, excelize.DataValidationTypeDecimal, excelize.DataValidationOperatorBetween),
		book.AddDataValidation(name, inRange)); err != nil {
		return err
	}

	out, err := book.NewStreamWriter(name)
	if err != nil {
		return err
	}
	err = errors.Join(out.SetColWidth(1, 1, labelWidth), out.SetColWidth(leading+1, firstLabel-1, textWidth), out.SetColWidth(firstLabel, columns, labelWidth),
		out.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
	for i, row := range rows {
		cells, lines, style := make([]any, columns), 2, body
		if i == 0 {
			style = header
		}
		for j, cell := range row {
			if cell != "" {
				cells[j], lines = excelize.Cell{StyleID: style, Value: cell}, max(lines, linesOf(cell))
			}
		}
		err = errors.Join(err, out.SetRow(cellName(1, i+1), cells, excelize.RowOpts{Height: float64(min(lines*lineHeight, excelize.MaxRowHeight))}))
	}
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	return book.Write(w)
}

func cellName(column, row int) string {
	name, _ := excelize.CoordinatesToCellName(column, row) // the library refuses the empty name of a cell that is out of range
	return name
}

// linesOf guesses the height of wrapped text, which Excel does not work out on opening a file.
func linesOf(cell string) (lines int) {
	for line := range strings.Lines(cell) {
		lines += 1 + len(line)/textWidth
	}
	return lines
}
