package audit_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/audit"
)

// Audit a run that someone else made. A folder can be consistent and still have gaps.
func ExampleFolder() {
	result := audit.Folder("../runs/format-3/retries", audit.Options{})
	if err := result.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %d of %d answered, in %d requests\n", result.Stop, result.Responses, result.Planned, result.Attempts)
	// Output: completed: 5 of 6 answered, in 8 requests
}

// A seal that was published beforehand shows that the folder has not been rewritten since.
func ExampleFolder_seal() {
	result := audit.Folder("../runs/format-3/retries", audit.Options{Seal: "the seal of another run"})
	fmt.Println(result.OK)
	// Output: false
}
