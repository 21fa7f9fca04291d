package score_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
)

// Score replies as a run would. A reply that has the expected answer, but not plainly, is wrong and in doubt.
func Example() {
	job := evidence.Job{Score: evidence.Scoring{Kind: evidence.ScoreAnswer, Expected: "1200"}}
	for _, text := range []string{"That comes to $1,200.", "At least 1200.", "It is 12."} {
		result := &evidence.Result{Reply: evidence.Reply{Class: evidence.ClassResponse, Text: text}}
		ran := evidence.JobRun{Attempts: []*evidence.AttemptRun{{Result: result}}}
		marks, _ := score.Job(evidence.Design{}, job, ran, nil, nil)
		fmt.Printf("%s %q\n", marks[0].Outcome, marks[0].Doubt)
	}
	// Output:
	// correct ""
	// incorrect "ambiguous"
	// incorrect ""
}

// Check a case before any request is paid for.
func ExampleValidate() {
	s := evidence.Scoring{Kind: evidence.ScoreRegexp, Pattern: "(yes)?"}
	fmt.Println(score.Validate(s, evidence.Measure{Max: 1}))
	// Output: regexp scoring: pattern "(yes)?" matches even an empty reply; make it ask for something
}

func ExampleExtract() {
	fmt.Println(score.Extract(evidence.Extraction{Kind: evidence.ExtractChoice}, "It is not A, so the answer is (C)."))
	fmt.Println(score.Extract(evidence.Extraction{Kind: evidence.ExtractJSON}, `Sure! {"label": "spam"}`))
	// Output:
	// C true
	// {"label": "spam"} true
}
