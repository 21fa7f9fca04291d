package marks_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// The repeats of a case are averaged before any test, so twenty blocks of two cases show nothing.
func Example() {
	design := evidence.Design{Conditions: []string{"old", "new"}}
	design.Analysis.Contrasts = []evidence.Contrast{{A: "old", B: "new"}}
	for _, cases := range []int{2, 20} {
		t := marks.Tables(design, "")[0]
		for block := range 20 {
			t.Rows = append(t.Rows, marks.Row{Case: block % cases, Usable: true, Values: []float64{0, 1}})
		}
		fmt.Println(cases, "cases:", t.TestPlanned()[0].Conclusion)
	}
	// Output:
	// 2 cases: too_few_cases
	// 20 cases: higher
}
