package window_test

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

// A plan of one task is its short block and its long one. The first job of each is full.
type plan = []harness.Block

// inJobs changes every job of the long block.
func inJobs(change func(*harness.Job)) func(plan) plan {
	return func(p plan) plan {
		for i := range p[1].Jobs {
			change(&p[1].Jobs[i])
		}
		return p
	}
}

func inGold(from, to string) func(plan) plan {
	return inJobs(func(j *harness.Job) {
		j.Scores["tool_calls"] = harness.Scoring{Kind: evidence.ScoreToolCalls, Expected: strings.Replace(j.Scores["tool_calls"].Expected, from, to, 1)}
	})
}

var _ = DescribeTable("an invariant fails when",
	func(about string, spoil func(plan) plan, problem string) {
		exp := window.New(window.Config{Tasks: 1})
		invariant := exp.Invariants[slices.IndexFunc(exp.Invariants, func(i harness.Invariant) bool { return strings.Contains(i.Name(), about) })]
		Expect(invariant.Check(exp)).To(Succeed())

		spoilt := spoil(spec.Plan(exp))
		exp.Blocks = func(yield func(harness.Block, error) bool) {
			for _, block := range spoilt {
				if !yield(block, nil) {
					return
				}
			}
		}
		Expect(invariant.Check(exp)).To(MatchError(MatchRegexp(problem)))
	},
	Entry("one condition gets a hint", "differ only",
		func(p plan) plan { p[1].Jobs[2].Messages[0].Content += " Take notes."; return p }, "T1, long length.*full and overflow_2500 differ in more than the policy"),
	Entry("one condition gets more calls", "differ only",
		func(p plan) plan { p[0].Jobs[6].Episode.MaxCalls++; return p }, "full and drop_middle_2500 differ"),
	Entry("a condition has another's policy", "differ only",
		func(p plan) plan { p[0].Jobs[1].Episode.Context.Chars = 2500; return p }, "overflow_1500 has the policy of overflow_2500"),

	Entry("a gold action names no order", "gold", inGold(`"A`, `"Z`), `gold action 1 fails: the shop has no order "Z`),
	Entry("a gold action names no tool", "gold", inGold("add_item", "add"), `the shop has no tool "add"`),
	Entry("the gold leaves a change out", "gold", inGold("add_item", "get_price"), `the gold actions leave A\d+: \[\w+ \w+\]; .*want A\d+: \[\w+ \w+, `),
	Entry("there is nothing to do", "gold", inJobs(func(j *harness.Job) {
		j.Episode.Environment.Setup = json.RawMessage(`{"A1": ["red mug"]}`)
		j.Scores["state"] = harness.Scoring{Kind: evidence.ScoreExact, Expected: "A1: [red mug]", State: true}
	}), "starts in its goal"),

	Entry("a short dialogue has no room for replies", "short dialogues",
		func(p plan) plan { p[0].Jobs[3].Episode.Context.Chars = 600; return p }, "T1, short length.*over the limit of 600"),
	Entry("a long dialogue fits", "long dialogues",
		inJobs(func(j *harness.Job) { j.Episode.Followups = j.Episode.Followups[5:] }), "T1, long length.*within the limit of 2500"),

	Entry("the long dialogue asks for something else", "short one",
		inJobs(func(j *harness.Job) { j.Messages[1].Content = "Hello." }), "T1/long lacks a message of T1/short"),
	Entry("the long dialogue has other gold", "short one", inGold("add_item", "get_price"), "scored differently"),
	Entry("the two lengths are two cases", "short one", func(p plan) plan { p[1].Case.ID = "T2"; return p }, "T1/long is not half of a pair"),
	Entry("a task has only one length", "short one", func(p plan) plan { return p[:1] }, "T1/short has no long dialogue"),
)
