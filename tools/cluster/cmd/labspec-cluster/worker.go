package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/cluster/internal/work"
	"github.com/labspec/labspec/tools/internal/console"
	"github.com/labspec/labspec/tools/internal/source"
)

type workerCmd struct {
	clusterFlags
	Dir           console.NonEmpty `required:"" placeholder:"DIR" help:"${dir}"`
	Fake          bool             `help:"Use a simulated model and a virtual clock."`
	AllowPrograms bool             `help:"${allow}"`
	console.EndpointFlags
}

func (c *workerCmd) Run(a *app) error {
	opts := harness.Options{Transports: transport.FromEnv(c.Variables().Getenv)}
	if c.Fake {
		opts = harness.Options{Transports: harness.Use(fakes.Simulated()), Clock: fakes.NewClock()}
	}
	_, err := opts.Transports(harness.Role{Name: evidence.RoleSubject})
	if errors.Is(err, transport.ErrNoModel) {
		fmt.Fprintln(a.stderr, "labspec-cluster: warning: no model is named, so this worker takes only plans whose "+
			"config has models. To take others, set LABSPEC_MODEL (--model).")
	} else if err != nil {
		return err
	}
	if set, err := harness.DeviationsFromEnv(os.Getenv); err == nil && set.String() != "" {
		fmt.Fprintf(a.stderr, "labspec-cluster: warning: a worker ignores %s. "+
			"Every shard has the deviations that labspec-cluster run was given.\n", set)
	}
	a.ctx, opts.Abort = console.WatchSignals(a.ctx, a.stderr)
	return work.Serve(a.ctx, work.Config{
		Server: c.server(), Store: string(c.Store), Dir: string(c.Dir), Options: opts, Code: c.code, Log: a.stderr,
	})
}

// code starts the files that came with a plan only on the user's word, since no design hash covers a
// program's source. Without it, a design that the user has planned here runs with the files that are here.
func (c *workerCmd) code(plan *evidence.Folder, unpack work.Unpack) (harness.Experiment, error) {
	code := source.WithCode(harness.Experiment{})
	if c.AllowPrograms && unpack != nil {
		home, err := unpack()
		if err == nil {
			err = os.MkdirAll(home, 0o777) // it may have no file of its own
		}
		return source.WithPrograms(code, plan, home), err
	}
	home, err := source.HomeOf(plan, plan.Dir, "")
	if untrusted, ok := errors.AsType[source.UntrustedError](err); ok {
		remedy := "run labspec plan on its config on the worker's machine"
		if unpack != nil {
			remedy = "start the worker with --allow-programs, or " + remedy
		}
		return code, fmt.Errorf("the plan would start a program, which this worker's user has not allowed:\n  %s\n"+
			"If you trust it, %s", untrusted.Command, remedy)
	}
	if home != "" {
		code = source.WithPrograms(code, plan, home)
	}
	return code, err
}
