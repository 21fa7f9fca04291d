package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// readYAML reads a list of cases, or a mapping that holds one such list.
func readYAML(src io.Reader, to *collector) error {
	root, err := parseYAMLData(src)
	if err != nil || root.kind == nullNode {
		return err
	}
	lists := slices.DeleteFunc(slices.Clone(root.entries), func(e entry) bool {
		return len(e.value.items) == 0 || e.value.items[0].kind != mappingNode
	})
	switch {
	case len(lists) > 1:
		return problemAt(lists[1].line, "either %s or %s could hold the cases. Keep one list of mappings in the file", excerpt(lists[0].key), excerpt(lists[1].key))
	case len(lists) == 1:
		root = lists[0].value
	case root.kind != listNode:
		return problemAt(root.line, `the file is %s, with no list of cases. Start each case with "- ", as in "- question: Why?"`, root.describe())
	}
	for _, item := range root.items {
		fields, err := yamlFields(item)
		if err != nil {
			return err
		}
		if err := to.add(fields, item.line); err != nil {
			return err
		}
	}
	return nil
}

func yamlFields(item *node) (map[string]string, error) {
	if item.kind != mappingNode {
		return nil, problemAt(item.line, `%s is not a case. Write each as a mapping, such as "- question: Why?"`, item.describe())
	}
	fields := make(map[string]string, len(item.entries))
	for _, e := range item.entries {
		name := FieldName(e.key)
		if _, ok := fields[name]; ok {
			return nil, problemAt(e.line, "the case has two keys named %s. Rename or remove one", excerpt(name))
		}
		if e.value.kind == scalarNode {
			fields[name] = withLF(e.value.text)
			continue
		}
		nested, err := appendJSON(nil, e.value, 0)
		if err != nil {
			return nil, err
		}
		fields[name] = textOf(jsontext.Value(nested))
	}
	return fields, nil
}

// parseYAMLData uses another parser than configs do. Theirs explains slips
// better, but its time grows with the square of a mapping's size.
func parseYAMLData(src io.Reader) (*node, error) {
	text, err := io.ReadAll(io.LimitReader(src, maxYAMLBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxYAMLBytes || bytes.Count(text, newline)+bytes.Count(text, []byte{','}) > maxYAMLParts {
		return nil, fmt.Errorf("the file is over the limit for YAML of %d MiB, or of %d lines and commas. Save the cases as JSON Lines", maxYAMLBytes/mebibyte, maxYAMLParts)
	}
	root := &node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, explainYAMLData(err, string(text))
		}
		if document.Content[0].Tag == "!!null" {
			continue
		}
		if root.kind != nullNode {
			return nil, problemAt(document.Line, `a second YAML document starts here. Make the cases one list, each starting with "- "`)
		}
		if root, err = new(expansion).build(document.Content[0], 0); err != nil {
			return nil, err
		}
	}
}

func explainYAMLData(err error, text string) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	var line int
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	return yamlProblem(message, text, line)
}

// expansion counts a document with its aliases expanded.
type expansion struct{ parts, bytes int }

func (x *expansion) build(source *yaml.Node, depth int) (*node, error) {
	n := &node{line: source.Line, kind: scalarNode, text: source.Value, quoted: source.Style&^yaml.TaggedStyle != 0 || source.Style != 0 && source.Tag == "!!str"}
	x.parts, x.bytes = x.parts+1, x.bytes+len(source.Value)
	switch {
	case x.parts > maxYAMLValues || x.bytes > maxTextBytes:
		return nil, problemAt(0, "aliases expand the file beyond the limit of %d values or %d MiB. Use fewer of them", maxYAMLValues, maxTextBytes/mebibyte)
	case depth > maxDepth:
		return nil, tooDeep(n.line)
	case source.Kind == yaml.AliasNode:
		return x.build(source.Alias, depth+1)
	case !strings.HasPrefix(source.Tag, "!!") || strings.Contains(source.Tag, "/") || source.Tag == "!!binary":
		return nil, problemAt(n.line, "the YAML tag %s is not supported. Remove it, or put a value that starts with ! in quotes", excerpt(source.Tag))
	case source.Tag == "!!null":
		n.kind = nullNode
	}
	children := make([]*node, len(source.Content))
	for i, child := range source.Content {
		var err error
		if children[i], err = x.build(child, depth+1); err != nil {
			return nil, err
		}
	}
	if source.Kind == yaml.SequenceNode {
		n.kind, n.items = listNode, children
	}
	if source.Kind != yaml.MappingNode {
		return n, nil
	}
	var pairs []pair
	for i := 0; i < len(children); i += 2 {
		pairs = append(pairs, pair{children[i], children[i+1], source.Content[i].Tag == "!!merge"})
	}
	return n, n.fill(pairs)
}
