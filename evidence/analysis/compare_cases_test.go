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
	"github.com/labspec/labspec/evidence/internal/compare"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

// A config is a design as a user edits it. Its model misses the items below wrongBelow, and fails on failing.
type config struct {
	template      string
	conditions    []string
	rows          []caseRow
	withoutFields bool
	repeats       int
	scores        []harness.Measure
	wrongBelow    int
	failing       func(item int) bool
	// cutBelow has the replies to so many items end at the token limit, before the answer.
	cutBelow int
	looks    int
}

type caseRow struct{ id, question, expected string }

func configOf(cases int) config {
	c := config{template: "Answer: {{question}}", conditions: []string{"a"}, repeats: 1}
	for i := range cases {
		c.rows = append(c.rows, caseRow{fmt.Sprint("q", i), fmt.Sprintf("Is item %d in stock?", i), "yes"})
	}
	return c
}

func (c config) with(edits ...func(*config)) config {
	c.rows = slices.Clone(c.rows)
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func numberRows(c *config) {
	for i := range c.rows {
		c.rows[i].id = fmt.Sprint(i + 1)
	}
}

func editPrompt(c *config)    { c.template = "Be brief.\n问题{{question}}" }
func withoutFields(c *config) { c.withoutFields = true }
func insertRow(c *config) {
	c.rows = slices.Insert(c.rows, 0, caseRow{"fresh", "Is item 99 in stock?", "yes"})
}

func wrongBelow(item int) func(*config) { return func(c *config) { c.wrongBelow = item } }

func failingBelow(n int) func(*config) {
	return func(c *config) { c.failing = func(item int) bool { return item < n } }
}

func (c config) block(number int) harness.Block {
	row := c.rows[number%len(c.rows)]
	block := harness.Block{ID: fmt.Sprint(number), Case: harness.Case{ID: row.id, Expected: row.expected}}
	fields := map[string]string{"question": row.question}
	if strings.Contains(c.template, "{{hint}}") {
		fields["hint"] = "The id is " + row.id
	}
	if !c.withoutFields {
		block.Fields = fields
	}
	prompt := strings.NewReplacer("{{question}}", fields["question"], "{{hint}}", fields["hint"], "{{id}}", row.id).
		Replace(c.template)
	scoring := harness.Scoring{Kind: evidence.ScoreExact, Expected: row.expected}
	for i, condition := range c.conditions {
		job := harness.Job{Condition: condition, Scores: map[string]harness.Scoring{}}
		job.Messages = []harness.Message{{Role: "user", Content: prompt + strings.Repeat("!", i)}}
		for _, measure := range c.scores {
			job.Scores[measure.Name] = scoring
		}
		if c.scores == nil {
			job.Score, job.Scores = scoring, nil
		}
		block.Jobs = append(block.Jobs, job)
	}
	return block
}

var itemNumber = regexp.MustCompile(`item (\d+)`)

func (c config) run() *audit.Run {
	GinkgoHelper()
	design := harness.Design{Experiment: "stock", Conditions: c.conditions, Scores: c.scores}
	design.Protocol = harness.Protocol{MaxFailures: 1000, Concurrency: 16}
	if c.looks > 0 {
		design.Protocol.Looks = c.looks
		design.Analysis.Contrasts = []harness.Contrast{{A: c.conditions[0], B: c.conditions[1]}}
	}
	design.Templates = []harness.Template{{Name: "user", Text: c.template}}
	blocks := func(yield func(harness.Block, error) bool) {
		for i := range c.repeats * len(c.rows) {
			if !yield(c.block(i), nil) {
				return
			}
		}
	}
	exp := harness.Experiment{Design: design, Blocks: blocks}
	return opened(run(exp, responder(func(r harness.Request) harness.Reply {
		item, _ := strconv.Atoi(itemNumber.FindStringSubmatch(r.Messages[0].Content)[1])
		switch {
		case c.failing != nil && c.failing(item):
			return fakes.Status(500)
		case item < c.cutBelow:
			reply := fakes.Say("Let me think")
			reply.Finish = evidence.FinishLength
			return reply
		case item < c.wrongBelow || c.looks > 0 && strings.HasSuffix(r.Messages[0].Content, "!"):
			return fakes.Say("no")
		}
		return fakes.Say("yes")
	})))
}

func withMargin(before, after config, margin float64) *analysis.Comparison {
	GinkgoHelper()
	c, err := analysis.CompareRuns(before.run(), after.run(), analysis.CompareOptions{ByCase: true, Margin: &margin})
	Expect(err).NotTo(HaveOccurred())
	return c
}

func byCase(before, after config) *analysis.Comparison {
	GinkgoHelper()
	return withMargin(before, after, 0.03)
}

var (
	regress = HaveField("Check.Result", analysis.Regression)
	pass    = HaveField("Check.Result", analysis.NoRegression)
)

func stayUndecided(obstacle compare.Obstacle) OmegaMatcher {
	return HaveField("Check", And(HaveField("Result", analysis.Undecided), HaveField("Obstacle", obstacle)))
}

var _ = Describe("the pairing of cases", func() {
	base := configOf(25)
	doubtNothing := HaveField("Warnings", Not(Or(warnOf("changed_cases"), warnOf("unchecked_cases"))))
	editRows := func(c *config) {
		c.rows[1].question = "Is item 1 sold out?"
		c.rows[2].expected = "no"
		c.rows[3] = caseRow{"fresh", "Is item 99 in stock?", "yes"}
	}
	// It has one case twice, and wrong answers that a bad pairing would show as broken or improved.
	numbered := base.with(wrongBelow(10), func(c *config) { c.rows[3] = c.rows[20] }, numberRows)
	shuffle := func(c *config) {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(c.rows), func(i, j int) { c.rows[i], c.rows[j] = c.rows[j], c.rows[i] })
	}

	DescribeTableSubtree("goes by what both runs have", func(before, after func(*config)) {
		It("and leaves out cases that were changed, added or removed", func() {
			c := byCase(base.with(before), base.with(after, editRows))
			Expect(c.Pairing.Changed).To(Equal([]string{"q1", "q2"}))
			Expect(c.Pairing.Added).To(Equal([]string{"fresh"}))
			Expect(c.Pairing.Removed).To(Equal([]string{"q3"}))
			Expect(c).To(And(HaveField("Cases", 22), HaveField("Broke", BeEmpty()), pass))
			Expect(c.Warnings).To(And(warnOf("changed_cases"), Not(warnOf("unchecked_cases"))))
			Expect(c.Check.Reason).To(ContainSubstring("3 changed or removed cases"))
		})

		It("and follows the questions when row numbers shift", func() {
			c := byCase(numbered.with(before), numbered.with(after, shuffle, insertRow, numberRows))
			Expect(c).To(And(HaveField("Cases", 24), HaveField("Broke", BeEmpty()), HaveField("Improved", 0)))
			Expect(c).To(doubtNothing)
			Expect(c.Pairing).To(And(HaveField("Added", []string{"1"}), HaveField("Removed", BeEmpty())))
			Expect(c.Pairing.Moved).NotTo(BeEmpty())
		})
	},
		Entry("their fields, whatever became of the prompt", func(*config) {}, editPrompt),
		Entry("their requests, if one run has no fields", withoutFields, func(*config) {}),
	)

	It("says so when the prompt takes another field, and still holds the shared ones against each other", func() {
		c := byCase(base, base.with(editRows, func(c *config) { c.template += " {{hint}}" }))
		Expect(c).To(And(HaveField("Cases", 22), HaveField("Pairing.Changed", []string{"q1", "q2"})))
		Expect(c.Warnings).To(warnOf("unchecked_cases", "22 cases"))
	})

	Context("when a run has no fields and the prompt was edited", func() {
		It("goes by id and expected answer, and says so", func() {
			c := byCase(base.with(withoutFields), base.with(editPrompt, editRows))
			Expect(c).To(And(HaveField("Cases", 23), HaveField("Pairing.Changed", []string{"q2"})))
			Expect(c.Warnings).To(warnOf("unchecked_cases", "23 cases", "--reuse"))
		})

		It("trusts row numbers only if nothing shows that they shifted", func() {
			old := numbered.with(withoutFields)
			Expect(byCase(old, old.with(editPrompt))).To(HaveField("Cases", 24))
			Expect(byCase(old, old.with(editPrompt, insertRow, numberRows))).To(stayUndecided(compare.NoSharedCase))
		})
	})

	It("does not take a new case for a removed one because all cases look alike", func() {
		alike := base.with(func(c *config) {
			c.template += " {{id}}"
			for i := range c.rows {
				c.rows[i].question = "Do item 1 of the task."
			}
		})
		c := byCase(alike, alike.with(func(c *config) { c.rows[3].id = "fresh" }))
		Expect(c.Pairing).To(And(HaveField("Moved", BeEmpty()), HaveField("Added", []string{"fresh"})))
	})
})

var _ = Describe("a comparison by case", func() {
	base := configOf(25)
	edited := base.with(editPrompt)

	It("finds a drop of 32 points after a prompt was edited, and lists the cases that broke", func() {
		c := byCase(base, edited.with(wrongBelow(8)))
		Expect(c).To(And(regress, HaveField("Check.Conditions", []string{"a"})))
		Expect(c.Contrasts).To(HaveExactElements(And(HaveField("Cases", 25), HaveField("Difference", near(-0.32)))))
		Expect(c.Broke).To(And(HaveLen(8), ContainElement(compare.BrokenCase{Case: "q7", Condition: "a", Old: 1})))
		Expect(c.Pairing.Differences).To(ContainElement(`+ "Be brief."`))
		Expect(c.Warnings).NotTo(Or(warnOf("changed_cases"), warnOf("unchecked_cases"), warnOf("different_scoring")))
		Expect(c.Check.Reason).To(MatchRegexp(
			`^This is a regression: \S+ is shown to be worse under a, by more than the margin of 0.03.$`))
	})

	It("passes a drop that is not shown, or that does not pass the margin", func() {
		Expect(byCase(base, edited.with(wrongBelow(2)))).To(And(pass, HaveField("Check.RuledOut", false)))
		Expect(withMargin(base, edited.with(wrongBelow(8)), 0.32)).To(pass)
	})

	It("does not pass a check that could not fail", func() {
		other := base.with(func(c *config) {
			for i := range c.rows {
				c.rows[i].question = fmt.Sprintf("Is item %d blue?", i*i+100)
			}
		})
		Expect(byCase(base, other)).To(stayUndecided(compare.NoSharedCase))
		Expect(byCase(configOf(5), configOf(5))).To(stayUndecided(compare.CouldNotFail))
		poor := base.with(wrongBelow(22))
		Expect(byCase(poor, poor)).To(stayUndecided(compare.CouldNotFail))
		Expect(byCase(poor, edited)).To(And(pass, HaveField("Check.RuledOut", true)))
	})

	It("lets missing replies neither hide a regression nor make one", func() {
		Expect(byCase(base, edited.with(failingBelow(8)))).To(stayUndecided(compare.RepliesCouldHide))
		lacksOne := byCase(base, edited.with(failingBelow(1)))
		Expect(lacksOne).To(And(pass, HaveField("Warnings", warnOf("incomplete_blocks"))))
		Expect(byCase(base, edited.with(failingBelow(1), wrongBelow(15)))).To(regress)
		// The old run fails where it might have been wrong.
		lucky := base.with(func(c *config) { c.failing = func(item int) bool { return item >= 17 } })
		Expect(byCase(lucky, edited.with(wrongBelow(8)))).To(stayUndecided(compare.RepliesCouldUndo))
	})

	It("lets doubtful replies neither hide a regression nor make one", func() {
		cut := func(n int) func(*config) { return func(c *config) { c.cutBelow = n } }
		long := configOf(100)
		c := byCase(long, long.with(editPrompt, cut(10)))
		Expect(c).To(stayUndecided(compare.RepliesCouldUndo))
		Expect(c.Check.Reason).To(MatchRegexp(`the doubtful replies could undo it.*10 under a in .*--max-tokens`))
		Expect(byCase(long.with(cut(10)), long.with(wrongBelow(10)))).To(stayUndecided(compare.RepliesCouldHide))
		Expect(byCase(long.with(cut(10)), long)).To(pass)
		Expect(byCase(long, long.with(cut(2), wrongBelow(30)))).To(regress)
	})

	It("does not pass on the few cases whose retrieved passage stayed as it was", func() {
		retrieve := func(c *config) {
			for i := range 90 {
				c.rows[i].question += " See another passage."
			}
		}
		c := byCase(configOf(100), configOf(100).with(retrieve, wrongBelow(90)))
		Expect(c).To(And(stayUndecided(compare.UnpairedCouldHide), HaveField("Cases", 10)))
		Expect(c.Check.Reason).To(ContainSubstring("the 90 changed or removed cases could hide a regression"))
	})

	It("passes a suite that gained cases, or lost or edited a few, and fails it if the rest got worse", func() {
		Expect(byCase(base, configOf(100))).To(pass)
		edit := func(c *config) { c.rows[150].expected = "no" }
		Expect(byCase(configOf(200), configOf(199).with(edit))).To(pass)
		Expect(byCase(configOf(200), configOf(199).with(edit, wrongBelow(40)))).To(regress)
	})

	It("does not blame the new run for losing only the cases that the old one got wrong", func() {
		dropFirst := func(c *config) { c.rows = c.rows[10:] }
		c := byCase(base.with(wrongBelow(10)), base.with(dropFirst, wrongBelow(18)))
		Expect(c).To(stayUndecided(compare.UnpairedCouldUndo))
	})

	It("does not pass a fall of 20 points on the few cases before a look", func() {
		slow.Only(GinkgoT())
		early := configOf(200).with(func(c *config) { c.conditions, c.looks = []string{"a", "b"}, 10 })
		for _, after := range []config{early.with(wrongBelow(40)), early.with(editPrompt, wrongBelow(40))} {
			c := byCase(early, after)
			Expect(c).To(stayUndecided(compare.LookCouldHide))
			Expect(c.Pairing).To(And(HaveField("Removed", BeEmpty()), HaveField("Untaken", 200-c.Cases)))
		}
		Expect(byCase(early, early.with(wrongBelow(200)))).To(regress)
	})

	It("draws its intervals at the level of the look at which a run stopped", func() {
		early := configOf(200).with(func(c *config) { c.conditions, c.looks = []string{"a", "b"}, 10 })
		stopped := byCase(early, early)
		whole := configOf(stopped.Cases)
		Expect(*stopped.Contrasts[0].High).To(BeNumerically(">", 1.5**byCase(whole, whole).Contrasts[0].High))
	})

	It("counts copies as one case, and misses none when they are taken out", func() {
		fiveIDs := func(c *config) {
			for _, row := range slices.Repeat(c.rows, 4) {
				c.rows = append(c.rows, caseRow{fmt.Sprint("copy", len(c.rows)), row.question, row.expected})
			}
		}
		copied := base.with(fiveIDs)
		c := byCase(copied, copied.with(wrongBelow(3)))
		Expect(c).To(And(pass, HaveField("Cases", 25), HaveField("Warnings", warnOf("copies", "100 of the 125"))))
		Expect(byCase(copied, edited)).To(And(pass, HaveField("Pairing.Removed", BeEmpty())))
	})

	It("averages each run's repeats, which count as no more cases", func() {
		repeats := func(n int) func(*config) { return func(c *config) { c.repeats = n } }
		c := byCase(base.with(repeats(2)), base.with(repeats(3), wrongBelow(5)))
		Expect(c).To(And(HaveField("Paired", 75), HaveField("Broke", HaveLen(5))))
		Expect(c.Contrasts).To(HaveExactElements(And(HaveField("Cases", 25), HaveField("Difference", near(-0.2)))))
	})

	It("takes one condition that went and one that came as renamed, and asks when there are more", func() {
		with := func(conditions ...string) config {
			return configOf(8).with(func(c *config) { c.conditions = conditions })
		}
		c := byCase(with("a", "b"), with("a", "c"))
		Expect(c.Pairing.Conditions).To(Equal([]analysis.Pair{{Old: "a", New: "a"}, {Old: "b", New: "c"}}))
		Expect(c.Warnings).To(warnOf("renamed_condition"))

		before, after, opts := with("a", "b").run(), with("c", "d").run(), analysis.CompareOptions{ByCase: true}
		_, err := analysis.CompareRuns(before, after, opts)
		Expect(err).To(MatchError(ContainSubstring("--condition OLD=NEW")))
		opts.Conditions = []analysis.Pair{{Old: "b", New: "c"}}
		Expect(analysis.CompareRuns(before, after, opts)).To(HaveField("Cases", 8))
	})

	It("keeps to the old run's primary score, in its direction", func() {
		scored := func(wrong int, scores ...harness.Measure) config {
			return base.with(wrongBelow(wrong), func(c *config) { c.scores = scores })
		}
		right, leaks := harness.Measure{Name: "right"}, harness.Measure{Name: "leaks", LowerIsBetter: true}
		c := byCase(scored(10, leaks, right), scored(0, right, leaks))
		Expect(c).To(And(regress, HaveField("Check.Score", "leaks"), HaveField("Broke", HaveLen(10))))
		Expect(c.Warnings).To(warnOf("different_primary"))
		Expect(byCase(base, scored(10, right))).To(And(regress, HaveField("Warnings", warnOf("renamed_score"))))
		_, err := analysis.CompareRuns(base.run(), scored(0, leaks).run(), analysis.CompareOptions{ByCase: true})
		Expect(err).To(MatchError(ContainSubstring("different scales")))
	})

	It("takes more drift for worse, and does not pass an agent that has stopped writing", func() {
		// An agent writes so many times in a case, where the gold has one write.
		agent := func(writes func(number int) int) *audit.Run {
			return opened(run(errands(16, nil), responder(func(r harness.Request) harness.Reply {
				var number int
				_, _ = fmt.Sscan(r.Messages[0].Content, &number)
				if len(r.Messages)/2 < writes(number) {
					return save
				}
				return done
			})))
		}
		sound := agent(func(number int) int { return min(number/4, 1) })
		against := func(after *audit.Run) (*analysis.Comparison, error) {
			return analysis.CompareRuns(sound, after, analysis.CompareOptions{Score: "drift", Margin: new(0.03)})
		}
		twice := agent(func(number int) int { return 2 * min(number/4, 1) })
		idle := agent(func(number int) int { return number / 14 })
		Expect(against(sound)).To(And(pass, HaveField("Cases", 12)))
		Expect(against(twice)).To(And(regress, HaveField("Broke", HaveLen(24))))
		Expect(against(idle)).To(And(
			stayUndecided(compare.RepliesCouldHide), HaveField("Check.Reason", ContainSubstring("nothing to measure"))))
	})

	It("refuses a margin that no drop could pass", func() {
		small := configOf(1).run()
		_, err := analysis.CompareRuns(small, small, analysis.CompareOptions{Margin: new(3.0)})
		Expect(err).To(MatchError(ContainSubstring("such as 0.03")))
	})
})

var _ = Describe("a run with looks and copied cases", func() {
	It("does not stop on the copies of five questions, and its audit agrees", func() {
		copied := configOf(100).with(func(c *config) {
			c.conditions, c.looks = []string{"a", "b"}, 5
			for i := range c.rows {
				c.rows[i].question = c.rows[i%5].question
			}
		})
		result := analysed(copied.run().Dir)
		Expect(result).To(And(HaveField("Cases", 5), HaveField("Audit.Stop", Not(Equal(evidence.StopDecided)))))
		Expect(result.Contrasts[0].Shown()).To(BeFalse())
	})
})
