package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// rowReader splits delimited text into rows. It differs from encoding/csv in
// what people's files need: spaces may surround a quoted cell, a quote may
// stand inside a plain one, and a row's size is bounded.
type rowReader struct {
	src       *bufio.Reader
	separator byte
	line      int // the last line read
	size      int // of the row so far
	long      []byte
	quoted    []byte
	cells     []string
}

// all yields the remaining rows. An error is the last.
func (r *rowReader) all() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for {
			cells, line, err := r.next()
			if errors.Is(err, io.EOF) || !yield(row{cells, line, r.separator}, err) || err != nil {
				return
			}
		}
	}
}

func (r *rowReader) skipLine() error {
	r.size = 0
	_, err := r.readLine(r.line + 1)
	return err
}

// next returns the cells of a row, valid until the next call, and the
// line that it starts on.
func (r *rowReader) next() (cells []string, line int, err error) {
	r.cells, r.size = r.cells[:0], 0
	line = r.line + 1
	rest, err := r.readLine(line)
	if err != nil {
		return nil, line, err
	}
	for more := true; more; {
		var cell []byte
		if opened, ok := r.opensQuote(rest); !ok {
			cell, rest, more = bytes.Cut(rest, []byte{r.separator})
		} else if cell, rest, more, err = r.readQuoted(opened); err != nil {
			return nil, line, err
		}
		if r.cells = append(r.cells, string(cell)); len(r.cells) > maxColumns {
			return nil, line, problemAt(line, "the row is over the limit of %d columns. Check that each case is on a line of its own", maxColumns)
		}
	}
	return r.cells, line, nil
}

// opensQuote reports whether the next cell is quoted, and returns what
// follows the quote.
func (r *rowReader) opensQuote(rest []byte) ([]byte, bool) {
	opened, ok := bytes.CutPrefix(r.skipPadding(rest), []byte{'"'})
	if ok && r.separator == '\t' {
		// Many TSV writers quote nothing, so `"Hello," she said` is plain text.
		cell, _, _ := bytes.Cut(opened, []byte{'\t'})
		if end := closingQuote(cell); end >= 0 && len(r.skipPadding(cell[end+1:])) > 0 {
			return nil, false
		}
	}
	return opened, ok
}

// closingQuote returns the index of the first quote that is not doubled, or -1.
func closingQuote(b []byte) int {
	for at := 0; ; at += 2 {
		i := bytes.IndexByte(b[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; at+1 == len(b) || b[at+1] != '"' {
			return at
		}
	}
}

func (r *rowReader) readQuoted(opened []byte) (cell, rest []byte, more bool, err error) {
	const remedy = `Put the whole cell in quotes and double each quote inside it: "a ""b"" c"`
	start := r.line
	r.quoted = r.quoted[:0]
	for rest = opened; ; {
		before, after, found := bytes.Cut(rest, []byte{'"'})
		r.quoted = append(r.quoted, before...)
		switch {
		case !found:
			r.quoted = append(r.quoted, '\n')
			if rest, err = r.readLine(start); errors.Is(err, io.EOF) {
				return nil, nil, false, problemAt(start, "a quote opens here and never closes. %s", remedy)
			} else if err != nil {
				return nil, nil, false, err
			}
		case len(after) > 0 && after[0] == '"':
			r.quoted = append(r.quoted, '"')
			rest = after[1:]
		default:
			if rest = r.skipPadding(after); len(rest) == 0 {
				return r.quoted, nil, false, nil
			}
			if rest[0] == r.separator {
				return r.quoted, rest[1:], true, nil
			}
			return nil, nil, false, problemAt(start, "a quoted cell starts here, and its closing quote is followed by %s. %s", excerpt(string(rest)), remedy)
		}
	}
}

func (r *rowReader) skipPadding(b []byte) []byte {
	return bytes.TrimLeftFunc(b, func(c rune) bool { return c != rune(r.separator) && isPadding(c) })
}

// readLine returns the next line without its end, valid until the next call.
func (r *rowReader) readLine(rowStart int) ([]byte, error) {
	r.long = r.long[:0]
	for {
		part, err := r.src.ReadSlice('\n')
		if r.size += len(part); r.size > maxCaseBytes {
			return nil, problemAt(rowStart, "the row is over the limit of %d MiB. Look for a quote that never closes, or shorten the case", maxCaseBytes/mebibyte)
		}
		full := errors.Is(err, bufio.ErrBufferFull)
		if full || len(r.long) > 0 {
			r.long = append(r.long, part...)
			part = r.long
		}
		if full {
			continue
		}
		if err != nil && (!errors.Is(err, io.EOF) || len(part) == 0) {
			return nil, err
		}
		r.line++
		return bytes.TrimSuffix(part, newline), nil
	}
}
