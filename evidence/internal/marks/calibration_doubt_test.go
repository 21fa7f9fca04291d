package marks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/rules"
	"github.com/labspec/labspec/tools/slow"
)

// A writer is a condition's way of answering.
type writer struct {
	// accuracy is the chance that it knows the answer. The others are the shares of its replies that are so written.
	accuracy, cutOff, wordy float64
}

func (w writer) reply(random *rand.Rand) rules.Response {
	number := 70
	if random.Float64() < w.accuracy {
		number = 60
	}
	switch style := random.Float64(); {
	case style < w.cutOff:
		return rules.Response{Text: "First I work out the", Finish: evidence.FinishLength}
	case style < w.cutOff+w.wordy:
		return rules.Response{Text: fmt.Sprintf("**Answer: $%d** (Check: I added 2 prices.)", number)}
	}
	return rules.Response{Text: fmt.Sprint(number)}
}

// conclusions gives the share of seeded runs of 150 cases that come to each, with replies scored by the real rules.
func conclusions(scoring evidence.Scoring, a, b writer) map[marks.Conclusion]float64 {
	const runs, cases = 200, 150
	design := evidence.Design{Conditions: []string{"a", "b"}}
	design.Analysis.Contrasts = []evidence.Contrast{{A: "a", B: "b"}}
	scoring.Expected = "60"
	jobs := []evidence.Job{{Name: "a", Condition: "a", Score: scoring}, {Name: "b", Condition: "b", Score: scoring}}
	scored := map[string]evidence.JobRun{} // there are only a few different replies
	jobRun := func(job evidence.Job, response rules.Response) evidence.JobRun {
		key := job.Name + response.Text
		if _, known := scored[key]; !known {
			reply := evidence.Reply{Class: evidence.ClassResponse, Text: response.Text, Finish: response.Finish}
			scored[key] = evidence.JobRun{
				Attempts: []*evidence.AttemptRun{{Result: &evidence.Result{Reply: reply}}},
				Done:     &evidence.Done{Marks: response.Marks(design, job, nil)},
			}
		}
		return scored[key]
	}
	blocks := make([]evidence.Block, cases)
	for i := range blocks {
		blocks[i] = evidence.Block{Case: evidence.Case{ID: fmt.Sprint(i)}, Jobs: slices.Clone(jobs)}
		blocks[i].Jobs[0].Messages = []evidence.Message{{Content: fmt.Sprint(i)}} // or the cases would be copies
	}
	random := rand.New(rand.NewPCG(runs, cases))
	shares := map[marks.Conclusion]float64{}
	for range runs {
		t := marks.Tables(design, "")[0]
		for _, block := range blocks {
			ran := []evidence.JobRun{jobRun(jobs[0], a.reply(random)), jobRun(jobs[1], b.reply(random))}
			t.Add(evidence.BlockRun{Block: block, Jobs: ran})
		}
		t.Finish()
		shares[t.Contrasts[0].Conclusion] += 1.0 / runs
	}
	GinkgoWriter.Printf("strict: %t, higher: %.3f, lower: %.3f\n",
		scoring.Strict, shares[marks.Higher], shares[marks.Lower])
	return shares
}

var _ = Describe("calibration with doubtful replies", func() {
	answer := evidence.Scoring{Kind: evidence.ScoreAnswer}
	lastNumber := evidence.Scoring{
		Kind: evidence.ScoreNumber, Extract: &evidence.Extraction{Kind: evidence.ExtractLastNumber},
	}

	DescribeTable("keeps false winners within alpha, where strict scoring finds many",
		func(scoring evidence.Scoring, b writer) {
			slow.Only(GinkgoT())
			got := conclusions(scoring, writer{accuracy: 0.8}, b)
			Expect(got[marks.Higher] + got[marks.Lower]).To(BeNumerically("<=", 0.05))
			scoring.Strict = true
			Expect(conclusions(scoring, writer{accuracy: 0.8}, b)[marks.Lower]).To(BeNumerically(">", 0.5))
		},
		Entry("when a quarter of one condition's replies are cut off", answer, writer{accuracy: 0.8, cutOff: 0.25}),
		Entry("when a quarter are too wordy for last_number", lastNumber, writer{accuracy: 0.8, wordy: 0.25}),
	)

	It("keeps them within alpha when every reply of one condition is wordy, under the default score", func() {
		got := conclusions(answer, writer{accuracy: 0.8}, writer{accuracy: 0.8, wordy: 1})
		Expect(got[marks.Higher] + got[marks.Lower]).To(BeNumerically("<=", 0.05))
	})

	DescribeTable("still finds a gain of 20 points", func(scoring evidence.Scoring, doubtful, least float64) {
		slow.Only(GinkgoT())
		a := writer{accuracy: 0.65, cutOff: doubtful / 2, wordy: doubtful / 2}
		b := a
		b.accuracy += 0.2
		Expect(conclusions(scoring, a, b)[marks.Higher]).To(BeNumerically(">=", least))
	},
		Entry("with no doubtful replies", answer, 0.0, 0.95),
		Entry("with 2% cut off and 2% wordy on both sides", lastNumber, 0.04, 0.8),
	)
})
