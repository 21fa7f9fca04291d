package main

import (
	"cmp"
	"errors"
	"fmt"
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
	next := nextSteps{dir: string(c.Out), getenv: a.getenv, given: c.Over(a.getenv), source: c.sourceArgs}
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
	opts, err := c.options(a)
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
	next.ignoreMissing, next.details = opts.IgnoreMissing, c.Details
	same := ""
	if earlier := next.runs.runs; len(earlier) > 0 && len(opts.Reuse) == 0 && !c.Fresh {
		if same, err = opts.Continues(exp, earlier); err != nil {
			return err
		}
		opts.Reuse, opts.AutoReuse = earlier, true
	}
	judged := new(ratings)
	opts, leave := a.attend(opts, judged)
	var summary harness.Summary
	if same != "" {
		next.dir = same
		summary, err = harness.Resume(a.ctx, next.dir, opts.With(exp))
	} else {
		summary, err = harness.Run(a.ctx, exp, next.dir, opts)
	}
	leave()
	if same != "" && err == nil && summary.Stop.Finished() && summary.Attempts+summary.Reused+summary.Collected == 0 {
		fmt.Fprintf(a.stderr, "labspec: nothing has changed since %s, so nothing was sent. "+
			"To ask again, add --fresh.\n", text.Line(next.dir))
	}
	return a.conclude(next, judged, summary, err)
}

func (c *runCmd) options(a *app) (harness.Options, error) {
	if c.Weakness != "none" && !c.Fake {
		return harness.Options{}, errors.New("--weakness describes the simulated model; add --fake")
	}
	deviations, err := harness.DeviationsFromEnv(c.Deviations.Over(a.getenv))
	opts := harness.Options{Transports: transport.FromEnv(c.Over(a.getenv))}
	switch {
	case err != nil:
	case c.Replay != "":
		opts, err = fakes.Replay(c.Replay)
		deviations.Temperature = cmp.Or(deviations.Temperature, opts.Deviations.Temperature)
		deviations.MaxTokens = cmp.Or(deviations.MaxTokens, opts.Deviations.MaxTokens)
	case c.Fake:
		opts = simulation(c.Weakness)
	}
	opts.Deviations, opts.Reuse = deviations, append(opts.Reuse, c.runs(a.getenv)...)
	if err == nil {
		opts.IgnoreMissing, err = c.ignoresMissing(a.getenv)
	}
	if err == nil && opts.Clock == nil { // a rehearsal sends nothing, in batches or not
		opts.Batch, err = c.batches(a.getenv)
	}
	shard := cmp.Or(string(c.Shard), a.getenv("LABSPEC_SHARD"))
	if shard != "" && err == nil {
		err = opts.Shard.UnmarshalText([]byte(shard))
	}
	return opts, err
}

// weakModel records the weakness in the target, so that the evidence names it and a resume keeps it.
type weakModel struct{ fakes.Model }

const weakModelName = evidence.SimulatedModel + "-losing-the-middle"

func (weakModel) Target() harness.Target {
	return harness.Target{API: evidence.APISimulated, Model: weakModelName}
}

func simulation(weakness string) harness.Options {
	opts := harness.Options{Transports: harness.Use(fakes.Simulated()), Clock: fakes.NewClock()}
	if weakness == "middle" {
		opts.Transports = harness.Use(weakModel{fakes.LosingTheMiddle()})
	}
	return opts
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

// attend shows a run's progress and warnings until leave is called: on a terminal as a bar, and elsewhere as a log.
func (a *app) attend(opts harness.Options, judged *ratings) (_ harness.Options, leave func()) {
	var failures harness.FailureFilter
	showFailure := func(p harness.Progress) {
		if failures.Shows(p) {
			fmt.Fprintln(a.stderr, p)
		}
	}
	show, leave := harness.LogProgress(a.stderr), func() {}
	if a.terminal != nil {
		bar := console.StartBar(a.ctx, a.terminal)
		leave = bar.Stop
		show = func(p harness.Progress) {
			if p.Submitted != nil {
				fmt.Fprintln(a.stderr, p)
			}
			showFailure(p)
			bar.Update(p)
		}
	} else if opts.Clock != nil {
		show = showFailure // nobody waits for a simulated clock
	}
	opts.Abort, opts.Warn = a.abort, func(warning string) { a.warn(warning) }
	opts.Progress = func(p harness.Progress) {
		show(p)
		a.warn(judged.see(p)...)
	}
	return opts, leave
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.stderr, "labspec: warning:", text.Line(warning))
	}
}
