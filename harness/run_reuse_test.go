package harness_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func reusing(transport harness.Transport, dirs ...string) harness.Options {
	opts := on(transport)
	opts.Reuse = dirs
	return opts
}

func texts(dir string) (all []string) {
	for _, result := range results(dir) {
		all = append(all, result.Text)
	}
	return all
}

// numbered says "0", "1" and so on, from a start.
func numbered(from, n int) *fakes.Scripted {
	var replies []harness.Reply
	for i := range n {
		replies = append(replies, fakes.Say(fmt.Sprint(from+i)))
	}
	return fakes.Script(replies...)
}

var _ = Describe("a run that reuses another", func() {
	foreseen := func(exp harness.Experiment, dirs ...string) harness.Forecast {
		GinkgoHelper()
		outlook, err := harness.Estimate(exp, nil, harness.Deviations{}, dirs)
		Expect(err).NotTo(HaveOccurred())
		return outlook
	}

	It("stops at the first reply of another model, and draws no reply again", func() {
		as := func(model string) sendFunc {
			reply := yes
			reply.ServedModel = model
			return always(reply)
		}
		exp := experiment(harness.Protocol{}, pairs(20))
		source := run(exp, on(fakes.Script(fakes.Status(500)).Then(as("m-may"))))
		summary, err := harness.Run(context.Background(), exp, newDir(), reusing(as("m-august"), source.Dir))
		Expect(err).To(MatchError(ContainSubstring(`answered as "m-august", and this run is pinned to "m-may"`)))
		Expect(summary.Attempts).To(Equal(1))
	})

	It("is not stopped by failures that were scattered in its source", func() {
		exp := experiment(harness.Protocol{}, pairs(5))
		refuser := sendFunc(func(_ context.Context, r harness.Request) harness.Reply {
			if strings.HasSuffix(r.Messages[0].Content, "a") {
				return fakes.Status(400)
			}
			return yes
		})
		Expect(run(exp, reusing(refuser, run(exp, on(refuser)).Dir))).To(And(HaveField("Stop", evidence.StopCompleted), HaveField("Reused", 5), HaveField("Failed", 5)))
	})

	It("is refused when its source had yet to take replies from a run that is gone", func() {
		exp := experiment(harness.Protocol{}, pairs(3))
		first := run(exp, on(fakes.Script(fakes.Status(500)).Then(always(yes))))
		opts := reusing(always(yes), run(exp, reusing(fakes.Script(fakes.Status(401)), first.Dir)).Dir)
		Expect(os.RemoveAll(first.Dir)).To(Succeed())
		dir := newDir()
		Expect(harness.Run(context.Background(), exp, dir, opts)).Error().To(MatchError(
			And(ContainSubstring("no longer at "+first.Dir), ContainSubstring("--ignore-missing"))))
		Expect(dir).NotTo(BeAnExistingFile())
		opts.IgnoreMissing = true
		Expect(run(exp, opts).Attempts).To(Equal(6))
	})

	It("is refused too when a finished source left replies behind, and not when it took them all", func() {
		whole, half := experiment(harness.Protocol{}, pairs(4)), experiment(harness.Protocol{}, pairs(2))
		first := run(whole, on(always(yes)))
		tookHalf, tookAll := run(half, reusing(always(yes), first.Dir)), run(whole, reusing(always(yes), first.Dir))
		Expect(os.RemoveAll(first.Dir)).To(Succeed())

		Expect(harness.Run(context.Background(), whole, newDir(), reusing(always(yes), tookHalf.Dir))).Error().
			To(MatchError(ContainSubstring("paid for again")))
		Expect(run(half, reusing(always(yes), tookHalf.Dir)).Attempts).To(BeZero())
		Expect(run(experiment(harness.Protocol{}, pairs(5)), reusing(always(yes), tookAll.Dir)).Attempts).To(Equal(2))
	})

	It("pays for exactly the 30 requests that failed", func() {
		exp, sent := experiment(harness.Protocol{}, pairs(100)), 0
		first := run(exp, on(sendFunc(func(context.Context, harness.Request) harness.Reply {
			if sent++; sent%6 == 0 && sent <= 180 {
				return fakes.Status(500)
			}
			return fakes.Say("no")
		})))
		Expect(foreseen(exp, first.Dir)).To(And(HaveField("Jobs", 30), HaveField("Reused", 170)))
		Expect(run(exp, reusing(fakes.Always("yes"), first.Dir))).To(And(
			HaveField("Attempts", 30), HaveField("Reused", 170), HaveField("Blocks.Complete", 100), HaveField("SpanningRuns", HaveLen(30)),
			HaveField("Outcomes", map[evidence.Outcome]int{evidence.Incorrect: 170, evidence.Correct: 30})))
	})

	It("says which blocks span runs, along a chain of them", func() {
		exp := experiment(harness.Protocol{}, pairs(3))
		last := run(exp, on(fakes.Script(fakes.Status(500)).Then(always(yes))))
		for range 3 {
			last = run(exp, reusing(always(yes), last.Dir))
			Expect(last.SpanningRuns).To(Equal([]string{pairs(3)[0].ID}))
		}
		Expect(last.Attempts).To(BeZero())
	})

	It("pays for new cases and a new condition, which cannot take an old one's reply", func() {
		first, blocks := run(experiment(harness.Protocol{}, pairs(2)), on(numbered(0, 4))), pairs(3)
		for i := range blocks {
			blocks[i].Jobs = slices.Insert(blocks[i].Jobs, 0, ask("c", blocks[i].ID+" a"))
		}
		grown := experiment(harness.Protocol{}, blocks)
		grown.Design.Conditions = []string{"a", "b", "c"}
		Expect(foreseen(grown, first.Dir).Jobs).To(Equal(5))
		Expect(texts(run(grown, reusing(numbered(10, 5), first.Dir)).Dir)).To(Equal([]string{"10", "0", "1", "11", "2", "3", "12", "13", "14"}))
	})

	It("gives each repeat its own reply, and follows a condition that is renamed", func() {
		repeated := func(n int, name string) harness.Experiment {
			var blocks []harness.Block
			for i := range n {
				blocks = append(blocks, harness.Block{ID: fmt.Sprint("c#", i), Case: harness.Case{ID: "c"}, Jobs: []harness.Job{ask(name, "same")}})
			}
			exp := experiment(harness.Protocol{}, blocks)
			exp.Design.Conditions = []string{name}
			return exp
		}
		first := run(repeated(2, "a"), on(fakes.Script(fakes.Status(500), fakes.Say("second"))))
		Expect(texts(run(repeated(3, "renamed"), reusing(numbered(0, 2), first.Dir)).Dir)).To(Equal([]string{"0", "second", "1"}))
	})

	It("scores again for nothing, judges included, and finds what its own source had not taken yet", func() {
		blocks := func(expected string) []harness.Block {
			all := []harness.Block{withReader(pairs(2)[0]), withReader(pairs(2)[1])}
			all[0].Jobs[1].Score.Expected = expected
			return all
		}
		first := run(experiment(harness.Protocol{}, blocks("yes")), on(fakes.Script(yes, fakes.Status(500)).Then(fakes.Always("no"))))
		stopped := run(experiment(harness.Protocol{}, blocks("yes")), reusing(fakes.Script(fakes.Status(401)), first.Dir))
		rescored := experiment(harness.Protocol{}, blocks("no"))
		Expect(foreseen(rescored, stopped.Dir).Jobs).To(Equal(1))
		third := run(rescored, reusing(fakes.Script(fakes.Say("no")), stopped.Dir))
		Expect(third).To(And(HaveField("Attempts", 1), HaveField("Reused", 5), HaveField("Outcomes", HaveKeyWithValue(evidence.Correct, 1))))
		Expect(run(rescored, reusing(fakes.Script(), third.Dir, first.Dir))).To(And(HaveField("Attempts", 0), HaveField("Reused", 6)))
	})

	It("takes an episode up at the first step that differs", func() {
		c := newCounting(1)
		first := run(c.Experiment, on(fakes.Script(add(1), add(2), fakes.Say("3"))))
		Expect(foreseen(c.Experiment, first.Dir)).To(And(HaveField("Reused", 1), HaveField("MostCalls", 0)))
		c.episode.Context = evidence.ContextPolicy{Policy: evidence.PolicyDropMiddle, Chars: 64}
		Expect(foreseen(c.Experiment, first.Dir).MostCalls).To(Equal(30))
		second := run(c.Experiment, reusing(fakes.Script(fakes.Say("2")), first.Dir))
		Expect(second).To(And(HaveField("Reused", 2), HaveField("Attempts", 1)))
		Expect(firstBlock(second.Dir).Jobs[0].Done).To(And(HaveField("Text", "2"), HaveField("State", "3")))
	})

	It("reuses a whole episode whose reasoning was never stored, and sends no step without it", func() {
		c, reasoned := newCounting(1), add(1)
		reasoned.Carry = &evidence.Carry{Data: []byte("why")}
		first := run(c.Experiment, on(fakes.Script(reasoned, yes)))
		Expect(run(c.Experiment, reusing(fakes.Script(), first.Dir)).Endings).To(HaveKey(evidence.EndingFinished))
		c.episode.Followups = []string{"Sure?"}
		Expect(run(c.Experiment, reusing(fakes.Script(reasoned, yes, yes), first.Dir))).To(And(HaveField("Attempts", 2), HaveField("Responses", 1)))
	})

	It("is refused across kinds and targets, before anything is written", func() {
		model := func(name string) harness.Transport {
			return harness.Func(name, func(context.Context, harness.Request) (string, error) { return "yes", nil })
		}
		exp, dir := experiment(harness.Protocol{}, pairs(1)), newDir()
		simulated := run(exp, on(model("m")))
		Expect(harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(model("m")), Reuse: []string{simulated.Dir}})).Error().To(MatchError(ContainSubstring("never mixed")))
		Expect(harness.Run(context.Background(), exp, dir, reusing(model("other"), simulated.Dir))).Error().To(MatchError(ContainSubstring("nothing could be reused")))
		Expect(dir).NotTo(BeADirectory())
		live := run(exp, harness.Options{Transports: harness.Use(model("m"))})
		Expect(run(exp, harness.Options{Transports: harness.Use(model("m")), Reuse: []string{live.Dir}})).To(And(HaveField("Kind", evidence.KindLive), HaveField("Reused", 2)))
	})

	It("is not resumed without its source, and says that the audit could not check against it", func() {
		exp := experiment(harness.Protocol{}, pairs(2))
		first := run(exp, on(fakes.Script(fakes.Status(500), yes, yes, yes)))
		second, elsewhere := run(exp, reusing(fakes.Script(fakes.Status(429)), first.Dir)), newDir()
		Expect(os.Rename(first.Dir, elsewhere)).To(Succeed())
		Expect(audit.Folder(second.Dir, audit.Options{}).Warnings).To(ContainElement(HavePrefix("source_missing:")))
		Expect(harness.Resume(context.Background(), second.Dir, on(fakes.Script()))).Error().To(MatchError(ContainSubstring("would pay for its replies again")))
		Expect(resume(second.Dir, reusing(fakes.Script(), elsewhere))).To(And(HaveField("Attempts", 1), HaveField("Reused", 3)))
	})
})

var _ = It("never passes a cap or pays for a recorded reply again, for any faults, crashes, resumes and reuse", func() {
	seedRapid()
	rapid.Check(GinkgoTB(), func(t *rapid.T) {
		g, seed := NewWithT(t), rapid.Int().Draw(t, "seed")
		exp, _ := drawExperiment(t)
		if rapid.Bool().Draw(t, "episodes") {
			exp = drawEpisodes(t).Experiment
		}
		p := &exp.Design.Protocol
		exp.Prices, p.MaxTokens, p.TokenBudget = prices, 50, 0
		p.MaxCost, p.Resend = rapid.SampledFrom([]float64{0.002, 0.006, 1}).Draw(t, "cap"), new(rapid.IntRange(0, 2).Draw(t, "resend"))
		p.RPM, p.TPM = rapid.SampledFrom([]int{0, 3}).Draw(t, "rpm"), rapid.SampledFrom([]int64{0, 1500}).Draw(t, "tpm")

		// paid holds each step that has a reply on record, in any run.
		var earlier []string
		paid := map[string]bool{}
		for range rapid.IntRange(1, 3).Draw(t, "runs") {
			dir := newDir()
			for segment := range rapid.IntRange(1, 2).Draw(t, "segments") {
				statuses := make(chan int, 8)
				for _, status := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 0, 500, 429, 401}), 0, 8).Draw(t, "statuses") {
					statuses <- status
				}
				close(statuses)
				opts := reusing(sendFunc(func(_ context.Context, r harness.Request) harness.Reply {
					if status := <-statuses; status != 0 {
						return fakes.Status(status)
					}
					reply := whim(seed, r)
					reply.Usage = billedFor(int64(10*len(r.Messages)), 50).Usage
					return reply
				}), earlier[max(0, len(earlier)-1):]...).With(exp)
				before := len(audit.Folder(dir, audit.Options{}).Seals)
				summary, err := harness.Resume(context.Background(), dir, opts)
				if segment == 0 {
					summary, err = harness.Run(context.Background(), exp, dir, opts)
				}
				g.Expect(err).NotTo(HaveOccurred())
				result := audit.Folder(dir, audit.Options{})
				g.Expect(result).To(And(HaveField("Problems", BeEmpty()), HaveField("Stop", summary.Stop), HaveField("Responses", result.Planned-summary.Gaps)))
				g.Expect(result.KnownCost).To(BeNumerically("<=", p.MaxCost))
				if len(result.Seals) > before && rapid.Bool().Draw(t, "crash") {
					new(witness).crash(t, g, dir)
				}
			}
			opened, err := audit.Open(dir)
			g.Expect(err).NotTo(HaveOccurred())
			for block, err := range opened.BlockRuns() {
				g.Expect(err).NotTo(HaveOccurred())
				for _, job := range block.Jobs {
					for _, try := range job.Attempts {
						step := fmt.Sprint(try.Block, try.Job, try.Step)
						g.Expect(try.From == nil && paid[step]).To(BeFalse(), "%s was paid for again", step)
						paid[step] = paid[step] || try.Result != nil && try.Result.Class == evidence.ClassResponse
					}
				}
			}
			earlier = append(earlier, dir)
		}
	})
})

var _ = It("reuses no reply to a schema whose properties were in another order", func() {
	asking := func(properties string) harness.Experiment {
		blocks := pairs(1)
		blocks[0].Jobs[0].Schema = []byte(`{"type": "object", "properties": {` + properties + `}}`)
		return experiment(harness.Protocol{}, blocks)
	}
	first := run(asking(`"answer": {}, "reasons": {}`), on(echoing))
	Expect(run(asking(`"answer":{},  "reasons":{}`), reusing(echoing, first.Dir))).To(HaveField("Attempts", 0))
	Expect(run(asking(`"reasons": {}, "answer": {}`), reusing(echoing, first.Dir))).To(HaveField("Attempts", 1))
})

var _ = Describe("runs that nobody named", func() {
	unasked := func(dirs ...string) harness.Options {
		opts := reusing(echoing, dirs...)
		opts.AutoReuse = true
		return opts
	}

	DescribeTable("stand in for a whole episode only while its code is the same",
		func(program, script string, version, starts int) {
			c, started := newCounting(1), 0
			c.episode.Program, c.episode.Environment.Once = program, true
			c.by(delegating([]int{1}, func() string { started++; return "SYSTEM" }))
			c.Origin.Dir, c.Commands = GinkgoT().TempDir(), [][]string{{"sh", "check.sh"}}
			Expect(os.WriteFile(filepath.Join(c.Origin.Dir, "check.sh"), []byte("old"), 0o644)).To(Succeed())
			first := run(c.Experiment, unasked())
			Expect(os.WriteFile(filepath.Join(c.Origin.Dir, "check.sh"), []byte(script), 0o644)).To(Succeed())
			c.Design.Version, c.episode.MaxCalls = version, 200
			run(c.Experiment, unasked(first.Dir))
			Expect(started).To(Equal(starts))
		},
		Entry("only a limit that it did not reach", "", "old", 1, 1),
		Entry("an edited script", "some-agent", "new", 1, 2),
		Entry("a new version of one's own program", "", "old", 2, 2),
		Entry("a new version of a design with a coding agent", "some-agent", "old", 2, 1),
	)

	It("start an episode again, and say so, if it timed out and now has longer", func() {
		c, starts := newCounting(1), new(atomic.Int32)
		c.episode.Program = "some-agent"
		c.impatient()
		c.by(func(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
			_, err := model(ctx, harness.Request{Messages: task.Messages})
			if starts.Add(1) == 1 {
				<-ctx.Done()
			}
			return "3", err
		})
		first, warnings := run(c.Experiment, unasked()), ""
		c.Design.Protocol.Timeout = *seconds(60)
		opts := unasked(first.Dir)
		opts.Warn = func(warning string) { warnings += warning }
		Expect(run(c.Experiment, opts).Endings).To(HaveKey(evidence.EndingFinished))
		Expect(warnings).To(ContainSubstring("starts again"))
	})

	It("are listed only while they hold a reply that is still wanted, and nothing is paid for twice", func() {
		var dirs []string
		edit := func(a, b string) audit.Result {
			blocks := pairs(2)
			for _, block := range blocks {
				block.Jobs[0].Messages = []harness.Message{{Role: "user", Content: a + block.ID + block.Case.ID}}
				block.Jobs[1].Messages = []harness.Message{{Role: "user", Content: b + block.ID + block.Case.ID}}
			}
			ran := run(experiment(harness.Protocol{}, blocks), unasked(dirs...))
			dirs = slices.Insert(dirs, 0, ran.Dir)
			return ran
		}
		sources := func(ran audit.Result) int {
			folder, err := evidence.Open(ran.Dir)
			Expect(err).NotTo(HaveOccurred())
			return len(folder.Setup.Reuses)
		}
		edit("plain", "first")
		edit("plain", "second")
		edit("plain", "third")
		Expect(edit("plain", "fourth")).To(And(HaveField("Attempts", 2), WithTransform(sources, Equal(1))))
		Expect(edit("third", "second")).To(HaveField("Attempts", 0), "going back to earlier prompts")

		Expect(os.RemoveAll(dirs[len(dirs)-1])).To(Succeed())
		dirs = dirs[:len(dirs)-1]
		Expect(edit("plain", "fifth")).To(HaveField("Attempts", 2), "with the run that first asked gone")
	})

	It("give a model's replies to the role that now has that model, and to no other", func() {
		first, blocks := run(experiment(harness.Protocol{}, pairs(3)), unasked()), pairs(3)
		for _, block := range blocks {
			block.Jobs[0].Role, block.Jobs[1].Role = "large", "small"
		}
		other := harness.Func("another", func(context.Context, harness.Request) (string, error) { return "yes", nil })
		opts := unasked(first.Dir)
		same := opts.Transports
		opts.Transports = func(role harness.Role) (harness.Transport, error) {
			if role.Name == "small" {
				return other, nil
			}
			return same(role)
		}
		Expect(run(experiment(harness.Protocol{}, blocks), opts)).To(And(HaveField("Reused", 3), HaveField("Attempts", 3)))
	})

	It("try every gap again, though the same few requests fail each time", func() {
		broken := map[string]bool{"c1 a": true, "c3 a": true, "c5 a": true, "c7 a": true, "c9 a": true}
		server := sendFunc(func(_ context.Context, request harness.Request) harness.Reply {
			if broken[request.Messages[0].Content] {
				return fakes.Status(400)
			}
			return yes
		})
		first := run(experiment(harness.Protocol{Concurrency: 1, MaxFailures: 2}, pairs(10)), on(server))
		Expect(first).To(And(HaveField("Stop", evidence.StopCompleted), HaveField("Failed", 5)))

		delete(broken, "c9 a")
		opts := reusing(server, first.Dir)
		opts.AutoReuse = true
		second := run(experiment(harness.Protocol{Concurrency: 4, MaxFailures: 2}, pairs(10)), opts)
		Expect(second).To(And(HaveField("Stop", evidence.StopCompleted), HaveField("Reused", 15), HaveField("Failed", 4)))
	})

	It("are not reused while they go on", func() {
		dir, exp := newDir(), experiment(harness.Protocol{}, pairs(1))
		var refusal error
		Expect(harness.Run(context.Background(), exp, dir, on(sendFunc(func(context.Context, harness.Request) harness.Reply {
			_, refusal = harness.Run(context.Background(), exp, dir+"2", unasked(dir))
			return yes
		})))).Error().NotTo(HaveOccurred())
		Expect(refusal).To(MatchError(ContainSubstring("is still running")))
	})
})
