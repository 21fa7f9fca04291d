package marks_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/tools/slow"
)

var choiceRuns = slow.Size(40, 1000)

// A field is a simulated choice. Means are the true ones, and block draws the values of one of a case's blocks.
type field struct {
	means, costs          []float64
	cases, looks, repeats int
	margin                float64
	scale                 evidence.Measure
	block                 func(random *rand.Rand, difficulty float64) []float64
}

// answering has right and wrong answers with a latent correlation of 0.6.
func answering(accuracies ...float64) field {
	f := field{means: accuracies, cases: 1000, looks: 20, repeats: 1, margin: 0.03}
	f.scale = evidence.Measure{Name: "right", Max: 1}
	abilities := marks.Map(accuracies, distuv.UnitNormal.Quantile)
	f.block = func(random *rand.Rand, difficulty float64) []float64 {
		return marks.Map(abilities, func(ability float64) float64 {
			if math.Sqrt(0.6)*difficulty+math.Sqrt(0.4)*random.NormFloat64() < ability {
				return 1
			}
			return 0
		})
	}
	return f
}

// rated has ratings from 0 to 3, each the sum of three such answers.
func rated(means ...float64) field {
	point := answering(marks.Map(means, func(mean float64) float64 { return mean / 3 })...)
	f := point
	f.means, f.margin, f.scale.Max = means, 0.1, 3
	f.block = func(random *rand.Rand, difficulty float64) []float64 {
		sum := point.block(random, difficulty)
		floats.Add(sum, point.block(random, difficulty))
		floats.Add(sum, point.block(random, difficulty))
		return sum
	}
	return f
}

// rarelyWrong has a last condition that is flawless, and others that now and then fall to 0.
func rarelyWrong(means ...float64) field {
	f := answering(means...)
	f.block = func(random *rand.Rand, _ float64) []float64 {
		return marks.Map(means, func(mean float64) float64 { return math.Floor(random.Float64() + mean) })
	}
	return f
}

func evenly(from, to float64) []float64 { return floats.Span(make([]float64, 8), from, to) }

func sevenAnd(seven, last float64) []float64 { return append(slices.Repeat([]float64{seven}, 7), last) }

func (f field) withCheapRivals() field {
	f.costs = append(slices.Repeat([]float64{1}, len(f.means)-1), 5)
	return f
}

func (f field) withCosts(costs ...float64) field {
	f.costs = costs
	return f
}

func (f field) sized(cases, looks, repeats int) field {
	f.cases, f.looks, f.repeats = cases, looks, repeats
	return f
}

// turnedRound makes the lower value the better.
func (f field) turnedRound() field {
	upright := f.block
	turn := func(value float64) float64 { return f.scale.Max - value }
	f.scale.LowerIsBetter, f.means = true, marks.Map(f.means, turn)
	f.block = func(random *rand.Rand, difficulty float64) []float64 {
		return marks.Map(upright(random, difficulty), turn)
	}
	return f
}

// losingWrongAnswers leaves half of the first condition's without a value.
func (f field) losingWrongAnswers() field {
	whole := f.block
	f.block = func(random *rand.Rand, difficulty float64) []float64 {
		values := whole(random, difficulty)
		if values[0] == 0 && random.IntN(2) == 0 {
			values[0] = math.NaN()
		}
		return values
	}
	return f
}

func (f field) design() evidence.Design {
	d := evidence.Design{Scores: []evidence.Measure{f.scale}}
	d.Analysis.Choose = &evidence.Choose{Margin: f.margin}
	for i := range f.means {
		d.Conditions = append(d.Conditions, fmt.Sprint(i))
	}
	if f.looks > 0 {
		cases, bounds := stats.ChoiceLooks(f.cases, f.looks, len(f.means), marks.DefaultAlpha)
		for k, n := range cases {
			d.Analysis.Looks = append(d.Analysis.Looks, evidence.Look{Cases: n, Blocks: n * f.repeats, Bound: bounds[k]})
		}
	}
	return d
}

// run takes the looks as the executor does, and returns the choice with the number of jobs that it took.
func (f field) run(d evidence.Design, random *rand.Rand) (_ *marks.Choice, jobs int) {
	t := marks.Tables(d, "")[0]
	costs := marks.Map(f.costs, func(dollars float64) marks.Cost { return marks.Cost{Dollars: dollars} })
	dropped, taken := make([]bool, len(f.means)), 0
	for number := range f.cases {
		difficulty := random.NormFloat64()
		for range f.repeats {
			r := marks.Row{Case: number, Usable: true, Values: f.block(random, difficulty), Dropped: dropped, Costs: costs}
			for column, value := range r.Values {
				if dropped[column] {
					r.Values[column] = math.NaN()
					continue
				}
				r.Usable = r.Usable && !math.IsNaN(value)
				jobs++
			}
			t.Rows = append(t.Rows, r)
		}
		if f.looks == 0 || number+1 < t.Looks[taken].Cases {
			continue
		}
		taken++
		look := t.Look(taken)
		if look.Stop != "" {
			break
		}
		dropped = slices.Clone(dropped)
		for _, condition := range look.Dropped {
			dropped[t.Column(condition)] = true
		}
	}
	return t.Choice(taken), jobs
}

// A record has shares: of the whole plan's jobs, and of the runs.
type record struct{ jobs, outside, none, bestLost float64 }

func (f field) calibrate() (r record) {
	d, random := f.design(), rand.New(rand.NewPCG(1, 1))
	best := floats.MaxIdx(f.means)
	if f.scale.LowerIsBetter {
		best = floats.MinIdx(f.means)
	}
	share := 1 / float64(choiceRuns)
	for range choiceRuns {
		choice, jobs := f.run(d, random)
		r.jobs += share * float64(jobs) / float64(f.cases*f.repeats*len(f.means))
		if choice.Condition == nil {
			r.none += share
		} else if math.Abs(f.means[slices.Index(d.Conditions, *choice.Condition)]-f.means[best]) > f.margin {
			r.outside += share
		}
		if !slices.Contains(choice.Contenders, d.Conditions[best]) {
			r.bestLost += share
		}
	}
	AddReportEntry("calibration", fmt.Sprintf("%.1f%% of the jobs; outside the margin %.1f%%, none %.1f%%, best lost %.1f%%",
		100*r.jobs, 100*r.outside, 100*r.none, 100*r.bestLost), ReportEntryVisibilityFailureOrVerbose)
	return r
}

var _ = Describe("a choice, in simulation,", func() {
	It("takes at most 30% of the requests of eight conditions from 0.55 to 0.80, and names one", func() {
		r := answering(evenly(0.55, 0.8)...).calibrate()
		Expect(r.jobs).To(BeNumerically("<=", 0.3))
		Expect(r.outside).To(BeNumerically("<=", 0.05))
		Expect(r.none).To(BeNumerically("<=", 0.15))
	})

	DescribeTable("falls outside the margin in at most 5% of runs", func(f field, mostNone float64) {
		slow.Only(GinkgoT())
		r := f.calibrate()
		Expect(r.outside).To(BeNumerically("<=", 0.05+marks.Tolerance))
		Expect(r.none).To(BeNumerically("<=", mostNone+marks.Tolerance))
	},
		Entry("from 0.45 to 0.80", answering(evenly(0.45, 0.8)...), 0.05),
		Entry("with seven at 0.70 and one at 0.80", answering(sevenAnd(0.7, 0.8)...), 0.05),
		Entry("from 0.72 to 0.80", answering(evenly(0.72, 0.8)...), 0.7),
		Entry("with seven cheap ones at 0.769 and one at 0.80", answering(sevenAnd(0.769, 0.8)...).withCheapRivals(), 0.6),
		Entry("with all at 0.75", answering(sevenAnd(0.75, 0.75)...), 1.0),
		Entry("from 0.55 to 0.80, each twice the price of the last",
			answering(evenly(0.55, 0.8)...).withCosts(1, 2, 4, 8, 16, 32, 64, 128), 0.15),
		Entry("with one cheap rival just outside", answering(0.769, 0.8).withCheapRivals(), 0.1),
		Entry("with two, and no looks", answering(0.769, 0.769, 0.8).withCheapRivals().sized(1000, 0, 1), 0.1),
		Entry("with 50 cases", answering(evenly(0.55, 0.8)...).sized(50, 20, 1), 1.0),
		Entry("with 50 cases and cheap rivals", answering(sevenAnd(0.769, 0.8)...).withCheapRivals().sized(50, 5, 1), 1.0),
		Entry("with 50 cases of one cheap rival", answering(0.769, 0.8).withCheapRivals().sized(50, 0, 1), 1.0),
		Entry("with 50 cases, 5 times each", answering(0.769, 0.769, 0.8).withCheapRivals().sized(50, 5, 5), 1.0),
		Entry("with ratings", rated(evenly(1.65, 2.4)...).sized(400, 20, 1), 0.15),
		Entry("with ratings of cheap rivals", rated(sevenAnd(2.299, 2.4)...).withCheapRivals().sized(400, 10, 1), 0.6),
		Entry("with ratings of 50 cases", rated(2.299, 2.4).withCheapRivals().sized(50, 5, 1), 1.0),
		Entry("where lower is better", rated(2, 2.299, 2.4).turnedRound().withCheapRivals().sized(400, 10, 1), 0.15),
		Entry("with cheap rivals that fail rarely", rarelyWrong(sevenAnd(0.969, 1)...).withCheapRivals().sized(200, 0, 1), 0.1),
		Entry("with such rivals, and looks", rarelyWrong(sevenAnd(0.969, 1)...).withCheapRivals().sized(500, 20, 1), 0.1),
		Entry("where a cheap rival's wrong answers go missing",
			answering(0.74, 0.8).withCheapRivals().losingWrongAnswers().sized(500, 10, 1), 1.0),
	)
})
