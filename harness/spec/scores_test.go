package spec_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

var _ = Describe("matchers of named scores", func() {
	// Of ten cases, old is wrong on q0 and new on all. Their lengths are 3 and 10, and missing for q0.
	var dir string
	BeforeEach(func() {
		dir = spec.Simulate(harness.Experiment{
			Design: harness.Design{Experiment: "sizes", Conditions: []string{"old", "new"}, Scores: []harness.Measure{{Name: "right"}, {Name: "length", Max: 10}}},
			Metrics: map[string]harness.Metric{"length": func(_ context.Context, a harness.Answer) (float64, error) {
				if a.Case == "q0" {
					return 0, errors.New("no ruler")
				}
				return float64(len(a.Text)), nil
			}},
			Blocks: func(yield func(harness.Block, error) bool) {
				for i := range 10 {
					block := harness.Block{ID: fmt.Sprint("q", i), Case: harness.Case{ID: fmt.Sprint("q", i)}}
					for _, condition := range []string{"old", "new"} {
						block.Jobs = append(block.Jobs, harness.Job{
							Condition: condition, Messages: []harness.Message{{Role: "user", Content: fmt.Sprint(condition, i)}},
							Scores: map[string]harness.Scoring{"right": {Kind: evidence.ScoreExact, Expected: "yes"}, "length": {Kind: evidence.ScoreMetric, Name: "length"}},
						})
					}
					if !yield(block, nil) {
						return
					}
				}
			},
		}, fakes.Model(func(r harness.Request) string {
			if prompt := r.Messages[0].Content; prompt == "old0" || strings.HasPrefix(prompt, "new") {
				return "I doubt it"
			}
			return "yes"
		}))
	})

	It("take a path, an audited run or an analysis, and audit only the path", func() {
		run, err := audit.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		result, err := analysis.Of(run)
		Expect(err).NotTo(HaveOccurred())
		counts := And(spec.PassAudit(), spec.HaveStopped(evidence.StopCompleted), spec.HaveCompleteBlocks(10))
		all := And(counts, spec.ShowBetter("old", "new"), spec.HaveMean("old", ">", 0.5), spec.PassCase("old", "q9"))
		Expect(dir).To(all)
		Expect(os.Remove(filepath.Join(dir, "manifest.sha256"))).To(Succeed())
		Expect([]any{run, result}).To(HaveEach(all))
		Expect(run.Audit).To(counts)
		Expect(spec.ShowBetter("old", "new").Match(run.Audit)).Error().To(MatchError(ContainSubstring("holds no scores")))

		failed := audit.Folder(dir, audit.Options{})
		Expect(failed).NotTo(spec.PassAudit())
		Expect(spec.HaveCompleteBlocks(10).Match(failed)).Error().To(MatchError(ContainSubstring("fails its audit")))
	})

	It("ask about the primary score unless told another", func() {
		Expect(dir).To(And(
			spec.OnScore("length", And(spec.ShowBetter("new", "old"), spec.ShowAccuracyAbove("new", 5), Not(spec.ShowNoWorse("old", "new", 0.05)), spec.PassCase("new", "q1"))),
			Not(spec.ShowBetter("new", "old"))))
	})

	It("hold a mean against a plain threshold", func() {
		Expect(dir).To(And(spec.HaveMean("old", ">=", 0.9), spec.HaveMean("old", "<=", 0.9), Not(spec.HaveMean("old", "<", 0.9)), spec.OnScore("length", spec.HaveMean("old", "<", 4))))
		Expect(InterceptGomegaFailure(func() { Expect(dir).To(spec.HaveMean("old", ">", 0.9)) })).To(MatchError(ContainSubstring("right under old is 0.9 over 10 cases")))
	})

	It("show the reply and the expected answer of a case that fails", func() {
		Expect(InterceptGomegaFailure(func() { Expect(dir).To(spec.PassCase("old", "q0")) })).To(MatchError(ContainSubstring(`the reply "I doubt it" is incorrect (expected "yes")`)))
	})

	It("never pass on what is missing, even negated", func() {
		for words, matcher := range map[string]OmegaMatcher{
			`no score "tone"`:          spec.OnScore("tone", spec.HaveCompleteBlocks(10)),
			`no case "q10"`:            spec.PassCase("old", "q10"),
			`no condition "older"`:     spec.PassCase("older", "q1"),
			`no condition "newer"`:     spec.HaveMean("newer", "<", 1),
			"no ruler":                 spec.OnScore("length", spec.PassCase("old", "q0")),
			"could be from 2.7 to 3.7": spec.OnScore("length", spec.HaveMean("old", "<=", 3)),
			"does not survive":         spec.OnScore("length", spec.ShowNoWorse("old", "new", 1)),
			"not a comparator":         spec.HaveMean("old", "=>", 0.5),
			"outside the score's":      spec.HaveMean("old", "<", 90),
		} {
			Expect(matcher.Match(dir)).Error().To(MatchError(ContainSubstring(words)))
			Expect(Not(matcher).Match(dir)).Error().To(MatchError(ContainSubstring(words)))
		}
	})
})
