// Command labspec-cluster runs a prepared plan in shards, on workers that Temporal coordinates. See docs/cluster.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/cluster/internal/flow"
	"github.com/labspec/labspec/tools/cluster/internal/submit"
	"github.com/labspec/labspec/tools/internal/console"
)

const description = `labspec-cluster spreads a prepared plan over many machines, and leaves one merged, audited folder.

Temporal's namespace, TLS and key come from its own variables, such as TEMPORAL_NAMESPACE.

Exit status: 0 done; 1 a check failed; 2 bad usage or input, nothing sent; 3 the run is short of its plan or of min_complete, evidence intact.`

type commands struct {
	Run    runCmd    `cmd:"" help:"Submit a prepared plan, show its progress, and merge its shards. Repeat the command to pick the run up."`
	Worker workerCmd `cmd:"" help:"Run shards, one at a time, with this machine's keys."`
}

type clusterFlags struct {
	Address console.NonEmpty `required:"" placeholder:"HOST:PORT" help:"The Temporal server."`
	Store   console.NonEmpty `required:"" placeholder:"URL" help:"Where plans, workspaces and evidence travel: file:///shared/folder or s3://bucket."`
	Queue   console.NonEmpty `default:"labspec" help:"The group of workers. Give each model its own."`
}

func (f clusterFlags) server() flow.Server {
	return flow.Server{Address: string(f.Address), Queue: string(f.Queue)}
}

// An app is what a command may use of the process.
type app struct {
	ctx            context.Context
	getenv         func(string) string
	stdout, stderr io.Writer
}

func main() {
	a := &app{ctx: context.Background(), getenv: os.Getenv, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(os.Args[1:]))
}

func (a *app) run(args []string) int {
	if err := console.RefuseKeys(args); err != nil {
		fmt.Fprintln(a.stderr, "labspec-cluster:", err)
		return console.ExitBadInput
	}
	a.stderr = console.HideKeys(a.stderr, args)
	helped := false
	parser := kong.Must(&commands{}, kong.Name("labspec-cluster"), kong.Description(description), kong.Writers(a.stdout, a.stderr),
		kong.Exit(func(int) { helped = true }), kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))
	if len(args) == 0 {
		parser.Stdout = a.stderr
		_, _ = parser.Parse([]string{"--help"})
		return console.ExitBadInput
	}
	if args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(a.stderr, "labspec-cluster: %s\nSee labspec-cluster --help, or labspec-cluster COMMAND --help.\n", text.Lines(console.UsageError(err, args)))
		return console.ExitBadInput
	}
	if err = command.Run(a); err == nil {
		return 0
	}
	fmt.Fprintln(a.stderr, "labspec-cluster:", text.Lines(err.Error()))
	switch {
	case errors.As(err, new(*audit.Error)), errors.As(err, new(*harness.CheckError)):
		return console.ExitCheckFailed
	case errors.As(err, new(submit.ShortError)), errors.Is(err, context.Canceled):
		return console.ExitStoppedEarly
	}
	return console.ExitBadInput
}
