package meetings_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

// Check the config against its frozen design, and see what it compares.
func Example() {
	plan, err := harness.Inspect(prompts.Load("labspec.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Cases, "cases under", plan.Design.Conditions)
	// Output: 24 cases under [plain examples]
}
