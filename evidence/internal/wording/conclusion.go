package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// Fill writes a result's sentences into it: its conclusion, and the messages of its warnings, gaps and exclusions.
func Fill(r *findings.Result) {
	for _, s := range r.Scores {
		for i, g := range s.Gaps { // the result shares those of the primary score
			s.Gaps[i].Message = gap(g, s.Table.Score)
		}
	}
	if r.Judged != nil {
		for i, e := range r.Excluded {
			r.Excluded[i].Reasons = exclusion(e, r.Scores[0].Table.Score)
		}
	}
	for i, w := range r.Warnings {
		if w.Message == "" {
			r.Warnings[i].Message = warning(w, r)
		}
	}
	r.Conclusion = runConclusion(r)
}

func runConclusion(r *findings.Result) string {
	switch {
	case r.Kind == evidence.KindAnalysis:
		return "This folder holds a finished analysis, not a run. Its report is the index.html inside it."
	case r.Kind == evidence.KindPrepared:
		return fmt.Sprintf("Nothing has been sent, so there are no results. The plan has %s.",
			text.Count(r.Audit.Blocks.NotStarted, "trial"))
	case r.Worthless():
		return "Nothing can be concluded: " + Unfit(r.Scores[0].Table.Unfit) + "."
	case r.Audit.Shard.Of > 0:
		return fmt.Sprintf("No conclusion yet: %s. Merge the shards, and report on the merged run.",
			Unfit(r.Scores[0].Table.Unfit))
	}
	t := r.Scores[0].Table
	words := cmp.Or(windowOrLength(r), Conclusion(r.Contrasts, r.Cases, r.Alpha))
	words = strings.TrimSuffix(words, ".") + ownJudge(r) + "." + direction(t.Score)
	if r.Judged != nil {
		words = fmt.Sprintf("The verdict is %s%s: %s", r.Verdict, ownJudge(r), verdictReason(r.Judged, t))
	}
	if r.Choice != nil {
		words = choiceConclusion(r, t) + when(len(r.Contrasts) > 0, " "+words)
	} else if r.Scores[0].Ranking != nil {
		words = preferred(r, words)
	} else if r.Judged == nil && len(r.Contrasts) == 0 && r.Cases > 0 {
		words = means(r.Scores[0]) + " " + words
	}
	if t.OnlyLacksByNature() {
		words += fmt.Sprintf(" This leaves out %s in which %s had nothing to measure.",
			text.Count(t.BlocksLeftOut(), "trial"), noun(t.Score))
	}
	words += stop(r, t) + saving(r)
	fellShort := r.Shortfall != nil && r.Audit.Stop != evidence.StopUnfinished // which may yet complete
	return words + when(fellShort, " The run does not count as a success: "+Unfit(r.Shortfall)+".")
}

// means are the answer of a run that compares nothing.
func means(s findings.Score) string {
	var list []string
	for _, condition := range s.Table.Conditions {
		mean, between := s.Means[condition], s.Intervals[condition]
		if mean == nil {
			continue
		}
		figures := intervalOf(between.Low, between.High, s.Table.Alpha, decimal)
		if n := s.Doubtful[condition]; n > 0 {
			figures += ", with " + text.Count(n, "doubtful response")
		}
		list = append(list, fmt.Sprintf("%s under %s (%s)", decimal(*mean), condition, figures))
	}
	return fmt.Sprintf("Over %s, %s is %s.", text.Count(s.Cases, "case"), noun(s.Table.Score), Listed(list))
}

// ownJudge goes in the sentence that concludes, since a model tends to favour its own writing.
func ownJudge(r *findings.Result) string {
	t := r.Scores[0].Table
	judge := r.Models[t.Judge]
	underTest := slices.ContainsFunc(t.Subjects, func(role string) bool { return r.Models[role] == judge })
	return when(t.Judge != "" && underTest && !r.Simulated, ", with the model under test as its own judge")
}

// stop follows a conclusion.
func stop(r *findings.Result, t *marks.Table) string {
	why := r.Audit.Stop
	if why == evidence.StopCompleted {
		return ""
	}
	if why == evidence.StopUnfinished {
		return " The run is still going on, or was killed."
	}
	if why != evidence.StopDecided && why != evidence.StopFutile {
		return fmt.Sprintf(" The run stopped early (%s).", why)
	}
	all := t.Looks[len(t.Looks)-1].Cases
	spared := text.Thousands(all - t.Looks[t.Looked-1].Cases)
	at := fmt.Sprintf("at look %d of %d", t.Looked, len(t.Looks))
	if r.Looks[len(r.Looks)-1].Stop != why {
		return fmt.Sprintf(" The run stopped as %s %s, under earlier rules of scoring. Today's would not stop it so.",
			why, at)
	}
	if why == evidence.StopFutile {
		return fmt.Sprintf(" The run stopped as futile %s: the other %s cases were unlikely to show a difference. "+
			"Any in the interval remains possible.", at, spared)
	}
	ended := "was decided"
	if t.Unfit != nil {
		ended = "stopped"
	}
	return fmt.Sprintf(" The run %s %s, which spared %s of its %s.", ended, at, spared, text.Count(all, "case"))
}

// Conclusion says what a family of contrasts shows, over so many cases.
func Conclusion(family []marks.Contrast, cases int, alpha float64) string {
	needed := marks.CasesToClaim(alpha, len(family))
	switch {
	case cases == 0:
		return "Nothing can be concluded: there is no complete trial to compare."
	case len(family) == 0:
		return "The design plans no contrast, so these results describe the run and claim nothing."
	case cases < needed && !slices.ContainsFunc(family, marks.Contrast.Shown):
		return fmt.Sprintf("Nothing can be concluded from %s: showing any difference takes at least %d.",
			text.Count(cases, "case"), needed)
	}
	words := fmt.Sprintf("Over %s, %s.", text.Count(cases, "case"), strings.Join(clauses(family, alpha), "; "))
	hidden := func(c marks.Contrast) bool { return c.Doubts != nil && !c.Withdrawn() }
	words += when(slices.ContainsFunc(family, hidden), " Doubtful replies could hide a difference.")
	return words + inTheWay(marks.DoubtsOf(family))
}

func ofRuns(c marks.Contrast) bool { return c.Condition != "" && c.Factor == "" }

// contrastName tells a contrast from the others of its family.
func contrastName(c marks.Contrast) string {
	if ofRuns(c) {
		return c.Condition
	}
	return c.B + " minus " + c.A + scope(c)
}

// scope follows the names of a contrast's two sides.
func scope(c marks.Contrast) string {
	return when(c.Factor != "", " "+c.Factor) + when(c.Condition != "", " under "+c.Condition) +
		when(c.Group != "", " at "+c.Group)
}

// withFigures states a contrast that has enough cases.
func withFigures(c marks.Contrast, alpha float64, adjusted bool) string {
	form := "%s is not shown to differ from %s"
	switch {
	case c.WithdrawnByOthers():
		form += ": the difference"
	case c.Withdrawn() && c.Doubts != nil:
		form += ": the difference as scored"
	case c.Withdrawn():
		form += ": the difference in the complete trials"
	case c.Shown():
		form = "%s scores " + string(c.Conclusion) + " than %s"
	case c.Conclusion == marks.Borderline:
		form = "%s against %s is borderline: the test and the interval disagree"
	}
	words := fmt.Sprintf(form, c.B+when(c.Factor != "", " "+c.Factor), c.A+scope(c))
	words += fmt.Sprintf(" (%s, %s%s)",
		signed(*c.Difference), Interval(*c.Low, *c.High, alpha), andAdjustedP(c.HolmP, adjusted))
	if !c.Withdrawn() {
		return words
	}
	worst := c.WorstFill
	if c.WithdrawnByOthers() {
		return words + fmt.Sprintf(" passes the adjustment for testing two differences only if the other one holds, "+
			"and the %s could undo that one (then adjusted %s)", Obstacle(c), pValue(*worst.HolmP))
	}
	p := worst.P
	if adjusted {
		p = worst.HolmP
	}
	return words + fmt.Sprintf(" does not survive the %s, which could make it %s (%s%s)",
		Obstacle(c), signed(worst.Difference), Interval(worst.Low, worst.High, alpha), andAdjustedP(p, adjusted))
}

// andAdjustedP is [andP] for a p that may allow for the other contrasts.
func andAdjustedP(p *float64, adjusted bool) string {
	if p == nil || !adjusted {
		return andP(p)
	}
	return ", adjusted " + pValue(*p)
}
