package labels_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/labels"
)

// A sheet for one case has its reply under each condition, and one column to fill in.
func Example() {
	run, err := audit.Open("../../runs/format-2/scores")
	if err != nil {
		log.Fatal(err)
	}
	result, err := findings.Of(run)
	if err != nil {
		log.Fatal(err)
	}
	sheet, err := labels.Draw(run, result, "tone", 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(sheet.Rows), sheet.Columns)
	// Output: 2 [label]
}
