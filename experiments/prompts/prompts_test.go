package prompts_test

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

const sums = "id,question,expected\nq1,What is 3 + 4?,007\nq2,What is 6 * 7?,42\n"

func runOn(exp harness.Experiment, model harness.Transport) audit.Result {
	GinkgoHelper()
	dir := filepath.Join(GinkgoT().TempDir(), "run")
	Expect(harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(model), Clock: fakes.NewClock()})).Error().NotTo(HaveOccurred())
	result := audit.Folder(dir, audit.Options{})
	Expect(result.Err()).NotTo(HaveOccurred())
	return result
}

var _ = Describe("the shipped example", func() {
	It("is the same frozen design in a binary as on disk", func() {
		plan := inspect(prompts.New(prompts.Config{}))
		Expect(plan.Frozen).To(BeTrue())
		Expect(plan.DesignHash).To(Equal(inspect(prompts.Load("example/labspec.yaml")).DesignHash))
	})

	It("gets right and wrong answers from the simulated model", func() {
		Expect(runOn(prompts.New(prompts.Config{}), fakes.Simulated()).Outcomes).To(Equal(map[evidence.Outcome]int{evidence.Correct: 21, evidence.Incorrect: 3}))
	})
})

var _ = Describe("a design", func() {
	It("has one hash whatever the name and format of its cases, also from Go", func() {
		config := asking([]string{"007", "42"})
		config.Cases[0].Fields, config.Cases[1].Fields = map[string]string{"Question": "What is 3 + 4?"}, map[string]string{"question": "What is 6 * 7?"}
		config.Cases[0].ID, config.Cases[1].ID = "q1", "q2"
		config.Conditions = []prompts.Condition{{Name: "plain", User: "{{question}}"}, {Name: "terse", System: "Be brief.", User: "{{question}}"}}
		want := inspect(prompts.New(config)).DesignHash
		for name, text := range map[string]string{
			"cases.csv": sums,
			"excel.csv": "\uFEFFMy cases;;\r\n Expected ;ID;Question\r\n\r\n007;q1;What is 3 + 4?\r\n42;q2;What is 6 * 7?\r\n",
			"a.tsv":     strings.ReplaceAll(sums, ",", "\t"),
			"b.jsonl":   `{"id":"q1","question":"What is 3 + 4?","expected":"007"}` + "\n" + `{"id":"q2","question":"What is 6 * 7?","expected":42,"note":"unused"}`,
		} {
			Expect(inspect(load("cases: "+name+"\n"+twoConditions, name, text)).DesignHash).To(Equal(want), name)
		}
	})

	It("has one hash whether a template is inline or in a Windows file", func() {
		inline := load("cases: c.csv\nconditions:\n- name: a\n  user: \"Sum:\\n{{question}}\"", "c.csv", sums)
		filed := load("cases: c.csv\nconditions: [{name: a, user_file: a.md}]", "c.csv", sums, "a.md", "\uFEFFSum:\r\n{{question}}\r\n")
		Expect(inspect(filed).DesignHash).To(Equal(inspect(inline).DesignHash))
		Expect(filed.Origin.Inputs).To(HaveExactElements(HaveSuffix("labspec.yaml"), HaveSuffix("c.csv"), HaveSuffix("a.md")))
	})

	It("gives a condition its own turns, parameters and role", func() {
		exp := load(`
name: sums
cases: c.csv
factors: [ID]
alpha: 0.01
conditions:
  - {name: a, user: "{{question}}"}
  - {name: b, user: "{{question}}", temperature: 0.7, max_tokens: 9, role: Large, system: Add., turns: [{user: "1 + 1?", assistant: two}]}
  - {name: c, user: "Q: {{question}}"}`, "c.csv", sums)
		block := blocksOf(exp)[0]
		Expect(block.Factors).To(Equal([]harness.Factor{{Name: "id", Level: "q1"}}))
		Expect(block.Jobs[1]).To(BeComparableTo(harness.Job{
			Condition: "b", Role: "large", Params: harness.Params{Temperature: &harness.Temperature{Value: 0.7}, MaxTokens: 9},
			Messages: []harness.Message{{Role: "system", Content: "Add."}, {Role: "user", Content: "1 + 1?"}, {Role: "assistant", Content: "two"}, {Role: "user", Content: "What is 3 + 4?"}},
			Score:    harness.Scoring{Kind: evidence.ScoreAnswer, Expected: "007"},
		}))
		Expect(exp.Design.Experiment).To(Equal("sums"))
		Expect(exp.Design.Templates).To(ContainElements(
			harness.Template{Name: "b settings", Text: "role: large\ntemperature: 0.7\nmax_tokens: 9"},
			harness.Template{Name: "settings", Text: "score: answer\nfactors: id"}))
		Expect(exp.Design.Analysis).To(Equal(harness.Analysis{Alpha: 0.01, Contrasts: []harness.Contrast{{A: "a", B: "b"}, {A: "a", B: "c"}}}))
	})

	DescribeTable("knows a case by the fields that its jobs read, and not by its id",
		func(config string, want ...string) {
			const row = `{"key": "k", "q": "Why?", "gold": "x", "hint": "h", "unused": "u"}`
			const asks = "cases: c.jsonl\nid: key\nexpected: gold\nconditions: [{name: a, user: '{{key}} {{q}}'}]\n"
			fields := blocksOf(load(asks+config, "c.jsonl", row))[0].Fields
			Expect(fields).To(HaveKeyWithValue("q", "Why?"))
			delete(fields, "q")
			Expect(slices.Collect(maps.Keys(fields))).To(ConsistOf(want))
		},
		Entry("with its expected answer", "factors: [hint]", "expected"),
		Entry("with a score's own", "score: {expected: hint}", "hint"),
		Entry("with a pattern's", "score: {kind: regexp, pattern: '{{hint}}'}", "hint"),
		Entry("with a command's", "score: {kind: command, run: [x, '{{id}}', '{{hint}}']}", "hint"),
		Entry("with what a judge is shown", "score: {kind: judge, max: 1, asks: Good, shows: [hint]}", "hint"),
		Entry("with a tool's result", "tools: [{name: t, returns: '{{hint}}'}]", "expected", "hint"),
	)

	DescribeTable("has episodes if a key asks for them",
		func(config string, want int) {
			Expect(inspect(load("cases: c.csv\n"+config, "c.csv", sums)).Episodes).To(Equal(want))
		},
		Entry("such as tools", twoConditions+"tools: [{name: add_up, returns: x}]\nwrites: [add_up]", 4),
		Entry("such as a program", "program: [x]\nconditions: [{name: a, user: '{{question}}'}]", 2),
		Entry("such as a context policy", "conditions: [{name: a, user: x, context: {policy: overflow, chars: 9}}]", 2),
		Entry("and otherwise none", twoConditions, 0),
	)

	It("takes the contrasts that it is given", func() {
		exp := load("cases: c.csv\ncontrasts: [{a: terse, b: plain}]\n"+twoConditions, "c.csv", sums)
		Expect(inspect(exp).Design.Analysis.Contrasts).To(Equal([]harness.Contrast{{A: "terse", B: "plain"}}))
	})

	DescribeTable("fills a template",
		func(template, question, want string) {
			config := asking([]string{"x"}, template)
			config.Cases[0].Fields = map[string]string{"The Question": question, "note": ""}
			Expect(blocksOf(prompts.New(config))[0].Jobs[0].Messages).To(Equal([]harness.Message{{Role: "user", Content: want}}))
		},
		Entry("in any case and spacing", "<{{ the  QUESTION }}>{{note}}", "hi", "<hi>"),
		Entry("and never expands case text", "{{the question}} {{id}}", "{{expected}} {{id}} $1 %s {{", "{{expected}} {{id}} $1 %s {{ c1"),
		Entry("around JSON", `{"a":{"b":{{the question}}}} {{"k": 1}} {{}}`, "1", `{"a":{"b":1}} {{"k": 1}} {{}}`),
		Entry("inside braces", `{{{the question}}}`, "1", `{1}`),
		Entry("with a field as a JSON string", `{"q": {{json the question}}}`, "a \"b\"\n\\", `{"q": "a \"b\"\n\\"}`),
		Entry("with a field inside a JSON string", `{"q": "\"Say {{ JSON the question }}"}`, `"hi"`, `{"q": "\"Say \"hi\""}`),
		Entry("with a value inside a field", "{{the question.parts.1.Text}}", `{"parts": [1, {"text": "hi"}]}`, "hi"),
		Entry("and keeps escaped braces", `{{"{{"}}name}} {{the question}}`, "1", `{{name}} 1`),
	)

	DescribeTable("is refused, naming its config and the remedy",
		func(config, says string) {
			_, err := harness.Inspect(load(config, "c.csv", sums, "blank.md", " \n"))
			Expect(err).To(MatchError(And(ContainSubstring("labspec.yaml"), ContainSubstring(says))))
			Expect(err).NotTo(BeAssignableToTypeOf(&harness.CheckError{}))
		},
		Entry("without cases", twoConditions, "cases: cases.csv"),
		Entry("with a server", "cases: c.csv\nmcp: [server]\n"+twoConditions, "run this config as agent"),
		Entry("without conditions", "cases: c.csv", "no conditions"),
		Entry("with an unknown key", "cases: c.csv\nscorer: exact", "line 2"),
		Entry("with an unknown kind", "cases: c.csv\nscore: vibes", "line 2"),
		Entry("with too many repeats", "cases: c.csv\nrepeats: 99999\n"+twoConditions, "1 to 10000"),
		Entry("with an option of another kind", "cases: c.csv\nscore: {whole: true}\n"+twoConditions, "answer does not use whole"),
		Entry("with no JSON field", "cases: c.csv\nscore: json_field\n"+twoConditions, "field: result.label"),
		Entry("with an unnamed condition", "cases: c.csv\nconditions: [{user: x}]", "no name"),
		Entry("with one name twice", "cases: c.csv\nconditions: [{name: a, user: x}, {name: a, user: y}]", "a name of its own"),
		Entry("with no user message", "cases: c.csv\nconditions: [{name: a, system: x}]", "user template is empty"),
		Entry("with a blank prompt file", "cases: c.csv\nconditions: [{name: a, user_file: blank.md}]", "blank.md) is empty"),
		Entry("with a missing prompt file", "cases: c.csv\nconditions: [{name: a, user_file: gone.md}]", "gone.md"),
		Entry("with a template given twice", "cases: c.csv\nconditions: [{name: a, user: x, user_file: blank.md}]", "keep one"),
		Entry("with half a turn", "cases: c.csv\nconditions: [{name: a, user: x, turns: [{user: y}]}]", "turn 1 assistant template is empty"),
		Entry("with a role that is no word", "cases: c.csv\nconditions: [{name: a, user: x, role: gpt 4}]", "LABSPEC_LARGE_MODEL"),
	)

	DescribeTable("from Go is refused",
		func(spoil func(*prompts.Config), says string) {
			config := asking([]string{"x"}, "{{question}}")
			spoil(&config)
			Expect(prompts.New(config).Err).To(MatchError(ContainSubstring(says)))
		},
		Entry("with two sources of cases", func(c *prompts.Config) { c.CasesFile = "c.csv" }, "keep one"),
		Entry("with a case that has no id", func(c *prompts.Config) { c.Cases[0].ID = "" }, "Cases[0] has no ID"),
		Entry("with a field given twice", func(c *prompts.Config) { c.Cases[0].Fields["QUESTION"] = "?" }, "two values for the field question"),
		Entry("with two scorers",
			func(c *prompts.Config) { c.Score = prompts.Score{Kind: "exact", Func: strings.EqualFold} },
			"more than one of Kind, Func and Metric"),
	)
})

var _ = Describe("scoring", func() {
	scored := func(score, expected string) harness.Experiment {
		return load("cases: c.jsonl\nscore: "+score+"\nconditions: [{name: a, user: '{{q}}'}]", "c.jsonl", "\n"+`{"id":"k","q":"?"`+expected+"}")
	}

	DescribeTable("tells right from wrong, and the auditor agrees",
		func(score, expected, right, wrong string) {
			exp := scored(score, `,"expected":`+expected)
			Expect(runOn(exp, fakes.Always(right)).Outcomes).To(HaveKey(evidence.Correct))
			Expect(runOn(exp, fakes.Always(wrong)).Outcomes).To(HaveKey(evidence.Incorrect))
		},
		Entry("by its answer", "answer", `"Paris"`, "It is Paris.", "It is Lyon."),
		Entry("by any answer", "{any: true}", `"NYC | New York"`, "It is New York.", "York"),
		Entry("exactly", "exact", `"007"`, " 007\n", "7"),
		Entry("in any case", "{kind: exact, ignore_case: true}", `"Paris"`, "PARIS", "Paris."),
		Entry("by one of a|b", "one_of", `"NYC | New York"`, "New York", "York"),
		Entry("by one of a list", "one-of", `["a|b", 1.50]`, "a|b", "a"),
		Entry("by containing", "contains", `"42"`, "It is 42.", "It is 24."),
		Entry("by the case's pattern", "regex", `"^4[0-9]$"`, "47", "470"),
		Entry("by one pattern for all", `{kind: regexp, ignore_case: true, pattern: 'answer: {{expected}}$'}`, `"1.5"`, "ANSWER: 1.5", "answer: 125"),
		Entry("within a tolerance", "{kind: number, tolerance: 0.1}", "0.3", "0.4", "0.41"),
		Entry("by a JSON field", "{kind: json_field, field: a.b}", "true", `{"a":{"b":true}}`, `{"a":{"b":false}}`),
	)

	It("hashes a list of answers as it does a|b", func() {
		Expect(inspect(scored("one_of", `,"expected":["a", "b"]`)).DesignHash).To(Equal(inspect(scored("one_of", `,"expected":"a|b"`)).DesignHash))
	})

	DescribeTable("names the line of a case that cannot be scored",
		func(score, expected, says string) {
			Expect(harness.Inspect(scored(score, expected))).Error().To(MatchError(And(ContainSubstring("c.jsonl, line 2: case k"), ContainSubstring(says))))
		},
		Entry("with no expected field", "exact", "", "it has id, q"),
		Entry("with an empty answer", "contains", `,"expected":" "`, "is empty"),
		Entry("with an empty alternative", "one_of", `,"expected":"a||b"`, "a|b"),
		Entry("with no number", "number", `,"expected":"1,000"`, "not a number"),
		Entry("with a pattern that always matches", "regexp", `,"expected":"a*"`, "matches even an empty reply"),
		Entry("with no field for the pattern", "{kind: regexp, pattern: '{{unit}}'}", "", "{{unit}}"),
	)

	It("takes a Go function, and the audit says that it could not repeat it", func() {
		config := asking([]string{"It", "No"}, "{{question}}")
		config.Score = prompts.Score{Name: "prefix", Func: func(expected, reply string) bool { return strings.HasPrefix(reply, expected) }}
		result := runOn(prompts.New(config), fakes.Always("It is."))
		Expect(result.Outcomes).To(Equal(map[evidence.Outcome]int{evidence.Correct: 1, evidence.Incorrect: 1}))
		Expect(result.Warnings).To(ContainElement(HavePrefix("custom_score")))
	})
})

var _ = Describe("the order of conditions", func() {
	orders := func(cases, conditions, repeats int) (rows []string) {
		config := asking(slices.Repeat([]string{"x"}, cases), []string{"{{id}}", "{{id}}!", "{{id}}?", "{{id}}.", "{{id}};", "{{id}}:"}[:conditions]...)
		config.Repeats = repeats
		for _, block := range blocksOf(prompts.New(config)) {
			row := ""
			for _, job := range block.Jobs {
				row += job.Condition
			}
			rows = append(rows, row)
		}
		return rows
	}

	It("is balanced for any number of cases, and a repeated case starts with each condition in turn", func() {
		for conditions := 1; conditions <= slow.Size(3, 6); conditions++ {
			for cases := 1; cases <= 13; cases++ {
				for repeats := 1; repeats <= conditions; repeats++ {
					rows, firsts := orders(cases, conditions, repeats), map[byte]bool{} // inspecting checks the balance
					for round := range repeats {
						firsts[rows[round*cases][0]] = true
					}
					Expect(firsts).To(HaveLen(repeats), fmt.Sprint(cases, conditions, rows))
				}
			}
		}
	})

	It("lets each condition follow every other equally often", func() {
		for conditions := 2; conditions <= 6; conditions++ {
			follows := map[string]int{}
			for _, row := range orders(2*conditions, conditions, 1) {
				for i := range len(row) - 1 {
					follows[row[i:i+2]]++
				}
			}
			Expect(follows).To(And(HaveLen(conditions*(conditions-1)), HaveEach(2)))
		}
	})
})
