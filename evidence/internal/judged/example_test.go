package judged_test

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A candidate that is half a point ahead in every scenario is adopted from twelve of them, and not from three.
func Example() {
	pair := &evidence.Judging{Rule: evidence.RuleBetter}
	t := &marks.Table{Score: marks.Score{Scale: marks.Range{High: 3}, Pair: pair}, Alpha: 0.05}
	for _, scenarios := range []int{3, 12} {
		fmt.Println(judged.VerdictOn(judged.Lean(t, slices.Repeat([]float64{0.5}, scenarios))))
	}
	// Output:
	// insufficient_evidence
	// adopt
}
