// Package scan reads a stream of JSON as Python writes it, bare NaN and Infinity included.
//
// Nearly all of a results file is text of which only the length matters. A Scanner checks and
// counts such text in place, eight bytes at a time, which no general decoder offers.
package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"slices"
	"strconv"
)

const (
	bufferSize = 64 << 10
	maxDepth   = 1000
	unmarked   = -1
)

// An Error says where the input went wrong. It never quotes the input, which may hold a key.
type Error struct {
	Line, Column int
	Offset       int64
	Cause        error
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d (byte %d): %v", e.Line, e.Column, e.Offset, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

var errCut = errors.New("the file ends in the middle of its JSON. Was it cut short, or is it still being written?")

// A Scanner is a pull parser. Its first error sticks: every later call does nothing and every
// loop ends, so callers look at Err once. Each reading method takes null for an absent value.
type Scanner struct {
	src   io.Reader // nil once exhausted
	buf   []byte
	pos   int
	mark  int // the start of what fill must keep
	depth int
	err   error

	text, canonical []byte // reused for results

	// What fill has dropped from the front of buf.
	offset       int64
	line, column int
}

// New returns a Scanner of the UTF-8 in src.
func New(src io.Reader) *Scanner {
	return &Scanner{src: src, buf: make([]byte, 0, bufferSize), mark: unmarked}
}

// Of returns a Scanner of data, which it does not change.
func Of(data []byte) *Scanner { return &Scanner{buf: data, mark: unmarked} }

// Reset makes s a Scanner of data, and keeps its buffers.
func (s *Scanner) Reset(data []byte) *Scanner {
	*s = Scanner{buf: data, mark: unmarked, text: s.text, canonical: s.canonical}
	return s
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Fail stops the Scanner with an error at its position.
func (s *Scanner) Fail(cause error) {
	if s.err != nil {
		return
	}
	s.drop(s.pos)
	s.err = &Error{Line: s.line + 1, Column: s.column + 1, Offset: s.offset, Cause: cause}
	s.src, s.buf, s.pos, s.mark = nil, nil, 0, unmarked
}

func (s *Scanner) drop(n int) {
	gone := s.buf[:n]
	s.offset += int64(n)
	if lines := bytes.Count(gone, []byte{'\n'}); lines > 0 {
		s.line += lines
		s.column = n - 1 - bytes.LastIndexByte(gone, '\n')
	} else {
		s.column += n
	}
}

// fill reads until n bytes lie ahead, and reports whether they do.
func (s *Scanner) fill(n int) bool {
	for len(s.buf)-s.pos < n {
		if s.src == nil {
			return false
		}
		done := s.pos
		if s.mark != unmarked {
			done, s.mark = s.mark, 0
		}
		if done > 0 {
			s.drop(done)
			s.buf, s.pos = s.buf[:copy(s.buf, s.buf[done:])], s.pos-done
		}
		s.buf = slices.Grow(s.buf, bufferSize/2)
		read, err := s.src.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+read]
		switch {
		case errors.Is(err, io.EOF):
			s.src = nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			s.cut()
		case err != nil:
			s.pos = len(s.buf)
			s.Fail(err)
		}
	}
	return true
}

func (s *Scanner) cut() {
	s.pos = len(s.buf)
	s.Fail(errCut)
}

// Peek returns the first byte of the next token, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.pos < len(s.buf) && s.buf[s.pos] > ' ' {
		return s.buf[s.pos]
	}
	return s.peekPastSpace()
}

func (s *Scanner) peekPastSpace() byte {
	for {
		buf, i := s.buf, s.pos
		for i < len(buf) {
			c := buf[i]
			if c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				s.pos = i
				return c
			}
			for i++; i+8 <= len(buf); i += 8 { // Indentation is a third of some files.
				if rest := binary.LittleEndian.Uint64(buf[i:]) ^ (' ' * ones); rest != 0 {
					i += bits.TrailingZeros64(rest) / 8
					break
				}
			}
		}
		if s.pos = i; !s.fill(1) {
			return 0
		}
	}
}

// want fails, saying what should have come next.
func (s *Scanner) want(what string) {
	if s.Peek(); s.pos == len(s.buf) {
		s.cut()
		return
	}
	found := "something else"
	switch c := s.buf[s.pos]; {
	case c == '"':
		found = "a string"
	case c == '{':
		found = "an object"
	case c == '[':
		found = "a list"
	case c == '-' || isDigit(c):
		found = "a number"
	case c < 0x7f:
		found = strconv.QuoteRune(rune(c))
	}
	s.Fail(fmt.Errorf("found %s, want %s", found, what))
}

// End fails unless only white space is left.
func (s *Scanner) End() {
	if s.Peek(); s.pos < len(s.buf) {
		s.want("the end of the file, which must hold one JSON value")
	}
}

// Null consumes a null if one is next.
func (s *Scanner) Null() bool {
	if s.Peek() != 'n' {
		return false
	}
	s.word("null")
	return true
}

func (s *Scanner) word(word string) {
	s.fill(len(word))
	switch rest := s.buf[s.pos:]; {
	case len(rest) >= len(word) && string(rest[:len(word)]) == word:
		s.pos += len(word)
	case len(rest) < len(word) && string(rest) == word[:len(rest)]:
		s.cut()
	default:
		s.want("a JSON value")
	}
}

// open enters a list or an object, and reports whether it has anything in it.
func (s *Scanner) open(opening, closing byte, what string) bool {
	if s.Peek() != opening {
		if !s.Null() {
			s.want(what)
		}
		return false
	}
	if s.pos++; s.Peek() == closing {
		s.pos++
		return false
	}
	if s.depth++; s.depth > maxDepth {
		s.Fail(fmt.Errorf("values are nested more than %d deep", maxDepth))
	}
	return s.err == nil
}

// more moves past a comma, or leaves the list or object.
func (s *Scanner) more(closing byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.want("',' or '" + string(closing) + "'")
	}
	return false
}

func (s *Scanner) atName() bool {
	if s.Peek() != '"' {
		s.want("a field's name in double quotes")
	}
	return s.err == nil
}

func (s *Scanner) colon() bool {
	if s.Peek() != ':' {
		s.want("':'")
		return false
	}
	s.pos++
	return true
}

// Object yields each field's name, valid until the next call. The loop must consume the value.
func (s *Scanner) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for ok := s.open('{', '}', "an object"); ok && s.atName(); ok = s.more('}') {
			if name := s.Text(); !s.colon() || !yield(name) {
				return
			}
		}
	}
}

// List yields each element's index. The loop must consume the element.
func (s *Scanner) List() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, ok := 0, s.open('[', ']', "a list"); ok; i, ok = i+1, s.more(']') {
			if !yield(i) {
				return
			}
		}
	}
}

// Field calls read at the value of an object's one wanted field, and skips the others.
func (s *Scanner) Field(wanted string, read func()) {
	for name := range s.Object() {
		if string(name) == wanted {
			read()
		} else {
			s.Skip()
		}
	}
}

// Skip checks the next value and moves past it.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '"':
		s.measure()
	case '{':
		for ok := s.open('{', '}', "an object"); ok && s.atName(); ok = s.more('}') {
			s.measure()
			s.colon()
			s.Skip()
		}
	case '[':
		for ok := s.open('[', ']', "a list"); ok; ok = s.more(']') {
			s.Skip()
		}
	case 'n':
		s.word("null")
	case 't', 'f':
		s.Bool()
	default:
		s.number("a JSON value")
	}
}

// Raw returns the next value as it is written, valid until the next call.
func (s *Scanner) Raw() []byte {
	s.Peek()
	s.mark = s.pos
	s.Skip()
	return s.marked()
}

func (s *Scanner) marked() []byte {
	if s.err != nil {
		return nil
	}
	raw := s.buf[s.mark:s.pos]
	s.mark = unmarked
	return raw
}

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	switch s.Peek() {
	case 't':
		s.word("true")
		return true
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		s.want("true or false")
	}
	return false
}
