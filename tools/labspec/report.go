package main

import "github.com/labspec/labspec/evidence/report"

type reportCmd struct {
	Dir    string        `arg:"" help:"The folder of a run."`
	Format report.Format `enum:"text,markdown,json,jsonl,csv,html" default:"text" help:"One of ${enum}."`
}

func (*reportCmd) Help() string {
	return `Audits the folder, and writes nothing if the audit fails. markdown suits a pull request; jsonl
and csv have a row for each attempt; html is one file with a chart and every prompt and reply.

    labspec report runs/first --format html > report.html`
}

func (c *reportCmd) Run(a *app) error { return report.Write(a.stdout, c.Dir, c.Format) }
