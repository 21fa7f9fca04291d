package analysis_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("the power of a choice", func() {
	design := func(looks int, margin float64, conditions ...string) evidence.Design {
		return evidence.Design{
			Conditions: conditions, Protocol: evidence.Protocol{Looks: looks},
			Analysis: evidence.Analysis{Choose: &evidence.Choose{Margin: margin}},
		}
	}

	It("has a sure loser dropped at the first look, and prices each condition's own cases", func() {
		// b is right half the time and c always, so the first look settles it.
		opts := analysis.PowerOptions{
			Cases: 400, Effect: 1, Baseline: new(1.0), RequestsPerCase: 6,
			CostPerCase: 1, Costs: map[string]float64{"a": 0.1, "b": 0.2, "c": 0.4},
		}
		Expect(forecastOf(design(4, 0.03, "a", "b", "c"), opts)).To(And(
			HaveField("Power", 1.0), HaveField("ExpectedRequests", 600), HaveField("ExpectedCost", HaveValue(near(100)))))

		// The cheapest is the worst, and is dropped first, so more of the cost is left than of the requests.
		opts.Effect, opts.Cases = 0.3, 200
		f, err := forecastOf(design(10, 0.03, "c", "a", "b"), opts)
		Expect(err).NotTo(HaveOccurred())
		Expect(*f.ExpectedCost / 200).To(BeNumerically(">", 1.02*float64(f.ExpectedRequests)/1200))
	})

	It("sends everything without looks, and gives a number of cases that has 80%", func() {
		opts := analysis.PowerOptions{Cases: 50, Effect: 0.2, RequestsPerCase: 3}
		f, err := forecastOf(design(0, 0.03, "a", "b", "c"), opts)
		Expect(f, err).To(And(HaveField("ExpectedRequests", 150), HaveField("Power", BeNumerically("<", 0.6)), HaveField("ExpectedCost", BeNil())))
		opts.Cases, opts.Seed = *f.CasesNeeded, 9
		Expect(forecastOf(design(0, 0.03, "a", "b", "c"), opts)).To(HaveField("Power", BeNumerically("~", 0.8, 0.1)))
	})

	It("finds that equals never settle under a margin of 0", func() {
		slow.Only(GinkgoT())
		Expect(forecastOf(design(0, 0, "a", "b"), analysis.PowerOptions{Cases: 50, Spread: 0.1})).To(HaveField("CasesNeeded", BeNil()))
	})
})
