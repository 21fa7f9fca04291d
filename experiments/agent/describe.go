package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/harness"
)

// texts lists the templates that an episode is filled from.
func (p *planner) texts() (all []extension.Text) {
	add := func(name, text string) { all = append(all, extension.Text{Name: name, Template: template.Parse(text)}) }
	for _, tool := range p.Tools {
		if tool.Returns != nil {
			add("the result of "+tool.Name, *tool.Returns)
		}
	}
	add("mcp", strings.Join(p.MCP, "\n"))
	add("program", strings.Join(p.Program, "\n"))
	add("workspace", p.Workspace)
	for _, c := range p.Conditions {
		add(c.Name+" files", pairs(c.Files))
		add(c.Name+" env", pairs(c.Env))
	}
	if p.Followups != "" {
		add("followups", "{{"+p.followupsField()+"}}")
	}
	if p.SimulatedUser != nil {
		add("the simulated user", p.SimulatedUser.System)
	}
	if p.Environment != nil {
		add("the setup of "+p.Environment.Name, p.Environment.Setup)
	}
	return all
}

func pairs(values map[string]string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, name+": "+values[name])
	}
	return strings.Join(lines, "\n")
}

// settings puts the rest in words, so that a frozen file's diff shows a change as more than new hashes.
// They are part of the design hash.
func (p *planner) settings() (all []harness.Template) {
	for _, tool := range p.Tools {
		parameters := jsontext.Value(tool.Parameters).Clone()
		_ = parameters.Compact() // the harness reports a bad one
		all = append(all, harness.Template{Name: "the tool " + tool.Name, Text: strings.TrimSpace(tool.Description + "\n" + string(parameters))})
	}
	var lines []string
	add := func(set bool, key string, value any) {
		if set {
			lines = append(lines, fmt.Sprintf("%s: %v", key, value))
		}
	}
	add(len(p.Writes) > 0, "writes", strings.Join(p.Writes, ", "))
	add(p.State != "", "state", p.State)
	add(p.MaxCalls != 0, "max_calls", p.MaxCalls)
	add(p.MaxResult != 0, "max_result", p.MaxResult)
	add(p.Once, "once", true)
	if p.SimulatedUser != nil {
		add(true, "stop", p.SimulatedUser.stop())
	}
	if p.Environment != nil {
		add(true, "environment", p.Environment.Name)
	}
	if p.Agent != nil {
		add(true, "agent", p.Agent.Name)
	}
	for _, c := range p.Conditions {
		shortens := c.Context.Policy != "" && c.Context.Policy != evidence.PolicyFull
		add(shortens, c.Name+" context", fmt.Sprintf("%s at %d chars", c.Context.Policy, c.Context.Chars))
		add(shortens && c.Context.Prompt != "", c.Name+" summary", c.Context.Prompt)
	}
	if len(lines) > 0 {
		all = append(all, harness.Template{Name: "episodes", Text: strings.Join(lines, "\n")})
	}
	return all
}
