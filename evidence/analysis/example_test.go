package analysis_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
)

// Ask whether a design could show anything before paying for it.
func ExamplePower() {
	design := evidence.Design{
		Conditions: []string{"plain", "terse"},
		Analysis:   evidence.Analysis{Contrasts: []evidence.Contrast{{A: "plain", B: "terse"}}},
	}
	forecast, err := analysis.Power(design, analysis.PowerOptions{Cases: 5, Effect: 0.5})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("power %v; no claim is possible below %d cases\n", forecast.Power, forecast.LeastCases)
	// Output: power 0; no claim is possible below 6 cases
}
