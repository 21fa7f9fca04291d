// Package report turns a run's folder into something to read: a screen for a terminal, Markdown for a pull request,
// a page with every case, or JSON and rows for a program.
//
//	err := report.Write(os.Stdout, "runs/001", report.Markdown)
//
// [WriteComparison] does the same for two runs, and [WriteSite] makes a static site of many. A report for people
// has the answer first, and the accounting last.
//
// Nothing is written unless the audit passes. Every string that comes from a folder stays text in every format:
// it cannot become markup, a spreadsheet formula or a terminal command. docs/reports.md is the guide.
package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/power"
	"github.com/labspec/labspec/evidence/internal/wording"
)

// A Format is a kind of report.
type Format string

// The formats.
const (
	// Text is for a terminal, and stays short however large the run.
	Text Format = "text"
	// Markdown suits a pull request.
	Markdown Format = "markdown"
	// JSON is an [analysis.Result], [analysis.Comparison] or a forecast of power.
	JSON Format = "json"
	// JSONL has a row for each attempt, with its exact text.
	JSONL Format = "jsonl"
	// CSV has the same rows, made safe for a spreadsheet. For a comparison it has one per contrast.
	CSV Format = "csv"
	// HTML is one file that works offline, with a chart and every prompt and reply.
	HTML Format = "html"
)

// Rows says what a row of JSONL or CSV stands for.
type Rows string

// The kinds of row.
const (
	// Attempts are the requests, in the order sent.
	Attempts Rows = "attempts"
	// Jobs are those that have a condition, in the order of the plan.
	Jobs Rows = "jobs"
)

// Write audits the folder dir and writes its report to w. If the audit fails, it writes nothing
// and returns the audit's error.
func Write(w io.Writer, dir string, format Format) error {
	run, err := audit.Open(dir)
	if err != nil {
		return err
	}
	return WriteRun(w, run, format)
}

// WriteRun is [Write] for a folder that is already audited.
func WriteRun(w io.Writer, run *audit.Run, format Format) error {
	if format == JSONL || format == CSV {
		return WriteRows(w, run, format, Attempts)
	}
	result, err := analysis.Of(run)
	if err != nil {
		return err
	}
	return WriteResult(w, run, result, format)
}

// WriteResult is [WriteRun] for a run that is already analysed, in any format but those of rows.
func WriteResult(w io.Writer, run *audit.Run, result *analysis.Result, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, result, indented)
	case HTML:
		return buffered(w, runPage(run, result).write)
	case Markdown:
		return runDocument(run, result, markdownRows).Write(w, format)
	case Text:
		return runDocument(run, result, textRows).Write(w, format)
	}
	return fmt.Errorf("%q is not a report format; use text, markdown, json, jsonl, csv or html", format)
}

// WriteRows writes a row for each attempt or each job of an audited run, as JSONL or CSV.
func WriteRows(w io.Writer, run *audit.Run, format Format, rows Rows) error {
	switch {
	case rows != Attempts && rows != Jobs:
		return fmt.Errorf("%q is not a kind of row; use attempts or jobs", rows)
	case format != JSONL && format != CSV:
		return fmt.Errorf("the format %s has no row for each of the %s; use jsonl or csv", format, rows)
	case run.Manifest.Kind == evidence.KindAnalysis:
		return fmt.Errorf("%s holds an analysis, which has no %s; open %s", run.Dir, rows, indexOf(run.Dir))
	}
	return buffered(w, func(w io.Writer) error {
		reader := newRowReader(run)
		if rows == Jobs {
			return writeRows(w, format, reader.scores, reader.eachJob)
		}
		return writeRows(w, format, nil, reader.eachAttempt)
	})
}

// Power simulates runs of a design, and writes the forecast as Text or JSON.
func Power(w io.Writer, design evidence.Design, opts analysis.PowerOptions, format Format) error {
	if format != Text && format != JSON {
		return fmt.Errorf("%q is not a format for a forecast; use text or json", format)
	}
	forecast, err := power.Simulate(design, opts)
	if err != nil {
		return err
	}
	wording.FillForecast(forecast)
	if format == JSON {
		return writeJSON(w, forecast, indented)
	}
	goal := fmt.Sprintf("an effect of %g", opts.Effect)
	if design.Analysis.Choose != nil {
		goal = "a choice"
	}
	d := &Document{
		Title:      design.Experiment + ": power, by simulation, for " + goal,
		Sections:   []Section{{Heading: "Assumptions", List: forecast.Assumptions}},
		Conclusion: forecast.Conclusion,
	}
	return d.Write(w, Text)
}

// buffered lets write ignore errors from w: the buffer keeps the first, and Flush returns it.
func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
