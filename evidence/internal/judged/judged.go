// Package judged adds to a table of marks what is particular to a judge that rates two variants side by side: the
// dimensions of its rubric, the orders in which it saw them, and the verdict.
package judged

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/paired"
)

// Judged is the unblinded result of a judged run, over the scenarios that were not excluded.
type Judged struct {
	Verdict Verdict       `json:"verdict"`
	Rule    evidence.Rule `json:"rule"`
	// Baseline and Candidate name the conditions.
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	// Scale is the rubric's.
	Scale marks.Range `json:"scale"`
	Means Means       `json:"means"`
	// Ratio is the weaker mean over the stronger. On a scale that starts below 0, both are measured from its start.
	Ratio *float64 `json:"ratio"`
	// Wins, Ties and Losses are the candidate's.
	Wins   int      `json:"wins"`
	Ties   int      `json:"ties"`
	Losses int      `json:"losses"`
	SignP  *float64 `json:"sign_p"`
	// ScreenChance is the chance that an equally good candidate has the wins that the screen rule asks for. It is
	// nil under other rules.
	ScreenChance *float64 `json:"screen_chance"`
	Orders
	// OutputLengths are in characters.
	OutputLengths Means       `json:"output_lengths"`
	Scenarios     []Scenario  `json:"scenarios"`
	Dimensions    []Dimension `json:"dimensions"`
	Excluded      []Exclusion `json:"excluded"`

	Grounds Grounds `json:"-"`
}

// Means are means over scenarios.
type Means struct {
	Baseline  *float64 `json:"baseline"`
	Candidate *float64 `json:"candidate"`
}

// A Scenario holds a case's scores, each the mean over dimensions, orders and repeats.
type Scenario struct {
	ID        string  `json:"id"`
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
	// Difference is Candidate minus Baseline, and exactly 0 for a tie.
	Difference float64 `json:"difference"`
	// Outliers names the conditions whose score is far from their others. Such scores still count.
	Outliers []string `json:"outliers"`
}

// A Dimension holds the means on one dimension of the rubric.
type Dimension struct {
	ID string `json:"id"`
	Means
}

// An Exclusion is a scenario that has no score.
type Exclusion struct {
	Scenario string `json:"scenario"`
	// Reasons are left for package wording, which takes them from the fields below.
	Reasons []string `json:"reasons"`

	Gaps []marks.Gap `json:"-"`
	// Unstarted counts its blocks that were not started.
	Unstarted int `json:"-"`
}

// The places of the variants in an array of two.
const (
	baseline  = 0
	candidate = 1
)

// A pair is what the judge made of one block's two outputs. It is empty if the block is not usable.
type pair struct {
	started bool
	ratings [2][]evidence.Mark
	lengths [2]float64
	leads   leads
}

// A Reader gathers what a table of a judged pair leaves out.
type Reader struct {
	Table *marks.Table
	// pairs are parallel to the table's rows.
	pairs []pair
}

// Add follows the table's Add of the same block.
func (r *Reader) Add(run evidence.BlockRun) {
	p := pair{started: marks.Started(run)}
	if r.Table.Rows[len(r.pairs)].Usable {
		p.read(run, r.Table)
	}
	r.pairs = append(r.pairs, p)
}

func (p *pair) read(run evidence.BlockRun, t *marks.Table) {
	for variant, condition := range []string{t.Pair.Baseline, t.Pair.Candidate} {
		job := marks.JobUnder(run.Block, condition)
		p.ratings[variant] = t.MarksOf(run, job)
		p.lengths[variant] = float64(utf8.RuneCountInString(run.Jobs[job].Response().Text))
	}
	for _, ran := range run.Jobs {
		places := t.Variants(run.Block, ran) // a reply's marks are in the order shown
		if places != nil {
			first, given := slices.Index(places, slices.Min(places)), ran.Marks()
			p.leads[first] = append(p.leads[first], *given[places[first]].Value-*given[places[1-first]].Value)
		}
	}
}

func (r *Reader) means(value func(p pair, variant int) float64) Means {
	of := func(variant int) *float64 {
		return marks.MeanOf(r.Table.ByCase(func(row int) float64 { return value(r.pairs[row], variant) }))
	}
	return Means{of(baseline), of(candidate)}
}

// Result follows the table's Finish.
func (r *Reader) Result() *Judged {
	t := r.Table
	j := &Judged{Rule: RuleOf(t.Pair), Baseline: t.Pair.Baseline, Candidate: t.Pair.Candidate, Scale: t.Scale}
	_, a := t.Level(t.Rows, j.Baseline)
	_, b := t.Level(t.Rows, j.Candidate)
	differences := t.Differences(j.Baseline, j.Candidate)
	var kept []string
	kept, j.Excluded = r.scenarios()
	for i, id := range kept {
		j.Scenarios = append(j.Scenarios, Scenario{ID: id, Baseline: a[i], Candidate: b[i], Difference: differences[i]})
	}
	j.Means = Means{marks.MeanOf(a), marks.MeanOf(b)}
	j.OutputLengths = r.means(func(p pair, variant int) float64 { return p.lengths[variant] })
	for d, dimension := range t.Pair.Rubric.Dimensions {
		rating := func(m evidence.Mark) float64 { return m.Dimensions[d] }
		means := r.means(func(p pair, variant int) float64 { return marks.Mean(marks.Map(p.ratings[variant], rating)) })
		j.Dimensions = append(j.Dimensions, Dimension{dimension.ID, means})
	}
	if len(kept) > 0 {
		j.countWins(differences)
		j.judgeSway(t, t.ByCase(func(row int) float64 { return j.count(t, r.pairs[row].leads) }))
		j.flagOutliers(j.Baseline, a)
		j.flagOutliers(j.Candidate, b)
	}
	j.decide(t, differences)
	return j
}

// scenarios sorts the table's cases into those that have scores and the others.
func (r *Reader) scenarios() (kept []string, excluded []Exclusion) {
	t := r.Table
	left, usable := make([]Exclusion, len(t.Cases.List)), make([]bool, len(t.Cases.List))
	for i, row := range t.Rows {
		usable[row.Case] = row.Usable
		if !r.pairs[i].started {
			left[row.Case].Unstarted++
		}
	}
	for _, gap := range t.Gaps {
		e := &left[t.Cases.Index[gap.Case]]
		e.Gaps = append(e.Gaps, gap)
	}
	for i, e := range left {
		e.Scenario = t.Cases.List[i]
		if usable[i] {
			kept = append(kept, e.Scenario)
		} else {
			excluded = append(excluded, e)
		}
	}
	return kept, excluded
}

func (j *Judged) countWins(differences []float64) {
	n := len(differences)
	j.Wins, j.Losses = paired.WinsAndLosses(differences)
	j.Ties = n - j.Wins - j.Losses
	j.SignP = new(paired.SignTest(j.Wins, j.Losses))
	j.Ratio = marks.Defined(Ratio(*j.Means.Baseline, *j.Means.Candidate, j.Scale))
	if j.Rule == evidence.RuleScreen && n >= LeastScreened {
		j.ScreenChance = new(paired.SignTest(WinsToScreen(n), n-WinsToScreen(n)) / 2) // one side of the test
	}
}

// flagOutliers marks scores more than three robust standard deviations from their variant's median. A judge that
// mostly gives one score has no spread, so a quarter of the scale is required too.
func (j *Judged) flagOutliers(variant string, scores []float64) {
	const madToDeviation = 1.4826
	centre, span := median(scores), j.Scale.High-j.Scale.Low
	distances := marks.Map(scores, func(score float64) float64 { return math.Abs(score - centre) })
	limit := max(3*madToDeviation*median(distances), span/4) + marks.Tolerance*span
	for i, distance := range distances {
		if distance > limit {
			j.Scenarios[i].Outliers = append(j.Scenarios[i].Outliers, variant)
		}
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
