package small_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness"
)

// Check the config against its frozen design, and see what it compares.
func Example() {
	plan, err := harness.Inspect(window.Load("labspec.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Cases, "cases under", plan.Design.Conditions)
	// Output: 3 cases under [full drop_middle_900]
}
