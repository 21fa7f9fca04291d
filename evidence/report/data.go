package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

var indented = jsontext.WithIndent("  ")

// writeJSON writes a value and a newline.
func writeJSON[T any](w io.Writer, value T, options ...json.Options) error {
	data, err := json.Marshal(value, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", text.JSON(data))
	return err
}

func field[T any](value *T) string {
	if value == nil {
		return ""
	}
	return text.Cell(fmt.Sprint(*value))
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func number(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'g', -1, 64)
}

func writeContrastRows(w io.Writer, comparison *analysis.Comparison) error {
	records := [][]string{{"condition", "a", "b", "cases", "mean_a", "mean_b", "difference", "low", "high", "p", "holm_p", "conclusion", "simulated", "score", "primary"}}
	for _, s := range comparedScores(comparison) {
		for _, c := range s.Contrasts {
			records = append(records, []string{
				field(&c.Condition), field(&c.A), field(&c.B), field(&c.Cases), number(s.Means[0][c.Condition]), number(s.Means[1][c.Condition]),
				number(c.Difference), number(c.Low), number(c.High), number(c.P), number(c.HolmP), field(&c.Conclusion), field(&comparison.Simulated),
				field(&s.Name), field(&s.Primary),
			})
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}
