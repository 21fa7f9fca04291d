// Command labspec plans, runs, audits and reports LLM experiments.
//
// Usage:
//
//	labspec init DIR             write a draft: a config, labspec.yaml, and its cases
//	labspec run --fake           rehearse it on a simulated model, for nothing
//	labspec plan                 check it, and show its size and cost
//	labspec run --model NAME     run it; run again, it pays only for what is new
//	labspec view                 open the latest run's page
//	labspec freeze               fix the design, before you claim a result
//	labspec audit RUN            check anyone's evidence, offline
//
// The exit status is 0 when done, 1 if a check failed, 2 for bad usage or input, with nothing sent, and 3 if a run
// fell short. labspec --help lists every command, and docs/commands.md is the reference.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/tools/internal/console"
)

var sealArgument = regexp.MustCompile(`^(?:--seal=)?\s*[[:xdigit:]]{64}\s*$`)

const description = `labspec proves that a comparison is fair before money is spent, keeps to your cap,
and leaves evidence that a stranger can check.

Try it with no key and no network:

    labspec run position --fake

Exit status: 0 done; 1 a check failed; 2 bad usage or input, nothing sent;
3 the run fell short of its plan or of min_complete, or lost most ratings or its prompts; evidence intact.`

type commands struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Init    initCmd    `cmd:"" group:"Before spending" help:"Write a working experiment into your module."`
	Plan    planCmd    `cmd:"" group:"Before spending" help:"Check a design, and show its size, cost and duration."`
	Power   powerCmd   `cmd:"" group:"Before spending" help:"Estimate the chance that a design detects an effect."`
	Prepare prepareCmd `cmd:"" group:"Before spending" help:"Export every request to a folder, and send nothing."`
	Freeze  freezeCmd  `cmd:"" group:"Before spending" help:"Write a config's design to frozen/vN.json beside it."`

	Run    runCmd    `cmd:"" group:"Running" help:"Run the folder's config, and pay only for what is new."`
	Resume resumeCmd `cmd:"" group:"Running" help:"Continue a stopped or killed run, and pay for no reply twice."`
	Status statusCmd `cmd:"" group:"Running" help:"Show how far a run is, also while it goes on."`
	Merge  mergeCmd  `cmd:"" group:"Running" help:"Audit the shards of a run, and join them into one folder."`

	Audit   auditCmd   `cmd:"" group:"Evidence" help:"Recompute a folder offline, and say whether it is consistent."`
	Report  reportCmd  `cmd:"" group:"Evidence" help:"Audit a run and print its results."`
	View    viewCmd    `cmd:"" group:"Evidence" help:"Write a run's page, and open it in the browser."`
	Label   labelCmd   `cmd:"" group:"Evidence" help:"Draw a blind sample of a judge's work, for a person to rate."`
	Compare compareCmd `cmd:"" group:"Evidence" help:"Pair two runs, and check for a regression."`
	Index   indexCmd   `cmd:"" group:"Evidence" help:"Audit a folder of runs, and write a site with their trends."`
	Drift   driftCmd   `cmd:"" group:"Evidence" help:"Show at which step an agent left the path, in runs or results."`
	Gate    gateCmd    `cmd:"" group:"Evidence" help:"Fail if a frozen design or a run has changed since a git ref."`

	Completion completionCmd `cmd:"" help:"Print the line that has your shell complete labspec's words."`
}

// An app is what a command may use of the process.
type app struct {
	// ctx ends at the first Ctrl-C, and abort closes at the second.
	ctx            context.Context
	abort          <-chan struct{}
	stdout, stderr io.Writer
	// terminal is nil unless standard error is one.
	terminal *console.Terminal
	// opener audits each folder once, however many runs reuse it.
	opener audit.Opener
}

func main() {
	a := &app{ctx: context.Background(), stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(os.Args[1:]))
}

func (a *app) run(args []string) int {
	if line := os.Getenv("COMP_LINE"); line != "" {
		complete(a.stdout, line)
		return 0
	}
	a.terminal = console.TerminalOn(a.stderr)
	if a.terminal != nil {
		a.stderr = a.terminal
	}
	a.stderr = console.HideKeys(a.stderr, args)
	command, status := console.Parse(&commands{}, args, kong.Name("labspec"), kong.Description(description),
		kong.Writers(a.stdout, a.stderr), kong.Vars{"version": version()})
	if command == nil {
		return status
	}
	switch command.Selected().Name {
	case "run", "resume", "prepare", "drift", "index", "init", "gate":
		a.ctx, a.abort = console.WatchSignals(a.ctx, a.stderr)
	case "audit": // which lists its failures on standard output
		a.stdout = console.HideKeys(a.stdout, slices.DeleteFunc(slices.Clone(args), sealArgument.MatchString))
	}
	err := command.Run(a)
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) && console.ExitStatus(err) == console.ExitBadInput {
		err = stoppedEarly(errors.New("interrupted; nothing was sent"))
	}
	console.PrintError(a.stderr, "labspec", err)
	return console.ExitStatus(err)
}

func checkFailed(err error) error  { return console.WithStatus(console.ExitCheckFailed, err) }
func stoppedEarly(err error) error { return console.WithStatus(console.ExitStoppedEarly, err) }

// release is set by make dist.
var release string

func version() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("labspec %s (evidence format %d and earlier, %s)",
		cmp.Or(name, "(devel)"), evidence.Format, runtime.Version())
}
