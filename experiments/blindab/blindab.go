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
// docs/blindab.md describes the config file, the checks and the verdict.
package blindab

import (
	"embed"
	"fmt"
	"path/filepath"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/mcp"
	"github.com/labspec/labspec/harness/workspace"
)

// The names of the two conditions.
const (
	baseline  = "baseline"
	candidate = "candidate"
)

const name = "blindab"

// New builds a comparison. Paths in config start from the working folder. A fault in the config
// or its files is in the experiment's Err.
func New(config Config) harness.Experiment {
	return build(config, input.Dir{})
}

// Load builds a comparison from a YAML or JSON file. Paths in it start from its folder, which also
// holds frozen/.
func Load(path string) harness.Experiment {
	return load(input.Dir{Path: filepath.Dir(path)}, filepath.Base(path))
}

//go:embed example
var example embed.FS

// Example returns the shipped comparison: two versions of a code-review prompt, on four scenarios
// with planted defects.
func Example() harness.Experiment {
	return load(input.Dir{FS: example, Path: "example"}, "labspec.yaml")
}

func load(dir input.Dir, file string) harness.Experiment {
	var config Config
	exp := failed(dir.Config(file, &config))
	if exp.Err == nil {
		if exp = build(config, dir); exp.Err != nil {
			exp.Err = fmt.Errorf("%s: %w", dir.Resolve(file), exp.Err)
		}
	}
	exp.Origin.Dir, exp.Origin.FS, exp.Origin.Config, exp.Origin.Source = dir.Path, dir.FS, file, name
	if dir.FS == nil {
		exp.Origin.Inputs = append(exp.Origin.Inputs, dir.Resolve(file))
	}
	return exp
}

func build(config Config, dir input.Dir) harness.Experiment {
	exp := failed(config.validate())
	if exp.Err != nil {
		return exp
	}
	files, home := reader{dir: dir}, workspace.In(dir.Path)
	c, err := files.comparison(config)
	if err == nil {
		err = c.planEpisodes(dir, home)
	}
	if exp.Err = err; err == nil {
		exp = harness.Experiment{Design: c.design(), Blocks: c.blocks, Invariants: c.invariants(), Prices: config.Prices,
			Environments: map[string]harness.OpenEnvironment{mcp.Name: mcp.Open(dir.Path)}}
		home.AddTo(&exp)
	}
	if dir.FS == nil {
		exp.Origin.Inputs = append(files.opened, home.Inputs()...)
	}
	return exp
}

func failed(err error) harness.Experiment {
	return harness.Experiment{Design: harness.Design{Experiment: name}, Err: err}
}
