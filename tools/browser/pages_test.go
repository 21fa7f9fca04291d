//go:build browser

package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/workspace"
)

func id(n int) string { return fmt.Sprintf("gsm8k-test-arithmetic-word-problem-%04d", n) }

func upTo(last int) (numbers []int) {
	for n := range last {
		numbers = append(numbers, n+1)
	}
	return numbers
}

// sums asks for each number under the conditions plain and terse, after the given material.
func sums(material string, numbers []int) harness.Experiment {
	instructions := map[string]string{"plain": "Answer.", "terse": "Be brief."}
	return harness.Experiment{
		Design: harness.Design{Experiment: "sums", Conditions: []string{"plain", "terse"}, Analysis: harness.Analysis{Contrasts: []harness.Contrast{{A: "plain", B: "terse"}}}},
		Blocks: func(yield func(harness.Block, error) bool) {
			for _, n := range numbers {
				block := harness.Block{ID: id(n), Case: harness.Case{ID: id(n), Expected: fmt.Sprint(1000 + n)}}
				for _, condition := range []string{"plain", "terse"} {
					block.Jobs = append(block.Jobs, harness.Job{
						Condition: condition, Score: harness.Scoring{Kind: evidence.ScoreRegexp, Pattern: fmt.Sprintf(`\b%d\b`, 1000+n)},
						Messages: []harness.Message{
							{Role: "system", Content: instructions[condition]},
							{Role: "user", Content: fmt.Sprintf("%sWhat is %d plus 1000?", material, n)},
						},
					})
				}
				if !yield(block, nil) {
					return
				}
			}
		},
	}
}

// fourWays has each condition of sums twice.
func fourWays(cases int) harness.Experiment {
	exp := sums("", upTo(cases))
	exp.Design.Conditions = append(exp.Design.Conditions, "plain2", "terse2")
	blocks := exp.Blocks
	exp.Blocks = func(yield func(harness.Block, error) bool) {
		for block, err := range blocks {
			for _, job := range block.Jobs {
				job.Condition += "2"
				block.Jobs = append(block.Jobs, job)
			}
			if !yield(block, err) {
				return
			}
		}
	}
	return exp
}

// failing is wrong under plain at each multiple of one number, and under terse at each of the other.
func failing(plain, terse int) fakes.Model {
	return func(request harness.Request) string {
		var n int
		_, question, _ := strings.Cut(request.Messages[1].Content, "What is ")
		_, _ = fmt.Sscan(question, &n)
		if every := map[string]int{"Answer.": plain, "Be brief.": terse}[request.Messages[0].Content]; n%every == 0 {
			return "Perhaps seven."
		}
		return fmt.Sprintf("It is %d.", 1000+n)
	}
}

type files struct {
	harness.Environment
	diff string
}

func (f files) State(context.Context) (string, error) { return f.diff, nil }

func (files) Close() error { return nil }

// refunds has one case. Under trimmed, the model forgets the order and refunds another.
func refunds() (harness.Experiment, harness.Transport) {
	const gold = `[{"name": "refund", "arguments": {"order": "A1", "reason": "late"}}]`
	const diff = "diff --git a/orders.txt b/orders.txt\n--- a/orders.txt\n+++ b/orders.txt\n@@ -1,2 +1,2 @@\n B2 paid\n-A1 paid\n+A1 refunded\n"
	block := harness.Block{ID: "late-parcel"}
	for _, condition := range []string{"full", "trimmed"} {
		episode := &harness.Episode{
			Tools: []harness.Tool{{Name: "refund", Writes: true, Returns: new("Refunded.")}}, Environment: &evidence.PlannedEnvironment{Name: "files"},
			Followups: []string{"It is late, and I have waited for three whole weeks now. Please refund it."},
		}
		if condition == "trimmed" {
			episode.Context = evidence.ContextPolicy{Policy: evidence.PolicyDropOldest, Chars: 85}
		}
		block.Jobs = append(block.Jobs, harness.Job{
			Condition: condition, Episode: episode, Messages: []harness.Message{{Role: "user", Content: "My order is A1."}},
			Scores: map[string]harness.Scoring{"calls": {Kind: evidence.ScoreToolCalls, Expected: gold}, "drift": {Kind: evidence.ScoreDrift, Expected: gold}},
		})
	}
	exp := harness.Experiment{
		Design: harness.Design{Experiment: "refunds", Conditions: []string{"full", "trimmed"}, Scores: []harness.Measure{{Name: "calls"}, {Name: "drift"}}},
		Blocks: func(yield func(harness.Block, error) bool) { yield(block, nil) },
		Environments: map[string]harness.OpenEnvironment{
			"files": func(context.Context, json.RawMessage) (harness.Environment, error) { return files{diff: diff}, nil },
		},
	}
	var replies []harness.Reply
	for _, order := range []string{"A1", "B2"} {
		call := fakes.Call("refund", `{"order": "`+order+`", "reason": "late"}`)
		call.Usage = evidence.Usage{Input: new(int64(1000)), Output: new(int64(100))}
		replies = append(replies, fakes.Say("Noted."), call, fakes.Say("Done."))
	}
	return exp, fakes.Script(replies...)
}

// repairs has the scores, notes and diffs of a workspace. Its tests fail in the second job.
func repairs() (harness.Experiment, harness.Transport) {
	const diff = "diff --git a/a.png b/a.png\nBinary files a/a.png and b/a.png differ\n" +
		"diff --git a/b.txt b/b.txt\nFiles a/b.txt and b/b.txt differ in too many lines to show\n" +
		"[cut off at 1 MiB: the changes to 2 files are not shown]\n"
	exp := oneCase("", func(block *harness.Block) {
		for i := range block.Jobs {
			block.Jobs[i].Episode = &harness.Episode{Environment: &evidence.PlannedEnvironment{Name: "files"}}
			block.Jobs[i].Score = workspace.Command("make", "test")
		}
	})
	exp.Environments = map[string]harness.OpenEnvironment{
		"files": func(context.Context, json.RawMessage) (harness.Environment, error) { return files{diff: diff}, nil },
	}
	exp.Metrics = map[string]harness.Metric{workspace.Name: func(_ context.Context, answer harness.Answer) (float64, error) {
		if strings.Contains(answer.Text, "111111") {
			return 1, nil
		}
		answer.Note(strings.Repeat("--- FAIL\n", 30) + "[exit status 1]")
		return 0, nil
	}}
	return exp, fakes.Script(fakes.Say("I edited /tmp/labspec-111111/a.go"), fakes.Say("I edited /tmp/labspec-2222222/a.go"))
}

func simulate(exp harness.Experiment, model harness.Transport, dir string) error {
	exp.Prices = map[string]evidence.Price{evidence.SimulatedModel: {Input: 2, Output: 10}}
	_, err := harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(model), Clock: fakes.NewClock()})
	return err
}

func run(exp harness.Experiment, model harness.Transport) string {
	GinkgoHelper()
	dir := filepath.Join(GinkgoT().TempDir(), "run")
	Expect(simulate(exp, model, dir)).To(Succeed())
	return dir
}

func saved(page string) string {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "report.html")
	Expect(os.WriteFile(file, []byte(page), 0o644)).To(Succeed())
	return file
}

func pageOf(dir string) string {
	GinkgoHelper()
	var page strings.Builder
	Expect(report.Write(&page, dir, report.HTML)).To(Succeed())
	return saved(page.String())
}

func comparisonOf(dirs ...string) string {
	GinkgoHelper()
	var runs []*audit.Run
	for _, dir := range dirs {
		opened, err := audit.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		runs = append(runs, opened)
	}
	comparison, err := analysis.CompareRuns(runs[0], runs[1], analysis.CompareOptions{ByCase: true})
	Expect(err).NotTo(HaveOccurred())
	var page strings.Builder
	Expect(report.WriteComparison(&page, comparison, report.HTML)).To(Succeed())
	return saved(page.String())
}
