//go:build unix

package workspace_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/workspace"
)

// Have a program mend a typo in a copy of testdata/letter, and score it with a command.
func Example() {
	home := workspace.In("testdata")
	agent := []string{"sh", "-c", "echo Hello > greeting.txt"} // or Agent: "claude-code"
	episode, err := home.Episode(workspace.Setup{Fixture: "letter", Program: agent})
	check(err)
	job := harness.Job{
		Name: "plain", Condition: "plain", Episode: episode,
		Messages: []harness.Message{{Role: "user", Content: "Mend the typo."}},
		Scores:   map[string]harness.Scoring{"mended": workspace.Command("grep", "-q", "Hello", "greeting.txt")},
	}
	experiment := harness.Experiment{
		Design: harness.Design{
			Experiment: "typo", Conditions: []string{"plain"}, Scores: []harness.Measure{{Name: "mended"}},
			// This program calls no model, and is safe where there is no sandbox. Leave both out for a real agent.
			Confinement: harness.Confinement{Unmetered: true, Sandbox: harness.Sandbox{None: true}},
		},
		Blocks: func(yield func(harness.Block, error) bool) {
			yield(harness.Block{ID: "1", Case: harness.Case{ID: "1"}, Jobs: []harness.Job{job}}, nil)
		},
	}
	home.AddTo(&experiment)

	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	out := filepath.Join(dir, "run")
	_, err = harness.Run(context.Background(), experiment, out, harness.Options{Transports: harness.Use(fakes.Script())})
	check(err)

	run, err := audit.Open(out)
	check(err)
	for block, err := range run.BlockRuns() {
		check(err)
		done := block.Jobs[0].Done
		fmt.Print(done.State)
		fmt.Println(done.Marks[0].Score, *done.Marks[0].Value)
	}
	// Output:
	// diff --git a/greeting.txt b/greeting.txt
	// --- a/greeting.txt
	// +++ b/greeting.txt
	// @@ -1,1 +1,1 @@
	// -Helo
	// +Hello
	// mended 1
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
