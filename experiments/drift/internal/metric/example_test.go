package metric_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/drift/internal/metric"
)

// The agent makes the one gold write at its second step, and a write of its own at the third.
func ExampleCompute() {
	refund, cancel := metric.Call{Name: "refund"}, metric.Call{Name: "cancel"}
	record := metric.Record{
		PromptTokens: []int{100, 200, 300},
		Gold:         []metric.Gold{{Call: refund}},
		Writes:       []metric.Write{{Call: refund, Step: 2}, {Call: cancel, Step: 3}},
	}
	dialogue := metric.Compute([]metric.Record{record}, metric.Rules{Window: 10}, 0).Dialogues[0]
	fmt.Println(*dialogue.GDMean, *dialogue.GDFinal)
	// Output: 0.25 0.5
}
