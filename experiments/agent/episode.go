package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/mcp"
	"github.com/labspec/labspec/harness/workspace"
)

// These words are part of each user's frozen design. Changing one breaks them all.
const (
	greeting        = "Hi! How can I help you today?"
	defaultStop     = "###STOP###"
	stopInstruction = "\n\nYou are the user in this conversation. When your request is settled, or cannot be, reply with %s and nothing else."
	transcriptIntro = "The output is an assistant's dialogue after its opening, with its tool calls and their results, one message to a line:\n"
	stateIntro      = "\n\nThe state in which it left things:\n"
	diffIntro       = "\n\nThe changes that its writer made to the files, as a diff, which are part of the output:\n"
)

// A planner makes the episodes of a Config.
type planner struct {
	Config
	origin  harness.Origin
	listing listing
	home    *workspace.Home
}

func build(config Config, origin harness.Origin) harness.Experiment {
	return (&planner{Config: config, origin: origin}).experiment()
}

func (p *planner) experiment() harness.Experiment {
	config, origin := p.Config, p.origin
	p.home = workspace.In(origin.Dir)
	shared := config.Config
	shared.Name = cmp.Or(shared.Name, source)
	if err := cmp.Or(config.checkProgram(), config.check()); err != nil {
		return harness.Experiment{Design: harness.Design{Experiment: shared.Name}, Origin: origin, Err: err}
	}
	for _, c := range config.Conditions {
		shared.Conditions = append(shared.Conditions, c.Condition)
	}
	exp := prompts.WithEpisodes(shared, extension.Episodes{
		Origin: origin, Complete: p.complete, Texts: p.texts(), UserOpens: config.SimulatedUser != nil, Calls: p.expectedCalls, Judged: p.judged,
	})
	if exp.Err != nil {
		return exp
	}
	exp.Design.Templates = append(exp.Design.Templates, p.settings()...)
	switch {
	case len(config.Program) > 0:
		p.addProgram(&exp)
	case len(config.MCP) > 0:
		exp.Environments = map[string]harness.OpenEnvironment{mcp.Name: mcp.Open(origin.Dir)}
		p.addListing(&exp)
	case config.Environment != nil:
		exp.Environments = map[string]harness.OpenEnvironment{config.Environment.Name: config.Environment.Open}
	}
	if config.Agent != nil {
		exp.Agents = map[string]harness.Agent{config.Agent.Name: config.Agent.Run}
	}
	return exp
}

// check refuses keys that do not go together. The harness checks each episode.
func (c Config) check() error {
	answered := len(c.MCP) > 0 || c.Environment != nil
	switch unanswered := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.Returns == nil }); {
	case len(c.Config.Conditions) > 0:
		return errors.New("the conditions are in Config.Config; move them to Config.Conditions")
	case len(c.MCP) > 0 && c.Environment != nil:
		return errors.New("both MCP and Environment are set; keep one")
	case c.Environment != nil && (c.Environment.Name == "" || c.Environment.Open == nil):
		return errors.New("the Environment needs a Name and an Open")
	case c.Agent != nil && (c.Agent.Name == "" || c.Agent.Run == nil):
		return errors.New("the Agent needs a Name and a Run")
	case unanswered >= 0 && c.Environment == nil && c.Agent == nil:
		return fmt.Errorf(`nothing answers the tool %s; give it a result, such as returns: "{{order}}". A server's tools need not be listed`, c.Tools[unanswered].Name)
	case c.State != "" && len(c.MCP) == 0:
		return errors.New("state names a tool of the MCP server, and there is none; add mcp, or remove state")
	case !answered && (c.MaxResult != 0 || c.Once && len(c.Program) == 0):
		return errors.New("max_result and once are for the tools of a server, and there is none; add mcp, or remove them")
	case c.SimulatedUser != nil && strings.TrimSpace(c.SimulatedUser.System) == "":
		return errors.New(`the simulated user has no instructions; give some, as in simulated_user: {system: "{{persona}}"}`)
	}
	return nil
}

func fill(text string, c input.Case) string { return template.Parse(text).Render(c) }

func fillAll(texts []string, c input.Case) []string {
	filled := make([]string, len(texts))
	for i, text := range texts {
		filled[i] = fill(text, c)
	}
	return filled
}

func (p *planner) complete(c input.Case, condition int, job *harness.Job) (err error) {
	if len(p.Program) > 0 {
		job.Episode, err = p.programEpisode(c, p.Conditions[condition])
		return err
	}
	episode := &harness.Episode{MaxCalls: p.MaxCalls, Context: p.Conditions[condition].Context, User: p.user(c)}
	job.Episode = episode
	if p.Agent != nil {
		episode.Agent, episode.Roles = p.Agent.Name, p.Agent.Roles
	}
	if episode.Tools, err = p.tools(c); err != nil {
		return err
	}
	if episode.Followups, err = p.followups(c); err != nil {
		return err
	}
	episode.Environment, err = p.environment(c)
	return err
}

func (p *planner) environment(c input.Case) (*evidence.PlannedEnvironment, error) {
	environment := &evidence.PlannedEnvironment{MaxResult: p.MaxResult, Once: p.Once}
	switch {
	case len(p.MCP) > 0:
		listed, err := p.serverTools(c)
		environment.Name, environment.Setup = mcp.Name, p.serverFor(c).Setup(listed)
		return environment, err
	case p.Environment != nil:
		environment.Name, environment.Setup = p.Environment.Name, json.RawMessage(fill(p.Environment.Setup, c))
		return environment, nil
	}
	return nil, nil
}

// followups takes a field that is no list as one message, and a blank one as none.
func (p *planner) followups(c input.Case) ([]string, error) {
	if p.Followups == "" {
		return nil, nil
	}
	switch value, _ := c.Field(p.followupsField()); {
	case strings.TrimSpace(value) == "":
		return nil, nil
	case !strings.HasPrefix(strings.TrimSpace(value), "["):
		return []string{value}, nil
	case input.IsMessages(value):
		return nil, fmt.Errorf(`the field %s holds chat messages; list only the user's texts, as in ["Thanks.", "And the other one?"]`, p.followupsField())
	}
	return c.List(p.followupsField())
}

func (c Config) followupsField() string { return input.FieldName(strings.Trim(c.Followups, "{} ")) }

func (p *planner) user(c input.Case) *evidence.SimulatedUser {
	if p.SimulatedUser == nil {
		return nil
	}
	system, stop := strings.TrimSpace(fill(p.SimulatedUser.System, c)), p.SimulatedUser.stop()
	// Blank instructions stay so, for the harness to refuse.
	if system != "" && !strings.Contains(system, stop) {
		system += fmt.Sprintf(stopInstruction, stop)
	}
	return &evidence.SimulatedUser{Stop: stop, Messages: []harness.Message{{Role: "system", Content: system}, {Role: "user", Content: greeting}}}
}

func (u SimulatedUser) stop() string { return cmp.Or(strings.TrimSpace(u.Stop), defaultStop) }

// judged hides the transcript of an agent with its own loop, whose prompts would give its condition away.
func (p *planner) judged(state bool) []harness.Part {
	parts := []harness.Part{{Text: transcriptIntro}, {Label: "TRANSCRIPT", Transcript: true}}
	if p.Agent != nil || len(p.Program) > 0 {
		parts = []harness.Part{{Label: "REPLY"}}
	}
	switch {
	case len(p.Program) > 0:
		parts = append(parts, harness.Part{Text: diffIntro}, harness.Part{Label: "DIFF", State: true})
	case state:
		parts = append(parts, harness.Part{Text: stateIntro}, harness.Part{Label: "STATE", State: true})
	}
	return parts
}
