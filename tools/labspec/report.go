package main

import (
	"fmt"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/tools/labspec/internal/sheet"
)

type reportCmd struct {
	runArg
	Format report.Format `enum:"text,markdown,json,jsonl,csv,html" default:"text" help:"One of ${enum}."`
	Rows   *report.Rows  `enum:"attempts,jobs" placeholder:"attempts" help:"The rows of jsonl or csv: ${enum}."`
	Labels string        `placeholder:"sheet.csv" help:"A sheet from labspec label, filled in."`
}

func (*reportCmd) Help() string {
	return `Audits the folder, and writes nothing if the audit fails. markdown suits a pull request; jsonl
and csv have a row for each attempt or job; html is one file with charts and every prompt, reply and transcript.
Labels add the judge's agreement with them, and correct for its bias.

    labspec report runs/first --format html > report.html
    labspec report runs/first --format csv --rows jobs > jobs.csv`
}

func (c *reportCmd) Run(a *app) error {
	if c.Rows != nil && c.Format != report.JSONL && c.Format != report.CSV {
		return fmt.Errorf("--rows does not apply to the format %s; add --format jsonl or --format csv", c.Format)
	}
	run, err := c.open()
	if err != nil {
		return err
	}
	if c.Labels != "" {
		labels, err := sheet.Read(c.Labels)
		if err != nil {
			return err
		}
		return report.WriteLabelled(a.stdout, run, labels, c.Format)
	}
	if c.Rows != nil {
		return report.WriteRows(a.stdout, run, c.Format, *c.Rows)
	}
	if c.Format != report.Text && c.Format != report.JSON {
		return report.WriteRun(a.stdout, run, c.Format)
	}
	result, err := analysis.Of(run)
	if err != nil {
		return err
	}
	result.Commands = stepsAfter(run.Dir).settleDoubts(run.Folder, result)
	return report.WriteResult(a.stdout, run, result, c.Format)
}
