// Package window asks whether long dialogues fail because the context window is too small, or because
// the model drifts.
//
// Each task is a customer's dialogue with a small shop, told once briefly and once at length. Its
// conditions change the context policy and nothing else. This is the worked example of an experiment on
// episodes, and docs/experiments.md says how to read its report.
package window

import (
	"cmp"
	"embed"
	"fmt"
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
)

const (
	name = "window"
	// shippedVersion is that of the zero Config. Raise it to change that design, and run make freeze.
	shippedVersion = 3

	// callsPerTurn is room for a call, a second try and the reply.
	callsPerTurn = 3
)

// The levels of the one factor.
var (
	short = harness.Factor{Name: "length", Level: "short"}
	long  = harness.Factor{Name: "length", Level: "long"}
)

//go:embed frozen
var shipped embed.FS

// New returns the experiment. The zero Config is the shipped design, which carries its own frozen
// file; any other is frozen in the working folder.
func New(config Config) harness.Experiment {
	var origin harness.Origin
	if reflect.ValueOf(config).IsZero() {
		origin.FS, config.Version = shipped, shippedVersion
	}
	return configfile.New(name, config, origin, build)
}

// Load returns the experiment that a YAML or JSON file configures. It is frozen beside the file.
func Load(path string) harness.Experiment { return configfile.Load(name, path, build) }

func build(config Config, _ harness.Origin) (harness.Experiment, error) {
	c := config.withDefaults()
	if err := c.check(); err != nil {
		return harness.Experiment{}, err
	}
	design := harness.Design{
		Experiment: name, Version: c.Version, Protocol: c.Protocol, Templates: templates(),
		Scores: []harness.Measure{{Name: "state"}, {Name: "tool_calls"}, {Name: "drift", LowerIsBetter: true}},
	}
	for _, context := range c.contexts() {
		design.Conditions = append(design.Conditions, nameOf(context))
	}
	design.Analysis.LevelContrasts = contrasts(design.Conditions[0], design.Conditions[1:])
	return harness.Experiment{
		Design: design, Blocks: c.blocks, Invariants: invariants, Models: c.Models, Prices: c.Prices,
		Environments: map[string]harness.OpenEnvironment{shopName: openShop},
	}, nil
}

// contrasts plans the effect of length, where nothing is hidden, and that of each window, where it matters.
func contrasts(full string, limited []string) []evidence.LevelContrast {
	longAndFull := evidence.ConditionAt{Condition: full, Level: long.Level}
	shortAndFull := evidence.ConditionAt{Condition: full, Level: short.Level}
	planned := []evidence.LevelContrast{{Factor: long.Name, A: shortAndFull, B: longAndFull}}
	for _, condition := range limited {
		longAndLimited := evidence.ConditionAt{Condition: condition, Level: long.Level}
		planned = append(planned, evidence.LevelContrast{Factor: long.Name, A: longAndFull, B: longAndLimited})
	}
	return planned
}

// contexts has one for each condition: no limit, and then each policy at each limit.
func (c Config) contexts() []evidence.ContextPolicy {
	contexts := []evidence.ContextPolicy{{Policy: evidence.PolicyFull}}
	for _, policy := range c.Policies {
		for _, limit := range c.Limits {
			contexts = append(contexts, evidence.ContextPolicy{Policy: policy, Chars: limit})
		}
	}
	return contexts
}

func nameOf(context evidence.ContextPolicy) string {
	if context.Chars == 0 {
		return string(evidence.PolicyFull)
	}
	return fmt.Sprintf("%s_%d", context.Policy, context.Chars)
}

// blocks keeps a task's two lengths together, so that a run that stops early leaves pairs. Each task
// rotates the conditions one place further.
func (c Config) blocks(yield func(harness.Block, error) bool) {
	contexts := c.contexts()
	for i := range c.Tasks {
		t := newTask(c.Seed, i+1, c.Lengths.Long)
		first := i % len(contexts)
		order := slices.Concat(contexts[first:], contexts[:first])
		if !yield(block(t, short, c.Lengths.Short, order), nil) || !yield(block(t, long, c.Lengths.Long, order), nil) {
			return
		}
	}
}

func block(t task, length harness.Factor, turns int, contexts []evidence.ContextPolicy) harness.Block {
	says := t.dialogue(turns)
	goal, gold := t.goal.String(), string(encode(t.gold))
	b := harness.Block{
		ID:      t.id + "/" + length.Level,
		Case:    harness.Case{ID: t.id, Expected: goal},
		Factors: []harness.Factor{length},
		Fields:  map[string]string{"first": t.first, "favourite": t.favourite, "last": t.last, "goal": goal},
	}
	for _, context := range contexts {
		b.Jobs = append(b.Jobs, harness.Job{
			Condition: nameOf(context),
			Messages:  []harness.Message{{Role: "system", Content: instruction}, {Role: "user", Content: says[0]}},
			Episode: &harness.Episode{
				Tools: tools, Environment: &evidence.PlannedEnvironment{Name: shopName, Setup: encode(t.start)},
				Followups: says[1:], MaxCalls: callsPerTurn * turns, Context: context,
			},
			Scores: map[string]harness.Scoring{
				"state":      {Kind: evidence.ScoreExact, Expected: goal, State: true},
				"tool_calls": {Kind: evidence.ScoreToolCalls, Expected: gold},
				"drift":      {Kind: evidence.ScoreDrift, Expected: gold},
			},
		})
	}
	return b
}

// Config configures the experiment. A zero field takes its default.
type Config struct {
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// Seed chooses the tasks.
	Seed uint64 `json:"seed"`
	// Tasks defaults to 16.
	Tasks int `json:"tasks" min:"1"`
	// Lengths count the customer's messages in a task's two dialogues. The defaults are 4 and 22.
	Lengths struct {
		Short int `json:"short" min:"3"`
		Long  int `json:"long" min:"4"`
	} `json:"lengths"`
	// Policies are each run at each limit, and compared with full. The default is overflow, drop_oldest
	// and drop_middle.
	Policies []evidence.Policy `json:"policies"`
	// Limits are sizes of the window, in code points. The default is 1500 and 2500.
	Limits   []int            `json:"limits"`
	Protocol harness.Protocol `json:"protocol"`
	// Models are by role, and Prices by the model's name. They are no part of the design.
	Models map[string]harness.ModelEntry `json:"models"`
	Prices map[string]harness.Price      `json:"prices"`
}

const (
	maxTasks = 10_000
	maxTurns = 2000
)

var allPolicies = []evidence.Policy{evidence.PolicyOverflow, evidence.PolicyDropOldest, evidence.PolicyDropMiddle}

func (c Config) withDefaults() Config {
	c.Tasks = cmp.Or(c.Tasks, 16)
	c.Lengths.Short = cmp.Or(c.Lengths.Short, 4)
	c.Lengths.Long = cmp.Or(c.Lengths.Long, 22)
	if len(c.Policies) == 0 {
		c.Policies = allPolicies
	}
	if len(c.Limits) == 0 {
		c.Limits = []int{1500, 2500}
	}
	return c
}

func (c Config) check() error {
	if c.Tasks < 1 || c.Tasks > maxTasks {
		return fmt.Errorf("tasks is %d; give 1 to %d", c.Tasks, maxTasks)
	}
	if l := c.Lengths; l.Short < neededTurns || l.Long <= l.Short || l.Long > maxTurns {
		return fmt.Errorf("lengths has short: %d and long: %d; "+
			"give from %d to %d messages, and more for long than for short", l.Short, l.Long, neededTurns, maxTurns)
	}
	for i, policy := range c.Policies {
		if !slices.Contains(allPolicies, policy) || slices.Contains(c.Policies[:i], policy) {
			return fmt.Errorf("policies has %q; "+
				"list any of overflow, drop_oldest and drop_middle, each once. full is always run", policy)
		}
	}
	for i, limit := range c.Limits {
		if limit < 1 || slices.Contains(c.Limits[:i], limit) {
			return fmt.Errorf("limits has %d; "+
				"list numbers of characters above 0, each once, such as [1500, 2500]", limit)
		}
	}
	return nil
}
