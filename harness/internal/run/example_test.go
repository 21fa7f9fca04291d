package run_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/run"
)

// A job's next move follows from its records, so a folder alone shows what a resume would send.
func ExampleRemainderOf() {
	for _, name := range []string{"killed", "retries"} {
		folder, err := evidence.Open("../../../evidence/runs/format-3/" + name)
		if err != nil {
			log.Fatal(err)
		}
		left, err := run.RemainderOf(folder)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d for a resume, %d for a new run\n", name, left.Open, left.Lost)
	}
	// Output:
	// killed: 4 for a resume, 0 for a new run
	// retries: 0 for a resume, 1 for a new run
}
