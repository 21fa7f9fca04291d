package tau2_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/labspec/labspec/experiments/tau2"
)

// Planning needs no τ²-bench. Each job is one trial, whose command can be read before anything runs.
func ExampleShipped() {
	for block, err := range tau2.Shipped().Blocks {
		if err != nil {
			log.Fatal(err)
		}
		for _, job := range block.Jobs {
			fmt.Println(job.Condition+":", strings.Join(tau2.Command(job), " "))
		}
	}
	// Output:
	// full: tau2 run --domain mock --task-ids create_task_1 --seed 300
	// trimmed: tau2 run --domain mock --task-ids create_task_1 --seed 300
	// trimmed: tau2 run --domain mock --task-ids update_task_1 --seed 300
	// full: tau2 run --domain mock --task-ids update_task_1 --seed 300
}
