package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// The limits are stated in docs/config.md.
const (
	mebibyte = 1 << 20

	maxTextBytes   = 64 * mebibyte
	maxCaseBytes   = 16 * mebibyte
	maxColumns     = 20_000 // above a spreadsheet's 16,384
	maxTitleLines  = 100
	maxConfigBytes = 1 * mebibyte
	maxYAMLBytes   = 8 * mebibyte // of cases
	maxYAMLParts   = 500_000      // lines and commas
	maxYAMLValues  = 1_000_000    // with aliases expanded
	maxDepth       = 64
)

// lineError is a fault at one line of a file, or at one row.
type lineError struct {
	error
	line int
}

func (e *lineError) Unwrap() error { return e.error }

func errorAt(line int, format string, args ...any) error {
	return &lineError{fmt.Errorf(format, args...), line}
}

// inFile puts the file's name, and the line if there is one, before an error.
func (d Dir) inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	where := cmp.Or(d.Resolve(name), ".")
	if fault, ok := errors.AsType[*lineError](err); ok {
		err = fault.error // without what a library wrapped it in
		if fault.line > 0 && d.InRows(name) {
			where += ", row " + strconv.Itoa(fault.line)
		} else if fault.line > 0 {
			where += ", line " + strconv.Itoa(fault.line)
		}
	} else if fault, ok := errors.AsType[*fs.PathError](err); ok {
		err = fault.Err // it would repeat the path
	}
	return fmt.Errorf("%s: %w", where, err)
}

// excerpt quotes the start of each of the first few values, for a message.
func excerpt(values ...string) string {
	var quoted []string
	for i, value := range values {
		if i == 12 {
			return strings.Join(quoted, ", ") + ", ..."
		}
		if start := fmt.Sprintf("%.60s", value); start != value {
			value = start + "..."
		}
		quoted = append(quoted, strconv.Quote(value))
	}
	return strings.Join(quoted, ", ")
}
