package main

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/pkg/browser"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
)

type viewCmd struct {
	runArg
}

func (*viewCmd) Help() string {
	return "The page is written beside the run's folder, with its name and .html, so that the evidence stays as it is."
}

func (c *viewCmd) Run(a *app) error {
	run, err := c.open()
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteRun(&page, run, report.HTML); err != nil {
		return err
	}
	dir, err := filepath.Abs(run.Dir)
	if err != nil {
		return err
	}
	file := dir + ".html"
	if err := os.WriteFile(file, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("%w; to write it elsewhere: %s --format html > FILE", err, reportCommand(dir))
	}
	fmt.Fprintln(a.stdout, "Wrote", text.Line(file))
	address := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(file))}
	if err := browser.OpenURL(address.String()); err != nil {
		a.warn("no browser opened, so open that file yourself")
	}
	return nil
}
