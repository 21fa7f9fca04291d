package spec_test

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

func drilled(name string, facts int, protocol harness.Protocol) harness.Experiment {
	exp := position.New(position.Config{Facts: make(position.Facts, facts), Lengths: []int{2}, Protocol: protocol})
	exp.Design.Experiment, exp.Origin.Dir = name, filepath.Join("testdata", "drills", name)
	return exp
}

// The drill works out what to expect from each protocol.
var (
	_ = spec.Offline(drilled("retrying", 2, harness.Protocol{
		Pause: new(harness.Duration(time.Second)), Retries: &harness.Retries{On: []string{"429", "5xx"}, PerJob: 2}}))
	_ = spec.Offline(drilled("tight", 2, harness.Protocol{
		Concurrency: 3, MaxFailures: 4, Budget: 8, TokenBudget: 5, Retries: &harness.Retries{On: []string{"500"}, PerJob: 3}}))
)

var _ = Describe("the matchers of plans and runs", func() {
	exp := drilled("matched", 2, harness.Protocol{})

	It("say how a run ended when that is not as expected", func() {
		dir := spec.Simulate(exp, fakes.Script(fakes.Status(429)))
		Expect(dir).To(And(spec.PassAudit(), spec.HaveStopped(evidence.StopRateLimited), spec.HaveCompleteBlocks(0)))
		Expect(InterceptGomegaFailure(func() { Expect(dir).To(spec.HaveCompleteBlocks(2)) })).To(MatchError(dir +
			": matched stopped as rate_limited after 1 attempts for 8 jobs, with 0 complete blocks, 1 incomplete and 1 not started, want a run that has 2 complete blocks"))
	})

	It("list the problems of a damaged run, and say nothing else of it", func() {
		dir := spec.Simulate(exp, fakes.Simulated())
		Expect(os.Remove(filepath.Join(dir, "cases.jsonl"))).To(Succeed())
		Expect(InterceptGomegaFailure(func() { Expect(dir).To(spec.PassAudit()) })).To(MatchError(ContainSubstring("cases.jsonl: file does not exist")))
		Expect(spec.HaveStopped(evidence.StopBudget).Match(dir)).Error().To(HaveOccurred())
	})

	It("name the block, the condition and the line that differs", func() {
		Expect(InterceptGomegaFailure(func() { Expect(spec.Plan(exp)).To(spec.HaveSameLines("end", "absent")) })).To(MatchError(ContainSubstring(
			`block 1 (F1, 2 lines), condition absent: the line "The records office is open on weekdays from nine to five." occurs 1 times, want 0 as in end`)))
	})

	It("pass on no empty input, negated or not", func() {
		Expect(spec.HaveSameLines("a", "b").Match([]harness.Block{})).Error().To(MatchError(ContainSubstring("no blocks")))
		Expect(spec.PassAudit().Match(GinkgoT().TempDir())).Error().To(MatchError(evidence.ErrNotEvidence))
		Expect(spec.PassAudit().Match(7)).Error().To(MatchError("this matcher takes a string, and was given a int"))
	})
})
