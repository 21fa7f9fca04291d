package rules

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

const (
	fence         = "```"
	languageChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// replyJSON returns the one JSON value that a reply consists of, or nil.
func replyJSON(text string) jsontext.Value {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, fence) && strings.HasSuffix(text, fence) {
		text = strings.TrimSpace(strings.TrimLeft(strings.Trim(text, "`"), languageChars))
	}
	if value := jsontext.Value(text); value.IsValid() {
		return value
	}
	return nil
}

// members returns nil for a value that is not an object.
func members(value jsontext.Value) map[string]jsontext.Value {
	var object map[string]jsontext.Value
	if value.Kind() != '{' || json.Unmarshal(value, &object) != nil {
		return nil
	}
	return object
}

// elementsOf returns nil for a value that is not an array.
func elementsOf(value jsontext.Value) []jsontext.Value {
	var list []jsontext.Value
	if value.Kind() != '[' || json.Unmarshal(value, &list) != nil {
		return nil
	}
	return list
}

// exactNumber keeps every digit, since long numbers are often ids. One too large to work out stays as it was written.
func exactNumber(written string) jsontext.Value {
	if number := parseNumber(written); number != nil {
		written = shortestForm(number)
	}
	return jsontext.Value(written)
}

// sortedJSON writes valid JSON so that equal values have equal text. A number keeps all of its digits.
func sortedJSON(value jsontext.Value) string {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(value)), jsontext.NewEncoder(&out)
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		if token.Kind() == '0' {
			_ = encoder.WriteValue(exactNumber(token.String()))
		} else {
			_ = encoder.WriteToken(token) // it has just been parsed
		}
	}
	sorted := jsontext.Value(out.Bytes())
	_ = sorted.Format(jsontext.ReorderRawObjects(true))
	return string(sorted)
}

// sameJSON reports whether an object is expected, and the reply gives an equal one.
func sameJSON(reply, expected string) bool {
	want := replyJSON(expected)
	if want.Kind() != '{' {
		return false
	}
	got := findJSON(reply)
	return got != nil && sortedJSON(got) == sortedJSON(want)
}

// descend takes one step of a field path. It returns nil where the step leads nowhere.
func descend(value jsontext.Value, step string) jsontext.Value {
	if value.Kind() != '[' {
		return members(value)[step]
	}
	elements := elementsOf(value)
	i, err := strconv.Atoi(step)
	isIndex := err == nil && i >= 0 && strconv.Itoa(i) == step
	if !isIndex || i >= len(elements) {
		return nil
	}
	return elements[i]
}

// scalarText returns a string's content, or the literal text of another value.
func scalarText(value jsontext.Value) string {
	var text string
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// fieldValue returns nil unless the answer's JSON has the field, and that is no object or array.
func fieldValue(field, answer string) jsontext.Value {
	value := replyJSON(answer)
	for step := range strings.SplitSeq(field, ".") {
		value = descend(value, step)
	}
	if value.Kind() == '{' || value.Kind() == '[' {
		return nil
	}
	return value
}

func checkField(s evidence.Scoring) error {
	if slices.Contains(strings.Split(s.Field, "."), "") {
		return fmt.Errorf("field %q has an empty step; write a path such as result.items.0.name", s.Field)
	}
	return nil
}

func matchField(s evidence.Scoring, answer string) func(want string) bool {
	value := fieldValue(s.Field, answer)
	if value == nil {
		return nil
	}
	text := scalarText(value)
	return func(want string) bool {
		if equal(text, want, s.IgnoreCase) {
			return true
		}
		if value.Kind() == 't' || value.Kind() == 'f' {
			return equal(text, want, true) // a spreadsheet writes TRUE
		}
		return value.Kind() == '0' && jsontext.Value(strings.TrimSpace(want)).IsValid() &&
			within(parseNumber(text), parseNumber(want), 0)
	}
}
