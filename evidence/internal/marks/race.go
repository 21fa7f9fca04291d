package marks

import (
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/internal/paired"
)

// sameCost is the ratio up to which two costs are equal, so that the chance length of replies decides nothing.
const sameCost = 1.25 + Tolerance

// A Race has what the rule of choosing reads at one look. It knows conditions by their columns.
type Race struct {
	Margin, Span float64
	// Running are those that no earlier look dropped.
	Running []int
	// Gains[j][i] has, for each case, how much better j is than i.
	Gains [][]paired.Sums
	// Costs are in one unit. One that is NaN is not known, and may be more or less than any other.
	Costs []float64
}

// An Outcome is what a [Race] shows.
type Outcome struct {
	// Left are those that can still be chosen, and Beaten has for each of the others the one that rules it out.
	Left   []int
	Beaten map[int]int
	// Good are those of Left that are shown to be within the margin of every other.
	Good []int
	// Chosen is the cheapest of the Good, or -1. Settled says that more cases could not show a cheaper one to be good.
	Chosen  int
	Settled bool
}

// NewRace returns one in which all of so many conditions run, with no cases yet.
func NewRace(conditions int, margin, span float64) Race {
	r := Race{Margin: margin, Span: span, Costs: make([]float64, conditions)}
	for column := range conditions {
		r.Running = append(r.Running, column)
		r.Gains = append(r.Gains, make([]paired.Sums, conditions))
	}
	return r
}

// Add counts a case, from its value under each condition. Higher is better.
func (r Race) Add(values []float64) {
	for _, j := range r.Running {
		for _, i := range r.Running {
			r.Gains[j][i].Add(values[j] - values[i])
		}
	}
}

// Judge applies the rule, with bounds that are z standard errors down. The true best is never dropped, and nothing
// outside its margin is chosen, unless one of the comparisons with that best has missed.
func (r Race) Judge(z float64) Outcome {
	o := Outcome{Beaten: map[int]int{}}
	for _, i := range r.Running {
		beats := func(j int) bool {
			low := r.Low(j, i, z)
			return low > r.Margin || low > 0 && r.noDearer(j, i)
		}
		if by := r.best(filter(r.Running, beats)); by >= 0 {
			o.Beaten[i] = by
		} else {
			o.Left = append(o.Left, i)
		}
	}
	o.Good = filter(o.Left, func(i int) bool {
		return !slices.ContainsFunc(o.Left, func(j int) bool { return j != i && !(r.Low(i, j, z) > -r.Margin) })
	})
	settles := func(j int) bool {
		return !slices.ContainsFunc(o.Left, func(i int) bool {
			return r.dearer(j, i) || !r.noDearer(j, i) && !slices.Contains(o.Good, i)
		})
	}
	o.Chosen = r.cheapest(filter(o.Good, settles))
	o.Settled = o.Chosen >= 0
	if !o.Settled {
		o.Chosen = r.cheapest(o.Good)
	}
	return o
}

// Low bounds how much better j is than i.
func (r Race) Low(j, i int, z float64) float64 {
	if r.Gains[j][i].N < LeastCases {
		return -r.Span
	}
	return r.Gains[j][i].Low(r.Span, z)
}

// Dearer reports whether one cost is known to be more than another.
func Dearer(cost, than *float64) bool { return cost != nil && than != nil && *cost > sameCost**than }

func (r Race) dearer(j, i int) bool { return Dearer(&r.Costs[j], &r.Costs[i]) }

// noDearer is false if either cost is not known.
func (r Race) noDearer(j, i int) bool { return r.Costs[j] <= sameCost*r.Costs[i] }

// cheapest returns the best of those that are no dearer than the others, or -1 of none. A known cost comes first.
func (r Race) cheapest(some []int) int {
	if known := filter(some, func(j int) bool { return !math.IsNaN(r.Costs[j]) }); len(known) > 0 {
		some = known
	}
	return r.best(filter(some, func(j int) bool {
		return !slices.ContainsFunc(some, func(i int) bool { return r.dearer(j, i) })
	}))
}

// best returns the one that scores best, or -1 of none. A tie goes to the cheaper, and then to the first.
func (r Race) best(some []int) int {
	best := -1
	for _, j := range some {
		if best < 0 {
			best = j
		}
		lead := r.Gains[j][best].First - r.Gains[best][j].First
		if lead > Tolerance || lead > -Tolerance && r.Costs[j] < r.Costs[best] {
			best = j
		}
	}
	return best
}

// Stretched returns the race as it would stand after so many cases like those so far.
func (r Race) Stretched(cases int) Race {
	r.Gains = Map(r.Gains, func(row []paired.Sums) []paired.Sums {
		return Map(row, func(s paired.Sums) paired.Sums { return s.Stretched(cases) })
	})
	return r
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
