package prompts_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("the invariants", func() {
	DescribeTable("name the file and the line",
		func(conditions, cases, says string) {
			Expect(broken(load("cases: c.csv\n"+conditions, "c.csv", cases))).To(ContainSubstring(says))
		},
		Entry("of a missing field", twoConditions, "id,query,expected\nq1,Why?,x\n",
			"c.csv, line 2: case q1 has no field {{question}}, which the user template of condition plain uses; it has expected, id, query"),
		Entry("of a missing factor", twoConditions+"factors: [level]", sums, "c.csv, line 2: case q1 has no field level"),
		Entry("of an empty question", `conditions: [{name: a, user: "Q: {{question}}"}]`, sums+"q3,,1\n", "c.csv, line 4: case q3 leaves {{question}} empty"),
		Entry("of an empty message", `conditions: [{name: a, system: "{{id}}", user: "{{question}}"}]`, sums+"q3,,1\n", "case q3 leaves {{question}} empty, and with it the user template"),
		Entry("of single braces", `conditions: [{name: a, user: "Q: {question}"}]`, sums, "has the wrong braces; write {{question}}"),
		Entry("of both uses of an id", twoConditions, sums+"\nq1,Again?,1\n", "c.csv, line 5: case q1 is a duplicate of the id at c.csv, line 2"),
		Entry("of a leak", `conditions: [{name: a, user: "{{question}} Hint: 42"}]`, sums, `c.csv, line 3: case q2: its expected answer "42" leaks into a template of condition a`),
	)

	DescribeTable("report a duplicate id once",
		func(repeats string) {
			message := broken(load("cases: c.csv\n"+twoConditions+repeats, "c.csv", sums+"q1,Again?,1\n"))
			Expect(strings.Count(message, "breaks the invariant")).To(Equal(1), message)
		},
		Entry("when each case is asked once", ""),
		Entry("when cases are repeated", "repeats: 3"),
	)

	It("count the cases that they do not show", func() {
		Expect(broken(prompts.New(asking(slices.Repeat([]string{"x"}, 9), "{{gone}}")))).To(HaveSuffix("and 4 more"))
	})

	It("see a file of cases change", func() {
		exp := load("cases: c.csv\n"+twoConditions, "c.csv", sums)
		inspect(exp)
		Expect(os.WriteFile(filepath.Join(exp.Origin.Dir, "c.csv"), []byte(sums+"q3,,1\n"), 0o644)).To(Succeed())
		Expect(broken(exp)).To(ContainSubstring("case q3"))
	})

	DescribeTable("catch identical conditions",
		func(second string, identical bool) {
			exp := load("cases: c.csv\nconditions: [{name: a, user: '{{question}}'}, {name: b, "+second+"}]", "c.csv", "id,question,note,expected\nq1,Why?,,x\n")
			if identical {
				Expect(broken(exp)).To(ContainSubstring("conditions a and b are identical"))
			} else {
				inspect(exp)
			}
		},
		Entry("however the field is spelled", "user: '{{ Question }}'", true),
		Entry("when a setting repeats the protocol's", "user: '{{question}}', temperature: 0, max_tokens: 1024, role: subject", true),
		Entry("when the added field is always empty", "system: '{{note}}', user: '{{question}}{{note}}'", true),
		Entry("but allow another temperature", "user: '{{question}}', temperature: 1", false),
		Entry("but allow another limit", "user: '{{question}}', max_tokens: 5", false),
		Entry("but allow another body", "user: '{{question}}', extra_body: {seed: 1}", false),
		Entry("but allow another role", "user: '{{question}}', role: large", false),
	)

	It("catch an order that favours one condition", func() {
		exp := prompts.New(asking([]string{"x", "y"}, "{{question}}", "Q: {{question}}"))
		blocks := blocksOf(exp)
		slices.Reverse(blocks[1].Jobs)
		exp.Blocks = func(yield func(harness.Block, error) bool) { _ = yield(blocks[0], nil) && yield(blocks[1], nil) }
		Expect(broken(exp)).To(ContainSubstring("condition a is in place 1 in 2 of 2 blocks"))
	})

	It("include the user's own", func() {
		config := asking([]string{"x"}, "{{question}}")
		config.Invariants = []harness.Invariant{harness.EachBlock("mine", func(harness.Block) error { return errors.New("not so") })}
		Expect(broken(prompts.New(config))).To(ContainSubstring("block 1 (c1): not so"))
	})
})

var _ = Describe("an expected answer", func() {
	with := func(template, answers string) prompts.Config {
		return asking(strings.Split(answers, ";"), template+"\n{{question}}")
	}

	DescribeTable("leaks",
		func(template, answers string) {
			Expect(broken(prompts.New(with(template, answers)))).To(ContainSubstring("leaks"))
		},
		Entry("through its field", "{{ Expected }}", "Paris;Rome"),
		Entry("through its field, even in a classifier", "yes or no? {{expected}}", "yes;no;yes"),
		Entry("as a hint", "It may be PARIS, I think.", "Paris;Rome"),
		Entry("when it is the only case", "The answer is Paris. Be brief or else.", "Paris"),
		Entry("when every case has it", "Say yes.", "yes;yes"),
		Entry("when it is short", "The answer is 4.", "4;9"),
		Entry("when it is short and the sentence goes on", "Say 4 if unsure.", "4;9"),
		Entry("when it is a letter", "Hint: B", "A;B;C"),
		Entry("however it is spaced", "Think of New   York", "new york;Rome"),
		Entry("as one label of several", "Most are positive.", "positive;negative;positive"),
		Entry("in a key to every case", "The answers: 42, 53, 144, 37.", "42;53;144;37"),
		Entry("in a key to two cases", "Hint: Paris, then Rome.", "Paris;Rome"),
		Entry("in a worked example that is one of the cases", "yes or no? Question number 1? yes", "yes;no;yes"),
		Entry("as a number in words", "The answer is one.", "one;two"),
		Entry("as a fallback with no condition", "Say UNKNOWN.", "unknown;Rome"),
		Entry("even with a unit", "The answer is 8 items.", "8;7"),
		Entry("even beside its opposite", "No prose. The answer is yes.", "yes;Rome"),
		Entry("as a long number", "It is 100 exactly.", "100;7"),
		Entry("in Chinese", "答案是北京。", "北京;上海"),
		Entry("as a number in Chinese", "答案是42吗", "42;7"),
	)

	DescribeTable("does not leak",
		func(template, answers string) { inspect(prompts.New(with(template, answers))) },
		Entry("from a list of all the labels", "Is it positive, negative or neutral?", "positive;negative;positive"),
		Entry("from labels in prose", "Say spam for adverts. Say ham for the rest.", "spam;ham"),
		Entry("from labels with one case each", "Labels: red, green, blue, grey", "red;green;blue;grey"),
		Entry("from a list of possible answers", "Possible answers: yes, no", "yes;no"),
		Entry("from labels that are defined", "red: warm\ngreen: calm\nblue: cold\ngrey: dull", "red;green;blue;grey"),
		Entry("from a choice when there is one case", "Answer yes or no.", "yes"),
		Entry("from the letters of a quiz", "You are a tutor. Reply A, B, C or D.", "A;C;A;D"),
		Entry("inside another word", "Note nothing; don't be non-toxic.", "no;t;toxic;x"),
		Entry("inside another number", "In 2042, 3.42, 1,042 and 42.5 met GPT-4 at 12:30.", "42;4;30;7"),
		Entry("as a count", "You are a tutor. Use at most 3 words and no markup.", "3;no;A;7"),
		Entry("as the number of an item", "1. Read.\nStep 2: Think.", "1;2;7"),
		Entry("as the end of a scale", "Rate it from 1 (bad) to 5.", "1;3;5"),
		Entry("as a count after a cue", "Reply with 1 word, in at most 100 characters.", "1;100;7"),
		Entry("as a count in words", "Answer with one word or two short sentences. Pick one.", "one;two;six"),
		Entry("as the end of a long scale", "Rate it from 0 to 100.", "0;100;50"),
		Entry("as the mark of an answer", "Q: what?\nA:", "A;B"),
		Entry("as a heading", "Variant 1\nStyle 2: plain", "1;2;7"),
		Entry("from yes and no when every case is yes", "Say yes if it holds. Say no if not.", "yes;yes"),
		Entry("from true and false among other answers", "Judge a claim true or false.", "true;false;Rome"),
		Entry("as the reply to fall back on", "If you cannot tell, say UNKNOWN.", "Paris;unknown"),
		Entry("as punctuation", "Add - or not.", "-;+;x"),
		Entry("inside a Chinese word", "这是问题", "是;否"),
	)

	It("does not leak from the case's own text", func() {
		config := asking([]string{"Paris", "Rome"}, "Read: {{question}}")
		config.Cases[0].Fields["question"] = "Paris is the capital. What is the capital?"
		inspect(prompts.New(config))
	})

	It("does not leak from a worked example that shares its digit, unless that is the case itself", func() {
		config := with("Add up.", "4;9")
		config.Conditions[0].Turns = []prompts.Turn{{User: "What is 2 + 2?", Assistant: "4"}}
		inspect(prompts.New(config))
		config.Conditions[0].Turns[0].User = config.Cases[0].Fields["question"]
		Expect(broken(prompts.New(config))).To(ContainSubstring("leaks"))
	})

	It("does not leak once it is declared a label", func() {
		config := with("If you cannot tell, say PASS.", "Paris;pass")
		Expect(broken(prompts.New(config))).To(ContainSubstring("labels"))
		config.Labels = []string{"Pass"}
		inspect(prompts.New(config))
	})

	DescribeTable("leaks under other scoring too",
		func(score prompts.Score, answers string) {
			config := with("Think of NYC.", answers)
			config.Score = score
			Expect(broken(prompts.New(config))).To(ContainSubstring("leaks"))
		},
		Entry("as one of several", prompts.Score{Kind: "one_of"}, "New York|NYC;Rome"),
		Entry("as a pattern", prompts.Score{Kind: "regexp"}, `(?i)\bnyc$;Rome`),
	)
})
