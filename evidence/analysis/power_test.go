package analysis_test

import (
	"math"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("power", func() {
	twoContrasts := quiz(1, oneSize, "a", "b", "c").Design
	judged := func(rule evidence.Rule, margin float64) evidence.Design {
		return trial{Judging: evidence.Judging{Rule: rule, Margin: margin}}.experiment().Design
	}

	It("says that three cases cannot reach the level, and gives a number of cases that has 80%", func() {
		opts := analysis.PowerOptions{Cases: 3, BlocksPerCase: 2, Effect: 0.2}
		forecast, err := forecastOf(twoContrasts, opts)
		Expect(forecast, err).To(And(HaveField("Power", 0.0), HaveField("LeastCases", 7)))
		expectWording(append(forecast.Assumptions, forecast.Conclusion)...)
		Expect(*forecast.CasesNeeded).To(BeNumerically("~", 36, 4))
		opts.Cases, opts.Seed = *forecast.CasesNeeded, 9
		Expect(forecastOf(twoContrasts, opts)).To(HaveField("Power", BeNumerically("~", 0.8, 0.04)))
	})

	It("matches the binomial answer where there is one", func() {
		// From certain success, six cases are enough only if all six fail.
		Expect(forecastOf(quiz(1, oneSize, "a", "b").Design, analysis.PowerOptions{Cases: 6, Effect: 0.9, Baseline: new(1.0)})).
			To(HaveField("Power", BeNumerically("~", math.Pow(0.9, 6), 0.03)))
	})

	It("simulates a rise from a baseline that is too low to drop", func() {
		Expect(forecastOf(twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.6, Baseline: new(0.1)})).
			To(HaveField("Other", near(0.7)))
	})

	It("decides a judged design by its own rule", func() {
		slow.Only(GinkgoT())
		Expect(forecastOf(judged(evidence.RuleBetter, 0), analysis.PowerOptions{Cases: 21, Effect: 0.4, Spread: 0.44})).
			To(HaveField("Power", BeNumerically("~", 0.8, 0.05)))
		Expect(forecastOf(judged(evidence.RuleSuperiority, 0), analysis.PowerOptions{Cases: 21, Effect: 0.4, Spread: 0.44})).
			To(HaveField("Power", BeNumerically("~", 0.8, 0.05)))
		Expect(forecastOf(judged(evidence.RuleNonInferiority, 0.5), analysis.PowerOptions{Cases: 30})).
			To(HaveField("Power", BeNumerically(">", 0.8)))
		screened, err := forecastOf(judged(evidence.RuleScreen, 0), analysis.PowerOptions{Cases: 4, Effect: 1})
		Expect(screened, err).To(HaveField("CasesNeeded", BeNil()))
		expectWording(append(screened.Assumptions, screened.Conclusion)...)
	})

	pair := quiz(1, oneSize, "a", "b").Design
	needing := func(cases, within int) OmegaMatcher {
		return HaveField("CasesNeeded", HaveValue(BeNumerically("~", cases, within)))
	}

	It("states the discordance that it assumes, and takes another", func() {
		slow.Only(GinkgoT())
		opts := analysis.PowerOptions{Cases: 100, Effect: 0.1, Baseline: new(0.8)}
		Expect(forecastOf(pair, opts)).To(And(needing(227, 12), HaveField("Discordance", BeNumerically("~", 0.27, 0.01))))
		opts.Discordance = 0.15
		Expect(forecastOf(pair, opts)).To(needing(122, 7))
		opts.Discordance, opts.Baseline = 0.3, nil
		Expect(forecastOf(pair, opts)).To(needing(248, 13))
	})

	Describe("from a pilot", func() {

		It("takes the discordance of the contrast that varies most, and not its difference", func() {
			slow.Only(GinkgoT())
			// Of 20 cases, b alone is wrong in 1. Against c, a wins 2 and loses 4.
			wrong := map[string][]int{"a": {0, 1, 2, 3}, "b": {0, 1, 2, 3, 4}, "c": {4, 5}}
			pilot := analysed(run(quiz(20, oneSize, "a", "b", "c"), rightWhen(func(q question) bool { return !slices.Contains(wrong[q.condition], q.number) })))
			small, err := forecastOf(pair, analysis.PowerOptions{Cases: 20, BlocksPerCase: 3, Effect: 0.1, Pilot: pilot})
			Expect(small, err).To(And(HaveField("Discordance", 0.3), needing(248, 13), HaveField("Pilot.Contrast.B", "c")))
			large, err := forecastOf(pair, analysis.PowerOptions{Cases: 20, Effect: 0.5, Pilot: pilot, CostPerCase: 0.01})
			Expect(large, err).To(And(HaveField("Discordance", 0.5), HaveField("Pilot.Discordance", near(0.3))))
			expectWording(slices.Concat(small.Assumptions, large.Assumptions, []string{large.Conclusion})...)
		})

		It("takes the spread of cases that have several blocks", func() {
			pilot := analysed(run(quiz(8, []int{10, 90}, "a", "b"), rightWhen(func(q question) bool { return q.condition == "a" || q.size == 10 || q.number < 4 })))
			Expect(forecastOf(pair, analysis.PowerOptions{Cases: 8, BlocksPerCase: 2, Effect: 0.2, Pilot: pilot})).
				To(And(HaveField("Spread", BeNumerically("~", math.Sqrt(0.5/7), 1e-9)), HaveField("Baseline", 0.75), HaveField("Discordance", 0.0)))
		})

		It("takes the spread and the baseline of ratings", func() {
			pilot := trial{old: all(1.5, 6), new: []float64{1, 1, 1, 2.5, 2.5, 2.5}}.result()
			Expect(forecastOf(judged(evidence.RuleBetter, 0), analysis.PowerOptions{Cases: 8, Effect: 0.5, Pilot: pilot})).
				To(And(HaveField("Spread", BeNumerically("~", 0.75*math.Sqrt(1.2), 1e-9)), HaveField("Baseline", 1.5)))
		})

		It("refuses one that cannot say how cases vary", func() {
			flat := trial{old: all(1, 6), new: all(2, 6)}.result()
			for words, opts := range map[string]analysis.PowerOptions{
				"at least 6 complete": {Pilot: trial{old: all(1, 5), new: all(2, 5)}.result()},
				"the same difference": {Pilot: flat},
				"leave those out":     {Pilot: flat, Spread: 0.3},
				"no such score":       {Pilot: analysed(run(quiz(6, oneSize, "a", "b"), rightWhen(under("a"))))},
				"holds no results":    {Pilot: &analysis.Result{}},
			} {
				opts.Cases, opts.Effect = 9, 0.5
				Expect(forecastOf(judged(evidence.RuleBetter, 0), opts)).Error().To(MatchError(ContainSubstring(words)))
			}
		})
	})

	DescribeTable("refuses what cannot be simulated", func(design evidence.Design, opts analysis.PowerOptions, words string) {
		Expect(forecastOf(design, opts)).Error().To(MatchError(ContainSubstring(words)))
	},
		Entry("no cases", twoContrasts, analysis.PowerOptions{Effect: 0.2}, "0 cases"),
		Entry("a percentage", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 20}, "such as 0.2"),
		Entry("an effect that is not a number", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: math.NaN()}, "such as 0.2"),
		Entry("a baseline above 1", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.2, Baseline: new(90.0)}, "such as 0.9"),
		Entry("an effect with no room", twoContrasts, analysis.PowerOptions{Cases: 9, Effect: 0.6, Baseline: new(0.5)}, "neither drop nor rise"),
		Entry("a discordance in percent", pair, analysis.PowerOptions{Cases: 9, Effect: 0.2, Discordance: 30}, "such as 0.3"),
		Entry("a discordance below the effect", pair, analysis.PowerOptions{Cases: 9, Effect: 0.2, Discordance: 0.1}, "cannot differ by 0.2"),
		Entry("a discordance that the accuracies rule out", pair, analysis.PowerOptions{Cases: 9, Effect: 0.1, Discordance: 0.2, Baseline: new(1.0)}, "at most 0.1 of"),
		Entry("a discordance of ratings", judged("", 0), analysis.PowerOptions{Cases: 9, Effect: 0.2, Discordance: 0.3}, "only to right and wrong"),
		Entry("no contrast", quiz(1, oneSize, "a").Design, analysis.PowerOptions{Cases: 9, Effect: 0.2}, "no contrast"),
		Entry("a gain beyond the rubric", judged("", 0), analysis.PowerOptions{Cases: 9, Effect: 4}, "at most 3"),
	)
})
