package power_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/power"
)

// Five cases can show no difference, however large.
func Example() {
	design := evidence.Design{Conditions: []string{"old", "new"}}
	design.Analysis.Contrasts = []evidence.Contrast{{A: "old", B: "new"}}
	f, err := power.Simulate(design, power.Options{Cases: 5, Effect: 0.8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("power:", f.Power, "least cases:", f.LeastCases)
	// Output: power: 0 least cases: 6
}
