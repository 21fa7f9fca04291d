package evidence_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
)

func ExampleFolder_BlockRuns() {
	folder, err := evidence.Open("runs/format-1/simulated")
	if err != nil {
		log.Fatal(err)
	}
	for run, err := range folder.BlockRuns() {
		if err != nil {
			log.Fatal(err)
		}
		responses := 0
		for _, job := range run.Jobs {
			if job.Response() != nil {
				responses++
			}
		}
		fmt.Printf("%s: %d of %d jobs have a response\n", run.Block.Title(run.Number), responses, len(run.Jobs))
	}
	// Output:
	// block 1 (leak): 2 of 4 jobs have a response
	// block 2 (sum): 3 of 4 jobs have a response
	// block 3 (test): 4 of 4 jobs have a response
}
