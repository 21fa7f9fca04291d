package builder

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// MCP is the client of Model Context Protocol servers. Package mcpclient implements it, and says why it is apart.
type MCP interface {
	Tools(dir string, server Server) (tools []harness.Tool, unannotated []string, err error)
	Environment(server Server, tools []harness.Tool) evidence.PlannedEnvironment
	Open(dir string) map[string]harness.OpenEnvironment
	IndexOf(tools []harness.Tool, name string) int
}

// A Server is an mcp.Server.
type Server struct {
	Command []string
	State   string
	PassEnv []string
}

func (e *Episodes) server(fill Filler) Server {
	return Server{fill.All(e.config.MCP), e.config.State, e.config.PassEnv}
}

// serverTools starts the server for the first case only. Every episode's server is held to that list.
func (e *Episodes) serverTools(fill Filler) ([]harness.Tool, error) {
	if len(e.config.MCP) == 0 {
		return nil, nil
	}
	e.listOnce.Do(func() {
		e.served = e.config.ServerTools
		if e.served == nil {
			var unannotated []string
			e.served, unannotated, e.servedErr = e.mcp.Tools(e.dir, e.server(fill))
			e.settleUnannotated(unannotated)
		}
	})
	return e.served, e.servedErr
}

// settleUnannotated takes the mark of a write off these tools where no tool has a stated one, since all tools then
// count, the config's too; and where the design's edition of the defaults did not give it, since its hash covers that.
func (e *Episodes) settleUnannotated(names []string) {
	isMarked := func(t harness.Tool) bool { return t.Writes }
	saysNothing := len(names) == len(e.served) && !slices.ContainsFunc(e.config.Tools, isMarked)
	if e.unannotatedWrites && !saysNothing {
		return
	}
	for i, tool := range e.served {
		e.served[i].Writes = tool.Writes && !slices.Contains(names, tool.Name)
	}
	if len(e.config.Writes) == 0 && slices.ContainsFunc(slices.Concat(e.served, e.config.Tools), isMarked) {
		e.uncounted = names
	}
}

// refuseUncounted keeps a design whose score would pass a wrong write from running. It still plans, with its hash.
func (p *planner) refuseUncounted(exp *harness.Experiment) {
	readsCalls := slices.ContainsFunc(p.scorers, func(s scorer) bool { return s.traits.Source == score.FromCalls })
	if !readsCalls || len(p.episodes.uncounted) == 0 {
		return
	}
	why := fmt.Sprintf("this version was frozen when a server's tool without annotations counted as a read, so its "+
		"scores ignore calls of %s, and it will not run. Raise version, list writes if some of those only read, and "+
		"freeze. A run that reuses an earlier one pays for no reply again", strings.Join(p.episodes.uncounted, ", "))
	warn := func(harness.Design, iter.Seq[harness.Block]) error { return harness.Warning(why) }
	exp.Invariants = append(exp.Invariants, harness.WholePlan("every tool that may write is counted", warn))
	exp.Ready = func(harness.Design) error { return errors.New(why) }
}

// checkWritesAreKnown refuses to guess that a tool which no case expects is a write, as all are where none is marked.
// If it only reads, each call of it would fail a right episode.
func (p *planner) checkWritesAreKnown(cases iter.Seq[input.Case], found *findings) {
	ignoresCalls := func(s scorer) bool { return s.traits.Source != score.FromCalls }
	readers := slices.DeleteFunc(slices.Clone(p.scorers), ignoresCalls)
	if len(readers) == 0 || !p.defaults.RefusesGuesses {
		return
	}
	var last input.Case
	var expected, others []string
	for last = range cases {
		for _, s := range readers {
			var calls []expectedCall
			gold, _ := p.episodes.expectedCalls(last, s.expectedField()) // planning the score reports a bad one
			_ = json.Unmarshal([]byte(gold), &calls)
			for _, call := range calls {
				expected = appendNew(expected, call.Name)
			}
		}
	}
	tools, _ := p.episodes.tools(fillerOf(last))
	for _, tool := range tools {
		if tool.Writes {
			return
		}
		if !slices.Contains(expected, tool.Name) {
			others = append(others, tool.Name)
		}
	}
	if len(others) > 0 && len(expected) > 0 {
		found.fail(last, "like every other, it expects no call of %s. No tool is marked as a write, so any such call "+
			"would count as a wrong one; list the tools that change something, as in writes: [%s]",
			strings.Join(others, " or "), strings.Join(expected, ", "))
	}
}

// tools returns the server's tools and then the config's, with the writes marked.
func (e *Episodes) tools(fill Filler) ([]harness.Tool, error) {
	served, err := e.serverTools(fill)
	if err != nil {
		return nil, err
	}
	tools := slices.Clone(served)
	for _, tool := range e.config.Tools {
		if tool.Returns != nil {
			tool.Returns = new(fill(*tool.Returns))
		}
		tools = append(tools, tool)
	}
	if len(e.config.Writes) == 0 {
		return tools, nil
	}
	names := make([]string, len(tools))
	for i := range tools {
		names[i] = tools[i].Name
		tools[i].Writes = false
	}
	for _, name := range e.config.Writes {
		i := slices.Index(names, e.offeredName(tools, name))
		if i < 0 {
			return nil, fmt.Errorf("writes names %q, which is not a tool; the tools are [%s]",
				name, strings.Join(names, ", "))
		}
		tools[i].Writes = true
	}
	return tools, nil
}

// offeredName turns a server's name for one of the tools into the model's, and leaves any other name as it is.
func (e *Episodes) offeredName(tools []harness.Tool, name string) string {
	if e.mcp == nil {
		return name
	}
	if i := e.mcp.IndexOf(tools, name); i >= 0 {
		return tools[i].Name
	}
	return name
}

func jsonLines(tools []harness.Tool) string {
	lines := make([]string, len(tools))
	for i, tool := range tools {
		line, _ := json.Marshal(tool) // it was read from JSON
		lines[i] = string(line)
	}
	return strings.Join(lines, "\n")
}

type expectedCall struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// expectedCalls spells a field's calls one way, however the file had them.
func (e *Episodes) expectedCalls(c input.Case, field string) (string, error) {
	const remedy = `write the expected calls as [{"name": "refund", "arguments": {"order": "A1"}}], or [] for none`
	served, err := e.serverTools(fillerOf(c))
	if err != nil {
		return "", err
	}
	items, err := c.List(field)
	if err != nil {
		return "", fmt.Errorf("the field %s is not a list; %s", field, remedy)
	}
	calls := make([]expectedCall, len(items))
	for i, item := range items {
		call := &calls[i]
		err := json.Unmarshal([]byte(item), call)
		var text string
		if json.Unmarshal(call.Arguments, &text) == nil { // as Chat Completions writes them
			call.Arguments = jsontext.Value(text)
		}
		isObject := call.Arguments.Kind() == '{' && call.Arguments.IsValid()
		if err != nil || call.Name == "" || !isObject {
			return "", fmt.Errorf("entry %d of the field %s needs a name, and arguments that are an object; %s",
				i+1, field, remedy)
		}
		call.Name = e.offeredName(served, call.Name)
	}
	encoded, err := json.Marshal(calls)
	return string(encoded), err
}
