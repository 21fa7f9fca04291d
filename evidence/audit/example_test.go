package audit_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/audit"
)

func ExampleFolder() {
	result := audit.Folder("../runs/format-1/prepared", audit.Options{})
	fmt.Println(result.Err(), result.Kind, result.Planned, result.Attempts)
	// Output: <nil> prepared 4 0
}
