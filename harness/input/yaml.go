package input

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	quoteTemplate = `Put a value that starts with {{ in quotes: "{{question}}"`
	straightQuote = `Replace the curly quotes with straight ones ("), or put straight ones around the value if they are part of it`
)

func parseYAML(text string) (root *node, err error) {
	defer func() {
		if recover() != nil { // The parser panics on some malformed files.
			root, err = nil, problemAt(0, "not valid YAML. Check its indentation, quotes and brackets")
		}
	}()
	tokens := lexer.Tokenize(text)
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, explainYAML(err, text)
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if root != nil {
			return nil, problemAt(lineOf(document.Body), "a second YAML document starts here. Remove the --- above, or give each config a file")
		}
		builder := treeBuilder{anchors: map[string]*anchored{}}
		if root, err = builder.build(document.Body, 0); err != nil {
			return nil, err
		}
	}
	if root == nil {
		root = &node{}
	}
	return root, nil
}

// checkTokens enforces the limits before the parser runs, whose time grows
// faster than its input.
func checkTokens(tokens token.Tokens) error {
	if len(tokens) > maxConfigParts {
		return tooManyParts(tokens[maxConfigParts].Position.Line)
	}
	brackets := 0
	var indents []int
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			if t.Type == token.MappingStartType && t.Next != nil && t.Next.Type == token.MappingStartType {
				return problemAt(t.Position.Line, "YAML reads {{ as the start of a mapping. %s", quoteTemplate)
			}
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if brackets > 0 {
				break
			}
			column := t.Position.Column
			if t.Type == token.MappingValueType && t.Prev != nil {
				column = t.Prev.Position.Column
			}
			for len(indents) > 0 && indents[len(indents)-1] >= column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, column)
		}
		if brackets+len(indents) > maxDepth {
			return tooDeep(t.Position.Line)
		}
	}
	return nil
}

var (
	tabIndent   = regexp.MustCompile(`^ *\t`)
	oddIndent   = regexp.MustCompile(`^ *[\x{A0}\x{3000}]`)
	curlyQuote  = regexp.MustCompile(`(^|[:,\[{-])\s*[“”‘„]`)
	bareBraces  = regexp.MustCompile(`^[^"']*[\[{][^"']*\{\{`)
	innerColon  = regexp.MustCompile(`:\s+[^"'\[{].*:(\s|$)`)
	quotedSlash = regexp.MustCompile(`"[^"]*\\`)
)

// explainYAML adds to the parser's error the remedy that its line suggests.
func explainYAML(err error, text string) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return problemAt(0, "not valid YAML: %v. Check its indentation, quotes and brackets", err)
	}
	lines := strings.Split(text, "\n")
	number := min(max(syntax.GetToken().Position.Line, 1), len(lines))
	line, message := lines[number-1], syntax.GetMessage()
	remedy := "Check the indentation, quotes and brackets here and on the line above"
	switch {
	case tabIndent.MatchString(line):
		message, remedy = "the line is indented with a tab", "Indent with spaces"
	case oddIndent.MatchString(line):
		message, remedy = "the line is indented with a no-break or wide space", "Indent with plain spaces"
	case curlyQuote.MatchString(line):
		remedy = straightQuote
	case quotedSlash.MatchString(line) && (strings.Contains(message, "escape") || strings.Contains(message, "UTF-")):
		remedy = "In double quotes a backslash starts an escape. Use single quotes, or forward slashes in a path"
	case bareBraces.MatchString(line):
		remedy = `Inside brackets, put a value that holds {{ in quotes: "Answer {{question}}"`
	case innerColon.MatchString(line):
		remedy = "Put a value that holds a colon in quotes"
	}
	return problemAt(number, "not valid YAML: %s. %s", message, remedy)
}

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
		for _, value := range source.Values {
			item, err := b.build(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalarNode, source.Value.Value, true
	default:
		t := source.GetToken()
		n.kind, n.text = scalarNode, t.Value
		n.quoted = t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType
		if !n.quoted && inCurlyQuotes.MatchString(n.text) {
			return nil, problemAt(n.line, "%s is in curly quotes, which YAML keeps as text. %s", excerpt(n.text), straightQuote)
		}
		if t.Type == token.DoubleQuoteType {
			if err := refuseEscapedPath(n.text, n.line); err != nil {
				return nil, err
			}
		}
	}
	b.bytes += len(n.text)
	return n, nil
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

func (b *treeBuilder) mapping(n *node, pairs []*ast.MappingValueNode, depth int) (*node, error) {
	n.kind = mappingNode
	var merged []*node
	for _, pair := range pairs {
		key, err := b.build(pair.Key, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := b.build(pair.Value, depth+1)
		if err != nil {
			return nil, err
		}
		switch {
		case key.kind > scalarNode:
			return nil, problemAt(key.line, "a key is %s. Put a value that starts with a bracket in quotes", key.describe())
		case !pair.Key.IsMergeKey():
			n.entries = append(n.entries, entry{key.text, key.line, value})
		case value.kind == listNode:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	if len(n.entries) > 0 {
		n.line = n.entries[0].line
	}
	if err := refuseDuplicates(n.entries); err != nil {
		return nil, err
	}
	return n, merge(n, merged)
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
