package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

type runCmd struct {
	sourceArgs
	Out      string `placeholder:"DIR" help:"The folder for the evidence. It must be new. A simulated run defaults to a temporary one."`
	Fake     bool   `xor:"simulated" help:"Use a simulated model and a virtual clock."`
	Weakness string `enum:"none,middle" default:"none" help:"With --fake: middle makes the model lose the middle of a prompt."`
	Replay   string `xor:"simulated" placeholder:"RUN" help:"Serve the replies of a recorded run, to try a changed scorer or analysis at no cost."`

	endpointFlags
	Deviations deviationFlags `embed:"" group:"Deviations from the design (recorded, and shown by every report; also LABSPEC_PAUSE and so on)"`
}

func (c *runCmd) Run(a *app) error {
	exp := c.runnable(c.Out)
	if exp.Err != nil {
		return exp.Err
	}
	opts, err := c.options(a)
	if err != nil {
		return err
	}
	if c.Out == "" {
		if opts.Clock == nil {
			return errors.New("a live run needs a folder for its evidence; add --out DIR")
		}
		parent, err := os.MkdirTemp("", "labspec-")
		if err != nil {
			return fmt.Errorf("%w; add --out DIR", err)
		}
		defer func() { _ = os.Remove(parent) }() // only if the run left it empty
		c.Out = filepath.Join(parent, exp.Design.Experiment)
	}
	if a.getenv("GOGC") == "" {
		debug.SetGCPercent(300) // a run keeps so little that the default would collect every few dozen requests
	}
	summary, err := harness.Run(a.ctx, exp, c.Out, a.attend(opts))
	return a.conclude(c.Out, summary, err)
}

func (c *runCmd) options(a *app) (harness.Options, error) {
	if c.Weakness != "none" && !c.Fake {
		return harness.Options{}, errors.New("--weakness describes the simulated model; add --fake")
	}
	deviations, err := harness.DeviationsFromEnv(c.Deviations.over(a.getenv))
	opts := harness.Options{Transports: transport.FromEnv(c.over(a.getenv))}
	switch {
	case err != nil:
	case c.Replay != "":
		opts, err = fakes.Replay(c.Replay)
		deviations.Temperature = cmp.Or(deviations.Temperature, opts.Deviations.Temperature)
		deviations.MaxTokens = cmp.Or(deviations.MaxTokens, opts.Deviations.MaxTokens)
	case c.Fake:
		opts = simulation(c.Weakness)
	}
	opts.Deviations = deviations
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

// attend connects a run to the terminal. Progress shows every failure, and otherwise a line a second.
func (a *app) attend(opts harness.Options) harness.Options {
	var shown time.Time
	if opts.Clock != nil {
		shown = time.Now() // a simulated run is usually over before a line would help
	}
	opts.Abort, opts.Warn = a.abort, func(warning string) { a.warn(warning) }
	opts.Progress = func(p harness.Progress) {
		if p.Result.Class != evidence.ClassResponse || time.Since(shown) >= time.Second {
			shown = time.Now()
			fmt.Fprintln(a.stderr, p)
		}
	}
	return opts
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.stderr, "labspec: warning:", text.Line(warning))
	}
}

// reportedJobs is the largest run that is audited and reported unasked. Running needs little memory
// and no second pass; a report holds every reply.
const reportedJobs = 2000

func (a *app) conclude(dir string, summary harness.Summary, err error) error {
	if summary.Stop == "" {
		return err
	}
	if errors.Is(err, harness.ErrFolderMoved) { // whatever is at dir now is not this run
		return statusError{err, exitStoppedEarly}
	}
	var out bytes.Buffer
	if summary.Planned > reportedJobs || a.aborted() {
		fmt.Fprintf(&out, "Stopped as %s after %d attempts; %d of %d jobs not run.\nFor the results: %s report %s\n",
			summary.Stop, summary.Attempts, summary.NotRun, summary.Planned, program(), pathWord(dir))
	} else if reportErr := report.Write(&out, dir, report.Text); reportErr != nil && summary.Stop == evidence.StopCompleted {
		return checkFailed(reportErr)
	} else if reportErr != nil {
		err = errors.Join(err, reportErr)
	}
	fmt.Fprintf(&out, "\nEvidence: %s\n", dir)
	// The exit status is the run's: a script must not pay again because the terminal had gone.
	if _, writeErr := out.WriteTo(a.stdout); writeErr != nil {
		fmt.Fprintf(a.stderr, "labspec: warning: %v. For the results: %s report %s\n", writeErr, program(), pathWord(dir))
	}
	if summary.Stop == evidence.StopCompleted {
		return err
	}

	why := strings.TrimSuffix(fmt.Sprintf("the run stopped as %s with %d jobs not run: %s", summary.Stop, summary.NotRun, summary.Cause), ": ")
	next := "To go on: " + a.resumeCommand(dir)
	if summary.Stop == evidence.StopBudget {
		next = "The budget is spent, so this would send nothing: " + a.resumeCommand(dir)
	}
	return statusError{errors.Join(errors.New(why), err, errors.New(next)), exitStoppedEarly}
}

func (a *app) aborted() bool {
	select {
	case <-a.abort:
		return true
	default:
		return false
	}
}
