package prompts_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	pages "github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
	"github.com/labspec/labspec/tools/slow"
)

// A rival is a simulated model. Its right answers are longer, which is all that the simulated judge sees.
type rival struct {
	name            string
	accuracy, price float64
	// Of its wrong answers, these shares fail or are cut off.
	fails, cut float64
	seed       uint64
}

func (r rival) Target() harness.Target {
	return harness.Target{API: evidence.APISimulated, Model: r.name}
}

// Send is fixed by the request, so that the order of sending changes no reply.
func (r rival) Send(ctx context.Context, request harness.Request) harness.Reply {
	luck := func(words string) *rand.Rand {
		digest := fnv.New64a()
		_, _ = digest.Write([]byte(words))
		return rand.New(rand.NewPCG(digest.Sum64(), r.seed))
	}
	question := request.Messages[0].Content
	own, answer := luck(r.name+question), "No."
	difficulty := math.Sqrt(0.6)*luck(question).NormFloat64() + math.Sqrt(0.4)*own.NormFloat64()
	right, mishap := difficulty < distuv.UnitNormal.Quantile(r.accuracy), own.Float64()
	if right {
		answer = "I have thought about it for a while, and I say Lima."
	}
	reply := fakes.Always(answer).Send(ctx, request)
	reply.ServedModel, reply.Usage = r.name, evidence.Usage{Input: new(int64(100)), Output: new(int64(10))}
	switch {
	case !right && mishap < r.fails:
		return fakes.Status(400)
	case !right && mishap < r.fails+r.cut:
		reply.Finish = evidence.FinishLength
	}
	return reply
}

type field []rival

// config asks each rival so many cases. Only those with a price have one.
func (f field) config(cases int, keys string) harness.Experiment {
	config, prices, table := "cases: c.csv\n"+keys+"\nconditions:\n", "", "question,more,expected\n"
	for _, r := range f {
		config += fmt.Sprintf("  - {name: %s, role: %[1]s, user: '{{question}}'}\n", r.name)
		if r.price > 0 {
			prices += fmt.Sprintf("%s: {input: %g, output: %[2]g}, ", r.name, r.price)
		}
	}
	for i := range cases {
		table += fmt.Sprintf("Where is town %d?,Are you sure?,Lima\n", i)
	}
	return load(config+"prices: {"+prices+"}", "c.csv", table)
}

func (f field) options() harness.Options {
	return harness.Options{Clock: fakes.NewClock(), Transports: func(role harness.Role) (harness.Transport, error) {
		if at := slices.IndexFunc(f, func(r rival) bool { return r.name == role.Name }); at >= 0 {
			return f[at], nil
		}
		return fakes.Simulated(), nil
	}}
}

// run returns the analysis, which needs the audit to pass.
func (f field) run(cases int, keys string, reuse ...string) *analysis.Result {
	GinkgoHelper()
	dir, opts := filepath.Join(GinkgoT().TempDir(), "run"), f.options()
	opts.Reuse = reuse
	Expect(harness.Run(context.Background(), f.config(cases, keys), dir, opts)).Error().NotTo(HaveOccurred())
	result, err := analysis.Folder(dir)
	Expect(err).NotTo(HaveOccurred())
	return result
}

var _ = Describe("choose", func() {
	const within10 = "score: contains\nchoose: {margin: 0.1}\n"
	three := field{{name: "tiny", accuracy: 0.3, price: 0.1}, {name: "mini", accuracy: 0.88, price: 1}, {name: "large", accuracy: 0.9, price: 6}}

	It("names the cheapest that is good enough, and its share of the cost", func() {
		r := three.run(300, within10)
		Expect(r.Conclusion).To(HavePrefix("Use mini. It is within 10 points of the best, at a sixth of the cost of large"))
		Expect(r.Choice).To(And(HaveField("Condition", HaveValue(Equal("mini"))), HaveField("Contenders", []string{"mini", "large"})))
		Expect(r.Audit.Dir).To(And(spec.HaveChoice("mini"), Not(spec.HaveChoice("large")), Not(spec.HaveChoice("tiny"))))
		Expect(spec.HaveChoice("huge").Match(r.Audit.Dir)).Error().To(MatchError(ContainSubstring(`no condition "huge"`)))
	})

	It("names those in the running when it shows none, and what would settle it", func() {
		r := three.run(30, within10)
		Expect(r.Choice.Condition).To(BeNil())
		Expect(r.Conclusion).To(MatchRegexp(`^No condition is shown .* running: mini and large\. .* \d+ more cases: \d+ requests and \$`))
		Expect(r.Audit.Dir).NotTo(spec.HaveChoice("tiny"))
		for _, matcher := range []OmegaMatcher{spec.HaveChoice("mini"), Not(spec.HaveChoice("mini"))} {
			Expect(InterceptGomegaFailures(func() { Expect(r.Audit.Dir).To(matcher) })).To(ConsistOf(ContainSubstring("Still in the running")))
		}
	})

	It("says what would settle a run that its cap stopped, and does not advise a resume", func() {
		r := three.run(300, within10+"protocol: {looks: 10, max_tokens: 20, token_budget: 12000}")
		Expect(r.Audit.Stop).To(Equal(evidence.StopBudget))
		Expect(r.Conclusion).To(And(MatchRegexp(`Raise the cap.* [\d,]+ more cases: [\d,]+ requests and \$`), Not(ContainSubstring("resume"))))
	})

	It("drops by cost what it would keep by quality alone", func() {
		slow.Only(GinkgoT())
		droppedAt := func(price float64) int {
			f := field{{name: "rival", accuracy: 0.72, price: price}, {name: "one", accuracy: 0.9, price: 2}, {name: "two", accuracy: 0.9, price: 2}, {name: "cheap", accuracy: 0.7, price: 0.1}}
			return f.run(300, "score: contains\nchoose: {margin: 0.2}\nprotocol: {looks: 5}").Choice.Standing("rival").DroppedAt
		}
		Expect(droppedAt(2)).To(BeNumerically(">", 0))
		Expect(droppedAt(1)).To(BeZero())
	})

	It("says when it does not know a cost, and claims nothing of it", func() {
		r := field{{name: "local", accuracy: 0.9}, {name: "mini", accuracy: 0.7, price: 1}}.run(200, "score: contains\nchoose: {margin: 0.3}")
		Expect(r.Conclusion).To(And(HavePrefix("Use local."), ContainSubstring("The cost of local is not known")))
		var printed strings.Builder
		Expect(pages.Write(&printed, r.Audit.Dir, pages.Text)).To(Succeed())
		Expect(printed.String()).To(And(ContainSubstring("in the running\n"), Not(ContainSubstring("is better"))))
	})

	DescribeTable("does not choose a cheap one whose wrong answers", func(cheap rival, why string) {
		cheap.name, cheap.accuracy, cheap.price = "cheap", 0.6, 1
		r := field{cheap, {name: "large", accuracy: 0.9, price: 6}}.run(200, within10+"protocol: {max_failures: 99, min_complete: none}")
		Expect(r.Choice).To(And(HaveField("Condition", BeNil()), HaveField("Contenders", HaveLen(2))))
		Expect(r.Conclusion).To(ContainSubstring(why))
	},
		Entry("fail", rival{fails: 1}, "without a value could change that"),
		Entry("are cut off", rival{cut: 1}, "cut off"),
	)

	It("sends a dropped condition nothing more, and keeps the order of the others balanced", func() {
		slow.Only(GinkgoT())
		f := append(slices.Clone(three), rival{name: "other", accuracy: 0.9, price: 6}, rival{name: "poor", accuracy: 0.2, price: 1})
		r := f.run(600, "score: contains\nchoose: {margin: 0}\nprotocol: {looks: 10, concurrency: 1}")
		Expect(r.Looks[0].Dropped).To(Equal([]string{"tiny", "poor"}))
		Expect(r.Audit.Attempts).To(Equal(5*60 + 3*540))
		Expect(r.Scores[0].Means).To(HaveKeyWithValue("tiny", BeNil()), "it would stand beside means of other cases")
		run, err := audit.Open(r.Audit.Dir)
		Expect(err).NotTo(HaveOccurred())
		first := map[string]int{}
		for block, err := range run.BlockRuns() {
			Expect(err).NotTo(HaveOccurred())
			if block.Number > 60 {
				first[block.Block.Jobs[slices.IndexFunc(block.Jobs, func(j evidence.JobRun) bool { return !j.Dropped })].Condition]++
			}
		}
		Expect(first).To(And(HaveLen(3), HaveEach(BeNumerically("~", 180, 25))))
	})

	It("decides the same from reused replies, and sends nothing", func() {
		keys := within10 + "protocol: {looks: 10}"
		first := three.run(400, keys)
		Expect(first.Audit).To(And(HaveField("Stop", evidence.StopDecided), HaveField("Dropped", BeNumerically(">", 0))))
		Expect(three.run(400, keys, first.Audit.Dir)).To(And(HaveField("Choice", first.Choice), HaveField("Audit.Attempts", 0)))
	})

	It("comes to the auditor's drops and stop, whatever the score, the concurrency, the failures and the resumes", func() {
		slow.Only(GinkgoT())
		scores := []string{
			"score: contains", "score: contains\nrepeats: 2", "score: contains\nfollowups: more",
			"score: {kind: judge, asks: 'Is it good?', min: 0, max: 1}",
			"score: {kind: preference, asks: 'Which is better?', expected: expected}",
		}
		drops, stops := map[string]int{}, map[evidence.Stop]int{}
		for seed := range uint64(15) {
			luck, score := rand.New(rand.NewPCG(seed, 0)), scores[int(seed)%len(scores)]
			f := make(field, 3+luck.IntN(2))
			for i := range f {
				f[i] = rival{string(rune('a' + i)), []float64{0.02, 0.8, 0.8, 0.4}[i], float64(luck.IntN(4)), 0.1 * float64(luck.IntN(2)), 0.1 * float64(luck.IntN(2)), seed}
			}
			cases := 40 + luck.IntN(30)
			keys := fmt.Sprintf("%s\nchoose: {margin: %g}\nprotocol: {looks: %d, max_failures: 999, min_complete: none, concurrency: ", score, float64(luck.IntN(3))/8, 3+luck.IntN(4))
			By(fmt.Sprint(cases, " cases of ", f, "\n", keys))
			calm := f.run(cases, keys+"1}")

			ctx, cancel := context.WithCancel(context.Background())
			dir, opts, left := filepath.Join(GinkgoT().TempDir(), "run"), f.options(), 1+luck.IntN(calm.Audit.Attempts)
			opts.Progress = func(harness.Progress) {
				if left--; left == 0 {
					cancel()
				}
			}
			Expect(harness.Run(ctx, f.config(cases, keys+[]string{"auto}", "24}"}[luck.IntN(2)]), dir, opts)).Error().NotTo(HaveOccurred())
			cancel()
			Expect(analysis.Folder(dir)).Error().NotTo(HaveOccurred())
			Expect(harness.Resume(context.Background(), dir, f.options())).To(HaveField("NotRun", calm.Audit.NotRun))
			Expect(analysis.Folder(dir)).To(And(HaveField("Choice", calm.Choice), HaveField("Looks", calm.Looks), HaveField("Audit.Stop", calm.Audit.Stop)))

			stops[calm.Audit.Stop]++
			for _, look := range calm.Looks {
				for _, condition := range look.Dropped {
					Expect(calm.Scores[0].Table.Dropped(condition)).To(BeTrue())
					drops[score]++
				}
			}
		}
		Expect(drops).To(HaveLen(len(scores)))
		Expect(stops).To(And(HaveKey(evidence.StopDecided), HaveKey(evidence.StopCompleted)))
	})

	DescribeTable("is refused", func(f field, keys, why string) {
		Expect(harness.Inspect(f.config(30, keys))).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry("with a margin in percent", three, "choose: {margin: 3}", "such as 0.03"),
		Entry("with one condition", three[:1], within10, "at least two conditions"),
		Entry("with looks and contrasts", three, within10+"protocol: {looks: 3}\ncontrasts: [{a: mini, b: large}]", "leave out contrasts, or looks"),
	)
})
