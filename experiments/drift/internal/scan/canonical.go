package scan

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Member is a field of an object, with its value in canonical form.
type Member struct{ Name, Value string }

// Canonical reads a value and writes it so that equal values have equal text: no white space,
// fields in order of name, one spelling of each string, and 1.0 as 1. Integers keep every digit.
func (s *Scanner) Canonical() string {
	start := len(s.canonical) // Objects nest, so values are stacked in one buffer.
	s.appendCanonical()
	value := string(s.canonical[start:])
	s.canonical = s.canonical[:start]
	return value
}

// Members reads an object's fields in order of name. Of two with one name the last counts.
func (s *Scanner) Members() []Member {
	var room [16]Member
	members := room[:0]
	for name := range s.Object() {
		member := Member{Name: string(name)}
		member.Value = s.Canonical()
		members = append(members, member)
	}
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return append([]Member{}, slices.CompactFunc(members, func(a, b Member) bool { return a.Name == b.Name })...)
}

func (s *Scanner) appendCanonical() {
	switch s.Peek() {
	case '"':
		s.canonical = appendQuoted(s.canonical, s.Text())
	case '{':
		members := s.Members()
		s.canonical = AppendObject(s.canonical, members)
	case '[':
		s.canonical = append(s.canonical, '[')
		for i := range s.List() {
			if i > 0 {
				s.canonical = append(s.canonical, ',')
			}
			s.appendCanonical()
		}
		s.canonical = append(s.canonical, ']')
	case 'n', 't', 'f':
		s.canonical = append(s.canonical, s.Raw()...)
	default:
		s.canonical = appendNumber(s.canonical, s.number("a JSON value"))
	}
}

func appendNumber(out, number []byte) []byte {
	if !bytes.ContainsAny(number, ".eE") && string(number) != "-0" {
		return append(out, number...)
	}
	switch value, _ := strconv.ParseFloat(string(number), 64); { // Out of range gives an infinity.
	case value == 0:
		return append(out, '0')
	case math.IsInf(value, 1):
		return append(out, "Infinity"...)
	case math.IsInf(value, -1):
		return append(out, "-Infinity"...)
	case value == math.Trunc(value):
		return strconv.AppendFloat(out, value, 'f', 0, 64)
	default:
		return strconv.AppendFloat(out, value, 'f', -1, 64)
	}
}

// AppendObject appends the canonical form of the object that Members read.
func AppendObject(out []byte, members []Member) []byte {
	out = append(out, '{')
	for i, member := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendQuoted(out, member.Name), ':'), member.Value...)
	}
	return append(out, '}')
}

func appendQuoted[Text string | []byte](out []byte, text Text) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Text is valid UTF-8.
	return out
}
