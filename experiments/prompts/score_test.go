package prompts_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

const (
	oneCondition = "conditions: [{name: a, user: '{{question}}'}]\n"
	ticket       = `{"question": "Where is my parcel?", "category": "delivery", "cities": ["Oslo", "Lima"], "worked": "2 and 1,200 make\n#### 1,202"}`
)

// scoring loads a config over one ticket, which has no field named expected.
func scoring(config string, files ...string) harness.Experiment {
	GinkgoHelper()
	return load("cases: c.jsonl\n"+oneCondition+config, append(files, "c.jsonl", ticket)...)
}

var _ = Describe("several scores", func() {
	const three = `scores:
  label: {kind: json_field, field: label, expected: category, extract: json}
  city: {kind: contains, whole: true, any: true, expected: cities}
  valid: {kind: json_schema, schema: {type: object, required: [label]}}
`

	It("are each given to a reply", func() {
		Expect(marksOf(scoring(three), fakes.Always(`{"label": "delivery", "at": "Limassol"}`))).To(HaveExactElements(
			map[string]float64{"a label": 1, "a city": 0, "a valid": 1}))
		Expect(marksOf(scoring(three), fakes.Always(`In Lima: {"label": "refund"}`))).To(HaveExactElements(
			map[string]float64{"a label": 0, "a city": 1, "a valid": 0}))
	})

	It("keep their order, with the primary one first", func() {
		Expect(scoring(three).Design.Scores).To(Equal([]harness.Measure{{Name: "label"}, {Name: "city"}, {Name: "valid"}}))
		Expect(scoring(three + "primary: valid").Design.Scores).To(Equal([]harness.Measure{{Name: "valid"}, {Name: "label"}, {Name: "city"}}))
	})

	It("are spelled out in the frozen design", func() {
		Expect(scoring(three).Design.Templates).To(ContainElements(
			harness.Template{Name: "score label", Text: "score: json_field\nfield: label\nexpected: category\nextract: json"},
			harness.Template{Name: "score city", Text: "score: contains\nexpected: cities\nwhole: true\nany: true"},
			harness.Template{Name: "score valid", Text: "score: json_schema\n" + `schema: {"required":["label"],"type":"object"}`}))
	})

	It("take a schema from JSON or YAML, as an input of the same design", func() {
		want := inspect(scoring("score: {kind: json_schema, schema: {type: object, required: [label]}}")).DesignHash
		for name, text := range map[string]string{"s.json": "{\n\t\"required\": [\"label\"], \"type\": \"object\"}", "s.yaml": "\uFEFFtype: object\r\nrequired: [label]"} {
			exp := scoring("score: {kind: json_schema, schema: "+name+"}", name, text)
			Expect(inspect(exp).DesignHash).To(Equal(want), name)
			Expect(exp.Origin.Inputs).To(ContainElement(HaveSuffix(name)))
		}
	})

	It("hold a schema's aliases to a config's limit", func() {
		schema := "a0: &a0 [x]\n"
		for i := range 6 {
			schema += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
		}
		Expect(harness.Inspect(scoring("score: {kind: json_schema, schema: s.yaml}", "s.yaml", schema))).Error().To(MatchError(ContainSubstring("aliases expand")))
	})

	It("warn of an expected answer that no reply could match, and are refused if all are such", func() {
		choosing := func(expected ...string) harness.Experiment {
			config := asking(expected, "{{question}}")
			config.Score = prompts.Score{Kind: "exact", Extract: prompts.Extraction{Kind: "choice"}}
			return prompts.New(config)
		}
		Expect(warned(choosing("(B)", "(C)"))).To(BeEmpty())
		Expect(warned(choosing("(B)", "Monsters, Inc"))).To(MatchRegexp(`never be right in 1 of 2 jobs.*"Monsters, Inc"`))
		Expect(harness.Inspect(choosing("0", "3"))).Error().To(MatchError(ContainSubstring("never be right in 2 of 2 jobs")))
	})

	It("may be Go functions, whose error is a missing score", func() {
		config := asking([]string{"x", "y"}, "{{question}}")
		config.Scores = []prompts.Score{
			{Name: "starts", Func: func(expected, reply string) bool { return strings.HasPrefix(reply, expected) }},
			{Name: "length", Max: 10, Metric: func(_ context.Context, answer harness.Answer) (float64, error) {
				if answer.Expected == "y" {
					return 0, errors.New("cannot tell")
				}
				return float64(len(answer.Text)), nil
			}},
		}
		Expect(marksOf(prompts.New(config), fakes.Always("xyz"))).To(HaveExactElements(
			map[string]float64{"a starts": 1, "a length": 3}, map[string]float64{"a starts": 0}))
	})

	DescribeTable("are refused before anything is sent, with the remedy",
		func(config, says string) {
			Expect(harness.Inspect(scoring(config, "bad.yaml", "type: [object"))).Error().To(MatchError(ContainSubstring(says)))
		},
		Entry("with no expected answer and no other score", "", "as in expected: answer, or use a score that needs none"),
		Entry("with no field for one of them", "scores: {x: {expected: gone}}", "line 1: case 1: score x: it has no field named gone"),
		Entry("beside a lone score", "score: exact\nscores: {x: exact}", "move score into scores"),
		Entry("with an unknown primary", "scores: {x: exact, y: exact}\nprimary: z", "name one of x, y"),
		Entry("with a judge that has no question", "score: {kind: judge, max: 3}", "needs a question"),
		Entry("with a judge that has no range", "scores: {x: {kind: judge, asks: Why}}",
			"score x: a judge needs a question and a range"),
		Entry("with a judge that asks about no field", "score: {kind: judge, max: 1, asks: '{{gone}}'}", "it has no field {{gone}}"),
		Entry("with a judge that is shown no field", "score: {kind: judge, max: 1, asks: Why, shows: gone}", "it has no field {{gone}}"),
		Entry("with a negative tolerance", "score: {kind: number, tolerance: -1, expected: worked}", "tolerance is -1"),
		Entry("with a broken pattern", "score: {kind: regex, pattern: '('}", "RE2"),
		Entry("with no schema", "score: json_schema", "schema: reply.json"),
		Entry("with a schema that everything fits", "score: {kind: json_schema, schema: {}}", "say what a reply must have"),
		Entry("with a broken schema", "score: {kind: json_schema, schema: bad.yaml}", "bad.yaml is neither JSON nor YAML"),
		Entry("with a schema in quotes", `score: {kind: json_schema, schema: '{"type": "object"}'}`, "remove the quotes"),
		Entry("with an unknown extraction", "score: {expected: worked, extract: first_word}",
			`score: answer scoring: "first_word" is not a way to extract`),
		Entry("with a range for right or wrong", "score: {kind: exact, max: 3}", "exact does not use max"),
		Entry("with an answer that could not be found", "score: {kind: number, extract: last_number, expected: category}", "line 1: case 1"),
	)
})

var _ = Describe("a lone score", func() {
	It("has no name until it uses an option that needs one", func() {
		Expect(scoring("expected: category\nscore: contains").Design.Scores).To(BeEmpty())
		Expect(scoring("expected: category\nscore: {kind: contains, whole: true}").Design.Scores).To(Equal([]harness.Measure{{Name: "score"}}))
	})

	DescribeTable("tells right from wrong",
		func(score, shown, right, wrong string) {
			exp := scoring("score: " + score)
			Expect(blocksOf(exp)[0].Case.Expected).To(Equal(shown))
			Expect(marksOf(exp, fakes.Always(right))[0]).To(HaveKeyWithValue("a score", 1.0))
			Expect(marksOf(exp, fakes.Always(wrong))[0]).To(HaveKeyWithValue("a score", 0.0))
		},
		Entry("by the last number of a worked solution", "{kind: number, extract: last-number, expected: worked}", "1202", "So 1202.", "1202 or 2"),
		Entry("by a pattern that the expected answer lacks", `{extract: {pattern: 'is (\w+)'}, expected: category}`, "delivery", "It is delivery.", "delivery"),
		Entry("by the items of a list", "{kind: f1, expected: cities}", `["Oslo","Lima"]`, "Lima and Oslo", "Rome"),
		Entry("by any entry, exactly", "{kind: exact, any: true, expected: cities}", "Oslo | Lima", "Lima", "Lima."),
		Entry("by a pattern around its own expected answer", "{kind: regexp, pattern: '^{{expected}}!$', extract: last_line, expected: cities.0}", "Oslo", "Hm.\nOslo!", "Oslo!\nNo."),
	)

	Describe("of a list of answers", func() {
		with := func(score, moreRows string) harness.Experiment {
			return load("cases: c.csv\nscore: "+score+"\n"+oneCondition,
				"c.csv", "question,expected\nWhere?,\"['Peru', 'Chile']\""+moreRows)
		}

		DescribeTable("reads it as Python prints it", func(score string) {
			Expect(warned(with(score, ""))).To(BeEmpty())
			Expect(marksOf(with(score, ""), fakes.Always("Chile"))[0]).To(HaveKeyWithValue("a score", 1.0))
		}, Entry(nil, "one_of"), Entry(nil, "{kind: one_of, any: true}"), Entry(nil, "{any: true}"))

		It("is refused if it would take every list for one text", func() {
			Expect(broken(with("answer", ""))).To(ContainSubstring("add any: true"))
			Expect(warned(with("answer", "\nWhen?,May"))).To(ContainSubstring("add any: true"))
			Expect(warned(with("{kind: exact, strict: true}", ""))).To(ContainSubstring("add any: true"))
		})
	})

	DescribeTable(`warns of \b where it goes wrong`,
		func(expected string, wrong bool) {
			config := asking([]string{expected}, "{{id}}?")
			config.Score = prompts.Score{Kind: "regexp", Pattern: `\b{{expected}}\b`}
			Expect(strings.Contains(warned(prompts.New(config)), "whole: true")).To(Equal(wrong))
		},
		Entry("for a number", "7", true),
		Entry("for a sign at the start", "$40", true),
		Entry("for an accent at the end", "Bogotá", true),
		Entry("but not for an ASCII word", "Paris", false),
	)
})
