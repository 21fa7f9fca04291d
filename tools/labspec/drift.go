package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/labspec/labspec/experiments/drift"
)

type driftCmd struct {
	Results []string `arg:"" optional:"" help:"Runs with episodes, or τ²-bench's results."`

	Out     string `required:"" placeholder:"DIR" help:"A new folder for index.html, the tables and the figures."`
	Window  int    `default:"10" help:"How many of the latest writes GD covers."`
	Match   string `default:"official" enum:"official,semantic" help:"How a write is matched: official or semantic."`
	Figures string `default:"svg" enum:"svg,png,none" help:"The figures' format: svg, png or none."`

	SkipFailed    bool `help:"Leave out writes whose result was an error."`
	ContextWindow int  `placeholder:"TOKENS" help:"List the dialogues whose prompts came within 10% of this size."`

	Domain     string `placeholder:"NAME" help:"The domain of files that name none, such as the first τ-bench's."`
	WriteTools string `placeholder:"FILE" help:"The write tools of other domains, as {\"DOMAIN\": [\"TOOL\"]}."`
	Fake       bool   `help:"Analyze generated dialogues, labelled simulated, in place of results."`
}

func (c *driftCmd) Help() string {
	return `GD is the share of an agent's recent write actions that match no gold action. docs/experiments.md has the
definitions. The official match is the run's or τ²-bench's own; semantic also forgives formatting and wrapped reads.

τ²-bench's results are files (JSON, or gzipped), folders in its folder format, or folders of either.`
}

func (c *driftCmd) Run(a *app) error {
	output := drift.Output{Dir: c.Out, Figures: c.Figures}
	if err := output.Check(); err != nil {
		return err
	}
	analysis, err := c.analyze(a)
	if err != nil {
		return err
	}
	if err := analysis.Write(a.ctx, output); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "%s\nOpen %s\n", analysis.Summary(), filepath.Join(c.Out, "index.html"))
	for _, warning := range analysis.Warnings {
		fmt.Fprintf(a.stderr, "warning: %s\n", warning.Message)
	}
	for _, result := range analysis.Results {
		for _, warning := range result.Warnings {
			fmt.Fprintf(a.stderr, "warning: %s: %s\n", result.Name, warning.Message)
		}
	}
	return nil
}

func (c *driftCmd) analyze(a *app) (*drift.Analysis, error) {
	options := drift.Options{
		Window: c.Window, Match: c.Match, SkipFailed: c.SkipFailed,
		Domain: c.Domain, WriteTools: c.WriteTools, ContextWindow: c.ContextWindow,
	}
	switch {
	case c.Window < 1: // To the package, 0 means the default.
		return nil, fmt.Errorf("--window is %d, want at least 1", c.Window)
	case c.Fake && len(c.Results) > 0:
		return nil, errors.New("--fake generates its own dialogues. Leave out either it or the results")
	case c.Fake:
		return drift.Fake{}.Analyze(a.ctx, options)
	case len(c.Results) == 0:
		return nil, errors.New("name a results file or folder, or pass --fake to try generated dialogues. " +
			"The folder of a run with episodes will do too")
	}
	return drift.Analyze(a.ctx, c.Results, options)
}
