package report_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// triage has a block for each label, which is expected under a and b. A judge rates each reply's tone,
// and the score named text is the reply's length.
func triage(labels ...string) harness.Experiment {
	exp := quiz("")
	exp.Design.Scores = []harness.Measure{{Name: "label"}, {Name: "tone", Max: 3}, {Name: "text", Max: 100}}
	exp.Metrics = map[string]harness.Metric{"length": func(_ context.Context, a harness.Answer) (float64, error) { return float64(len(a.Text)), nil }}
	exp.Blocks = func(yield func(harness.Block, error) bool) {
		for i, label := range labels {
			id := fmt.Sprint("q", i+1)
			block := harness.Block{ID: id, Case: harness.Case{ID: id}}
			for _, condition := range exp.Design.Conditions {
				block.Jobs = append(block.Jobs, harness.Job{
					Condition: condition, Messages: []harness.Message{{Role: "user", Content: id + " under " + condition}},
					Scores: map[string]harness.Scoring{"label": {Kind: evidence.ScoreExact, Expected: label}, "text": {Kind: evidence.ScoreMetric, Name: "length"}},
				}, harness.Job{
					Name: condition + "-tone", Judges: condition, Role: evidence.RoleJudge, Scores: map[string]harness.Scoring{"tone": {Kind: evidence.ScoreJudge}},
					Messages: []harness.Message{{Role: "user", Parts: []evidence.Part{{Text: "Rate it. "}, {Output: condition, Label: "X"}}}},
				})
			}
			if !yield(block, nil) {
				return
			}
		}
	}
	return exp
}

var _ = Describe("a run with named scores", Ordered, func() {
	var dir string
	BeforeAll(func() {
		say, rate := fakes.Say, func(n int) harness.Reply { return fakes.Say(fmt.Sprintf(`{"score": %d}`, n)) }
		dir = run(triage("cat", "dog", "cat", "dog"), fakes.Script(
			say("cat"), rate(1), say("dog"), rate(3),
			say("dog"), rate(2), say("=fox"), say("No."),
			fakes.Status(429)))
	})
	rows := func(format report.Format, of report.Rows) []string {
		GinkgoHelper()
		opened, err := audit.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		var out strings.Builder
		Expect(report.WriteRows(&out, opened, format, of)).To(Succeed())
		Expect(report.WriteRows(io.Discard, opened, report.HTML, of)).To(MatchError(ContainSubstring("use jsonl or csv")))
		return strings.Split(strings.TrimSpace(out.String()), "\n")
	}

	It("shows people each score's gaps, means and contrasts, and which one concludes", func() {
		for _, format := range forPeople {
			Expect(written(dir, format)).To(inOrder("Outcomes: label", "3.500", "Planned contrasts: label", "other scores", "2.000", "0.500",
				"Only label, the primary score", "Confusion: label", `No tone in 1 trial \(q2\)`, "gave no rating"), "%s", format)
		}
		Expect(written(dir, report.Text)).To(And(MatchRegexp(`tone +0 to 3 +b +3.000 +0.620 to 3.000 +1 +3\n`), MatchRegexp(`b +dog +0 +0 +1 +0\n`)))
	})

	It("lists them in JSON, as it does a run's single score", func() {
		type listed struct {
			Name    string
			Primary bool
			Means   map[string]float64
		}
		scores := func(dir string) (list []listed) {
			Expect(json.Unmarshal(members(written(dir, report.JSON))["scores"], &list, json.MatchCaseInsensitiveNames(true))).To(Succeed())
			return list
		}
		Expect(scores(dir)).To(Equal([]listed{
			{"label", true, map[string]float64{"a": 1, "b": 0}}, {"tone", false, map[string]float64{"a": 1, "b": 3}}, {"text", false, map[string]float64{"a": 3, "b": 3.5}},
		}))
		Expect(scores(run(quiz("", "q1"), fakes.Always("yes")))).To(Equal([]listed{{"score", true, map[string]float64{"a": 1, "b": 1}}}))
	})

	It("has a row for each job with a condition, whether or not it ran", func() {
		Expect(rows(report.JSONL, report.Jobs)[3]).To(MatchJSON(`{"block": "q2", "case": "q2", "condition": "b", "text": "=fox", "calls": 1,
			"scores": {"label": 0, "tone": null, "text": 4}, "ending": "finished", "expected": "dog", "simulated": true,
			"cost": null, "reused_calls": 0, "doubt": null}`))
		Expect(rows(report.CSV, report.Jobs)).To(Equal([]string{
			"block,case,condition,text,calls,scores.label,scores.tone,scores.text,ending,expected,simulated,cost,reused_calls,doubt",
			"q1,q1,a,cat,1,1,1,3,finished,cat,true,,0,", "q1,q1,b,dog,1,0,3,3,finished,cat,true,,0,",
			"q2,q2,a,dog,1,1,2,3,finished,dog,true,,0,", "q2,q2,b,'=fox,1,0,,4,finished,dog,true,,0,",
			"q3,q3,a,,1,,,,failed,cat,true,,0,", "q3,q3,b,,0,,,,not_run,cat,true,,0,",
			"q4,q4,a,,0,,,,not_run,dog,true,,0,", "q4,q4,b,,0,,,,not_run,dog,true,,0,",
		}))
	})

	It("gives an attempt the outcome of the primary score, or of the judge", func() {
		var outcomes []string
		for _, row := range rows(report.JSONL, report.Attempts) {
			outcomes = append(outcomes, strings.Trim(string(members(row)["outcome"]), `"`))
		}
		Expect(outcomes).To(Equal([]string{"correct", "rated", "incorrect", "rated", "correct", "rated", "incorrect", "format_error", "null"}))
	})

	It("puts the marks on the page, and the reply in its judge's prompt", func() {
		page := written(dir, report.HTML)
		Expect(page).To(ContainSubstring(`[{"value":0,"outcome":"incorrect"},{"outcome":"format_error"},{"value":4}]`))
		Expect(blocksIn(page)[1].judgePrompt(1)).To(inOrder("Rate it.", "\n=fox\n"))
	})

	It("is compared score by score", func() {
		var out strings.Builder
		Expect(writeCompared(&out, dir, dir, report.CSV)).To(Succeed())
		Expect(out.String()).To(inOrder(",label,true\n", ",label,true\n", ",1,3,3,0,", ",tone,false\n", ",text,false\n"))
	})

	It("gives a terminal only the commonest confusions of many labels", func() {
		labels := numbered(11)
		large := run(triage(append(labels, labels...)...), fakes.Always("q3"))
		Expect(written(large, report.Text)).To(MatchRegexp(`Commonest confusions: label\n.*\n +a +q1 +q3 +2\n`))
		Expect(written(large, report.Markdown)).To(ContainSubstring("| condition | expected | q1 | q10 |"))
	})
})
