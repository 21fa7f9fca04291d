package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	ones        = 0x0101010101010101
	longestChar = len(`\ud83d\ude00`)
)

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

var (
	errControl = errors.New("a string holds a raw line break or control character. Is a closing quote missing?")
	errEscape  = errors.New("a string holds a backslash that starts no JSON escape")
	errUTF8    = errors.New("the text is not UTF-8. Save the file as UTF-8 or UTF-16")
)

// Length reads a string and returns how many code points it has.
func (s *Scanner) Length() int {
	if !s.atString() {
		return 0
	}
	return s.measure()
}

// Text reads a string. The result is valid until the next call of Text or Object.
func (s *Scanner) Text() []byte {
	if !s.atString() {
		return nil
	}
	s.mark = s.pos
	chars := s.measure()
	raw := s.marked()
	if raw == nil {
		return nil
	}
	raw, s.text = raw[1:len(raw)-1], slices.Grow(s.text[:0], len(raw))
	for escaped := chars != len(raw); escaped; {
		at := bytes.IndexByte(raw, '\\')
		if at < 0 {
			break
		}
		r, size, _ := decodeChar(raw[at:])
		s.text, raw = utf8.AppendRune(append(s.text, raw[:at]...), r), raw[at+size:]
	}
	s.text = append(s.text, raw...)
	return s.text
}

// StartsWith reports whether the next value is a string with that prefix, and consumes nothing.
func (s *Scanner) StartsWith(prefix string) bool {
	if s.Peek() != '"' || !s.fill(1+len(prefix)*longestChar) && s.err != nil {
		return false
	}
	rest := s.buf[s.pos+1:]
	for _, want := range prefix {
		r, size, err := decodeChar(rest)
		if err != nil || r != want {
			return false
		}
		rest = rest[size:]
	}
	return true
}

func (s *Scanner) atString() bool {
	if s.Peek() == '"' {
		return true
	}
	if !s.Null() {
		s.want("a string")
	}
	return false
}

// measure checks the string that starts at pos, moves past it and counts its code points.
func (s *Scanner) measure() (chars int) {
	for s.pos++; ; chars++ {
		buf, i := s.buf, s.pos
		chars -= i // Count bytes, and take off those that start no character.
		for i+16 <= len(buf) {
			// A byte's top bit ends up set if it is a quote, a backslash, a control or not
			// ASCII. A borrow can set others, but only after the first of these.
			w := binary.LittleEndian.Uint64(buf[i : i+8])
			special := (w | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & (0x80 * ones)
			if special == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(special) / 8
			c := buf[i]
			if c == '"' {
				s.pos = i + 1
				return chars + i
			}
			if c == '\\' && escapes[buf[i+1]] != 0 {
				i, chars = i+2, chars-1
				continue
			}
			_, size := utf8.DecodeRune(buf[i:])
			if size == 1 {
				break
			}
			i, chars = i+size, chars-size+1
		}
		s.pos, chars = i, chars+i

		s.fill(longestChar)
		if s.pos < len(s.buf) && s.buf[s.pos] == '"' {
			s.pos++
			return chars
		}
		_, size, err := decodeChar(s.buf[s.pos:])
		if err != nil {
			s.Fail(err)
			return 0
		}
		s.pos += size
	}
}

// decodeChar decodes one character of a string. Half a surrogate pair is one, as in Python.
func decodeChar(b []byte) (r rune, size int, err error) {
	switch {
	case !utf8.FullRune(b):
		return 0, 0, errCut
	case b[0] < ' ':
		return 0, 0, errControl
	case b[0] != '\\':
		if r, size = utf8.DecodeRune(b); r == utf8.RuneError && size == 1 {
			return 0, 0, errUTF8
		}
		return r, size, nil
	case len(b) >= 2 && escapes[b[1]] != 0:
		return rune(escapes[b[1]]), 2, nil
	case len(b) < 2 || b[1] == 'u' && len(b) < 6:
		return 0, 0, errCut
	}
	if r = codeUnit(b); r < 0 {
		return 0, 0, errEscape
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, codeUnit(b[6:])); pair != utf8.RuneError {
			return pair, longestChar, nil
		}
	}
	return r, 6, nil
}

// codeUnit decodes \uXXXX, or returns -1.
func codeUnit(b []byte) (r rune) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	for _, c := range b[2:6] {
		switch lower := c | ' '; {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}
