package input

import (
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// Config reads a YAML or JSON file into the struct that into points to. A key
// that is absent, empty or null leaves its field as it was, so into may hold
// defaults. An unknown or repeated key is an error.
//
// Keys are the names in the fields' json tags, and embedded structs are
// inline. A field may be a string, number, bool, [time.Duration], struct,
// pointer, slice or map with string keys, or one of these:
//   - an [encoding.TextUnmarshaler], which gets a scalar as it was typed. If
//     it is a struct, the file may give its fields instead.
//   - an [encoding/json.RawMessage], which gets any value as JSON.
//
// A string gets a scalar as it was typed: 007, 1.10, no. A slice accepts a
// lone scalar. The tag min:"1" refuses smaller numbers. With the tag
// key:"Name", a slice of structs is written as a mapping and keeps its order:
// each key goes to the item's Go field Name.
//
// into may also point to a RawMessage, which gets the whole file.
func (d Dir) Config(name string, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() || target.Elem().Kind() != reflect.Struct && !takesJSON(target.Elem().Type()) {
		return fmt.Errorf("input: Config needs a pointer to a struct or a json.RawMessage, not %T", into)
	}
	text, err := d.readAll(name, maxConfigBytes)
	if err != nil {
		return d.inFile(name, err)
	}
	root, err := parseConfig(text, strings.EqualFold(path.Ext(name), ".json"))
	if err == nil {
		err = decode(root, target.Elem(), place{})
	}
	return d.inFile(name, err)
}

func parseConfig(text string, namedJSON bool) (*node, error) {
	if err := refuseFence([]byte(text)); err != nil {
		return nil, err
	}
	// YAML parsers stumble on the tabs and escapes of valid JSON.
	if namedJSON || jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return parseJSON(text)
	}
	return parseYAML(text)
}

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mappingNode
)

// node is a value of a config, from either syntax, with aliases resolved.
type node struct {
	kind    nodeKind
	line    int
	text    string // a scalar as typed, without its quotes
	quoted  bool
	items   []*node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
}

func (n *node) describe() string {
	switch n.kind {
	case listNode:
		return "a list"
	case mappingNode:
		return "a mapping"
	}
	return excerpt(n.text)
}

func refuseDuplicates(entries []entry) error {
	lines := make(map[string]int, len(entries))
	for _, e := range entries {
		if first, ok := lines[e.key]; ok {
			return problemAt(e.line, "duplicate key %s, first given on line %d. Keep one", excerpt(e.key), first)
		}
		lines[e.key] = e.line
	}
	return nil
}

// escapedPath matches what is left of "data\new.csv" once \n is a line break.
var escapedPath = regexp.MustCompile(`(?i)^([a-z]:[\pC][\pL\pN\pC ._/-]*|[\pL\pN._/-]+[\pC][\pL\pN\pC._/-]*)\.(csv|tsv|jsonl?|md|txt)$`)

func refuseEscapedPath(text string, line int) error {
	if len(text) < 260 && strings.ContainsFunc(text, unicode.IsControl) && escapedPath.MatchString(text) {
		return problemAt(line, "in double quotes, a backslash in the path %s starts an escape. Write the path with forward slashes", excerpt(text))
	}
	return nil
}

func tooManyParts(line int) error {
	return problemAt(line, "the config is over the limit of %d keys, values and signs. Move data to a file of cases", maxConfigParts)
}

func parseJSON(text string) (*node, error) {
	parser := jsonParser{jsonStream: newJSONStream(strings.NewReader(text))}
	root, err := parser.value()
	if errors.Is(err, io.EOF) {
		return &node{}, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := parser.token(); err == nil {
		return nil, problemAt(parser.mark(), "a second JSON value starts here. Keep one object in the file")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return root, nil
}

type jsonParser struct {
	*jsonStream
	parts int
}

// value returns the next value, or nil at a closing bracket.
func (p *jsonParser) value() (*node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &node{line: p.mark()}
	if p.parts++; p.parts > maxConfigParts {
		return nil, tooManyParts(n.line)
	}
	switch kind := token.Kind(); kind {
	case ']', '}':
		return nil, nil
	case 'n':
		return n, nil
	case '[':
		n.kind = listNode
		n.items, err = p.values()
		return n, err
	case '{':
		n.kind = mappingNode
		parts, err := p.values()
		if err != nil {
			return nil, err
		}
		for i := 0; i+1 < len(parts); i += 2 {
			n.entries = append(n.entries, entry{parts[i].text, parts[i].line, parts[i+1]})
		}
		return n, refuseDuplicates(n.entries)
	default:
		n.kind, n.text, n.quoted = scalarNode, token.String(), kind == '"'
		return n, refuseEscapedPath(n.text, n.line)
	}
}

func (p *jsonParser) values() ([]*node, error) {
	var values []*node
	for {
		value, err := p.value()
		if value == nil || err != nil {
			return values, err
		}
		values = append(values, value)
	}
}
