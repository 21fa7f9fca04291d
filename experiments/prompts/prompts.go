// Package prompts compares prompts, settings or models on a table of cases.
//
// Every case is asked under every condition, back to back, in a counterbalanced order. A condition
// is a set of message templates, in which {{name}} stands for a field of the case, and may have its
// own parameters or role. Build the experiment in Go with [New], or from a config file with [Load]:
//
//	cases: cases.csv
//	conditions:
//	  - {name: plain, user: "{{question}}"}
//	  - {name: terse, system: Reply with the number only., user: "{{question}}"}
//	score: answer
//
// A reply may get several scores, from rules, a judge or Go functions. The invariants catch a missing
// field, duplicate ids, identical conditions and an expected answer that leaks into a template.
// docs/prompts.md is the guide, and docs/config.md lists the keys.
package prompts

import (
	"embed"
	"reflect"

	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
)

type (
	// Config defines an experiment. It needs Conditions, and either CasesFile or Cases.
	Config = builder.Config
	// A Case is one question with its expected answer: {ID, Expected, Fields}.
	Case = builder.Case
	// A Condition is one way to ask a case. It needs Name, and User, UserFile or Messages.
	Condition = builder.Condition
	// A Turn is an earlier exchange, such as a worked example: {User, Assistant}.
	Turn = builder.Turn
	// A Variant is a model or a setting under which every condition is asked: {Name, Role, Params}.
	Variant = builder.Variant
	// A Score says how a reply is scored: by a Kind, or by your own Func or Metric.
	Score = builder.Score
	// A Holdout keeps a share of the cases for the split test: {Share, By}.
	Holdout = builder.Holdout
	// An Extraction says where in a reply its answer is: {Kind} or {Pattern}.
	Extraction = builder.Extraction
)

const name = "prompts"

//go:embed example
var example embed.FS

// New builds the experiment. Files are found from the working folder, which also holds frozen/. The zero Config is the
// shipped example: twelve sums, asked plainly and with an instruction to be terse.
func New(config Config) harness.Experiment {
	if reflect.ValueOf(config).IsZero() {
		return configfile.Example(name, example, build)
	}
	return configfile.New(name, builder.EpisodeConfig{Config: config}, harness.Origin{}, build)
}

// Load builds the experiment that a YAML or JSON file defines. Paths in it are relative to the file, and frozen/ is
// beside it.
func Load(path string) harness.Experiment { return configfile.Load(name, path, build) }

func build(config builder.EpisodeConfig, origin harness.Origin) (harness.Experiment, error) {
	return builder.Build(name, config, origin, nil)
}
