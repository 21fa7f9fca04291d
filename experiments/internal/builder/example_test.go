package builder_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/harness"
)

func ExampleBuild() {
	var config builder.EpisodeConfig
	config.Cases = []builder.Case{{ID: "fr", Expected: "Paris", Fields: map[string]string{"country": "France"}}}
	config.Config.Conditions = []builder.Condition{{Name: "plain", User: "What is the capital of {{country}}?"}}

	exp, err := builder.Build("capitals", config, harness.Origin{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for block, err := range exp.Blocks {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(block.Jobs[0].Messages[0].Content, block.Jobs[0].Score.Expected)
	}
	// Output: What is the capital of France? Paris
}
