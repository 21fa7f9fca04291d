package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func lastMessage(request harness.Request) string {
	return request.Messages[len(request.Messages)-1].Content
}

var _ = Describe("an episode", func() {
	It("gets its case's results and followups, and is scored by its writes", func() {
		exp := load(`tools: [{name: lookup, returns: "{{order}}"}, {name: refund, returns: ""}]
writes: refund
followups: later
scores: {calls: {kind: tool_calls, expected: gold}, drift: {kind: drift, expected: gold}, said: contains}
`+oneCondition, strings.Replace(oneCase, "{", `{"order": {"item": "mug"}, "later": ["And B2."], `, 1))
		model := fakes.Script(fakes.Call("lookup", "{}"), fakes.Call("refund", `{"order":"A1"}`), fakes.Say("Yes."), fakes.Call("refund", `{"order":"B2"}`), fakes.Say("All done."))
		block := run(exp, model)[0]
		Expect(lastMessage(model.Requests()[1])).To(MatchJSON(`{"item": "mug"}`))
		Expect(lastMessage(model.Requests()[3])).To(Equal("And B2."))
		// After its four replies from the first write, 0, 0, 1/2 and 1/2 of the writes are wrong.
		for name, want := range map[string]float64{"calls": 0, "drift": 0.25, "said": 1} {
			Expect(block.Mark(0, name).Value).To(HaveValue(Equal(want)), name)
		}
		Expect(exp.Design.Scores).To(HaveExactElements(HaveField("LowerIsBetter", false), HaveField("LowerIsBetter", true), HaveField("LowerIsBetter", false)))
	})

	DescribeTable("takes its expected calls in any spelling", func(gold string) {
		exp := load(refundTool+oneCondition+byCalls, `{"task": "Refund it.", "gold": `+gold+`}`)
		Expect(firstJobs(exp)[0].Scores["score"].Expected).To(Equal(`[{"name":"refund","arguments":{"order":"A1"}}]`))
	},
		Entry("as JSON", `[{"arguments": {"order": "A1"}, "name": "refund", "id": 7}]`),
		Entry("as text", `"[ {\"name\": \"refund\", \"arguments\": { \"order\": \"A1\" }} ]"`),
		Entry("with the arguments as text", `[{"name": "refund", "arguments": "{\"order\": \"A1\"}"}]`),
		Entry("as Python prints it", `"[{'name': 'refund', 'arguments': {'order': 'A1'}}]"`),
	)

	DescribeTable("has followups", func(later string, want []string) {
		exp := load(refundTool+oneCondition+byCalls+"followups: later\n", strings.Replace(oneCase, "{", `{"later": `+later+", ", 1))
		Expect(firstJobs(exp)[0].Episode.Followups).To(HaveExactElements(want))
	},
		Entry("from a list", `["a", "b"]`, []string{"a", "b"}),
		Entry("from one text", `"Thanks, that is all."`, []string{"Thanks, that is all."}),
		Entry("or none", `""`, []string{}),
	)

	It("tells a simulated user of the stop word once, and lets it speak first", func() {
		const conditions = "conditions: [{name: plain, system: Be kind.}]\n"
		told := firstJobs(load(refundTool+conditions+byCalls+"simulated_user: {system: 'Say BYE about {{id}}.', stop: BYE}\n", oneCase))[0]
		Expect(told.Episode.User.Messages).To(HaveExactElements(HaveField("Content", "Say BYE about A1."), HaveField("Role", "user")))

		model := fakes.Script(fakes.Say("I want a refund."), fakes.Say("No."), fakes.Say("###STOP###"))
		run(load(refundTool+conditions+byCalls+"simulated_user: {system: '{{task}}'}\n", oneCase), model)
		Expect(model.Requests()).To(HaveExactElements(HaveField("Role", "user"), HaveField("Role", "subject"), HaveField("Role", "user")))
		Expect(model.Requests()[0].Messages[0].Content).To(And(HavePrefix("Refund it."), ContainSubstring("###STOP###")))
	})

	It("keeps its condition's context policy under each model", func() {
		jobs := firstJobs(load(refundTool+byCalls+`across: [small, large]
conditions: [{name: full, user: "{{task}}"}, {name: cut, user: "{{task}}", context: {policy: drop_middle, chars: 80}}]`, oneCase))
		chars := map[string]int{}
		for _, job := range jobs {
			chars[job.Condition] = job.Episode.Context.Chars
		}
		Expect(chars).To(Equal(map[string]int{"full-small": 0, "cut-small": 80, "full-large": 0, "cut-large": 80}))
	})

	It("is shown to a judge without its condition", func() {
		model := fakes.Script(fakes.Call("refund", `{"order":"A1"}`), fakes.Say("It is on its way back."), fakes.Say(`{"score": 2}`))
		block := run(load(refundTool+`conditions: [{name: secretive, system: Be furtive., user: "Quietly: {{task}}"}]
score: {kind: judge, asks: Was it right?, max: 3}`, oneCase), model)[0]
		shown := fmt.Sprint(model.Requests()[2].Messages)
		Expect(shown).To(And(ContainSubstring("Refund it."), ContainSubstring(`"name":"refund"`), ContainSubstring("Refunded A1."), ContainSubstring("on its way back")))
		Expect(shown).NotTo(Or(ContainSubstring("secretive"), ContainSubstring("furtive"), ContainSubstring("Quietly")))
		Expect(block.Mark(0, "score").Value).To(HaveValue(Equal(2.0)))
	})

	It("is shown to a judge as its answer and its diff, if it is a program's", func() {
		if runtime.GOOS == "windows" {
			Skip("the program is a shell's")
		}
		model := fakes.Script(fakes.Say(`{"score": 1}`))
		run(load(`program: [sh, -c, "echo hello >note.txt; echo Wrote it."]
sandbox: none
unmetered: true
conditions: [{name: plain, user: "{{task}}", files: {SKILL.md: labspec.yaml}}]
score: {kind: judge, asks: Was it right?, max: 3}`, oneCase), model)
		Expect(lastMessage(model.Requests()[0])).To(And(ContainSubstring("Wrote it."), ContainSubstring("+hello"), Not(ContainSubstring("SKILL"))))
	})
})

var _ = Describe("an MCP server", func() {
	It("is started afresh for each episode, with its case's arguments, and gives the state", func() {
		exp := load(mcpKey()+oneCondition+`state: final
max_result: 6
scores: {calls: {kind: tool_calls, expected: gold}, state: {kind: exact, state: true}}`, `
{"id": "A1", "task": "Refund.", "expected": "call 2 for A1", "gold": [{"name": "shop.refund", "arguments": {}}]}
{"id": "B2", "task": "Refund.", "expected": "call 2 for B2", "gold": [{"name": "shop_refund", "arguments": {}}]}`)
		model := fakes.Script(fakes.Call("shop_refund", "{}"), fakes.Say("Done."), fakes.Call("shop_refund", "{}"), fakes.Say("Done."))
		blocks := run(exp, model)
		Expect(blocks).To(HaveLen(2))
		for _, block := range blocks {
			Expect([]*float64{block.Mark(0, "calls").Value, block.Mark(0, "state").Value}).To(HaveEach(HaveValue(Equal(1.0))))
		}
		Expect(model.Requests()[0].Tools).To(HaveLen(3))
		Expect(lastMessage(model.Requests()[3])).To(HavePrefix("call 1\n[cut off"))
	})

	It("is not started to plan, if its tools are given", func() {
		config := agent.Config{
			Config:     prompts.Config{Cases: []prompts.Case{{ID: "one", Expected: "done"}}},
			Conditions: []agent.Condition{{Condition: prompts.Condition{Name: "plain", User: "Refund it."}}},
			MCP:        []string{"no-such-server"},
			Origin:     harness.Origin{Dir: GinkgoT().TempDir()},
		}
		Expect(harness.Inspect(agent.New(config))).Error().To(MatchError(ContainSubstring("no-such-server")))
		config.ServerTools = []agent.Tool{{Name: "refund"}}
		Expect(firstJobs(agent.New(config))[0].Episode.Tools).To(HaveExactElements(HaveField("Name", "refund")))
	})

	DescribeTable("has a tool without annotations as a write, unless its design was frozen before that was so",
		func(edition int, writes bool, warnings OmegaMatcher) {
			const script = `while read -r line; do
				id=${line#*'"id":'}; id=${id%%[,\}]*}
				case $line in
				*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{}}';;
				*tools/list*) result='{"tools":[{"name":"refund"},'\
'{"name":"drop","annotations":{"destructiveHint":true}}]}';;
				*) continue;;
				esac
				echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'; done`
			if runtime.GOOS == "windows" {
				Skip("the server is a shell's")
			}
			exp := agent.New(agent.Config{
				Config: prompts.Config{
					Cases: []prompts.Case{{ID: "one", Expected: "[]"}},
					Score: prompts.Score{Kind: evidence.ScoreToolCalls},
				},
				Conditions: []agent.Condition{{Condition: prompts.Condition{Name: "plain", User: "Refund it."}}},
				MCP:        []string{"sh", "-c", script},
				Origin:     harness.Origin{Dir: GinkgoT().TempDir(), Edition: edition},
			})
			Expect(firstJobs(exp)[0].Episode.Tools).To(HaveExactElements(
				HaveField("Writes", writes), HaveField("Writes", true)))
			Expect(harness.Inspect(exp)).To(HaveField("Warnings", warnings))
			if !writes { // or a wrong refund would pass
				opts := harness.Options{Transports: harness.Use(fakes.Script()), Clock: fakes.NewClock()}
				_, err := harness.Run(context.Background(), exp, filepath.Join(exp.Origin.Dir, "run"), opts)
				Expect(err).To(MatchError(ContainSubstring("ignore calls of refund, and it will not run")))
			}
		},
		Entry(nil, 2, true, BeEmpty()),
		Entry(nil, 1, false, ContainElement(ContainSubstring("ignore calls of refund"))),
	)

	DescribeTable("has the writes that the config names", func(name, offered string) {
		var writes []string
		for _, tool := range firstJobs(load(mcpKey()+oneCondition+"writes: ["+name+"]\n", oneCase))[0].Episode.Tools {
			if tool.Writes {
				writes = append(writes, tool.Name)
			}
		}
		Expect(writes).To(HaveExactElements(MatchRegexp("^" + offered + "$")))
	},
		Entry("as the model sees them", "shop_refund", "shop_refund"),
		Entry("as the server has them", "shop.refund", "shop_refund"),
		Entry("of two that would be spelled alike", "shop.cancel", "shop_cancel_[0-9a-f]{8}"),
		Entry("or the other of those", "shop_cancel", "shop_cancel"),
	)
})

var _ = DescribeTable("a config is refused before anything is sent", func(config, want string) {
	if !strings.Contains(config, "conditions:") {
		config = oneCondition + config
	}
	Expect(harness.Inspect(load(config, oneCase))).Error().To(MatchError(ContainSubstring(want)))
},
	Entry(nil, "tools: [{name: refund}]", "nothing answers the tool refund"),
	Entry(nil, "tools: [{name: refund, returns: '{{ordr}}'}]", "has no field {{ordr}}, which the result of refund uses"),
	Entry(nil, refundTool+"writes: [refnud]", `writes names "refnud", which is not a tool; the tools are [refund]`),
	Entry(nil, "followups: later", "has no field {{later}}, which followups uses"),
	Entry(nil, "simulated_user: {stop: END}", "has no instructions"),
	Entry(nil, "state: final", "add mcp, or remove them"),
	Entry(nil, "once: true", "add mcp, or remove them"),
	Entry(nil, "mcp: [no-such-server]", "no-such-server"),
	Entry(nil, "score: {kind: exact, state: true}", "has no environment"),
	Entry(nil, refundTool+"score: {kind: drift, expected: gold, state: true}", "does not use state"),
	Entry(nil, refundTool+"score: tool_calls", "the field expected is not a list"),
	Entry(nil, "tools: [{name: cancel, returns: x}]\n"+byCalls, `"refund", which is not one of the tools`),
	Entry(nil, byCalls+"conditions: [{name: a, user: '{{gold}}'}]", "leaks every answer"),
	Entry(nil, "conditions: [{name: a, system: Hi.}]", "the user template is empty"),
	Entry(nil, "conditions: [{name: a, user: x}, {name: b, user: x, context: {policy: full}}]", "a and b are identical"),
	Entry(nil, "conditions: [{name: a, user: x, context: {policy: drop_middle}}]", "needs a limit"),
	Entry(nil, "conditions: [{name: a, user: x, env: {A: b}}]", "env are for a program"),
	Entry(nil, "workspace: repo", "workspace, files and env are for a program"),
	Entry(nil, refundTool+"pass_env: [REGION]", "are for a program, a server or a command score"),
	Entry(nil, refundTool+"sandbox: {network: true}", "there is neither"),
	Entry(nil, "program: [x]\nsandbox: {none: true, network: true}", "nothing to open"),
	Entry(nil, "program: [x]\nsandbox: false", "none, or"),
	Entry(nil, "score: {kind: command, run: [x], files: {a: 'hidden/{{id}}'}}", "A1 does not exist"),
	Entry(nil, "program: [x]\nworkspace: repos/{{id}}", "A1"),
	Entry(nil, refundTool+"program: [x]", "brings its own tools"),
	Entry(nil, "program: [x]\nconditions: [{name: a, system: Hi., user: x}]", "gets only the user message"),
	Entry(nil, "score: command", "command needs one more key"),
	Entry(nil, "score: {kind: command, run: [x, '{{y}}']}", "no field {{y}}, which the score uses"),
)

// A till adds up what it is given, from its setup.
type till struct{ Total int }

func openTill(_ context.Context, setup json.RawMessage) (harness.Environment, error) {
	t := new(till)
	return t, json.Unmarshal(setup, t)
}

func (t *till) Call(context.Context, harness.ToolCall) (string, error) {
	t.Total++
	return "Added.", nil
}
func (t *till) State(context.Context) (string, error) { return fmt.Sprint(t.Total), nil }
func (t *till) Close() error                          { return nil }

var _ = Describe("Go code", func() {
	var config agent.Config
	BeforeEach(func() {
		config = agent.Config{
			Config: prompts.Config{
				Cases: []prompts.Case{{ID: "one", Expected: "42", Fields: map[string]string{"start": "41"}}},
				Score: prompts.Score{Kind: evidence.ScoreNumber, State: true},
			},
			Conditions:  []agent.Condition{{Condition: prompts.Condition{Name: "plain", User: "Add one."}}},
			Tools:       []agent.Tool{{Name: "add"}},
			Environment: &agent.Environment{Name: "till", Setup: `{"Total": {{start}}}`, Open: openTill},
		}
	})

	It("can be the environment", func() {
		Expect(run(agent.New(config), fakes.Simulated())[0].Mark(0, "score").Value).To(HaveValue(Equal(1.0)))
	})

	It("can be the agent", func() {
		config.Agent = &agent.Agent{Name: "once", Run: func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			reply, err := model(ctx, harness.Request{Messages: task.Messages, Tools: task.Tools})
			if err != nil {
				return "", err
			}
			return task.Environment.Call(ctx, reply.ToolCalls()[0])
		}}
		model := fakes.Script(fakes.Call("add", "{}"))
		Expect(run(agent.New(config), model)[0].Mark(0, "score").Value).To(HaveValue(Equal(1.0)))
		Expect(model.Requests()).To(HaveLen(1))
	})
})

var _ = DescribeTable("a tool that no case expects", func(writes []string, edition int, outcome OmegaMatcher) {
	_, err := harness.Inspect(agent.New(agent.Config{
		Config: prompts.Config{
			Cases: []prompts.Case{{ID: "one", Expected: `[{"name": "refund", "arguments": {}}]`}},
			Score: prompts.Score{Kind: evidence.ScoreToolCalls},
		},
		Conditions: []agent.Condition{{Condition: prompts.Condition{Name: "plain", User: "Refund it."}}},
		Tools:      []agent.Tool{{Name: "lookup", Returns: new("Lost.")}, {Name: "refund", Returns: new("Done.")}},
		Writes:     writes,
		Origin:     harness.Origin{Dir: GinkgoT().TempDir(), Edition: edition},
	}))
	Expect(err).To(outcome)
},
	Entry("is not guessed to be a write", nil, 2, MatchError(MatchRegexp(`no call of lookup.*writes: \[refund\]`))),
	Entry("is a read once the writes are listed", []string{"refund"}, 2, Succeed()),
	Entry("may be listed as a write", []string{"refund", "lookup"}, 2, Succeed()),
	Entry("stays a write under the first edition", nil, 1, Succeed()),
)
