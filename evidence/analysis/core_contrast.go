package analysis

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence/stats"
)

// leastCases is the number below which nothing is claimed, however lax the level.
const leastCases = 6

// casesToClaim is the fewest cases with which any of a family of contrasts can reach alpha.
func casesToClaim(alpha float64, contrasts int) int {
	return max(leastCases, stats.FewestCases(alpha/float64(max(contrasts, 1))))
}

// measure estimates b minus a from one difference per case, and concludes nothing.
func (t *table) measure(a, b string, differences []float64) Contrast {
	c := Contrast{A: a, B: b, Cases: len(differences), Conclusion: Exploratory}
	if c.Cases > 0 {
		low, high := stats.PairedInterval(differences, t.span(), t.drawnAt())
		c.Difference, c.Low, c.High = new(t.snap(mean(differences))), &low, &high
		c.TypicalLow, c.TypicalHigh = new(low), new(high)
		if !t.allOrNothing(differences) {
			*c.TypicalLow, *c.TypicalHigh = stats.TypicalInterval(differences, t.span(), t.drawnAt())
		}
		if t.looks == nil { // a p takes the number of cases to be fixed
			c.P = new(stats.SignFlip(differences, t.seed))
		}
	}
	return c
}

// conclude adjusts a family of contrasts for being tested together, and says what each shows.
func conclude(family []Contrast, alpha float64) {
	p := mapped(family, func(c Contrast) float64 { return *cmp.Or(c.P, new(1.0)) })
	for i, adjusted := range stats.Holm(p) {
		c := &family[i]
		if c.P != nil {
			c.HolmP = &adjusted
		}
		if c.Cases < casesToClaim(alpha, len(family)) {
			c.Conclusion = TooFewCases
			continue
		}
		switch tested := adjusted <= alpha; {
		case tested && *c.Low > 0:
			c.Conclusion = Higher
		case tested && *c.High < 0:
			c.Conclusion = Lower
		case tested || *c.Low > 0 || *c.High < 0:
			c.Conclusion = Borderline
		default:
			c.Conclusion = Inconclusive
		}
	}
	withdrawUnlessSurviving(family, alpha)
}

func (t *table) testPlanned() []Contrast {
	family := make([]Contrast, 0, t.familySize())
	for _, pair := range t.planned {
		c := t.measure(pair.A, pair.B, t.differences(t.rows, pair.A, pair.B))
		family = append(family, t.allowForMissing(c, t.between(pair.A, pair.B)))
	}
	for _, planned := range t.plannedLevels {
		family = append(family, t.allowForMissing(t.measureLevels(planned), t.betweenLevels(planned)))
	}
	t.conclude(family)
	return family
}

func (t *table) exploratory() []Contrast {
	var list []Contrast
	add := func(rows []row, a, b, group string) {
		if slices.ContainsFunc(t.contrasts, func(c Contrast) bool { return c.isOf(a, b, group) }) {
			return
		}
		if c := t.measure(a, b, t.differences(rows, a, b)); c.Cases > 0 {
			c.Group = group
			list = append(list, c)
		}
	}
	for _, levels := range t.unplannedLevels() {
		if c := t.measureLevels(levels); c.Cases > 0 {
			list = append(list, c)
		}
	}
	if len(t.groups.list) > 1 {
		for group, rows := range t.byGroup() {
			for _, pair := range t.plannedPairs() {
				add(rows, pair.A, pair.B, t.groupName(group))
			}
		}
	}
	for i, a := range t.conditions {
		for _, b := range t.conditions[i+1:] {
			add(t.rows, a, b, "")
		}
	}
	return list
}

// isOf reports whether a contrast is between two conditions, in either order, within a group or for "" all.
func (c Contrast) isOf(a, b, group string) bool {
	return c.Factor == "" && c.Group == group && (c.A == a && c.B == b || c.A == b && c.B == a)
}

func (t *table) byGroup() [][]row {
	if len(t.groups.list) == 1 {
		return [][]row{t.rows}
	}
	groups := make([][]row, len(t.groups.list))
	for _, r := range t.rows {
		groups[r.group] = append(groups[r.group], r)
	}
	return groups
}

// groupName is never empty, which would mean all groups.
func (t *table) groupName(group int) string {
	if name := t.groups.list[group]; name != "" {
		return name
	}
	return "no factors"
}

func winsAndLosses(differences []float64) (wins, losses int) {
	for _, d := range differences {
		if d > 0 {
			wins++
		} else if d < 0 {
			losses++
		}
	}
	return wins, losses
}
