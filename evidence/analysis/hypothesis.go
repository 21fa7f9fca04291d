package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// mostCases ends the search for a number of cases that would settle a question.
const mostCases = 20_000

// An Answer is what a run says about a hypothesis. With neither Shown nor Refuted, the run cannot
// tell.
type Answer struct {
	Shown, Refuted bool
	// CasesNeeded is, when the run cannot tell, about how many cases in all would settle the
	// question if they looked like those so far. It is 0 if no practical number would.
	CasesNeeded int
	// Reason gives the figures, and for a run that cannot tell, the remedy.
	Reason string
}

// Exceeds answers whether condition b minus condition a is above bound. A bound of 0 asks whether
// b is better, and takes the contrast's [Higher] or [Lower]. Any other is judged by the interval
// alone: -0.05 asks whether b is no worse than 0.05 below a.
func (r *Result) Exceeds(a, b string, bound float64) (Answer, error) {
	if err := r.hasConditions(a, b); err != nil {
		return Answer{}, err
	}
	t := r.table
	if a == b {
		return Answer{}, fmt.Errorf("%q is on both sides; name two different conditions", a)
	}
	if !(math.Abs(bound) < t.span()) {
		return Answer{}, fmt.Errorf("a margin of %g is outside the scale of %g to %g", math.Abs(bound), t.scale.Low, t.scale.High)
	}
	// A planned contrast keeps the company it was planned in.
	family, at := []Contrast{{}}, slices.IndexFunc(r.Contrasts, func(c Contrast) bool { return c.A == a && c.B == b || c.A == b && c.B == a })
	if at >= 0 {
		family = slices.Clone(r.Contrasts)
	}
	at = max(at, 0)
	side := func(differences []float64) int {
		if bound != 0 {
			low, high := stats.PairedInterval(differences, t.span(), t.alpha)
			return sideOf(bound, low, high, len(differences))
		}
		family[at] = t.measure(a, b, differences)
		conclude(family, t.alpha)
		return map[Conclusion]int{Higher: 1, Lower: -1}[family[at].Conclusion]
	}

	observed := t.differences(t.rows, a, b)
	c := t.measure(a, b, observed)
	if c.Cases == 0 {
		return Answer{Reason: "there is no complete block to compare; finish the run with labspec resume"}, nil
	}
	figures := fmt.Sprintf("%s is %s over %s (%s, %s)", c.name(), signed(*c.Difference), text.Count(c.Cases, "case"),
		intervalInWords(*c.Low, *c.High, t.alpha), pInWords(*c.P))
	slices.Sort(observed)
	return r.answer(figures, c.Cases, t.snap(*c.Difference-bound), func(cases int) int { return side(stretch(observed, cases)) }), nil
}

// Reaches answers whether the accuracy under a condition is above rate, by its Wilson interval.
func (r *Result) Reaches(condition string, rate float64) (Answer, error) {
	if err := r.hasConditions(condition); err != nil {
		return Answer{}, err
	}
	if r.Judged != nil {
		return Answer{}, fmt.Errorf("a judged run has scores and no accuracy; compare %s with %s instead", r.Candidate, r.Baseline)
	}
	if !(rate > 0 && rate < 1) {
		return Answer{}, fmt.Errorf("no run can settle an accuracy of %g; give a share between 0 and 1, such as 0.9", rate)
	}
	cell := r.Conditions[r.table.column(condition)]
	if cell.Rate == nil {
		return Answer{Reason: "there is no complete block with a scored response; finish the run with labspec resume"}, nil
	}
	figures := fmt.Sprintf("accuracy under %s is %s over %s (%.4g%% interval %s to %s)", condition, decimal(*cell.Rate),
		text.Count(cell.Cases, "case"), 100*(1-r.Alpha), decimal(*cell.Low), decimal(*cell.High))
	return r.answer(figures, cell.Cases, r.table.snap(*cell.Rate-rate), func(cases int) int {
		low, high := stats.Wilson(*cell.Rate, cases, r.Alpha)
		return sideOf(rate, low, high, cases)
	}), nil
}

func (r *Result) hasConditions(conditions ...string) error {
	if r.table == nil {
		return fmt.Errorf("the folder is of kind %s, so it has no responses; use one that holds a run", r.Kind)
	}
	for _, condition := range conditions {
		if r.table.column(condition) < 0 {
			return fmt.Errorf("the design has no condition %q; it has %q", condition, r.table.conditions)
		}
	}
	return nil
}

// sideOf is 1 if an interval is above bound, -1 if it is below, and 0 if it cannot tell.
func sideOf(bound, low, high float64, cases int) int {
	switch {
	case cases < leastCases:
	case low > bound:
		return 1
	case high < bound:
		return -1
	}
	return 0
}

// answer takes the observed lead over the bound, and the side that a number of such cases shows.
func (r *Result) answer(figures string, cases int, lead float64, side func(cases int) int) Answer {
	if r.Judged != nil && len(r.Excluded) > r.judging.MaxExcluded {
		return Answer{Reason: fmt.Sprintf("%s, but the run has %s and the protocol allows %d; see its report",
			figures, text.Count(len(r.Excluded), "excluded scenario"), r.judging.MaxExcluded)}
	}
	if observed := side(cases); observed != 0 {
		return Answer{Shown: observed > 0, Refuted: observed < 0, Reason: figures}
	}
	needed := 0
	if lead != 0 {
		needed = firstTrue(cases+1, func(cases int) bool { return float64(side(cases))*lead > 0 })
	}
	switch {
	case needed == 0:
		return Answer{Reason: fmt.Sprintf("too few cases: %s. That is so near the bound that %d such cases would not settle it; make a weaker claim", figures, mostCases)}
	case lead > 0:
		return Answer{CasesNeeded: needed, Reason: fmt.Sprintf("too few cases: %s. If more cases look like these, about %d in all would show it", figures, needed)}
	}
	return Answer{CasesNeeded: needed, Reason: fmt.Sprintf("too few cases: %s. It leans the other way: if more cases look like these, about %d in all would refute it", figures, needed)}
}

// stretch returns n values spread as the sorted ones are.
func stretch(sorted []float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = sorted[(2*i+1)*len(sorted)/(2*n)]
	}
	return values
}

// firstTrue finds where a roughly rising test starts to hold, or returns 0 if not by mostCases.
func firstTrue(from int, holds func(cases int) bool) int {
	low, high := from-1, from
	for !holds(high) {
		if high >= mostCases {
			return 0
		}
		low, high = high, min(2*high, mostCases)
	}
	for high-low > 1 {
		if middle := (low + high) / 2; holds(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
