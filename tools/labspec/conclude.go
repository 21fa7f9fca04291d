package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

type detailsFlag struct {
	Details bool `env:"LABSPEC_DETAILS" help:"End with the whole report, and not with one screen."`
}

// conclude prints the results of a run or a resume, and what would complete it.
func (a *app) conclude(s nextSteps, summary harness.Summary, err error) error {
	if summary.Stop == "" {
		return err
	}
	if errors.Is(err, harness.ErrFolderMoved) { // whatever is at dir now is not this run
		return stoppedEarly(err)
	}
	var out bytes.Buffer
	assessed, reportErr := a.writeResults(&out, s, summary)
	if reportErr != nil && summary.Stop.Finished() {
		return checkFailed(reportErr)
	}
	fmt.Fprintf(&out, "\nEvidence: %s\n", s.dir)
	if summary.Stop.Finished() && reportErr == nil {
		view := program() + " view"
		if s.runs.dir != runsName || slices.Index(s.runs.runs, s.dir) > 0 {
			view += " " + pathWord(s.dir)
		}
		fmt.Fprintln(&out, "For every reply and figure:", view)
	}
	// The exit status is the run's: a script must not pay again because the terminal had gone.
	if _, writeErr := out.WriteTo(a.stdout); writeErr != nil {
		fmt.Fprintf(a.stderr, "labspec: warning: %v. For the results: %s\n", writeErr, reportCommand(s.dir))
	}
	if assessed.LostRatings != "" {
		a.warn(assessed.LostRatings)
	}

	var next error
	if advice := s.advice(summary); advice != "" {
		next = errors.New(advice)
	}
	switch {
	case !summary.Stop.Finished():
		why := fmt.Sprintf("the run stopped as %s with %s missing", summary.Stop, text.Count(summary.Gaps, "answer"))
		if summary.Cause != "" {
			why += ": " + summary.Cause
		}
		why = strings.Join(append([]string{why}, summary.Batches...), "\n")
		return stoppedEarly(errors.Join(errors.New(why), err, reportErr, next))
	case assessed.Failure != "":
		return stoppedEarly(errors.Join(errors.New(assessed.Failure), err, next))
	case next != nil:
		fmt.Fprintln(a.stderr, "labspec:", text.Lines(next.Error()))
	}
	return err
}

// writeResults returns an empty assessment if there is nothing to read yet, or no time to.
func (a *app) writeResults(out io.Writer, s nextSteps, summary harness.Summary) (none analysis.Assessment, _ error) {
	if summary.Uncollected > 0 && summary.Gaps == summary.Planned {
		return none, nil
	}
	if a.aborted() { // the user will not wait for an audit
		fmt.Fprintf(out, "Stopped as %s after %s.\nFor the results: %s\n",
			summary.Stop, text.Count(summary.Attempts, "request"), reportCommand(s.dir))
		return none, nil
	}
	run, err := a.opener.Open(s.dir)
	if err != nil {
		return none, err
	}
	assessed, err := analysis.Assess(run)
	if err != nil {
		return none, err
	}
	assessed.Commands = s.settleDoubts(run.Folder, assessed.Result)
	if s.details {
		err = report.WriteResult(out, run, assessed.Result, report.Text)
	} else {
		err = report.WriteSummary(out, run, assessed.Result, console.HasColour(a.stdout))
	}
	if err != nil || !summary.Stop.Finished() {
		return assessed, err
	}
	return assessed, writeChanges(out, s.runs.before(run, &a.opener), run)
}

// writeChanges writes nothing if there is no run before, or an edit has left nothing to pair.
func writeChanges(w io.Writer, before, run *audit.Run) error {
	if before == nil {
		return nil
	}
	comparison, err := analysis.CompareRuns(before, run, analysis.CompareOptions{ByCase: true})
	if err != nil {
		return nil //nolint:nilerr // the run's own results stand
	}
	more := fmt.Sprintf("%s compare %s %s --by-case", program(), pathWord(before.Dir), pathWord(run.Dir))
	return report.WriteChanges(w, comparison, more)
}

func reportCommand(dir string) string { return program() + " report " + pathWord(dir) }

func (a *app) aborted() bool {
	select {
	case <-a.abort:
		return true
	default:
		return false
	}
}
