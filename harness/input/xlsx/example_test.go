package xlsx_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/harness/input"
	_ "github.com/labspec/labspec/harness/input/xlsx"
)

// With the import, package input reads such a file as it does any other.
func Example() {
	cases := input.Dir{Path: "testdata"}.CasesWith("libreoffice.xlsx", input.CaseOptions{Limit: 2})
	for c, err := range cases {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("row %d: case %s\n", c.Line, c.ID)
	}
	// Output:
	// row 4: case 1
	// row 5: case 2
}
