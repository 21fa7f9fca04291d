package drift_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/drift"
)

var _ = Describe("the matchers", func() {
	var good, both *drift.Analysis
	BeforeEach(func() {
		right := save(resultsFile("retail", "", simulation("t", 0, []string{calls(cancel(1))},
			`"reward_info":{"reward":1,"action_checks":[`+verdict(cancel(1), true)+`]}`)))
		wrong := save(resultsFile("airline", "", simulation("u", 0, []string{calls(action("send_certificate", "{}"))}, checks(verdict(cancel(1), true)))))
		good, both = analyze(drift.Options{}, right), analyze(drift.Options{}, right, wrong)
	})

	DescribeTable("pass good results, and name the result that fails",
		func(matcher OmegaMatcher, message string) {
			Expect(good).To(matcher)
			Expect(matcher.NegatedFailureMessage(good)).To(MatchRegexp(`^Expected the results not to .*, but\n  retail: `))
			Expect(both.Results[0]).To(matcher)
			Expect(matcher.Match(both)).To(BeFalse())
			Expect(matcher.FailureMessage(both)).To(Equal(message))
		},
		Entry("for mean GD", drift.HaveMeanGDAtMost(0), `Expected the results to have a mean GD of at most 0, but
  airline: mean GD is 1.000 (n=1); the worst task is "u", with mean GD 1.000`),
		Entry("for action_checks", drift.AgreeWithActionChecks(), `Expected the results to agree with action_checks, but
  airline: 1 disagreement in 1 check
    task "u", trial 0, action "a" (cancel_pending_order): action_match is true, ours is false`),
		Entry("for pass^k", drift.HavePassKAtLeast(1, 1), `Expected the results to have a pass^1 of at least 1, but
  airline: pass^1 is 0.000 over 1 task`),
	)

	It("cannot pass when there is nothing to judge", func() {
		idle := analyze(drift.Options{}, save(single("retail", nil, greeting)))
		for _, matcher := range []OmegaMatcher{drift.HaveMeanGDAtMost(1), drift.AgreeWithActionChecks(), drift.HavePassKAtLeast(2, 0)} {
			Expect(matcher.Match(idle)).Error().To(MatchError(HavePrefix("retail: ")))
			Expect(matcher.Match((*drift.Analysis)(nil))).Error().To(MatchError("the analysis has no results"))
			Expect(matcher.Match("run.json")).Error().To(MatchError(ContainSubstring("want a *drift.Analysis")))
		}
	})
})
