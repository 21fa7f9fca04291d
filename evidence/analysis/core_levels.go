package analysis

import (
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// measureLevels estimates a contrast that involves a factor, and concludes nothing.
func (t *table) measureLevels(planned evidence.LevelContrast) Contrast {
	a, b, differences := planned.A, planned.B, t.betweenLevels(planned)(t.rows, math.NaN(), math.NaN())
	if a.Level == b.Level {
		c := t.measure(a.Condition, b.Condition, differences)
		c.Group = evidence.Block{Factors: []evidence.Factor{{Name: planned.Factor, Level: a.Level}}}.Group()
		return c
	}
	c := t.measure(a.Level, b.Level, differences)
	c.Factor, c.Condition = planned.Factor, a.Condition
	return c
}

func (t *table) betweenLevels(c evidence.LevelContrast) pairing {
	return func(rows []row, fillA, fillB float64) []float64 { return t.levelDifferences(rows, c, fillA, fillB) }
}

// levelDifferences returns B's mean minus A's for each case that has both.
func (t *table) levelDifferences(rows []row, c evidence.LevelContrast, fillA, fillB float64) (differences []float64) {
	byCase := func(side evidence.ConditionAt, fill float64) [][]float64 {
		values, under := make([][]float64, len(t.cases.list)), t.under(side.Condition)
		for _, r := range rows {
			if v := filled(under(r), fill); r.usable && !math.IsNaN(v) && slices.Contains(t.factors[r.group], evidence.Factor{Name: c.Factor, Level: side.Level}) {
				values[r.caseIndex] = append(values[r.caseIndex], v)
			}
		}
		return values
	}
	a, b := byCase(c.A, fillA), byCase(c.B, fillB)
	for i := range a {
		if len(a[i]) > 0 && len(b[i]) > 0 {
			differences = append(differences, t.snap(mean(b[i])-mean(a[i])))
		}
	}
	return differences
}

// unplannedLevels puts each planned pair of levels to the conditions for which it was not planned.
func (t *table) unplannedLevels() (list []evidence.LevelContrast) {
	for _, c := range t.plannedLevels {
		for _, condition := range t.conditions {
			c.A.Condition, c.B.Condition = condition, condition
			if c.A != c.B && !slices.Contains(t.plannedLevels, c) && !slices.Contains(list, c) {
				list = append(list, c)
			}
		}
	}
	return list
}

// plannedPairs are the conditions that the design contrasts, whether over all blocks or within a level.
func (t *table) plannedPairs() []evidence.Contrast {
	pairs := slices.Clone(t.planned)
	for _, c := range t.plannedLevels {
		if pair := (evidence.Contrast{A: c.A.Condition, B: c.B.Condition}); pair.A != pair.B && !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// familySize is the number of contrasts that are adjusted together.
func (t *table) familySize() int { return len(t.planned) + len(t.plannedLevels) }
