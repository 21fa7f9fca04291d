package report_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// support has a block for each id, with one episode in which the model should refund A1, and a judge of it.
func support(episode harness.Episode, ids ...string) harness.Experiment {
	const gold = `[{"name": "refund", "arguments": {"order": "A1"}}]`
	episode.Tools = []harness.Tool{{Name: "refund", Writes: true, Returns: new("<b>refunded</b>")}}
	if episode.Agent != "" {
		episode.Tools[0].Returns = nil
	}
	exp := quiz("")
	exp.Design.Conditions, exp.Design.Analysis = []string{"a"}, harness.Analysis{}
	exp.Design.Scores = []harness.Measure{{Name: "calls"}, {Name: "drift", LowerIsBetter: true}, {Name: "tone"}}
	exp.Blocks = func(yield func(harness.Block, error) bool) {
		for i, id := range ids {
			block := harness.Block{ID: fmt.Sprint(id, "/", i+1), Case: harness.Case{ID: id}, Jobs: []harness.Job{{
				Condition: "a", Episode: &episode, Messages: []harness.Message{{Role: "user", Content: "Refund A1. " + id}},
				Scores: map[string]harness.Scoring{"calls": {Kind: evidence.ScoreToolCalls, Expected: gold}, "drift": {Kind: evidence.ScoreDrift, Expected: gold}},
			}, {
				Name: "judge", Judges: "a", Role: evidence.RoleJudge, Scores: map[string]harness.Scoring{"tone": {Kind: evidence.ScoreJudge}},
				Messages: []harness.Message{{Role: "user", Parts: []evidence.Part{{Output: "a", Label: "X", Transcript: true}}}},
			}}}
			if !yield(block, nil) {
				return
			}
		}
	}
	return exp
}

type workspace struct{ harness.Environment }

func (workspace) State(context.Context) (string, error) { return "THE DIFF", nil }

func (workspace) Close() error { return nil }

var refund, rating = fakes.Call("refund", `{"order": "A1"}`), fakes.Say(`{"score": 1}`)

var _ = Describe("the report of episodes", Ordered, func() {
	var dir string
	var script *fakes.Scripted
	BeforeAll(func() {
		counted := refund
		counted.Usage = evidence.Usage{Input: new(int64(90)), Output: new(int64(9)), Cached: new(int64(80)), Reasoning: new(int64(4))}
		script = fakes.Script(counted, fakes.Say("Done."), fakes.Say("BYE"), rating, fakes.Call("refund", `{"order":`), rating, refund, fakes.Status(429))
		user := &evidence.SimulatedUser{Stop: "BYE", Messages: []harness.Message{{Role: "user", Content: "Hello."}}}
		dir = run(support(harness.Episode{User: user}, "q1", "q2", "q3"), script)
	})

	It("shows people the endings, and why a score is missing", func() {
		for _, format := range forPeople {
			Expect(strings.Join(strings.Fields(strings.ReplaceAll(written(dir, format), `\`, "")), " ")).To(inOrder(
				"For drift, lower is better", "In 1 response, drift had nothing to measure", "Episodes", "2.0", "1 finished, 1 malformed_call, 1 unfinished",
				"q3/3: the episode of a is unfinished", "An episode is one job", "reported by 1 of 8 attempts"), "%s", format)
		}
	})

	It("gives each attempt its step, its role and its calls as they were written", func() {
		records, err := csv.NewReader(strings.NewReader(written(dir, report.CSV))).ReadAll()
		Expect(err).NotTo(HaveOccurred())
		var rows []string
		for _, record := range records[1:] {
			rows = append(rows, strings.Join(append([]string{record[7], record[15]}, record[22:27]...), "|"))
		}
		Expect(rows).To(Equal([]string{
			`|subject|1||[{"name":"refund","arguments":"{\"order\": \"A1\"}"}]|80|4`, "correct|subject|2||[]||", "|user|3|user|[]||", "rated|judge|1||[]||",
			`incorrect|subject|1||[{"name":"refund","arguments":"{\"order\":"}]||`, "rated|judge|1||[]||",
			`|subject|1||[{"name":"refund","arguments":"{\"order\": \"A1\"}"}]||`, "|subject|2||||",
		}))
		Expect(written(dir, report.JSONL)).To(inOrder(`"step":1,"purpose":null,"tool_calls":\[\{"name":"refund","arguments":"`, `"tool_calls":\[\]`, `"tool_calls":null`))
	})

	It("gives each job its answer, its calls and its ending", func() {
		opened, err := audit.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		var out strings.Builder
		Expect(report.WriteRows(&out, opened, report.JSONL, report.Jobs)).To(Succeed())
		Expect(out.String()).To(inOrder(`"text":"Done.","calls":3,`, `"finished"`, `"text":"","calls":1,`, `"malformed_call"`, `"text":null,"calls":2,`, `"unfinished"`))
	})

	It("puts each transcript on the page once, and its judge's prompt as it was sent", func() {
		page := written(dir, report.HTML)
		blocks := blocksIn(page)
		Expect(page).NotTo(ContainSubstring("<b>refunded"))
		turn := func(role, of string) OmegaMatcher { return And(HaveField("Role", role), HaveField("Of", of)) }
		Expect(blocks[0].Jobs[0].Episode.Turns).To(HaveExactElements(turn("assistant", ""), turn("tool", "refund"), turn("assistant", ""), turn("user", "")))
		Expect(blocks[2].Jobs[0].Episode.Turns).To(HaveExactElements(turn("assistant", ""), turn("tool", "refund"), turn("failure", "http_error")))
		Expect(blocks[2].Cells[0].State).To(Equal("unfinished"))
		Expect(blocks[0].judgePrompt(0)).To(Equal(script.Requests()[3].Messages[0].Content))
	})

	It("sets the first misaligned write against the gold write that was not made", func() {
		stray := func(order string) harness.Reply { return fakes.Call("refund", `{"order": "`+order+`", "why": "late"}`) }
		script := fakes.Script(stray("B2"), stray("C3"), fakes.Say("Done."), rating)
		episode := blocksIn(written(run(support(harness.Episode{}, "q1"), script), report.HTML))[0].Jobs[0].Episode
		Expect(episode.Writes).To(And(HaveField("Made", 2), HaveField("Misaligned", 2), HaveField("Unmade", []string{`refund {"order":"A1"}`}),
			HaveField("First.Step", 1), HaveField("First.Arguments", [][3]string{{"order", `"B2"`, `"A1"`}, {"why", `"late"`, ""}})))
		Expect([]string{episode.Turns[0].Calls[0].Write, episode.Turns[2].Calls[0].Write}).To(Equal([]string{"first", "misaligned"}))
	})

	It("names the stray and the missing write of a failure in the summary", func() {
		other, done := fakes.Call("refund", `{"order": "B2"}`), fakes.Say("Done.")
		script := fakes.Script(other, done, rating, done, rating, refund, other, other, done, rating)
		opened, err := audit.Open(run(support(harness.Episode{}, "q1", "q2", "q3"), script))
		Expect(err).NotTo(HaveOccurred())
		result, err := analysis.Of(opened)
		Expect(err).NotTo(HaveOccurred())
		var out strings.Builder
		Expect(report.WriteSummary(&out, opened, result, false)).To(Succeed())
		Expect(strings.Join(strings.Fields(out.String()), " ")).To(ContainSubstring(
			`- q1 under a scored 0 after 2 calls. Stray write: refund {"order":"B2"}. Missing write: refund {"order":"A1"} ` +
				`- q2 under a scored 0 after 1 call. Missing write: refund {"order":"A1"} ` +
				`- q3 under a scored 0 after 4 calls. Stray write: refund {"order":"B2"}, and 1 more`))
	})

	DescribeTable("marks just the messages that a context policy kept from the model, from the step at which it did", func(policy evidence.Policy, verb, agent string) {
		episode := harness.Episode{Context: evidence.ContextPolicy{Policy: policy, Chars: 400}}
		var replies []harness.Reply
		for i := range 20 {
			replies = append(replies, fakes.Say(fmt.Sprintf("Answer %d. %s", i, strings.Repeat("Yes. ", 10))))
		}
		var questions []string
		for i := range 8 {
			questions = append(questions, fmt.Sprintf("Question %d. %s", i, strings.Repeat("Why? ", 10)))
		}
		if episode.Agent = agent; agent == "" {
			episode.Followups = questions
		}
		exp, script := support(episode, "q1"), fakes.Script(replies...)
		exp.Agents = map[string]harness.Agent{"asker": func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			for _, question := range questions {
				reply, err := model(ctx, harness.Request{Messages: task.Messages})
				if err != nil {
					return "", err
				}
				task.Messages = append(task.Messages, reply.Message(), harness.Message{Role: "user", Content: question})
			}
			return "Done.", nil
		}}
		block := blocksIn(written(run(exp, script), report.HTML))[0]
		lost := 0
		for _, turn := range append(block.Jobs[0].Prompt, block.Jobs[0].Episode.Turns...) {
			want, seen := "", false
			for i, request := range script.Requests() {
				if last := request.Messages[len(request.Messages)-1].Content; last != "Refund A1." && !slices.Contains(questions, last) {
					continue // it asks for a summary or a rating
				}
				sent := slices.ContainsFunc(request.Messages, func(m harness.Message) bool { return m.Content == block.lines[turn.Lines[0]] })
				if seen = seen || sent; seen && !sent {
					want, lost = fmt.Sprintf("%s from step %d", verb, i+1), lost+1
					break
				}
			}
			Expect(turn.Lost).To(Equal(want), block.lines[turn.Lines[0]])
		}
		Expect(lost).To(BeNumerically(">", 5))
	},
		Entry("drop_oldest", evidence.PolicyDropOldest, "dropped", ""),
		Entry("drop_middle", evidence.PolicyDropMiddle, "dropped", ""),
		Entry("summarize", evidence.PolicySummarize, "summarized", ""),
		Entry("drop_middle, for an agent", evidence.PolicyDropMiddle, "dropped", "asker"),
	)

	It("gives pass^k and pass@k of each score that is right or wrong", func() {
		repeated := run(support(harness.Episode{}, "q1", "q1", "q2", "q2"), fakes.Script(refund, rating, rating, refund, rating, rating, refund, rating, rating, rating, rating))
		for _, format := range forPeople {
			Expect(written(repeated, format)).To(And(inOrder("Repeats: calls", "50%", "9% to 91%", "100%", "34% to 100%"), Not(MatchRegexp("Repeats: (drift|tone)"))), "%s", format)
		}
		Expect(written(repeated, report.JSON)).To(inOrder(`"pass_k"`, `"k": 2,\s+"cases": 2,\s+"pass_hat_k": \{\s+"rate": 0.5,\s+"low": 0.09`))
	})

	It("follows an agent with an aside and a workspace to a rubric, or to the check that it fails", func() {
		exp := blindab.New(blindab.Config{})
		exp.Origin, exp.Invariants = harness.Origin{}, nil
		exp.Environments = map[string]harness.OpenEnvironment{"files": func(context.Context, json.RawMessage) (harness.Environment, error) { return workspace{}, nil }}
		exp.Agents = map[string]harness.Agent{"coder": func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			_, _ = model(ctx, harness.Request{Role: "critic", Messages: []harness.Message{{Role: "user", Content: "ASIDE"}}})
			reply, err := model(ctx, harness.Request{Messages: task.Messages})
			return reply.Text, err
		}}
		judging := exp.Design.Analysis.Judging
		exp.Blocks = func(yield func(harness.Block, error) bool) {
			for _, id := range numbered(2) {
				block := harness.Block{ID: id}
				for _, condition := range exp.Design.Conditions {
					block.Jobs = append(block.Jobs, harness.Job{
						Condition: condition, Messages: []harness.Message{{Role: "user", Content: condition}}, Score: harness.Scoring{Kind: evidence.ScoreOutput}, Checks: &evidence.OutputChecks{},
						Episode: &harness.Episode{Agent: "coder", Roles: []string{"critic"}, Environment: &evidence.PlannedEnvironment{Name: "files"}},
					})
				}
				block.Jobs = append(block.Jobs, harness.Job{Name: "judge", Role: evidence.RoleJudge, Score: harness.Scoring{Kind: evidence.ScoreRubric}, Messages: []harness.Message{{Role: "user", Parts: []evidence.Part{
					{Output: judging.Baseline, Label: "X", Transcript: true}, {Output: judging.Candidate, Label: "Y", State: true},
				}}}})
				if !yield(block, nil) {
					return
				}
			}
		}
		fine := fakes.Say("Fine.")
		script := fakes.Script(fine, fine, fine, fine, fine, fine, fakes.Say("\x1b[2J")).Then(fakes.Always("Fine."))
		judged := run(exp, script)
		page := written(judged, report.HTML)
		Expect(blocksIn(page)[0].judgePrompt(0)).To(And(Equal(script.Requests()[4].Messages[0].Content), ContainSubstring("THE DIFF"), Not(ContainSubstring("ASIDE"))))
		Expect(page).To(inOrder(`"state":"failed_check"`, `"aside":"critic"`, `"state":"THE DIFF"`, "failed the check escape_sequence"))
		Expect(written(judged, report.JSON)).To(ContainSubstring(`"cause": "failed_check"`))
	})

	It("grows with an episode's length, and not with its square", func() {
		size := func(calls int) int {
			var replies []harness.Reply
			for i := range calls {
				replies = append(replies, fakes.Call("refund", fmt.Sprintf(`{"order": "A%d"}`, i)))
			}
			page := written(run(support(harness.Episode{MaxCalls: calls}, "q1"), fakes.Script(append(replies, rating)...)), report.HTML)
			return len(between(page, `id="data">`, "</script>"))
		}
		Expect(size(100)).To(BeNumerically("<", 5*size(20)))
	})
})
