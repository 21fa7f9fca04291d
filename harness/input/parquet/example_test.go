package parquet_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/harness/input"
	_ "github.com/labspec/labspec/harness/input/parquet"
)

// With the import, package input reads such a file as it does any other.
func Example() {
	cases := input.Dir{Path: "testdata"}.CasesWith("pandas.parquet", input.CaseOptions{Limit: 2})
	for c, err := range cases {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("row %d: case %s\n", c.Line, c.ID)
	}
	// Output:
	// row 1: case 1
	// row 2: case 2
}
