package wire

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// An object is someone else's JSON object, with its members in their order and as they are spelled.
// Its methods leave it as it is.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// objectOf splits a valid value. One that is no object has no members.
func objectOf(value jsontext.Value) object {
	if value.Kind() != '{' {
		return nil
	}
	var o object
	for pair := range slices.Chunk(inside(value), 2) {
		o = append(o, member{unquote(pair[0]), pair[1]})
	}
	return o
}

// listOf splits a valid value. One that is no list has no elements.
func listOf(value jsontext.Value) []jsontext.Value {
	if value.Kind() != '[' {
		return nil
	}
	return inside(value)
}

// inside returns a list's elements, or an object's names and values, as parts of it.
func inside(value jsontext.Value) []jsontext.Value {
	d := jsontext.NewDecoder(bytes.NewBuffer(value), lenient) // it reads a Buffer in place
	_, err := d.ReadToken()
	var parts []jsontext.Value
	for err == nil && d.PeekKind() != ']' && d.PeekKind() != '}' {
		var part jsontext.Value
		if part, err = d.ReadValue(); err != nil {
			return nil
		}
		end := int(d.InputOffset())
		parts = append(parts, value[end-len(part):end])
	}
	return parts
}

// get returns nil for a member that is absent or null.
func (o object) get(name string) jsontext.Value {
	for _, m := range o {
		if m.name == name && m.value.Kind() != 'n' {
			return m.value
		}
	}
	return nil
}

func (o object) object(name string) object { return objectOf(o.get(name)) }

// text returns a member that is a string or a number.
func (o object) text(name string) string {
	var text loose
	_ = text.UnmarshalJSON(o.get(name)) // it takes any value
	return string(text)
}

func (o object) with(name string, value jsontext.Value) object {
	at := slices.IndexFunc(o, func(m member) bool { return m.name == name })
	if at < 0 {
		return append(slices.Clip(o), member{name, value})
	}
	o = slices.Clone(o)
	o[at].value = value
	return o
}

func (o object) withText(name, text string) object { return o.with(name, quote(text)) }

// withAll takes the members of another object, except that a null replaces nothing.
func (o object) withAll(other object) object {
	for _, m := range other {
		if m.value.Kind() != 'n' || o.get(m.name) == nil {
			o = o.with(m.name, m.value)
		}
	}
	return o
}

func (o object) without(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return slices.Contains(names, m.name) })
}

// value writes null for a member that has no value.
func (o object) value() jsontext.Value {
	data := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			data = append(data, ',')
		}
		data, _ = jsontext.AppendQuote(data, m.name) // a name that was read is valid UTF-8
		if data = append(append(data, ':'), m.value...); len(m.value) == 0 {
			data = append(data, "null"...)
		}
	}
	return append(data, '}')
}

func list(elements ...jsontext.Value) jsontext.Value {
	return slices.Concat([]byte("["), commaJoined(elements), []byte("]"))
}

func commaJoined(values []jsontext.Value) []byte {
	var data []byte
	for i, value := range values {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, value...)
	}
	return data
}

// typed starts an object whose first member is its type.
func typed(name string) object { return object{{"type", quote(name)}} }
