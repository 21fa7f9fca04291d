package input

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonStream is a JSON decoder that knows its line, and bounds what it holds.
type jsonStream struct {
	*jsontext.Decoder
	src    io.Reader
	window bytes.Buffer // what has been read from offset on
	offset int64
	line   int // at offset
}

func newJSONStream(src io.Reader) *jsonStream {
	s := &jsonStream{src: src, line: 1}
	// Callers find duplicates themselves, to name both places.
	s.Decoder = jsontext.NewDecoder(readerFunc(s.feed), jsontext.AllowDuplicateNames(true))
	return s
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s *jsonStream) feed(p []byte) (int, error) {
	if s.window.Len() > maxCaseBytes {
		return 0, problemAt(s.line, "the case is over the limit of %d MiB. Shorten it", maxCaseBytes/mebibyte)
	}
	n, err := s.src.Read(p[:min(len(p), chunkBytes)])
	s.window.Write(p[:n])
	return n, err
}

// mark returns the line of the last token read, and forgets the text up to it.
func (s *jsonStream) mark() int { return s.markAt(s.InputOffset()) }

func (s *jsonStream) markAt(offset int64) int {
	if offset > s.offset {
		s.line += bytes.Count(s.window.Next(int(offset-s.offset)), newline)
		s.offset = offset
	}
	return s.line
}

// token reads a token. Its errors, but for io.EOF, are ready to show.
func (s *jsonStream) token() (jsontext.Token, error) {
	token, err := s.ReadToken()
	if err != nil {
		return token, s.explain(err)
	}
	if s.StackDepth() > maxDepth {
		return token, tooDeep(s.mark())
	}
	return token, nil
}

func tooDeep(line int) error {
	return problemAt(line, "values are nested beyond the limit of %d levels. Flatten them", maxDepth)
}

func (s *jsonStream) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if _, ours := errors.AsType[*problem](err); ours || !ok {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		s.markAt(s.offset + int64(len(bytes.TrimSpace(s.window.Bytes()))))
		return problemAt(s.line, "the JSON ends too soon. Close each quote and bracket, or copy the file again if it was cut short")
	}
	line := s.markAt(syntax.ByteOffset)
	rest := string(s.window.Bytes()[:min(s.window.Len(), 200)])
	near, _, _ := strings.Cut(rest, "\n")
	return problemAt(line, "not valid JSON at %s: %v. %s", excerpt(near), syntax.Err, jsonRemedy(rest))
}

// jsonRemedy advises on the text at which a decoder stopped.
func jsonRemedy(rest string) string {
	startsWith := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(rest, prefix) {
				return true
			}
		}
		return false
	}
	switch {
	case startsWith("//", "/*", "#"):
		return "Remove the comment"
	case startsWith(bom):
		return "Remove the byte-order mark, which came with a file that was appended"
	case startsWith(",", "]", "}"):
		return "Look for a comma too many or a missing value"
	case startsWith("'", "“", "”", "‘", "„"):
		return `Use straight double quotes (")`
	case startsWith(`\u`):
		return `Write the character itself, or a backslash as \\`
	case startsWith(`\`):
		return `Write a backslash as \\, or a path with forward slashes`
	case startsWith("\n", "\t"):
		return `Close the quote, or write a line break as \n and a tab as \t`
	case startsWith("NaN", "Infinity", "None", "True", "False"):
		return "Write null, true or false, or put the word in double quotes"
	case rest != "" && rest[0] >= '0' && rest[0] <= '9':
		return "Put a value such as 007 in double quotes"
	}
	return "Look for a missing comma, bracket or double quote, here or on the line above"
}
