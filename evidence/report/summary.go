package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/rules"
	"github.com/labspec/labspec/evidence/text"
)

// A summary has so many rows of a table, and so many failures.
const summaryRows, fewFailures = 10, 3

// WriteSummary writes a run's results for one screen of a terminal: the answer, the conditions, the cost and a few
// failures. The accounting follows only if something is missing.
func WriteSummary(w io.Writer, run *audit.Run, r *analysis.Result, colour bool) error {
	failures, err := someFailures(run, r)
	if err != nil {
		return err
	}
	sections := append([]Section{conditionsSection(r), deliverySection(r)}, itemSections(r)...)
	for i := range sections {
		sections[i].Notes = nil
	}
	sections = append(sections,
		Section{Heading: "Cost", Lead: []string{costLine(r.Audit)}}, Section{Heading: "Some failures", List: failures})
	d := opening(r)
	if a := r.Audit; !a.Stop.Finished() || a.Failed+a.Unknown+a.Skipped > 0 {
		sections = append(sections, gapList(r))
		d.Accounting = []Section{accounting(r)}
	}
	d.Sections = fitted(summaryRows, sections...)
	d.Warnings = slices.DeleteFunc(d.Warnings, func(w analysis.Warning) bool { return addsNothing(w, r) })
	return buffered(w, func(w io.Writer) error {
		d.writeText(w, colour)
		return nil
	})
}

// addsNothing is true of a warning that repeats the conclusion, or would bury the one cause that it gives.
func addsNothing(w analysis.Warning, r *analysis.Result) bool {
	switch w.Code {
	case findings.MinComplete:
		return true
	case findings.FewCases:
		return r.Worthless() || r.Cases == 0 || r.Judged == nil && r.Choice == nil
	case findings.Floor, findings.Ceiling, findings.IncompleteBlocks:
		return r.Worthless() || r.Cases == 0
	}
	return false
}

// conditionsSection is the one table that says most of how they did.
func conditionsSection(r *analysis.Result) Section {
	switch {
	case r.Choice != nil && r.Choice.Standings != nil:
		return choiceSection(r)
	case r.Judged != nil:
		return judgedSections(r.Judged)[0]
	case r.Scores[0].Ranking != nil:
		return rankingSections(r)[0]
	case r.Cases == 0:
		return Section{}
	case len(r.Scores) == 1 && len(r.Conditions) > 0:
		kept := slices.DeleteFunc(slices.Clone(r.Conditions), func(c marks.Cell) bool { return c.Dropped })
		return Section{Heading: "Conditions", Table: outcomeTable(kept, r.Alpha)}
	}
	means := meansSection(r)
	if t := means.Table; t != nil && len(t.Rows) > summaryRows {
		t.Rows = slices.DeleteFunc(t.Rows, func(row []string) bool { return row[0] != r.Scores[0].Name })
	}
	return means
}

func costLine(a audit.Result) string {
	line := text.Count(a.Attempts, "request")
	if a.Usage.Total > 0 {
		line += " and " + text.Thousands(a.Usage.Total) + " tokens"
	}
	switch {
	case a.Cost != nil:
		line = text.Dollars(*a.Cost) + ", for " + line
	case a.KnownCost > 0:
		line = "At least " + text.Dollars(a.KnownCost) + ", for " + line
	}
	if a.Unpriced > 0 {
		line += ". The cost of " + text.Count(a.Unpriced, "request") + " is unknown"
	}
	if a.Reused > 0 {
		line += ". Replies reused for nothing: " + text.Thousands(a.Reused)
	}
	return line + "."
}

// someFailures quotes replies of the first cases that are in the worse half of the primary score's range.
func someFailures(run *audit.Run, r *analysis.Result) (list []string, _ error) {
	primary := r.Scores[0]
	if r.Judged != nil || primary.Ranking != nil { // where a lower mark is no failure
		return nil, nil
	}
	middle, lastCase := (primary.Scale.Low+primary.Scale.High)/2, ""
	fails := func(value float64) bool {
		if primary.LowerIsBetter {
			return value > middle
		}
		return value < middle
	}
	hasFailure := func(row marks.Row) bool { return slices.ContainsFunc(row.Values, fails) }
	if !slices.ContainsFunc(primary.Table.Rows, hasFailure) {
		return nil, nil // which spares reading the whole run again
	}
	rows := newRowReader(run)
	for block, err := range run.BlockRuns() {
		if err != nil {
			return nil, err
		}
		for i, job := range block.Block.Jobs {
			value := block.Mark(i, primary.Name).Value
			if job.Condition == "" || value == nil || !fails(*value) || block.Block.Case.ID == lastCase {
				continue
			}
			line := failureLine(rows.job(block, i, judged.Exclusions{}), *value, len(r.Episodes) > 0)
			if scoring := primary.Table.Scoring(block.Block, i); rules.Traits(scoring.Kind).Source == rules.FromCalls {
				line += wrongWrites(rules.ResponseOf(job, block.Jobs[i]).Align(scoring, job.Episode.Tools))
			}
			list, lastCase = append(list, line), block.Block.Case.ID
			if len(list) == fewFailures {
				return list, nil
			}
		}
	}
	return list, nil
}

// wrongWrites follows the line of an episode that failed a score of calls.
func wrongWrites(a rules.Alignment) string {
	var stray, missing []evidence.ToolCall
	for _, write := range a.Writes {
		if !write.Aligned {
			stray = append(stray, write.ToolCall)
		}
	}
	for i, gold := range a.Gold {
		if !a.Used[i] {
			missing = append(missing, gold)
		}
	}
	return firstCall("Stray write", stray) + firstCall("Missing write", missing)
}

// firstCall names the first of some calls, if there are any, and counts the rest.
func firstCall(label string, calls []evidence.ToolCall) string {
	const most = 120
	if len(calls) == 0 {
		return ""
	}
	words := strings.Join(strings.Fields(calls[0].Name+" "+calls[0].Arguments), " ")
	if runes := []rune(words); len(runes) > most {
		words = string(runes[:most]) + "…"
	}
	if len(calls) > 1 {
		words += fmt.Sprintf(", and %d more", len(calls)-1)
	}
	return ". " + label + ": " + cmp.Or(words, "a broken call, which the server dropped")
}

func failureLine(row *jobRow, value float64, isEpisode bool) string {
	line := fmt.Sprintf("%s under %s scored %.3g", row.Case, row.Condition, value)
	if isEpisode || row.Text == nil { // whose last words seldom show what went wrong
		if row.Ending != evidence.EndingFinished {
			line += ", and ended as " + string(row.Ending)
		}
		return line + " after " + text.Count(row.Calls, "call")
	}
	if row.Expected != nil {
		line += `. Expected "` + lastWords(*row.Expected) + `"`
	}
	return line + `. Got "` + lastWords(*row.Text) + `"`
}

// lastWords are where a long reply has its answer.
func lastWords(s string) string {
	const most = 60
	runes := []rune(strings.Join(strings.Fields(s), " "))
	if len(runes) > most {
		return "…" + string(runes[len(runes)-most:])
	}
	return string(runes)
}
