package main

import "github.com/labspec/labspec/harness"

type mergeCmd struct {
	Shards []string `arg:"" name:"run" help:"The folder of each shard, in any order."`
	Out    string   `required:"" placeholder:"DIR" help:"The folder for the merged run. It must be new."`
}

func (c *mergeCmd) Run(a *app) error {
	summary, err := harness.Merge(c.Out, c.Shards...)
	return a.conclude(stepsAfter(c.Out), summary, err)
}
