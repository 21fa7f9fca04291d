// Command episodes makes the benchmark's episodes. With -base-url it runs them in a Go environment;
// without, it prepares them with a canned tool, for labspec run. Arguments name a program to run as the agent.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/proxy"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/bench/internal/workload"
)

var (
	episodes    = flag.Int("episodes", 1, "how many episodes")
	calls       = flag.Int("calls", 20, "calls in each")
	concurrency = flag.Int("concurrency", 1, "episodes in progress at once")
	baseURL     = flag.String("base-url", "", "the benchmark's server")
	out         = flag.String("out", "", "the folder to write")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	tool := harness.Tool{Name: workload.Tool, Description: workload.Description, Parameters: json.RawMessage(workload.Schema)}
	if *baseURL == "" {
		tool.Returns = &workload.Result
		_, err := harness.Prepare(ctx, experiment(tool, nil), *out)
		return err
	}
	model, err := transport.New(harness.Target{API: evidence.APIOpenAI, BaseURL: *baseURL, Model: "bench"}, "")
	if err != nil {
		return err
	}
	_, err = harness.Run(ctx, experiment(tool, &evidence.PlannedEnvironment{Name: "shop"}), *out, harness.Options{Transports: harness.Use(model)})
	return err
}

func experiment(tool harness.Tool, environment *evidence.PlannedEnvironment) harness.Experiment {
	return harness.Experiment{
		Design: harness.Design{
			Experiment: "bench", Conditions: []string{"full"}, Scores: []harness.Measure{{Name: "calls"}},
			Protocol: harness.Protocol{Pause: new(harness.Duration(0)), Concurrency: *concurrency},
		},
		Agents:       map[string]harness.Agent{"program": proxy.Program{Args: flag.Args()}.Run},
		Environments: map[string]harness.OpenEnvironment{"shop": func(context.Context, json.RawMessage) (harness.Environment, error) { return shop{}, nil }},
		Blocks: func(yield func(harness.Block, error) bool) {
			for i := range *episodes {
				job := harness.Job{
					Condition: "full",
					Messages:  []harness.Message{{Role: "system", Content: workload.System}, {Role: "user", Content: fmt.Sprint(workload.Task, " I am customer ", i)}},
					Episode:   &harness.Episode{MaxCalls: *calls, Tools: []harness.Tool{tool}, Environment: environment},
					Scores:    map[string]harness.Scoring{"calls": {Kind: evidence.ScoreToolCalls, Expected: `[{"name": "lookup", "arguments": {"order": "A1"}}]`}},
				}
				if flag.NArg() > 0 {
					job.Episode = &harness.Episode{MaxCalls: *calls, Agent: "program"}
				}
				if !yield(harness.Block{ID: fmt.Sprint("c", i), Jobs: []harness.Job{job}}, nil) {
					return
				}
			}
		},
	}
}

type shop struct{}

func (shop) Call(context.Context, harness.ToolCall) (string, error) { return workload.Result, nil }
func (shop) State(context.Context) (string, error)                  { return "", nil }
func (shop) Close() error                                           { return nil }
