package plan_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/plan"
)

// A design that sets nothing gets the newest edition of the defaults.
func ExampleInspect() {
	job := evidence.Job{
		Condition: "plain",
		Messages:  []evidence.Message{{Role: "user", Content: "What is 17 + 25?"}},
		Score:     evidence.Scoring{Kind: evidence.ScoreAnswer, Expected: "42"},
	}
	p, err := plan.Inspect(plan.Experiment{
		Design: evidence.Design{Experiment: "sums", Conditions: []string{"plain"}},
		Blocks: func(yield func(evidence.Block, error) bool) {
			yield(evidence.Block{ID: "first", Jobs: []evidence.Job{job}}, nil)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	protocol := p.Design.Protocol
	fmt.Printf("%d job; temperature %s, %d retries\n", p.Jobs, protocol.Temperature, protocol.Retries.PerJob)
	// Output: 1 job; temperature none, 4 retries
}
