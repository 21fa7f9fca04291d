// Package tau2 runs τ²-bench's own tau2 command as a paired experiment: one trial of one task to a job,
// under conditions that vary the context policy or the agent's model.
//
// The agent, the simulated user and the judge all call their models through labspec's proxy. τ²-bench is
// yours to install, and docs/experiments.md says how.
package tau2

import (
	"embed"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/experiments/internal/taubench"
	"github.com/labspec/labspec/harness"
)

const reward = "reward"

// otherRoles are the models that a trial calls besides the agent's.
var otherRoles = []string{evidence.RoleUser, evidence.RoleJudge}

// To change the shipped design, raise its version, and run make freeze.
var shipped = config{
	Version: 2, Domain: "mock", Tasks: []string{"create_task_1", "update_task_1"},
	Conditions: []condition{
		{Name: "full"},
		{Name: "trimmed", Context: evidence.ContextPolicy{Policy: evidence.PolicyDropMiddle, Chars: 1500}},
	},
}

//go:embed frozen
var frozen embed.FS

// Shipped returns the design that runs without a config: two tasks of the mock domain.
func Shipped() harness.Experiment {
	return configfile.New(taubench.Name, shipped, harness.Origin{FS: frozen}, build)
}

// Load returns the experiment that a YAML or JSON file configures. It is frozen beside the file.
func Load(path string) harness.Experiment {
	return configfile.Load(taubench.Name, path, build)
}

func build(c config, origin harness.Origin) (harness.Experiment, error) {
	defaults, err := origin.Defaults(c.Version)
	if err != nil {
		return harness.Experiment{}, err
	}
	c = c.withDefaults(defaults)
	design := harness.Design{
		Experiment: taubench.Name, Version: c.Version, Protocol: c.Protocol,
		Scores: []harness.Measure{{Name: reward}}, Analysis: harness.Analysis{Contrasts: c.Contrasts},
	}
	if err := c.check(); err != nil {
		return harness.Experiment{Design: design}, err
	}
	for _, condition := range c.Conditions {
		design.Conditions = append(design.Conditions, condition.Name)
	}
	return harness.Experiment{
		Design: design, Blocks: c.blocks, Invariants: invariants, Models: c.Models, Prices: c.Prices,
		Agents:       map[string]harness.Agent{taubench.Name: play},
		Environments: map[string]harness.OpenEnvironment{taubench.Name: open},
	}, nil
}

// blocks runs every task once before any is repeated, so that a run that stops early covers the most tasks.
// The conditions rotate by one place from task to task, and from repeat to repeat.
func (c config) blocks(yield func(harness.Block, error) bool) {
	for repeat := range c.Repeats {
		for i, task := range c.Tasks {
			setup, err := json.Marshal(c.setup(task, repeat))
			b := harness.Block{ID: fmt.Sprintf("%s/%d", task, repeat+1), Case: harness.Case{ID: task}}
			first := (i + repeat) % len(c.Conditions)
			for _, condition := range slices.Concat(c.Conditions[first:], c.Conditions[:first]) {
				b.Jobs = append(b.Jobs, c.job(condition, task, setup))
			}
			if !yield(b, err) {
				return
			}
		}
	}
}

func (c config) job(under condition, task string, setup json.RawMessage) harness.Job {
	// This only names the job in reports. τ²-bench writes every message that a model sees.
	title := fmt.Sprintf("τ²-bench, domain %s, task %s", c.Domain, task)
	return harness.Job{
		Condition: under.Name, Role: under.Role, Messages: []harness.Message{{Role: "user", Content: title}},
		Episode: &harness.Episode{
			Agent: taubench.Name, Roles: otherRoles, MaxCalls: c.MaxCalls, Context: under.Context,
			Environment: &evidence.PlannedEnvironment{Name: taubench.Name, Setup: setup},
		},
		Scores: map[string]harness.Scoring{
			reward: {Kind: evidence.ScoreJSONField, Field: reward, Expected: "1", State: true},
		},
	}
}
