package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/internal/console"
	"github.com/labspec/labspec/tools/internal/source"
)

type runCmd struct {
	sourceArgs
	Out      nonEmpty `placeholder:"DIR" help:"A new folder for the evidence. By default, one under runs/."`
	Fake     bool     `xor:"simulated" help:"Use a simulated model and a virtual clock."`
	Weakness string   `enum:"none,middle" default:"none" help:"With --fake: middle loses the middle of each prompt."`
	Replay   string   `xor:"simulated" placeholder:"RUN" help:"Serve a recorded run's replies, and send nothing."`
	Shard    nonEmpty `placeholder:"2/4" help:"Run only this part of the cases (also LABSPEC_SHARD)."`
	batchFlag
	reuseFlags
	missingFlag
	detailsFlag

	console.EndpointFlags
	Deviations console.DeviationFlags `embed:"" group:"deviations"`
}

func (*runCmd) Help() string {
	return `Without --out, the run goes under runs/ beside the config. Run again, it goes on after a stop, fills gaps,
and pays only for what an edit changed. A service or a command is asked again, unless it has the same version.

--reuse takes every reply that an earlier run has for the same request, in place of those under runs/. It may be
repeated, and LABSPEC_REUSE is a list like PATH. A --replay counts as simulated, so to score a run again, use --reuse.

A shard has its share of each budget, cap and rate, and labspec merge joins the shards.

Paths in a config are relative to it. The shipped design of prompts, agent or blindab is an example, which a live run
refuses. A prepared folder that starts programs needs the --config that it came from.`
}

func (c *runCmd) Run(a *app) error {
	next := nextSteps{dir: string(c.Out), typed: c.typed(), source: c.sourceArgs, details: c.Details}
	if c.Out == "" {
		next.runs = c.runsFolder()
	}
	if next.runs.dir != "" {
		next.dir = next.runs.newRun()
	}
	exp := c.runnable(next.dir)
	if exp.Err != nil {
		return exp.Err
	}
	opts, err := c.options(next.runs.runs)
	if err != nil {
		return err
	}
	if err := source.CheckLive(c.Source, string(c.Config)); err != nil && opts.Clock == nil {
		return err
	}
	switch {
	case next.runs.dir != "" && opts.Shard.Of > 0:
		return errors.New("each shard needs a folder of its own; add --out DIR")
	case next.dir == "" && opts.Clock == nil:
		return errors.New("a live run with no config needs a folder for its evidence; add --out DIR")
	case next.dir == "":
		parent, err := os.MkdirTemp("", "labspec-")
		if err != nil {
			return fmt.Errorf("%w; add --out DIR", err)
		}
		defer func() { _ = os.Remove(parent) }() // only if the run left it empty
		next.dir = filepath.Join(parent, exp.Design.Experiment)
	}
	next.ignoreMissing = opts.IgnoreMissing
	opts.Opener = &a.opener
	opts, leave := a.attend(opts)
	summary, err := harness.Run(a.ctx, exp, next.dir, opts)
	leave()
	next.dir = cmp.Or(summary.Dir, next.dir)
	if summary.Dir != "" && err == nil && wasFinished(summary) {
		fmt.Fprintf(a.stderr, "labspec: nothing has changed since %s, so nothing was sent. "+
			"To ask again, add --fresh.\n", text.Line(next.dir))
	}
	return a.conclude(next, summary, err)
}

// wasFinished is true of a resume that found nothing to do.
func wasFinished(s harness.Summary) bool {
	return s.Stop.Finished() && s.Attempts+s.Reused+s.Collected == 0
}

func (c *runCmd) typed() console.Variables {
	flags := c.Variables()
	maps.Copy(flags, c.Deviations.Variables())
	flags["LABSPEC_SHARD"] = string(c.Shard)
	return flags
}

func (c *runCmd) options(earlier []string) (harness.Options, error) {
	if c.Weakness != "none" && !c.Fake {
		return harness.Options{}, errors.New("--weakness describes the simulated model; add --fake")
	}
	getenv := c.typed().Getenv
	opts, err := harness.OptionsFromEnv(getenv)
	if err != nil {
		return opts, err
	}
	opts.IgnoreMissing = opts.IgnoreMissing || c.IgnoreMissing
	opts.Batch = (opts.Batch || c.Batch) && !c.Fake && c.Replay == "" // a rehearsal sends nothing, in batches or not
	opts.Transports = transport.FromEnv(getenv)
	if c.Fake {
		opts.Transports, opts.Clock = simulatedModel(c.Weakness), fakes.NewClock()
	}
	if c.Replay == "" {
		c.addTo(&opts, earlier)
		return opts, nil
	}
	c.addTo(&opts, nil)
	replay, err := fakes.Replay(c.Replay)
	opts.Transports, opts.Clock, opts.Reuse = replay.Transports, replay.Clock, append(replay.Reuse, opts.Reuse...)
	opts.Deviations.Temperature = cmp.Or(opts.Deviations.Temperature, replay.Deviations.Temperature)
	opts.Deviations.MaxTokens = cmp.Or(opts.Deviations.MaxTokens, replay.Deviations.MaxTokens)
	return opts, err
}

// weakModel records the weakness in the target, so that the evidence names it and a resume keeps it.
type weakModel struct{ fakes.Model }

const weakModelName = evidence.SimulatedModel + "-losing-the-middle"

func (weakModel) Target() harness.Target {
	return harness.Target{API: evidence.APISimulated, Model: weakModelName}
}

func simulatedModel(weakness string) harness.Transports {
	if weakness == "middle" {
		return harness.Use(weakModel{fakes.LosingTheMiddle()})
	}
	return harness.Use(fakes.Simulated())
}

// weaknessOf returns the weakness of a run's simulated model, if it had such a model.
func weaknessOf(folder *evidence.Folder) (weakness string, simulated bool) {
	for _, target := range folder.Setup.Targets {
		if target.API == evidence.APISimulated && target.Model == weakModelName {
			return "middle", true
		}
		simulated = simulated || target.API == evidence.APISimulated
	}
	return "none", simulated
}
