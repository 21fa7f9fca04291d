package analysis

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
)

// tolerance is the share of the scale within which two scores are equal. Means of thirds and
// tenths that are equal on paper differ in their last bits.
const tolerance = 1e-9

const defaultAlpha = 0.05

// A score is a named measure of a condition in a block, within a range.
type score struct {
	// id is the score's name in reports, and name the word for its mean in a sentence.
	id, name string
	scale    Range
	// declared is true of one of Design.Scores, and numeric of a score that is not right or wrong.
	declared, numeric bool
	lowerIsBetter     bool
	// unit is the word for a case.
	unit string
	// judge is the role of the model that gives the values, if one does.
	judge string
	// asks is contrasted if the design plans nothing else.
	asks []evidence.Contrast
	// wholeCases leaves a case out if any of its blocks is left out.
	wholeCases bool
}

// A table is a run reduced to one score's value for each block and condition.
type table struct {
	score
	adapter    adapter
	conditions []string
	planned    []evidence.Contrast
	// plannedLevels follow the planned contrasts in one family.
	plannedLevels []evidence.LevelContrast
	alpha         float64
	// looks are set in a design that may stop early, and looked counts those up to the one that the rows end at.
	looks  []evidence.Look
	looked int
	// seed comes from the design, so that nobody can draw again for a better p.
	seed uint64
	// cases are shared by the tables of a run.
	cases  *names
	groups names
	// factors are by group.
	factors [][]evidence.Factor
	rows    []row
	gaps    []Gap
	// unmarked counts, by condition, the replies to which a judge or a metric gave no value.
	unmarked map[string]int
	// contrasts are the planned ones, once the table is finished.
	contrasts []Contrast
	// unfit says why the run may settle no hypothesis, if its protocol says so.
	unfit string
	// ofShard is true of a run that has only some of the cases.
	ofShard bool
}

// A row is a block. Its values are in the order of the conditions, and NaN where there is none.
// Those of a row that is not usable only bound what the whole plan could have shown.
type row struct {
	caseIndex, group int
	usable           bool
	// void is true if no value is missing because there is none to have: no episode made a write.
	void   bool
	values []float64
}

// names numbers strings in order of first use.
type names struct {
	list  []string
	index map[string]int
}

func (n *names) number(name string) int {
	i, known := n.index[name]
	if !known {
		if n.index == nil {
			n.index = map[string]int{}
		}
		i, n.index[name], n.list = len(n.list), len(n.list), append(n.list, name)
	}
	return i
}

func newTable(a adapter, design evidence.Design, designHash string) *table {
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(designHash))
	t := &table{
		score: a.score(), adapter: a, conditions: design.Conditions, planned: design.Analysis.Contrasts, plannedLevels: design.Analysis.LevelContrasts,
		alpha: cmp.Or(design.Analysis.Alpha, defaultAlpha), looks: design.Analysis.Looks, looked: len(design.Analysis.Looks),
		seed: digest.Sum64(), unmarked: map[string]int{}, cases: &names{},
	}
	if len(t.planned) == 0 {
		t.planned = t.asks
	}
	return t
}

func (s score) span() float64 { return s.scale.High - s.scale.Low }

// best is the better end of the scale.
func (s score) best() float64 {
	if s.lowerIsBetter {
		return s.scale.Low
	}
	return s.scale.High
}

// direction follows a conclusion in which "higher" could be taken for "better".
func (s score) direction() string {
	if s.lowerIsBetter {
		return fmt.Sprintf(" For %s, lower is better.", s.id)
	}
	return ""
}

func (t *table) column(condition string) int { return slices.Index(t.conditions, condition) }

func (t *table) add(run evidence.BlockRun) {
	r := row{
		caseIndex: t.cases.number(run.Block.Case.ID),
		group:     t.groups.number(run.Block.Group()),
		usable:    answered(run),
		values:    slices.Repeat([]float64{math.NaN()}, len(t.conditions)),
	}
	if r.group == len(t.factors) {
		t.factors = append(t.factors, run.Block.Factors)
	}
	t.gaps = append(t.gaps, t.adapter.read(t, run, &r)...)
	t.rows = append(t.rows, r)
}

// finish follows the last row.
func (t *table) finish() {
	t.leaveOutBrokenCases()
	t.contrasts = t.testPlanned()
}

func (t *table) leaveOutBrokenCases() {
	if t.wholeCases {
		broken := make([]bool, len(t.cases.list))
		for _, r := range t.rows {
			broken[r.caseIndex] = broken[r.caseIndex] || !r.usable
		}
		for i, r := range t.rows {
			t.rows[i].usable = !broken[r.caseIndex]
		}
	}
}

func (t *table) blocksLeftOut() (n int) {
	for _, r := range t.rows {
		if !r.usable {
			n++
		}
	}
	return n
}

func (t *table) casesCompared() int { return len(caseMeans(t.rows, func(row) float64 { return 0 })) }

// under returns a condition's value in a row, or NaN.
func (t *table) under(condition string) func(row) float64 {
	i := t.column(condition)
	return func(r row) float64 {
		if i < 0 {
			return math.NaN()
		}
		return r.values[i]
	}
}

// level returns a condition's mean over the usable blocks in rows, and each of their cases' means.
// A named score, and one that takes cases whole, weighs them equally, as its contrasts do.
func (t *table) level(rows []row, condition string) (level float64, byCase []float64) {
	value := t.under(condition)
	byCase = caseMeans(rows, value)
	if t.wholeCases || t.declared {
		return mean(byCase), byCase
	}
	var values []float64
	for _, r := range rows {
		if v := value(r); r.usable && !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	return mean(values), byCase
}

// levelInterval is that of a rate, stretched to the scale. Repeats narrow it for right and wrong answers.
// For a rating the same narrowing would miss rare collapses too often.
func (t *table) levelInterval(level float64, byCase []float64) (low, high float64) {
	share := func(value float64) float64 { return (value - t.scale.Low) / t.span() }
	if !t.numeric || t.allOrNothing(nil) {
		low, high = stats.RateIntervalAround(share(level), mapped(byCase, share), t.drawnAt())
	} else {
		low, high = stats.Wilson(share(level), len(byCase), t.drawnAt())
	}
	return t.scale.Low + low*t.span(), t.scale.Low + high*t.span()
}

// differences returns b minus a for each case in rows.
func (t *table) differences(rows []row, a, b string) []float64 {
	return t.between(a, b)(rows, math.NaN(), math.NaN())
}

// A pairing returns a contrast's difference for each case in rows. A missing value is filled in, unless
// its side's fill is NaN.
type pairing func(rows []row, fillA, fillB float64) []float64

func (t *table) between(a, b string) pairing {
	underA, underB := t.under(a), t.under(b)
	return func(rows []row, fillA, fillB float64) []float64 {
		return t.snapAll(caseMeans(rows, func(r row) float64 { return filled(underB(r), fillB) - filled(underA(r), fillA) }))
	}
}

// allOrNothing is true if every value is at an end of the scale, and each case is a tie, or a whole
// gain or loss. Repeats that always agree are no different from a single answer.
func (t *table) allOrNothing(differences []float64) bool {
	inside := func(value, low, high float64) bool { return t.snap(value-low) > 0 && t.snap(high-value) > 0 }
	return !slices.ContainsFunc(differences, func(d float64) bool { return inside(math.Abs(d), 0, t.span()) }) &&
		!slices.ContainsFunc(t.rows, func(r row) bool {
			return slices.ContainsFunc(r.values, func(v float64) bool { return inside(v, t.scale.Low, t.scale.High) })
		})
}

// snap makes a difference that is only rounding exactly 0.
func (t *table) snap(difference float64) float64 {
	if math.Abs(difference) <= tolerance*t.span() {
		return 0
	}
	return difference
}

func (t *table) snapAll(differences []float64) []float64 {
	for i, d := range differences {
		differences[i] = t.snap(d)
	}
	return differences
}

// caseMeans averages value over each case's usable rows, leaving out NaN. Cases come in order of
// first use.
func caseMeans(rows []row, value func(row) float64) []float64 {
	// A map by case would take more memory than the rows do.
	first, end := math.MaxInt, 0
	for _, r := range rows {
		first, end = min(first, r.caseIndex), max(end, r.caseIndex+1)
	}
	place := make([]int32, max(0, end-first))
	most := min(len(rows), len(place))
	sums, counts := make([]float64, 0, most), make([]float64, 0, most)
	for _, r := range rows {
		if !r.usable {
			continue
		}
		v := value(r)
		if math.IsNaN(v) {
			continue
		}
		if place[r.caseIndex-first] == 0 {
			sums, counts = append(sums, 0), append(counts, 0)
			place[r.caseIndex-first] = int32(len(sums))
		}
		i := place[r.caseIndex-first] - 1
		sums[i] += v
		counts[i]++
	}
	for i := range sums {
		sums[i] /= counts[i]
	}
	return sums
}

func mapped[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// mean is NaN for no values.
func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func defined(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}
