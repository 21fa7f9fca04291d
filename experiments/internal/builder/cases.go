package builder

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A caseSource is a file of cases, or cases from Go, whose Line is their index.
type caseSource struct {
	all   iter.Seq2[input.Case, error]
	place func(line int) string
	// folder is where the paths of attached files start.
	folder input.Dir
}

func newCaseSource(config Config, defaults harness.Defaults, files input.Dir) (caseSource, error) {
	name, options := config.CasesFile, config.CaseOptions
	options.Expected = input.FieldName(options.Expected)
	switch {
	case len(config.Cases) > 0 && (name != "" || !reflect.ValueOf(options).IsZero()):
		return caseSource{}, errors.New("Cases take the place of CasesFile and its CaseOptions; keep one")
	case len(config.Cases) > 0:
		return givenCases(config.Cases, files)
	case name == "":
		return caseSource{}, errors.New("there are no cases; name a file, as in cases: cases.csv, or set Config.Cases")
	case options.Seed != 0 && options.Sample == 0:
		return caseSource{}, errors.New("seed draws a sample of the cases, and there is none; " +
			"add sample, or for the model's seed write protocol: {extra_body: {seed: 7}}")
	}
	options.KeepIndent = defaults.KeepsIndent
	unit := "line"
	if files.InRows(name) {
		unit = "row"
	}
	place := func(line int) string { return fmt.Sprintf("%s, %s %d", files.Resolve(name), unit, line) }
	return caseSource{all: files.CasesWith(name, options), place: place, folder: files.FolderOf(name)}, nil
}

func givenCases(given []Case, folder input.Dir) (caseSource, error) {
	s := caseSource{folder: folder, place: func(i int) string { return fmt.Sprintf("Cases[%d]", i) }}
	cases := make([]input.Case, len(given))
	for i, c := range given {
		if !hasText(c.ID) {
			return s, fmt.Errorf("%s has no ID; give it one", s.place(i))
		}
		fields := map[string]string{"id": c.ID, "expected": c.Expected}
		for name, value := range c.Fields {
			name = input.FieldName(name)
			if other, taken := fields[name]; taken && other != value {
				return s, fmt.Errorf("%s has two values for the field %s; "+
					"keep one (id and expected are Case.ID and Case.Expected)", s.place(i), name)
			}
			fields[name] = value
		}
		cases[i] = input.Case{ID: c.ID, Expected: c.Expected, Fields: fields, Line: i}
	}
	s.all = func(yield func(input.Case, error) bool) {
		for _, c := range cases {
			if !yield(c, nil) {
				return
			}
		}
	}
	return s, nil
}

func (s caseSource) title(c input.Case) string { return s.place(c.Line) + ": case " + c.ID }

// requireFields fails for the first of the fields that the case lacks. user is what needs them.
func requireFields(c input.Case, fields []string, user string) error {
	for _, field := range fields {
		if _, has := c.Field(field); !has {
			return fmt.Errorf("it has no field {{%s}}, which %s uses; it has %s", field, user, fieldList(c))
		}
	}
	return nil
}

func fieldList(c input.Case) string {
	const most = 30
	names := slices.Sorted(maps.Keys(c.Fields))
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

// valueOf is empty for a field that the case lacks.
func valueOf(c input.Case, field string) string {
	value, _ := c.Field(field)
	return value
}

func hasText(text string) bool { return strings.TrimSpace(text) != "" }

func anyFilled(c input.Case, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return hasText(valueOf(c, field)) })
}

// fieldNames normalises names and drops the repeats. It keeps nil apart from none.
func fieldNames(given []string) []string {
	names := given[:0:0]
	for _, name := range given {
		names = appendNew(names, input.FieldName(name))
	}
	return names
}

// placeholder returns the template of a key that names a field, with or without braces.
func placeholder(key string) string { return "{{" + namedField(key) + "}}" }

func namedField(key string) string { return input.FieldName(strings.Trim(key, "{} ")) }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
