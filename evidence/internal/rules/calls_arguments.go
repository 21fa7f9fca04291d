package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

func isObject(arguments string) bool {
	value := jsontext.Value(arguments)
	return value.Kind() == '{' && value.IsValid()
}

// canonicalCall gives equal arguments equal text: it fills in the defaults of the tool's schema, sorts the members, and
// spells each string and number one way.
func canonicalCall(call evidence.ToolCall, tools []evidence.Tool) evidence.ToolCall {
	if !isObject(call.Arguments) {
		return call
	}
	var c canonicalizer
	if tool := toolNamed(call.Name, tools); tool != nil {
		c.root = jsontext.Value(tool.Parameters)
	}
	call.Arguments = string(c.value(jsontext.Value(call.Arguments), c.root))
	return call
}

// A canonicalizer reads a schema as plain JSON, since tools have schemas that no validator accepts.
type canonicalizer struct {
	root jsontext.Value
	// filling lists the schemas whose defaults are being filled in, so that one which holds itself ends.
	filling []string
}

func (c canonicalizer) value(value, schema jsontext.Value) jsontext.Value {
	var canonical any
	switch value.Kind() {
	case '0':
		return exactNumber(string(value))
	case '"':
		canonical = scalarText(value)
	case '[':
		items := c.keywords(schema, 0)["items"]
		list := elementsOf(value)
		for i := range list {
			list[i] = c.value(list[i], items)
		}
		canonical = list
	case '{':
		canonical = c.object(members(value), members(c.keywords(schema, 0)["properties"]))
	default:
		return value
	}
	encoded, _ := json.Marshal(canonical, json.Deterministic(true)) // it was read from JSON
	return encoded
}

func (c canonicalizer) object(object, properties map[string]jsontext.Value) map[string]jsontext.Value {
	for name, member := range object {
		object[name] = c.value(member, properties[name])
	}
	for name, schema := range properties {
		fallback := c.keywords(schema, 0)["default"]
		if object[name] == nil && fallback != nil && !slices.Contains(c.filling, string(schema)) {
			inner := canonicalizer{root: c.root, filling: append(slices.Clip(c.filling), string(schema))}
			object[name] = inner.value(fallback, schema)
		}
	}
	return object
}

// keywords returns a schema's own, over those of the schemas that it stands for: the one that it refers to, and its
// only branch other than null, which is how an optional value is written.
func (c canonicalizer) keywords(schema jsontext.Value, depth int) map[string]jsontext.Value {
	const deepest = 8 // ends a cycle of references
	own := members(schema)
	if own == nil || depth > deepest {
		return nil
	}
	all := map[string]jsontext.Value{}
	if pointer, isLocal := strings.CutPrefix(scalarText(own["$ref"]), "#"); isLocal {
		target := c.root
		for step := range jsontext.Pointer(pointer).Tokens() {
			target = descend(target, step)
		}
		maps.Copy(all, c.keywords(target, depth+1))
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches := slices.DeleteFunc(elementsOf(own[keyword]), func(branch jsontext.Value) bool {
			return scalarText(descend(branch, "type")) == "null"
		})
		if len(branches) == 1 {
			maps.Copy(all, c.keywords(branches[0], depth+1))
		}
	}
	maps.Copy(all, own)
	return all
}
