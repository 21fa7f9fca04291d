// Command labspec-cluster runs a prepared plan in shards, on workers that Temporal coordinates.
//
// Usage:
//
//	labspec-cluster worker --address HOST:PORT --store URL --dir DIR --model NAME
//	labspec-cluster run PREPARED --address HOST:PORT --store URL --shards N --out DIR
//
// Start a worker on each machine, and run a folder that labspec prepare wrote. Repeat that command to pick the run
// up again. docs/cluster.md is the guide.
package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/tools/cluster/internal/flow"
	"github.com/labspec/labspec/tools/internal/console"
)

const description = `labspec-cluster spreads a prepared plan over many machines, and leaves one merged, audited folder.

Temporal's namespace, TLS and key come from its own variables, such as TEMPORAL_NAMESPACE.

Exit status: 0 done; 1 a check failed; 2 bad usage or input, nothing sent;
3 the run is short of its plan or of min_complete, evidence intact.`

type commands struct {
	Run    runCmd    `cmd:"" help:"Submit a prepared plan or pick it up again, show progress, and merge its shards."`
	Worker workerCmd `cmd:"" help:"Run shards, one at a time, with this machine's keys."`
}

type clusterFlags struct {
	Address console.NonEmpty `required:"" placeholder:"HOST:PORT" help:"The Temporal server."`
	Store   console.NonEmpty `required:"" placeholder:"URL" help:"${store}"`
	Queue   console.NonEmpty `default:"labspec" help:"The group of workers. Give each model its own."`
}

// longHelp has the texts that do not fit beside their flags.
var longHelp = kong.Vars{
	"store": "Where plans, workspaces and evidence travel: file:///shared/folder or s3://bucket. " +
		"For an S3 server other than Amazon's, add ?endpoint=URL&use_path_style=true&region=local.",
	"shards": "The number of parts. Each gets its share of every budget, cap and rate.",
	"model":  "Let only workers with this model take part. By default the first worker to answer decides.",
	"name": "The run's name in Temporal and the store. " +
		"By default it follows from the prepared folder and the full path of --out.",
	"rerun":   "Give this shard to another worker, if its own does not answer. It pays again for what was not saved.",
	"wait":    "How long to wait, once nothing runs, for a worker that is missing or has refused.",
	"config":  "The config that it came from, if you did not prepare it here.",
	"include": "Also send this file or folder, such as a module that the program imports. May be repeated.",
	"noFiles": "Send no files. Only workers that have the experiment themselves can take part.",
	"dir":     "The worker's own folder. Started there again, it resumes its shards.",
	"allow": "Start the programs that come with a submitted plan. " +
		"Whoever can write to the store can then run code as you.",
}

var groups = kong.Groups{
	"programs":   "A plan that starts programs",
	"deviations": "Deviations from the design, for every shard (also LABSPEC_PAUSE and so on)",
}

func (f clusterFlags) server() flow.Server {
	return flow.Server{Address: string(f.Address), Queue: string(f.Queue)}
}

// An app is what a command may use of the process.
type app struct {
	ctx            context.Context
	stdout, stderr io.Writer
}

func main() {
	a := &app{ctx: context.Background(), stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(os.Args[1:]))
}

func (a *app) run(args []string) int {
	a.stderr = console.HideKeys(a.stderr, args)
	command, status := console.Parse(&commands{}, args, longHelp, groups,
		kong.Name("labspec-cluster"), kong.Description(description), kong.Writers(a.stdout, a.stderr))
	if command == nil {
		return status
	}
	err := command.Run(a)
	if err == nil {
		return 0
	}
	console.PrintError(a.stderr, "labspec-cluster", err)
	if errors.Is(err, context.Canceled) {
		return console.ExitStoppedEarly
	}
	return console.ExitStatus(err)
}
