package taubench_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/internal/taubench"
)

func ExampleCatalog_Lookup() {
	tools, err := taubench.BuiltinTools().Lookup("mock")
	fmt.Println(tools.Writes, err)
	// Output: [create_task update_task_status dismiss_notification] <nil>
}
