package input

import (
	"fmt"
	"strconv"
	"strings"
)

// The limits are stated in docs/inputs.md.
const (
	mebibyte = 1 << 20

	maxTextBytes   = 64 * mebibyte
	maxCaseBytes   = 16 * mebibyte
	maxColumns     = 20_000 // above a spreadsheet's 16,384
	maxTitleLines  = 100
	maxConfigBytes = 1 * mebibyte
	maxConfigParts = 20_000 // YAML tokens, and values once aliases are expanded
	maxConfigText  = 16 * mebibyte
	maxYAMLBytes   = 8 * mebibyte // of cases
	maxYAMLParts   = 500_000      // lines and commas
	maxYAMLValues  = 1_000_000    // once aliases are expanded
	maxKeyBytes    = 256
	maxRun         = 1000 // tabs on a line of YAML, or brackets in a row
	maxDepth       = 64
)

// problem is a fault in a file's content. inFile adds the file's name.
type problem struct {
	line   int  // 0 for the file as a whole
	inRows bool // line counts the rows of a file that is not text
	err    error
}

func position(line int, inRows bool) string {
	if inRows {
		return "row " + strconv.Itoa(line)
	}
	return "line " + strconv.Itoa(line)
}

func (p *problem) Error() string { return p.err.Error() }
func (p *problem) Unwrap() error { return p.err }

func problemAt(line int, format string, args ...any) error {
	return &problem{line: line, err: fmt.Errorf(format, args...)}
}

// excerpt quotes the start of a value for a message.
func excerpt(s string) string {
	const most = 60
	count := 0
	for i := range s {
		if count++; count > most {
			return strconv.Quote(s[:i] + "...")
		}
	}
	return strconv.Quote(s)
}

// excerpts quotes the first few of many values.
func excerpts(values []string) string {
	const most = 12
	var quoted []string
	for _, v := range values[:min(len(values), most)] {
		quoted = append(quoted, excerpt(v))
	}
	if len(values) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
