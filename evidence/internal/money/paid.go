// Package money adds up what a run paid.
package money

import "github.com/labspec/labspec/evidence"

// A Tally is what some attempts cost. The zero value is ready.
type Tally struct {
	Known evidence.Micros
	// Unpriced counts the attempts whose cost is not known, and so not part of Known.
	Unpriced int
}

// Add counts an attempt. A reused reply cost this run nothing.
func (t *Tally) Add(try *evidence.AttemptRun) {
	switch {
	case try.From != nil:
	case try.Result == nil || try.Result.Cost == nil:
		t.Unpriced++
	default:
		t.Known += *try.Result.Cost
	}
}

// Paid is what a run paid for these attempts, in dollars. It is nil if the run has no prices, or the
// cost of one of them is not known.
func Paid(setup evidence.Setup, attempts ...*evidence.AttemptRun) *float64 {
	var t Tally
	for _, try := range attempts {
		t.Add(try)
	}
	if len(setup.Prices) == 0 || t.Unpriced > 0 {
		return nil
	}
	return new(t.Known.Dollars())
}
