package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/tools/labspec/internal/sheet"
)

type labelCmd struct {
	runArg
	Out    string `required:"" placeholder:"sheet.csv" help:"A new file for the sheet, ending in .csv or .xlsx."`
	Sample int    `default:"40" help:"The number of cases to draw. Each has a row for every condition."`
	Score  string `placeholder:"NAME" help:"The score to label. The default is the first that a judge gives."`
}

func (*labelCmd) Help() string {
	return `Draws cases by the design's seed, and writes their replies without their conditions or the judge's
ratings. Rate them in a spreadsheet program, from the top. The report then says how often the judge agrees,
and corrects the difference for its bias. The run is not changed.

    labspec label --sample 40 --out sheet.csv
    labspec report --labels sheet.csv`
}

func (c *labelCmd) Run(a *app) error {
	write := sheet.WriteCSV
	switch strings.ToLower(filepath.Ext(c.Out)) {
	case ".csv":
	case ".xlsx":
		write = sheet.WriteWorkbook
	default:
		return fmt.Errorf("--out %s: a sheet is CSV or a workbook; end its name in .csv or .xlsx", c.Out)
	}
	run, err := c.open()
	if err != nil {
		return err
	}
	if isWithin(c.Out, run.Dir) {
		return fmt.Errorf("--out %s is inside the run, which is never changed; name a file beside the folder", c.Out)
	}
	drawn, err := analysis.DrawSheet(run, c.Score, c.Sample)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := write(&content, drawn); err != nil {
		return err
	}
	err = createFile(c.Out, content.Bytes())
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and may hold labels; name another file with --out", c.Out)
	}
	if err != nil {
		return err
	}
	for _, warning := range drawn.Warnings {
		fmt.Fprintf(a.stderr, "warning: %s: %s\n", warning.Code, warning.Message)
	}
	fmt.Fprintln(a.stdout, text.Lines(c.instructions(run.Dir, drawn)))
	return nil
}

func (c *labelCmd) instructions(dir string, drawn *analysis.Sheet) string {
	columns := "the column label"
	if len(drawn.Columns) > 1 {
		columns = fmt.Sprintf("each of the %d label columns", len(drawn.Columns))
	}
	wrote := fmt.Sprintf("Wrote %s: %s, from %s of the %s that the judge rated for %s.", c.Out,
		text.Count(len(drawn.Rows), "row"), text.Thousands(drawn.Cases), text.Count(drawn.Judged, "case"), drawn.Score)
	enter := fmt.Sprintf("Enter a rating from %g to %g in %s, from the top and without gaps.",
		drawn.Scale.Low, drawn.Scale.High, columns)
	return fmt.Sprintf("%s\n%s Then run:\n\n    %s report %s --labels %s",
		wrote, enter, program(), pathWord(dir), pathWord(c.Out))
}

// isWithin reports whether a file, which need not exist, is somewhere below dir.
func isWithin(file, dir string) bool {
	folder, _ := os.Stat(dir)
	for path, _ := filepath.Abs(file); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}

// createFile never replaces a file, and leaves no part of one.
func createFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(name)
	}
	return err
}
