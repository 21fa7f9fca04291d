package agent_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

// Does the model refund the right order? The tool has a canned result, and the score compares the calls that write.
func ExampleNew() {
	const gold = `[{"name": "refund", "arguments": {"order": "A1"}}]`
	exp := agent.New(agent.Config{
		Config: prompts.Config{
			Cases: []prompts.Case{{ID: "lost-mug", Expected: gold}},
			Score: prompts.Score{Kind: "tool_calls"},
		},
		Tools:      []agent.Tool{{Name: "refund", Returns: new("Refunded."), Writes: true}},
		Conditions: []agent.Condition{{Condition: prompts.Condition{Name: "plain", User: "Order A1 never came."}}},
		Origin:     harness.Origin{Dir: "refunds"}, // where its frozen/ would be
	})

	model := fakes.Script(fakes.Call("refund", `{"order": "A1"}`), fakes.Say("I have refunded it."))
	result, err := analysis.Folder(spec.Simulate(exp, model))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("plain scores", *result.Scores[0].Means["plain"])
	// Output: plain scores 1
}
