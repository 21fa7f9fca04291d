package marks

import (
	"cmp"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/paired"
	"github.com/labspec/labspec/evidence/stats"
)

// LeastCases is the number below which nothing is claimed, however lax the level.
const LeastCases = 6

// A Contrast is B minus A, paired within blocks and averaged within cases.
type Contrast struct {
	// A and B name conditions, or in a comparison the runs that are compared under Condition. With a Factor, they
	// name two of its levels, which are compared under Condition.
	A         string `json:"a"`
	B         string `json:"b"`
	Condition string `json:"condition,omitempty"`
	Factor    string `json:"factor,omitempty"`
	// Group limits the contrast to the blocks with these factors.
	Group      string   `json:"group,omitempty"`
	Cases      int      `json:"cases"`
	Difference *float64 `json:"difference"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	// TypicalLow and TypicalHigh are a narrower interval, which assumes that there are no rare cases with a
	// difference near the whole scale. For scores that are all or nothing, they are Low and High.
	TypicalLow  *float64 `json:"typical_low"`
	TypicalHigh *float64 `json:"typical_high"`
	// P is the sign-flip test's. HolmP adjusts it over the planned contrasts. A design with looks has neither.
	P          *float64   `json:"p"`
	HolmP      *float64   `json:"holm_p"`
	Conclusion Conclusion `json:"conclusion"`
	// Possible bounds the difference over the whole plan, had the missing and the doubtful responses gone either
	// way. It is set for a planned contrast of a run that has any.
	Possible *Range `json:"possible,omitzero"`
	// Gaps is true if Possible allows for blocks that were left out.
	Gaps bool `json:"-"`
	// WorstFill is set with Possible, unless there is no difference to fill against.
	WorstFill *Retest `json:"worst_fill,omitzero"`
	// SurvivesMissing is false if the complete blocks, as scored, show a difference and WorstFill does not. The
	// conclusion is then [Inconclusive]. It is nil for an exploratory contrast, and where some blocks are left out and
	// the others show no difference.
	SurvivesMissing *bool `json:"survives_missing"`
	// Doubts are the doubtful replies that stand in the way of a conclusion: they could undo a difference, or hide one.
	Doubts []Doubtful `json:"doubts,omitempty"`
	// Tango is the interval that a margin is held against, where that is wider than Low to High.
	Tango *Range `json:"-"`
}

// A Conclusion is what a contrast shows about B against A.
type Conclusion string

// The conclusions. Higher and Lower need both HolmP at or below alpha and an interval without 0.
const (
	Higher Conclusion = "higher"
	Lower  Conclusion = "lower"
	// Borderline means that one of the two holds and the other does not.
	Borderline Conclusion = "borderline"
	// Inconclusive means that neither holds, or that they do not survive the missing and doubtful replies. It is
	// not evidence of no difference.
	Inconclusive Conclusion = "inconclusive"
	TooFewCases  Conclusion = "too_few_cases"
	Exploratory  Conclusion = "exploratory"
)

// A Side is where an estimate is shown to lie, as seen from a bound.
type Side int

// The sides.
const (
	Below   Side = -1
	Unknown Side = 0
	Above   Side = 1
)

// Side returns the side of bound on which an interval over so many cases lies.
func (r Range) Side(bound float64, cases int) Side {
	switch {
	case cases < LeastCases:
		return Unknown
	case r.Low > bound:
		return Above
	case r.High < bound:
		return Below
	}
	return Unknown
}

// Side returns the side of 0 on which the conclusion puts the difference.
func (c Contrast) Side() Side { return map[Conclusion]Side{Higher: Above, Lower: Below}[c.Conclusion] }

// Shown is true if the conclusion is [Higher] or [Lower].
func (c Contrast) Shown() bool { return c.Side() != Unknown }

// Interval is from Low to High. The contrast must have a case.
func (c Contrast) Interval() Range { return Range{*c.Low, *c.High} }

// IsOf reports whether a contrast is between two conditions, in either order, within a group or for "" all.
func (c Contrast) IsOf(a, b, group string) bool {
	samePair := c.A == a && c.B == b || c.A == b && c.B == a
	return samePair && c.Factor == "" && c.Group == group
}

// CasesToClaim is the fewest cases with which any of a family of contrasts can reach alpha.
func CasesToClaim(alpha float64, contrasts int) int {
	return max(LeastCases, stats.FewestCases(alpha/float64(max(contrasts, 1))))
}

// A pairing is a contrast before it is measured.
type pairing struct {
	// names has the fields that say what is contrasted.
	names Contrast
	// a and b are the conditions of the two sides.
	a, b string
	// differences returns one for each case that has a value on both sides.
	differences func(rows []Row, readA, readB reading) []float64
}

func (p pairing) observed(rows []Row) []float64 { return p.differences(rows, asScored, asScored) }

func (t *Table) between(a, b string) pairing {
	columnA, columnB := t.Column(a), t.Column(b)
	return pairing{Contrast{A: a, B: b}, a, b, func(rows []Row, readA, readB reading) []float64 {
		difference := func(r Row) float64 { return readB(r, columnB) - readA(r, columnA) }
		return Map(CaseMeans(rows, difference), t.Snap)
	}}
}

// family lists the contrasts that are adjusted together.
func (t *Table) family() (family []pairing) {
	for _, pair := range t.Planned {
		family = append(family, t.between(pair.A, pair.B))
	}
	return append(family, Map(t.PlannedLevels, t.betweenLevels)...)
}

// FamilySize is the number of contrasts that are adjusted together.
func (t *Table) FamilySize() int { return len(t.Planned) + len(t.PlannedLevels) }

// Differences returns b minus a for each case that is compared.
func (t *Table) Differences(a, b string) []float64 { return t.between(a, b).observed(t.Rows) }

// PlannedDifferences returns those of the planned contrast at this place in Contrasts.
func (t *Table) PlannedDifferences(i int) []float64 { return t.family()[i].observed(t.Rows) }

// Measure estimates b minus a from one difference for each case, and concludes nothing.
func (t *Table) Measure(a, b string, differences []float64) Contrast {
	return t.measure(Contrast{A: a, B: b}, differences)
}

func (t *Table) measure(c Contrast, differences []float64) Contrast {
	c.Cases, c.Conclusion = len(differences), Exploratory
	if c.Cases == 0 {
		return c
	}
	c.Difference = new(t.Snap(Mean(differences)))
	low, high := paired.Interval(differences, t.Span(), t.IntervalAlpha())
	c.Low, c.High = new(low), new(high)
	if !t.AllOrNothing(differences) {
		low, high = paired.TypicalInterval(differences, t.Span(), t.IntervalAlpha())
	}
	c.TypicalLow, c.TypicalHigh = &low, &high
	if t.Looks == nil { // a p takes the number of cases to be fixed
		c.P = new(stats.SignFlip(differences, t.Seed))
	}
	return c
}

// MeasureAgainst is [Table.Measure] for a contrast that is held against a bound. One other than 0 is a margin.
func (t *Table) MeasureAgainst(bound float64, a, b string, differences []float64) Contrast {
	c := t.Measure(a, b, differences)
	if bound != 0 && c.Cases > 0 && t.marginInterval(differences) != c.Interval() {
		c.Tango = new(t.marginInterval(differences))
	}
	return c
}

// SideOfMargin returns the side of bound on which the mean of differences is shown to lie.
func (t *Table) SideOfMargin(bound float64, differences []float64) Side {
	return t.marginInterval(differences).Side(bound, len(differences))
}

// marginInterval is what a margin is held against. With all or nothing, the paired interval alone passes a loss of
// exactly the margin more than twice as often as its level allows, so Tango's widens it.
func (t *Table) marginInterval(differences []float64) Range {
	low, high := paired.Interval(differences, t.Span(), t.IntervalAlpha())
	if !t.AllOrNothing(differences) {
		return Range{low, high}
	}
	gains, losses := paired.WinsAndLosses(differences)
	tangoLow, tangoHigh := paired.Tango(gains, losses, len(differences), t.IntervalAlpha())
	return Range{min(low, tangoLow*t.Span()), max(high, tangoHigh*t.Span())}
}

// TestPlanned measures and concludes the planned contrasts.
func (t *Table) TestPlanned() []Contrast {
	pairings := t.family()
	family := Map(pairings, func(p pairing) Contrast {
		return t.retest(t.measure(p.names, p.observed(t.Rows)), p)
	})
	t.Conclude(family)
	for i, p := range pairings {
		family[i].Doubts = t.doubtsInTheWay(family[i], p)
	}
	return family
}

// Conclude adjusts a family of contrasts for being tested together, and says what each shows. With looks that rests
// on the interval alone, whose level is already shared among them.
func (t *Table) Conclude(family []Contrast) {
	least := CasesToClaim(t.Alpha, len(family))
	if t.Looks != nil {
		least = LeastCases
	}
	holmP := paired.Holm(Map(family, func(c Contrast) float64 { return *cmp.Or(c.P, new(1.0)) }))
	retestP := paired.Holm(Map(family, Contrast.retestP))
	for i := range family {
		c := &family[i]
		if c.P != nil {
			c.HolmP = &holmP[i]
		}
		if c.P != nil && c.WorstFill != nil {
			worst := *c.WorstFill // which a clone of the family shares
			worst.HolmP, c.WorstFill = &retestP[i], &worst
		}
		c.Conclusion = TooFewCases
		if c.Cases >= least {
			c.Conclusion = t.conclusionOf(c.Interval(), c.Cases, holmP[i])
		}
		switch {
		case c.Possible == nil, !c.Gaps && !c.Shown():
			c.SurvivesMissing = new(true)
		case !c.Shown():
			c.SurvivesMissing = nil
		case t.conclusionOf(c.WorstFill.Range, c.Cases, retestP[i]) == c.Conclusion:
			c.SurvivesMissing = new(true)
		default:
			c.SurvivesMissing, c.Conclusion = new(false), Inconclusive
		}
	}
}

func (t *Table) conclusionOf(interval Range, cases int, adjustedP float64) Conclusion {
	side := interval.Side(0, cases)
	tested := adjustedP <= t.Alpha
	if t.Looks != nil {
		tested = side != Unknown
	}
	switch {
	case tested && side == Above:
		return Higher
	case tested && side == Below:
		return Lower
	case tested || side != Unknown:
		return Borderline
	}
	return Inconclusive
}

// Explore measures what was not planned: the planned levels under other conditions, the planned pairs within each
// group, and every other pair.
func (t *Table) Explore() (list []Contrast) {
	add := func(p pairing, rows []Row) {
		planned := func(c Contrast) bool { return p.names.Factor == "" && c.IsOf(p.names.A, p.names.B, p.names.Group) }
		if slices.ContainsFunc(t.Contrasts, planned) {
			return
		}
		if differences := p.observed(rows); len(differences) > 0 {
			list = append(list, t.measure(p.names, differences))
		}
	}
	for _, levels := range t.unplannedLevels() {
		add(t.betweenLevels(levels), t.Rows)
	}
	if len(t.Groups.List) > 1 {
		for group, rows := range t.rowsByGroup() {
			for _, pair := range t.PlannedPairs() {
				within := t.between(pair.A, pair.B)
				within.names.Group = t.groupName(group)
				add(within, rows)
			}
		}
	}
	for i, a := range t.Conditions {
		for _, b := range t.Conditions[i+1:] {
			add(t.between(a, b), t.Rows)
		}
	}
	return list
}

// betweenLevels pairs B's mean with A's in each case that has both.
func (t *Table) betweenLevels(c evidence.LevelContrast) pairing {
	names := Contrast{A: c.A.Level, B: c.B.Level, Factor: c.Factor, Condition: c.A.Condition}
	if c.A.Level == c.B.Level {
		level := evidence.Block{Factors: []evidence.Factor{{Name: c.Factor, Level: c.A.Level}}}
		names = Contrast{A: c.A.Condition, B: c.B.Condition, Group: level.Group()}
	}
	return pairing{names, c.A.Condition, c.B.Condition, func(rows []Row, readA, readB reading) (differences []float64) {
		a, b := t.valuesAt(rows, c.Factor, c.A, readA), t.valuesAt(rows, c.Factor, c.B, readB)
		for i := range a {
			if len(a[i]) > 0 && len(b[i]) > 0 {
				differences = append(differences, t.Snap(Mean(b[i])-Mean(a[i])))
			}
		}
		return differences
	}}
}

// valuesAt returns, by case, a condition's values at one level of a factor.
func (t *Table) valuesAt(rows []Row, factor string, at evidence.ConditionAt, read reading) [][]float64 {
	values := make([][]float64, len(t.Cases.List))
	column := t.Column(at.Condition)
	for _, r := range rows {
		value := read(r, column)
		atLevel := slices.Contains(t.Factors[r.Group], evidence.Factor{Name: factor, Level: at.Level})
		if r.Usable && atLevel && !math.IsNaN(value) {
			values[r.Case] = append(values[r.Case], value)
		}
	}
	return values
}

// unplannedLevels puts each planned pair of levels to the conditions for which it was not planned.
func (t *Table) unplannedLevels() (list []evidence.LevelContrast) {
	for _, c := range t.PlannedLevels {
		for _, condition := range t.Conditions {
			c.A.Condition, c.B.Condition = condition, condition
			if c.A != c.B && !slices.Contains(t.PlannedLevels, c) && !slices.Contains(list, c) {
				list = append(list, c)
			}
		}
	}
	return list
}

// PlannedPairs are the conditions that the design contrasts, whether over all blocks or within a level.
func (t *Table) PlannedPairs() []evidence.Contrast {
	pairs := slices.Clone(t.Planned)
	for _, c := range t.PlannedLevels {
		pair := evidence.Contrast{A: c.A.Condition, B: c.B.Condition}
		if pair.A != pair.B && !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
