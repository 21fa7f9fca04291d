package choice_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

// Check the config, and see what it compares.
func Example() {
	plan, err := harness.Inspect(prompts.Load("labspec.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Cases, "cases under", plan.Design.Conditions)
	// Output: 500 cases under [terse plain terse-examples examples steps steps-checked]
}
