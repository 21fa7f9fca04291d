package paired_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/internal/paired"
	"github.com/labspec/labspec/evidence/stats"
)

var _ = Describe("Tango's interval", func() {
	wilson, _ := stats.Wilson(1, 10, 0.05)

	DescribeTable("has its worked values", func(gains, losses, cases int, wantLow, wantHigh float64) {
		low, high := paired.Tango(gains, losses, cases, 0.05)
		Expect([]float64{low, high}).To(HaveExactElements(BeNumerically("~", wantLow, 1e-6), BeNumerically("~", wantHigh, 1e-6)))
	},
		Entry("which Fagerland, Lydersen and Laake (2014) give as -0.517 to -0.026", 1, 7, 21, -0.517232, -0.026003),
		Entry("without a disagreement", 0, 0, 73, -0.049992, 0.049992),
		// All gains leave no room for a tie, so the bound is Wilson's for a gain against a loss.
		Entry("with nothing but gains", 10, 0, 10, 2*wilson-1, 1.0),
		Entry("without cases", 0, 0, 0, -1.0, 1.0),
	)
})
