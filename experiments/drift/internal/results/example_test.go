package results_test

import (
	"context"
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

func ExampleRead() {
	run, err := results.Read(context.Background(), results.Source{Path: "../../testdata/retail.json"}, match.Builtin().Writes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Domain, run.Dialogues[0].Messages, len(run.Dialogues[0].Writes))
	// Output: retail 6 2
}
