// Package source finds the experiment that a command names, and gives a stored plan the code that its user trusts it
// with.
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
	_ "github.com/labspec/labspec/harness/input/parquet" // the commands read every format of cases
	_ "github.com/labspec/labspec/harness/input/xlsx"
)

// An experiment has a shipped design, and loads others from configs.
type experiment struct {
	shipped func() harness.Experiment
	load    func(path string) harness.Experiment
	// isExample says that the shipped design only shows how to write a config. Any other is what the name stands for.
	isExample bool
}

// withShipped takes an experiment's New, whose zero Config is the shipped design, and its Load.
func withShipped[Config any](build func(Config) harness.Experiment, load func(string) harness.Experiment) experiment {
	var zero Config
	return experiment{shipped: func() harness.Experiment { return build(zero) }, load: load}
}

func (e experiment) asExample() experiment {
	e.isExample = true
	return e
}

var sources = map[string]experiment{
	"position": withShipped(position.New, position.Load),
	"blindab":  withShipped(blindab.New, blindab.Load).asExample(),
	"prompts":  withShipped(prompts.New, prompts.Load).asExample(),
	"agent":    withShipped(agent.New, agent.Load).asExample(),
	"window":   withShipped(window.New, window.Load),
	"tau2":     {shipped: tau2.Shipped, load: tau2.Load},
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

// IsExample reports whether [Load] would return a shipped example, which its user may not have meant.
func IsExample(name, configPath string) bool { return sources[name].isExample && configPath == "" }

// CheckLive refuses to send a shipped example to a live model, as a forgotten --config would.
func CheckLive(name, configPath string) error {
	if !IsExample(name, configPath) {
		return nil
	}
	return fmt.Errorf("no config is named, so nothing was sent; add --config FILE. "+
		"To try the shipped example, add --fake. To send it to your model, run the folder that this writes: "+
		"labspec prepare %[1]s --out %[1]s-example", name)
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
	case err != nil || !info.IsDir():
		err = fmt.Errorf("there is no %q; "+
			"name a config's file, position, blindab, prompts, agent, window, tau2 or a prepared folder", name)
	case configPath != "":
		err = fmt.Errorf("%s is a folder, whose plan is fixed; "+
			"leave out --config, or name position, blindab, prompts, agent, window or tau2", name)
	default:
		return withoutPrograms(WithCode(harness.Prepared(name)))
	}
	return harness.Experiment{Err: err}
}
