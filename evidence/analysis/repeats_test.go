package analysis_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("pass^k and pass@k", func() {
	It("take the blocks of a case in one group as its trials", func() {
		exp := changed(quiz(2, []int{10, 10, 10, 90, 90, 90}, "a"), func(number int, block *harness.Block) { block.ID = fmt.Sprint(number) })
		yes, no := fakes.Say("yes"), fakes.Say("no")
		list := analysed(run(exp, fakes.Script(yes, yes, yes, no, no, no, yes, yes, no, yes, no, fakes.Status(500)))).Scores[0].PassK
		var got []string
		for _, p := range list {
			got = append(got, fmt.Sprintf("%s k=%d n=%d %.3f %.3f", p.Group, p.K, p.Cases, p.All.Rate, p.Any.Rate))
		}
		Expect(got).To(Equal([]string{
			" k=1 n=2 0.542 0.542", " k=2 n=2 0.333 0.750", " k=3 n=2 0.250 0.750",
			"10 bytes k=1 n=2 0.833 0.833", "10 bytes k=2 n=2 0.667 1.000", "10 bytes k=3 n=2 0.500 1.000",
			"90 bytes k=1 n=2 0.250 0.250", "90 bytes k=2 n=2 0.000 0.500", "90 bytes k=3 n=1 0.000 0.000",
		}))
		low, high := stats.Wilson(0.5, 2, 0.05)
		Expect([]float64{list[5].All.Low, list[5].All.High}).To(HaveExactElements(near(low), near(high)))
	})

	It("are left out where a case's blocks all differ in a factor", func() {
		Expect(analysed(run(quiz(2, []int{10, 90}, "a"), fakes.Always("yes"))).Scores[0].PassK).To(BeEmpty())
	})
})
