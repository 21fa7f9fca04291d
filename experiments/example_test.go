package experiments_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

// Each package loads a config into an experiment, which the harness checks, plans and runs.
func Example() {
	plan, err := harness.Inspect(prompts.Load("prompts/example/labspec.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Cases, "cases under", plan.Design.Conditions)
	// Output: 12 cases under [plain terse]
}
