package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
)

type indexCmd struct {
	Folder string   `arg:"" default:"runs" help:"A folder that holds runs, at any depth. By default, runs."`
	Out    nonEmpty `required:"" placeholder:"DIR" help:"The folder for the site. An earlier one there is replaced."`
}

func (c *indexCmd) Help() string {
	return `The site is static and works offline. It holds every prompt and reply. A run that fails its audit
is listed as such, and makes the exit status 1.`
}

func (c *indexCmd) Run(a *app) error {
	audits, err := report.WriteSite(a.ctx, c.Folder, string(c.Out))
	if errors.Is(err, context.Canceled) {
		return stoppedEarly(fmt.Errorf("interrupted; the site in %s is as it was", c.Out))
	}
	if err != nil {
		return err
	}
	failed := 0
	for _, audited := range audits {
		if !audited.OK {
			failed++
			fmt.Fprintf(a.stdout, "FAILED: %s: %s\n", text.Line(audited.Dir), audited.Problems[0])
		}
	}
	fmt.Fprintf(a.stdout, "%s audited: %s passed, %s failed.\n",
		text.Count(len(audits), "folder"), text.Thousands(len(audits)-failed), text.Thousands(failed))
	fmt.Fprintln(a.stdout, "Open", text.Line(filepath.Join(string(c.Out), "index.html")))
	if failed > 0 {
		return checkFailed(fmt.Errorf("the site shows no results for %s whose evidence is not consistent; "+
			"restore each from where it was published", text.Count(failed, "folder")))
	}
	return nil
}
