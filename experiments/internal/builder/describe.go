package builder

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness"
)

// describe puts in words what the blocks are built from. Without the settings, a frozen file's diff would show a new
// scorer or temperature only as new hashes.
func (p *planner) describe() []harness.Template {
	var all []harness.Template
	add := func(name, text string) {
		if text != "" {
			all = append(all, harness.Template{Name: name, Text: text})
		}
	}
	for _, c := range p.conditions {
		for _, m := range c.messages {
			add(c.name+" "+m.name, m.text)
		}
		var set settings
		set.addIf(c.role != evidence.RoleSubject, "role", c.role)
		set.addIf(c.recorded != "", "recorded", c.recorded)
		set.addIf(c.attach != nil, "attach", strings.Join(c.attach, ", "))
		set.addParams(c.given.Params)
		set.addIf(c.schema != nil, "schema", canonicalJSON(c.schema))
		add(c.name+" settings", set.String())
	}
	for _, t := range p.episodeTemplates {
		add(t.name, t.text)
	}
	var set settings
	for _, s := range p.scorers {
		own := settings{"score: " + string(s.Kind)}
		own.addIf(s.traits.Source == score.FromFunction, "scorer", s.Name)
		own = append(own, s.options()...)
		if s.name == loneScore {
			set = own
		} else {
			add("score "+s.name, own.String())
		}
		if s.traits.Source == score.FromJudge {
			add("judge of "+s.name+", system", s.judgeInstructions())
			add("judge of "+s.name+", user", s.judgeTemplate())
		}
	}
	set.addIf(p.config.Repeats > 1, "repeats", p.config.Repeats)
	set.addIf(len(p.factors) > 0, "factors", strings.Join(p.factors, ", "))
	set.addIf(len(p.splitFields) > 0, splitKey, strings.Join(p.splitFields, ", "))
	// The other options only say how the file is laid out, which is no part of a design.
	options := p.config.CaseOptions
	set.addIf(options.Limit > 0, "limit", options.Limit)
	set.addIf(options.Sample > 0, "sample", options.Sample)
	set.addIf(options.Sample > 0, "seed", options.Seed)
	set.addIf(options.KeepSpace, "keep_space", true)
	add("settings", set.String())
	if p.episodes != nil {
		all = append(all, p.episodes.describe()...)
	}
	return all
}

// options lists the keys that the score has, besides its kind.
func (s Score) options() settings {
	var set settings
	set.addIf(s.IgnoreCase, "ignore_case", true)
	set.addIf(s.Pattern != "", "pattern", s.Pattern)
	set.addIf(s.Tolerance != 0, "tolerance", s.Tolerance)
	set.addIf(s.Field != "", "field", s.Field)
	set.addIf(s.Expected != "", "expected", s.Expected)
	set.addIf(s.Extract != Extraction{}, "extract", strings.TrimSpace(string(s.Extract.Kind)+" "+s.Extract.Pattern))
	set.addIf(s.Whole, "whole", true)
	set.addIf(s.Any, "any", true)
	set.addIf(s.Strict, "strict", true)
	set.addIf(s.Schema != nil, "schema", canonicalJSON(s.Schema))
	set.addIf(s.Run != nil, "run", fmt.Sprintf("%q", s.Run))
	set.addIf(len(s.Files) > 0, "files", strings.Join(settingsOf(s.Files), ", "))
	set.addIf(s.TrustTests, "trust_tests", true)
	set.addIf(s.State, "state", true)
	set.addIf(s.From != "", "from", s.From)
	set.addIf(s.Asks != "", "asks", strings.TrimSpace(s.Asks))
	set.addIf(s.Shows != nil, "shows", "["+strings.Join(s.Shows, ", ")+"]")
	set.addIf(s.Attach != nil, "attach", strings.Join(s.Attach, ", "))
	set.addIf(s.Min != 0, "min", s.Min)
	set.addIf(s.Max != 0, "max", s.Max)
	set.addIf(s.Role != "", "role", s.Role)
	set.addParams(s.Params)
	return set
}

// A namedTemplate has the same name in errors and in the frozen design.
type namedTemplate struct {
	name string
	template
}

// episodeTemplates lists the templates that an episode is filled from.
func (c EpisodeConfig) episodeTemplates() []namedTemplate {
	var all []namedTemplate
	add := func(name, text string) { all = append(all, namedTemplate{name, parseTemplate(text)}) }
	for _, tool := range c.Tools {
		if tool.Returns != nil {
			add("the result of "+tool.Name, *tool.Returns)
		}
	}
	add("mcp", strings.Join(c.MCP, "\n"))
	add("program", strings.Join(c.Program, "\n"))
	add("workspace", c.Workspace)
	for _, condition := range c.Conditions {
		add(condition.Name+" agent", c.agentOf(condition).describe())
		add(condition.Name+" files", settingsOf(condition.Files).String())
		add(condition.Name+" env", settingsOf(condition.Env).String())
	}
	if c.Followups != "" {
		add("followups", placeholder(c.Followups))
	}
	if c.SimulatedUser != nil {
		add("the simulated user", c.SimulatedUser.System)
	}
	if c.Environment != nil {
		add("the setup of "+c.Environment.Name, c.Environment.Setup)
	}
	return all
}

// describe puts the rest of an episode in words.
func (e *Episodes) describe() []harness.Template {
	c := e.config
	var all []harness.Template
	for _, tool := range c.Tools {
		parameters := jsontext.Value(tool.Parameters).Clone()
		_ = parameters.Compact() // the harness reports a bad one
		text := strings.TrimSpace(tool.Description + "\n" + string(parameters))
		all = append(all, harness.Template{Name: "the tool " + tool.Name, Text: text})
	}
	var set settings
	set.addIf(len(c.Writes) > 0, "writes", strings.Join(c.Writes, ", "))
	set.addIf(c.State != "", "state", c.State)
	set.addIf(c.MaxCalls != 0, "max_calls", c.MaxCalls)
	set.addIf(c.MaxResult != 0, "max_result", c.MaxResult)
	set.addIf(c.Once, "once", true)
	if c.SimulatedUser != nil {
		set.add("stop", c.SimulatedUser.stop())
	}
	if c.Environment != nil {
		set.add("environment", c.Environment.Name)
	}
	if c.Agent != nil {
		set.add("agent", c.Agent.Name)
	}
	for _, condition := range c.Conditions {
		context := condition.Context
		shortens := context.Policy != "" && context.Policy != evidence.PolicyFull
		set.addIf(shortens, condition.Name+" context", fmt.Sprintf("%s at %d chars", context.Policy, context.Chars))
		set.addIf(shortens && context.Prompt != "", condition.Name+" summary", context.Prompt)
	}
	if len(set) > 0 {
		all = append(all, harness.Template{Name: "episodes", Text: set.String()})
	}
	if len(e.served) > 0 {
		all = append(all, harness.Template{Name: "the server's tools", Text: jsonLines(e.served)})
	}
	return all
}

// settings are lines of the form "key: value".
type settings []string

func settingsOf(values map[string]string) settings {
	var set settings
	for _, key := range slices.Sorted(maps.Keys(values)) {
		set.add(key, values[key])
	}
	return set
}

func (s *settings) add(key string, value any) { *s = append(*s, fmt.Sprintf("%s: %v", key, value)) }

func (s *settings) addIf(given bool, key string, value any) {
	if given {
		s.add(key, value)
	}
}

func (s *settings) addParams(p harness.Params) {
	body := canonicalJSON(p.ExtraBody)
	s.addIf(p.Temperature != nil, "temperature", p.Temperature)
	s.addIf(p.MaxTokens > 0, "max_tokens", p.MaxTokens)
	s.addIf(len(body) > len("{}"), "extra_body", body)
}

func (s settings) String() string { return strings.Join(s, "\n") }

func canonicalJSON(raw json.RawMessage) string {
	value := jsontext.Value(raw).Clone()
	_ = value.Canonicalize() // the harness reports a bad one
	return string(value)
}
