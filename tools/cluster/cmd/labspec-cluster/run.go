package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/cluster/internal/submit"
	"github.com/labspec/labspec/tools/internal/console"
)

type runCmd struct {
	Prepared console.NonEmpty `arg:"" help:"A folder that labspec prepare wrote."`
	clusterFlags
	Shards int              `required:"" placeholder:"N" help:"${shards}"`
	Out    console.NonEmpty `required:"" placeholder:"DIR" help:"The folder for the merged run. It must be new."`
	Model  console.NonEmpty `placeholder:"NAME" help:"${model}"`
	Name   console.NonEmpty `placeholder:"NAME" help:"${name}"`
	Rerun  []int            `placeholder:"SHARD" help:"${rerun}"`
	Wait   time.Duration    `default:"1m" help:"${wait}"`

	Config       console.NonEmpty `group:"programs" xor:"config" placeholder:"FILE" help:"${config}"`
	Include      []string         `group:"programs" xor:"include" sep:"none" placeholder:"PATH" help:"${include}"`
	WithoutFiles bool             `group:"programs" xor:"config,include" help:"${noFiles}"`

	Deviations console.DeviationFlags `embed:"" group:"deviations"`
}

func (c *runCmd) Run(a *app) error {
	first := harness.Shard{Index: 1, Of: c.Shards}
	if _, err := first.MarshalText(); err != nil {
		return fmt.Errorf("--shards is %d; give 1 to 256, and at least as many as there are workers", c.Shards)
	}
	deviations, err := harness.DeviationsFromEnv(c.Deviations.Variables().Getenv)
	if err != nil {
		return err
	}
	// Only Ctrl-C halts the run. After any other signal, such as that of a closing terminal, it goes on unwatched.
	ctx, stop := signal.NotifyContext(a.ctx, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)
	return submit.Run(ctx, submit.Request{
		Server: c.server(), Store: string(c.Store),
		Prepared: string(c.Prepared), Out: string(c.Out), Name: string(c.Name),
		Shards: c.Shards, Deviations: deviations, Model: string(c.Model), Rerun: c.Rerun, Wait: c.Wait,
		Config: string(c.Config), Include: c.Include, WithoutFiles: c.WithoutFiles,
		Stdout: a.stdout, Stderr: a.stderr,
	})
}
