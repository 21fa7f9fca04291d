package agent

import (
	"errors"
	"fmt"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/workspace"
)

// checkProgram refuses keys that would have no effect, with a program or without one.
func (c Config) checkProgram() error {
	runs := len(c.Program) > 0
	switch {
	case !runs && c.Workspace != "":
		return errors.New("a workspace is where a program works, and there is none; add one, as in program: [python3, my_agent.py]")
	case runs && (len(c.Tools) > 0 || len(c.MCP) > 0 || len(c.Writes) > 0 || c.Environment != nil || c.Agent != nil):
		return errors.New("a program brings its own tools and loop; remove program, or tools, mcp and writes")
	case runs && (c.Followups != "" || c.SimulatedUser != nil):
		return errors.New("a program gets one message; remove followups and simulated_user")
	}
	for _, each := range c.Conditions {
		switch {
		case !runs && len(each.Files)+len(each.Env) > 0:
			return fmt.Errorf("condition %s has files or env, which are for a program; add one, as in program: [python3, my_agent.py]", each.Name)
		case runs && (each.System != "" || each.SystemFile != "" || len(each.Turns) > 0 || each.Messages != "" || each.Schema != nil):
			return fmt.Errorf("a program gets only the user message, so condition %s cannot have system, turns, messages or schema; use user, files or env", each.Name)
		}
	}
	return nil
}

func (p *planner) programEpisode(c input.Case, condition Condition) (*harness.Episode, error) {
	setup := workspace.Setup{Fixture: fill(p.Workspace, c), Program: fillAll(p.Program, c), Files: fillValues(condition.Files, c), Env: fillValues(condition.Env, c)}
	if p.Workspace != "" && setup.Fixture == "" {
		return nil, fmt.Errorf("it leaves the workspace, %s, empty; name a folder", p.Workspace)
	}
	episode, err := p.home.Episode(setup)
	if err != nil {
		return nil, err
	}
	episode.MaxCalls, episode.Context, episode.Environment.Once = p.MaxCalls, condition.Context, p.Once
	return episode, nil
}

// addProgram gives the experiment the code that runs its program, and the files that its workspaces hold.
func (p *planner) addProgram(exp *harness.Experiment) {
	p.home.AddTo(exp)
	for _, err := range exp.Blocks { // planning reads the files
		if err != nil {
			break // it comes again with the plan
		}
	}
	exp.Origin.Inputs = append(exp.Origin.Inputs, p.home.Inputs()...)
}

func fillValues(texts map[string]string, c input.Case) map[string]string {
	filled := map[string]string{}
	for name, text := range texts {
		filled[name] = fill(text, c)
	}
	return filled
}
