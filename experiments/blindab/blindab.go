// Package blindab compares two versions of a prompt or an agent skill, double-blind.
//
// Each variant answers each scenario. A judge, which is told nothing about the variants, rates
// the two outputs as X and Y against a rubric, once in each order and one scenario at a time. An
// output that is damaged or gives its variant away is never shown to the judge, and only the
// analysis knows which label was whose.
//
// A variant may be a skill that is installed for a program. Then an output is the program's answer and its
// changes to a workspace, and tests can score it too.
//
// docs/judges.md is the guide, and docs/config.md lists the keys.
package blindab

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// The names of the experiment, and of its two conditions.
const (
	name      = "blindab"
	baseline  = "baseline"
	candidate = "candidate"
)

//go:embed example
var example embed.FS

// New builds a comparison. Paths in config start from the working folder. A fault in the config or its files is in the
// experiment's Err. The zero Config is the shipped example: two versions of a code-review prompt, on four scenarios
// with planted defects.
func New(config Config) harness.Experiment {
	if reflect.ValueOf(config).IsZero() {
		return configfile.Example(name, example, build)
	}
	return configfile.New(name, config, harness.Origin{}, build)
}

// Load builds a comparison from a YAML or JSON file. Paths in it start from its folder, which also holds frozen/.
func Load(path string) harness.Experiment { return configfile.Load(name, path, build) }

// A comparison is a valid config with the text of its files.
type comparison struct {
	Config
	dir input.Dir
	// opened has the paths that were read.
	opened []string
	// variants holds the baseline and then the candidate.
	variants [2]variant
	// scenarios are sorted by file name.
	scenarios []scenario
	judge     builder.PairJudge
	// replySchema is set if the judge is asked for structured output.
	replySchema json.RawMessage
}

func build(config Config, origin harness.Origin) (harness.Experiment, error) {
	defaults, err := origin.Defaults(config.Version)
	c := &comparison{Config: config.withDefaults(defaults), dir: configfile.Files(origin)}
	if err := cmp.Or(err, c.validate()); err != nil {
		return harness.Experiment{}, err
	}
	if err := c.readFiles(); err != nil {
		return harness.Experiment{}, err
	}
	c.judge = builder.PairJudge{Rubric: c.Rubric, Changes: c.runsProgram()}
	if defaults.JudgeSchema {
		c.replySchema = c.judge.Schema()
	}
	exp := harness.Experiment{Design: c.design(), Blocks: c.blocks, Invariants: c.invariants()}
	exp.Models, exp.Prices = c.Models, c.Prices
	exp.Origin.Inputs = c.opened
	err = c.planSubjects(&exp)
	return exp, err
}

func (c *comparison) readFiles() (err error) {
	if c.variants[0], err = c.readVariant(baseline, c.Baseline); err != nil {
		return fmt.Errorf("baseline: %w", err)
	}
	if c.variants[1], err = c.readVariant(candidate, c.Candidate); err != nil {
		return fmt.Errorf("candidate: %w", err)
	}
	if squeeze(c.variants[0].whole()) == squeeze(c.variants[1].whole()) {
		return fmt.Errorf("the baseline %s and the candidate %s are the same, white space aside; "+
			"check both paths, and that the change was saved", c.dir.Resolve(c.Baseline), c.dir.Resolve(c.Candidate))
	}
	if c.scenarios, err = c.readScenarios(c.Scenarios); err != nil {
		return fmt.Errorf("scenarios: %w", err)
	}
	most := len(c.scenarios) - 1
	c.MaxExcluded = cmp.Or(c.MaxExcluded, &most)
	if *c.MaxExcluded < 0 || *c.MaxExcluded > most {
		return fmt.Errorf("max_excluded is %d; give 0 to %d, so that a scenario is left", *c.MaxExcluded, most)
	}
	return nil
}
