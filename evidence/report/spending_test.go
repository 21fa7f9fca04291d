package report_test

import (
	"context"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("the report of a run that reuses another", func() {
	var first, second string
	BeforeEach(func() {
		billed := fakes.Say("yes")
		billed.Usage = evidence.Usage{Input: new(int64(1000)), Output: new(int64(100))}
		first, second = run(quiz("", "q1"), fakes.Script(billed, fakes.Status(500))), filepath.Join(GinkgoT().TempDir(), "second")
		exp, opts := quiz("", "q1", "q2"), simulate(fakes.Script(billed, fakes.Say("no usage"), billed))
		exp.Prices, opts.Reuse = map[string]harness.Price{evidence.SimulatedModel: {Input: 2, Output: 8}}, []string{first}
		Expect(harness.Run(context.Background(), exp, second, opts)).Error().NotTo(HaveOccurred())
	})

	It("says what was reused and what was paid, where the source's says nothing of either", func() {
		for _, format := range forPeople {
			Expect(written(second, format)).To(inOrder("Cost and latency", "Cost: unknown", `0\.005600`, "per trial", "Replies reused", "1 from ", "Blocks that span runs: q1"), "%s", format)
			Expect(written(first, format)).NotTo(MatchRegexp("reused|Cost|Latency"), "%s", format)
		}
	})

	It("gives a reused attempt no cost and no latency, and one without usage an unknown cost", func() {
		rows := strings.Split(written(second, report.JSONL), "\n")
		Expect(rows[0]).To(inOrder(`"latency_ms":null`, `"cost":0,"reused":true`))
		Expect(rows[1]).To(inOrder(`"latency_ms":0`, `"cost":0.0028,"reused":false`))
		Expect(rows[2]).To(ContainSubstring(`"cost":null,"reused":false`))
	})

	It("gives each job its cost", func() {
		opened, err := audit.Open(second)
		Expect(err).NotTo(HaveOccurred())
		var out strings.Builder
		Expect(report.WriteRows(&out, opened, report.CSV, report.Jobs)).To(Succeed())
		Expect(out.String()).To(inOrder(
			",cost,reused_calls,doubt\n", "true,0,1,\n", "true,0.0028,0,\n", "true,,0,\n", "true,0.0028,0,\n"))
	})
})
