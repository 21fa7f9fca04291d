package prompts

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/labspec/labspec/harness/input"
)

// A source is a file of cases, or cases from Go, whose Line is their index.
type source struct {
	files input.Dir
	name  string
	given []input.Case
}

func newSource(config Config, files input.Dir) (source, error) {
	s := source{files: files, name: config.CasesFile}
	switch {
	case s.name != "" && len(config.Cases) > 0:
		return s, errors.New("both CasesFile and Cases are set; keep one")
	case s.name == "" && len(config.Cases) == 0:
		return s, errors.New("there are no cases; name a file, as in cases: cases.csv, or set Config.Cases")
	}
	for i, c := range config.Cases {
		if strings.TrimSpace(c.ID) == "" {
			return s, fmt.Errorf("%s has no ID; give it one", s.place(i))
		}
		fields := map[string]string{"id": c.ID, "expected": c.Expected}
		for name, value := range c.Fields {
			name = input.FieldName(name)
			if other, taken := fields[name]; taken && other != value {
				return s, fmt.Errorf("%s has two values for the field %s; keep one (id and expected are Case.ID and Case.Expected)", s.place(i), name)
			}
			fields[name] = value
		}
		s.given = append(s.given, input.Case{ID: c.ID, Expected: c.Expected, Fields: fields, Line: i})
	}
	return s, nil
}

func (s source) all() iter.Seq2[input.Case, error] {
	if s.name != "" {
		return s.files.Cases(s.name)
	}
	return func(yield func(input.Case, error) bool) {
		for _, c := range s.given {
			if !yield(c, nil) {
				return
			}
		}
	}
}

func (s source) place(line int) string {
	if s.name == "" {
		return fmt.Sprintf("Cases[%d]", line)
	}
	return fmt.Sprintf("%s, line %d", s.files.Resolve(s.name), line)
}

func (s source) title(c input.Case) string { return fmt.Sprintf("%s: case %s", s.place(c.Line), c.ID) }

// stat is nil for cases that cannot change, or cannot be read.
func (s source) stat() fs.FileInfo {
	if s.name == "" || s.files.FS != nil {
		return nil
	}
	info, _ := os.Stat(s.files.Resolve(s.name))
	return info
}
