package catalog_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/catalog"
)

// A vendor's model is known wherever it is served. One with open weights has no price of its own.
func ExampleFind() {
	for _, name := range []string{"anthropic/claude-sonnet-4.5", "granite-4.0-350m"} {
		model, known := catalog.Find(evidence.Target{API: evidence.APIOpenAI, Model: name})
		fmt.Println(name, known, model.Price.Input, model.Price.Output)
	}
	// Output:
	// anthropic/claude-sonnet-4.5 true 3 15
	// granite-4.0-350m false 0 0
}
