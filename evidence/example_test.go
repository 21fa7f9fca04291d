package evidence_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
)

// Print each reply of a stored run, with its outcome.
func Example() {
	folder, err := evidence.Open("runs/format-3/retries")
	if err != nil {
		log.Fatal(err)
	}
	for run, err := range folder.BlockRuns() {
		if err != nil {
			log.Fatal(err)
		}
		for i, job := range run.Block.Jobs {
			if response := run.Jobs[i].Response(); response != nil {
				fmt.Printf("case %s, %s: %q is %s\n", run.Block.Case.ID, job.Condition, response.Text, run.Outcome(i))
			} else {
				fmt.Printf("case %s, %s: %s\n", run.Block.Case.ID, job.Condition, run.Jobs[i].Ending())
			}
		}
	}
	// Output:
	// case 1, plain: "The answer is 101." is correct
	// case 1, terse: "101" is correct
	// case 2, terse: "102" is correct
	// case 2, plain: "The answer is 102." is correct
	// case 3, plain: failed
	// case 3, terse: "103" is correct
}
