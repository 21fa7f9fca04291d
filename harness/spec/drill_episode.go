package spec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// drilledCalls keeps the drill of a long episode short.
const drilledCalls = 6

func isEpisode(job harness.Job) bool { return job.Episode != nil }

// hasEpisodes goes by the first block.
func hasEpisodes(exp harness.Experiment) bool {
	if exp.Blocks != nil {
		for block, err := range exp.Blocks {
			return err == nil && slices.ContainsFunc(block.Jobs, isEpisode)
		}
	}
	return false
}

// withEpisodes returns the block with each episode changed.
func withEpisodes(block harness.Block, change func(*harness.Episode)) harness.Block {
	block.Jobs = slices.Clone(block.Jobs)
	for i, job := range block.Jobs {
		if isEpisode(job) {
			block.Jobs[i].Episode = new(*job.Episode)
			change(block.Jobs[i].Episode)
		}
	}
	return block
}

func firstSteps(block harness.Block) harness.Block {
	return withEpisodes(block, func(e *harness.Episode) { e.MaxCalls, e.Context = 1, evidence.ContextPolicy{} })
}

// standIn replaces the code that may start a program or reach outside. A drill is of the protocol, and
// runs dozens of times.
func standIn(drilled *harness.Experiment, exp harness.Experiment) {
	drilled.Environments, drilled.Agents, drilled.Metrics = map[string]harness.OpenEnvironment{}, map[string]harness.Agent{}, map[string]harness.Metric{}
	for name := range exp.Environments {
		drilled.Environments[name] = func(context.Context, json.RawMessage) (harness.Environment, error) { return inert{}, nil }
	}
	for name := range exp.Metrics {
		drilled.Metrics[name] = func(context.Context, harness.Answer) (float64, error) { return 0, errors.New("a drill runs no metric") }
	}
	for name := range exp.Agents {
		drilled.Agents[name] = func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			for messages := task.Messages; ; {
				reply, err := model(ctx, harness.Request{Messages: messages})
				if err != nil || len(reply.ToolCalls()) == 0 {
					return reply.Text, err
				}
				messages = append(messages, harness.Message{Role: "user", Content: "Go on."})
			}
		}
	}
}

type inert struct{}

func (inert) Call(context.Context, harness.ToolCall) (string, error) { return "ok", nil }
func (inert) State(context.Context) (string, error)                  { return "", nil }
func (inert) Close() error                                           { return nil }

// dialogues returns a drill of the first block with episodes, the reply that calls a tool in them, and the
// most steps that the block can take.
func (d *drill) dialogues() (_ *drill, calling harness.Reply, steps int) {
	tool := "any"
	block := withEpisodes(*d.dialogue, func(e *harness.Episode) {
		if e.MaxCalls = min(e.MaxCalls, drilledCalls); len(e.Tools) > 0 {
			tool = e.Tools[0].Name
		}
		if e.Environment != nil {
			e.Environment = &evidence.PlannedEnvironment{Name: e.Environment.Name} // the stand-in can be repeated
		}
		steps += e.MaxCalls - 1
	})
	steps += len(block.Jobs)
	whole := &drill{exp: d.exp, blocks: []harness.Block{block}, jobs: steps}
	whole.exp.Blocks, whole.exp.Design.Protocol.Budget = yieldAll(whole.blocks), 0
	calling = fakes.Call(tool, "{}")
	calling.Text = usable.Text // for a simulated user, a summary or a judge
	return whole, calling, steps
}

func (d *drill) runAway() {
	whole, calling, steps := d.dialogues()
	got := whole.run(whole.script(calling))
	episodes := len(slices.DeleteFunc(slices.Clone(d.dialogue.Jobs), func(job harness.Job) bool { return !isEpisode(job) }))
	expect(d, got.Endings[evidence.EndingMaxCalls]+got.Endings[evidence.EndingOverflow], episodes, "episodes that ended as max_calls or overflow")
	expect(d, got.Attempts <= steps, true, fmt.Sprintf("whether %d attempts are within max_calls", got.Attempts))
}

func (d *drill) resumeMidway() {
	if !d.resends() {
		ginkgo.Skip("resend is 0, so a stop loses the episode that it meets")
	}
	whole, calling, _ := d.dialogues()
	unbroken := whole.run(whole.script(calling))
	for sent := range min(unbroken.Attempts, 2*drilledCalls) {
		first, rest := whole.run(whole.script(fakes.Status(401), slices.Repeat([]harness.Reply{calling}, sent)...)), whole.script(calling)
		got, where := whole.goOn(first.Dir, rest), fmt.Sprintf("after a 401 at request %d: ", sent+1)
		expect(d, sent+len(rest.Requests()), unbroken.Attempts, where+"replies in both segments")
		expect(d, got.Endings, unbroken.Endings, where+"endings")
	}
}
