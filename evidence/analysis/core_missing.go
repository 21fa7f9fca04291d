package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// Requests may fail just where a condition would have been wrong, so the complete blocks alone can
// make a winner. Every claim is therefore tested again with the missing values filled in against it.

const fillTheGaps = "fill the gaps with labspec resume or labspec run --reuse"

// wholePlan is the rows with none left out that could have had a value.
func (t *table) wholePlan() []row {
	all := slices.Clone(t.rows)
	for i := range all {
		all[i].usable = !all[i].void
	}
	return all
}

func filled(value, fill float64) float64 {
	if math.IsNaN(value) {
		return fill
	}
	return value
}

// against returns the differences over the whole plan that are worst for the claim that B is above A
// (side 1), or below it (side -1).
func (t *table) against(side int, pair pairing) []float64 {
	if side > 0 {
		return pair(t.wholePlan(), t.scale.High, t.scale.Low)
	}
	return pair(t.wholePlan(), t.scale.Low, t.scale.High)
}

// extremeLevel is [table.level] over the whole plan with every missing value filled in.
func (t *table) extremeLevel(condition string, fill float64) (level float64, byCase []float64) {
	all, column := t.wholePlan(), t.column(condition)
	for i := range all {
		all[i].values = slices.Clone(all[i].values)
		all[i].values[column] = filled(all[i].values[column], fill)
	}
	return t.level(all, condition)
}

// allowForMissing adds to a contrast what the blocks that are left out could make of it.
func (t *table) allowForMissing(c Contrast, pair pairing) Contrast {
	if t.blocksLeftOut() == 0 {
		return c
	}
	worst, best := t.against(1, pair), t.against(-1, pair)
	if len(worst) == 0 {
		return c
	}
	c.Possible = &Range{t.snap(mean(worst)), t.snap(mean(best))}
	if c.Cases == 0 || *c.Difference == 0 {
		return c
	}
	if *c.Difference < 0 {
		worst = best
	}
	again := t.measure(c.A, c.B, worst)
	c.WorstFill = &Retest{Difference: *again.Difference, Range: Range{*again.Low, *again.High}, P: again.P}
	return c
}

// withdrawUnlessSurviving holds a concluded family's retests to the rule that the family itself met.
func withdrawUnlessSurviving(family []Contrast, alpha float64) {
	p := mapped(family, func(c Contrast) float64 {
		switch {
		case c.WorstFill == nil:
			return *cmp.Or(c.P, new(1.0))
		case c.WorstFill.Difference**c.Difference <= 0:
			return 1
		}
		return max(*c.P, *c.WorstFill.P)
	})
	for i, adjusted := range stats.Holm(p) {
		switch c := &family[i]; {
		case c.Possible == nil:
			c.SurvivesMissing = new(true)
		case c.Conclusion != Higher && c.Conclusion != Lower:
			c.SurvivesMissing = nil
		case adjusted <= alpha && (c.WorstFill.Low > 0 || c.WorstFill.High < 0):
			c.SurvivesMissing = new(true)
		default:
			c.SurvivesMissing, c.Conclusion = new(false), Inconclusive
		}
	}
}

func (c Contrast) withdrawn() bool { return c.SurvivesMissing != nil && !*c.SurvivesMissing }

// notSurviving follows the figures of a claim that only the complete blocks show, and takes those of its retest.
func (t *table) notSurviving(retest string) string {
	return fmt.Sprintf("but that does not survive the missing data: with the gaps in %s filled against it, %s; %s",
		text.Count(t.blocksLeftOut(), "block"), retest, fillTheGaps)
}
