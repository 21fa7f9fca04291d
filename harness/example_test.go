package harness_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

// An experiment from scratch, run on a Go function. For cases times prompts, package prompts is shorter.
func Example() {
	exp := harness.Experiment{
		Design: harness.Design{Experiment: "echo", Conditions: []string{"lower", "upper"}},
		Blocks: func(yield func(harness.Block, error) bool) {
			for _, word := range []string{"heron", "otter"} {
				job := func(condition, text string) harness.Job {
					return harness.Job{Condition: condition, Messages: []harness.Message{{Role: "user", Content: text}},
						Score: harness.Scoring{Kind: evidence.ScoreExact, Expected: word}}
				}
				if !yield(harness.Block{ID: word, Jobs: []harness.Job{job("lower", word), job("upper", strings.ToUpper(word))}}, nil) {
					return
				}
			}
		},
	}
	parrot := harness.Func("parrot", func(_ context.Context, r harness.Request) (string, error) { return r.Messages[0].Content, nil })

	parent, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(parent) }()
	dir := filepath.Join(parent, "run")
	summary, err := harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(parrot)})
	if err != nil {
		log.Print(err)
	}
	fmt.Println(summary.Stop, audit.Folder(dir, audit.Options{}).Outcomes)
	// Output: completed map[correct:2 incorrect:2]
}
