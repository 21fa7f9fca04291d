package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// ratings unblinds a judge's ratings and gathers them by scenario, in the order of the table's
// cases.
type ratings struct {
	evidence.Judging
	scenarios []*scenarioRatings
}

// Arrays of two hold the baseline and then the candidate.
type scenarioRatings struct {
	blocks, unstarted int
	reasons           []string
	// dimensions, lengths and firstLead are sums over the blocks.
	dimensions [2][]float64
	lengths    [2]float64
	firstLead  float64
	// Of the blocks judged in both orders, agree had one result in both, and positional went to
	// the same position in both.
	bothOrders, agree, positional int
}

// A judgement is one reply of the judge, unblinded.
type judgement struct {
	dimensions [2][]float64
	// first is the side that was shown first.
	first int
}

func (r *ratings) variants() []string { return []string{r.Baseline, r.Candidate} }

func (r *ratings) add(run evidence.BlockRun, row *row, gaps []Gap, t *table) {
	if row.caseIndex == len(r.scenarios) {
		n := len(r.Rubric.Dimensions)
		r.scenarios = append(r.scenarios, &scenarioRatings{dimensions: [2][]float64{make([]float64, n), make([]float64, n)}})
	}
	s := r.scenarios[row.caseIndex]
	s.blocks++
	for _, gap := range gaps {
		if gap.Block != gap.Case {
			gap.Message += " (block " + gap.Block + ")"
		}
		s.reasons = append(s.reasons, gap.Message)
	}
	judgements := r.unblind(run)
	switch {
	case !started(run):
		s.unstarted++
	case len(gaps) == 0 && (!row.usable || len(judgements) == 0):
		s.reasons = append(s.reasons, "no judge rated both variants in block "+run.Block.ID)
	}
	if row.usable = row.usable && len(gaps) == 0 && len(judgements) > 0; !row.usable {
		return
	}
	for side, variant := range r.variants() {
		var scores []float64
		for _, j := range judgements {
			scores = append(scores, mean(j.dimensions[side]))
			for d, rating := range j.dimensions[side] {
				s.dimensions[side][d] += rating / float64(len(judgements))
			}
		}
		if column := t.column(variant); column >= 0 {
			row.scores[column] = mean(scores)
		}
		if i := slices.IndexFunc(run.Block.Jobs, func(job evidence.Job) bool { return job.Condition == variant }); i >= 0 {
			s.lengths[side] += float64(utf8.RuneCountInString(run.Jobs[i].Response().Text))
		}
	}
	s.compareOrders(judgements, t)
}

// unblind follows each label to the job whose output it stood for, and so to a condition.
func (r *ratings) unblind(run evidence.BlockRun) []judgement {
	sides := map[string]int{}
	for _, job := range run.Block.Jobs {
		if side := slices.Index(r.variants(), job.Condition); side >= 0 {
			sides[job.Name] = side
		}
	}
	var list []judgement
	for i, job := range run.Block.Jobs {
		response := run.Jobs[i].Response()
		if response == nil || response.Outcome != evidence.Rated {
			continue
		}
		j := judgement{first: -1}
		for _, message := range job.Messages {
			for _, part := range message.Parts {
				if side, shown := sides[part.Output]; shown {
					j.dimensions[side] = response.Ratings[part.Label]
					if j.first < 0 {
						j.first = side
					}
				}
			}
		}
		if n := len(r.Rubric.Dimensions); n > 0 && len(j.dimensions[0]) == n && len(j.dimensions[1]) == n {
			list = append(list, j)
		}
	}
	return list
}

func (s *scenarioRatings) compareOrders(judgements []judgement, t *table) {
	// leads holds, by the side shown first, how far ahead that side was.
	var leads [2][]float64
	for _, j := range judgements {
		leads[j.first] = append(leads[j.first], mean(j.dimensions[j.first])-mean(j.dimensions[1-j.first]))
	}
	if len(leads[0]) == 0 || len(leads[1]) == 0 {
		s.firstLead += mean(slices.Concat(leads[0], leads[1]))
		return
	}
	one, other := t.snap(mean(leads[0])), t.snap(mean(leads[1]))
	s.firstLead += (one + other) / 2
	s.bothOrders++
	if cmp.Compare(one, 0) == -cmp.Compare(other, 0) {
		s.agree++
	} else if one*other > 0 {
		s.positional++
	}
}

// exclude takes a scenario out whole if any of its blocks has no score.
func (r *ratings) exclude(t *table) {
	for _, s := range r.scenarios {
		if s.unstarted == s.blocks {
			s.reasons = append(s.reasons, "the run stopped before it was started")
		} else if s.unstarted > 0 {
			s.reasons = append(s.reasons, fmt.Sprintf("the run stopped before %d of its %d blocks", s.unstarted, s.blocks))
		}
	}
	for i := range t.rows {
		if len(r.scenarios[t.rows[i].caseIndex].reasons) > 0 {
			t.rows[i].usable = false
		}
	}
}

// each returns a value, summed over blocks, as its mean in each scenario that is not excluded.
func (r *ratings) each(sum func(*scenarioRatings) float64) []float64 {
	var values []float64
	for _, s := range r.scenarios {
		if len(s.reasons) == 0 {
			values = append(values, sum(s)/float64(s.blocks))
		}
	}
	return values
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

func (r *ratings) summary(t *table) *Judged {
	j := &Judged{
		Rule: cmp.Or(r.Rule, evidence.RuleScreen), Baseline: r.Baseline, Candidate: r.Candidate, Scale: t.scale,
		Means:         r.means(func(s *scenarioRatings, side int) float64 { return mean(s.dimensions[side]) }),
		OutputLengths: r.means(func(s *scenarioRatings, side int) float64 { return s.lengths[side] }),
		OrderBias:     defined(t.snap(mean(r.firstLeads(t)))),
	}
	for d, dimension := range r.Rubric.Dimensions {
		j.Dimensions = append(j.Dimensions, Dimension{dimension.ID, r.means(func(s *scenarioRatings, side int) float64 { return s.dimensions[side][d] })})
	}
	for i, s := range r.scenarios {
		if len(s.reasons) > 0 {
			j.Excluded = append(j.Excluded, Exclusion{Scenario: t.cases.list[i], Reasons: s.reasons})
			continue
		}
		baseline, candidate := mean(s.dimensions[0])/float64(s.blocks), mean(s.dimensions[1])/float64(s.blocks)
		j.Scenarios = append(j.Scenarios, Scenario{ID: t.cases.list[i], Baseline: baseline, Candidate: candidate, Difference: t.snap(candidate - baseline)})
		j.OrdersCompared, j.OrdersAgree = j.OrdersCompared+s.bothOrders, j.OrdersAgree+s.agree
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
	return j
}

func (j *Judged) differences() []float64 {
	differences := make([]float64, len(j.Scenarios))
	for i, s := range j.Scenarios {
		differences[i] = s.Difference
	}
	return differences
}

// flagOutliers marks scores more than three robust standard deviations from their variant's median.
// A judge that mostly gives one score has no spread, so a quarter of the scale is required too.
func flagOutliers(scenarios []Scenario, variant string, span float64, score func(Scenario) float64) {
	if len(scenarios) < 3 {
		return
	}
	median := func(value func(Scenario) float64) float64 {
		values := make([]float64, len(scenarios))
		for i, s := range scenarios {
			values[i] = value(s)
		}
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
	var list []Warning
	if len(j.Excluded) > 0 {
		first := j.Excluded[0]
		list = append(list, warn("excluded", "%d of %s excluded, where the protocol allows %d. The first is %s: %s.",
			len(j.Excluded), text.Count(len(r.scenarios), "scenario"), r.MaxExcluded, first.Scenario, first.Reasons[0]))
	}
	if len(j.Scenarios) == 0 {
		return list
	}
	room := saturated * t.span()
	if min(*j.Means.Baseline, *j.Means.Candidate) >= t.scale.High-room {
		list = append(list, warn("ceiling", "Both variants score at the ceiling of the scale, which leaves no room to tell them apart. Use harder scenarios or a stricter rubric."))
	}
	if max(*j.Means.Baseline, *j.Means.Candidate) <= t.scale.Low+room {
		list = append(list, warn("floor", "Both variants score at the floor of the scale, which leaves no room to tell them apart. Read some outputs and the judge's replies."))
	}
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
	for _, s := range r.scenarios {
		if len(s.reasons) == 0 {
			positional += s.positional
		}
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
