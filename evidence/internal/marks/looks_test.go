package marks_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/power"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("looks", func() {
	design := func(cases, looks int, conditions ...string) evidence.Design {
		d := evidence.Design{Conditions: conditions, Protocol: evidence.Protocol{Looks: looks}}
		for _, other := range conditions[1:] {
			d.Analysis.Contrasts = append(d.Analysis.Contrasts, evidence.Contrast{A: conditions[0], B: other})
		}
		at, bounds := stats.Looks(cases, looks, marks.DefaultAlpha/float64(len(conditions)-1))
		for k := range at {
			d.Analysis.Looks = append(d.Analysis.Looks, evidence.Look{Cases: at[k], Bound: bounds[k]})
		}
		return d
	}

	It("have the published bounds, and decide the worked example at its third", func() {
		d := design(1000, 20, "a", "b")
		for k, z := range []float64{3.836, 3.542, 3.367, 3.234, 3.122, 3.025, 2.939, 2.861, 2.79, 2.723, 2.661, 2.603, 2.547, 2.495, 2.444, 2.396, 2.35, 2.305, 2.262, 2.22} {
			Expect(d.Analysis.Looks[k].Bound).To(BeNumerically("~", z, 0.002))
		}
		t := marks.Tables(d, "")[0]
		for k, want := range []struct {
			gains, losses int
			low, high     float64
			stop          evidence.Stop
		}{{12, 3, -0.1438, 0.49, ""}, {12, 3, -0.0174, 0.3703, ""}, {11, 4, 0.0159, 0.313, evidence.StopDecided}} {
			for i := range 50 {
				values := []float64{0, 0}
				if i < want.gains+want.losses {
					values[min(1, want.gains/(i+1))] = 1
				}
				t.Rows = append(t.Rows, marks.Row{Case: len(t.Rows), Usable: true, Values: values})
			}
			Expect(t.Look(k + 1)).To(And(HaveField("Stop", want.stop), HaveField("Contrasts", ConsistOf(And(
				HaveField("Low", HaveValue(BeNumerically("~", want.low, 2e-4))), HaveField("High", HaveValue(BeNumerically("~", want.high, 2e-4))))))))
		}
	})

	// calibrate runs the rule that a run stops by, and returns the shares of runs that claim a difference and whose
	// intervals all hold the truth, and the mean number of cases.
	calibrate := func(d evidence.Design, runs int, truth float64, blocksOfCase func(*rand.Rand) [][]float64) (claimed, covered, cases float64) {
		random, t := rand.New(rand.NewPCG(1, 1)), marks.Tables(d, "")[0]
		for range runs {
			var look marks.Look
			t.Rows = t.Rows[:0]
			for k, drawn := 0, 0; k < len(t.Looks) && look.Stop == ""; k++ {
				for ; drawn < t.Looks[k].Cases; drawn++ {
					for _, values := range blocksOfCase(random) {
						t.Rows = append(t.Rows, marks.Row{Case: drawn, Usable: !math.IsNaN(marks.Mean(values)), Values: values})
					}
				}
				look = t.Look(k + 1)
			}
			claims, holds := 0.0, 1.0
			for _, c := range look.Contrasts {
				if c.Shown() {
					claims = 1
				}
				if *c.Low > truth || *c.High < truth {
					holds = 0
				}
			}
			claimed, covered, cases = claimed+claims, covered+holds, cases+float64(look.Cases)
		}
		n := float64(runs)
		AddReportEntry("calibration", fmt.Sprintf("claimed %.3f, covered %.3f, %.0f cases", claimed/n, covered/n, cases/n), ReportEntryVisibilityFailureOrVerbose)
		return claimed / n, covered / n, cases / n
	}
	disagreeing := func(share, gain float64) func(*rand.Rand) [][]float64 {
		return func(random *rand.Rand) [][]float64 {
			switch luck := random.Float64(); {
			case luck < (share+gain)/2:
				return [][]float64{{0, 1}}
			case luck < share:
				return [][]float64{{1, 0}}
			}
			return [][]float64{{1, 1}}
		}
	}

	DescribeTable("keep their error rate, and stop soon on a gain", func(gain float64, runs int, mostCases float64) {
		slow.Only(GinkgoT())
		claimed, covered, cases := calibrate(design(1000, 20, "a", "b"), runs, gain, disagreeing(0.3, gain))
		Expect(covered).To(BeNumerically(">=", 0.95))
		Expect(cases).To(BeNumerically("<=", mostCases))
		if gain == 0 {
			Expect(claimed).To(BeNumerically("<=", 0.05))
		} else {
			Expect(claimed).To(BeNumerically(">", 0.99))
		}
	},
		Entry("with no effect", 0.0, calibrationRuns, 750.0),
		Entry("with 10 points", 0.1, calibrationRuns, 350.0),
		Entry("with 20 points", 0.2, calibrationRuns, 150.0),
	)

	It("keep it over three contrasts with repeats", func() {
		claimed, covered, _ := calibrate(design(100, 10, "a", "b", "c", "d"), calibrationRuns, 0, func(random *rand.Rand) [][]float64 {
			blocks := [][]float64{nil, nil, nil}
			for range 4 { // each case has its own favourite
				chance := uShaped(random)
				for i := range blocks {
					blocks[i] = append(blocks[i], math.Floor(random.Float64()+chance))
				}
			}
			return blocks
		})
		Expect(claimed).To(BeNumerically("<=", 0.05))
		Expect(covered).To(BeNumerically(">=", 0.95))
	})

	It("keep it when one condition fails where it would be wrong", func() {
		claimed, _, _ := calibrate(design(200, 10, "a", "b"), calibrationRuns/4, 0, func(random *rand.Rand) [][]float64 {
			return [][]float64{{math.Floor(random.Float64() + 0.8), []float64{math.NaN(), 1}[int(random.Float64()+0.8)]}}
		})
		Expect(claimed).To(BeNumerically("<=", 0.05))
	})

	It("are forecast as they turn out", func() {
		slow.Only(GinkgoT())
		d := design(1000, 20, "a", "b")
		_, _, cases := calibrate(d, calibrationRuns, 0.2, disagreeing(0.3, 0.2))
		forecast, err := power.Simulate(d, power.Options{Cases: 1000, Effect: 0.2, Discordance: 0.3, CostPerCase: 0.01})
		Expect(forecast, err).To(And(HaveField("ExpectedCases", BeNumerically("~", cases, 8)), HaveField("CasesIfEqual", BeNumerically("~", 706, 25)),
			HaveField("ExpectedCost", HaveValue(BeNumerically("~", cases/100, 0.08)))))
	})
})
