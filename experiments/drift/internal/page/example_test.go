package page_test

import (
	"os"

	"github.com/labspec/labspec/experiments/drift/internal/page"
)

func ExampleTable_Text() {
	page.Table{Title: "pass^k", Rows: [][]string{{"pass^1", "0.420"}, {"pass^2", "0.273"}}}.Text(os.Stdout, 1)
	// Output:
	//
	//	pass^k
	//     pass^1  0.420
	//     and 1 more, in index.html
}
