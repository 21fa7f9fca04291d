package spec_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

var _ = Describe("RegressFrom", func() {
	// runOf simulates a model that is right only when it is asked politely.
	runOf := func(cases int, prompt string) string {
		return spec.Simulate(harness.Experiment{
			Design: harness.Design{Experiment: "echo", Conditions: []string{"only"}},
			Blocks: func(yield func(harness.Block, error) bool) {
				for i := range cases {
					job := harness.Job{
						Condition: "only", Messages: []harness.Message{{Role: "user", Content: fmt.Sprint(prompt, " ", i)}},
						Score: harness.Scoring{Kind: evidence.ScoreExact, Expected: "true"},
					}
					if !yield(harness.Block{ID: fmt.Sprint("q", i), Jobs: []harness.Job{job}}, nil) {
						return
					}
				}
			},
		}, fakes.Model(func(r harness.Request) string { return fmt.Sprint(strings.HasPrefix(r.Messages[0].Content, "Please")) }))
	}

	It("holds an edited prompt against an earlier run, and names the cases that broke", func() {
		old, worse := runOf(12, "Please say"), runOf(12, "Say")
		Expect(runOf(12, "Please tell me")).NotTo(spec.RegressFrom(old, 0.03))
		Expect(analysis.Folder(worse)).To(spec.RegressFrom(old, 0.03))
		Expect(InterceptGomegaFailure(func() { Expect(worse).NotTo(spec.RegressFrom(old, 0.03)) })).To(MatchError(And(
			ContainSubstring("q0 broke under only: 1 to 0"), ContainSubstring("and 2 more"), ContainSubstring("--by-case"))))
	})

	It("fails either way when no regression could have shown", func() {
		Expect(spec.RegressFrom(runOf(3, "Please say"), 0.03).Match(runOf(3, "Say"))).Error().To(MatchError(ContainSubstring("could not have failed")))
	})
})
