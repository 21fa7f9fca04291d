package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/harness/input"
)

// Read takes the ids and the labels from a sheet, in any format of a file of cases.
func Read(name string) (analysis.FilledSheet, error) {
	labels := analysis.FilledSheet{Name: name}
	for row, err := range (input.Dir{}).KnownRows(name) {
		if err != nil && labels.Rows == nil {
			return labels, fmt.Errorf("%w\nLabels go into a sheet that labspec label wrote, under its header", err)
		} else if err != nil {
			return labels, err
		}
		for column := range row.Fields {
			if !strings.HasPrefix(column, "label") {
				delete(row.Fields, column)
			}
		}
		labels.Rows = append(labels.Rows, analysis.FilledRow{ID: strings.TrimPrefix(row.ID, "'"), Line: row.Line, Rating: func(column string) (*float64, error) {
			cell, has := row.Fields[input.FieldName(column)]
			if !has {
				return nil, fmt.Errorf("there is no column named %s; restore its header", column)
			}
			value, err := rating(cell)
			if err != nil {
				return nil, fmt.Errorf("%s is %.40q, %w", column, cell, err)
			}
			return value, nil
		}})
	}
	return labels, nil
}

var (
	// number has a decimal point or a decimal comma.
	number = regexp.MustCompile(`^[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?$`)
	// grouped could have a decimal comma, or a comma between thousands.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// rating returns nil for an empty cell.
func rating(cell string) (*float64, error) {
	cell = strings.ReplaceAll(strings.TrimPrefix(norm.NFKC.String(cell), "'"), "−", "-")
	switch {
	case cell == "":
		return nil, nil
	case !number.MatchString(cell):
		return nil, errors.New("which is not a number")
	case grouped.MatchString(cell):
		return nil, fmt.Errorf("which could be %s or %s; format the column to show fewer digits", strings.Replace(cell, ",", ".", 1), strings.Replace(cell, ",", "", 1))
	}
	value, _ := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64) // too large a number is infinite, and so off the scale
	return &value, nil
}
