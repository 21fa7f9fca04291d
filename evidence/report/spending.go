package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/text"
)

// spendingSection has only the columns that some row needs. It takes the spending of one run, or of A and B.
func spendingSection(runs ...[]findings.Spend) Section {
	t := NewTable(3, 0, "run", "condition", "role", "sent", "reused", "paid", "per trial", "median", "95th")
	var priced, reused bool
	for i, spends := range runs {
		for _, s := range spends {
			priced = priced || s.Cost != nil || s.Unpriced > 0
			reused = reused || s.Reused > 0
			t.Add("AB"[i:i+1], groupLabel(s.Condition), s.Role, text.Thousands(s.Attempts), text.Thousands(s.Reused),
				dollars(s.Cost), dollarsEach(s.PerJob), latency(s.MedianLatencyMS), latency(s.P95LatencyMS))
		}
	}
	if len(runs) == 1 {
		t.dropIfAll("run", "A")
	}
	t.dropIfAll("reused", "0")
	heading, note := "Cost and latency", "The median and the 95th percentile are the latencies of responses."
	switch {
	case !priced:
		heading = "Latency"
		t.dropIfAll("paid", dollars(nil))
		t.dropIfAll("per trial", dollars(nil))
	case reused:
		note += " A reused reply has none. It adds nothing to what was paid, but counts per trial at this run's " +
			"prices: compare conditions by that."
	default:
		t.dropIfAll("median", undefined) // as in batches
		t.dropIfAll("95th", undefined)
	}
	if !slices.Contains(t.Header, "median") {
		return Section{Heading: "Cost", Table: t}
	}
	return Section{Heading: heading, Table: t, Notes: []string{note}}
}

func runSpending(r *analysis.Result) Section {
	s := spendingSection(r.Spending)
	if a := r.Audit; a.Cost != nil || a.Unpriced > 0 {
		s.Lead = []string{"Cost: " + text.Cost(a.KnownCost, a.Unpriced)}
	}
	for _, price := range r.Prices {
		s.Notes = append(s.Notes, "Price of "+price+".")
	}
	return s
}

func dollars(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return text.Dollars(*amount)
}

// dollarsEach has the further digits by which cheap jobs differ.
func dollarsEach(amount *float64) string {
	if amount != nil && *amount > 0 && *amount < 1e-5 {
		return fmt.Sprintf("$%.9f", *amount)
	}
	return dollars(amount)
}

func latency(ms *float64) string {
	if ms == nil {
		return undefined
	}
	return (time.Duration(*ms) * time.Millisecond).String()
}
