package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/report"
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
	exp := c.experiment()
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

type resumeCmd struct {
	Dir  string `arg:"" help:"The run's folder. Its stored address or command must equal the current settings."`
	Fake bool   `help:"Refuse unless the run is simulated. A simulated run resumes without it too."`
	endpointFlags
	Deviations deviationFlags `embed:"" group:"Deviations (a run keeps those that it started with, and warns of any other)"`
}

func (c *resumeCmd) Run(a *app) error {
	asked, err := harness.DeviationsFromEnv(c.Deviations.over(a.getenv))
	if err != nil {
		return err
	}
	var opts harness.Options
	if folder, err := evidence.Open(c.Dir); err == nil { // Resume says what is wrong otherwise
		if opts, err = c.options(a, folder); err != nil {
			return err
		}
		if ignored, kept := differing(asked, folder.Setup.Protocol()); ignored.String() != "" {
			fmt.Fprintf(a.stderr, "labspec: warning: ignoring %s. A run keeps the settings that it started with: %s. To change them, start a new run.\n", ignored, kept)
		}
	}
	summary, err := harness.Resume(a.ctx, c.Dir, a.attend(opts))
	if err == nil && summary.Stop == evidence.StopCompleted && summary.Attempts == 0 {
		fmt.Fprintln(a.stderr, "labspec: the run is finished, so nothing was sent.")
	}
	return a.conclude(c.Dir, summary, err)
}

func (c *resumeCmd) options(a *app, folder *evidence.Folder) (harness.Options, error) {
	if c.Fake && folder.Manifest.Kind == evidence.KindLive {
		return harness.Options{}, fmt.Errorf("%s is a live run, which a simulated model cannot continue; leave out --fake to send the rest for real", c.Dir)
	}
	for _, target := range folder.Setup.Targets {
		switch {
		case target.API == evidence.APIReplay:
			return harness.Options{}, fmt.Errorf("%s is a replay, which costs nothing to repeat; run it again into a new folder", c.Dir)
		case target.API == evidence.APISimulated && target.Model == weakModelName:
			return simulation("middle"), nil
		case target.API == evidence.APISimulated:
			return simulation("none"), nil
		}
	}
	return harness.Options{Transports: transport.ForResume(c.over(a.getenv), folder.Setup.Targets)}, nil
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
	return ignored, kept
}

// attend connects a run to the terminal. Progress shows every failure, and otherwise a line a second.
func (a *app) attend(opts harness.Options) harness.Options {
	var shown time.Time
	if opts.Clock != nil {
		shown = time.Now() // a simulated run is usually over before a line would help
	}
	opts.Abort = a.abort
	opts.Progress = func(p harness.Progress) {
		if p.Result.Class != evidence.ClassResponse || time.Since(shown) >= time.Second {
			shown = time.Now()
			fmt.Fprintln(a.stderr, p)
		}
	}
	return opts
}

// reportedJobs is the largest run that is audited and reported unasked. Running needs little memory
// and no second pass; a report holds every reply.
const reportedJobs = 2000

func (a *app) conclude(dir string, summary harness.Summary, err error) error {
	if summary.Stop == "" {
		return err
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

// resumeCommand spells out the address or command, which resume never takes from the folder, and
// any other setting that a variable of this shell would contradict.
func (a *app) resumeCommand(dir string) string {
	words := []string{program(), "resume", pathWord(dir)}
	folder, err := evidence.Open(dir)
	if err != nil {
		return strings.Join(words, " ")
	}
	for _, role := range []struct{ name, flag, variable string }{
		{evidence.RoleSubject, "--", "LABSPEC_"}, {evidence.RoleJudge, "--judge-", "LABSPEC_JUDGE_"},
	} {
		target := folder.Setup.Targets[role.name]
		switch {
		case target.BaseURL != "":
			words = append(words, role.flag+"api", shellWord(string(target.API)), role.flag+"base-url", shellWord(target.BaseURL))
		case len(target.Command) > 0:
			list, _ := json.Marshal(target.Command) // it was read from JSON
			words = append(words, role.flag+"api", "command", role.flag+"command", shellWord(string(list)))
		default:
			continue
		}
		for _, detail := range []struct{ flag, variable, stored string }{
			{"model", "MODEL", target.Model}, {"token-field", "TOKEN_FIELD", target.TokenField}, {"key-header", "KEY_HEADER", target.KeyHeader},
		} {
			if set := a.getenv(role.variable + detail.variable); set != "" && detail.stored != "" && set != detail.stored {
				words = append(words, role.flag+detail.flag, shellWord(detail.stored))
			}
		}
	}
	return strings.Join(words, " ")
}

// program is how this shell can start this binary again.
func program() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.Contains(os.Args[0], "go-build") { // go run does not keep it
		return "go run " + info.Path
	}
	self, _ := os.Executable()
	selfInfo, _ := os.Stat(self)
	for _, name := range []string{"labspec", os.Args[0]} {
		path, _ := exec.LookPath(name)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, selfInfo) {
			return shellWord(name)
		}
	}
	return shellWord(cmp.Or(self, "labspec"))
}

func pathWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path // not a flag
	}
	return shellWord(path)
}

var bareWord = regexp.MustCompile(`^[\pL\pN_./:=@%+,-]+$`)

func shellWord(text string) string {
	switch {
	case bareWord.MatchString(text):
		return text
	case runtime.GOOS == "windows":
		return `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
