package harness_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

// echoExperiment asks for each word in lower and in upper case, and expects it back in lower case.
func echoExperiment(words ...string) harness.Experiment {
	job := func(condition, prompt, expected string) harness.Job {
		return harness.Job{
			Condition: condition,
			Messages:  []harness.Message{{Role: "user", Content: prompt}},
			Score:     harness.Scoring{Kind: evidence.ScoreExact, Expected: expected},
		}
	}
	return harness.Experiment{
		Design: harness.Design{Experiment: "echo", Conditions: []string{"lower", "upper"}},
		Blocks: func(yield func(harness.Block, error) bool) {
			for _, word := range words {
				jobs := []harness.Job{job("lower", word, word), job("upper", strings.ToUpper(word), word)}
				if !yield(harness.Block{ID: word, Jobs: jobs}, nil) {
					return
				}
			}
		},
	}
}

// Run an experiment on a Go function. Then add a case, and pay only for that.
func Example() {
	runs, err := os.MkdirTemp("", "runs")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(runs) }()
	first, second := filepath.Join(runs, "first"), filepath.Join(runs, "second")

	parrot := harness.Func("parrot", func(_ context.Context, request harness.Request) (string, error) {
		return request.Messages[0].Content, nil
	})
	opts := harness.Options{Transports: harness.Use(parrot)}
	summary, err := harness.Run(context.Background(), echoExperiment("heron", "otter"), first, opts)
	fmt.Println(summary.Stop, audit.Folder(first, audit.Options{}).Outcomes, err)

	opts.Reuse = []string{first}
	summary, err = harness.Run(context.Background(), echoExperiment("heron", "otter", "stoat"), second, opts)
	fmt.Println("sent", summary.Attempts, "and reused", summary.Reused, err)
	// Output:
	// completed map[correct:2 incorrect:2] <nil>
	// sent 2 and reused 4 <nil>
}

// An invariant that fails keeps anything from being sent, and names the case.
func ExampleEachBlock() {
	exp := echoExperiment("heron", "42")
	exp.Invariants = append(exp.Invariants, harness.EachBlock("the prompts differ", func(block harness.Block) error {
		if block.Jobs[0].Messages[0].Content == block.Jobs[1].Messages[0].Content {
			return errors.New("both conditions get the same prompt")
		}
		return nil
	}))
	_, err := harness.Inspect(exp)
	fmt.Println(err)
	// Output:
	// echo breaks the invariant "the prompts differ":
	//   block 2 (42): both conditions get the same prompt
}

// Forecast the cost of a run, with no key.
func ExampleEstimate() {
	exp := echoExperiment("heron", "otter")
	exp.Design.Protocol.MaxTokens = 100
	exp.Prices = map[string]harness.Price{"my-model": {Input: 2, Output: 8}}
	forecast, err := harness.Estimate(exp, nil, harness.Deviations{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d requests, for at most $%.4f\n", forecast.Jobs, forecast.Most.Dollars())
	// Output: 4 requests, for at most $0.0041
}
