package explorer_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report/internal/explorer"
)

// A view ends a page with two scripts: the cases as data, and the code that draws them.
func ExampleView_Write() {
	run, err := audit.Open("../../../runs/2026-12-25-position-6ec19fe32d3a")
	if err != nil {
		log.Fatal(err)
	}
	view := explorer.View{Runs: []*explorer.Run{{Folder: run}}}
	var page strings.Builder
	if err := view.Write(&page); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Count(page.String(), "</script>"), strings.Contains(page.String(), `"case":"F2"`))
	// Output: 2 true
}
