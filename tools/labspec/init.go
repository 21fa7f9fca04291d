package main

import (
	"fmt"
	"path/filepath"

	"github.com/labspec/labspec/tools/labspec/internal/gate"
	"github.com/labspec/labspec/tools/labspec/internal/scaffold"
)

type initCmd struct {
	Dir  string `arg:"" help:"The experiment's folder, in your Go module. Outside one, it becomes a module."`
	From string `placeholder:"CLONE" help:"Your clone of labspec. By default: the one in go.mod, the one you are in, or the one this command was built from."`
}

func (c *initCmd) Help() string {
	return "It writes a config, its cases, an offline and a live suite, the frozen design and a CI workflow, and overwrites nothing. docs/tutorial.md goes on from there."
}

func (c *initCmd) Run(a *app) error {
	result, err := scaffold.Init(a.ctx, scaffold.Options{Dir: c.Dir, From: c.From})
	if err != nil {
		return err
	}
	for _, path := range result.Created {
		fmt.Fprintln(a.stdout, "created", gate.Nearest(path))
	}
	for _, path := range result.Updated {
		fmt.Fprintln(a.stdout, "updated", gate.Nearest(path))
	}
	for _, note := range result.Notes {
		fmt.Fprintln(a.stderr, "note:", note)
	}
	fmt.Fprintf(a.stdout, "\nNext, in %s:\n  go test ./...\n  labspec run prompts --config %s --fake --out %s\n  labspec report %[3]s\n",
		gate.Nearest(result.Dir), scaffold.ConfigName, filepath.Join("runs", "try"))
	return nil
}
