package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// Answer gives the figures behind an answer, and for a run that cannot tell, the remedy.
func Answer(a findings.Answer) string {
	words := answerFigures(a)
	if a.Doubts == nil {
		return words
	}
	return words + "." + inTheWay(a.Doubts)
}

func answerFigures(a findings.Answer) string {
	t := a.Table
	var figures string
	switch {
	case a.Obstacle == findings.WorthlessRun:
		return Unfit(t.Unfit)
	case a.Obstacle == findings.NoData:
		return fmt.Sprintf("there is no complete trial with a value of %s under every condition; "+
			"run it again to finish it", noun(t.Score))
	case a.Replies != nil:
		return Listed(marks.Map(a.Replies, func(r findings.Reply) string { return reply(r, t.Score) }))
	case a.Level != nil:
		figures = fmt.Sprintf("%s under %s is %s", noun(t.Score), a.Level.Condition, level(*a.Level, t))
	default:
		c := *a.Difference
		figures = fmt.Sprintf("%s is %s over %s (%s%s)",
			contrastName(c), signed(*c.Difference), text.Count(c.Cases, "case"), marginInterval(c, t.Alpha), andP(c.P))
	}
	switch {
	case a.Obstacle == findings.UnfitRun:
		return fmt.Sprintf("%s, but %s; see its report", figures, Unfit(t.Unfit))
	case a.Obstacle == findings.TooFewCases && a.CasesNeeded == 0:
		return fmt.Sprintf("too few cases: %s. That is so near the bound that %d such cases would not settle it; "+
			"make a weaker claim", figures, marks.MostCases)
	case a.Obstacle == findings.TooFewCases:
		settle := "show"
		if a.Leaning == marks.Below {
			settle = "refute"
		}
		return fmt.Sprintf("too few cases: %s. If more cases look like these, about %d in all would %s it",
			figures, a.CasesNeeded, settle)
	case a.Obstacle == findings.UncertainValues && a.WorstDifference != nil:
		return figures + ", " + notSurviving(t, a.Doubts, retest(*a.WorstDifference, t.Alpha))
	case a.Obstacle == findings.UncertainValues && a.WorstLevel != nil:
		return figures + ", " + notSurviving(t, a.Doubts, level(*a.WorstLevel, t))
	}
	return figures
}

func level(l findings.Level, t *marks.Table) string {
	cases := text.Count(l.Cases, "case")
	if l.Interval != nil {
		interval := intervalOf(l.Interval.Low, l.Interval.High, t.Alpha, decimal)
		return fmt.Sprintf("%s over %s (%s)", decimal(l.Mean), cases, interval)
	}
	words := fmt.Sprintf("%.6g over %s", l.Mean, cases)
	if l.Possible != nil {
		var causes []string
		if t.BlocksLeftOut() > 0 {
			causes = append(causes, "the "+text.Count(t.BlocksLeftOut(), "trial")+" left out")
		}
		if t.Doubts(l.Condition) != nil {
			causes = append(causes, "the doubtful replies")
		}
		words += fmt.Sprintf("; with %s, it could be from %.6g to %.6g",
			Listed(causes), l.Possible.Low, l.Possible.High)
	}
	return words
}

// marginInterval states the interval by which a bound is judged.
func marginInterval(c marks.Contrast, alpha float64) string {
	words := Interval(*c.Low, *c.High, alpha)
	if c.Tango != nil {
		words += fmt.Sprintf(", or %s to %s with Tango's bounds", signed(c.Tango.Low), signed(c.Tango.High))
	}
	return words
}

func retest(worst marks.Contrast, alpha float64) string {
	return fmt.Sprintf("%s (%s%s)", signed(*worst.Difference), marginInterval(worst, alpha), andP(worst.P))
}

// notSurviving follows the figures of a claim that fails its retest, and takes those of that.
func notSurviving(t *marks.Table, doubts []marks.Doubtful, retest string) string {
	if t.BlocksLeftOut() == 0 {
		return "but that does not survive the doubtful replies: were they right, it would be " + retest
	}
	return fmt.Sprintf("but that does not survive the missing data: if the gaps in %s%s went the other way, "+
		"it would be %s; %s", text.Count(t.BlocksLeftOut(), "trial"),
		when(doubts != nil, " and the doubtful replies"), retest, fillTheGaps)
}

func reply(r findings.Reply, s marks.Score) string {
	if r.Mark.Value == nil {
		why := strings.Join(marks.Map(r.Gaps, func(g marks.Gap) string { return gap(g, s) }), "; ")
		return fmt.Sprintf("trial %s has no value of %s (%s)", r.Block, s.Name, cmp.Or(why, "it was not scored"))
	}
	scored := fmt.Sprintf("the %s %q", r.Part, bothEnds(r.Text))
	if r.Part == "writes" {
		scored = "the writes [" + bothEnds(r.Text) + "]"
	}
	if r.Ending != "" {
		scored = fmt.Sprintf("the episode, which ended as %s with %s,", r.Ending, scored)
	}
	verdict := "is " + string(r.Mark.Outcome)
	if s.Numeric {
		verdict = fmt.Sprintf("scores %.6g of %g", *r.Mark.Value, s.Scale.High)
	}
	return fmt.Sprintf("in trial %s %s %s", r.Block, scored, verdict) +
		when(r.Mark.Doubt != "", fmt.Sprintf(", but is doubtful (%s)", r.Mark.Doubt)) +
		when(s.LowerIsBetter, ", where lower is better") +
		when(r.Expected != "", fmt.Sprintf(" (expected %q)", bothEnds(r.Expected))) +
		when(r.Mark.Note != "", fmt.Sprintf(", with the note %q", bothEnds(r.Mark.Note)))
}

func verdictReason(j *judged.Judged, t *marks.Table) string {
	g, least := j.Grounds, judged.LeastCases(j.Rule, t.Alpha)
	switch {
	case len(j.Excluded) > t.Pair.MaxExcluded:
		ids := marks.Map(j.Excluded, func(e judged.Exclusion) string { return e.Scenario })
		return fmt.Sprintf("the run has %s (%s), and the protocol allows %d.",
			text.Count(len(ids), "excluded scenario"), Listed(ids), t.Pair.MaxExcluded)
	case len(j.Scenarios) < least:
		return fmt.Sprintf("the %s rule needs at least %d scenarios, and this run has %d.",
			j.Rule, least, len(j.Scenarios))
	case g.Worst != nil:
		return fmt.Sprintf("the %d scenarios that have scores would %s %s (%s), %s.%s",
			len(j.Scenarios), judged.VerdictOn(g.Lean), j.Candidate, signed(*g.Contrast.Difference),
			notSurviving(t, g.Doubts, retest(*g.Worst, t.Alpha)), inTheWay(g.Doubts))
	case j.Rule == evidence.RuleScreen:
		return underScreen(j)
	}
	c := g.Contrast
	figures, caveat := marginInterval(c, t.Alpha), ""
	if j.Rule == evidence.RuleBetter && t.Looks == nil {
		figures = fmt.Sprintf("%s, typical %s", pValue(*c.P), Interval(*c.TypicalLow, *c.TypicalHigh, t.Alpha))
		caveat = when(g.Lean != marks.Unknown && *c.Low <= 0 && *c.High >= 0,
			fmt.Sprintf(" This assumes that neither variant collapses on rare scenarios; "+
				"the interval that allows for those is %s to %s.", signed(*c.Low), signed(*c.High)))
	}
	settle := fmt.Sprintf(" If more scenarios look like these, about %d in all would %s it.", g.CasesNeeded, g.Hoped)
	return fmt.Sprintf("%s is %s over %d scenarios (%s). %s%s%s", contrastName(c), signed(*c.Difference),
		len(j.Scenarios), figures, rule(t, t.Looks != nil), caveat, when(g.CasesNeeded > 0, settle))
}

// rule says how a judged pair is decided, in a verdict or a forecast.
func rule(t *marks.Table, looks bool) string {
	name := judged.RuleOf(t.Pair)
	switch {
	case looks:
		return "The interval, which allows for the looks, must leave out 0."
	case name == evidence.RuleScreen:
		return "The rule is screen, a heuristic whose chance can fall as scenarios are added."
	case name == evidence.RuleNonInferiority:
		return fmt.Sprintf("The rule is non-inferiority: the interval must lie above the margin of %g to adopt, "+
			"or below it to reject.", -t.Pair.Margin)
	case name == evidence.RuleBetter:
		return fmt.Sprintf("The rule is better: the sign-flip test must reach the %g level, "+
			"and the typical interval must leave out 0.", t.Alpha)
	}
	return fmt.Sprintf("This release of labspec does not know the rule %q.", t.Pair.Rule)
}

func underScreen(j *judged.Judged) string {
	needed := judged.WinsToScreen(len(j.Scenarios))
	record := fmt.Sprintf("%s wins %d, ties %d and loses %d of %d scenarios, with a mean of %s against %s.",
		j.Candidate, j.Wins, j.Ties, j.Losses, len(j.Scenarios),
		decimal(*j.Means.Candidate), decimal(*j.Means.Baseline))
	switch {
	case j.Verdict != judged.InsufficientEvidence:
		return fmt.Sprintf("%s The screen rule is a heuristic, not a test: with equally good variants, "+
			"the chance that a given one has %d wins is %s.", record, needed, Percent(*j.ScreenChance))
	case j.Grounds.Lean != marks.Unknown:
		widest := slices.MaxFunc(j.Scenarios, func(a, b judged.Scenario) int {
			return cmp.Compare(math.Abs(a.Difference), math.Abs(b.Difference))
		})
		return fmt.Sprintf("%s Only the 90%% screen fails: the weaker mean is under 90%% of the stronger. "+
			"That is an alarm for a broken run, and it also turns down a large real win. "+
			"The widest gap is in %s (%s): read its outputs, and if they are sound, "+
			"run again with rule: better and more scenarios.", record, widest.ID, signed(widest.Difference))
	}
	return fmt.Sprintf("%s The screen rule needs %d wins for the variant with the higher mean, where a tie is not a "+
		"win, and the weaker mean to be at least 90%% of the stronger. "+
		"To test for a gain in the mean, run again with rule: better.", record, needed)
}
