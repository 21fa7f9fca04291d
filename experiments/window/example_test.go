package window_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness"
)

func ExampleNew() {
	exp := window.New(window.Config{Tasks: 40, Lengths: window.Lengths{Long: 80}, Limits: []int{8000}})
	exp.Origin.Dir = "longer" // a folder has one frozen/, and this one's is the shipped design's
	plan, err := harness.Inspect(exp)
	fmt.Println(plan.Cases, plan.Jobs, plan.Design.Conditions, err)
	// Output: 40 320 [full overflow_8000 drop_oldest_8000 drop_middle_8000] <nil>
}
