package scan

import (
	"errors"
	"math"
	"strconv"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Number reads a number. It reports false for null, NaN and the infinities.
func (s *Scanner) Number() (float64, bool) {
	if s.Null() {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(s.number("a number")), 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// Count reads a whole number that is not negative.
func (s *Scanner) Count() (int, bool) {
	value, ok := s.Number()
	if ok && (value < 0 || value > math.MaxInt32 || value != math.Trunc(value)) {
		s.Fail(errors.New("want a whole number from 0 to 2147483647"))
		return 0, false
	}
	return int(value), ok
}

// number checks a number and returns it as it is written.
func (s *Scanner) number(wanted string) []byte {
	s.Peek()
	n := 0
	if s.ahead(0) == '-' {
		n++
	}
	switch c := s.ahead(n); {
	case c == 'N' && n == 0:
		s.word("NaN")
		return []byte("NaN")
	case c == 'I':
		s.pos += n
		s.word("Infinity")
		return []byte("-Infinity"[1-n:])
	case c == '0':
		n++
	case n == 0 && !isDigit(c):
		s.want(wanted)
	default:
		n = s.digits(n)
	}
	if s.ahead(n) == '.' {
		n = s.digits(n + 1)
	}
	if c := s.ahead(n); c == 'e' || c == 'E' {
		if sign := s.ahead(n + 1); sign == '+' || sign == '-' {
			n++
		}
		n = s.digits(n + 1)
	}
	if s.err != nil {
		return nil
	}
	s.pos += n
	return s.buf[s.pos-n : s.pos]
}

// digits passes the digits that start n bytes ahead, of which there must be one.
func (s *Scanner) digits(n int) int {
	end := n
	for isDigit(s.ahead(end)) {
		end++
	}
	if end == n && s.err == nil {
		s.pos += n
		s.want("a digit")
	}
	return end
}

func (s *Scanner) ahead(n int) byte {
	if s.pos+n < len(s.buf) || s.fill(n+1) {
		return s.buf[s.pos+n]
	}
	return 0
}
