// Package source finds the experiment that a command names, and gives a stored plan the code that its user trusts it with.
package source

import (
	"fmt"
	"os"

	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/experiments/tau2"
	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness"
)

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

// WithCode adds the code that a stored plan may name, which its folder cannot hold. A plan uses only
// what it names, so every folder gets all of it. The code that starts programs is added apart, in trust.go.
func WithCode(stored harness.Experiment) harness.Experiment {
	stored.Environments = window.New(window.Config{}).Environments
	return stored
}

// Shipped reports whether name is that of an experiment.
func Shipped(name string) bool {
	_, shipped := sources[name]
	return shipped
}

// Load returns a shipped design, that of a config, or a stored plan, which is only to be read.
func Load(name, configPath string) harness.Experiment {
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
		return withoutPrograms(WithCode(harness.Prepared(name)))
	}
	return harness.Experiment{Err: err}
}
