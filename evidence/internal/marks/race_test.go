package marks_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/internal/marks"
)

var _ = DescribeTable("a condition that is a little behind the best",
	func(behind, costOfBest, cost float64, left []int, chosen int, settled bool) {
		race := marks.NewRace(2, 0.05, 1)
		race.Costs = []float64{costOfBest, cost}
		for range 2000 {
			race.Add([]float64{1, 1 - behind})
		}
		Expect(race.Judge(2)).To(And(HaveField("Left", left), HaveField("Chosen", chosen), HaveField("Settled", settled)))
	},
	Entry("is ruled out if it costs the same", 0.02, 1.0, 1.0, []int{0}, 0, true),
	Entry("stays if its cost is not known", 0.02, 1.0, math.NaN(), []int{0, 1}, 0, true),
	Entry("is chosen if that of the best is not known", 0.02, math.NaN(), 1.0, []int{0, 1}, 1, true),
	Entry("stays if no cost is known", 0.02, math.NaN(), math.NaN(), []int{0, 1}, 0, true),
	Entry("keeps the choice open while it may be cheaper and good", 0.05, 1.0, math.NaN(), []int{0, 1}, 0, false),
	Entry("is ruled out by the margin at any cost", 0.1, 1.0, math.NaN(), []int{0}, 0, true),
)
