package input

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	straightQuotes = `Replace the curly quotes with straight ones ("), or put straight ones around the value if they are part of it`

	// escapeGuard is a noncharacter that is put after the backslash of \x, \u
	// and \U where no hex digits follow. The lexer would take any letters for
	// digits and turn "C:\Users\me" into noise. Now it refuses them in double
	// quotes, and elsewhere the guard is taken out again.
	escapeGuard = "\uFDD0"
)

func parseYAML(text string) (root *node, err error) {
	defer func() {
		if recover() != nil { // A bug in the parser must not look like one in the experiment.
			root, err = nil, problemAt(0, "not valid YAML. Check its indentation, quotes and brackets")
		}
	}()
	prepared, err := prepareYAML(text)
	if err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(prepared)
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	if err := checkOneDocument(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, explainYAML(err, text)
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); !directive && document.Body != nil {
			builder := treeBuilder{anchors: map[string]*anchored{}}
			return builder.build(document.Body, 0)
		}
	}
	return &node{}, nil
}

var hexEscape = regexp.MustCompile(`\\(x([[:xdigit:]]{2})?|u([[:xdigit:]]{4})?|U([[:xdigit:]]{8})?)`)

// prepareYAML keeps from the lexer what it is slow on or wrong about. It also
// ends the last line, or a block of text there would depend on the editor.
func prepareYAML(text string) (string, error) {
	runs := []string{strings.Repeat("<", maxRun+1), strings.Repeat("[", maxRun+1), strings.Repeat("{", maxRun+1)}
	var prepared strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if strings.Count(line, "\t") > maxRun || slices.ContainsFunc(runs, func(run string) bool { return strings.Contains(line, run) }) {
			return "", problemAt(number, "the line is over the limit of %d tabs, or of as many brackets in a row. Shorten it", maxRun)
		}
		if strings.Contains(line, escapeGuard) {
			return "", problemAt(number, "the line holds U+FDD0, which is not a character. Remove it")
		}
		if !strings.HasPrefix(line, "\t") || strings.Trim(line, " \t") != "" {
			prepared.WriteString(line)
		}
		prepared.WriteByte('\n')
	}
	return hexEscape.ReplaceAllStringFunc(prepared.String(), func(escape string) string {
		if len(escape) > 2 {
			return escape
		}
		return `\` + escapeGuard + escape[1:]
	}), nil
}

// checkOneDocument allows a --- before the content and markers after it.
func checkOneDocument(tokens token.Tokens) error {
	var started, ended bool
	directiveLine, markerLine := 0, 0
	for _, t := range tokens {
		switch {
		case t.Type == token.CommentType, t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && t.Position.Column == 1:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			started, ended, markerLine = true, started, t.Position.Line
		case ended:
			return problemAt(markerLine, "a second YAML document starts here. Remove this line, or give each config a file")
		default:
			started = true
		}
	}
	return nil
}

// checkTokens enforces the limits before the parser runs, whose time and
// memory grow faster than its input.
func checkTokens(tokens token.Tokens) error {
	brackets := 0
	var indents []int
	for i, t := range tokens {
		if i == maxConfigParts {
			return tooManyParts(t.Position.Line)
		}
		if t.NextType() == token.MappingValueType && len(t.Value) > maxKeyBytes {
			return problemAt(t.Position.Line, "the key %s is over the limit of %d bytes. If it is text that holds a colon, put it in quotes", excerpt(t.Value), maxKeyBytes)
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			if t.Type == token.MappingStartType && t.NextType() == token.MappingStartType {
				return problemAt(t.Position.Line, `YAML reads this {{ as brackets. Put the whole value in quotes: "{{question}}"`)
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

// slips are the usual mistakes, as they look on the line that a parser stops
// at. The first match wins.
var slips = []struct {
	line   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab. Indent with spaces"},
	{regexp.MustCompile(`(^ *|[:-])[\x{A0}\x{3000}]`), "a no-break or wide space stands for a plain one. Type the space again"},
	{regexp.MustCompile(`^[ -]*\w+：`), "the colon is a full-width one. Type a plain colon and a space"},
	{regexp.MustCompile(`(^|[:,\[{-])\s*[“”‘„]|^[^"]*"[^"]*”[^"]*$`), "curly quotes do not quote. " + straightQuotes},
	{regexp.MustCompile(`^[ -]*\w+(:\S|\s*=)`), `a key needs a colon and a space. Write "key: value"`},
	{regexp.MustCompile(`:\s+[^"'\[{\s].*:(\s|$)`), "the value holds a colon. Put it in quotes"},
	{regexp.MustCompile("[:-]\\s+([@`%&]|- )"), "the value starts with a sign that YAML reserves. Put it in quotes"},
	{regexp.MustCompile(`[:-]\s+("[^"\\]*"|'[^']*'|\[[^\]]*\]) *[^\s#,\]}:]`), "text follows a closing quote or bracket. Put the whole value in the other kind of quotes, or in a block after |"},
}

func explainYAML(err error, text string) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return yamlProblem(err.Error(), text, 0)
	}
	return yamlProblem(syntax.GetMessage(), text, max(syntax.GetToken().Position.Line, 1))
}

// yamlProblem rewords a parser's message about a line, which is 0 if unknown.
func yamlProblem(message, text string, number int) error {
	const check = "Check the indentation, quotes and brackets"
	if number == 0 {
		return problemAt(0, "not valid YAML: %s. %s", message, check)
	}
	lines := strings.Split(text, "\n")
	number = min(number, len(lines))
	if strings.Contains(message, "escape") || strings.Contains(message, "surrogate") {
		return problemAt(number, "not valid YAML: in double quotes, a backslash starts an escape. Use single quotes, or forward slashes in a path")
	}
	for _, slip := range slips {
		if slip.line.MatchString(lines[number-1]) {
			return problemAt(number, "not valid YAML: %s", slip.advice)
		}
	}
	return problemAt(number, "not valid YAML: %s. %s on this line and those next to it", message, check)
}
