package analysis_test

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("a comparison", func() {
	small := quiz(1, oneSize, "a", "b")

	It("gives the second run minus the first, over the blocks complete in both", func() {
		exp := quiz(10, oneSize, "a", "b")
		first := run(exp, fakes.Script(fakes.Status(500)).Then(fakes.Always("yes")))
		second := run(exp, replying(func(q question) harness.Reply {
			if q.number == 9 {
				return fakes.Status(500)
			}
			return fakes.Say(map[string]string{"a": "yes", "b": "no"}[q.condition])
		}))
		comparison, err := analysis.Compare(first, second)
		Expect(err).NotTo(HaveOccurred())
		Expect(comparison.Paired).To(Equal(8))
		Expect(comparison.Contrasts).To(HaveExactElements(
			And(HaveField("Condition", "a"), HaveField("Difference", near(0)), HaveField("Conclusion", analysis.Inconclusive)),
			And(HaveField("Condition", "b"), HaveField("A", first), HaveField("Cases", 8), HaveField("Difference", near(-1)), HaveField("HolmP", near(4.0/256)), HaveField("Conclusion", analysis.Lower)),
		))
		Expect(comparison.Warnings).To(And(warnOf("simulated"), warnOf("incomplete_blocks", "2 of 10"), warnOf("ceiling", "under a,"), Not(warnOf("same_run"))))
	})

	It("says so when both folders hold the same run", func() {
		dir := run(small, fakes.Always("yes"))
		Expect(analysis.Compare(dir, dir)).To(HaveField("Warnings", And(warnOf("same_run"), warnOf("few_cases"))))
	})

	It("refuses different designs, and shows the settings and the material that differ", func() {
		other := quiz(2, []int{11}, "a", "b")
		other.Design.Protocol.MaxTokens = 7
		_, err := analysis.Compare(run(small, fakes.Always("yes")), run(other, fakes.Always("yes")))
		Expect(err).To(MatchError(And(
			ContainSubstring("- protocol.max_tokens: 1024\n  + protocol.max_tokens: 7"),
			ContainSubstring("- blocks: 1\n  + blocks: 2"),
			ContainSubstring("+ jobs.0.messages.0.content: 0 11 a"),
		)))
	})

	It("never mixes simulated with live, even where a server did the simulating", func() {
		live := liveRun(small, "some-model")
		Expect(analysis.Compare(live, run(small, fakes.Always("yes")))).Error().To(MatchError(ContainSubstring("never mixed")))
		Expect(analysis.Compare(live, liveRun(small, evidence.SimulatedModel))).Error().To(MatchError(ContainSubstring("never mixed")))
		Expect(analysis.Compare(live, liveRun(small, "other-model"))).To(HaveField("Simulated", false))
	})

	It("refuses a prepared folder", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "prepared")
		Expect(harness.Prepare(context.Background(), small, dir)).Error().NotTo(HaveOccurred())
		Expect(analysis.Compare(dir, dir)).Error().To(MatchError(ContainSubstring("no responses to compare")))
	})
})
