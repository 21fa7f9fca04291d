package audit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
)

// A chooser is what the looks of a design with choose need, besides the scores.
type chooser struct {
	setup *evidence.Setup
	// running are the conditions that no look has dropped, in the design's order.
	running []string
	// dollars and tokens have, by condition, the cost of each job for which that is known.
	dollars, tokens map[string][]float64
	// models are those under test.
	models map[string]bool
}

func newChooser(setup *evidence.Setup) *chooser {
	return &chooser{
		setup: setup, running: slices.Clone(setup.Design.Conditions),
		dollars: map[string][]float64{}, tokens: map[string][]float64{}, models: map[string]bool{},
	}
}

func (c *chooser) addCosts(b *openBlock) {
	for i, job := range b.Jobs {
		if job.Condition == "" {
			continue
		}
		c.models[cmp.Or(c.setup.Targets[job.Role].Model, job.Role)] = true
		used := b.records[i].used
		uncounted := func(u roleUsage) bool { return u.Input == nil || u.Output == nil }
		if b.records[i].response() == nil || len(used) == 0 || slices.ContainsFunc(used, uncounted) {
			continue
		}
		dollars, tokens, priced := 0.0, 0.0, true
		for _, u := range used {
			listed, has := c.setup.Prices[c.setup.Targets[u.role].Model]
			price, known := listed.At(*u.Input)
			priced = priced && has && known
			dollars += (float64(*u.Input)*price.Input + float64(totalOf(u.Usage)-*u.Input)*price.Output) / 1e6
			tokens += float64(totalOf(u.Usage))
		}
		c.tokens[job.Condition] = append(c.tokens[job.Condition], tokens)
		if priced {
			c.dollars[job.Condition] = append(c.dollars[job.Condition], dollars)
		}
	}
}

// meanCosts lacks the conditions whose cost is not known.
func (c *chooser) meanCosts() map[string]float64 {
	costs, means := c.dollars, map[string]float64{}
	if len(costs) == 0 && len(c.models) <= 1 {
		costs = c.tokens
	}
	if len(costs) == 0 && len(c.models) <= 1 {
		for _, condition := range c.running {
			means[condition] = 0
		}
	}
	for condition, each := range costs {
		means[condition] = stat.Mean(each, nil)
	}
	return means
}

// choose takes a look before the last: it stops the run, or drops those that can no longer be chosen.
func (w *watch) choose(look evidence.Look) {
	c, gains := w.chooser, w.leastGains(look.Bound)
	margin, costs := c.setup.Design.Analysis.Choose.Margin, c.meanCosts()
	dearer := func(one, other string) bool {
		cost, known := costs[other]
		return known && costs[one] > (1.25+1e-9)*cost
	}
	noDearer := func(one, other string) bool {
		_, knowsOne := costs[one]
		_, knowsOther := costs[other]
		return knowsOne && knowsOther && !dearer(one, other)
	}
	var left, beaten []string
	for _, one := range c.running {
		beats := func(rival string) bool {
			gain := gains[rival][one]
			return gain > margin || gain > 0 && noDearer(rival, one)
		}
		if slices.ContainsFunc(c.running, beats) {
			beaten = append(beaten, one)
		} else {
			left = append(left, one)
		}
	}
	good := func(one string) bool {
		mayLose := func(rival string) bool { return rival != one && gains[one][rival] <= -margin }
		return !slices.ContainsFunc(left, mayLose)
	}
	settles := func(one string) bool {
		return good(one) && !slices.ContainsFunc(left, func(rival string) bool {
			return dearer(one, rival) || !noDearer(one, rival) && !good(rival)
		})
	}
	switch {
	case slices.ContainsFunc(left, settles):
		w.stop = evidence.StopDecided
	case len(beaten) > 0:
		c.running, w.drops = left, append(w.drops, evidence.Drop{Look: w.taken, Conditions: beaten})
	}
}

// leastGains bounds how much better each running condition is than each other, with every missing and doubtful value
// against it.
func (w *watch) leastGains(bound float64) map[string]map[string]float64 {
	better := float64(up)
	if w.best < w.high {
		better = down
	}
	cases := w.distinctCases()
	worst, best := map[string][]float64{}, map[string][]float64{}
	for _, condition := range w.chooser.running {
		worst[condition], best[condition] = w.filled(cases, condition, -better), w.filled(cases, condition, better)
	}
	gains := map[string]map[string]float64{}
	for one := range worst {
		gains[one] = map[string]float64{}
		differences := make([]float64, len(worst[one]))
		for other := range best {
			for i := range differences {
				differences[i] = better * (worst[one][i] - best[other][i])
			}
			gains[one][other] = leastMean(differences, w.high-w.low, bound)
		}
	}
	return gains
}

// filled has a condition's mean in each case, with its missing and doubtful values pushed one way.
func (w *watch) filled(cases [][]blockValues, condition string, push float64) (means []float64) {
	for _, blocks := range cases {
		var sum, count float64
		for _, b := range blocks {
			if !b.void {
				sum, count = sum+w.value(b, condition, push, true), count+1
			}
		}
		if count > 0 {
			means = append(means, sum/count)
		}
	}
	return means
}

// leastMean is the lower bound of docs/format/README.md.
func leastMean(differences []float64, span, z float64) float64 {
	n, mean := float64(len(differences)), stat.Mean(differences, nil)
	if n < 6 {
		return -span
	}
	var squares, cubes float64
	for _, d := range append(slices.Clone(differences), -span) {
		squares, cubes = squares+(d-mean)*(d-mean), cubes+(d-mean)*(d-mean)*(d-mean)
	}
	shift := z * z * min(span, max(0, -cubes/cmp.Or(squares, 1))) / (2 * n)
	return max(-span, mean-shift-math.Hypot(shift, z*math.Sqrt(squares)/n))
}
