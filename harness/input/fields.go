package input

import (
	"reflect"
	"slices"
	"strings"
)

// field is a struct field that a config may set.
type field struct {
	key   string
	index []int
	least string
	named string
}

// fieldsOf lists a struct's keys in the order of its declaration. Of two
// fields with one key, the less deeply embedded wins.
func fieldsOf(t reflect.Type, within ...reflect.Type) []field {
	var fields []field
	add := func(f field) {
		if i := slices.IndexFunc(fields, func(other field) bool { return other.key == f.key }); i < 0 {
			fields = append(fields, f)
		} else if len(f.index) < len(fields[i].index) {
			fields[i] = f
		}
	}
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		key, _, _ := strings.Cut(tag, ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer && f.IsExported() {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case f.Anonymous && key == "" && inner.Kind() == reflect.Struct:
			if slices.Contains(within, inner) {
				continue
			}
			for _, promoted := range fieldsOf(inner, append(within, t)...) {
				promoted.index = slices.Concat(f.Index, promoted.index)
				add(promoted)
			}
		case f.IsExported():
			if key == "" {
				key = strings.ToLower(f.Name)
			}
			add(field{key, f.Index, f.Tag.Get("min"), f.Tag.Get("key")})
		}
	}
	return fields
}

// in returns the field within a struct, and fills embedded pointers on the way.
func (f field) in(value reflect.Value) reflect.Value {
	for _, i := range f.index {
		if value.Kind() == reflect.Pointer {
			if value.IsNil() {
				value.Set(reflect.New(value.Type().Elem()))
			}
			value = value.Elem()
		}
		value = value.Field(i)
	}
	return value
}

func decodeStruct(n *node, into reflect.Value, at place) error {
	fields := fieldsOf(into.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	if n.kind != mappingNode {
		return at.wants(`"key: value" pairs, with a space after the colon. The keys are: `+strings.Join(keys, ", "), n)
	}
	for _, e := range n.entries {
		i := slices.Index(keys, e.key)
		if i < 0 {
			return unknownKey(e, keys, at)
		}
		if e.value.kind == nullNode {
			continue
		}
		fieldAt := at.child(e.key)
		fieldAt.least, fieldAt.named = fields[i].least, fields[i].named
		if err := decode(e.value, fields[i].in(into), fieldAt); err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(e entry, keys []string, at place) error {
	where := ""
	if at.path != "" {
		where = " in " + at.path
	}
	hint := ""
	if before, _, ok := strings.Cut(e.key, ":"); ok && slices.Contains(keys, before) {
		hint = "Put a space after the colon. "
	} else if strings.ContainsAny(e.key, "\u00A0\u3000") {
		hint = "Replace its no-break or wide spaces with plain ones. "
	} else if near := nearest(e.key, keys); near != "" {
		hint = "Did you mean " + excerpt(near) + "? "
	} else if e.value.kind == nullNode && e.line == e.value.line && strings.Contains(e.key, " ") {
		hint = "Inside { }, put a value that holds a comma in quotes. "
	}
	return problemAt(e.line, "unknown key %s%s. %sThe keys are: %s", excerpt(e.key), where, hint, strings.Join(keys, ", "))
}

// nearest returns the key that typed is most likely a slip for, or "".
func nearest(typed string, keys []string) string {
	typed = FieldName(typed)
	best, fewest := "", min(len(typed)/3+1, 3)+1
	for _, key := range keys {
		if len(typed) > len(key)+fewest {
			continue
		}
		if edits := editDistance(typed, strings.ToLower(key)); edits < fewest {
			best, fewest = key, edits
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
