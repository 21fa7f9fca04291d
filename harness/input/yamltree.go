package input

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil {
		return t.Position.Line
	}
	return 0
}

// treeBuilder turns the parser's tree into nodes, and counts what aliases
// expand to.
type treeBuilder struct {
	anchors map[string]*anchored
	parts   int
	bytes   int
}

// anchored is a value with a name, and what each use of it costs.
type anchored struct {
	value        *node
	parts, bytes int
}

func (b *treeBuilder) build(source ast.Node, depth int) (*node, error) {
	if source == nil {
		return &node{}, nil
	}
	n := &node{line: lineOf(source)}
	if depth > maxDepth {
		return nil, tooDeep(n.line)
	}
	b.parts++
	switch source := source.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
		n.text = source.GetToken().Value
	case *ast.AnchorNode:
		parts, bytes := b.parts, b.bytes
		value, err := b.build(source.Value, depth+1)
		b.anchors[source.Name.GetToken().Value] = &anchored{value, b.parts - parts, b.bytes - bytes}
		return value, err
	case *ast.AliasNode:
		return b.expand(source.Value.GetToken().Value, n.line)
	case *ast.TagNode:
		return b.tagged(source, depth)
	case *ast.MappingKeyNode:
		return b.build(source.Value, depth+1)
	case *ast.MappingNode:
		return b.mapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		return b.mapping(n, []*ast.MappingValueNode{source}, depth)
	case *ast.SequenceNode:
		n.kind = listNode
		for i, value := range source.Values {
			if !source.IsFlowStyle && swallowed(value, source.Start.Position.Column) {
				return nil, problemAt(lineOf(source.Entries[i]), "the list item is empty. Give it a value, or remove it")
			}
			item, err := b.build(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalarNode, blockText(source), true
	default:
		if err := readScalar(n, source.GetToken()); err != nil {
			return nil, err
		}
	}
	b.bytes += len(n.text)
	return n, nil
}

// blockText puts back the spaces that the lexer strips from the end of a |-
// block. A prompt that ends in "Answer: " needs them.
func blockText(block *ast.LiteralNode) string {
	text := block.Value.Value
	if strings.Contains(block.Start.Value, "-") && strings.TrimSpace(text) != "" && text == strings.TrimRight(text, " \n") {
		typed := block.Value.GetToken().Origin
		spaces, _, _ := strings.Cut(typed[len(strings.TrimRight(typed, " \n")):], "\n")
		text += spaces
	}
	return strings.ReplaceAll(text, escapeGuard, "")
}

func readScalar(n *node, t *token.Token) error {
	n.kind, n.text = scalarNode, t.Value
	n.quoted = t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType
	if typed := strings.Trim(t.Origin, " \t\n"); !n.quoted && strings.Contains(typed, "\t") {
		// The lexer drops the tabs inside a plain scalar.
		if strings.ReplaceAll(typed, "\t", "") != strings.ReplaceAll(t.Value, "\t", "") {
			return problemAt(n.line, "the value that starts here runs on to a line with a tab. Indent with spaces, or put the value in quotes")
		}
		n.text = typed
	}
	n.text = strings.ReplaceAll(n.text, escapeGuard, "")
	switch {
	case !n.quoted && inCurlyQuotes.MatchString(n.text):
		return problemAt(n.line, "%s is in curly quotes, which YAML keeps as text. %s", excerpt(n.text), straightQuotes)
	case t.Type == token.DoubleQuoteType:
		return refuseEscapedPath(n.text, n.line)
	}
	return nil
}

// swallowed reports whether value is really the keys that follow an empty list
// item or anchor at column, which the parser takes for its content.
func swallowed(value ast.Node, column int) bool {
	switch value := value.(type) {
	case *ast.AnchorNode:
		return swallowed(value.Value, column)
	case *ast.TagNode:
		return swallowed(value.Value, column)
	case *ast.MappingNode:
		return !value.IsFlowStyle && len(value.Values) > 0 && value.Values[0].Key.GetToken().Position.Column <= column
	}
	return false
}

var inCurlyQuotes = regexp.MustCompile(`(?s)^[“”„‘‚]([^“”]*|.*[“”‘’])$`)

func (b *treeBuilder) expand(name string, line int) (*node, error) {
	anchor, ok := b.anchors[name]
	if !ok {
		return nil, problemAt(line, "%s refers to no anchor above it. Define the anchor first, or put a value that starts with * in quotes", excerpt("*"+name))
	}
	b.parts += anchor.parts
	b.bytes += anchor.bytes
	if b.parts > maxConfigParts || b.bytes > maxConfigText {
		return nil, problemAt(line, "aliases expand the config beyond the limit of %d values or %d MiB. Use fewer of them", maxConfigParts, maxConfigText/mebibyte)
	}
	return anchor.value, nil
}

func (b *treeBuilder) tagged(source *ast.TagNode, depth int) (*node, error) {
	switch tag := source.Start.Value; tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge":
		value, err := b.build(source.Value, depth+1)
		if err == nil && tag == "!!str" && value.kind <= scalarNode {
			value = &node{kind: scalarNode, line: value.line, text: value.text, quoted: true}
		}
		return value, err
	default:
		return nil, problemAt(lineOf(source), "the YAML tag %s is not supported. Remove it, or put a value that starts with ! in quotes", excerpt(tag))
	}
}

func (b *treeBuilder) mapping(n *node, sources []*ast.MappingValueNode, depth int) (*node, error) {
	var pairs []pair
	for _, source := range sources {
		key, err := b.build(source.Key, depth+1)
		if err != nil {
			return nil, err
		}
		if at := source.Key.GetToken().Position; !source.IsFlowStyle && swallowed(source.Value, at.Column) {
			return nil, problemAt(at.Line, "%s has an anchor or a tag but no value. Put a value that starts with & or ! in quotes", excerpt(key.text))
		}
		value, err := b.build(source.Value, depth+1)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair{key, value, source.Key.IsMergeKey()})
	}
	return n, n.fill(pairs)
}

// pair is a key of a YAML mapping with its value.
type pair struct {
	key, value *node
	merges     bool // the key is <<
}

// fill makes n the mapping of pairs.
func (n *node) fill(pairs []pair) error {
	n.kind = mappingNode
	var merged []*node
	for _, p := range pairs {
		switch {
		case p.key.kind > scalarNode:
			return problemAt(p.key.line, "a key is %s. Put a value that starts with a bracket in quotes", p.key.describe())
		case !p.merges:
			n.entries = append(n.entries, entry{p.key.text, p.key.line, p.value})
		case p.value.kind == listNode:
			merged = append(merged, p.value.items...)
		default:
			merged = append(merged, p.value)
		}
	}
	if len(n.entries) > 0 {
		n.line = n.entries[0].line
	}
	if err := refuseDuplicates(n.entries); err != nil {
		return err
	}
	return merge(n, merged)
}

// merge adds the keys that n lacks. An earlier source wins over a later one.
func merge(n *node, sources []*node) error {
	has := make(map[string]bool, len(n.entries))
	for _, e := range n.entries {
		has[e.key] = true
	}
	for _, source := range sources {
		if source.kind != mappingNode {
			return problemAt(n.line, "<< merges %s. Give it an alias of a mapping, such as <<: *base", source.describe())
		}
		for _, e := range source.entries {
			if !has[e.key] {
				has[e.key] = true
				n.entries = append(n.entries, e)
			}
		}
	}
	return nil
}
