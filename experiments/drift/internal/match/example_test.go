package match_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

func ExampleGold_Matches() {
	call := func(arguments string) match.Call {
		c := match.Call{Name: "return_items"}
		if err := jsonfile.Parse(arguments, &c.Arguments); err != nil {
			log.Fatal(err)
		}
		return c
	}
	gold, given := match.Gold{Call: call(`{"item_ids": [1, 2]}`)}, call(`{"item_ids": [2, 1]}`)
	fmt.Println(gold.Matches(given), gold.Matches(given.Normalized()))
	// Output: false true
}
