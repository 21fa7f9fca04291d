package marks_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/tools/slow"
)

// answered is a finished block that asks one question under a and b.
func answered(id, question string, values ...float64) evidence.BlockRun {
	run := evidence.BlockRun{Block: evidence.Block{ID: id, Case: evidence.Case{ID: id}}}
	for i, condition := range []string{"a", "b"} {
		run.Block.Jobs = append(run.Block.Jobs, evidence.Job{
			Name: condition, Condition: condition,
			Messages: []evidence.Message{{Role: "user", Content: question}},
			Score:    evidence.Scoring{Kind: evidence.ScoreExact, Expected: "yes"},
		})
		mark := evidence.Mark{Job: condition, Score: "score", Value: &values[i]}
		done := &evidence.Done{Ending: evidence.EndingFinished, Marks: []evidence.Mark{mark}}
		run.Jobs = append(run.Jobs, evidence.JobRun{Done: done})
	}
	return run
}

var _ = Describe("calibration with copied cases", func() {
	// winners gives the share of runs that claim a difference. Each question has its own chances under a and b.
	winners := func(questions, ids, looks int, chances func(*rand.Rand) [2]float64) float64 {
		const runs = 200
		design := evidence.Design{Conditions: []string{"a", "b"}}
		design.Analysis.Contrasts = []evidence.Contrast{{A: "a", B: "b"}}
		if looks > 0 {
			at, bounds := stats.Looks(questions*ids, looks, marks.DefaultAlpha)
			for k, bound := range bounds {
				look := evidence.Look{Cases: at[k], Blocks: at[k], Bound: bound}
				design.Analysis.Looks = append(design.Analysis.Looks, look)
			}
		}
		random, claims := rand.New(rand.NewPCG(1, 2)), 0.0
		for range runs {
			t, drawn := marks.Tables(design, "")[0], make([][2]float64, questions)
			for q := range drawn {
				drawn[q] = chances(random)
			}
			taken := 0
			for _, id := range random.Perm(questions * ids) {
				q := id % questions
				a, b := answer(random, drawn[q][0]), answer(random, drawn[q][1])
				t.Add(answered(fmt.Sprint(id), fmt.Sprint(q), a, b))
				if looks == 0 || len(t.Rows) < t.Looks[taken].Blocks {
					continue
				}
				taken++
				if t.Look(taken).Stop != "" {
					break
				}
			}
			t.Looked = taken
			t.Finish()
			if t.Contrasts[0].Shown() {
				claims++
			}
		}
		GinkgoWriter.Println(claims / runs)
		return claims / runs
	}
	equalOnAverage := func(random *rand.Rand) [2]float64 {
		return [2]float64{0.05 + 0.9*answer(random, 0.5), 0.05 + 0.9*answer(random, 0.5)}
	}
	gainOf20 := func(random *rand.Rand) [2]float64 {
		chance := 0.8 * random.Float64()
		return [2]float64{chance, chance + 0.2}
	}

	DescribeTable("keeps false winners within alpha, and finds a real gain", func(looks int) {
		slow.Only(GinkgoT())
		Expect(winners(20, 5, looks, equalOnAverage)).To(BeNumerically("<=", marks.DefaultAlpha))
		Expect(winners(150, 1, looks, gainOf20)).To(BeNumerically(">=", 0.9))
	},
		Entry("without looks", 0),
		Entry("with looks", 5),
	)
})
