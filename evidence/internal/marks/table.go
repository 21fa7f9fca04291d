// Package marks reduces a run to a table of one score, with a row for each block and a column for each condition,
// and estimates from it: means, contrasts, what missing and doubtful values could undo, and whether to stop at a look.
//
// A table knows a score only by its range and by the traits of its kind, so it serves any kind. The case is the unit
// of evidence: its blocks are averaged before any test. docs/statistics.md describes the methods.
package marks

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
)

const (
	// DefaultAlpha is the level of a design that sets none.
	DefaultAlpha = 0.05
	// Tolerance is the share of the scale within which two values are equal. Means of thirds and tenths that are
	// equal on paper differ in their last bits.
	Tolerance = 1e-9
)

// A Range includes both ends.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Score describes a table's values. Its kind is in the plan, and so shows only once a block has been added.
type Score struct {
	Name  string
	Scale Range
	// Named is true if the design gave the name.
	Named bool
	// Kind is that of the last job that gives the score.
	Kind evidence.ScoreKind
	// Numeric is true of a score that is not right or wrong.
	Numeric       bool
	LowerIsBetter bool
	// Judge is the role of the model that gives the values, if one does.
	Judge string
	// Subjects are the roles of the models under test.
	Subjects []string
	// Preference is true of a share of wins, from a judge of each pair of conditions.
	Preference bool
	// Pair is set for the rubric on which a judge rates two variants. A case then counts whole, or not at all.
	Pair *evidence.Judging
}

// Span is the width of the scale.
func (s Score) Span() float64 { return s.Scale.High - s.Scale.Low }

// Best is the better end of the scale.
func (s Score) Best() float64 {
	if s.LowerIsBetter {
		return s.Scale.Low
	}
	return s.Scale.High
}

// BetterSide is that on which a better value lies.
func (s Score) BetterSide() Side {
	if s.LowerIsBetter {
		return Below
	}
	return Above
}

// Gain turns a difference so that more is better.
func (s Score) Gain(difference float64) float64 { return float64(s.BetterSide()) * difference }

// Snap makes a difference that is only rounding exactly 0.
func (s Score) Snap(difference float64) float64 {
	if math.Abs(difference) <= Tolerance*s.Span() {
		return 0
	}
	return difference
}

// A Table holds one score's value for each block and condition.
type Table struct {
	Score
	Design     evidence.Design
	Conditions []string
	// Setup has the prices and the models. Only the table from which a condition is chosen needs it.
	Setup *evidence.Setup
	// Planned and PlannedLevels are adjusted together, as one family.
	Planned       []evidence.Contrast
	PlannedLevels []evidence.LevelContrast
	Alpha         float64
	// Looks are set in a design that may stop early. Looked counts those up to the one at which the rows end.
	Looks  []evidence.Look
	Looked int
	// Seed comes from the design, so that nobody can draw again for a better p.
	Seed uint64

	// Cases lists the first id of each. Once the table is finished, its index gives a copy the number of that case.
	Cases  *Names
	Groups Names
	// Factors are by group.
	Factors [][]evidence.Factor
	Rows    []Row
	Gaps    []Gap
	// Contrasts are the planned ones, once the table is finished.
	Contrasts []Contrast
	// Unfit is set if the run may settle no hypothesis.
	Unfit *Unfit
	// HigherLimit is the max_tokens to advise for replies that were cut off, or 0 if no flag would raise their limit.
	HigherLimit int

	identities evidence.Identities
	cells      []Cell
	groupCells [][]Cell
}

// A Row is a block. Its Values are in the order of the conditions, and NaN where there is none.
type Row struct {
	// Case and Group are numbers in the table's Cases and Groups.
	Case, Group int
	// Usable rows are compared. The values of the others only bound what the whole plan could have shown.
	Usable bool
	// Void is true if there is no value to have, because the score had nothing to measure under any condition.
	Void bool
	// Exempt is true of a void row whose case the score does not apply to. Nothing is missing there.
	Exempt bool
	Values []float64
	// Doubts are parallel to the Values, or nil if none of those is in doubt.
	Doubts []evidence.Doubt
	// Bounds are parallel to them, or nil. They narrow what a missing value could be.
	Bounds []Range
	// Dropped is parallel to them too, or nil. A value that a look has ruled out is not missing.
	Dropped []bool
	// Costs are by condition, in a table that has a Setup.
	Costs []Cost
}

// Unfit says how a run falls short of its protocol. One of its four parts is set.
type Unfit struct {
	// Worthless is the stop that the run's replies call for, whether or not it was made.
	Worthless evidence.Stop
	// Shard has only some of the cases.
	Shard evidence.Shard
	// Excluded scenarios are more than MaxExcluded.
	Excluded, MaxExcluded int
	// Complete blocks are a smaller share of all Blocks than MinComplete.
	Complete, Blocks int
	MinComplete      float64
}

// Names numbers strings in order of first use.
type Names struct {
	List  []string
	Index map[string]int
}

// Number returns a name's number, and adds the name if it is new.
func (n *Names) Number(name string) int {
	if i, known := n.Index[name]; known {
		return i
	}
	if n.Index == nil {
		n.Index = map[string]int{}
	}
	n.Index[name] = len(n.List)
	n.List = append(n.List, name)
	return len(n.List) - 1
}

// Tables returns an empty table for each of a design's scores, the primary one first.
func Tables(design evidence.Design, designHash string) []*Table {
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(designHash))
	var tables []*Table
	for _, measure := range design.Measures() {
		// A design that was never planned may leave the range to its default.
		scale := cmp.Or(Range{measure.Min, measure.Max}, Range{0, 1})
		t := &Table{
			Score: Score{
				Name:          measure.Name,
				Scale:         scale,
				Named:         slices.Contains(design.Scores, measure),
				Numeric:       scale != Range{0, 1},
				LowerIsBetter: measure.LowerIsBetter,
			},
			Conditions:    design.Conditions,
			Planned:       design.Analysis.Contrasts,
			PlannedLevels: design.Analysis.LevelContrasts,
			Alpha:         cmp.Or(design.Analysis.Alpha, DefaultAlpha),
			Looks:         design.Analysis.Looks,
			Looked:        len(design.Analysis.Looks),
			Seed:          digest.Sum64(),
			Cases:         &Names{},
			identities:    evidence.Identities{},
			Design:        design,
		}
		t.cells = t.emptyCells("")
		tables = append(tables, t)
	}
	if pair := design.Analysis.Judging; pair != nil {
		rubric := tables[0]
		rubric.Pair, rubric.Numeric = pair, true
		if len(rubric.Planned) == 0 {
			rubric.Planned = []evidence.Contrast{{A: pair.Baseline, B: pair.Candidate}}
		}
	}
	return tables
}

// RunTables is [Tables] for a run, whose primary table may have to weigh costs.
func RunTables(setup evidence.Setup, designHash string) []*Table {
	tables := Tables(setup.Design, designHash)
	if setup.Design.Analysis.Choose != nil {
		tables[0].Setup = &setup
	}
	return tables
}

// Worthless is true of a run whose prompts were cut, or whose model had no room to answer.
func (t *Table) Worthless() bool { return t.Unfit != nil && t.Unfit.Worthless != "" }

// Withhold takes back what a family of contrasts concludes.
func Withhold(family []Contrast) {
	for i := range family {
		family[i].Conclusion, family[i].SurvivesMissing, family[i].Doubts = Exploratory, nil, nil
	}
}

// OfShard is true of a run that has only some of the cases.
func (t *Table) OfShard() bool { return t.Unfit != nil && t.Unfit.Shard.Of > 0 }

// Column returns a condition's place in a row, or -1.
func (t *Table) Column(condition string) int { return slices.Index(t.Conditions, condition) }

// Under returns a function that gives a condition's value in a row, or NaN.
func (t *Table) Under(condition string) func(Row) float64 {
	column := t.Column(condition)
	return func(r Row) float64 { return asScored(r, column) }
}

// BlocksLeftOut counts the rows that the score applies to, and that are not usable.
func (t *Table) BlocksLeftOut() int { return Count(t.Rows, Row.leftOut) }

func (r Row) leftOut() bool { return !r.Usable && !r.Exempt }

// CasesCompared counts the cases that have a usable row.
func (t *Table) CasesCompared() int { return len(CaseMeans(t.Rows, func(Row) float64 { return 0 })) }

// Level returns a condition's mean in each case that has a usable row, and the mean of those. One that was dropped has
// none, since it would stand beside means of other cases.
func (t *Table) Level(rows []Row, condition string) (level float64, byCase []float64) {
	if t.Dropped(condition) {
		return math.NaN(), nil
	}
	byCase = CaseMeans(rows, t.Under(condition))
	return Mean(byCase), byCase
}

// LevelInterval is that of a rate, stretched to the scale. Repeats narrow it for right and wrong answers.
// A rating that is usually high and rarely very low would fall outside so narrow an interval too often.
func (t *Table) LevelInterval(level float64, byCase []float64) Range {
	share := func(value float64) float64 { return (value - t.Scale.Low) / t.Span() }
	low, high := stats.RateInterval(share(level), Map(byCase, share), t.IntervalAlpha())
	if t.Numeric && !t.AllOrNothing(nil) {
		low, high = stats.Wilson(share(level), len(byCase), t.IntervalAlpha())
	}
	return Range{t.Scale.Low + low*t.Span(), t.Scale.Low + high*t.Span()}
}

// AllOrNothing is true if every value is at an end of the scale, and each difference is a tie, or a whole gain or
// loss. Repeats that always agree are no different from a single answer.
func (t *Table) AllOrNothing(differences []float64) bool {
	inside := func(value, low, high float64) bool { return t.Snap(value-low) > 0 && t.Snap(high-value) > 0 }
	partDifference := func(d float64) bool { return inside(math.Abs(d), 0, t.Span()) }
	partValue := func(v float64) bool { return inside(v, t.Scale.Low, t.Scale.High) }
	return !slices.ContainsFunc(differences, partDifference) &&
		!slices.ContainsFunc(t.Rows, func(r Row) bool { return slices.ContainsFunc(r.Values, partValue) })
}

func (t *Table) rowsByGroup() [][]Row {
	groups := make([][]Row, len(t.Groups.List))
	for _, r := range t.Rows {
		groups[r.Group] = append(groups[r.Group], r)
	}
	return groups
}

// groupName is never empty, which would mean all groups.
func (t *Table) groupName(group int) string { return cmp.Or(t.Groups.List[group], "no factors") }

// ByCase is [CaseMeans] for values that are kept beside the rows.
func (t *Table) ByCase(value func(row int) float64) []float64 {
	rows := slices.Clone(t.Rows)
	for i := range rows {
		if rows[i].Usable {
			rows[i].Values = []float64{value(i)}
		}
	}
	return CaseMeans(rows, func(r Row) float64 { return r.Values[0] })
}

// CaseMeans averages value over each case's usable rows, leaving out NaN. Cases come in order of first use.
func CaseMeans(rows []Row, value func(Row) float64) []float64 {
	// A map by case would take more memory than the rows do.
	first, end := math.MaxInt, 0
	for _, r := range rows {
		first, end = min(first, r.Case), max(end, r.Case+1)
	}
	places := make([]int32, max(0, end-first)) // from 1
	sums := make([]float64, 0, min(len(rows), len(places)))
	counts := make([]float64, 0, cap(sums))
	for _, r := range rows {
		if !r.Usable {
			continue
		}
		v := value(r)
		if math.IsNaN(v) {
			continue
		}
		place := &places[r.Case-first]
		if *place == 0 {
			sums, counts = append(sums, 0), append(counts, 0)
			*place = int32(len(sums))
		}
		sums[*place-1] += v
		counts[*place-1]++
	}
	for i := range sums {
		sums[i] /= counts[i]
	}
	return sums
}
