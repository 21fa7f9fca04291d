package names_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/drift/internal/names"
)

func ExampleFiles() {
	files := names.Files{}
	for _, s := range []string{"retail", "RETAIL", "[a]|b", "nul"} {
		fmt.Println(files.Take(s))
	}
	// Output:
	// retail
	// RETAIL-636b2094
	// a_b-0bc0611e
	// nul-99e62427
}
