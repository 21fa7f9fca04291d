package marks

import (
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/paired"
)

// A Look is what a design that may stop early saw of its primary score, after the plan's first Cases.
type Look struct {
	evidence.Look
	// Contrasts are the planned ones. Their intervals hold at all looks together, and they have no p.
	Contrasts []Contrast `json:"contrasts"`
	// Dropped are the conditions that this look rules out, in the design's order.
	Dropped []string `json:"dropped,omitempty"`
	// Stop is [evidence.StopDecided] or [evidence.StopFutile] at a look that ends the run before its last.
	Stop evidence.Stop `json:"stop,omitempty"`
}

// Look takes the look of this number, counted from 1, once all its blocks have been added. It stops
// the run when every contrast is either shown or hopeless, or when its choice is settled.
func (t *Table) Look(number int) Look {
	t.joinCopies()
	t.leaveOutBrokenCases()
	planned, last := t.Looks[number-1], t.Looks[len(t.Looks)-1]
	seen := t.upTo(number)
	look := Look{Look: planned, Contrasts: seen.TestPlanned()}
	if t.Design.Analysis.Choose != nil {
		return seen.lookToChoose(look)
	}
	open := func(c Contrast) bool {
		return !c.Shown() && !seen.hopeless(seen.between(c.A, c.B), last.Cases-planned.Cases, last.Bound)
	}
	switch {
	case number == len(t.Looks) || slices.ContainsFunc(look.Contrasts, open):
	case slices.ContainsFunc(look.Contrasts, Contrast.Shown):
		look.Stop = evidence.StopDecided
	default:
		look.Stop = evidence.StopFutile
	}
	return look
}

// upTo returns the table as it stood after so many looks. Without looks, that is all of it.
func (t *Table) upTo(looks int) *Table {
	seen := *t
	seen.Looked = looks
	switch {
	case t.Looks == nil:
	case looks == 0:
		seen.Rows = nil
	case t.Looks[looks-1].Blocks > 0:
		seen.Rows = t.Rows[:min(t.Looks[looks-1].Blocks, len(t.Rows))]
	}
	return &seen
}

// hopeless is true if the cases that are left are unlikely to show a difference, whichever side's doubtful replies
// are right.
func (t *Table) hopeless(p pairing, left int, lastBound float64) bool {
	futile := func(differences []float64) bool { return paired.Futile(differences, t.Span(), left, lastBound) }
	if !futile(p.observed(t.Rows)) {
		return false
	}
	return !t.Uncertain() || futile(t.favouring(Above, p)) && futile(t.favouring(Below, p))
}

// IntervalAlpha is the level at which intervals are drawn, so that those of all looks together miss no more often
// than Alpha.
func (t *Table) IntervalAlpha() float64 {
	if t.Looks == nil {
		return t.Alpha
	}
	return paired.LookLevel(t.Looks[t.Looked-1].Bound)
}
