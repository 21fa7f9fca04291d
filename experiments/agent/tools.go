package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/mcp"
)

func (p *planner) tools(c input.Case) ([]harness.Tool, error) {
	listed, err := p.serverTools(c)
	if err != nil {
		return nil, err
	}
	tools := slices.Clone(listed)
	for _, given := range p.Tools {
		tool := harness.Tool{Name: given.Name, Description: given.Description, Parameters: given.Parameters}
		if given.Returns != nil {
			tool.Returns = new(fill(*given.Returns, c))
		}
		tools = append(tools, tool)
	}
	if len(p.Writes) == 0 {
		return tools, nil
	}
	names := make([]string, len(tools))
	for i := range tools {
		names[i], tools[i].Writes = tools[i].Name, false
	}
	for _, name := range p.Writes {
		i := mcp.IndexOf(tools, name)
		if i < 0 {
			return nil, fmt.Errorf("writes names %q, which is not a tool; the tools are [%s]", name, strings.Join(names, ", "))
		}
		tools[i].Writes = true
	}
	return tools, nil
}

type expectedCall struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// expectedCalls spells a field's calls one way, however the file had them.
func (p *planner) expectedCalls(c input.Case, field string) (string, error) {
	const form = `write the expected calls as [{"name": "refund", "arguments": {"order": "A1"}}], or [] for none`
	listed, err := p.serverTools(c)
	if err != nil {
		return "", err
	}
	items, err := c.List(field)
	if err != nil {
		return "", fmt.Errorf("the field %s is not a list; %s", field, form)
	}
	calls := make([]expectedCall, len(items))
	for i, item := range items {
		call := &calls[i]
		err := json.Unmarshal([]byte(item), call)
		var text string
		if json.Unmarshal(call.Arguments, &text) == nil { // as Chat Completions writes them
			call.Arguments = jsontext.Value(text)
		}
		if err != nil || call.Name == "" || call.Arguments.Kind() != '{' || !call.Arguments.IsValid() {
			return "", fmt.Errorf("entry %d of the field %s needs a name, and arguments that are an object; %s", i+1, field, form)
		}
		if i := mcp.IndexOf(listed, call.Name); i >= 0 {
			call.Name = listed[i].Name
		}
	}
	encoded, err := json.Marshal(calls)
	return string(encoded), err
}
