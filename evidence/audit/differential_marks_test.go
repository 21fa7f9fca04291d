package audit

import (
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// Pieces of text that sit on the edges of each rule.
var (
	numberPieces = strings.Split("0|1|7|00|000|500|７|٧|𝟟|,|,|.|.|-|-|−|$|\\$|€|%|)| | |x|e|=|’|E+|é|\u0301|是|ー|/|:|^|^{|}{|{,}|,\\!|\\,|\u202f|\\pi|\\text|\\|π|\n", "|")
	boxPieces    = strings.Split(`\boxed{|\boxed{|\fbox {|\boxed|\text{|\mathbf{|{|}|}|}|\|\}|1|,000|B| |é`, "|")
	choicePieces = strings.Split("A|A|B|I|a|b|Ｂ|(|(|)|[| | | |\n|\r\n|.|,|:|**|’|-|é|Answer: |the answer is |option |Answer | is correct| is not the answer|so |not | or | because|good|答案是|\\boxed{|\\text{|\\|}", "|")
	jsonPieces   = strings.Split("{|}|[|]|\"|\\|\n|:|,| |1|so|```|{\"a\":|{\"a\":1}|{\"a\": 2.0}|[1]|{\"score\":2}|{\"score\":-0}|{\"score\":4}|{\"refuse\":true}|\"}\"|1e999", "|")
)

var _ = Describe("named scores of random replies", func() {
	const seed, rounds = 1, 3000
	var random *rand.Rand
	BeforeEach(func() { random = rand.New(rand.NewPCG(seed, seed)) })
	draw := func(pieces []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	// agree holds the two marks against each other, for scoring that a plan may have.
	agree := func(s evidence.Scoring, measure evidence.Measure, text string, seen map[evidence.Outcome]int) {
		if rules.ValidateMark(s, measure) != nil {
			return
		}
		reply := evidence.Reply{Text: text}
		mark, err := remark(s, measure, reply)
		Expect(err).NotTo(HaveOccurred())
		Expect(describeMark(mark)).To(Equal(describeMark(rules.Mark(s, measure, reply))), "%+v of %q", s, text)
		seen[mark.Outcome]++
	}

	DescribeTable("are the executor's after",
		func(e evidence.Extraction, pieces []string) {
			find, err := finderOf(e)
			Expect(err).NotTo(HaveOccurred())
			seen := map[evidence.Outcome]int{}
			for range rounds {
				text, other := draw(pieces, 9), draw(pieces, 3)
				answer, _ := rules.Extract(e, text)
				Expect(find(text)).To(Equal(answer), "in %q", text)
				for _, s := range []evidence.Scoring{
					{Kind: evidence.ScoreExact, Expected: other, Lures: []evidence.Lure{{Answer: answer, Label: "lure"}}},
					{Kind: evidence.ScoreContains, Expected: "B"},
					{Kind: evidence.ScoreOneOf, Accept: []string{other, answer}},
					{Kind: evidence.ScoreNumber, Accept: []string{"1", other}},
					{Kind: evidence.ScoreJSONField, Field: "a", Expected: "1"},
					{Kind: evidence.ScoreJSONSchema, Schema: []byte(`{"type":"object","required":["a"]}`)},
				} {
					s.Extract = &e
					agree(s, evidence.Measure{Max: 1}, text, seen)
				}
			}
			Expect(seen).To(HaveLen(3), "every outcome should occur")
		},
		Entry("last_number", evidence.Extraction{Kind: evidence.ExtractLastNumber}, numberPieces),
		Entry("boxed", evidence.Extraction{Kind: evidence.ExtractBoxed}, boxPieces),
		Entry("choice", evidence.Extraction{Kind: evidence.ExtractChoice}, choicePieces),
		Entry("json", evidence.Extraction{Kind: evidence.ExtractJSON}, jsonPieces),
		Entry("last_line", evidence.Extraction{Kind: evidence.ExtractLastLine}, numberPieces),
		Entry("a pattern", evidence.Extraction{Kind: evidence.ExtractPattern, Pattern: `[,.](0|00|[^ x]+)|x`}, numberPieces),
	)

	It("are the executor's for whole words", func() {
		seen := map[evidence.Outcome]int{}
		for range 3 * rounds {
			expected := draw(numberPieces, 3)
			s := evidence.Scoring{Kind: evidence.ScoreContains, Whole: true, IgnoreCase: random.IntN(2) == 0, Expected: expected}
			agree(s, evidence.Measure{Max: 1}, draw(numberPieces, 3)+expected+draw(numberPieces, 3), seen)
		}
		Expect(seen).To(HaveLen(2), "both outcomes should occur")
	})

	It("are the executor's for a judge", func() {
		seen := map[evidence.Outcome]int{}
		for range rounds {
			agree(evidence.Scoring{Kind: evidence.ScoreJudge}, evidence.Measure{Max: 3}, draw(jsonPieces, 6), seen)
		}
		Expect(seen).To(HaveLen(3), "every outcome should occur")
	})
})
