package analysis_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func opened(dir string) *audit.Run {
	GinkgoHelper()
	run, err := audit.Open(dir)
	Expect(err).NotTo(HaveOccurred())
	return run
}

// judgedQuiz runs a quiz whose replies are their cases' numbers and their conditions' places. Its
// judge rates them from 0 to 1, and fails where rating is negative.
func judgedQuiz(cases int, sizes []int, rating func(number, condition int) float64) *audit.Run {
	GinkgoHelper()
	exp := changed(quiz(cases, sizes, "first", "second"), func(_ int, block *harness.Block) {
		for i, job := range block.Jobs {
			block.Jobs[i].Score = harness.Scoring{}
			block.Jobs = append(block.Jobs, harness.Job{
				Name: job.Condition + "-tone", Judges: job.Condition, Role: evidence.RoleJudge, Scores: map[string]harness.Scoring{"tone": {Kind: evidence.ScoreJudge}},
				Messages: []harness.Message{{Role: "system", Content: "Is it kind?"}, {Role: "user", Parts: []evidence.Part{{Text: "About " + block.Case.ID}, {Output: job.Condition, Label: "X"}}}},
			})
		}
	})
	exp.Design.Scores, exp.Design.Protocol.Concurrency = []harness.Measure{{Name: "tone"}}, 16
	return opened(run(exp, responder(func(r harness.Request) harness.Reply {
		if r.Role != evidence.RoleJudge {
			var q question
			_, _ = fmt.Sscan(r.Messages[0].Content, &q.number, &q.size, &q.condition)
			return fakes.Say(fmt.Sprint("item ", 2*q.number+slices.Index([]string{"first", "second"}, q.condition)))
		}
		if value := rating(itemIn(r.Messages[1].Content)); value >= 0 {
			return fakes.Say(fmt.Sprintf(`{"score": %g}`, value))
		}
		return fakes.Say("I would rather not.")
	})))
}

func itemIn(reply string) (number, condition int) {
	_, _ = fmt.Sscan(itemNumber.FindStringSubmatch(reply)[1], &number)
	return number / 2, number % 2
}

func draw(run *audit.Run, cases int) *analysis.Sheet {
	GinkgoHelper()
	sheet, err := analysis.DrawSheet(run, "", cases)
	Expect(err).NotTo(HaveOccurred())
	return sheet
}

// fill leaves a cell empty where label is negative.
func fill(sheet *analysis.Sheet, label func(row analysis.SheetRow, column string) float64) analysis.FilledSheet {
	labels := analysis.FilledSheet{Name: "sheet.csv"}
	for i, row := range sheet.Rows {
		labels.Rows = append(labels.Rows, analysis.FilledRow{ID: row.ID, Line: i + 2, Rating: func(column string) (*float64, error) {
			if value := label(row, column); value >= 0 {
				return &value, nil
			}
			return nil, nil
		}})
	}
	return labels
}

func labelled(run *audit.Run, cases int, label func(row analysis.SheetRow, column string) float64) *analysis.Result {
	GinkgoHelper()
	result, err := analysis.WithLabels(run, fill(draw(run, cases), label))
	Expect(err).NotTo(HaveOccurred())
	return result
}

var _ = Describe("labels of checks", func() {
	It("are asked for where an llm-rubric decides, and correct the whole score", func() {
		// A third of the cases have no rubric, and in another third the first reply fails a check of its own.
		exp := changed(quiz(60, oneSize, "first", "second"), func(_ int, block *harness.Block) {
			var number int
			_, _ = fmt.Sscanf(block.Case.ID, "q%d", &number)
			for i, job := range block.Jobs {
				block.Jobs[i].Score = harness.Scoring{}
				if number%3 == 0 {
					block.Jobs[i].Scores = map[string]harness.Scoring{"ok": {Kind: evidence.ScoreChecks, Expected: "contains: item"}}
					continue
				}
				checks := []string{`["llm-rubric: is kind"]`, `["llm-rubric: is kind", "contains: second"]`}[number%3-1]
				block.Jobs = append(block.Jobs, harness.Job{
					Name: job.Condition + "-ok", Judges: job.Condition, Role: evidence.RoleJudge,
					Scores:   map[string]harness.Scoring{"ok": {Kind: score.JudgedChecks, Expected: checks}},
					Messages: []harness.Message{{Role: "user", Parts: []evidence.Part{{Text: "Is it kind?"}, {Output: job.Condition, Label: "X"}}}},
				})
			}
		})
		exp.Design.Scores = []harness.Measure{{Name: "ok"}}
		checked := opened(run(exp, responder(func(r harness.Request) harness.Reply {
			if r.Role == evidence.RoleJudge {
				return fakes.Say(`{"score": 1}`)
			}
			return fakes.Say("item " + r.Messages[0].Content)
		})))
		sheet := draw(checked, 100)
		Expect(sheet).To(And(HaveField("Cases", 40), HaveField("Rows", HaveLen(60))))

		result := labelled(checked, 100, func(analysis.SheetRow, string) float64 { return 0 })
		Expect(result.Labels).To(And(HaveField("Replies", 60), HaveField("Share", HaveValue(BeZero()))))
		Expect(result.Labels.Means).To(HaveEach(And(
			HaveField("Skipped", 0), HaveField("Estimate", HaveValue(BeNumerically("~", 1.0/3, 0.04))))))

		// They agree only where both replies were judged, and not on the ties of the cases without a rubric.
		Expect(result.Labels.Contrasts[0].Share).To(HaveValue(Equal(0.5)))

		_, err := analysis.WithLabels(checked, fill(sheet, func(analysis.SheetRow, string) float64 { return 0.5 }))
		Expect(err).To(MatchError(ContainSubstring("Enter 1 if")))
	})
})

var _ = Describe("labels", Ordered, func() {
	favouringSecond := func(_, condition int) float64 { return float64(condition) }
	likeTheJudge := func(row analysis.SheetRow, _ string) float64 { return favouringSecond(itemIn(row.Reply)) }
	about := func(value float64) OmegaMatcher { return HaveValue(BeNumerically("~", value, 1e-6)) }
	var small *audit.Run
	BeforeAll(func() { small = judgedQuiz(12, []int{10, 20}, favouringSecond) })

	It("give the worked correction, from the run to the result", func() {
		// The judge is part of the target and not of the design, so a run with any judge has this draw.
		place := map[int]int{}
		for _, row := range draw(judgedQuiz(100, oneSize, favouringSecond), 100).Rows {
			number, _ := itemIn(row.Reply)
			place[number] = row.Case - 1
		}
		rating := func(differences []float64) func(number, condition int) float64 {
			return func(number, condition int) float64 { return max(0, differences[place[number]]*float64(2*condition-1)) }
		}
		judged := slices.Concat([]float64{1, 1, 1, -1, 1, 0, 1, 1, 1, 0}, all(-1, 10), all(0, 20), all(1, 60))
		result := labelled(judgedQuiz(100, oneSize, rating(judged)), 10, func(row analysis.SheetRow, _ string) float64 {
			return rating([]float64{1, 1, 0, -1, 1, 0, 1, 0, 1, -1})(itemIn(row.Reply))
		})
		Expect(result.Labels.Contrasts).To(HaveExactElements(And(
			HaveField("Lambda", about(0.891509)), HaveField("Estimate", about(0.260377)), HaveField("Low", about(-0.239474)), HaveField("High", about(0.760229)),
			HaveField("Judge", about(0.56)), HaveField("Labels", about(0.3)), HaveField("Share", about(0.7)), HaveField("Kappa", about(0.27/0.57)),
			HaveField("Conclusion", marks.Inconclusive))))
		Expect(result.Labels).To(And(HaveField("Replies", 20), HaveField("Share", about(0.85)), HaveField("Bias", about(0.05))))
		Expect(result.Contrasts[0].Conclusion).To(Equal(marks.Higher))
		Expect(result.Conclusion).To(ContainSubstring("Corrected for the judge's bias, second is not shown to differ from first (+0.26"))
	})

	It("are drawn blind, one block for a case, and a larger sample starts with a smaller one", func() {
		sheet := draw(small, 50)
		Expect(sheet).To(And(HaveField("Cases", 12), HaveField("Rows", HaveLen(24)), HaveField("Warnings", ConsistOf(HaveField("Code", "simulated")))))
		Expect(draw(small, 7).Rows).To(Equal(sheet.Rows[:14]))
		Expect(fmt.Sprint(*sheet)).NotTo(MatchRegexp("first|second"))
		var numbers, leading []int
		for pair := range slices.Chunk(sheet.Rows, 2) {
			number, condition := itemIn(pair[0].Reply)
			numbers, leading = append(numbers, number), append(leading, condition)
			Expect(pair).To(HaveEach(And(HaveField("Material", fmt.Sprint("About q", number)), HaveField("Asks", "Rate from 0 to 1.\n\nIs it kind?"))))
		}
		Expect(slices.IsSorted(numbers)).To(BeFalse())
		Expect(leading).To(ContainElements(0, 1))
	})

	It("may stop early, but a conclusion must survive the cases that were skipped", func() {
		without := func(skip func(place int) bool) *analysis.Result {
			return labelled(small, 12, func(row analysis.SheetRow, column string) float64 {
				if skip(row.Case) {
					return -1
				}
				return likeTheJudge(row, column)
			})
		}
		stopped, choosy := without(func(place int) bool { return place > 8 }), without(func(place int) bool { return place <= 4 })
		Expect(stopped.Labels.Contrasts).To(HaveExactElements(And(HaveField("Labelled", 8), HaveField("Conclusion", marks.Higher))))
		Expect(stopped.Warnings).NotTo(warnOf("skipped_labels"))
		Expect(choosy.Labels.Contrasts).To(HaveExactElements(And(HaveField("Skipped", 4), HaveField("Conclusion", marks.Inconclusive), HaveField("SurvivesMissing", HaveValue(BeFalse())))))
		Expect(choosy.Warnings).To(warnOf("skipped_labels", "4 cases"))
		Expect(without(func(place int) bool { return place > 2 }).Labels.Contrasts[0].Conclusion).To(Equal(marks.TooFewCases))
	})

	It("conclude nothing that the judge's refusals could undo", func() {
		refusing := judgedQuiz(16, oneSize, func(number, condition int) float64 {
			if number >= 8 && condition == 1 {
				return -1
			}
			return favouringSecond(number, condition)
		})
		Expect(labelled(refusing, 16, likeTheJudge).Labels.Contrasts).To(HaveExactElements(And(
			HaveField("Cases", 8), HaveField("Low", HaveValue(BeNumerically(">", 0))), HaveField("Conclusion", marks.Inconclusive))))
	})

	It("rate every dimension of a rubric, and are held against the judge in both orders", func() {
		judged := opened(trial{old: all(1, 8), new: all(2, 8), bias: 1}.run())
		Expect(draw(judged, 8).Columns).To(Equal([]string{"label_d1", "label_d2"}))
		result := labelled(judged, 8, func(row analysis.SheetRow, column string) float64 {
			return map[string]float64{"score=1 label_d1": 1, "score=2 label_d1": 2, "score=1 label_d2": 3, "score=2 label_d2": 0}[row.Reply+" "+column]
		})
		Expect(result.Labels.Dimensions).To(HaveExactElements(And(HaveField("Share", near(0.5)), HaveField("Bias", near(0.5))), HaveField("Share", near(0))))
		Expect(result.Labels.Contrasts).To(HaveExactElements(And(HaveField("Judge", near(1)), HaveField("Estimate", near(-1)), HaveField("Correlation", BeNil()))))

		halfDone := fill(draw(judged, 8), func(_ analysis.SheetRow, column string) float64 { return map[string]float64{"label_d2": -1}[column] })
		Expect(analysis.WithLabels(judged, halfDone)).Error().To(MatchError(ContainSubstring("no rating in label_d2")))
	})

	It("are given for an episode's dialogue, without its opening messages", func() {
		exp := changed(errands(1, nil), func(number int, block *harness.Block) {
			withToneJudges(number, block)
			for _, judge := range block.Jobs[2:] {
				judge.Messages[1].Parts[0].Transcript = true
			}
		})
		exp.Design.Scores = append(exp.Design.Scores, tone)
		rating := fakes.Say(`{"score": 1}`)
		sheet := draw(opened(run(exp, fakes.Script(save, done, done, rating, rating))), 1)
		Expect(sheet.Rows).To(ConsistOf(HaveField("Reply", "[assistant] calls save {}\n\n[tool] saved\n\n[assistant] Done."), HaveField("Reply", "[assistant] Done.")))
		// These judges are told which condition they rate.
		Expect(sheet.Warnings).To(And(warnOf("not_blind"), warnOf("few_labels")))
	})

	It("are refused where they are not this run's, or not on its scale", func() {
		refusal := func(edit func(*analysis.FilledSheet)) error {
			labels := fill(draw(small, 6), likeTheJudge)
			edit(&labels)
			_, err := analysis.WithLabels(small, labels)
			return err
		}
		always := func(value float64) analysis.FilledSheet {
			return fill(draw(small, 6), func(analysis.SheetRow, string) float64 { return value })
		}
		Expect(refusal(func(l *analysis.FilledSheet) { l.Rows = append(l.Rows, l.Rows[0]) })).To(Succeed())
		Expect(refusal(func(l *analysis.FilledSheet) { l.Rows = append(l.Rows, always(0.5).Rows[0]) })).To(MatchError(ContainSubstring("another label")))
		Expect(refusal(func(l *analysis.FilledSheet) { l.Rows[3].ID += "x" })).To(MatchError(MatchRegexp(`^sheet.csv, line 5 .* no such reply`)))
		Expect(refusal(func(l *analysis.FilledSheet) { *l = always(2) })).To(MatchError(ContainSubstring("label is 2. Enter a number from 0 to 1")))
		Expect(refusal(func(l *analysis.FilledSheet) { *l = always(-1) })).To(MatchError(ContainSubstring("no labels yet")))
		Expect(analysis.WithLabels(judgedQuiz(2, oneSize, favouringSecond), always(1))).Error().To(MatchError(ContainSubstring("no row of it")))
		Expect(analysis.DrawSheet(opened(run(quiz(1, oneSize, "a", "b"), fakes.Always("yes"))), "", 6)).Error().To(MatchError(ContainSubstring("comes from a judge")))
	})
})
