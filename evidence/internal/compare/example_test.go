package compare_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/compare"
)

// Three cases could not have shown a regression, so they do not pass the check.
func Example() {
	run, err := audit.Open("../../runs/2026-12-25-position-6ec19fe32d3a")
	if err != nil {
		log.Fatal(err)
	}
	c, err := compare.Runs(run, run, compare.Options{Margin: new(0.05)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Cases, c.Check.Result, c.Check.Obstacle == compare.CouldNotFail)
	// Output: 3 undecided true
}
