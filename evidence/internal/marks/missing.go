package marks

import (
	"math"
	"slices"
)

// Requests may fail just where a condition would have been wrong, and one condition's right answers may be cut off
// or misread. Either can make a winner. So each value has a range that it could have, and every claim is tested
// again with the end of each range that counts against it.

// A reading takes a number from one column of a row. It is NaN if there is none to take.
type reading func(r Row, column int) float64

func asScored(r Row, column int) float64 {
	if column < 0 {
		return math.NaN()
	}
	return r.Values[column]
}

// Possible returns the range that a row's value could have. That of a missing value is the whole scale, unless
// it has bounds, and that of a doubtful one reaches to the best. A dropped one has none.
func (t *Table) Possible(r Row, column int) Range {
	value := asScored(r, column)
	switch {
	case math.IsNaN(value) && !r.IsDropped(column) && r.Bounds != nil && column >= 0:
		return r.Bounds[column]
	case math.IsNaN(value) && !r.IsDropped(column):
		return t.Scale
	case r.Doubt(column) != "":
		return Range{min(value, t.Best()), max(value, t.Best())}
	}
	return Range{value, value}
}

func (t *Table) lowest(r Row, column int) float64  { return t.Possible(r, column).Low }
func (t *Table) highest(r Row, column int) float64 { return t.Possible(r, column).High }

// Missing counts the rows that should have a value in a column, and do not.
func (t *Table) Missing(column int) int {
	return Count(t.Rows, func(r Row) bool { return math.IsNaN(r.Values[column]) && !r.Exempt && !r.IsDropped(column) })
}

// Uncertain is true if any block is left out, or any value is in doubt.
func (t *Table) Uncertain() bool {
	return slices.ContainsFunc(t.Rows, func(r Row) bool { return r.leftOut() || r.Doubts != nil })
}

// A Retest is a contrast over the whole plan, with each missing or doubtful value as bad as it could be for the side
// that leads.
type Retest struct {
	Difference float64 `json:"difference"`
	Range
	P *float64 `json:"p"`
	// HolmP is adjusted over the retests of the whole family. It is what the claim is held to.
	HolmP *float64 `json:"-"`
}

// Withdrawn is true of a difference that does not survive its retest.
func (c Contrast) Withdrawn() bool { return c.SurvivesMissing != nil && !*c.SurvivesMissing }

// WithdrawnByOthers is true if the retest changed none of the contrast's own figures. Then it fell by its adjustment:
// Holm's method asks less of a contrast once another is shown, and that other may not survive.
func (c Contrast) WithdrawnByOthers() bool {
	return c.Withdrawn() && c.WorstFill.Difference == *c.Difference && c.WorstFill.Range == c.Interval()
}

// retestP is the p that a contrast must reach to survive its retest.
func (c Contrast) retestP() float64 {
	switch {
	case c.P == nil:
		return 1
	case c.WorstFill == nil:
		return *c.P
	case c.WorstFill.Difference*(*c.Difference) <= 0:
		return 1
	}
	return max(*c.P, *c.WorstFill.P)
}

// WholePlan returns the rows, with none left out that could have had a value.
func (t *Table) WholePlan() []Row {
	all := slices.Clone(t.Rows)
	for i := range all {
		all[i].Usable = !all[i].Void
	}
	return all
}

// readingsAgainst returns those of A and B that are worst for the claim that B is on this side of A.
func (t *Table) readingsAgainst(side Side) (readA, readB reading) {
	if side == Above {
		return t.highest, t.lowest
	}
	return t.lowest, t.highest
}

func (t *Table) against(side Side, p pairing) []float64 {
	readA, readB := t.readingsAgainst(side)
	return p.differences(t.WholePlan(), readA, readB)
}

// DifferencesAgainst returns those over the whole plan that are worst for the claim that b is on this side of a.
func (t *Table) DifferencesAgainst(side Side, a, b string) []float64 {
	return t.against(side, t.between(a, b))
}

// LevelAgainst is [Table.Level] over the whole plan, at its worst for the claim that it is on this side of a bound.
func (t *Table) LevelAgainst(side Side, condition string) (level float64, byCase []float64) {
	_, read := t.readingsAgainst(side)
	column := t.Column(condition)
	byCase = CaseMeans(t.WholePlan(), func(r Row) float64 { return read(r, column) })
	return Mean(byCase), byCase
}

// retest adds to a contrast what the missing and the doubtful values could make of it.
func (t *Table) retest(c Contrast, p pairing) Contrast {
	if !t.Uncertain() {
		return c
	}
	lowest, highest := t.against(Above, p), t.against(Below, p)
	if len(lowest) == 0 {
		return c
	}
	c.Gaps = t.BlocksLeftOut() > 0
	c.Possible = &Range{t.Snap(Mean(lowest)), t.Snap(Mean(highest))}
	if c.Cases == 0 || *c.Difference == 0 {
		return c
	}
	worst := lowest
	if *c.Difference < 0 {
		worst = highest
	}
	again := t.Measure(c.A, c.B, worst)
	c.WorstFill = &Retest{Difference: *again.Difference, Range: again.Interval(), P: again.P}
	return c
}
