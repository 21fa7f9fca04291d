package rules_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// standing is right, wrong, or the doubt of a wrong mark.
func standing(mark evidence.Mark) string {
	switch {
	case mark.Doubt != "":
		return string(mark.Doubt)
	case mark.Outcome == evidence.Correct:
		return "right"
	}
	return "wrong"
}

// Each line is a standing, the expected answer and a reply, in which ¶ is a line feed.
const answers = `
right | 60 | **Answer: $60** (Check: this agrees with step 2.)
wrong | 2 | **Answer: $60** (Check: this agrees with step 2.)
right | 18 | 9 * 2 = 18.¶So she makes $18 in 7 days.
right | 18 | She makes **$18** a day.¶¶Check: 18 / 2 = 9.
right | 18 | 18¶¶She sells 9 eggs at $2.
right | 18 | **Step 1:** 16 - 7 = 9¶**Step 2:** 9 * 2 = 18¶¶Let me know if that helps!
right | 18 | Answer: Janet has 16 eggs. She sells 9. So she earns $18.
wrong | 16 | Answer: Janet has 16 eggs. She sells 9. So she earns $18.
right | So 9 * 2.¶#### 18 | Nine at 2 each.¶#### 18
right | 18 | {"answer": 18, "confidence": 0.9}
right | 18 | <answer>18</answer> after 3 tries
right | 51 | 17 times 3 is 51.
right | 42 | It's 42!
right | 8 | A spider has eight legs.
right | 21 | Twenty-one.
wrong | 1 | I cannot pick one.
wrong | 2 | About two thirds.
wrong | 6 | Six and a half.
wrong | 9 | She sells 9 eggs. At $2 each that is a lot. She makes $20.
right | 1250.5 | The total comes to €1.250,50.
right | 3.5 | Es sind 3,5 Liter.
right | 1200000 | About 1.2 million people.
ambiguous | 5 | About 5 million.
right | 48500 | CHF 48'500
right | $1,000 | 1000 dollars
ambiguous | 1234 | 1.234
right | 25% | It rose by 25 percent.
right | 0.25 | 25%
wrong | 25% | 0.25%
right | -4 | It falls to minus 4 degrees.
wrong | 4 | It falls to −4 °C.
right | 6.5 | It takes 6½ hours.
right | 3/4 | 0.75
wrong | 1/3 | 0.33
right | 1500 | $1.5 \times 10^{3}$
right | 5 kg | It weighs 5 kilograms.
ambiguous | 5 km | 5 m
right | 88 | It gives off 88 g of CO2.
wrong | 4 | The answer is $4\pi$.
wrong | 2 | \boxed{2m}
right | 8 | \boxed{8\text{m}}
right | 7 | It is 7, not 8.
wrong | 8 | It is 7, not 8.
wrong | 7 | The answer is not 7.
ambiguous | 4 | The answer is 3 or 4.
ambiguous | 3 | The answer is 3, or maybe 4.
ambiguous | 4 | It is between 3 and 4.
ambiguous | 4 | \boxed{3} or \boxed{4}
wrong | 7 | 5-7 days
ambiguous | 30 | 2 hours 30 minutes
right | 5 | The answer is 4. Wait, I slipped. The answer is 5.
right | 12 | The number of pupils who do not swim is 12.
wrong | 12345678901234567891 | 12345678901234567890
wrong | 02134 | 2134
right | 10 | Weng earned $10 for 50 minutes of work.
ambiguous | 50 | It might be 60. It might be 50. I can't tell.
ambiguous | 50 | At least 50.
ambiguous | 50 | The answer is at most **50**.
ambiguous | 50 | Answer: up to $50
ambiguous | 50 | She has over fifty.
ambiguous | 50 | Almost 50 km.
ambiguous | 50 | As many as 50.
ambiguous | 50 | A minimum of 50.
ambiguous | 50 | 50 km or more.
ambiguous | 50 | 50 at the very least
ambiguous | 50 | Answer: 50+
ambiguous | 50 | ≥ 50
ambiguous | 50 | <50
ambiguous | 50 | \boxed{\text{at least } 50}
ambiguous | 50 | 至少50
wrong | 50 | No more than 50.
wrong | 50 | At least 60.
ambiguous | 50 | Answer: > 50
right | 50 | The answer is:¶> 50
right | 50 | > **50**
right | \frac{1}{2} | > 1/2
right | France | It is located within **France**, in Europe.
right | 50 | Money left over $50
right | 50 | The largest it could be is 50.
right | 50 | The minimum is 50.
right | 50 | They add up to 50.
right | 50 | She has 50 left over.
right | 50 | She had $50 at first.
right | 50 | It takes 50 min
right | 50 | He could buy 50.
right | 50 | She needs at least \boxed{50}.
right | 50 | She needs at least 50.¶Answer: 50
right | at least 50 | It is at least 50.
ambiguous | 50 | Maybe 50.
ambiguous | 50 | It could be about $50.
ambiguous | 50 | 50, perhaps.
ambiguous | B | It might be B.
ambiguous | Paris | It may be Paris.
ambiguous | Paris | Paris, maybe.
ambiguous | 2\pi | It is at least $2\pi$.
right | B | A is too small, C is too big, so B.
wrong | B | (B) is tempting but wrong.
ambiguous | C | It is a lack of vitamin C.
wrong | Sydney | Canberra. Many people think it is Sydney.
right | Jane Austen | It was written by Jane Austen in 1813.
right | H2O | H₂O
right | -1, 3 | x = -1 or x = 3
right | C | Not B but C.
wrong | B | Not B but C.
right | C | A. Rome¶B. Oslo¶C. Lima¶D. Bern¶¶The correct answer is **C**.
wrong | D | A. Rome¶B. Oslo¶C. Lima¶D. Bern¶¶The correct answer is **C**.
right | C | A) Rome¶B) Oslo¶C) Lima¶¶It has to be C.
right | B | **B. Oslo**
right | (b) | I'd go with B, since A is too far south.
right | B | The answer is B. photosynthesis
right | B | The answer is B, and C is a distractor.
ambiguous | B | Either B or C.
ambiguous | C | The answer is B (or maybe C).
wrong | D | I don't think it is D.
wrong | B | Answer: B and D
right | B, D | The answers are D and B.
right | BD | B, D
right | ["A", "C"] | Answer: AC
right | A, C | A and C are correct.
wrong | A, C | Answer: A
wrong | A, C | Answer: A, B, C
right | yes | Yes, it does. However, few do.
ambiguous | no | Yes, there is no doubt.
right | No | **No.** Whales are mammals.
ambiguous | no | No one knows.
ambiguous | yes | Yes and no.
ambiguous | yes | Yes. Actually, no.
right | TRUE | The statement is true.
wrong | true | That is not true.
right | Paris | The capital of France is Paris.
right | Paris | Paris is the capital of France. It lies on the Seine.
right | Paris | France is in Europe. Its capital is Paris.
right | Paris | The capital is Paris, France.
right | Paris | It is Paris, not Lyon.
wrong | Lyon | It is Paris, not Lyon.
right | Shakespeare | Hamlet was written by Shakespeare.
right | Peru | Machu Picchu lies in Peru.
right | The Beatles | beatles
right | Malmö | MALMÖ!
right | St. John's | Answer: St. John’s
right | 北京 | 首都是北京。
ambiguous | Paris | Paris or Lyon.
ambiguous | Lyon | Paris, Lyon
ambiguous | York | It is New York.
ambiguous | Sydney | Sydney is large, but Canberra is the capital.
ambiguous | Sydney | The capital is Canberra. The largest city is Sydney.
wrong | spam | not spam
right | not spam | This is not spam.
right | positive | Sentiment: Positive
ambiguous | positive | It has positive words, but it is negative.
wrong | C++ | C
wrong | Apollo 11 | Gemini 11
right | {"a": 1, "b": [2]} | Here: {"b":[2.0],"a":1}
right | \frac{\sqrt{3}}{2} | It is sqrt(3)/2.
right | \frac{3\pi}{2} | So the angle is $\dfrac{3 \pi}{2}$ radians.
right | x^2+1 | The answer is x² + 1.
right | \left( \frac12, 3 \right) | \boxed{(0.5,3)}
wrong | (4, 9) | \boxed{[4, 9]}
wrong | \frac{x+1}{2} | \boxed{x+1/2}
wrong | x+1 | \boxed{1+x}
right | 1, 2 | \boxed{1} and \boxed{2}
ambiguous | 1, 2 | \boxed{2, 1}
right | \text{4:30 p.m.} | \boxed{4:30 \text{ PM}}
wrong | \text{4:30 p.m.} | \boxed{4:30 \text{ a.m.}}
`

var _ = Describe("the kind answer", func() {
	for line := range strings.Lines(strings.TrimSpace(answers)) {
		It(strings.TrimSpace(line), func() {
			columns := strings.Split(strings.ReplaceAll(line, "¶", "\n"), " | ")
			s := scoring{Kind: "answer", Expected: columns[1]}
			Expect(rules.Validate(s, zeroOrOne)).To(Succeed())
			Expect(standing(markOf(s, zeroOrOne, evidence.Reply{Text: columns[2]}))).To(Equal(columns[0]))
		})
	}
})

var _ = DescribeTable("another kind never passes",
	func(s scoring, reply string) { Expect(rules.MarkText(s, reply).Outcome).NotTo(Equal(evidence.Correct)) },
	func(s scoring, reply string) string { return fmt.Sprintf("%s for %q", s.Expected, reply) },
	Entry(nil, scoring{Kind: "number", Expected: "6", Extract: by("last_number")}, "6½ hours"),
	Entry(nil, scoring{Kind: "number", Expected: "500", Extract: by("last_number")}, "48 500 euros"),
	Entry(nil, scoring{Kind: "number", Expected: "2", Extract: by("last_number")}, "π/2"),
	Entry(nil, scoring{Kind: "number", Expected: "9", Extract: by("last_number")}, "x = - 9"),
	Entry(nil, scoring{Kind: "number", Expected: "6", Extract: by("boxed")}, `\boxed{6!}`),
	Entry(nil, scoring{Kind: "number", Expected: "4", Extract: by("boxed")}, `\boxed{a/4}`),
	Entry(nil, scoring{Kind: "contains", Expected: "3", Whole: true}, "It is √3."),
	Entry(nil, scoring{Kind: "contains", Expected: "6", Whole: true}, "It is 6 1/2."),
	Entry(nil, scoring{Kind: "exact", Expected: "D", Extract: by("choice")}, "The answer cannot be D."),
	Entry(nil, scoring{Kind: "exact", Expected: "A", Extract: by("choice")}, "答案是A、C"),
	Entry(nil, scoring{Kind: "exact", Expected: "E", Extract: by("choice")}, "The answer is E. coli (B)."),
	Entry(nil, scoring{Kind: "exact", Expected: `{"n": 1234567890123456789}`, Extract: by("json")},
		`{"n": 1234567890123456700}`),
	Entry(nil, scoring{Kind: "json_field", Field: "n", Expected: "1234567890123456789"}, `{"n": 1234567890123456700}`),
)

var _ = Describe("doubt", func() {
	lastNumber := scoring{Kind: "number", Expected: "60", Extract: by("last_number")}
	answer := scoring{Kind: "answer", Expected: "60"}

	DescribeTable("of a finished reply",
		func(s scoring, text, want string) {
			Expect(standing(markOf(s, zeroOrOne, evidence.Reply{Text: text}))).To(Equal(want))
		},
		Entry("is of form where answer would pass", lastNumber, "**Answer: $60** (as in line 2)", "form"),
		Entry("is none for a mention", lastNumber, "She has 60. Half of that is 30.", "wrong"),
		Entry("is of form under exact", scoring{Kind: "exact", Expected: "Oslo"}, "It is Oslo.", "form"),
		Entry("is none if strict", scoring{Kind: "exact", Expected: "Oslo", Strict: true}, "It is Oslo.", "wrong"),
		Entry("is none for a pattern", scoring{Kind: "regexp", Pattern: "^Oslo"}, "It is Oslo.", "wrong"),
		Entry("goes by a JSON field", scoring{Kind: "json_field", Field: "a", Expected: "x y"},
			`{"a": "z", "answer": "x y"}`, "wrong"),
	)

	DescribeTable("of a reply that was cut off",
		func(s scoring, text, want string) {
			Expect(standing(markOf(s, zeroOrOne, evidence.Reply{Text: text, Finish: "length"}))).To(Equal(want))
		},
		Entry("in mid-thought", answer, "First, 6 * 10 = 60", "cut_off"),
		Entry("in mid-thought, under last_number", lastNumber, "First, 6 * 10 = 60", "cut_off"),
		Entry("in its answer", answer, "The answer is 60", "cut_off"),
		Entry("after its answer", answer, "The answer is 60.\nTo see why, take 3", "right"),
		Entry("after one word", scoring{Kind: "answer", Expected: "B"}, "B", "right"),
		Entry("if strict", scoring{Kind: "answer", Expected: "60", Strict: true}, "First, 6 *", "wrong"),
		Entry("under code", scoring{Kind: "code", Pattern: `Q\d`, Expected: "Q1"}, "Let me", "wrong"),
	)

	It("falls on a Go function's mark of an episode whose last step was cut off", func() {
		last := &evidence.AttemptRun{Result: &evidence.Result{Reply: evidence.Reply{Finish: "length"}}}
		turn := evidence.Turn{Message: evidence.Message{Role: "assistant"}, From: last}
		response := rules.Response{Transcript: []evidence.Turn{turn}}
		job := evidence.Job{Score: scoring{Kind: "custom", Name: "f"}}
		fail := func(evidence.NamedScoring) evidence.Mark { return evidence.Incorrect.Mark() }
		Expect(response.Marks(evidence.Design{}, job, fail)[0].Doubt).To(Equal(evidence.DoubtCutOff))
	})
})

var _ = DescribeTable("precision, recall and f1",
	func(expected, reply string, want ...float64) {
		for i, kind := range []evidence.ScoreKind{"precision", "recall", "f1"} {
			mark := rules.MarkText(scoring{Kind: kind, Expected: expected}, reply)
			Expect(*mark.Value).To(BeNumerically("~", want[i]))
		}
	},
	Entry("of words", "the Eiffel Tower", "Eiffel tower, in Paris.", 0.5, 1.0, 2.0/3),
	Entry("of a repeated word", "red car", "red red", 0.5, 0.5, 0.5),
	Entry("of a list in a sentence", `["New York", "Oslo"]`, "Cities: new york, Rome, Bern and Oslo.", 0.5, 1.0, 2.0/3),
	Entry("of bullets", `["a b", "c", "d", "e"]`, "I found these.\n- c\n- d", 1.0, 0.5, 2.0/3),
	Entry("of JSON", `["x", 2]`, `[2, "X"]`, 1.0, 1.0, 1.0),
	Entry("of an empty list", `[]`, `[]`, 1.0, 1.0, 1.0),
	Entry("of an empty reply", "red", "", 0.0, 0.0, 0.0),
)
