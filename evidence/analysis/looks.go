package analysis

import (
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
)

// A Look is what a design that may stop early saw of its primary score, after the plan's first Cases.
type Look struct {
	evidence.Look
	// Contrasts are the planned ones. Their intervals hold at all looks together, and they have no p.
	Contrasts []Contrast `json:"contrasts"`
	// Stop is [evidence.StopDecided] or [evidence.StopFutile] at a look that ends the run before its last.
	Stop evidence.Stop `json:"stop,omitempty"`
}

// A Monitor tells a run in progress whether to stop, by the rule and the scores that its report uses.
type Monitor struct{ table *table }

// NewMonitor returns one for a planned design that has Analysis.Looks.
func NewMonitor(design evidence.Design) *Monitor { return &Monitor{tablesOf(design, "")[0]} }

// Add takes a block that has ended. Those of one look may come in any order.
func (m *Monitor) Add(run evidence.BlockRun) { m.table.add(run) }

// Blocks counts those that were added.
func (m *Monitor) Blocks() int { return len(m.table.rows) }

// Look takes the look of this number, counted from 1, once all its blocks have been added.
func (m *Monitor) Look(number int) Look {
	m.table.leaveOutBrokenCases()
	return m.table.look(number)
}

// look stops the run when every contrast is either shown or hopeless.
func (t *table) look(number int) Look {
	look, last := Look{Look: t.looks[number-1], Stop: evidence.StopFutile}, t.looks[len(t.looks)-1]
	seen := *t
	if end := slices.IndexFunc(t.rows, func(r row) bool { return r.caseIndex >= look.Cases }); end >= 0 {
		seen.rows = t.rows[:end]
	}
	goesOn := number == len(t.looks)
	for _, pair := range t.planned {
		differences := t.differences(seen.rows, pair.A, pair.B)
		c := seen.atLook(pair, differences, look.Bound)
		if c.Conclusion == Higher || c.Conclusion == Lower {
			look.Stop = evidence.StopDecided
		} else if !stats.Futile(differences, t.span(), last.Cases-look.Cases, last.Bound) {
			goesOn = true
		}
		look.Contrasts = append(look.Contrasts, c)
	}
	if goesOn {
		look.Stop = ""
	}
	return look
}

// atLook concludes from the interval alone, which must also exclude 0 with every gap filled against the leader.
func (t *table) atLook(pair evidence.Contrast, differences []float64, bound float64) Contrast {
	c := Contrast{A: pair.A, B: pair.B, Cases: len(differences), Conclusion: Inconclusive}
	if c.Cases == 0 {
		return c
	}
	low, high := stats.PairedInterval(differences, t.span(), stats.LookLevel(bound))
	c.Difference, c.Low, c.High = new(t.snap(mean(differences))), &low, &high
	side := func(fillA, fillB float64) int {
		underA, underB := t.under(pair.A), t.under(pair.B)
		all := caseMeans(t.wholePlan(), func(r row) float64 { return filled(underB(r), fillB) - filled(underA(r), fillA) })
		low, high := stats.PairedInterval(all, t.span(), stats.LookLevel(bound))
		return sideOf(0, low, high, len(all))
	}
	switch seen := sideOf(0, low, high, c.Cases); {
	case seen > 0 && side(t.scale.High, t.scale.Low) > 0:
		c.Conclusion = Higher
	case seen < 0 && side(t.scale.Low, t.scale.High) < 0:
		c.Conclusion = Lower
	}
	return c
}
