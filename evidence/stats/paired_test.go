package stats_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/stats"
)

// countSignPatterns is the definition of the test, in integers so that ties are exact.
func countSignPatterns(differences []int) float64 {
	observed, extreme := 0, 0
	for _, d := range differences {
		observed += d
	}
	for pattern := range 1 << len(differences) {
		sum := 0
		for i, d := range differences {
			sum += d * (1 - 2*(pattern>>i&1))
		}
		if sum*sum >= observed*observed {
			extreme++
		}
	}
	return float64(extreme) / float64(int(1)<<len(differences))
}

var _ = Describe("the sign-flip test", func() {
	It("equals a count of every pattern, also where tenths and thirds tie only on paper", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for trial := range 300 {
			whole := make([]int, 1+random.IntN(11))
			scaled := make([]float64, len(whole))
			for i := range whole {
				whole[i] = random.IntN(11) - 4
				unit := []float64{10, 3, 7}[trial%3]
				scaled[i] = float64(whole[i]+i)/unit - float64(i)/unit
			}
			Expect(stats.SignFlip(scaled, 0)).To(BeNumerically("~", countSignPatterns(whole), 1e-12), "%v", whole)
		}
	})

	It("is exact at 20 different sizes", func() {
		differences := make([]float64, 20)
		for i := range differences {
			differences[i] = math.Sqrt(float64(i + 2))
		}
		Expect(stats.SignFlip(differences, 0)).To(Equal(2.0 / (1 << 20)))
	})

	It("samples above that, repeatably and near the exact value", func() {
		whole, differences := make([]int, 21), make([]float64, 21)
		for i := range whole {
			if whole[i] = i + 1; i%3 == 0 {
				whole[i] = -whole[i]
			}
			differences[i] = float64(whole[i])
		}
		p := stats.SignFlip(differences, 7)
		Expect(p).To(BeNumerically("~", countSignPatterns(whole), 0.008))
		Expect(stats.SignFlip(differences, 8)).NotTo(Equal(p))
		slices.Reverse(differences)
		Expect(stats.SignFlip(differences, 7)).To(Equal(p))
	})

	It("is the sign test when all sizes are equal, at any number of cases", func() {
		differences := slices.Concat(slices.Repeat([]float64{0.5}, 1050), slices.Repeat([]float64{-0.5}, 950), make([]float64, 99))
		Expect(stats.SignFlip(differences, 0)).To(BeNumerically("~", stats.SignTest(1050, 950), 1e-12))
	})

	It("is never 0, is 1 without a difference, and is NaN for input that is not a number", func() {
		Expect(stats.SignFlip(slices.Repeat([]float64{1}, 5000), 0)).To(BeNumerically(">", 0))
		Expect(stats.SignFlip(nil, 0)).To(Equal(1.0))
		Expect(stats.SignFlip([]float64{0, 0}, 0)).To(Equal(1.0))
		Expect(math.IsNaN(stats.SignFlip([]float64{1, math.NaN()}, 0))).To(BeTrue())
	})

	It("needs 6 cases to reach 0.05, and 7 to reach half of that", func() {
		Expect([]int{stats.FewestCases(0.05), stats.FewestCases(0.025)}).To(Equal([]int{6, 7}))
	})
})

var _ = Describe("the sign test", func() {
	It("gives 0.125 for 4 wins of 4, and 1 for a draw", func() {
		Expect([]float64{stats.SignTest(4, 0), stats.SignTest(0, 4), stats.SignTest(0, 0), stats.SignTest(3, 2)}).To(Equal([]float64{0.125, 0.125, 1, 1}))
	})

	It("agrees with SciPy's binomtest", func() {
		Expect(stats.SignTest(38, 30)).To(BeNumerically("~", 0.3961248403, 1e-9))
		Expect(stats.SignTest(1050, 950)).To(BeNumerically("~", 0.0268241462, 1e-9))
	})
})

var _ = Describe("Holm's adjustment", func() {
	It("steps down, never decreases, stops at 1 and keeps the order", func() {
		Expect(stats.Holm([]float64{0.25, 0.03125, 0.1875, 0.75})).To(Equal([]float64{0.5625, 0.125, 0.5625, 0.75}))
		Expect(stats.Holm([]float64{0.75, 0.75})).To(Equal([]float64{1, 1}))
	})
})

var _ = Describe("the Wilson interval", func() {
	It("agrees with SciPy's", func() {
		low, high := stats.Wilson(0.7, 10, 0.05)
		Expect([]float64{low, high}).To(HaveExactElements(BeNumerically("~", 0.3967781475, 1e-9), BeNumerically("~", 0.8922087326, 1e-9)))
	})

	It("leaves three right answers of three far from certain", func() {
		low, high := stats.Wilson(1, 3, 0.05)
		Expect([]float64{low, high}).To(HaveExactElements(BeNumerically("~", 0.4385, 1e-4), 1.0))
	})
})

var _ = Describe("the paired interval", func() {
	It("is SciPy's t interval of the differences and both extremes", func() {
		low, high := stats.PairedInterval([]float64{0.25, 0.125, 0.125, 0.375}, 3, 0.05)
		Expect([]float64{low, high}).To(HaveExactElements(BeNumerically("~", -1.8512275700, 1e-8), BeNumerically("~", 2.1428942367, 1e-8)))
	})

	DescribeTable("covers at least 93%, exactly, for chances of a gain and a loss in steps of 0.02", func(cases int, lowest float64) {
		const steps = 50
		missed := map[[2]int]float64{}
		for gains := range cases + 1 {
			for losses := range cases + 1 - gains {
				ties := cases - gains - losses
				low, high := stats.PairedInterval(slices.Concat(slices.Repeat([]float64{1}, gains), slices.Repeat([]float64{-1}, losses), make([]float64, ties)), 1, 0.05)
				ways := math.Gamma(float64(cases+1)) / math.Gamma(float64(gains+1)) / math.Gamma(float64(losses+1)) / math.Gamma(float64(ties+1))
				chance := func(step, times int) float64 { return math.Pow(float64(step)/steps, float64(times)) }
				for gain := range steps + 1 {
					for loss := range min(gain, steps-gain) + 1 {
						if truth := float64(gain-loss) / steps; truth < low || truth > high {
							missed[[2]int{gain, loss}] += ways * chance(gain, gains) * chance(loss, losses) * chance(steps-gain-loss, ties)
						}
					}
				}
			}
		}
		Expect(1 - slices.Max(slices.Collect(maps.Values(missed)))).To(BeNumerically("~", lowest, 0.001))
	}, Entry("at 8 cases", 8, 0.942), Entry("at 16 cases, the worst from 6 to 40", 16, 0.934), Entry("at 30 cases", 30, 0.942))

	It("keeps its width, contains the mean and stays in range when all cases agree", func() {
		for _, cases := range []int{1, 8, 1000} {
			for _, d := range []float64{-1, 0, 0.5, 1} {
				for _, alpha := range []float64{0.05, 0.5} {
					low, high := stats.PairedInterval(slices.Repeat([]float64{d}, cases), 1, alpha)
					Expect(low).To(BeNumerically("<", high))
					Expect(slices.IsSorted([]float64{-1, low, d, high, 1})).To(BeTrue(), "%d cases of %v: %v to %v", cases, d, low, high)
				}
			}
		}
	})
})
