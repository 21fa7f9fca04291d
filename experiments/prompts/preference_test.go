package prompts_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
	"github.com/labspec/labspec/tools/slow"
)

// writers has a condition for each style, whose reply is that style and the case's number.
func writers(cases int, keys string, styles ...string) harness.Experiment {
	config, table := "cases: c.csv\nscore: {kind: preference, asks: 'Which is better?'}\n"+keys+"\nconditions:\n", "number\n"
	for i, style := range styles {
		config += fmt.Sprintf("  - {name: writer%d, system: Secret%[1]d., user: '%s {{number}}'}\n", i, style)
	}
	for i := range cases {
		table += fmt.Sprintln(i + 1)
	}
	return load(config, "c.csv", table)
}

var shownPair = regexp.MustCompile(`(?s)<<<BEGIN X \w+>>>\n(.*?)\n?<<<END.*<<<BEGIN Y \w+>>>\n(.*?)\n?<<<END`)

// judgedBy repeats a writer's prompt, and has judge answer for the two replies that it is shown.
func judgedBy(judge func(x, y string) string) sendFunc {
	return func(r harness.Request) harness.Reply {
		prompt := r.Messages[len(r.Messages)-1].Content
		switch {
		case r.Role == evidence.RoleJudge:
			shown := shownPair.FindStringSubmatch(prompt)
			return fakes.Say(judge(shown[1], shown[2]))
		case strings.HasPrefix(prompt, "mute"):
			return fakes.Say("")
		case strings.HasPrefix(prompt, "endless") && strings.HasSuffix(prompt, "0"):
			return harness.Reply{Class: evidence.ClassResponse, Text: prompt, Finish: evidence.FinishLength}
		}
		return fakes.Say(prompt)
	}
}

type sendFunc func(harness.Request) harness.Reply

func (sendFunc) Target() harness.Target { return fakes.Simulated().Target() }

func (f sendFunc) Send(_ context.Context, r harness.Request) harness.Reply { return f(r) }

func ratingPair(x, y any) string {
	return fmt.Sprintf(`{"X": {"preference": %v}, "Y": {"preference": %v}}`, x, y)
}

func byStars(x, y string) string { return ratingPair(1+strings.Count(x, "*"), 1+strings.Count(y, "*")) }

func ranked(exp harness.Experiment, judge func(x, y string) string) *analysis.Result {
	GinkgoHelper()
	result, err := analysis.Folder(spec.Simulate(exp, judgedBy(judge)))
	Expect(err).NotTo(HaveOccurred())
	return result
}

func opened(dir string) *audit.Run {
	GinkgoHelper()
	run, err := audit.Open(dir)
	Expect(err).NotTo(HaveOccurred())
	return run
}

func standing(condition string, share float64, wins, ties, losses int) OmegaMatcher {
	return And(HaveField("Condition", condition), HaveField("Share", BeNumerically("~", share, 1e-9)),
		HaveField("Wins", wins), HaveField("Ties", ties), HaveField("Losses", losses))
}

var _ = Describe("a preference", func() {
	It("ranks the conditions by their share of wins, and names the favourite", func() {
		r := ranked(writers(30, "", "a*", "b***", "c*"), byStars)
		Expect(r.Scores[0].Ranking.Standings).To(HaveExactElements(
			standing("writer1", 1, 120, 0, 0), standing("writer0", 0.25, 0, 60, 60), standing("writer2", 0.25, 0, 60, 60)))
		Expect(r.Scores[0].Ranking.OrderAgreement).To(HaveValue(Equal(1.0)))
		Expect(r.Conclusion).To(Equal(
			"The judge prefers writer1, over 30 cases. The shares of wins are writer1 100%, writer0 25% and writer2 25%."))
	})

	It("names no favourite among equals, nor from too few cases", func() {
		Expect(ranked(writers(30, "", "a", "b**", "c**"), byStars).Conclusion).To(
			HavePrefix("No favourite is shown over 30 cases: writer1 cannot be told from writer2."))
		Expect(ranked(writers(3, "", "a", "b**"), byStars).Conclusion).To(HavePrefix("Nothing can be concluded from 3"))
	})

	It("shows the judge each pair in both orders, and nothing of a condition", func() {
		var shown []string
		model := judgedBy(func(x, y string) string {
			shown = append(shown, x+" | "+y)
			return byStars(x, y)
		})
		spec.Simulate(writers(1, "", "a", "b"), sendFunc(func(r harness.Request) harness.Reply {
			if words := fmt.Sprint(r.Messages); r.Role == evidence.RoleJudge && regexp.MustCompile(`writer\d|Secret`).MatchString(words) {
				shown = append(shown, words)
			}
			return model(r)
		}))
		Expect(shown).To(ConsistOf("a 1 | b 1", "b 1 | a 1"))
	})

	It("gets no winner, and a warning, from a judge that takes whichever comes first", func() {
		r := ranked(writers(30, "", "a", "b**", "c*"), func(string, string) string { return ratingPair(9, 8) })
		Expect(r.Scores[0].Ranking.Standings).To(HaveEach(HaveField("Share", 0.5)))
		Expect(r.Scores[0].Ranking.OrderAgreement).To(HaveValue(Equal(0.0)))
		Expect(r.Warnings).To(ContainElement(HaveField("Code", BeEquivalentTo("order_bias"))))
	})

	It("has an empty reply lose, whatever the judge says", func() {
		r := ranked(writers(10, "", "mute", "b"), func(string, string) string { return `{"refuse": "it is empty"}` })
		Expect(r.Scores[0].Ranking.Standings).To(HaveExactElements(standing("writer1", 1, 20, 0, 0), standing("writer0", 0, 0, 0, 20)))
	})

	It("does not judge a reply that was cut off", func() {
		r := ranked(writers(40, "", "endless", "b*"), byStars)
		Expect(r.Cases).To(Equal(36))
		Expect(r.Gaps).To(And(HaveLen(4), HaveEach(HaveField("Finding.Check", BeEquivalentTo("cut_off")))))
	})

	// It refuses one of the 12 judgings of every other case.
	fickle := func(x, y string) string {
		if regexp.MustCompile(`^a.* \d*[02468]$`).MatchString(x) && strings.HasPrefix(y, "b") {
			return `{"refuse": "no"}`
		}
		return byStars(x, y)
	}

	It("counts a lost judging against each claim, and only that judging", func() {
		r := ranked(writers(60, "", "a***", "b**", "c*", "d"), fickle)
		Expect(r.Cases).To(Equal(30))
		Expect(r.Conclusion).To(HavePrefix("The judge prefers writer0"))
		// In those cases the shares are from 5/6 to 1, and from 4/6 to 5/6. In the rest they are 1 and 4/6.
		Expect(r.Contrasts[0].Possible).To(HaveValue(And(
			HaveField("Low", BeNumerically("~", -1.0/3, 1e-9)), HaveField("High", BeNumerically("~", -1.0/6, 1e-9)))))
	})

	It("stops at a look that the audit agrees with, although judgings are lost", func() {
		slow.Only(GinkgoT())
		r := ranked(writers(200, "protocol: {looks: 5}", "a***", "b**", "c*", "d"), fickle)
		Expect(r.Audit.Stop).To(Equal(evidence.StopDecided))
	})

	It("is not compared across runs, where a stronger rival would look like a regression", func() {
		before := spec.Simulate(writers(20, "", "a", "b*"), judgedBy(byStars))
		after := spec.Simulate(writers(20, "", "a**", "b*"), judgedBy(byStars))
		Expect(analysis.CompareRuns(opened(before), opened(after), analysis.CompareOptions{ByCase: true})).Error().To(
			MatchError(ContainSubstring("Make both versions conditions of one run")))
	})

	It("gives the published consistency of GPT-4's judgings in both orders", func() {
		corpus := os.Getenv("LABSPEC_CORPUS")
		if corpus == "" {
			Skip("LABSPEC_CORPUS does not name the folder of reference data")
		}
		file, err := os.ReadFile(filepath.Join(corpus, "judging", "both-orders.csv"))
		Expect(err).NotTo(HaveOccurred())
		rows, err := csv.NewReader(strings.NewReader(string(file))).ReadAll()
		Expect(err).NotTo(HaveOccurred())
		said := map[string]string{}
		for _, row := range rows[1:] {
			said["baseline "+row[0]], said["candidate "+row[0]] = ratingPair(row[2], row[3]), ratingPair(row[5], row[4])
		}
		r := ranked(writers(80, "", "baseline", "candidate"), func(x, _ string) string { return said[x] })
		Expect(r.Scores[0].Ranking).To(And(HaveField("OrdersAgree", 43), HaveField("OrdersCompared", 80)))
	})

	DescribeTable("is refused", func(config, why string) {
		_, err := harness.Inspect(load("cases: c.csv\n"+config, "c.csv", "question\nWhy?\n"))
		Expect(err).To(MatchError(ContainSubstring(why)))
	},
		Entry("without a question", "score: preference\n"+twoConditions, "a preference needs a question"),
		Entry("with one condition", "score: {kind: preference, asks: Best}\nconditions: [{name: a, user: '{{question}}'}]", "there is only one"),
		Entry("with a range", "score: {kind: preference, asks: Best, max: 5}\n"+twoConditions, "max"),
	)
})
