package match_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

func ExampleGold_Matches() {
	call := func(arguments string) match.Call {
		return match.Call{Name: "return_items", Arguments: scan.Of([]byte(arguments)).Members()}
	}
	gold, given := match.Gold{Call: call(`{"item_ids": [1, 2]}`)}, call(`{"item_ids": [2, 1]}`)
	fmt.Println(gold.Matches(given), gold.Matches(given.Normalized()))
	// Output: false true
}
