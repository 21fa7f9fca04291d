package analysis

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// tolerance is the share of the scale within which two scores are equal. Means of thirds and
// tenths that are equal on paper differ in their last bits.
const tolerance = 1e-9

// A table is a run reduced to one score for each block and condition.
type table struct {
	conditions []string
	scale      Range
	alpha      float64
	// seed comes from the design, so that nobody can draw again for a better p.
	seed          uint64
	cases, groups names
	rows          []row
}

// A row is a block. Its scores are in the order of the conditions, and NaN where there is none.
type row struct {
	caseIndex, group int
	usable           bool
	scores           []float64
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

func newTable(design evidence.Design, designHash string) *table {
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(designHash))
	t := &table{conditions: design.Conditions, scale: Range{0, 1}, alpha: cmp.Or(design.Analysis.Alpha, defaultAlpha), seed: digest.Sum64()}
	if judging := design.Analysis.Judging; judging != nil {
		t.scale = Range{judging.Rubric.Min, judging.Rubric.Max}
	}
	return t
}

func (t *table) span() float64 { return t.scale.High - t.scale.Low }

func (t *table) column(condition string) int { return slices.Index(t.conditions, condition) }

// add appends a row without scores, which is valid until the next is added.
func (t *table) add(run evidence.BlockRun) *row {
	t.rows = append(t.rows, row{
		caseIndex: t.cases.number(run.Block.Case.ID),
		group:     t.groups.number(run.Block.Group()),
		usable:    !slices.ContainsFunc(run.Jobs, func(job evidence.JobRun) bool { return job.Response() == nil }),
		scores:    slices.Repeat([]float64{math.NaN()}, len(t.conditions)),
	})
	return &t.rows[len(t.rows)-1]
}

// score returns a condition's score in a row, or NaN.
func (t *table) score(condition string) func(row) float64 {
	i := t.column(condition)
	return func(r row) float64 {
		if i < 0 {
			return math.NaN()
		}
		return r.scores[i]
	}
}

// differences returns b minus a for each case in rows.
func (t *table) differences(rows []row, a, b string) []float64 {
	scoreA, scoreB := t.score(a), t.score(b)
	return t.snapAll(caseMeans(rows, func(r row) float64 { return scoreB(r) - scoreA(r) }))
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
	var sums, counts []float64
	place := map[int]int{}
	for _, r := range rows {
		if !r.usable {
			continue
		}
		v := value(r)
		if math.IsNaN(v) {
			continue
		}
		i, known := place[r.caseIndex]
		if !known {
			i, place[r.caseIndex] = len(sums), len(sums)
			sums, counts = append(sums, 0), append(counts, 0)
		}
		sums[i] += v
		counts[i]++
	}
	for i := range sums {
		sums[i] /= counts[i]
	}
	return sums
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
