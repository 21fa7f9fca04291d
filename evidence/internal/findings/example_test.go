package findings_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
)

func Example() {
	run, err := audit.Open("../../runs/2026-12-25-position-6ec19fe32d3a")
	if err != nil {
		log.Fatal(err)
	}
	result, err := findings.Of(run)
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range result.Warnings {
		fmt.Println(warning.Code)
	}
	// Output:
	// deviations
	// few_cases
	// floor
}
