package main

import (
	"fmt"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/internal/console"
)

type resumeCmd struct {
	Dir    string     `arg:"" help:"The run's folder. Its stored address or command must equal the current settings."`
	Fake   bool       `help:"Refuse unless the run is simulated. A simulated run resumes without it too."`
	Config nonEmpty   `placeholder:"FILE" help:"For a run that starts programs, and that you did not plan here: the config that it came from."`
	Reuse  []nonEmpty `placeholder:"RUN" sep:"none" help:"The new place of a run that this one reuses, if it was moved."`
	console.EndpointFlags
	Deviations console.DeviationFlags `embed:"" group:"Deviations (a run keeps those that it started with, and warns of any other)"`
}

func (c *resumeCmd) Run(a *app) error {
	asked, err := harness.DeviationsFromEnv(c.Deviations.Over(a.getenv))
	if err != nil {
		return err
	}
	var opts harness.Options
	next := sequel{dir: c.Dir, getenv: a.getenv, source: sourceArgs{Source: folderAsSource(c.Dir), Config: c.Config}, moved: paths(c.Reuse)}
	if folder, err := evidence.Open(c.Dir); err == nil { // Resume says what is wrong otherwise
		if opts, err = c.options(a, folder); err != nil {
			return err
		}
		if ignored, kept := differing(asked, folder.Setup.Protocol()); ignored.String() != "" {
			fmt.Fprintf(a.stderr, "labspec: warning: ignoring %s. A run keeps the settings that it started with: %s. To change them, start a new run.\n", ignored, kept)
		}
		if len(c.Reuse) > 0 && len(folder.Setup.Reuses) == 0 {
			return fmt.Errorf("%s reuses no run, and a resume cannot add one. To take replies from both: %s", c.Dir, next.reuseCommand(folder))
		}
		// Resume asks for a transport only once the folder has passed its audit and has something to send.
		transports, warn := opts.Transports, sync.OnceFunc(func() { next.warnOfWaste(a.stderr, folder) })
		opts.Transports = func(role string) (harness.Transport, error) {
			t, err := transports(role)
			if err == nil {
				warn()
			}
			return t, err
		}
	}
	opts.Reuse = next.moved
	judged := newRatings(c.Dir)
	summary, err := resumeWithCode(a.ctx, c.Dir, c.Config, a.attend(opts, judged))
	if err == nil && summary.Stop.Finished() && summary.Attempts+summary.Reused == 0 {
		fmt.Fprintln(a.stderr, "labspec: the run is finished, so nothing was sent.")
	}
	return a.conclude(next, judged, summary, err)
}

func (c *resumeCmd) options(a *app, folder *evidence.Folder) (harness.Options, error) {
	if c.Fake && folder.Manifest.Kind == evidence.KindLive {
		return harness.Options{}, fmt.Errorf("%s is a live run, which a simulated model cannot continue; leave out --fake to send the rest for real", c.Dir)
	}
	if isReplay(folder) {
		return harness.Options{}, fmt.Errorf("%s is a replay, which costs nothing to repeat; run it again into a new folder", c.Dir)
	}
	if weakness, simulated := weaknessOf(folder); simulated {
		return simulation(weakness), nil
	}
	return harness.Options{Transports: transport.ForResume(c.Over(a.getenv), folder.Setup.Targets)}, nil
}

// differing returns the deviations that a stored protocol does not have, and what it has instead.
func differing(asked harness.Deviations, stored harness.Protocol) (ignored, kept harness.Deviations) {
	if asked.Pause != nil && stored.Pause != nil && *asked.Pause != *stored.Pause {
		ignored.Pause, kept.Pause = asked.Pause, stored.Pause
	}
	if asked.Concurrency != 0 && asked.Concurrency != stored.Concurrency {
		ignored.Concurrency, kept.Concurrency = asked.Concurrency, stored.Concurrency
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
