package analysis_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("a job's cost", func() {
	costs := func(exp harness.Experiment, replies ...harness.Reply) (list []*float64) {
		GinkgoHelper()
		opened, err := audit.Open(run(exp, fakes.Script(replies...)))
		Expect(err).NotTo(HaveOccurred())
		reader := analysis.NewJobReader(opened)
		for block, err := range opened.BlockRuns() {
			Expect(err).NotTo(HaveOccurred())
			for _, job := range reader.Jobs(block) {
				list = append(list, job.Cost)
			}
		}
		return list
	}
	billed := costing(1000, 100, done)

	It("is unknown without prices, or without the usage of one of its calls", func() {
		Expect(costs(errands(1, nil), billed, billed)).To(HaveExactElements(BeNil(), BeNil()))
		Expect(costs(priced(errands(1, nil)), billed, save, billed)).To(HaveExactElements(near(0.0028), BeNil()))
	})

	It("is unknown for an agent that made no call through the run, and 0 for a job that was not started", func() {
		exp := priced(errands(2, func(e *harness.Episode) { e.Agent, e.Tools = "own", nil }))
		exp.Agents = map[string]harness.Agent{"own": func(context.Context, harness.Task, harness.Model) (string, error) { return "Done.", nil }}
		Expect(costs(exp, billed, fakes.Status(401))).To(HaveExactElements(near(0.0028), BeNil(), near(0), near(0)))
	})
})
