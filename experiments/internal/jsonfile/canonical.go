package jsonfile

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Canonical is a value written so that equal values have equal text: no white space, fields in order
// of name, one spelling of each string, and 1.0 as 1. Unlike RFC 8785 it keeps NaN and the infinities,
// and only the last of two fields with one name.
type Canonical string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c *Canonical) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	switch in.PeekKind() {
	case '{':
		var members Members
		err := members.UnmarshalJSONFrom(in)
		*c = members.Canonical()
		return err
	case '[':
		var elements []Canonical
		err := json.UnmarshalDecode(in, &elements)
		*c = List(elements)
		return err
	}
	token, err := in.ReadToken()
	switch token.Kind() {
	case '"':
		*c = quote(token.String())
	case '0':
		*c = Canonical(number(token.String()))
	default:
		*c = Canonical(token.String())
	}
	return err
}

func quote(s string) Canonical {
	quoted, _ := jsontext.AppendQuote(nil, s) // The decoder gives valid UTF-8.
	return Canonical(quoted)
}

func number(written string) string {
	switch value, _ := strconv.ParseFloat(written, 64); { // Out of range gives an infinity.
	case written == nan:
		return "NaN"
	case value == 0:
		return "0"
	case !strings.ContainsAny(written, ".eE"): // An integer keeps every digit.
		return written
	case math.IsInf(value, 1):
		return "Infinity"
	case math.IsInf(value, -1):
		return "-Infinity"
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// List makes a list of values.
func List(elements []Canonical) Canonical { return "[" + join(elements) + "]" }

func join(parts []Canonical) Canonical {
	var joined strings.Builder
	for _, part := range parts {
		joined.WriteString("," + string(part))
	}
	return Canonical(strings.TrimPrefix(joined.String(), ","))
}

// Members are the fields of an object, in order of name.
type Members []Member

// A Member is a field of an object.
type Member struct {
	Name  string
	Value Canonical
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (m *Members) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var fields map[string]Canonical
	err := json.UnmarshalDecode(in, &fields)
	*m = make(Members, 0, len(fields))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		*m = append(*m, Member{name, fields[name]})
	}
	return err
}

// Get returns a field's value, or "" if there is no such field.
func (m Members) Get(name string) Canonical {
	if i := slices.IndexFunc(m, func(member Member) bool { return member.Name == name }); i >= 0 {
		return m[i].Value
	}
	return ""
}

// Canonical returns the object.
func (m Members) Canonical() Canonical {
	fields := make([]Canonical, len(m))
	for i, member := range m {
		fields[i] = quote(member.Name) + ":" + member.Value
	}
	return "{" + join(fields) + "}"
}
