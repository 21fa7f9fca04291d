package marks

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/paired"
	"github.com/labspec/labspec/evidence/stats"
)

// A Choice says which condition to use.
type Choice struct {
	// Condition is the cheapest that is shown to be within the Margin of the best. It is nil if none is.
	Condition *string `json:"condition"`
	// Contenders are those that are not ruled out. The Leader is the one of them that scores best.
	Contenders []string `json:"contenders"`
	Leader     string   `json:"leader"`
	// Settled says that no contender is cheaper than the Condition, and any that might be is shown to be good enough.
	Settled bool    `json:"settled"`
	Margin  float64 `json:"margin"`
	// Cases are those on which the choice rests.
	Cases     int        `json:"cases"`
	CostUnit  CostUnit   `json:"cost_unit,omitempty"`
	Standings []Standing `json:"standings"`
	// CasesNeeded is about how many cases in all would settle it, if they looked like those so far. The further ones
	// take these requests and dollars under the contenders. Each is unset if it is settled, or the figure is not known.
	CasesNeeded      *int     `json:"cases_needed"`
	RequestsToSettle int      `json:"requests_to_settle,omitzero"`
	CostToSettle     *float64 `json:"cost_to_settle"`
	// Missing counts the contenders' jobs without a value, and Doubts their doubtful ones, if those are in the way.
	Missing int        `json:"missing,omitzero"`
	Doubts  []Doubtful `json:"doubts,omitempty"`
}

// A Standing sets one condition against the leader.
type Standing struct {
	Condition string `json:"condition"`
	// Difference is this one minus the leader, over the Cases that both have. Low and High are one-sided bounds at the
	// level of the choice, with missing and doubtful values filled in against each. The leader has none.
	Cases      int      `json:"cases"`
	Difference *float64 `json:"difference"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	// Cost is that of one job, in the choice's unit.
	Cost *float64 `json:"cost"`
	// GoodEnough is true of a contender that is shown to be within the margin of every other.
	GoodEnough bool `json:"good_enough"`
	// BeatenBy rules it out: by more than the margin if OutsideMargin, and otherwise as better and no dearer.
	BeatenBy      string `json:"beaten_by,omitempty"`
	OutsideMargin bool   `json:"outside_margin,omitzero"`
	// DroppedAt is the look after which it got no more requests.
	DroppedAt int `json:"dropped_at,omitzero"`
}

// Standing returns that of a condition of the design.
func (c *Choice) Standing(condition string) Standing {
	return c.Standings[slices.IndexFunc(c.Standings, func(s Standing) bool { return s.Condition == condition })]
}

// IsDropped reports whether a look had dropped a condition before this row.
func (r Row) IsDropped(column int) bool { return column >= 0 && r.Dropped != nil && r.Dropped[column] }

func (r Row) droppedCount() int { return Count(r.Dropped, func(dropped bool) bool { return dropped }) }

// Dropped reports whether a condition has fewer rows than the others, and so no mean to set beside theirs.
func (t *Table) Dropped(condition string) bool {
	return len(t.Rows) > 0 && t.Rows[len(t.Rows)-1].IsDropped(t.Column(condition))
}

// Kept lists the conditions that were not dropped.
func (t *Table) Kept() []string { return slices.DeleteFunc(slices.Clone(t.Conditions), t.Dropped) }

func (t *Table) names(columns []int) []string {
	return Map(columns, func(column int) string { return t.Conditions[column] })
}

// race sets the conditions that are kept against each other, with missing and doubtful values filled in against
// each gain.
func (t *Table) race() Race {
	r := NewRace(len(t.Conditions), t.Design.Analysis.Choose.Margin, t.Span())
	r.Running = Map(t.Kept(), t.Column)
	r.Costs, _ = t.meanCosts()
	// Filled in, every condition has the same cases, so each needs averaging only once.
	rows := t.WholePlan()
	lowest, highest := make([][]float64, len(t.Conditions)), make([][]float64, len(t.Conditions))
	for _, column := range r.Running {
		lowest[column] = CaseMeans(rows, func(r Row) float64 { return t.lowest(r, column) })
		highest[column] = CaseMeans(rows, func(r Row) float64 { return t.highest(r, column) })
	}
	r.fill(t.LowerIsBetter, func(above, below int) (sums paired.Sums) {
		for i, value := range lowest[above] {
			sums.Add(value - highest[below][i])
		}
		return sums
	})
	return r
}

// fill sets the gains from a function that gives one condition's values minus another's.
func (r Race) fill(lowerIsBetter bool, minus func(above, below int) paired.Sums) {
	for _, j := range r.Running {
		for _, i := range r.Running {
			switch {
			case i == j:
			case lowerIsBetter:
				r.Gains[j][i] = minus(i, j)
			default:
				r.Gains[j][i] = minus(j, i)
			}
		}
	}
}

// choiceBound is the z of the look at which the rows end.
func (t *Table) choiceBound() float64 {
	if t.Looks == nil {
		return distuv.UnitNormal.Quantile(1 - stats.ChoiceLevel(len(t.Conditions), t.Alpha))
	}
	return t.Looks[max(t.Looked, 1)-1].Bound
}

// lookToChoose stops a run that is settled, and otherwise drops those that are ruled out.
func (t *Table) lookToChoose(look Look) Look {
	r := t.race()
	o := r.Judge(look.Bound)
	switch {
	case t.Looked == len(t.Looks):
	case o.Settled:
		look.Stop = evidence.StopDecided
	case len(o.Beaten) > 0:
		look.Dropped = t.names(filter(r.Running, func(column int) bool { return !slices.Contains(o.Left, column) }))
	}
	return look
}

// Choice follows Finish. With looks it rests on the last of those that were taken, since the bounds hold only there.
func (t *Table) Choice(looksTaken int) *Choice {
	seen := t.upTo(looksTaken)
	r, z := seen.race(), seen.choiceBound()
	o := r.Judge(z)
	c := &Choice{
		Contenders: t.names(o.Left),
		Leader:     t.Conditions[r.best(o.Left)],
		Settled:    o.Settled,
		Margin:     r.Margin,
		Cases:      len(CaseMeans(seen.WholePlan(), func(Row) float64 { return 0 })),
	}
	_, c.CostUnit = seen.meanCosts()
	if o.Chosen >= 0 {
		c.Condition = &t.Conditions[o.Chosen]
	}
	for column, condition := range t.Conditions {
		s := seen.standing(column, c.Leader, r, o)
		if seen.Dropped(condition) {
			s = seen.standingAtDrop(column, c.Leader)
		}
		if s.DroppedAt > 0 && s.BeatenBy == "" { // earlier rules of scoring dropped it, and today's would not
			c.Condition, c.Settled, c.Contenders = nil, false, append(c.Contenders, condition)
		}
		if c.CostUnit == "" {
			s.Cost = nil
		}
		c.Standings = append(c.Standings, s)
	}
	if !o.Settled {
		r.Running = o.Left
		seen.forecast(c, r)
	}
	return c
}

func (t *Table) standingAtDrop(column int, leader string) Standing {
	last := t
	for last.Dropped(t.Conditions[column]) {
		last = t.upTo(last.Looked - 1)
	}
	r := last.race()
	s := last.standing(column, leader, r, r.Judge(last.choiceBound()))
	s.DroppedAt = last.Looked
	return s
}

func (t *Table) standing(column int, leader string, r Race, o Outcome) Standing {
	z, differences := t.choiceBound(), t.Differences(leader, t.Conditions[column])
	s := Standing{
		Condition:  t.Conditions[column],
		Cases:      len(differences),
		Difference: Defined(t.Snap(Mean(differences))),
		Cost:       Defined(r.Costs[column]),
		GoodEnough: slices.Contains(o.Good, column),
	}
	if s.Condition != leader {
		low, high := r.Low(column, t.Column(leader), z), -r.Low(t.Column(leader), column, z)
		if t.LowerIsBetter {
			low, high = -high, -low
		}
		s.Low, s.High = &low, &high
	}
	if by, beaten := o.Beaten[column]; beaten {
		s.BeatenBy, s.OutsideMargin = t.Conditions[by], r.Low(by, column, z) > r.Margin
	}
	return s
}

// forecast says what would settle a race between the contenders.
func (t *Table) forecast(c *Choice, filled Race) {
	z := t.upTo(len(t.Looks)).choiceBound()
	settles := func(r Race, cases int) bool { return r.Stretched(cases).Judge(z).Settled }
	needed := FirstTrue(c.Cases+1, func(cases int) bool { return settles(filled, cases) })
	if needed > 0 {
		c.CasesNeeded = &needed
	}
	asScored := filled.Stretched(c.Cases) // a copy
	asScored.fill(t.LowerIsBetter, func(above, below int) paired.Sums {
		return paired.SumsOf(t.Differences(t.Conditions[below], t.Conditions[above]))
	})
	// Uncertain values are in the way if, without them, these cases would do, or half of those needed.
	if t.Uncertain() && settles(asScored, max(c.Cases, cmp.Or(needed, MostCases)/2)) || t.CasesCompared() == 0 {
		c.Doubts = t.Doubts(c.Contenders...)
		for _, column := range filled.Running {
			c.Missing += t.Missing(column)
		}
	}
}
