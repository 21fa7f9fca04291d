package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// A sheet is a design as a user edits it. Its model misses the items below wrongBelow, and fails on failing.
type sheet struct {
	template   string
	conditions []string
	rows       []sheetRow
	repeats    int
	scores     []harness.Measure
	wrongBelow int
	failing    func(item int) bool
}

type sheetRow struct{ id, question, expected string }

func sheetOf(cases int) sheet {
	s := sheet{template: "Answer: {{question}}", conditions: []string{"a"}, repeats: 1}
	for i := range cases {
		s.rows = append(s.rows, sheetRow{fmt.Sprint("q", i), fmt.Sprintf("Is item %d in stock?", i), "yes"})
	}
	return s
}

func (s sheet) with(edit func(*sheet)) sheet {
	s.rows = slices.Clone(s.rows)
	edit(&s)
	return s
}

func (s *sheet) numberRows() {
	for i := range s.rows {
		s.rows[i].id = fmt.Sprint(i + 1)
	}
}

var itemNumber = regexp.MustCompile(`item (\d+)`)

func (s sheet) run() *audit.Run {
	GinkgoHelper()
	design := harness.Design{Experiment: "sheet", Conditions: s.conditions, Scores: s.scores, Protocol: harness.Protocol{MaxFailures: 1000, Concurrency: 16}}
	for _, condition := range s.conditions {
		design.Templates = append(design.Templates, harness.Template{Name: condition + " user", Text: s.template})
	}
	opened, err := audit.Open(run(harness.Experiment{Design: design, Blocks: func(yield func(harness.Block, error) bool) {
		for i := range s.repeats * len(s.rows) {
			row := s.rows[i%len(s.rows)]
			block := harness.Block{ID: fmt.Sprint(i), Case: harness.Case{ID: row.id, Expected: row.expected}}
			for c := range s.conditions {
				content := strings.NewReplacer("{{question}}", row.question, "{{hint}}", fmt.Sprint("hint ", i%len(s.rows))).Replace(s.template)
				job := harness.Job{Condition: s.conditions[c], Messages: []harness.Message{{Role: "user", Content: content + strings.Repeat("!", c)}}}
				scoring := harness.Scoring{Kind: evidence.ScoreExact, Expected: row.expected}
				if job.Score = scoring; s.scores != nil {
					job.Score, job.Scores = harness.Scoring{}, map[string]harness.Scoring{}
					for _, m := range s.scores {
						job.Scores[m.Name] = scoring
					}
				}
				block.Jobs = append(block.Jobs, job)
			}
			if !yield(block, nil) {
				return
			}
		}
	}}, responder(func(r harness.Request) harness.Reply {
		switch item, _ := strconv.Atoi(itemNumber.FindStringSubmatch(r.Messages[0].Content)[1]); {
		case s.failing != nil && s.failing(item):
			return fakes.Status(500)
		case item < s.wrongBelow:
			return fakes.Say("no")
		}
		return fakes.Say("yes")
	})))
	Expect(err).NotTo(HaveOccurred())
	return opened
}

func byCase(before, after sheet, margin float64) *analysis.Comparison {
	GinkgoHelper()
	c, err := analysis.CompareRuns(before.run(), after.run(), analysis.CompareOptions{ByCase: true, Margin: &margin})
	Expect(err).NotTo(HaveOccurred())
	return c
}

var _ = Describe("a comparison by case", func() {
	base := sheetOf(25)
	edited := base.with(func(s *sheet) { s.template = "Be brief.\n问题{{question}}" })
	checked := func(result analysis.CheckResult, words string) OmegaMatcher {
		return HaveField("Check", And(HaveField("Result", result), HaveField("Reason", ContainSubstring(words))))
	}

	It("finds a drop of 32 points after a prompt was edited, and lists the cases that broke", func() {
		c := byCase(base, edited.with(func(s *sheet) { s.wrongBelow = 8 }), 0.03)
		Expect(c).To(checked(analysis.Regression, "worse under a"))
		Expect(c.Contrasts).To(HaveExactElements(And(HaveField("Cases", 25), HaveField("Difference", near(-0.32)))))
		Expect(c.Broke).To(And(HaveLen(8), ContainElement(analysis.BrokenCase{Case: "q7", Condition: "a", Old: 1, New: 0})))
		Expect(c.Pairing.Differences).To(ContainElement(`+ "Be brief."`))
		Expect(c.Warnings).NotTo(Or(warnOf("changed_cases"), warnOf("unchecked_cases"), warnOf("different_scoring")))
	})

	It("passes a drop that is not shown, or that does not pass the margin", func() {
		Expect(byCase(base, edited.with(func(s *sheet) { s.wrongBelow = 2 }), 0.03)).To(checked(analysis.NoRegression, "Nor is one ruled out"))
		Expect(byCase(base, edited.with(func(s *sheet) { s.wrongBelow = 8 }), 0.32)).To(checked(analysis.NoRegression, "0.32"))
	})

	It("leaves out cases that were changed, added or removed, beside an edit to the prompt", func() {
		c := byCase(base, edited.with(func(s *sheet) {
			s.rows[1].question, s.rows[2].expected, s.rows[3] = "Is item 1 sold out?", "no", sheetRow{"fresh", "Is item 99 in stock?", "yes"}
		}), 0.03)
		Expect(c.Pairing).To(And(HaveField("Changed", []string{"q1", "q2"}), HaveField("Added", []string{"fresh"}), HaveField("Removed", []string{"q3"})))
		Expect(c).To(And(HaveField("Cases", 22), HaveField("Broke", BeEmpty()), checked(analysis.NoRegression, "leaves out 3 cases")))
	})

	It("follows the questions when row numbers shift, even beside an edit to the prompt", func() {
		numbered := base.with(func(s *sheet) { s.wrongBelow, s.rows[3] = 10, s.rows[20]; s.numberRows() })
		c := byCase(numbered, numbered.with(func(s *sheet) {
			s.template = edited.template
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(s.rows), func(i, j int) { s.rows[i], s.rows[j] = s.rows[j], s.rows[i] })
			s.rows = slices.Insert(s.rows, 0, sheetRow{"", "Is item 99 in stock?", "yes"})
			s.numberRows()
		}), 0.03)
		Expect(c).To(And(HaveField("Cases", 25), HaveField("Broke", BeEmpty()), HaveField("Improved", 0)))
		Expect(c.Pairing).To(And(HaveField("Added", []string{"1"}), HaveField("Removed", BeEmpty()), HaveField("Moved", Not(BeEmpty()))))
	})

	It("pairs by id, and says so, when the prompt takes another field", func() {
		c := byCase(base, base.with(func(s *sheet) { s.template += " {{hint}}" }), 0.03)
		Expect(c).To(And(HaveField("Cases", 25), HaveField("Warnings", warnOf("unchecked_cases", "25 cases"))))
	})

	It("takes letters that now touch a field for an edit to the prompt, and not to the questions", func() {
		plain := base.with(func(s *sheet) {
			for i := range s.rows {
				s.rows[i].question = fmt.Sprint("Find item ", i)
			}
		})
		Expect(byCase(plain, plain.with(func(s *sheet) { s.template += "Be brief." }), 0.03)).To(HaveField("Cases", 25))
	})

	It("does not pass a check that could not fail", func() {
		other := base.with(func(s *sheet) {
			for i := range s.rows {
				s.rows[i].question = fmt.Sprintf("Is item %d blue?", i*i+100)
			}
		})
		Expect(byCase(base, other, 0.03)).To(And(checked(analysis.Undecided, "could not have failed"), HaveField("Conclusion", ContainSubstring("share no case"))))
		Expect(byCase(sheetOf(5), sheetOf(5), 0.03)).To(checked(analysis.Undecided, "could not have failed"))
		poor := base.with(func(s *sheet) { s.wrongBelow = 22 })
		Expect(byCase(poor, poor, 0.03)).To(checked(analysis.Undecided, "could not have failed"))
		Expect(byCase(poor, edited, 0.03)).To(checked(analysis.NoRegression, ""))
	})

	It("lets missing replies neither hide a regression nor make one", func() {
		first := func(n int) func(int) bool { return func(item int) bool { return item < n } }
		Expect(byCase(base, edited.with(func(s *sheet) { s.failing = first(8) }), 0.03)).To(checked(analysis.Undecided, "could hide a regression"))
		Expect(byCase(base, edited.with(func(s *sheet) { s.failing = first(1) }), 0.03)).To(And(checked(analysis.NoRegression, ""), HaveField("Warnings", warnOf("incomplete_blocks"))))
		Expect(byCase(base, edited.with(func(s *sheet) { s.failing, s.wrongBelow = first(1), 15 }), 0.03)).To(checked(analysis.Regression, ""))
		// The old run fails where it might have been wrong.
		lucky := base.with(func(s *sheet) { s.failing = func(item int) bool { return item >= 17 } })
		Expect(byCase(lucky, edited.with(func(s *sheet) { s.wrongBelow = 8 }), 0.03)).To(checked(analysis.Undecided, "could undo it"))
	})

	It("averages each run's repeats, which count as no more cases", func() {
		c := byCase(base.with(func(s *sheet) { s.repeats = 2 }), base.with(func(s *sheet) { s.repeats, s.wrongBelow = 3, 5 }), 0.03)
		Expect(c).To(And(HaveField("Paired", 75), HaveField("Broke", HaveLen(5))))
		Expect(c.Contrasts).To(HaveExactElements(And(HaveField("Cases", 25), HaveField("Difference", near(-0.2)))))
	})

	It("takes one condition that went and one that came as renamed, and asks when there are more", func() {
		with := func(conditions ...string) sheet { return sheetOf(8).with(func(s *sheet) { s.conditions = conditions }) }
		c := byCase(with("a", "b"), with("a", "c"), 0.03)
		Expect(c.Pairing.Conditions).To(Equal([]analysis.Pair{{Old: "a", New: "a"}, {Old: "b", New: "c"}}))
		Expect(c.Warnings).To(warnOf("renamed_condition"))
		before, after := with("a", "b").run(), with("c", "d").run()
		Expect(analysis.CompareRuns(before, after, analysis.CompareOptions{ByCase: true})).Error().To(MatchError(ContainSubstring("--condition OLD=NEW")))
		Expect(analysis.CompareRuns(before, after, analysis.CompareOptions{ByCase: true, Conditions: []analysis.Pair{{Old: "b", New: "c"}}})).To(HaveField("Cases", 8))
	})

	It("keeps to the old run's primary score, in its direction", func() {
		scored := func(wrongBelow int, scores ...harness.Measure) sheet {
			return base.with(func(s *sheet) { s.wrongBelow, s.scores = wrongBelow, scores })
		}
		right, leaks := harness.Measure{Name: "right"}, harness.Measure{Name: "leaks", LowerIsBetter: true}
		c := byCase(scored(10, leaks, right), scored(0, right, leaks), 0.03)
		Expect(c).To(And(checked(analysis.Regression, ""), HaveField("Check.Score", "leaks"), HaveField("Broke", HaveLen(10)), HaveField("Warnings", warnOf("different_primary"))))
		Expect(byCase(base, scored(10, right), 0.03)).To(And(checked(analysis.Regression, ""), HaveField("Warnings", warnOf("renamed_score"))))
		Expect(analysis.CompareRuns(base.run(), scored(0, leaks).run(), analysis.CompareOptions{ByCase: true})).Error().To(MatchError(ContainSubstring("different scales")))
	})

	It("takes more drift for worse, and does not pass an agent that has stopped writing", func() {
		// An agent writes so many times in a case, where the gold has one write.
		agent := func(writes func(number int) int) *audit.Run {
			return opened(run(errands(16, nil), responder(func(r harness.Request) harness.Reply {
				var number int
				if _, _ = fmt.Sscan(r.Messages[0].Content, &number); len(r.Messages)/2 < writes(number) {
					return save
				}
				return done
			})))
		}
		against := func(before, after *audit.Run) (*analysis.Comparison, error) {
			return analysis.CompareRuns(before, after, analysis.CompareOptions{Score: "drift", Margin: new(0.03)})
		}
		sound := agent(func(number int) int { return min(number/4, 1) })
		Expect(against(sound, sound)).To(And(checked(analysis.NoRegression, ""), HaveField("Cases", 12)))
		Expect(against(sound, agent(func(number int) int { return 2 * min(number/4, 1) }))).To(And(checked(analysis.Regression, ""), HaveField("Broke", HaveLen(24))))
		Expect(against(sound, agent(func(number int) int { return number / 14 }))).To(checked(analysis.Undecided, "made no write"))
	})

	It("refuses a margin that no drop could pass", func() {
		small := sheetOf(1).run()
		Expect(analysis.CompareRuns(small, small, analysis.CompareOptions{Margin: new(3.0)})).Error().To(MatchError(ContainSubstring("such as 0.03")))
	})
})
