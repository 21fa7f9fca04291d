package analysis_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

func cutOffAt(text string) harness.Reply {
	reply := fakes.Say(text)
	reply.Finish = evidence.FinishLength
	return reply
}

// sixties is a quiz under a and b in which every answer is 60.
func sixties(cases int, s harness.Scoring) harness.Experiment {
	return expecting(s, false, strings.Fields(strings.Repeat("60 ", cases))...)
}

// oddUnderB answers rightly, but for every second reply under b.
func oddUnderB(odd harness.Reply) responder {
	return replying(func(q question) harness.Reply {
		if q.condition == "b" && q.number%2 == 1 {
			return odd
		}
		return fakes.Say("60")
	})
}

var _ = Describe("doubtful replies", func() {
	answer := harness.Scoring{Kind: evidence.ScoreAnswer}
	lastNumber := harness.Scoring{
		Kind: evidence.ScoreNumber, Extract: &evidence.Extraction{Kind: evidence.ExtractLastNumber},
	}
	thinking := cutOffAt("Let me think about")
	checked := fakes.Say("**Answer: $60** (Check: half of that is 30.)")

	DescribeTable("count as wrong, are shown, and make no winner unless the score is strict",
		func(s harness.Scoring, odd harness.Reply, doubt evidence.Doubt) {
			dir := run(sixties(40, s), oddUnderB(odd))
			r := analysed(dir)
			Expect(r.Conditions[1]).To(And(HaveField("Rate", near(0.5)), HaveField("Doubtful", 20)))
			Expect(r.Scores[0].Doubtful).To(Equal(map[string]int{"a": 0, "b": 20}))
			Expect(r.Contrasts[0].Conclusion).To(Equal(marks.Inconclusive))
			Expect(r.Contrasts[0].Possible).To(Equal(&marks.Range{Low: -0.5, High: 0}))
			Expect(r.Doubts()).To(HaveExactElements(And(HaveField("Doubt", doubt), HaveField("Replies", 20))))
			expectWording(sentencesOf(r)...)

			var rows strings.Builder
			Expect(report.Write(&rows, dir, report.CSV)).To(Succeed())
			Expect(strings.Count(rows.String(), ","+string(doubt)+"\n")).To(Equal(20))

			s.Strict = true
			Expect(analysed(run(sixties(40, s), oddUnderB(odd))).Contrasts[0].Conclusion).To(Equal(marks.Lower))
		},
		Entry("when cut off", answer, thinking, evidence.DoubtCutOff),
		Entry("in another form", lastNumber, checked, evidence.DoubtForm),
		Entry("when ambiguous", answer, fakes.Say("The answer is 60 or 70."), evidence.DoubtAmbiguous),
	)

	It("are none where a rule reads past a remark", func() {
		remark := fakes.Say("**Answer: $60** (Check: this agrees with step 2.)")
		for _, s := range []harness.Scoring{answer, lastNumber} {
			Expect(analysed(run(sixties(8, s), oddUnderB(remark))).Conditions[1].Rate).To(near(1))
		}
	})

	It("do not turn round a thinking model's gain, when 245 of its 1,000 replies are cut off", func() {
		slow.Only(GinkgoT())
		r := analysed(run(sixties(1000, answer), replying(func(q question) harness.Reply {
			switch {
			case q.condition == "b" && q.number%4 == 3 && q.number < 980:
				return thinking
			case q.condition == "a" && q.number%25 < 2:
				return fakes.Say("7")
			}
			return fakes.Say("60")
		})))
		Expect(r.Contrasts[0]).To(HaveField("Conclusion", marks.Inconclusive))
		Expect(r.Contrasts[0].Difference).To(near(-0.165))
		Expect(r.Contrasts[0].Possible.High).To(BeNumerically("~", 0.08, 1e-9))
		Expect(r.Conclusion).To(And(ContainSubstring("245 under b"), ContainSubstring("--max-tokens")))
	})

	It("settle no hypothesis that they could undo, and leave the others", func() {
		s := analysed(run(sixties(80, answer), oddUnderB(thinking))).Scores[0]
		var sentences []string
		cannotTell := func(a analysis.Answer, err error) {
			GinkgoHelper()
			Expect(a, err).To(HaveField("Obstacle", findings.UncertainValues))
			sentences = append(sentences, explained(a, err))
		}
		cannotTell(s.Exceeds("b", "a", 0))
		cannotTell(s.Exceeds("a", "b", -0.1))
		cannotTell(s.Reaches("b", 0.9))
		cannotTell(s.Meets("b", "<", 0.9))
		cannotTell(s.Passes("b", "q1"))
		expectWording(sentences...)
		Expect(s.Exceeds("b", "a", -0.1)).To(HaveField("Shown", true))
		Expect(s.Reaches("b", 0.3)).To(HaveField("Shown", true))
		Expect(s.Meets("b", ">=", 0.5)).To(HaveField("Shown", true))
	})

	DescribeTable("say so when they undo another contrast's difference by its adjustment", func(conditions []string, words string) {
		const gains = 6 // p = 0.031, which is enough only for the last of a family to be shown
		exp := quiz(40, oneSize, conditions...)
		r := analysed(run(exp, replying(func(q question) harness.Reply {
			switch {
			case q.condition >= "c" && q.number >= gains:
				return thinking
			case q.condition != "b" && q.number < gains:
				return fakes.Say("no")
			}
			return fakes.Say("yes")
		})))
		Expect(r.Contrasts[0].Conclusion).To(Equal(marks.Inconclusive))
		Expect(r.Conclusion).To(ContainSubstring(words))
		expectWording(r.Conclusion)
	},
		Entry("of two", []string{"a", "b", "c"}, "could undo that one (then adjusted p = 0.062)"),
		Entry("of three", []string{"a", "b", "c", "d"}, "only if others hold"),
	)

	It("undo a contrast between levels", func() {
		exp := quiz(20, []int{10, 20}, "a")
		at := func(level string) evidence.ConditionAt { return evidence.ConditionAt{Condition: "a", Level: level} }
		exp.Design.Analysis.LevelContrasts = []evidence.LevelContrast{{Factor: "bytes", A: at("10"), B: at("20")}}
		r := analysed(run(exp, replying(func(q question) harness.Reply {
			if q.size == 20 && q.number >= 8 {
				return thinking
			}
			return fakes.Say("yes")
		})))
		Expect(r.Contrasts[0].Withdrawn()).To(BeTrue())
	})

	It("advise no flag where a condition has its own limit", func() {
		exp := changed(sixties(40, answer), func(_ int, block *harness.Block) { block.Jobs[1].Params.MaxTokens = 50 })
		Expect(analysed(run(exp, oddUnderB(thinking))).Conclusion).To(And(
			ContainSubstring("Raise their max_tokens"), Not(ContainSubstring("--max-tokens"))))
	})

	It("advise no flag where an agent sets its own limit", func() {
		exp := changed(sixties(40, answer), func(_ int, block *harness.Block) {
			for i := range block.Jobs {
				block.Jobs[i].Episode = &harness.Episode{Agent: "own"}
			}
		})
		exp.Agents = map[string]harness.Agent{"own": func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			reply, err := model(ctx, harness.Request{Messages: task.Messages, Params: harness.Params{MaxTokens: 24}})
			return reply.Text, err
		}}
		Expect(analysed(run(exp, oddUnderB(thinking))).Conclusion).
			To(And(ContainSubstring("in the design or the agent"), Not(ContainSubstring("--max-tokens"))))
	})

	Context("in a run with looks", func() {
		looked := func(exp harness.Experiment, model responder) *analysis.Result {
			exp.Design.Protocol.Looks = 10
			return analysed(run(exp, model))
		}
		strict := harness.Scoring{Kind: evidence.ScoreAnswer, Strict: true}

		It("decide nothing", func() {
			Expect(looked(sixties(100, strict), oddUnderB(thinking)).Audit.Stop).To(Equal(evidence.StopDecided))
			Expect(looked(sixties(100, answer), oddUnderB(thinking)).Audit.Stop).To(Equal(evidence.StopCompleted))
		})

		It("do not make it futile, since they could hide a difference", func() {
			model := replying(func(q question) harness.Reply {
				if q.number%2 == 0 {
					return fakes.Say("60")
				}
				return map[string]harness.Reply{"a": fakes.Say("7"), "b": thinking}[q.condition]
			})
			Expect(looked(sixties(100, strict), model).Audit.Stop).To(Equal(evidence.StopFutile))
			r := looked(sixties(100, answer), model)
			Expect(r.Audit.Stop).To(Equal(evidence.StopCompleted))
			expectWording(r.Conclusion)
		})

		DescribeTable("include those that a judge marks down for being cut off", func(strict bool, stop evidence.Stop) {
			exp := changed(quiz(60, oneSize, "a", "b"), func(number int, block *harness.Block) {
				block.Jobs[0].Score, block.Jobs[1].Score = harness.Scoring{}, harness.Scoring{}
				withToneJudges(number, block)
				for _, judge := range block.Jobs[2:] {
					judge.Scores["tone"] = harness.Scoring{Kind: evidence.ScoreJudge, Strict: strict}
				}
			})
			exp.Design.Scores = []harness.Measure{tone}
			r := looked(exp, func(request harness.Request) harness.Reply {
				if len(request.Messages) == 1 {
					return oddUnderB(thinking)(request)
				}
				rating := 3 * strings.Count(request.Messages[1].Content, "60")
				return fakes.Say(fmt.Sprintf(`{"score": %d}`, rating))
			})
			Expect(r.Audit.Stop).To(Equal(stop))
			Expect(r.Contrasts[0].Shown()).To(Equal(strict))
		},
			Entry("by default", false, evidence.StopCompleted),
			Entry("but not if the judge's score is strict", true, evidence.StopDecided),
		)

		It("take back the claim of a run that stopped before the rules knew doubt", func() {
			r := analysed("../runs/format-2/looks")
			Expect(r.Audit.Stop).To(Equal(evidence.StopDecided))
			Expect(r.Contrasts[0].Withdrawn()).To(BeTrue())
			expectWording(r.Conclusion)
		})
	})
})

var _ = It("a score has the same figures whether or not the design names it", func() {
	model := replying(func(q question) harness.Reply {
		if q.number == 0 && q.size == 20 {
			return fakes.Status(500) // so that the cases have unequal numbers of blocks
		}
		reply := fakes.Say(map[bool]string{true: "yes", false: "no"}[q.number == 0])
		reply.Usage.Input, reply.Usage.Output = new(int64(30)), new(int64(9))
		reply.Usage.Cached, reply.Usage.Reasoning = new(int64(20)), new(int64(7))
		return reply
	})
	exp := quiz(4, []int{10, 20}, "a", "b")
	named := changed(exp, func(_ int, block *harness.Block) {
		for i, job := range block.Jobs {
			block.Jobs[i].Score = harness.Scoring{}
			block.Jobs[i].Scores = map[string]harness.Scoring{"right": job.Score}
		}
	})
	named.Design.Scores = []harness.Measure{rightOrWrong}
	dirs := []string{run(exp, model), run(named, model)}
	for _, dir := range dirs {
		var rows strings.Builder
		Expect(report.Write(&rows, dir, report.JSONL)).To(Succeed())
		Expect(rows.String()).To(ContainSubstring(`"cached_tokens":20,"reasoning_tokens":7`))
	}
	one, other := analysed(dirs[0]), analysed(dirs[1])
	Expect(one.Scores[0].Means).To(And(HaveKeyWithValue("a", near(0.25)), Equal(other.Scores[0].Means)))
	Expect(one.Scores[0].Intervals).To(Equal(other.Scores[0].Intervals))
	Expect(one.Conditions).To(Equal(other.Conditions))
	Expect(one.PerJob).To(Equal(other.PerJob))
	Expect(one.Audit.Usage).To(Equal(other.Audit.Usage))
})
