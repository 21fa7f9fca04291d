// Package extension is how experiments/agent builds on experiments/prompts, which has the cases, the
// conditions, the scores and the judge of both. It also loads the config files of other experiments.
package extension

import (
	"fmt"
	"path/filepath"

	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Episodes turns the jobs of a comparison of prompts into dialogues.
type Episodes struct {
	// Origin says where the config's files are.
	Origin harness.Origin
	// Complete makes a job an episode. condition counts the config's conditions from 0.
	Complete func(c input.Case, condition int, job *harness.Job) error
	// Texts are the templates that Complete fills. Each case must have their fields.
	Texts []Text
	// UserOpens says that a simulated user can speak first, so a condition needs no user message.
	UserOpens bool
	// Calls returns the expected calls that a field holds, as a score takes them.
	Calls func(c input.Case, field string) (string, error)
	// Judged returns the parts that show an episode to a judge. Each that has a Label is given its Output.
	Judged func(state bool) []harness.Part
}

// A Text is a template, and its name in messages and in the frozen design.
type Text struct {
	Name string
	template.Template
}

// File is the origin of a config on disk.
func File(path string) harness.Origin {
	return harness.Origin{Dir: filepath.Dir(path), Config: filepath.Base(path)}
}

// Files returns the folder to which an origin's paths are relative.
func Files(origin harness.Origin) input.Dir { return input.Dir{FS: origin.FS, Path: origin.Dir} }

// Load reads the origin's config and builds it. An error names the file.
func Load[Config any](source string, origin harness.Origin, build func(Config, harness.Origin) harness.Experiment) harness.Experiment {
	origin.Source = source
	files := Files(origin)
	if origin.FS == nil {
		origin.Inputs = []string{files.Resolve(origin.Config)}
	}
	var config Config
	if err := files.Config(origin.Config, &config); err != nil {
		return harness.Experiment{Design: harness.Design{Experiment: source}, Origin: origin, Err: err}
	}
	exp := build(config, origin)
	if exp.Err != nil {
		exp.Err = fmt.Errorf("%s: %w", files.Resolve(origin.Config), exp.Err)
	}
	return exp
}
