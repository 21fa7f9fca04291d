package blindab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/mcp"
	"github.com/labspec/labspec/harness/workspace"
)

// This file plans what a variant does with a scenario: one request, a dialogue with tools, or a run of
// a program in a workspace.

// A Score is a command that tests each output. The judge is not told its result.
type Score struct {
	// Kind must be "command".
	Kind string `json:"kind"`
	// Run is the command and its arguments. Exit status 0 scores 1, and any other 0.
	Run []string `json:"run"`
}

func (c Config) runsProgram() bool { return len(c.Program) > 0 }

func (c Config) hasTools() bool { return len(c.Tools) > 0 || len(c.MCP) > 0 }

func (c Config) scores() map[string]Score {
	if c.Score != nil {
		return map[string]Score{"score": *c.Score}
	}
	return c.Scores
}

func (c Config) validateSubject() error {
	switch {
	case c.runsProgram() && c.hasTools():
		return errors.New("a program brings its own tools; remove program, or tools and mcp")
	case !c.runsProgram() && (c.Workspace != "" || c.Install != "" || len(c.Env) > 0):
		return errors.New("workspace, install and env are for a program; add one, as in program: [python3, my_agent.py]")
	case !c.runsProgram() && !c.hasTools() && c.MaxCalls != 0:
		return errors.New("max_calls limits a dialogue, and each output is one request; add program, tools or mcp, or remove it")
	case c.Score != nil && len(c.Scores) > 0:
		return errors.New("there is both score and scores; move the one into scores")
	}
	for _, name := range slices.Sorted(maps.Keys(c.scores())) {
		if s := c.scores()[name]; s.Kind != "command" || len(s.Run) == 0 {
			return fmt.Errorf("the score %s must be a command, as in {kind: command, run: [go, test, ./...]}; the rubric rates the rest", name)
		}
	}
	return nil
}

func (c *comparison) measures() (measures []harness.Measure) {
	for _, name := range slices.Sorted(maps.Keys(c.scores())) {
		measures = append(measures, harness.Measure{Name: name})
	}
	return measures
}

// installPath is the same for both variants, so that a program can tell them apart only by what they say.
func (c *comparison) installPath() string {
	if c.variants[0].folder {
		return slashed(cmp.Or(c.Install, "skill"))
	}
	return slashed(cmp.Or(c.Install, skillFile))
}

// planEpisodes gives each scenario its episodes, if the config asks for any.
func (c *comparison) planEpisodes(dir input.Dir, home *workspace.Home) error {
	switch {
	case c.runsProgram() && c.variants[0].folder != c.variants[1].folder:
		return errors.New("one variant is a file and the other a folder, and both are installed at one path; make them alike")
	case c.runsProgram():
		for i, s := range c.scenarios {
			if err := c.planProgram(&c.scenarios[i], dir, home); err != nil {
				return fmt.Errorf("scenario %s: %w", s.id, err)
			}
		}
	case c.hasTools():
		return c.planDialogues(dir)
	}
	return nil
}

func (c *comparison) planProgram(s *scenario, dir input.Dir, home *workspace.Home) (err error) {
	setup := workspace.Setup{Fixture: s.fill(c.Workspace), Program: s.fillAll(c.Program), Env: maps.Clone(c.Env)}
	for name, value := range setup.Env {
		setup.Env[name] = s.fill(value)
	}
	for i, v := range c.variants {
		setup.Files = map[string]string{cmp.Or(c.Install, c.installPath()): v.file}
		if s.episodes[i], err = home.Episode(setup); err != nil {
			return err
		}
		s.episodes[i].MaxCalls = c.MaxCalls
	}
	for _, secret := range []string{c.variants[0].file, c.variants[1].file, s.file} {
		if setup.Fixture != "" && holds(dir.Resolve(setup.Fixture), dir.Resolve(secret)) {
			return fmt.Errorf("the workspace %s holds %s, so the program would see more than its own variant and scenario; keep them apart", setup.Fixture, secret)
		}
	}
	return nil
}

func holds(folder, file string) bool {
	folder, _ = filepath.Abs(folder) // both have been read
	file, _ = filepath.Abs(file)
	within, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(within)
}

func (c *comparison) planDialogues(dir input.Dir) (err error) {
	var served []harness.Tool
	if len(c.MCP) > 0 {
		if served, err = (mcp.Server{Command: c.scenarios[0].fillAll(c.MCP)}).Tools(context.Background(), dir.Path); err != nil {
			return fmt.Errorf("mcp: %w", err)
		}
	}
	for i, s := range c.scenarios {
		episode := &harness.Episode{MaxCalls: c.MaxCalls, Tools: slices.Clone(served)}
		for _, tool := range c.Tools {
			if tool.Returns == nil {
				return fmt.Errorf("the tool %s has no result; give it one in returns", tool.Name)
			}
			tool.Returns = new(s.fill(*tool.Returns))
			episode.Tools = append(episode.Tools, tool)
		}
		if len(c.MCP) > 0 {
			episode.Environment = &evidence.PlannedEnvironment{Name: mcp.Name, Setup: mcp.Server{Command: s.fillAll(c.MCP)}.Setup(served)}
		}
		c.scenarios[i].episodes = [2]*harness.Episode{episode, episode}
	}
	return nil
}

// subjectJob is the job of variant i.
func (c *comparison) subjectJob(i int, s scenario) harness.Job {
	v := c.variants[i]
	job := harness.Job{
		Name: v.condition, Condition: v.condition, Role: evidence.RoleSubject,
		Messages: []harness.Message{{Role: "system", Content: v.whole()}, {Role: "user", Content: s.text}},
		Episode:  s.episodes[i],
		Score:    harness.Scoring{Kind: evidence.ScoreOutput},
		Checks:   &evidence.OutputChecks{Names: append(c.giveaways(s), c.quotations(v)...)},
	}
	if c.runsProgram() {
		job.Messages = job.Messages[1:]
	}
	if len(c.scores()) > 0 {
		job.Scores = map[string]harness.Scoring{}
	}
	for name, score := range c.scores() {
		job.Scores[name] = workspace.Command(s.fillAll(score.Run)...)
	}
	return job
}

var idSlot = regexp.MustCompile(`\{\{\s*id\s*\}\}`)

func (s scenario) fill(template string) string { return idSlot.ReplaceAllLiteralString(template, s.id) }

func (s scenario) fillAll(templates []string) (filled []string) {
	for _, template := range templates {
		filled = append(filled, s.fill(template))
	}
	return filled
}
