package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// clauseOrder is that in which a sentence gives its conclusions.
var clauseOrder = []marks.Conclusion{marks.Lower, marks.Higher, marks.Borderline, marks.Inconclusive, marks.TooFewCases}

// clauses state a family of contrasts. Two have a clause each. Among more, those that are alike share one.
func clauses(family []marks.Contrast, alpha float64) (list []string) {
	isSmall := len(family) <= 2
	var groups [][]marks.Contrast
	for _, conclusion := range clauseOrder {
		for _, c := range family {
			if c.Conclusion != conclusion {
				continue
			}
			at := slices.IndexFunc(groups, func(group []marks.Contrast) bool { return alike(group[0], c) })
			if at < 0 || isSmall && conclusion != marks.TooFewCases {
				at, groups = len(groups), append(groups, nil)
			}
			groups[at] = append(groups[at], c)
		}
	}
	left := len(family)
	for _, group := range groups[:min(len(groups), mostNamed)] {
		left -= len(group)
		switch c := group[0]; {
		case c.Conclusion == marks.TooFewCases:
			list = append(list, "there are too few scored cases for "+Listed(marks.Map(group, contrastName)))
		case len(group) == 1 && (isSmall || !c.Withdrawn()):
			list = append(list, withFigures(c, alpha, len(family) > 1))
		default:
			list = append(list, together(group, alpha))
		}
	}
	if left > 0 {
		list = append(list, "the table has "+text.Count(left, "more contrast"))
	}
	return list
}

// alike is true of contrasts that come to the same against the same baseline.
func alike(c, d marks.Contrast) bool {
	if c.Conclusion != d.Conclusion || withdrawal(c) != withdrawal(d) {
		return false
	}
	return c.Conclusion == marks.TooFewCases || ofRuns(c) || c.A+scope(c) == d.A+scope(d)
}

func withdrawal(c marks.Contrast) string {
	if c.WithdrawnByOthers() {
		return "the difference passes the adjustment for testing several only if others hold, and the " + Obstacle(c) +
			" could undo those"
	}
	return when(c.Withdrawn(), "the difference does not survive the "+Obstacle(c))
}

// together states contrasts that are alike.
func together(group []marks.Contrast, alpha float64) string {
	c := group[0]
	subjects, baseline := marks.Map(group, func(c marks.Contrast) string { return c.B }), c.A+scope(c)
	if ofRuns(c) {
		subjects, baseline = subjects[:1], c.A+" under "+Listed(marks.Map(group, contrastName))
	}
	is, scores := "is", "scores"
	if len(subjects) > 1 {
		is, scores = "are", "score"
	}
	verb, figures := is+" not shown to differ from", spread(group, alpha)
	switch {
	case c.Withdrawn():
		figures = withdrawal(c)
	case c.Shown():
		verb = fmt.Sprintf("%s %s than", scores, c.Conclusion)
	case c.Conclusion == marks.Borderline:
		verb, figures = is+" borderline against", figures+"; the test and the interval disagree"
	}
	return fmt.Sprintf("%s%s %s %s (%s)", Listed(subjects), when(c.Factor != "", " "+c.Factor), verb, baseline, figures)
}

// spread gives the range of some contrasts' differences, and the range that holds all their intervals.
func spread(group []marks.Contrast, alpha float64) string {
	least, most, low, high := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, c := range group {
		least, most = min(least, *c.Difference), max(most, *c.Difference)
		low, high = min(low, *c.Low), max(high, *c.High)
	}
	if len(group) == 1 {
		return signed(least) + ", " + Interval(low, high, alpha)
	}
	return fmt.Sprintf("%s%s, %.4g%% intervals within %s to %s", signed(least),
		when(signed(most) != signed(least), " to "+signed(most)), 100*(1-alpha), signed(low), signed(high))
}

// windowOrLength answers the question of the window experiment, whose first contrast is that of length and whose
// others are those of the limits. It is empty for any other run, and for a result that needs more words.
func windowOrLength(r *findings.Result) string {
	family := r.Contrasts
	if r.Experiment != "window" || len(family) < 2 || family[0].Factor != "length" || family[0].Condition != "full" {
		return ""
	}
	length, limits := family[0], family[1:]
	isNoLimit := func(c marks.Contrast) bool { return c.A != "full" || c.Group != "long length" }
	needsMore := func(c marks.Contrast) bool {
		return c.Conclusion == marks.Higher || c.Conclusion == marks.TooFewCases || c.Withdrawn() || c.Doubts != nil
	}
	tooFew := r.Cases < marks.CasesToClaim(r.Alpha, len(family)) && !slices.ContainsFunc(family, marks.Contrast.Shown)
	if tooFew || slices.ContainsFunc(limits, isNoLimit) || slices.ContainsFunc(family, needsMore) {
		return ""
	}
	harmful := slices.DeleteFunc(slices.Clone(limits), func(c marks.Contrast) bool { return !c.Shown() })
	ofWindow := spread(limits, r.Alpha)
	if len(harmful) > 0 {
		ofWindow = spread(harmful, r.Alpha)
	}
	if len(harmful) > 0 && len(limits) > 1 {
		ofWindow = fmt.Sprintf("under %d of %d limits: %s", len(harmful), len(limits), ofWindow)
	}
	const unsettled = "is neither shown to be a cause nor ruled out"
	form := "neither the window (%[1]s) nor the length alone (%[2]s) is shown to cause failures, or ruled out"
	switch {
	case len(harmful) > 0 && length.Shown():
		form = "both the window (%[1]s) and the length alone (%[2]s) cause failures"
	case len(harmful) > 0:
		form = "the window causes failures (%[1]s), while the length alone (%[2]s) " + unsettled
	case length.Shown():
		form = "the length alone causes failures (%[2]s), while the window (%[1]s) " + unsettled
	}
	return "Over " + text.Count(r.Cases, "case") + ", " + fmt.Sprintf(form, ofWindow, spread(family[:1], r.Alpha)) + "."
}
