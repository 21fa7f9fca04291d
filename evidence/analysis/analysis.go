// Package analysis says what a run shows, and what it does not.
//
// [Folder] audits a run and returns its [Result]: each [Score]'s means and paired contrasts, warnings and, for a
// judged run, a verdict. It works from plan data alone, so it serves any experiment.
//
// The case is the unit of evidence: its repeats and factor levels are averaged before any test. A value that is not
// defined is nil, and null in JSON. Strings from a folder are passed on as they are; package report makes them safe
// to show. docs/statistics.md describes the methods, and docs/format/outputs.md the fields.
package analysis

import (
	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/power"
	"github.com/labspec/labspec/evidence/internal/wording"
)

type (
	// A Result is the analysis of one folder. Its JSON form is that of labspec report --format json.
	Result = findings.Result
	// A Score is what a run shows of one score. Its methods answer hypotheses.
	Score = findings.Score
	// A Contrast is one condition minus another, paired within blocks and averaged within cases.
	Contrast = marks.Contrast
	// A Warning is a reason to read results with care. docs/format/outputs.md lists the codes.
	Warning = findings.Warning
	// An Answer is what a run says about a hypothesis.
	Answer = findings.Answer
	// A Verdict is the decision on a judged run's candidate.
	Verdict = judged.Verdict
	// PowerOptions describe a design's size and the truth that report.Power simulates.
	PowerOptions = power.Options
)

// The verdicts.
const (
	Adopt                = judged.Adopt
	Reject               = judged.Reject
	InsufficientEvidence = judged.InsufficientEvidence
)

// Folder audits dir and analyses it. It returns the audit's error if the audit fails, and one that matches
// [evidence.ErrNotEvidence] if dir is something else. A folder that holds no run gives a Result without scores.
func Folder(dir string) (*Result, error) {
	run, err := audit.Open(dir)
	if err != nil {
		return nil, err
	}
	return Of(run)
}

// Of is [Folder] for a folder that is already audited. It reads a run's journal once, and shows each block to the
// watchers, which spares them a pass of their own.
func Of(run *audit.Run, watchers ...func(evidence.BlockRun) error) (*Result, error) {
	result, err := findings.Of(run, watchers...)
	if err != nil {
		return nil, err
	}
	wording.Fill(result)
	return result, nil
}

// Explain gives the figures behind an answer in words, and for a run that cannot tell, the remedy. An answer that no
// score gave is explained by the run's conclusion.
func Explain(result *Result, answer Answer) string {
	if answer.Table == nil {
		return result.Conclusion
	}
	return wording.Answer(answer)
}

// Shortfall says how a run misses its protocol's min_complete, without reading its replies. It is empty if it does
// not, and for a shard, since the limit is about the merged run.
func Shortfall(run *audit.Run) string { return wording.Unfit(findings.Shortfall(run)) }

// A Monitor tells a run in progress whether to stop, by the rule and the score that its report uses.
type Monitor struct{ table *marks.Table }

// NewMonitor returns one for a run whose design has Analysis.Looks.
func NewMonitor(setup evidence.Setup) *Monitor { return &Monitor{marks.RunTables(setup, "")[0]} }

// Add takes a block that has ended. Those of one look may come in any order.
func (m *Monitor) Add(run evidence.BlockRun) { m.table.Add(run) }

// Blocks counts those that were added.
func (m *Monitor) Blocks() int { return len(m.table.Rows) }

// Look takes the look of this number, counted from 1, once all its blocks have been added.
func (m *Monitor) Look(number int) marks.Look { return m.table.Look(number) }
