package marks

import (
	"cmp"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/paired"
)

// Doubtful counts the replies under one condition that are in doubt for one reason.
type Doubtful struct {
	Condition string         `json:"condition"`
	Doubt     evidence.Doubt `json:"doubt"`
	Replies   int            `json:"replies"`
	// MaxTokens is the limit for a new run that would settle cut-off replies, if a flag can set one.
	MaxTokens int `json:"max_tokens,omitzero"`
	// Score and Kind are the name and the kind of the score that doubts them.
	Score string             `json:"-"`
	Kind  evidence.ScoreKind `json:"-"`
}

// Doubt returns the doubt about one of the row's values, if there is any.
func (r Row) Doubt(column int) evidence.Doubt {
	if r.Doubts == nil || column < 0 {
		return ""
	}
	return r.Doubts[column]
}

// Doubts counts the doubtful replies under some conditions.
func (t *Table) Doubts(conditions ...string) (list []Doubtful) {
	for column, condition := range t.Conditions {
		if !slices.Contains(conditions, condition) {
			continue
		}
		for _, doubt := range []evidence.Doubt{evidence.DoubtCutOff, evidence.DoubtForm, evidence.DoubtAmbiguous} {
			replies := Count(t.Rows, func(r Row) bool { return r.Doubt(column) == doubt })
			found := Doubtful{Condition: condition, Doubt: doubt, Replies: replies, Score: t.Name, Kind: t.Kind}
			if doubt == evidence.DoubtCutOff {
				found.MaxTokens = t.HigherLimit
			}
			if replies > 0 {
				list = append(list, found)
			}
		}
	}
	return list
}

// DoubtsAgainst returns those that count against the claim that b is on this side of a. They are the worse
// condition's, since a doubtful reply can only turn out better. For a claim about b alone, a is empty.
func (t *Table) DoubtsAgainst(side Side, a, b string) []Doubtful {
	if side == t.BetterSide() {
		return t.Doubts(a)
	}
	return t.Doubts(b)
}

// DoubtsOf returns those that stand in the way of any of a family's contrasts, once each.
func DoubtsOf(family []Contrast) (list []Doubtful) {
	for _, c := range family {
		for _, doubtful := range c.Doubts {
			if !slices.Contains(list, doubtful) {
				list = append(list, doubtful)
			}
		}
	}
	return list
}

// favouring returns the differences in the usable blocks, with each doubt settled so as to put B on this side of A.
func (t *Table) favouring(side Side, p pairing) []float64 {
	unlessMissing := func(read reading) reading {
		return func(r Row, column int) float64 {
			if math.IsNaN(asScored(r, column)) {
				return math.NaN()
			}
			return read(r, column)
		}
	}
	readA, readB := t.readingsAgainst(-side)
	return p.differences(t.Rows, unlessMissing(readA), unlessMissing(readB))
}

// doubtsInTheWay returns those that could undo a concluded contrast's difference, or that could hide one.
func (t *Table) doubtsInTheWay(c Contrast, p pairing) []Doubtful {
	if c.Possible == nil || c.Shown() || c.Conclusion == TooFewCases {
		return nil
	}
	if c.Withdrawn() {
		own := t.DoubtsAgainst(Side(cmp.Compare(*c.Difference, 0)), p.a, p.b)
		if own == nil && t.BlocksLeftOut() == 0 { // it fell by its adjustment for the other contrasts
			return t.Doubts(t.Conditions...)
		}
		return own
	}
	for _, side := range []Side{Above, Below} {
		low, high := paired.Interval(t.favouring(side, p), t.Span(), t.IntervalAlpha())
		couldShow := Range{low, high}.Side(0, c.Cases) == side
		if couldShow && c.Interval().Side(0, c.Cases) != side {
			return t.DoubtsAgainst(-side, p.a, p.b)
		}
	}
	return nil
}
