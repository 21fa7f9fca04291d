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
	var room [128]byte
	return string(s.appendCanonical(room[:0]))
}

// Members reads an object's fields in order of name. Of two with one name the last counts.
func (s *Scanner) Members() []Member {
	members := make([]Member, 0, 4)
	for name := range s.Object() {
		member := Member{Name: string(name)}
		member.Value = s.Canonical()
		members = append(members, member)
	}
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(members, func(a, b Member) bool { return a.Name == b.Name })
}

func (s *Scanner) appendCanonical(out []byte) []byte {
	switch s.Peek() {
	case '"':
		return appendQuoted(out, s.Text())
	case '{':
		out = append(out, '{')
		for i, member := range s.Members() {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(appendQuoted(out, []byte(member.Name)), ':'), member.Value...)
		}
		return append(out, '}')
	case '[':
		out = append(out, '[')
		for i := range s.List() {
			if i > 0 {
				out = append(out, ',')
			}
			out = s.appendCanonical(out)
		}
		return append(out, ']')
	case 'n', 't', 'f':
		return append(out, s.Raw()...)
	}
	number := s.number("a JSON value")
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

func appendQuoted(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Text is valid UTF-8.
	return out
}
