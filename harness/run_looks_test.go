package harness_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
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
	"github.com/labspec/labspec/tools/slow"
)

func looking(p harness.Protocol, blocks []harness.Block) harness.Experiment {
	exp := experiment(p, blocks)
	exp.Design.Analysis.Contrasts = []harness.Contrast{{A: "a", B: "b"}}
	return exp
}

// luckOf is fixed by the request, so that the order of sending changes no reply.
func luckOf(r harness.Request, seed uint64) *rand.Rand {
	digest := fnv.New64a()
	for _, m := range r.Messages {
		_, _ = digest.Write([]byte(m.Content))
	}
	return rand.New(rand.NewPCG(digest.Sum64(), seed))
}

// rightAt answers rightly at one rate under a and another elsewhere, and fails at a third.
func rightAt(a, others, failures float64, seed uint64) sendFunc {
	return func(_ context.Context, r harness.Request) harness.Reply {
		luck, rate := luckOf(r, seed), others
		if strings.HasSuffix(r.Messages[0].Content, " a") {
			rate = a
		}
		if luck.Float64() < failures {
			return fakes.Status(500)
		}
		if luck.Float64() < rate {
			return yes
		}
		return fakes.Say("no")
	}
}

func analysed(result audit.Result) *analysis.Result {
	GinkgoHelper()
	r, err := analysis.Folder(result.Dir)
	Expect(err).NotTo(HaveOccurred())
	return r
}

var higher, inconclusive = BeEquivalentTo("higher"), BeEquivalentTo("inconclusive")

var _ = Describe("a design with looks", func() {
	better := rightAt(0.3, 0.9, 0, 1)

	It("stops as decided, at one look whatever the concurrency, and stays stopped", func() {
		result := run(looking(harness.Protocol{Looks: 10, MinComplete: 1}, pairs(200)), on(better))
		Expect(result).To(And(HaveField("Stop", evidence.StopDecided), HaveField("Attempts", 40*result.Looks), HaveField("Looks", BeNumerically("<", 4))))
		Expect(run(looking(harness.Protocol{Looks: 10, Concurrency: 64}, pairs(200)), on(better))).To(And(
			HaveField("Looks", result.Looks), HaveField("Responses", result.Responses)))
		Expect(resume(result.Dir, on(fakes.Script())).Segments).To(HaveLen(1))

		r := analysed(result)
		Expect(r.Contrasts).To(Equal(r.Looks[result.Looks-1].Contrasts))
		Expect(r.Contrasts[0]).To(And(HaveField("Conclusion", higher), HaveField("P", BeNil()), HaveField("Possible", BeNil())))
		Expect(r.Conclusion).To(HaveSuffix("was decided at look %d of 10, which spared %d of its 200 cases.", result.Looks, 200-20*result.Looks))
		Expect(r.Warnings).NotTo(ContainElement(HaveField("Code", BeElementOf("incomplete_blocks", "min_complete"))))
		Expect(r.Scores[0].Exceeds("a", "b", 0)).To(HaveField("Shown", true))
	})

	It("has not stopped, and claims nothing, if it was killed before its seal", func() {
		dir := run(looking(harness.Protocol{Looks: 10}, pairs(200)), on(better)).Dir
		Expect(os.Remove(filepath.Join(dir, "journal-0001.seal"))).To(Succeed())
		Expect(os.Rename(filepath.Join(dir, "journal-0001.jsonl"), filepath.Join(dir, "journal-0001.open.jsonl"))).To(Succeed())
		Expect(analysis.Folder(dir)).To(HaveField("Contrasts", ConsistOf(HaveField("Conclusion", inconclusive))))
		Expect(analysed(resume(dir, on(fakes.Script()))).Contrasts).To(ConsistOf(HaveField("Conclusion", higher)))
	})

	It("stops as futile, and claims nothing", func() {
		r := analysed(run(looking(harness.Protocol{Looks: 10}, pairs(200)), on(always(yes))))
		Expect(r).To(And(HaveField("Audit.Stop", evidence.StopFutile), HaveField("Contrasts", ConsistOf(HaveField("Conclusion", inconclusive)))))
		Expect(r.Scores[0].Exceeds("a", "b", 0)).To(And(HaveField("Shown", false), HaveField("Refuted", false)))
	})

	It("does not stop on a lead that failures made", func() {
		hiding := sendFunc(func(ctx context.Context, r harness.Request) harness.Reply {
			if reply := rightAt(0.5, 0.5, 0, 1)(ctx, r); reply.Text == "yes" || strings.HasSuffix(r.Messages[0].Content, " a") {
				return reply
			}
			return fakes.Status(500)
		})
		r := analysed(run(looking(harness.Protocol{Looks: 5, MaxFailures: 99}, pairs(100)), on(hiding)))
		Expect(r.Audit.Stop).To(Equal(evidence.StopCompleted))
		Expect(r.Contrasts[0]).To(And(HaveField("Low", HaveValue(BeNumerically(">", 0))), HaveField("Conclusion", inconclusive)))
	})

	It("orders the cases without regard to the file, and keeps repeats together", func() {
		order := func(blocks []harness.Block) (cases []string) {
			for i := range blocks {
				blocks[i].Case.ID, blocks[i].ID = blocks[i].ID, fmt.Sprint(i)
			}
			folder, err := evidence.Open(run(looking(harness.Protocol{Looks: 2}, blocks), on(better)).Dir)
			Expect(err).NotTo(HaveOccurred())
			for block, err := range folder.Blocks() {
				Expect(err).NotTo(HaveOccurred())
				cases = append(cases, block.Case.ID)
			}
			return cases
		}
		first := order(append(pairs(6), pairs(6)...))
		Expect(first).To(Equal(order(append(append(pairs(6)[3:], pairs(6)...), pairs(3)...))))
		Expect(first).To(Equal(strings.Fields("c2 c2 c5 c5 c1 c1 c3 c3 c4 c4 c6 c6")))
	})

	It("stops episodes, on a score where lower is better and some have no value", func() {
		c := newCounting(60)
		c.rewrite(func(b *harness.Block) {
			other := b.Jobs[0]
			other.Condition, other.Messages = "b", []harness.Message{other.Messages[0], {Role: "user", Content: b.ID + ": count badly"}}
			b.Jobs = append(b.Jobs, other)
		})
		c.Design.Conditions, c.Design.Analysis.Contrasts, c.Design.Protocol.Looks = []string{"a", "b"}, []harness.Contrast{{A: "a", B: "b"}}, 6
		c.Design.Scores[0], c.Design.Scores[1] = c.Design.Scores[1], c.Design.Scores[0]
		r := analysed(run(c.Experiment, on(sendFunc(func(_ context.Context, r harness.Request) harness.Reply {
			switch task := r.Messages[1].Content; {
			case strings.Contains(task, "1:") || strings.Contains(task, "2:") || strings.HasSuffix(task, "badly") && len(r.Messages) > 2:
				return yes
			case strings.HasSuffix(task, "badly"):
				return add(9)
			}
			return solving(r)
		}))))
		Expect(r).To(And(HaveField("Audit.Stop", evidence.StopDecided), HaveField("Cases", BeNumerically("<", 10*r.Audit.Looks))))
	})

	It("comes to the auditor's stop and the report's, through repeats, contrasts, failures and resumes", func() {
		stops := map[evidence.Stop]int{}
		for seed := range slow.Size[uint64](8, 24) {
			By(fmt.Sprint("seed ", seed))
			var blocks []harness.Block
			luck := rand.New(rand.NewPCG(seed, 0))
			third, cases := luck.IntN(2) == 0, 8+luck.IntN(22)
			for repeat := range 1 + luck.IntN(2) {
				for _, b := range pairs(cases) {
					id := fmt.Sprint(b.ID, "-", repeat)
					b.Case.ID, b.ID, b.Jobs = b.ID, id, []harness.Job{ask("a", id+" a"), ask("b", id+" b")}
					if third {
						b.Jobs = append(b.Jobs, ask("c", id+" c"))
					}
					blocks = append(blocks, b)
				}
			}
			exp := looking(harness.Protocol{Looks: 2 + luck.IntN(7), Concurrency: 4 + luck.IntN(12), MaxFailures: 999}, blocks)
			if third {
				exp.Design.Conditions, exp.Design.Analysis.Contrasts = []string{"a", "b", "c"}, append(exp.Design.Analysis.Contrasts, harness.Contrast{A: "c", B: "a"})
			}
			rates := []float64{0, 1, 0.2, 0.9}
			model := rightAt(rates[luck.IntN(4)], rates[luck.IntN(4)], 0.05*float64(luck.IntN(2)), seed)

			ctx, cancel := context.WithCancel(context.Background())
			opts, dir, left := on(model), newDir(), 1+luck.IntN(60)
			opts.Progress = func(harness.Progress) {
				if left--; left == 0 {
					cancel()
				}
			}
			Expect(harness.Run(ctx, exp, dir, opts)).Error().NotTo(HaveOccurred())
			cancel()
			summary, err := harness.Resume(context.Background(), dir, on(model))
			Expect(err).NotTo(HaveOccurred())
			r, err := analysis.Folder(dir)
			Expect(err).NotTo(HaveOccurred())
			stops[summary.Stop]++
			for i, look := range r.Looks {
				if i < len(r.Looks)-1 || summary.Stop == evidence.StopCompleted {
					Expect(look.Stop).To(BeEmpty())
				} else {
					Expect(look.Stop).To(Equal(summary.Stop))
				}
			}
			Expect(r.Audit.Planned - r.Audit.NotRun).To(Equal(r.Looks[len(r.Looks)-1].Blocks * len(exp.Design.Conditions)))
		}
		Expect(stops).To(And(HaveLen(3), HaveKey(evidence.StopDecided), HaveKey(evidence.StopFutile)))
	})

	DescribeTable("is refused", func(change func(*harness.Design), why string) {
		exp := looking(harness.Protocol{Looks: 5}, pairs(10))
		change(&exp.Design)
		Expect(harness.Inspect(exp)).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry("with one look", func(d *harness.Design) { d.Protocol.Looks = 1 }, "give 2 to 100"),
		Entry("with more looks than cases", func(d *harness.Design) { d.Protocol.Looks = 11 }, "needs at least 11 cases"),
		Entry("without a contrast", func(d *harness.Design) { d.Analysis.Contrasts = nil }, "this design plans none"),
		Entry("with bounds of its own", func(d *harness.Design) { d.Protocol.Looks, d.Analysis.Looks = 0, make([]evidence.Look, 1) }, "filled in by the plan"),
	)
})
