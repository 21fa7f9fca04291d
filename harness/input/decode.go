package input

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// place says where in a config a value is, and what its field's tags ask.
type place struct {
	path  string // such as conditions[1].name
	least string // the min tag
	named string // the key tag
}

func (p place) child(key string) place {
	if p.path != "" {
		key = p.path + "." + key
	}
	return place{path: key, least: p.least}
}

func (p place) String() string {
	if p.path == "" {
		return "the config"
	}
	return p.path
}

func (p place) wants(what string, n *node) error {
	return problemAt(n.line, "%s is %s. Write %s", p, n.describe(), what)
}

func takesJSON(t reflect.Type) bool {
	return t == reflect.TypeFor[json.RawMessage]() || t == reflect.TypeFor[jsontext.Value]()
}

func decode(n *node, into reflect.Value, at place) error {
	if takesJSON(into.Type()) {
		raw, err := appendJSON(nil, n, 0)
		into.SetBytes(raw)
		return err
	}
	if n.kind == nullNode {
		return nil
	}
	if into.Kind() == reflect.Pointer {
		fresh := reflect.New(into.Type().Elem())
		if !into.IsNil() {
			fresh.Elem().Set(into.Elem()) // The default may be shared.
		}
		into.Set(fresh)
		return decode(n, fresh.Elem(), at)
	}
	if text, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if n.kind == scalarNode {
			if err := text.UnmarshalText([]byte(n.text)); err != nil {
				return problemAt(n.line, "%s: %w", at, err)
			}
			if number, err := strconv.ParseFloat(n.text, 64); err == nil {
				return checkLeast(number, n, at)
			}
			return nil
		}
		if into.Kind() == reflect.Struct && len(fieldsOf(into.Type())) > 0 {
			if n.kind != mappingNode {
				return at.wants("a single value or a mapping", n)
			}
		} else if into.Kind() != reflect.Slice && into.Kind() != reflect.Map {
			return at.wants("a single value", n)
		}
	}
	switch into.Kind() {
	case reflect.Struct:
		return decodeStruct(n, into, at)
	case reflect.Slice:
		if at.named != "" {
			return decodeNamed(n, into, at)
		}
		return decodeSlice(n, into, at)
	case reflect.Map:
		return decodeMap(n, into, at)
	}
	return decodeScalar(n, into, at)
}

func decodeSlice(n *node, into reflect.Value, at place) error {
	items := n.items
	switch n.kind {
	case mappingNode:
		return at.wants(`a list: start each item with "- ", or put the items in [ ]`, n)
	case scalarNode:
		items = []*node{n}
	}
	slice := reflect.MakeSlice(into.Type(), len(items), len(items))
	for i, item := range items {
		itemAt := at
		if item != n {
			itemAt.path = fmt.Sprintf("%s[%d]", at.path, i)
		}
		if item.kind == nullNode {
			return problemAt(item.line, "%s is empty. Give it a value, or remove it", itemAt)
		}
		if err := decode(item, slice.Index(i), itemAt); err != nil {
			return err
		}
	}
	into.Set(slice)
	return nil
}

// decodeNamed fills a slice from a mapping, in its order. Each key goes to the
// field that the key tag names.
func decodeNamed(n *node, into reflect.Value, at place) error {
	item := into.Type().Elem()
	if item.Kind() != reflect.Struct {
		return unsupported(into.Type(), at)
	}
	name, ok := item.FieldByName(at.named)
	if !ok || !name.IsExported() || name.Type.Kind() != reflect.String {
		return fmt.Errorf("%s has the tag key:%q. Make it an exported string field of %s", at, at.named, item)
	}
	if n.kind != mappingNode {
		return at.wants(`"name: value" pairs, one for each`, n)
	}
	slice := reflect.MakeSlice(into.Type(), len(n.entries), len(n.entries))
	for i, e := range n.entries {
		if e.value.kind == nullNode {
			return problemAt(e.line, "%s is empty. Give it a value, or remove it", at.child(e.key))
		}
		if err := decode(e.value, slice.Index(i), at.child(e.key)); err != nil {
			return err
		}
		field{index: name.Index}.in(slice.Index(i)).SetString(e.key)
	}
	into.Set(slice)
	return nil
}

func decodeMap(n *node, into reflect.Value, at place) error {
	t := into.Type()
	if t.Key().Kind() != reflect.String {
		return unsupported(t, at)
	}
	if n.kind != mappingNode {
		return at.wants(`"key: value" pairs`, n)
	}
	into.Set(reflect.MakeMapWithSize(t, len(n.entries)))
	for _, e := range n.entries {
		value := reflect.New(t.Elem()).Elem()
		if err := decode(e.value, value, at.child(e.key)); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(e.key).Convert(t.Key()), value)
	}
	return nil
}

func unsupported(t reflect.Type, at place) error {
	return fmt.Errorf("%s has the Go type %s, which a config cannot fill. Change the field's type", at, t)
}

func decodeScalar(n *node, into reflect.Value, at place) error {
	switch {
	case into.Kind() == reflect.String:
		if n.kind != scalarNode {
			return at.wants("text, in quotes if it starts with a bracket or holds a colon", n)
		}
		into.SetString(n.text)
	case into.Kind() == reflect.Bool:
		switch strings.ToLower(n.text) {
		case "true", "yes", "on":
			into.SetBool(true)
		case "false", "no", "off":
			into.SetBool(false)
		default:
			return at.wants("true or false", n)
		}
	case into.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(n.text)
		if err != nil {
			return at.wants("a duration with its unit, such as 20s", n)
		}
		into.SetInt(int64(duration))
		return checkLeast(float64(duration), n, at)
	case into.CanInt(), into.CanUint(), into.CanFloat():
		return decodeNumber(n, into, at)
	default:
		return unsupported(into.Type(), at)
	}
	return nil
}

var (
	decimal = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	// To much of the world 1.000 is a thousand.
	dotThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

// decodeNumber reads decimal numbers only: 010 is ten, as its writer meant.
func decodeNumber(n *node, into reflect.Value, at place) error {
	want := "a whole number such as 1000, and several as a list such as [60, 240]"
	if !strings.Contains(n.text, ", ") {
		want = "a whole number, such as 1000"
	}
	if into.CanFloat() {
		want = "a number, such as 0.5"
	}
	text := strings.TrimSpace(n.text)
	if !decimal.MatchString(text) {
		return at.wants(want, n)
	}
	text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	number, err := strconv.ParseFloat(text, 64)
	if err := checkLeast(number, n, at); err != nil {
		return err
	}
	if !into.CanFloat() && strings.ContainsAny(text, ".eE") {
		if number != math.Trunc(number) || math.Abs(number) > 1<<53 || dotThousands.MatchString(text) {
			return at.wants(want, n)
		}
		text = strconv.FormatInt(int64(number), 10)
	}
	switch {
	case into.CanFloat():
		if into.OverflowFloat(number) {
			err = strconv.ErrRange
		}
		into.SetFloat(number)
	case into.CanInt():
		var whole int64
		whole, err = strconv.ParseInt(text, 10, into.Type().Bits())
		into.SetInt(whole)
	default:
		var whole uint64
		if whole, err = strconv.ParseUint(text, 10, into.Type().Bits()); errors.Is(err, strconv.ErrSyntax) {
			return at.wants("0 or more", n)
		}
		into.SetUint(whole)
	}
	if err != nil {
		return at.wants("a number nearer to 0: this one is out of range", n)
	}
	return nil
}

func checkLeast(number float64, n *node, at place) error {
	if at.least == "" {
		return nil
	}
	least, err := strconv.ParseFloat(at.least, 64)
	if err != nil {
		return fmt.Errorf("%s has the tag min:%q. Make it a number", at, at.least)
	}
	if number < least {
		return problemAt(n.line, "%s is %s. It must be at least %s", at, n.text, at.least)
	}
	return nil
}

// looseNumber matches numbers that YAML allows and JSON does not: +1, .5, 1.
// With a leading zero, as in 007, a value is text.
var looseNumber = regexp.MustCompile(`^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)

// appendJSON writes n as compact JSON, with keys in the file's order.
func appendJSON(dst []byte, n *node, depth int) (_ []byte, err error) {
	if depth > maxDepth { // Aliases can nest further than the text does.
		return nil, tooDeep(n.line)
	}
	switch n.kind {
	case nullNode:
		return append(dst, "null"...), nil
	case listNode:
		dst = append(dst, '[')
		for i, item := range n.items {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = appendJSON(dst, item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case mappingNode:
		dst = append(dst, '{')
		for i, e := range n.entries {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = jsontext.AppendQuote(dst, e.key); err != nil {
				return nil, err
			}
			if dst, err = appendJSON(append(dst, ':'), e.value, depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}
	switch lower := strings.ToLower(n.text); {
	case n.quoted:
	case lower == "true" || lower == "false":
		return append(dst, lower...), nil
	case !looseNumber.MatchString(n.text):
	case jsontext.Value(n.text).IsValid():
		return append(dst, n.text...), nil
	default:
		if number, err := strconv.ParseFloat(n.text, 64); err == nil {
			return jsontext.AppendFloat(dst, number, 64), nil
		}
	}
	return jsontext.AppendQuote(dst, n.text)
}
