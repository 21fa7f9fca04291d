package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

// writeRows writes each row as a line of JSONL or CSV. In CSV, a field that is a map has a column for each score,
// named by its path in JSONL, so that it is never another column's name.
func writeRows[Row any](w io.Writer, format Format, scores []string, each func(visit func(*Row) error) error) error {
	if format == JSONL {
		return each(func(row *Row) error { return writeJSON(w, row) })
	}
	var header []string
	for field := range reflect.TypeFor[Row]().Fields() {
		if field.Type.Kind() != reflect.Map {
			header = append(header, field.Tag.Get("json"))
			continue
		}
		for _, name := range scores {
			header = append(header, text.Cell(field.Tag.Get("json")+"."+name))
		}
	}
	out := csv.NewWriter(w)
	_ = out.Write(header) // Error reports it below.
	err := each(func(row *Row) error { return out.Write(cellsOf(reflect.ValueOf(row).Elem(), scores)) })
	out.Flush()
	return cmp.Or(err, out.Error())
}

func cellsOf(row reflect.Value, scores []string) (cells []string) {
	for i := range row.NumField() {
		field := row.Field(i)
		if field.Kind() != reflect.Map {
			cells = append(cells, cellOf(field))
			continue
		}
		for _, name := range scores {
			cells = append(cells, cellOf(field.MapIndex(reflect.ValueOf(name))))
		}
	}
	return cells
}

// cellOf is empty for nil.
func cellOf(value reflect.Value) string {
	value = reflect.Indirect(value)
	if !value.IsValid() {
		return ""
	}
	if value.CanFloat() {
		return fmt.Sprint(value) // Cell would take -1e-05 for a formula
	}
	return text.Cell(fmt.Sprint(value))
}
