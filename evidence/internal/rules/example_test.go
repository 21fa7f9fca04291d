package rules_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

func Example() {
	s := evidence.Scoring{Kind: evidence.ScoreAnswer, Expected: "3/4"}
	fmt.Println(rules.MarkText(s, "So the chance is 0.75.").Outcome)
	fmt.Println(rules.MarkText(s, "I cannot tell.").Outcome)
	// Output:
	// correct
	// format_error
}
