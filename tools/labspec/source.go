package main

import (
	"fmt"
	"os"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/experiments/tau2"
	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness"
)

type sourceArgs struct {
	Source string   `arg:"" help:"position, blindab, prompts, agent, window, tau2, or a prepared folder."`
	Config nonEmpty `placeholder:"FILE" help:"A YAML or JSON config; paths in it are relative to it. Without one, the shipped design is used. To run a prepared folder that starts programs: the config that it came from."`
}

// experiment is for the commands that send nothing.
func (s sourceArgs) experiment() harness.Experiment {
	exp := s.load()
	vouchFor(exp, "")
	return exp
}

func (s sourceArgs) load() harness.Experiment {
	exp := loadSource(s.Source, string(s.Config))
	if _, shipped := sources[s.Source]; shipped && s.Config == "" && shadows(exp, s.Source) {
		exp.Err = fmt.Errorf("%[1]s is both a shipped design and a folder here that was prepared with another; write ./%[1]s for the folder, or rename it", s.Source)
	}
	return exp
}

// shadows reports whether dir is a prepared folder whose design is not exp's.
func shadows(exp harness.Experiment, dir string) bool {
	folder, err := evidence.Open(dir)
	if err != nil || folder.Manifest.Kind != evidence.KindPrepared {
		return false
	}
	plan, err := harness.Inspect(exp)
	return err == nil && plan.DesignHash != folder.Manifest.DesignHash
}

var sources = map[string]struct {
	shipped func() harness.Experiment
	load    func(path string) harness.Experiment
}{
	"position": {func() harness.Experiment { return position.New(position.Config{}) }, position.Load},
	"blindab":  {blindab.Example, blindab.Load},
	"prompts":  {prompts.Example, prompts.Load},
	"agent":    {agent.Example, agent.Load},
	"window":   {func() harness.Experiment { return window.New(window.Config{}) }, window.Load},
	"tau2":     {func() harness.Experiment { return tau2.New(tau2.Config{}) }, tau2.Load},
}

// withCode adds the code that a stored plan may name, which its folder cannot hold. A plan uses only
// what it names, so every folder gets all of it. The code that starts programs is added apart, in trust.go.
func withCode(stored harness.Experiment) harness.Experiment {
	stored.Environments = window.New(window.Config{}).Environments
	return stored
}

func loadSource(name, configPath string) harness.Experiment {
	source, known := sources[name]
	info, err := os.Stat(name)
	switch {
	case known && configPath == "":
		return source.shipped()
	case known:
		return source.load(configPath)
	case err != nil:
		err = fmt.Errorf("%q is neither an experiment nor a folder; name position, blindab, prompts, agent, window, tau2 or a prepared folder", name)
	case !info.IsDir():
		err = fmt.Errorf("%s is a file; name its experiment first, as in: prompts --config %s", name, name)
	case configPath != "":
		err = fmt.Errorf("%s is a folder, whose plan is fixed; leave out --config, or name position, blindab, prompts, agent, window or tau2", name)
	default:
		return withoutPrograms(withCode(harness.Prepared(name)))
	}
	return harness.Experiment{Err: err}
}
