package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// The specs that make real runs are in package analysis.
func TestCompare(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "compare")
}

// A world gives a case's chance of a right answer in the old run and the new.
type world func(*rand.Rand) (before, after float64)

// uShaped makes most cases nearly always right or nearly always wrong.
func uShaped(random *rand.Rand) float64 { return math.Pow(math.Sin(random.Float64()*math.Pi/2), 2) }

func dropOf(size float64) world {
	return func(random *rand.Rand) (float64, float64) {
		after := uShaped(random) * (1 - size)
		return after + size, after
	}
}

func changesThatCancel(random *rand.Rand) (float64, float64) { return uShaped(random), uShaped(random) }

// results gives the share of each result over simulated pairs of runs of 100 cases. lose is the
// chance that a request of the new run fails, where its answer would have had this value.
func results(w world, lose func(value float64) float64) map[Result]float64 {
	const runs, cases = 400, 100
	random, shares := rand.New(rand.NewPCG(1, 2)), map[Result]float64{}
	design := evidence.Design{Conditions: []string{"only"}}
	sound := &findings.Result{}
	for range runs {
		s := Score{Old: marks.Tables(design, "")[0], New: marks.Tables(design, "")[0]}
		c := &Comparison{
			Runs:    [2]Run{{Name: "old", Result: sound}, {Name: "new", Result: sound}},
			Scores:  []Score{s},
			Pairing: Pairing{Conditions: []Pair{{"only", "only"}}},
		}
		for i := range cases {
			a, b := w(random)
			before, after := math.Floor(a+random.Float64()), math.Floor(b+random.Float64())
			if random.Float64() < lose(after) {
				after = math.NaN()
			}
			s.Old.Rows = append(s.Old.Rows, marks.Row{Case: i, Values: []float64{before}})
			s.New.Rows = append(s.New.Rows, marks.Row{Case: i, Values: []float64{after}})
			c.Pairing.Blocks = append(c.Pairing.Blocks, [2]int{i, i})
		}
		check, err := c.check(c.tables(s), 0.03)
		Expect(err).NotTo(HaveOccurred())
		shares[check.Result] += 1.0 / runs
	}
	GinkgoWriter.Println(shares)
	return shares
}

var _ = Describe("calibration of the regression check", func() {
	never := func(float64) float64 { return 0 }

	DescribeTable("false alarms stay within 2.5%", func(w world, lose func(float64) float64) {
		Expect(results(w, lose)[Regression]).To(BeNumerically("<=", 0.025))
	},
		Entry("with no change", dropOf(0), never),
		Entry("with changes that cancel", world(changesThatCancel), never),
		Entry("when requests fail where they would be right", world(changesThatCancel),
			func(value float64) float64 { return value / 2 }),
	)

	It("finds a drop of 32 points, and does not pass one that failed requests hide", func() {
		whereWrong := func(value float64) float64 { return 1 - value }
		Expect(results(dropOf(0.32), never)[Regression]).To(BeNumerically(">=", 0.99))
		Expect(results(dropOf(0.32), whereWrong)[NoRegression]).To(BeNumerically("<=", 0.01))
	})
})
