package report

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// chunkBytes is about how much a browser unpacks in order to show one case.
const chunkBytes = 2 << 20

// With every < escaped, nothing in the data can end its script element.
var inScript = jsontext.EscapeForHTML(true)

// A chunk is some consecutive blocks. A browser reads the rows of all chunks at once, and a chunk's body
// when it needs it.
type chunk struct {
	rows []row
	body struct {
		// Lines has each distinct line of the prompts and transcripts once, since jobs share most of theirs.
		Lines []string `json:"lines"`
		// Blocks holds a shownBlock for each row.
		Blocks []jsontext.Value `json:"blocks"`
	}

	numbers map[string]int
	// asked counts, by line, the rows whose question may be that line.
	asked map[int]int
	size  int
}

func newChunk() *chunk { return &chunk{numbers: map[string]int{}, asked: map[int]int{}} }

// store returns the numbers of a text's lines.
func (c *chunk) store(text string) (numbers []int) {
	if text == "" {
		return nil
	}
	for line := range strings.SplitSeq(text, "\n") {
		number, known := c.numbers[line]
		if !known {
			line = strings.Clone(line) // or it would keep its whole prompt in memory
			number, c.size = len(c.body.Lines), c.size+len(line)
			c.numbers[line], c.body.Lines = number, append(c.body.Lines, line)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (c *chunk) add(r row, block shownBlock) error {
	data, err := json.Marshal(&block, jsontext.AllowInvalidUTF8(true))
	r.lines = slices.DeleteFunc(slices.Clone(r.lines), func(line int) bool { return strings.TrimSpace(c.body.Lines[line]) == "" })
	for _, line := range slices.Compact(slices.Sorted(slices.Values(r.lines))) {
		c.asked[line]++
	}
	c.rows, c.body.Blocks, c.size = append(c.rows, r), append(c.body.Blocks, data), c.size+len(data)
	return err
}

// question picks the line by which a reader knows a case. A line that every case has is the template's.
// Of the others, it is the last that asks something, or else the first.
func (c *chunk) question(lines []int) string {
	own := slices.DeleteFunc(slices.Clone(lines), func(line int) bool { return c.asked[line] == len(c.rows) })
	if len(own) == 0 {
		own = lines
	}
	for _, line := range slices.Backward(own) {
		if text := strings.TrimSpace(c.body.Lines[line]); strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") {
			return text
		}
	}
	if len(own) == 0 {
		return ""
	}
	return c.body.Lines[own[0]]
}

func (c *chunk) write(w io.Writer, packed bool) error {
	for i, r := range c.rows {
		c.rows[i].Question = preview(c.question(r.lines))
	}
	fmt.Fprint(w, `{"rows":`)
	rowsErr := writePart(w, c.rows, packed)
	fmt.Fprint(w, `,"body":`)
	defer fmt.Fprint(w, "}")
	return errors.Join(rowsErr, writePart(w, &c.body, packed))
}

// writePart writes a value as JSON, or packed as a string: that JSON, gzipped and in base64.
func writePart[T any](w io.Writer, value T, packed bool) error {
	if !packed {
		return writeJSON(w, value, inScript)
	}
	fmt.Fprint(w, `"`)
	defer fmt.Fprint(w, `"`)
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	zipper, _ := gzip.NewWriterLevel(encoder, 3) // the level is valid
	return errors.Join(json.MarshalWrite(zipper, value, jsontext.AllowInvalidUTF8(true)), zipper.Close(), encoder.Close())
}

// preview is the start of a text, on one line.
func preview(text string) string {
	const most = 140
	count := 0
	for i := range text {
		if count++; count > most {
			text = text[:i] + "…"
			break
		}
	}
	return strings.Clone(strings.Join(strings.Fields(text), " "))
}
