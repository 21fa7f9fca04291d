package analysis_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
)

// Read what a run shows: each condition's mean, and the contrasts that its design planned.
func Example() {
	result, err := analysis.Folder("../runs/2026-12-25-meetings-46e00532a305")
	if err != nil {
		log.Fatal(err)
	}
	for _, cell := range result.Conditions {
		fmt.Printf("%s: %d of %d right\n", cell.Condition, cell.Successes, cell.Responses)
	}
	for _, c := range result.Contrasts {
		fmt.Printf("%s minus %s, over %d cases: %s\n", c.B, c.A, c.Cases, c.Conclusion)
	}
	// Output:
	// plain: 21 of 24 right
	// examples: 21 of 24 right
	// examples minus plain, over 24 cases: inconclusive
}

// Ask whether a condition's accuracy is above a bound. A run may show that, refute it, or be too small to tell.
func ExampleResult() {
	result, err := analysis.Folder("../runs/2026-12-25-meetings-46e00532a305")
	if err != nil {
		log.Fatal(err)
	}
	for _, bound := range []float64{0.5, 0.8, 0.99} {
		answer, err := result.Scores[0].Reaches("plain", bound)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("above %.2f: shown %t, refuted %t\n", bound, answer.Shown, answer.Refuted)
	}
	// Output:
	// above 0.50: shown true, refuted false
	// above 0.80: shown false, refuted false
	// above 0.99: shown false, refuted true
}

// Set a new run against an old one, and fail if it is more than five points worse. Here the two are the same run.
func ExampleCompareRuns() {
	run, err := audit.Open("../runs/2026-12-25-meetings-46e00532a305")
	if err != nil {
		log.Fatal(err)
	}
	c, err := analysis.CompareRuns(run, run, analysis.CompareOptions{Margin: new(0.05)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d cases, of which %d broke: %s\n", c.Cases, len(c.Broke), c.Check.Result)
	// Output: 24 cases, of which 0 broke: no_regression
}
