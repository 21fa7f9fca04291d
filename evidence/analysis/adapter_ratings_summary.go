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

func (r *ratings) describe(t *table, result *Result) {
	j := &Judged{Rule: cmp.Or(r.Rule, evidence.RuleScreen), Baseline: r.Baseline, Candidate: r.Candidate, Scale: t.scale}
	for i, s := range r.scenarios {
		if s.unstarted == s.blocks {
			s.reasons = append(s.reasons, "the run stopped before it was started")
		} else if s.unstarted > 0 {
			s.reasons = append(s.reasons, fmt.Sprintf("the run stopped before %d of its %d blocks", s.unstarted, s.blocks))
		}
		if len(s.reasons) > 0 {
			j.Excluded = append(j.Excluded, Exclusion{Scenario: t.cases.list[i], Reasons: s.reasons})
			continue
		}
		// The table's means add the same ratings in another order, and can round to other figures.
		baseline, candidate := mean(s.dimensions[0])/float64(s.blocks), mean(s.dimensions[1])/float64(s.blocks)
		j.Scenarios = append(j.Scenarios, Scenario{ID: t.cases.list[i], Baseline: baseline, Candidate: candidate, Difference: t.snap(candidate - baseline)})
		j.OrdersCompared, j.OrdersAgree = j.OrdersCompared+s.bothOrders, j.OrdersAgree+s.agree
		r.kept = append(r.kept, s)
	}
	r.summarize(j, t)
	result.Judged = j
	j.Verdict, result.Conclusion = r.verdict(j, t)
	if len(j.Excluded) > r.MaxExcluded {
		t.unfit = fmt.Sprintf("the run has %s and the protocol allows %d", text.Count(len(j.Excluded), "excluded scenario"), r.MaxExcluded)
	}
	if i := slices.IndexFunc(result.Warnings, func(w Warning) bool { return w.Code == "few_cases" }); i >= 0 && r.screens() {
		result.Warnings[i].Message += fmt.Sprintf(" The screen rule gives a verdict from %d scenarios up, but it is a heuristic and not a test.", leastScreened)
	}
	result.Warnings = append(result.Warnings, r.warnings(j, t)...)
}

// each returns a value, summed over blocks, as its mean in each scenario that is kept.
func (r *ratings) each(sum func(*scenarioRatings) float64) []float64 {
	return mapped(r.kept, func(s *scenarioRatings) float64 { return sum(s) / float64(s.blocks) })
}

func (r *ratings) means(sum func(s *scenarioRatings, side int) float64) Means {
	of := func(side int) *float64 {
		return defined(mean(r.each(func(s *scenarioRatings) float64 { return sum(s, side) })))
	}
	return Means{Baseline: of(0), Candidate: of(1)}
}

func (r *ratings) firstLeads(t *table) []float64 {
	return t.snapAll(r.each(func(s *scenarioRatings) float64 { return s.firstLead }))
}

func (r *ratings) summarize(j *Judged, t *table) {
	j.Means = r.means(func(s *scenarioRatings, side int) float64 { return mean(s.dimensions[side]) })
	j.OutputLengths = r.means(func(s *scenarioRatings, side int) float64 { return s.lengths[side] })
	j.OrderBias = defined(t.snap(mean(r.firstLeads(t))))
	for d, dimension := range r.Rubric.Dimensions {
		j.Dimensions = append(j.Dimensions, Dimension{dimension.ID, r.means(func(s *scenarioRatings, side int) float64 { return s.dimensions[side][d] })})
	}
	j.OrderAgreement = defined(float64(j.OrdersAgree) / float64(j.OrdersCompared))
	if n := len(j.Scenarios); n > 0 {
		j.Wins, j.Losses = winsAndLosses(j.differences())
		j.Ties = n - j.Wins - j.Losses
		j.SignP = new(stats.SignTest(j.Wins, j.Losses))
		j.Ratio = defined(weakerOverStronger(*j.Means.Baseline, *j.Means.Candidate, t.scale))
		if r.screens() && n >= leastScreened {
			j.ScreenChance = new(stats.SignTest(winsToScreen(n), n-winsToScreen(n)) / 2) // one side of the test
		}
	}
	flagOutliers(j.Scenarios, r.Baseline, t.span(), func(s Scenario) float64 { return s.Baseline })
	flagOutliers(j.Scenarios, r.Candidate, t.span(), func(s Scenario) float64 { return s.Candidate })
}

func (j *Judged) differences() []float64 {
	return mapped(j.Scenarios, func(s Scenario) float64 { return s.Difference })
}

// flagOutliers marks scores more than three robust standard deviations from their variant's median.
// A judge that mostly gives one score has no spread, so a quarter of the scale is required too.
func flagOutliers(scenarios []Scenario, variant string, span float64, score func(Scenario) float64) {
	if len(scenarios) < 3 {
		return
	}
	median := func(value func(Scenario) float64) float64 {
		values := mapped(scenarios, value)
		slices.Sort(values)
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	centre := median(score)
	distance := func(s Scenario) float64 { return math.Abs(score(s) - centre) }
	const madToDeviation = 1.4826
	limit := max(3*madToDeviation*median(distance), span/4) + tolerance*span
	for i, s := range scenarios {
		if distance(s) > limit {
			scenarios[i].Outliers = append(s.Outliers, variant)
		}
	}
}

func (r *ratings) warnings(j *Judged, t *table) []Warning {
	list := r.testAlone(j, t)
	if len(j.Excluded) > 0 {
		first := j.Excluded[0]
		list = append(list, warn("excluded", "%d of %s excluded, where the protocol allows %d. The first is %s: %s.",
			len(j.Excluded), text.Count(len(r.scenarios), "scenario"), r.MaxExcluded, first.Scenario, first.Reasons[0]))
	}
	if len(j.Scenarios) == 0 {
		return list
	}
	list = append(list, t.saturation([]rivals{{means: []*float64{j.Means.Baseline, j.Means.Candidate}}},
		"Both variants score at the ceiling of the scale, which leaves no room to tell them apart. Use harder scenarios or a stricter rubric.",
		"Both variants score at the floor of the scale, which leaves no room to tell them apart. Read some outputs and the judge's replies.")...)
	var outliers []string
	for _, s := range j.Scenarios {
		for _, variant := range s.Outliers {
			outliers = append(outliers, fmt.Sprintf("%s in %s", variant, s.ID))
		}
	}
	if len(outliers) > 0 {
		list = append(list, warn("outliers", "Outlying scores, which still count: %s. Read those outputs.", listed(outliers)))
	}
	return append(list, r.orderBias(j, t)...)
}

// orderBias does not wait for a significant test, which a few scenarios can never give.
func (r *ratings) orderBias(j *Judged, t *table) []Warning {
	leads, positional := r.firstLeads(t), 0
	for _, s := range r.kept {
		positional += s.positional
	}
	first, second := winsAndLosses(leads)
	p := stats.SignFlip(leads, t.seed)
	unanimous := max(j.OrdersCompared, len(leads)) >= 3 && max(first, second) == len(leads) && math.Abs(*j.OrderBias) >= saturated*t.span()
	flipped := positional >= 2 && 2*positional >= j.OrdersCompared
	if p > t.alpha && !unanimous && !flipped {
		return nil
	}
	verb := "is"
	if p > t.alpha {
		verb = "seems"
	}
	warning := warn("order_bias", "The judge %s swayed by order: the output shown first scores %s on average against the one shown second (%s).", verb, signed(*j.OrderBias), pInWords(p))
	if j.OrdersCompared > 0 {
		warning.Message += fmt.Sprintf(" The two orders agree on %d of %d. Scores average both, which cancels a constant bias.", j.OrdersAgree, j.OrdersCompared)
	} else {
		warning.Message += " Each pair was judged in one order only; judge both to cancel the bias."
	}
	return []Warning{warning}
}
