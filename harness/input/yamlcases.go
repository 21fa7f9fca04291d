package input

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// readYAML reads a list of cases, or a mapping that holds one such list.
func readYAML(src io.Reader, to *collector) error {
	text, err := io.ReadAll(io.LimitReader(src, maxYAMLBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxYAMLBytes {
		return fmt.Errorf("the file is over the limit of %d MiB for YAML. Save the cases as JSON Lines", maxYAMLBytes/mebibyte)
	}
	root, err := parseYAML(string(text), casesBudget)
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
