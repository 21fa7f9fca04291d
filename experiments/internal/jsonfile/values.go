package jsonfile

import (
	"errors"
	"math"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Number has no Value if it is null, NaN or infinite.
type Number struct{ Value *float64 }

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (n *Number) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	raw, err := in.ReadValue()
	if n.Value = nil; err != nil || raw.Kind() == 'n' || string(raw) == nan {
		return err
	}
	if raw.Kind() != '0' {
		return mismatch(raw.Kind(), "a number")
	}
	if value, err := strconv.ParseFloat(string(raw), 64); err == nil {
		n.Value = &value
	}
	return nil
}

// A Count is a Number that is whole and not negative.
type Count struct{ Value *int }

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c *Count) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var n Number
	err := n.UnmarshalJSONFrom(in)
	if c.Value = nil; n.Value == nil {
		return err
	}
	if value := *n.Value; value < 0 || value > math.MaxInt32 || value != math.Trunc(value) {
		return errors.New("want a whole number from 0 to 2147483647")
	}
	c.Value = new(int(*n.Value))
	return nil
}

// An ID is a string, or a number as text.
type ID string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (id *ID) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '0' {
		return (*Canonical)(id).UnmarshalJSONFrom(in)
	}
	return json.UnmarshalDecode(in, (*string)(id))
}

// Loose is a free-form field. It passes over a value that is not the list or object that T wants.
type Loose[T any] struct{ Value T }

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *Loose[T]) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	want := jsontext.Kind('{')
	if reflect.TypeFor[T]().Kind() == reflect.Slice {
		want = '['
	}
	if in.PeekKind() != want {
		return in.SkipValue()
	}
	return json.UnmarshalDecode(in, &l.Value)
}

// Each decodes a list an element at a time, so that it is never whole in memory. Null is an empty list.
// Every element starts as a copy of blank, which can lend it room.
func Each[T any](in *jsontext.Decoder, blank T, do func(*T) error) error {
	start, err := in.ReadToken()
	if err != nil || start.Kind() == 'n' {
		return err
	}
	if start.Kind() != '[' {
		return mismatch(start.Kind(), "a list")
	}
	for in.PeekKind() != ']' {
		element := blank
		if err := json.UnmarshalDecode(in, &element); err != nil {
			return err
		}
		if err := do(&element); err != nil {
			return err
		}
	}
	_, err = in.ReadToken()
	return err
}
