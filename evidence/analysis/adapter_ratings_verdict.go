package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

const (
	leastScreened = 3
	// screenRatio is an alarm: variants of one prompt that differ by more suggest a broken run.
	screenRatio = 0.9
)

func (r *ratings) screens() bool { return r.Rule == "" || r.Rule == evidence.RuleScreen }

// winsToScreen is every scenario, or from five up 80% of them, rounded up.
func winsToScreen(scenarios int) int {
	if scenarios < 5 {
		return scenarios
	}
	return (4*scenarios + 4) / 5
}

// weakerOverStronger is NaN if both are 0. A ratio of negative scores would mean nothing.
func weakerOverStronger(a, b float64, scale Range) float64 {
	origin := min(scale.Low, 0)
	return (min(a, b) - origin) / (max(a, b) - origin)
}

func closeEnough(ratio float64) bool { return ratio >= screenRatio-tolerance }

// screenLean applies the screen rule without its ratio.
func screenLean(wins, losses, scenarios int, difference float64) Verdict {
	switch needed := winsToScreen(scenarios); {
	case scenarios < leastScreened:
	case wins >= needed && difference > 0:
		return Adopt
	case losses >= needed && difference < 0:
		return Reject
	}
	return InsufficientEvidence
}

// verdict applies the frozen rule and gives its reason in words.
func (r *ratings) verdict(j *Judged, t *table) (Verdict, string) {
	verdict, reason := InsufficientEvidence, ""
	c := t.measure(r.Baseline, r.Candidate, j.differences())
	least := casesToClaim(t.alpha, 1)
	if r.screens() {
		least = leastScreened
	}
	switch {
	case len(j.Excluded) > r.MaxExcluded:
		var ids []string
		for _, e := range j.Excluded {
			ids = append(ids, e.Scenario)
		}
		reason = fmt.Sprintf("the run has %s (%s), and the protocol allows %d.", text.Count(len(ids), "excluded scenario"), listed(ids), r.MaxExcluded)
	case c.Cases < least:
		reason = fmt.Sprintf("the %s rule needs at least %d scenarios, and this run has %d.", j.Rule, least, c.Cases)
	case r.screens():
		verdict, reason = screen(j, c)
	case t.looks != nil:
		verdict, reason = r.atLook(c, j.differences(), t)
	case r.Rule == evidence.RuleBetter:
		verdict, reason = r.better(c, j.differences(), t)
	case r.Rule == evidence.RuleSuperiority:
		verdict, reason = r.superiority(c, j.differences(), t)
	case r.Rule == evidence.RuleNonInferiority:
		verdict, reason = r.nonInferiority(c, j.differences(), t)
	default:
		reason = fmt.Sprintf("this release of labspec does not know the rule %q.", r.Rule)
	}
	if verdict != InsufficientEvidence && len(j.Excluded) > 0 {
		side := map[Verdict]int{Adopt: 1, Reject: -1}[verdict]
		if worst := t.against(side, t.between(r.Baseline, r.Candidate)); r.decide(r.Rule, worst, t) != verdict {
			verdict, reason = InsufficientEvidence, fmt.Sprintf("the %d scenarios that have scores would %s %s (%s), %s.",
				c.Cases, verdict, r.Candidate, signed(*c.Difference), t.notSurviving(t.retestInWords(-r.Margin, worst)))
		}
	}
	return verdict, fmt.Sprintf("The verdict is %s: %s", verdict, reason)
}

// decide applies a rule to the scenarios' differences. It leaves out the screen's ratio.
func (r *ratings) decide(rule evidence.Rule, differences []float64, t *table) Verdict {
	side := 0
	switch rule {
	case evidence.RuleNonInferiority:
		side = t.sideOfMargin(-r.Margin, differences)
	case evidence.RuleBetter, evidence.RuleSuperiority:
		c := t.measure(r.Baseline, r.Candidate, differences)
		if t.looks != nil {
			side = sideOf(0, *c.Low, *c.High, c.Cases)
		} else if *c.P <= t.alpha && (rule == evidence.RuleSuperiority || *c.TypicalLow > 0 || *c.TypicalHigh < 0) {
			side = cmp.Compare(*c.Difference, 0)
		}
	default:
		wins, losses := winsAndLosses(differences)
		return screenLean(wins, losses, len(differences), t.snap(mean(differences)))
	}
	return [...]Verdict{Reject, InsufficientEvidence, Adopt}[side+1]
}

// wouldSettle says how many scenarios like these would give a verdict, if any number would.
func (r *ratings) wouldSettle(rule evidence.Rule, want Verdict, differences []float64, t *table) string {
	slices.Sort(differences)
	if needed := firstTrue(len(differences)+1, func(cases int) bool { return r.decide(rule, stretch(differences, cases), t) == want }); needed > 0 {
		return fmt.Sprintf(" If more scenarios look like these, about %d in all would %s it.", needed, want)
	}
	return ""
}

func screen(j *Judged, c Contrast) (Verdict, string) {
	lean, needed := screenLean(j.Wins, j.Losses, c.Cases, *c.Difference), winsToScreen(c.Cases)
	record := fmt.Sprintf("%s wins %d, ties %d and loses %d of %d scenarios, with a mean of %s against %s",
		c.B, j.Wins, j.Ties, j.Losses, c.Cases, decimal(*j.Means.Candidate), decimal(*j.Means.Baseline))
	switch {
	case lean == InsufficientEvidence && max(j.Wins, j.Losses) >= needed:
		return lean, record + ". The screen rule needs the variant with the wins to have the higher mean too."
	case lean == InsufficientEvidence:
		reason := fmt.Sprintf("%s. The screen rule needs %d wins for one variant, and a tie is not a win.", record, needed)
		if j.Ratio != nil && !closeEnough(*j.Ratio) {
			reason += " The weaker mean is also under 90% of the stronger."
		}
		return lean, reason + " To test for a gain in the mean, run again with rule: better."
	case j.Ratio == nil || !closeEnough(*j.Ratio):
		widest := slices.MaxFunc(j.Scenarios, func(a, b Scenario) int { return cmp.Compare(math.Abs(a.Difference), math.Abs(b.Difference)) })
		return InsufficientEvidence, fmt.Sprintf("%s. Only the 90%% screen fails: the weaker mean is under 90%% of the stronger. That is an alarm for a broken run, "+
			"and it also turns down a large real win. The widest gap is in %s (%s): read its outputs, and if they are sound, run again with rule: better and more scenarios.",
			record, widest.ID, signed(widest.Difference))
	}
	return lean, fmt.Sprintf("%s. The screen rule is a heuristic, not a test: with equally good variants, the chance that a given one has %d wins is %s.",
		record, needed, percent(*j.ScreenChance))
}

func leaning(c Contrast) Verdict {
	if *c.Difference > 0 {
		return Adopt
	}
	return Reject
}

func testedInWords(c Contrast, alpha float64) string {
	return fmt.Sprintf("%s is %s over %d scenarios (%s, typical %s)", c.name(), signed(*c.Difference), c.Cases, pInWords(*c.P), intervalInWords(*c.TypicalLow, *c.TypicalHigh, alpha))
}

func (r *ratings) better(c Contrast, differences []float64, t *table) (Verdict, string) {
	verdict, reason := r.decide(r.Rule, differences, t), testedInWords(c, t.alpha)
	switch {
	case verdict != InsufficientEvidence:
		reason += fmt.Sprintf(", so the paired test reaches the %g level and the interval leaves out 0.", t.alpha)
		if *c.Low <= 0 && *c.High >= 0 {
			reason += fmt.Sprintf(" This assumes that neither variant collapses on rare scenarios; the interval that allows for those is %s to %s.", signed(*c.Low), signed(*c.High))
		}
		return verdict, reason
	case *c.P <= t.alpha:
		reason += fmt.Sprintf(". The paired test reaches the %g level, but the interval includes 0, and the rule needs both.", t.alpha)
	default:
		reason += fmt.Sprintf(", so the paired test does not reach the %g level.", t.alpha)
	}
	if *c.Difference != 0 {
		reason += r.wouldSettle(r.Rule, leaning(c), differences, t)
	}
	return verdict, reason
}

// atLook is the rule better in a design that may stop early, where the interval that stops the run decides.
func (r *ratings) atLook(c Contrast, differences []float64, t *table) (Verdict, string) {
	verdict, zero := r.decide(r.Rule, differences, t), "leaves out"
	if verdict == InsufficientEvidence {
		zero = "includes"
	}
	return verdict, fmt.Sprintf("%s is %s over %d scenarios, and its %s, which allows for the looks, %s 0.",
		c.name(), signed(*c.Difference), c.Cases, intervalInWords(*c.Low, *c.High, t.alpha), zero)
}

// superiority keeps the verdict of the rule that was frozen, and says when the interval does not back it.
func (r *ratings) superiority(c Contrast, differences []float64, t *table) (Verdict, string) {
	verdict, figures := r.decide(r.Rule, differences, t), testedInWords(c, t.alpha)
	if verdict == InsufficientEvidence {
		return verdict, fmt.Sprintf("%s, so the paired test does not reach the %g level.", figures, t.alpha)
	}
	reason := fmt.Sprintf("%s, so the paired test reaches the %g level.", figures, t.alpha)
	if r.decide(evidence.RuleBetter, differences, t) != verdict {
		reason += " Do not act on that alone: the interval includes 0, so the means are not shown to differ."
	}
	return verdict, reason
}

// testAlone warns of a verdict of the superiority rule that the interval does not back.
func (r *ratings) testAlone(j *Judged, t *table) []Warning {
	if r.Rule != evidence.RuleSuperiority || j.Verdict == InsufficientEvidence || r.decide(evidence.RuleBetter, j.differences(), t) == j.Verdict {
		return nil
	}
	return []Warning{warn("test_alone", "The verdict rests on the paired test alone, which many small wins pass even when rare large losses cancel them. "+
		"Set rule: better, which needs the interval too.%s", r.wouldSettle(evidence.RuleBetter, j.Verdict, j.differences(), t))}
}

func (r *ratings) nonInferiority(c Contrast, differences []float64, t *table) (Verdict, string) {
	figures := fmt.Sprintf("%s is %s over %d scenarios (%s)", c.name(), signed(*c.Difference), c.Cases, t.intervalFor(-r.Margin, differences))
	switch r.decide(r.Rule, differences, t) {
	case Adopt:
		return Adopt, fmt.Sprintf("%s, so it is no worse than the margin of %g.", figures, r.Margin)
	case Reject:
		return Reject, fmt.Sprintf("%s, so it is worse by more than the margin of %g.", figures, r.Margin)
	}
	reason := fmt.Sprintf("%s, which does not rule out a loss beyond the margin of %g.", figures, r.Margin)
	if t.snap(*c.Difference+r.Margin) > 0 {
		reason += r.wouldSettle(r.Rule, Adopt, differences, t)
	}
	return InsufficientEvidence, reason
}
