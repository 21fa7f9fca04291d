package analysis

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/sequential"
	"github.com/labspec/labspec/evidence/text"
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
	seen.looked = number
	look.Contrasts = seen.testPlanned()
	goesOn := number == len(t.looks)
	for _, c := range look.Contrasts {
		if c.shown() {
			look.Stop = evidence.StopDecided
		} else if !sequential.Futile(t.differences(seen.rows, c.A, c.B), t.span(), last.Cases-look.Cases, last.Bound) {
			goesOn = true
		}
	}
	if goesOn {
		look.Stop = ""
	}
	return look
}

// drawnAt is the level at which intervals are drawn, so that those of all looks together miss no more often than alpha.
func (t *table) drawnAt() float64 {
	if t.looks == nil {
		return t.alpha
	}
	return sequential.LookLevel(t.looks[t.looked-1].Bound)
}

func (c Contrast) shown() bool { return c.Conclusion == Higher || c.Conclusion == Lower }

// conclude says what each of a family shows. With looks that rests on the interval alone, whose level is
// already shared among them.
func (t *table) conclude(family []Contrast) {
	if t.looks == nil {
		conclude(family, t.alpha)
		return
	}
	for i := range family {
		c := &family[i]
		if c.Conclusion = TooFewCases; c.Possible == nil {
			c.SurvivesMissing = new(true)
		}
		if c.Cases < leastCases {
			continue
		}
		side := sideOf(0, *c.Low, *c.High, c.Cases)
		if side != 0 && c.WorstFill != nil {
			if c.SurvivesMissing = new(sideOf(0, c.WorstFill.Low, c.WorstFill.High, c.Cases) == side); c.withdrawn() {
				side = 0
			}
		}
		c.Conclusion = [...]Conclusion{Lower, Inconclusive, Higher}[side+1]
	}
}

// stopInWords follows a conclusion.
func (r *Result) stopInWords(planned []evidence.Look) string {
	taken := len(r.Looks)
	switch r.Audit.Stop {
	case evidence.StopCompleted:
		return ""
	case evidence.StopDecided:
		ended := "was decided"
		if r.Judged != nil && r.Verdict == InsufficientEvidence { // too many scenarios were excluded
			ended = "stopped"
		}
		return fmt.Sprintf(" The run %s at look %d of %d, which spared %s of its %s.", ended, taken, len(planned), spared(planned, taken), text.Count(planned[len(planned)-1].Cases, "case"))
	case evidence.StopFutile:
		return fmt.Sprintf(" The run stopped as futile at look %d of %d: the other %s cases were unlikely to show a difference. Any in the interval remains possible.", taken, len(planned), spared(planned, taken))
	}
	return fmt.Sprintf(" The run stopped early (%s).", r.Audit.Stop)
}

func spared(planned []evidence.Look, taken int) string {
	return text.Thousands(planned[len(planned)-1].Cases - planned[taken-1].Cases)
}
