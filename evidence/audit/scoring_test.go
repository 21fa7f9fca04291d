package audit

import (
	"math"
	"os"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
)

var _ = Describe("the auditor's own scoring", func() {
	said := func(text string) evidence.Reply {
		return evidence.Reply{Class: evidence.ClassResponse, Text: text, Finish: evidence.FinishStop}
	}

	It("gives every example of the specification its score", func() {
		data, err := os.ReadFile("../internal/rules/testdata/cases.json")
		Expect(err).NotTo(HaveOccurred())
		var examples []struct {
			Name   string           `json:"name"`
			Job    evidence.Job     `json:"job"`
			Reply  evidence.Reply   `json:"reply"`
			Rubric *evidence.Rubric `json:"rubric"`
			Want   evidence.Score   `json:"want"`

			Scoring  evidence.Scoring `json:"scoring"`
			Measure  evidence.Measure `json:"measure"`
			WantMark *evidence.Mark   `json:"want_mark"`
		}
		Expect(json.Unmarshal(data, &examples, json.RejectUnknownMembers(true))).To(Succeed())
		Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			if example.WantMark != nil {
				mark, err := remark(example.Scoring, example.Measure, example.Reply)
				Expect(err).NotTo(HaveOccurred(), example.Name)
				Expect(describeMark(mark)).To(Equal(describeMark(*example.WantMark)), example.Name)
				continue
			}
			Expect(rescore(example.Job, example.Reply, example.Rubric)).To(BeComparableTo(example.Want), example.Name)
		}
	})

	DescribeTable("refuses scoring that makes no sense",
		func(scoring evidence.Scoring, says string) {
			Expect(rescore(evidence.Job{Score: scoring}, said("1"), nil)).Error().To(MatchError(ContainSubstring(says)))
		},
		Entry("an unknown kind", evidence.Scoring{Kind: "vibes"}, "no such kind"),
		Entry("a custom kind", evidence.Scoring{Kind: evidence.ScoreCustom, Name: "mine"}, "Go code"),
		Entry("a blank expectation", evidence.Scoring{Kind: evidence.ScoreContains, Expected: " "}, "expects nothing"),
		Entry("no accepted answer", evidence.Scoring{Kind: evidence.ScoreOneOf}, "accepts nothing"),
		Entry("a broken pattern", evidence.Scoring{Kind: evidence.ScoreRegexp, Pattern: "a)(b"}, "error parsing"),
		Entry("a pattern that always matches", evidence.Scoring{Kind: evidence.ScoreRegexp, Pattern: "a*"}, "empty text"),
		Entry("a code with no answer", evidence.Scoring{Kind: evidence.ScoreCode, Pattern: "a"}, "neither"),
		Entry("a huge exponent", evidence.Scoring{Kind: evidence.ScoreNumber, Expected: "1e999999999"}, "not expect a number"),
		Entry("a negative tolerance", evidence.Scoring{Kind: evidence.ScoreNumber, Expected: "1", Tolerance: -1}, "tolerance"),
		Entry("an infinite tolerance", evidence.Scoring{Kind: evidence.ScoreNumber, Expected: "1", Tolerance: math.Inf(1)}, "tolerance"),
		Entry("an empty step", evidence.Scoring{Kind: evidence.ScoreJSONField, Expected: "1", Field: "a..b"}, "empty step"),
	)

	DescribeTable("refuses a named score that makes no sense",
		func(scoring evidence.Scoring, says string) {
			Expect(remark(scoring, evidence.Measure{Max: 1}, said("1"))).Error().To(MatchError(ContainSubstring(says)))
		},
		Entry("an unknown extraction", evidence.Scoring{Kind: evidence.ScoreExact, Expected: "1", Extract: &evidence.Extraction{Kind: "guess"}}, "no extraction"),
		Entry("an empty pattern", evidence.Scoring{Kind: evidence.ScoreExact, Expected: "1", Extract: &evidence.Extraction{Kind: evidence.ExtractPattern}}, "empty text"),
		Entry("a blank entry", evidence.Scoring{Kind: evidence.ScoreContains, Accept: []string{"1", " "}}, "expects nothing"),
		Entry("a schema from elsewhere", evidence.Scoring{Kind: evidence.ScoreJSONSchema, Schema: []byte(`{"$ref":"http://127.0.0.1:1/s.json"}`)}, "schema is not valid"),
	)

	It("scores from many goroutines, with more patterns than it keeps", func() {
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				defer GinkgoRecover()
				for n := range 2 * maxPatterns {
					job := evidence.Job{Score: evidence.Scoring{Kind: evidence.ScoreRegexp, Pattern: "^" + strconv.Itoa(n) + "$"}}
					Expect(rescore(job, said(strconv.Itoa(n)), nil)).To(HaveField("Outcome", evidence.Correct))
				}
			})
		}
		group.Wait()
		Expect(len(patternCache.compiled)).To(BeNumerically("<=", maxPatterns))
	})
})
