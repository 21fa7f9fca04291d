package spec_test

import (
	"fmt"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

// In a suite this reads Expect(spec.Plan(exp)).To(spec.HaveSameLines("first", "last")).
func ExampleHaveSameLines() {
	job := func(condition, text string) harness.Job {
		return harness.Job{Condition: condition, Messages: []harness.Message{{Role: "user", Content: text}}}
	}
	plan := []harness.Block{{ID: "q1", Jobs: []harness.Job{job("first", "clue\nnoise"), job("last", "noise\nnoise\nclue")}}}

	matcher := spec.HaveSameLines("first", "last")
	if same, _ := matcher.Match(plan); !same {
		fmt.Println(matcher.FailureMessage(plan))
	}
	// Output:
	// plan breaks the invariant "first, last hold the same lines":
	//   block 1 (q1), condition last: the line "noise" occurs 2 times, want 1 as in first
}
