package main

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/internal/console"
)

type resumeCmd struct {
	runArg
	Fake   bool       `help:"Refuse unless the run is simulated. A simulated run resumes without it too."`
	Config nonEmpty   `placeholder:"FILE" help:"The config of a run that starts programs, if not planned here."`
	Reuse  []nonEmpty `placeholder:"RUN" sep:"none" help:"The new place of a reused run that was moved."`
	Batch  bool       `help:"Refuse unless the run is in batches. Such a run resumes without it too."`
	missingFlag
	detailsFlag

	console.EndpointFlags
	Deviations console.DeviationFlags `embed:"" group:"deviations"`
}

func (*resumeCmd) Help() string {
	return "The run's stored address or command must equal the current settings. " +
		"It keeps the deviations that it started with, and warns of any other."
}

func (c *resumeCmd) Run(a *app) error {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	asked, err := harness.OptionsFromEnv(c.Deviations.Variables().Getenv)
	if err != nil {
		return err
	}
	next := stepsAfter(dir)
	next.typed, next.source.Config, next.moved = c.Variables(), c.Config, paths(c.Reuse)
	next.ignoreMissing, next.details = asked.IgnoreMissing || c.IgnoreMissing, c.Details
	var opts harness.Options
	folder, err := evidence.Open(dir)
	if err == nil { // Resume says what is wrong otherwise
		if opts, err = c.options(a, folder, next); err != nil {
			return err
		}
		warnOfIgnored(a, asked.Deviations, folder.Setup)
	}
	opts.Reuse, opts.IgnoreMissing = next.moved, next.ignoreMissing
	opts, leave := a.attend(opts)
	summary, err := resumeWithCode(a.ctx, dir, c.Config, opts)
	leave()
	if errors.Is(err, harness.ErrOldFormat) {
		return fmt.Errorf("%w.\nTo go on: %s", err, next.rerunCommand(folder, harness.Rerun{Reuse: true}))
	}
	if err == nil && wasFinished(summary) {
		fmt.Fprintln(a.stderr, "labspec: the run is finished, so nothing was sent.")
	}
	return a.conclude(next, summary, err)
}

func (c *resumeCmd) options(a *app, folder *evidence.Folder, next nextSteps) (opts harness.Options, _ error) {
	switch {
	case c.Fake && (folder.Manifest.Kind == evidence.KindLive || folder.Manifest.Kind == evidence.KindRecorded):
		return opts, fmt.Errorf("%s is a %s run, which a simulated model cannot continue; "+
			"leave out --fake to send the rest for real", next.dir, folder.Manifest.Kind)
	case c.Batch && !folder.Setup.Batch:
		return opts, fmt.Errorf("%s began without --batch, and goes on as it began. To send the rest in batches: %s",
			next.dir, next.rerunCommand(folder, harness.Rerun{Reuse: true})+" --batch")
	case folder.Setup.IsReplay():
		return opts, fmt.Errorf("%s is a replay, which costs nothing to repeat; run it again into a new folder",
			next.dir)
	case len(c.Reuse) > 0 && len(folder.Setup.Reuses) == 0:
		return opts, fmt.Errorf("%s reuses no run, and a resume cannot add one. To take replies from both: %s",
			next.dir, next.rerunCommand(folder, harness.Rerun{Reuse: true}))
	}
	opts.Transports = transport.ForResume(c.Variables().Getenv, folder.Setup.Targets)
	if weakness, simulated := weaknessOf(folder); simulated {
		opts.Transports, opts.Clock = simulatedModel(weakness), fakes.NewClock()
	}
	// Resume asks for a transport only once the folder has passed its audit and has something to send.
	transports, warn := opts.Transports, sync.OnceFunc(func() { next.warnOfWaste(a.stderr, folder) })
	opts.Transports = func(role harness.Role) (harness.Transport, error) {
		t, err := transports(role)
		if err == nil {
			warn()
		}
		return t, err
	}
	return opts, nil
}

func warnOfIgnored(a *app, asked harness.Deviations, setup evidence.Setup) {
	stored := setup.Protocol()
	stored.MaxTokens = cmp.Or(stored.MaxTokens, setup.OutputLimits[evidence.RoleSubject])
	ignored, kept := differing(asked, stored)
	if ignored.String() != "" {
		a.warn(fmt.Sprintf("ignoring %s. A run keeps the settings that it started with: %s. "+
			"To change them, start a new run.", ignored, kept))
	}
}

// differing returns the deviations that a stored protocol does not have, and what it has instead.
func differing(asked harness.Deviations, stored harness.Protocol) (ignored, kept harness.Deviations) {
	if asked.Pause != nil && stored.Pause != nil && *asked.Pause != *stored.Pause {
		ignored.Pause, kept.Pause = asked.Pause, stored.Pause
	}
	concurrency := cmp.Or(stored.Concurrency, evidence.Auto)
	if asked.Concurrency != 0 && asked.Concurrency != concurrency {
		ignored.Concurrency, kept.Concurrency = asked.Concurrency, concurrency
	}
	if asked.Temperature != nil && stored.Temperature != nil && *asked.Temperature != *stored.Temperature {
		ignored.Temperature, kept.Temperature = asked.Temperature, stored.Temperature
	}
	if asked.MaxTokens != 0 && asked.MaxTokens != stored.MaxTokens {
		ignored.MaxTokens, kept.MaxTokens = asked.MaxTokens, stored.MaxTokens
	}
	if asked.Timeout != 0 && asked.Timeout != stored.Timeout {
		ignored.Timeout, kept.Timeout = asked.Timeout, stored.Timeout
	}
	return ignored, kept
}
