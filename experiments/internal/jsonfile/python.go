package jsonfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// chunkSize is large because each hand-over between the two cores can stall the decoder.
const chunkSize = 1 << 20

// JSON has no NaN or Infinity, so the decoder is given numbers in their place: a zero that no program
// spells this way, and one that overflows. Each is as long as its word, so that offsets hold.
const nan, infinity = "0E7", "1e999999"

var (
	bareWord  = regexp.MustCompile(`[\w.+-]+`)
	standsFor = map[string]string{"NaN": nan, "Infinity": infinity, "-Infinity": "-" + infinity}
)

// respell replaces the bare words in data, and reports whether data ends inside a string.
func respell(data []byte, quoted bool) bool {
	// No string spans a line, so in most chunks only the last line matters.
	if last := bytes.LastIndexByte(data, '\n'); last >= 0 && !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		data, quoted = data[last:], false
	}
	for {
		end := bytes.IndexByte(data, '"')
		part := data
		if end >= 0 {
			part, data = data[:end], data[end+1:]
		}
		if !quoted && (bytes.IndexByte(part, 'N') >= 0 || bytes.IndexByte(part, 'I') >= 0) {
			for _, word := range bareWord.FindAll(part, -1) {
				copy(word, standsFor[string(word)])
			}
		}
		if end < 0 {
			return quoted
		}
		escaped := false
		for i := end - 1; i >= 0 && part[i] == '\\'; i-- {
			escaped = !escaped
		}
		quoted = escaped || !quoted
	}
}

// copyAsJSON copies the text of a file to w as standard JSON in UTF-8.
func copyAsJSON(w io.Writer, raw io.Reader) error {
	src, err := unpack(raw)
	if err != nil {
		return err
	}
	buffer, chunks := buffers.Get().(*[chunkSize]byte), bufio.NewScanner(src)
	defer buffers.Put(buffer)
	chunks.Buffer(buffer[:], math.MaxInt)
	chunks.Split(splitChunks)
	for quoted := false; chunks.Scan(); {
		chunk := chunks.Bytes()
		quoted = respell(chunk, quoted)
		if !utf8.Valid(chunk) {
			// A last character that is only cut short is for the decoder to report.
			if valid, _, err := encoding.UTF8Validator.Transform(chunk, chunk, false); errors.Is(err, encoding.ErrInvalidUTF8) {
				_, _ = w.Write(chunk[:valid]) // So that the decoder stops at the place.
				return errors.New("the text is not UTF-8. Save the file as UTF-8 or UTF-16")
			}
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return chunks.Err()
}

// splitChunks gives large chunks that split no word, escape or character.
func splitChunks(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if !atEOF {
		end = bytes.LastIndexAny(data, ` ,"/`) + 1
	}
	if end == 0 || !atEOF && len(data) < chunkSize/2 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
