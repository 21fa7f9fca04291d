package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/paired"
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
// b is higher, and takes the contrast's [Higher] or [Lower]. Any other is judged by the interval
// alone, and for right and wrong answers by Tango's too: -0.05 asks whether b is no more than 0.05 below a.
// The design must plan the contrast, unless it has no other pair, and an answer must survive the missing data.
func (r *Result) Exceeds(a, b string, bound float64) (Answer, error) {
	s, err := r.Score("")
	if err != nil {
		return Answer{}, err
	}
	return s.Exceeds(a, b, bound)
}

// Exceeds is [Result.Exceeds] for this score.
func (s *Score) Exceeds(a, b string, bound float64) (Answer, error) {
	if err := s.check(a, b); err != nil {
		return Answer{}, err
	}
	return s.table.exceeds(a, b, bound)
}

// Reaches answers whether the accuracy under a condition is above rate, by its interval. An answer
// must survive the missing data.
func (r *Result) Reaches(condition string, rate float64) (Answer, error) {
	s, err := r.Score("")
	if err != nil {
		return Answer{}, err
	}
	return s.Reaches(condition, rate)
}

// Reaches is [Result.Reaches] for this score. For a score that is a number, level is in its own units.
func (s *Score) Reaches(condition string, level float64) (Answer, error) {
	if err := s.check(condition); err != nil {
		return Answer{}, err
	}
	switch rubric, judged := s.table.adapter.(*ratings); {
	case judged:
		return Answer{}, fmt.Errorf("a judged run has scores and no accuracy; compare %s with %s instead", rubric.Candidate, rubric.Baseline)
	case level > s.Scale.Low && level < s.Scale.High:
		return s.table.reaches(condition, level), nil
	case s.table.numeric:
		return Answer{}, fmt.Errorf("no run can settle a mean of %g; give one between %g and %g", level, s.Scale.Low, s.Scale.High)
	}
	return Answer{}, fmt.Errorf("no run can settle an accuracy of %g; give a share between 0 and 1, such as 0.9", level)
}

func (t *table) exceeds(a, b string, bound float64) (Answer, error) {
	if a == b {
		return Answer{}, fmt.Errorf("%q is on both sides; name two different conditions", a)
	}
	if !(math.Abs(bound) < t.span()) {
		return Answer{}, fmt.Errorf("a margin of %g is outside the scale of %g to %g", math.Abs(bound), t.scale.Low, t.scale.High)
	}
	planned := t.contrasts
	if len(planned) == 0 && len(t.conditions) == 2 { // there is no other pair to pick
		only := *t
		only.planned = []evidence.Contrast{{A: a, B: b}}
		planned = only.testPlanned()
	}
	at := slices.IndexFunc(planned, func(c Contrast) bool { return c.isOf(a, b, "") })
	if at < 0 {
		return Answer{}, fmt.Errorf("the design plans no contrast of %s with %s, and a pair that is picked afterwards proves nothing; "+
			"add the pair to its contrasts, raise its version and run it again", a, b)
	}
	// The contrast keeps the company it was planned in.
	family := slices.Clone(planned)
	side := func(differences []float64) int {
		if bound != 0 {
			return t.sideOfMargin(bound, differences)
		}
		family[at] = t.measure(a, b, differences)
		t.conclude(family)
		return map[Conclusion]int{Higher: 1, Lower: -1}[family[at].Conclusion]
	}

	observed := t.differences(t.rows, a, b)
	c := t.measure(a, b, observed)
	if c.Cases == 0 {
		return Answer{Reason: "there is no complete block to compare; finish the run with labspec resume"}, nil
	}
	figures := fmt.Sprintf("%s is %s over %s (%s%s)", c.name(), signed(*c.Difference), text.Count(c.Cases, "case"), t.intervalFor(bound, observed), andP(c.P))
	if shown := side(observed); shown != 0 && t.blocksLeftOut() > 0 && t.unfit == "" {
		worst := t.against(shown, t.between(a, b))
		if bound == 0 && planned[at].withdrawn() || bound != 0 && side(worst) != shown {
			return Answer{Reason: figures + ", " + t.notSurviving(t.retestInWords(bound, worst))}, nil
		}
	}
	slices.Sort(observed)
	return t.answer(figures, c.Cases, t.snap(*c.Difference-bound), func(cases int) int { return side(stretch(observed, cases)) }), nil
}

// marginInterval is what a margin is held against. With all or nothing, the paired interval alone passes
// a loss of exactly the margin more than twice as often as its level allows, so Tango's widens it.
func (t *table) marginInterval(differences []float64) (low, high float64) {
	low, high = stats.PairedInterval(differences, t.span(), t.drawnAt())
	if t.allOrNothing(differences) {
		gains, losses := winsAndLosses(differences)
		tangoLow, tangoHigh := paired.Tango(gains, losses, len(differences), t.drawnAt())
		low, high = min(low, tangoLow*t.span()), max(high, tangoHigh*t.span())
	}
	return low, high
}

func (t *table) sideOfMargin(bound float64, differences []float64) int {
	low, high := t.marginInterval(differences)
	return sideOf(bound, low, high, len(differences))
}

// intervalFor states the interval by which a bound is judged.
func (t *table) intervalFor(bound float64, differences []float64) string {
	low, high := stats.PairedInterval(differences, t.span(), t.drawnAt())
	words := intervalInWords(low, high, t.alpha)
	if wideLow, wideHigh := t.marginInterval(differences); bound != 0 && (wideLow < low || wideHigh > high) {
		words += fmt.Sprintf(", or %s to %s with Tango's bounds", signed(wideLow), signed(wideHigh))
	}
	return words
}

func (t *table) retestInWords(bound float64, worst []float64) string {
	return fmt.Sprintf("it is %s (%s%s)", signed(t.snap(mean(worst))), t.intervalFor(bound, worst), andP(t.measure("", "", worst).P))
}

// reaches answers whether a condition's mean is above bound.
func (t *table) reaches(condition string, bound float64) Answer {
	level, byCase := t.level(t.rows, condition)
	if len(byCase) == 0 {
		return Answer{Reason: "there is no complete block with a scored response; finish the run with labspec resume"}
	}
	side := func(level float64, byCase []float64) int {
		low, high := t.levelInterval(level, byCase)
		return sideOf(bound, low, high, len(byCase))
	}
	inWords := func(level float64, byCase []float64) string {
		low, high := t.levelInterval(level, byCase)
		return fmt.Sprintf("%s over %s (%.4g%% interval %s to %s)", decimal(level), text.Count(len(byCase), "case"), 100*(1-t.alpha), decimal(low), decimal(high))
	}
	figures := fmt.Sprintf("%s under %s is %s", t.name, condition, inWords(level, byCase))
	if shown := side(level, byCase); shown != 0 && t.blocksLeftOut() > 0 && t.unfit == "" {
		fill := t.scale.Low
		if shown < 0 {
			fill = t.scale.High
		}
		if worst, worstByCase := t.extremeLevel(condition, fill); side(worst, worstByCase) != shown {
			return Answer{Reason: figures + ", " + t.notSurviving("it is "+inWords(worst, worstByCase))}
		}
	}
	slices.Sort(byCase)
	return t.answer(figures, len(byCase), t.snap(level-bound), func(cases int) int { return side(level, stretch(byCase, cases)) })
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
func (t *table) answer(figures string, cases int, lead float64, side func(cases int) int) Answer {
	if t.unfit != "" {
		return Answer{Reason: fmt.Sprintf("%s, but %s; see its report", figures, t.unfit)}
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
