package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
)

// readDelimited reads CSV or TSV. The header decides the separator.
func readDelimited(file *textFile, tabsFirst bool, to *collector) error {
	scan := &headScanner{rowReader: rowReader{src: file.src}, separators: ",;\t|", opts: to.CaseOptions}
	if tabsFirst {
		scan.separators = "\t,;|"
	}
	start, err := firstRow(scan.rows(), to.CaseOptions)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	src, err := file.fromStart()
	if err != nil {
		return err
	}
	rows := &rowReader{src: src, separator: start.separator}
	for rows.line+1 < start.line {
		if err := rows.skipLine(); err != nil {
			return err
		}
	}
	return readTable(rows.all(), to)
}

// headScanner reads the start of a file whose separator is not yet known.
type headScanner struct {
	rowReader
	separators string
	opts       CaseOptions
}

// rows yields the row that each line would start, but for blank lines and
// Excel's "sep=" line. It goes by lines, since a title may hold a lone quote.
func (s *headScanner) rows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for {
			head, err := peekLine(s.src)
			first, _, _ := bytes.Cut(head, newline)
			if declared, ok := declaredSeparator(string(first)); ok {
				s.separators = declared
			} else if err == nil && len(bytes.Trim(first, " \t,;")) > 0 {
				head, _ = s.src.Peek(s.src.Size()) // A name may hold a line break.
				if !yield(s.split(head)) {
					return
				}
			}
			if err == nil {
				err = s.skipLine()
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(row{}, err)
				}
				return
			}
		}
	}
}

// split splits the first row of head by each separator. It prefers a split
// that gives the id or the expected answer a column, and then the most cells.
func (s *headScanner) split(head []byte) (row, error) {
	if len(s.opts.Columns) > 1 {
		return s.splitInto(head, len(s.opts.Columns))
	}
	best, bestScore := row{}, -1
	for _, candidate := range []byte(s.separators) {
		cells, _, err := trial(head, candidate).next()
		if err != nil { // If this is the header, reading it will report the fault.
			first, _, _ := bytes.Cut(head, newline)
			cells = strings.SplitN(string(first), string(candidate), maxColumns)
		}
		score := len(cells)
		if id, expected := s.opts.marks(cells); id {
			score += 2 * maxColumns
		} else if expected {
			score += maxColumns
		}
		if score > bestScore {
			best, bestScore = row{cells, s.line + 1, candidate}, score
		}
	}
	return best, nil
}

// splitInto finds the separator of a table with no header: the one that gives
// the most rows of its width.
func (s *headScanner) splitInto(head []byte, width int) (row, error) {
	best, most := []byte{s.separators[0]}, 0
	for _, candidate := range []byte(s.separators) {
		fits := 0
		for r, err := range trial(head, candidate).all() {
			if err == nil && len(r.cells) >= width && countFilled(r.cells[width:]) == 0 {
				fits++
			}
		}
		if fits > most {
			best, most = []byte{candidate}, fits
		} else if fits == most && fits > 0 {
			best = append(best, candidate)
		}
	}
	if len(best) > 1 && best[0] != '\t' {
		return row{}, problemAt(s.line+1, `either %q or %q could separate the columns. Start the file with a line that says which, such as "sep=;"`, best[0], best[1])
	}
	return row{line: s.line + 1, separator: best[0]}, nil
}

func trial(head []byte, separator byte) *rowReader {
	return &rowReader{src: bufio.NewReader(bytes.NewReader(head)), separator: separator}
}

// peekLine returns unread text that holds a line, or as much of one as fits.
func peekLine(src *bufio.Reader) ([]byte, error) {
	if head, _ := src.Peek(src.Buffered()); bytes.IndexByte(head, '\n') >= 0 {
		return head, nil
	}
	head, err := src.Peek(src.Size())
	if bytes.IndexByte(head, '\n') >= 0 || len(head) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func declaredSeparator(line string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, `" `)), "sep=")
	if !ok || rest == "" || strings.Trim(rest[1:], `",; `+"\t") != "" || rest[0] == '"' {
		return "", false
	}
	return rest[:1], true
}
