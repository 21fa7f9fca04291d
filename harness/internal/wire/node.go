package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A node is a JSON value. Servers and programs may write any members, of any type, and these must be passed on as
// they are spelled. So a body is parsed once into nodes, and not into structs. The zero node is absent.
type node struct {
	kind jsontext.Kind
	// name is set for a member of an object.
	name string
	// raw is how the value was spelled. A string, a list or an object that labspec has made has none.
	raw      jsontext.Value
	unquoted string
	children []node
}

var (
	emptyObject = node{kind: '{'}
	emptyList   = node{kind: '['}

	// Invalid UTF-8 and lone surrogates become U+FFFD, which the output checks then see.
	lenientText = jsontext.AllowInvalidUTF8(true)
	// An error is worth reading from a body that would not do as an answer.
	lenient = json.JoinOptions(lenientText, jsontext.AllowDuplicateNames(true))
)

// parse reads one value, which shares data's memory. It returns the value even if more follows, which is an error.
func parse(data []byte, options ...jsontext.Options) (node, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options...)
	n, err := readNode(decoder, data)
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the value")
	}
	return n, err
}

func readNode(decoder *jsontext.Decoder, data []byte) (node, error) {
	n := node{kind: decoder.PeekKind()}
	if n.kind != '{' && n.kind != '[' {
		value, err := decoder.ReadValue()
		if err != nil {
			return node{}, err
		}
		end := int(decoder.InputOffset())
		n.raw = slices.Clip(data[end-len(value) : end])
		return n, nil
	}

	_, _ = decoder.ReadToken() // the bracket that was peeked at
	start := decoder.InputOffset() - 1
	n.children = make([]node, 0, 3) // as many as most messages have
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var name string
		if n.kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				return node{}, err
			}
			name = token.String()
		}
		child, err := readNode(decoder, data)
		if err != nil {
			return node{}, err
		}
		child.name = name
		n.children = append(n.children, child)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return node{}, err
	}
	n.raw = data[start:decoder.InputOffset()]
	return n, nil
}

// parsed returns the value with which data starts, if any.
func parsed(data []byte) node {
	n, _ := parse(data, lenient)
	return n
}

// parseObject reports whether data is one valid object, and returns it.
func parseObject(data []byte) (node, bool) {
	n, err := parse(data)
	return n, err == nil && n.kind == '{'
}

// verbatim is a node that can only be written.
func verbatim(data []byte) node { return node{raw: data} }

// nodeOf takes a node, a list of them, a string, a number or a boolean. Nil and an absent node become null.
func nodeOf(value any) node {
	token := jsontext.Null
	switch v := value.(type) {
	case node:
		if v.isSet() {
			return v
		}
	case []node:
		return node{kind: '[', children: v}
	case string:
		return node{kind: '"', unquoted: v}
	case bool:
		token = jsontext.Bool(v)
	case int:
		token = jsontext.Int(int64(v))
	case float64:
		token = jsontext.Float(v)
	}
	return node{kind: token.Kind(), raw: []byte(token.String())}
}

// json writes the value on one line, apart from what is verbatim.
func (n node) json() jsontext.Value { return n.appendTo(make([]byte, 0, n.size())) }

// asWritten returns the value as it came, or else writes it.
func (n node) asWritten() jsontext.Value {
	if n.raw != nil {
		return n.raw
	}
	return n.json()
}

// size spares a long history from being copied as it grows.
func (n node) size() int {
	size := len(n.name) + len(`"":{},`) + len(n.raw) + len(n.unquoted)*5/4
	if n.raw == nil {
		for _, child := range n.children {
			size += child.size()
		}
	}
	return size
}

func (n node) appendTo(data []byte) []byte {
	if n.kind == '"' && n.raw == nil {
		data, _ = jsontext.AppendQuote(data, n.unquoted) // it writes U+FFFD for invalid UTF-8
		return data
	}
	if n.kind != '{' && n.kind != '[' {
		return append(data, n.raw...)
	}
	data = append(data, byte(n.kind))
	for i, child := range n.children {
		if i > 0 {
			data = append(data, ',')
		}
		if n.kind == '{' {
			data, _ = jsontext.AppendQuote(data, child.name)
			data = append(data, ':')
		}
		data = child.appendTo(data)
	}
	if n.kind == '{' {
		return append(data, '}')
	}
	return append(data, ']')
}

// String returns a string or a number as text. Any other value reads as empty.
func (n node) String() string {
	switch {
	case n.kind == '"' && n.raw != nil:
		var buffer [2048]byte
		text, _ := jsontext.AppendUnquote(buffer[:0], n.raw) // it writes U+FFFD for invalid UTF-8
		return string(text)
	case n.kind == '0':
		return string(n.raw)
	}
	return n.unquoted
}

// items returns nothing for a value that is no list.
func (n node) items() []node {
	if n.kind != '[' {
		return nil
	}
	return n.children
}

// members returns nothing for a value that is no object.
func (n node) members() []node {
	if n.kind != '{' {
		return nil
	}
	return n.children
}

func (n node) first() node {
	if len(n.items()) == 0 {
		return node{}
	}
	return n.children[0]
}

// index finds the last member of a name, or returns -1.
func (n node) index(name string) int {
	i := len(n.members()) - 1
	for i >= 0 && n.children[i].name != name {
		i--
	}
	return i
}

// get returns a member, or a member of that, and so on.
func (n node) get(path ...string) node {
	for _, name := range path {
		i := n.index(name)
		if i < 0 {
			return node{}
		}
		n = n.children[i]
	}
	return n
}

func (n node) text(path ...string) string { return n.get(path...).String() }

// isSet is false for a value that is absent or null.
func (n node) isSet() bool { return n.kind != 'n' && (n.kind != 0 || n.raw != nil) }

// isEmpty reports whether a value is absent, null, "", [] or {}, all of which gateways send for "none".
func (n node) isEmpty() bool {
	switch n.kind {
	case '{', '[':
		return len(n.children) == 0
	case '"':
		return len(n.raw) <= len(`""`) && n.unquoted == ""
	}
	return !n.isSet()
}

// isFilled reports whether a value says anything: it is not empty, false or 0.
func (n node) isFilled() bool { return !n.isEmpty() && n.kind != 'f' && string(n.raw) != "0" }

// expect checks that these members, where they are set, have a kind. A list must be one of objects.
func (n node) expect(kind jsontext.Kind, names ...string) error {
	isNoObject := func(item node) bool { return item.isSet() && item.kind != '{' }
	for _, name := range names {
		member := n.get(name)
		if member.isSet() && member.kind != kind || slices.ContainsFunc(member.items(), isNoObject) {
			return wrongType(name)
		}
	}
	return nil
}

func wrongType(field string) error { return fmt.Errorf("the reply's %s has the wrong type", field) }

// object starts an object with one member, and room to set two more.
func object(name string, value any) node {
	n := node{kind: '{', children: make([]node, 0, 3)}
	n.set(name, value)
	return n
}

func typed(name string) node { return object("type", name) }

// set changes an object in place, so it is only for one that the caller has just made.
func (n *node) set(name string, value any) {
	member := nodeOf(value)
	member.name = name
	if i := n.index(name); i >= 0 {
		n.children[i] = member
	} else {
		n.children = append(n.children, member)
	}
}

// with returns a copy that has this member.
func (n node) with(name string, value any) node {
	changed := node{kind: '{', children: append(make([]node, 0, len(n.children)+1), n.members()...)}
	changed.set(name, value)
	return changed
}

// withFilled leaves out a member that would say nothing.
func (n node) withFilled(name string, value any) node {
	if member := nodeOf(value); member.isFilled() {
		return n.with(name, member)
	}
	return n
}

// without returns a copy that lacks these members.
func (n node) without(names ...string) node {
	named := func(member node) bool { return slices.Contains(names, member.name) }
	return node{kind: '{', children: slices.DeleteFunc(slices.Clone(n.members()), named)}
}

// mapped returns a copy whose members or items have been changed. Any other value is returned as it is.
func (n node) mapped(change func(child node) node) node {
	return n.mappedWith(node{}, func(child, _ node) node { return change(child) })
}

// mappedWith also gives each child the one at the same place in another value.
func (n node) mappedWith(other node, change func(child, twin node) node) node {
	if len(n.children) == 0 {
		return n
	}
	changed := node{kind: n.kind, name: n.name, children: make([]node, len(n.children))}
	for i, child := range n.children {
		twin := other.get(child.name)
		if i < len(other.items()) {
			twin = other.children[i]
		}
		changed.children[i] = change(child, twin)
		changed.children[i].name = child.name
	}
	return changed
}

// sorted returns a copy whose members are in the order of their names. A carry's digest is stored, and has always
// been that of joined blocks in this order.
func (n node) sorted() node {
	byName := func(a, b node) int { return strings.Compare(a.name, b.name) }
	return node{kind: '{', children: slices.SortedFunc(slices.Values(n.members()), byName)}
}

// merge returns a copy that has the members of a later object too, each combined with the one that was there.
func (n node) merge(later node, combine func(was, now node) node) node {
	for _, member := range later.members() {
		n = n.with(member.name, combine(n.get(member.name), member))
	}
	return n
}

// replaced prefers the later value, unless it is null.
func replaced(was, now node) node {
	if !now.isSet() {
		return was
	}
	return now
}

// updated prefers a later version of a value, at every depth, unless it is empty.
func updated(was, now node) node {
	switch {
	case was.kind != 0 && now.isEmpty():
		return was
	case was.kind == '{' && now.kind == '{':
		return was.merge(now, updated)
	}
	return now
}

// continued joins two strings or two lists in place, and otherwise prefers the later value. Strings are not decoded,
// since a character may be split between them.
func continued(start, more node) node {
	switch {
	case start.isSet() && more.isEmpty():
		return start
	case start.kind == '"' && more.kind == '"':
		raw := start.asWritten()
		return node{kind: '"', raw: append(raw[:len(raw)-1], more.asWritten()[1:]...)}
	case start.kind == '[' && more.kind == '[':
		return nodeOf(append(start.children, more.children...))
	}
	return more
}
