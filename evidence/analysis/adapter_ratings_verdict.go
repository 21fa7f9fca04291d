package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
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
	case r.Rule == evidence.RuleSuperiority:
		verdict, reason = superiority(c, t.alpha)
	case r.Rule == evidence.RuleNonInferiority:
		verdict, reason = nonInferiority(c, j.differences(), r.Margin, t)
	default:
		reason = fmt.Sprintf("this release of labspec does not know the rule %q.", r.Rule)
	}
	return verdict, fmt.Sprintf("The verdict is %s: %s", verdict, reason)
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
		return lean, reason
	case j.Ratio == nil || !closeEnough(*j.Ratio):
		widest := slices.MaxFunc(j.Scenarios, func(a, b Scenario) int { return cmp.Compare(math.Abs(a.Difference), math.Abs(b.Difference)) })
		return InsufficientEvidence, fmt.Sprintf("%s. Only the 90%% screen fails: the weaker mean is under 90%% of the stronger. That is an alarm for a broken run, "+
			"and it also turns down a large real win. The widest gap is in %s (%s): read its outputs, and if they are sound, run again with the superiority rule and at least %d scenarios.",
			record, widest.ID, signed(widest.Difference), leastCases)
	}
	return lean, fmt.Sprintf("%s. The screen rule is a heuristic, not a test: with equally good variants, the chance that a given one has %d wins is %s.",
		record, needed, percent(*j.ScreenChance))
}

func superiority(c Contrast, alpha float64) (Verdict, string) {
	figures := fmt.Sprintf("%s is %s over %d scenarios (%s, %s)", c.name(), signed(*c.Difference), c.Cases, pInWords(*c.P), intervalInWords(*c.Low, *c.High, alpha))
	if *c.P > alpha {
		return InsufficientEvidence, fmt.Sprintf("%s, so the paired test does not reach the %g level.", figures, alpha)
	}
	reason := fmt.Sprintf("%s, so the paired test reaches the %g level.", figures, alpha)
	if *c.Low <= 0 && *c.High >= 0 {
		reason += " The rule rests on the test alone. The interval includes 0 because it allows for a rare scenario at the far end of the scale, so the size of the difference is not settled."
	}
	if *c.Difference > 0 {
		return Adopt, reason
	}
	return Reject, reason
}

func nonInferiority(c Contrast, differences []float64, margin float64, t *table) (Verdict, string) {
	figures := fmt.Sprintf("%s is %s over %d scenarios (%s)", c.name(), signed(*c.Difference), c.Cases, intervalInWords(*c.Low, *c.High, t.alpha))
	switch {
	case *c.Low > -margin:
		return Adopt, fmt.Sprintf("%s, so it is no worse than the margin of %g.", figures, margin)
	case *c.High < -margin:
		return Reject, fmt.Sprintf("%s, so it is worse by more than the margin of %g.", figures, margin)
	}
	reason := fmt.Sprintf("%s, which does not rule out a loss beyond the margin of %g.", figures, margin)
	slices.Sort(differences)
	needed := firstTrue(c.Cases+1, func(cases int) bool {
		low, _ := stats.PairedInterval(stretch(differences, cases), t.span(), t.alpha)
		return low > -margin
	})
	if needed > 0 && t.snap(*c.Difference+margin) > 0 {
		reason += fmt.Sprintf(" If more scenarios look like these, about %d in all would.", needed)
	}
	return InsufficientEvidence, reason
}
