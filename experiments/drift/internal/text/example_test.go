package text_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/drift/internal/text"
)

func ExampleNames() {
	names := text.Names{}
	for _, s := range []string{"retail", "RETAIL", "[a]|b", "nul"} {
		fmt.Println(names.Take(s))
	}
	// Output:
	// retail
	// RETAIL-636b2094
	// a_b-0bc0611e
	// nul-99e62427
}

func ExampleCell() {
	fmt.Println(text.Cell("=A1"), text.Cell("-A1"), text.Cell("-1"), text.Cell("a=1"))
	// Output: '=A1 '-A1 -1 a=1
}
