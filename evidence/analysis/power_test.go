package analysis_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
)

var _ = Describe("power", func() {
	twoContrasts := quiz(1, oneSize, "a", "b", "c").Design
	judged := func(rule evidence.Rule, margin float64) evidence.Design {
		return trial{Judging: evidence.Judging{Rule: rule, Margin: margin}}.experiment().Design
	}

	It("says that three cases cannot reach the level, and gives a number of cases that has 80%", func() {
		opts := analysis.PowerOptions{Cases: 3, BlocksPerCase: 2, Effect: 0.2}
		forecast, err := analysis.Power(twoContrasts, opts)
		Expect(forecast, err).To(And(HaveField("Power", 0.0), HaveField("Conclusion", ContainSubstring("cannot reach p < 0.05"))))
		Expect(*forecast.CasesNeeded).To(BeNumerically("~", 36, 4))
		opts.Cases, opts.Seed = *forecast.CasesNeeded, 9
		Expect(analysis.Power(twoContrasts, opts)).To(HaveField("Power", BeNumerically("~", 0.8, 0.04)))
	})

	It("matches the binomial answer where there is one", func() {
		// From certain success, six cases are enough only if all six fail.
		Expect(analysis.Power(quiz(1, oneSize, "a", "b").Design, analysis.PowerOptions{Cases: 6, Effect: 0.9, Baseline: new(1.0)})).
			To(HaveField("Power", BeNumerically("~", math.Pow(0.9, 6), 0.03)))
	})

	It("simulates a rise from a baseline that is too low to drop", func() {
		Expect(analysis.Power(twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.6, Baseline: new(0.1)})).
			To(HaveField("Conclusion", ContainSubstring("rise in accuracy from 0.1 to 0.7")))
	})

	It("decides a judged design by its own rule", func() {
		// A paired t test needs 34 cases for an effect of half a standard deviation.
		Expect(analysis.Power(judged(evidence.RuleSuperiority, 0), analysis.PowerOptions{Cases: 34, Effect: 0.2, Spread: 0.4})).
			To(HaveField("Power", BeNumerically("~", 0.8, 0.04)))
		Expect(analysis.Power(judged(evidence.RuleNonInferiority, 0.5), analysis.PowerOptions{Cases: 30})).
			To(HaveField("Power", BeNumerically(">", 0.8)))
		Expect(analysis.Power(judged(evidence.RuleScreen, 0), analysis.PowerOptions{Cases: 4, Effect: 1})).
			To(And(HaveField("CasesNeeded", BeNil()), HaveField("Conclusion", ContainSubstring("use rule: better"))))
	})

	DescribeTable("refuses what cannot be simulated", func(design evidence.Design, opts analysis.PowerOptions, words string) {
		Expect(analysis.Power(design, opts)).Error().To(MatchError(ContainSubstring(words)))
	},
		Entry("no cases", twoContrasts, analysis.PowerOptions{Effect: 0.2}, "0 cases"),
		Entry("a percentage", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 20}, "such as 0.2"),
		Entry("an effect that is not a number", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: math.NaN()}, "such as 0.2"),
		Entry("a baseline above 1", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.2, Baseline: new(90.0)}, "such as 0.9"),
		Entry("an effect with no room", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.6, Baseline: new(0.5)}, "neither drop nor rise"),
		Entry("no contrast", quiz(1, oneSize, "a").Design, analysis.PowerOptions{Cases: 9, Effect: 0.2}, "no contrast"),
		Entry("a gain beyond the rubric", judged("", 0), analysis.PowerOptions{Cases: 9, Effect: 4}, "rubric points"),
	)
})
