package prompts_test

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

var _ = Describe("conditions across models", func() {
	crossed := func(across string) harness.Experiment {
		return load("cases: c.csv\nacross: "+across+"\n"+twoConditions, "c.csv", sums)
	}

	It("are named after both, and contrasted one change at a time", func() {
		plan := inspect(crossed("[small, large]"))
		Expect(plan.Design.Conditions).To(Equal([]string{"plain-small", "terse-small", "plain-large", "terse-large"}))
		Expect(plan.Roles).To(ConsistOf("small", "large"))
		Expect(plan.Design.Analysis.Contrasts).To(Equal([]harness.Contrast{
			{A: "plain-small", B: "terse-small"}, {A: "plain-large", B: "terse-large"},
			{A: "plain-small", B: "plain-large"}, {A: "terse-small", B: "terse-large"},
		}))
	})

	It("are the design that writing them out gives", func() {
		written := load(`cases: c.csv
conditions: [{name: a-cold, user: "{{question}}"}, {name: a-warm, user: "{{question}}", temperature: 1, max_tokens: 5, extra_body: {seed: 1}}]`, "c.csv", sums)
		short := load("cases: c.csv\nacross: [{name: cold}, {name: warm, temperature: 1, max_tokens: 5, extra_body: {seed: 1}}]\n"+oneCondition, "c.csv", sums)
		Expect(inspect(short).DesignHash).To(Equal(inspect(written).DesignHash))
	})

	It("need a name, and may not overrule a condition", func() {
		Expect(crossed("[{temperature: 1}]").Err).To(MatchError(ContainSubstring("entry 1 of across: it has no name")))
		Expect(load("cases: c.csv\nacross: [x]\nconditions: [{name: a, user: q, role: y}]").Err).To(MatchError(ContainSubstring("it sets role, and so does condition a")))
	})
})

var _ = Describe("chat messages in a field", func() {
	chatting := func(condition, messages string) harness.Experiment {
		return load("cases: c.jsonl\nconditions: [{name: a, "+condition+"}]", "c.jsonl", `{"expected": "x", "input": `+messages+"}")
	}
	const chat = `[{"role": "system", "content": "Theirs."}, {"role": "user", "content": "{{id}}?"}]`

	It("are sent as they are", func() {
		Expect(blocksOf(chatting("messages: Input", chat))[0].Jobs[0].Messages).To(Equal([]harness.Message{{Role: "system", Content: "Theirs."}, {Role: "user", Content: "{{id}}?"}}))
	})

	It("take their place among the condition's own", func() {
		Expect(blocksOf(chatting("messages: input, system: Ours., turns: [{user: Q, assistant: A}], user: Again.", chat))[0].Jobs[0].Messages).To(Equal([]harness.Message{
			{Role: "system", Content: "Ours."}, {Role: "system", Content: "Theirs."}, {Role: "user", Content: "Q"}, {Role: "assistant", Content: "A"},
			{Role: "user", Content: "{{id}}?"}, {Role: "user", Content: "Again."},
		}))
	})

	DescribeTable("are refused with their line",
		func(messages, says string) {
			Expect(harness.Inspect(chatting("messages: input", messages))).Error().To(MatchError(And(ContainSubstring("c.jsonl, line 1: case 1"), ContainSubstring(says))))
		},
		Entry("if they are text", `"Hello"`, "not chat messages"),
		Entry("if one is empty", `[{"role": "user", "content": " "}]`, "message 1 of the field input is empty"),
	)
})

var _ = Describe("a case's fields", func() {
	It("are factors by a dotted path", func() {
		Expect(blocksOf(scoring("expected: category\nfactors: cities.1"))[0].Factors).To(Equal([]harness.Factor{{Name: "cities.1", Level: "Lima"}}))
	})

	It("include a column whose name starts with json", func() {
		exp := load("cases: c.csv\nconditions: [{name: a, user: '{{json data}}'}]", "c.csv", "JSON data,data,expected\n[1],no,x")
		Expect(blocksOf(exp)[0].Jobs[0].Messages[0].Content).To(Equal("[1]"))
	})

	It("are warned of, once, where they break a template's JSON", func() {
		with := func(template string) harness.Experiment {
			return load("cases: c.csv\nconditions: [{name: a, user: '"+template+"'}]", "c.csv", "q,expected\nfine,x\na\\d,x\nb\\d,x")
		}
		Expect(warned(with(`{"q": "{{q}}"}`))).To(And(ContainSubstring("line 3"), HaveSuffix("write {{json name}} (and 1 more case)")))
		Expect(warned(with(`{"q": "{{json q}}"}`))).To(BeEmpty())
	})

	It("come from a sample that the frozen design states", func() {
		exp := load("cases: c.csv\nsample: 1\nseed: 7\n"+oneCondition, "c.csv", sums)
		Expect(inspect(exp).Cases).To(Equal(1))
		Expect(exp.Design.Templates).To(ContainElement(harness.Template{Name: "settings", Text: "score: exact\nsample: 1\nseed: 7"}))
		Expect(load("cases: c.csv\nseed: 7\n" + oneCondition).Err).To(MatchError(ContainSubstring("add sample")))
	})

	It("reach a function that extends each job", func() {
		config := asking([]string{"x"}, "{{question}}")
		config.Extend = func(c input.Case, job *harness.Job) error {
			job.Params.MaxTokens = len(c.Fields["question"])
			return nil
		}
		Expect(blocksOf(prompts.New(config))[0].Jobs[0].Params.MaxTokens).To(Equal(len("Question number 1?")))
		config.Extend = func(input.Case, *harness.Job) error { return errors.New("not so") }
		Expect(harness.Inspect(prompts.New(config))).Error().To(MatchError("Cases[0]: case c1: not so"))
	})
})
