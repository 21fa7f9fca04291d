package main

import "github.com/labspec/labspec/evidence/report"

type compareCmd struct {
	First  string        `arg:"" help:"The folder of one run: A."`
	Second string        `arg:"" help:"The folder of another run of the same design: B."`
	Format report.Format `enum:"text,markdown,json,csv,html" default:"text" help:"One of ${enum}."`
}

func (*compareCmd) Help() string {
	return `Audits both runs, pairs the blocks that are complete in both, and gives B minus A under each
condition, for each score. Different designs are refused, and so is a simulated run beside a
live one.

    labspec compare runs/small-model runs/large-model`
}

func (c *compareCmd) Run(a *app) error { return report.Compare(a.stdout, c.First, c.Second, c.Format) }
