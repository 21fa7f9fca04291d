package spec_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("a live suite in shards", func() {
	const first, second, merge = "LABSPEC_SHARD=1/2", "LABSPEC_SHARD=2/2", "LABSPEC_SHARD=merge"
	var l *lab
	BeforeEach(func() { l = newLab() })

	It("pays for each case once, and holds only the merged run to its hypotheses", func() {
		const hypothesis = "FIXTURE_FLAW=hypothesis"
		Expect(l.fails(merge)).To(ContainSubstring("has no shard of this design"))
		l.passes(first, hypothesis)
		Expect(l.fails(merge)).To(ContainSubstring("shard 2/2 is missing"))
		Expect(l.fails()).To(ContainSubstring("has paid for some of the same cases"))
		Expect(l.fails("LABSPEC_SHARD=1/3")).To(ContainSubstring("has paid for some of the same cases"))
		l.passes(second, hypothesis)
		l.passes(merge, "LABSPEC_MODEL=")
		Expect(l.fails(merge, hypothesis)).To(ContainSubstring("finds b better"))
		Expect(l.passes()).To(ContainSubstring("nothing was sent"))
		Expect(l.received()).To(Equal(liveJobs))
		Expect(l.runs()).To(HaveLen(3))
	})

	It("merges the run that completed a shard in place of that shard", func() {
		slow.Only(GinkgoT())
		l.refuse(5, 400)
		l.passes(first)
		l.passes(append(printed(l.passes(second, "-ginkgo.v")), second)...)
		l.passes(merge)
		Expect(l.runs()).To(ContainElement(And(HaveField("Blocks.Complete", 3), HaveField("Reused", 1))))
		Expect(l.received()).To(Equal(liveJobs + 1))
	})

	It("does not take an earlier merger for that of a shard which went on", func() {
		slow.Only(GinkgoT())
		l.refuse(1, 401)
		l.fails(first)
		l.passes(second)
		Expect(l.fails(merge)).To(ContainSubstring("stopped as unauthorized"))
		l.passes(first, "LABSPEC_RESUME=1")
		Expect(l.fails(merge)).To(ContainSubstring("move it away, and merge again"))
	})
})
