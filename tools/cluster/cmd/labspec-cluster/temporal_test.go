//go:build slow

package main

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/cluster"
)

// inTurn sends one request at a time, so that a spec can act in the middle of a run.
var inTurn = harness.Protocol{Concurrency: 1}

func kill(session *gexec.Session) { <-session.Kill().Exited }

// shardOf finds the first shard that a worker began.
func shardOf(worker *gexec.Session) string {
	return regexp.MustCompile(`shard (\d+)/\d+: starting`).FindStringSubmatch(said(worker)())[1]
}

var _ = Describe("On Temporal's dev server,", func() {
	var (
		l         *lab
		server    *gexec.Session
		overheard func() string
		// heard lists what must be among all that Temporal was told, to show that the eavesdropper hears it.
		heard []string
	)
	BeforeEach(func() {
		l, heard = specLab(), []string{`"PlanHash"`}
		server = l.temporal("temporal.db")
		overheard = l.eavesdrop()
	})
	AfterEach(func() {
		By("Temporal was told no key, prompt or reply")
		told := overheard()
		Expect(regexp.MustCompile(`.{0,80}`+secret+`.{0,80}`).FindAllString(told, 3)).To(BeEmpty())
		for _, words := range heard {
			Expect(strings.Contains(told, words)).To(BeTrue(), "the eavesdropper missed %s", words)
		}
	})
	askedOnce := func(jobs int) {
		GinkgoHelper()
		Expect(l.provider.asked()).To(And(HaveLen(jobs), HaveEach(1)))
	}
	sendsMore := func(count func() int, more int) {
		GinkgoHelper()
		Eventually(count).Should(BeNumerically(">=", count()+more))
	}
	sendsNothing := func() {
		GinkgoHelper()
		Consistently(l.provider.paid, time.Second).Should(Equal(l.provider.paid()))
	}

	It("two workers share four shards, each with its own key, and leave one audited folder", func() {
		l.prepare(quiz(40, harness.Protocol{Concurrency: 1, MaxCost: 1}))
		l.worker("one")
		l.worker("two")
		run := l.run(4)
		Expect(exits(run, 0)).To(MatchRegexp(`\[\d+/80\] \d of 4 shards ended, \d running; \$`))
		Expect(string(run.Out.Contents())).To(And(ContainSubstring("polite"), ContainSubstring("Evidence: out")))
		askedOnce(80)
		Expect([]int{l.provider.paidBy("one")(), l.provider.paidBy("two")()}).To(HaveEach(BeNumerically(">=", 20)))
		Expect(l.merged()).To(And(HaveField("Stop", evidence.StopCompleted), HaveField("Attempts", 80),
			HaveField("Outcomes", map[evidence.Outcome]int{"correct": 40, "incorrect": 40})))
		Expect(l.path("out.shards")).NotTo(BeAnExistingFile())

		By("The same command sends nothing more, even without its folder, and another is refused")
		Expect(exits(l.run(4), 0)).To(ContainSubstring("is finished, so nothing was sent"))
		Expect(os.RemoveAll(l.path("out"))).To(Succeed())
		Expect(exits(l.run(2), 2)).To(ContainSubstring("was submitted with --shards 4"))
		exits(l.run(4), 0)
		Expect(l.merged().Responses).To(Equal(80))
		askedOnce(80)
	})

	It("a shard with no setting finds its own concurrency", func() {
		l.prepare(quiz(200, harness.Protocol{}))
		l.worker("one")
		exits(l.run(1), 0)
		askedOnce(400)
		l.provider.change(func() { Expect(l.provider.mostInFlight).To(BeNumerically(">=", 8)) })
	})

	It("a worker asks the model that the plan names for a role", func() {
		exp := quiz(4, harness.Protocol{})
		exp.Models = map[string]harness.ModelEntry{"small": {Model: "tiny"}}
		blocks := exp.Blocks
		exp.Blocks = func(yield func(harness.Block, error) bool) {
			blocks(func(block harness.Block, err error) bool {
				block.Jobs[1].Role = "small"
				return yield(block, err)
			})
		}
		l.prepare(exp)
		l.worker("one")
		exits(l.run(2), 0)
		Expect(l.merged().ServedModels).To(Equal(map[string]string{"subject": "model", "small": "tiny"}))
	})

	It("a costly plan without a cap sends nothing, though each shard alone is cheap", func() {
		exp := quiz(200, harness.Protocol{})
		exp.Prices["model"] = harness.Price{Input: 25, Output: 100}
		l.prepare(exp)
		l.worker("one")
		Expect(exits(l.run(8), 3)).To(And(ContainSubstring("It has sent nothing."), ContainSubstring("max_cost")))
		Expect(l.provider.paid()).To(BeZero())
	})

	It("replies that are cut off halt every shard, and the remedy works", func() {
		l.prepare(quiz(100, harness.Protocol{Params: harness.Params{MaxTokens: 256}, Concurrency: 1}))
		l.provider.change(func() { l.provider.thinking = 1000 })
		l.worker("one")
		l.worker("two")
		Expect(exits(l.run(4), 3)).To(And(ContainSubstring("stopped as cut_off"), ContainSubstring("another --out")))
		Expect(l.provider.paid()).To(BeNumerically("<=", 12))

		l.provider.change(func() { l.provider.latency = 0 })
		exits(l.run(4, "--max-tokens", "2000", "--out", "longer"), 0)
	})

	It("a run outlives a worker, the server and the command, killed in turn, and pays for no reply twice", func() {
		l.prepare(quiz(200, inTurn))
		one := l.worker("one")
		l.worker("two")
		run := l.run(4)

		By("Killing a worker")
		sendsMore(l.provider.paidBy("one"), 10)
		kill(one)
		one = l.worker("one")
		Eventually(said(one)).Should(ContainSubstring("resuming"))

		By("Killing the server")
		kill(server)
		Eventually(said(run)).Should(ContainSubstring("cannot be watched just now"))
		l.temporal("temporal.db")

		By("Killing the command")
		kill(run)
		Expect(exits(l.run(4), 0)).To(ContainSubstring("Picking up"))
		Expect(l.provider.paid()).To(BeNumerically("<=", 401), "only the request in flight at the kill is sent again")
		Expect(l.merged()).To(And(HaveField("Stop", evidence.StopCompleted), HaveField("Responses", 400)))
	})

	It("workers stop sending while the server is away, and go on although it has forgotten the run", func() {
		l.prepare(quiz(100, inTurn))
		l.provider.change(func() { l.provider.latency = 500 * time.Millisecond })
		workers := []*gexec.Session{l.worker("one"), l.worker("two")}
		run := l.run(4)
		sendsMore(l.provider.paidBy("one"), 2)
		sendsMore(l.provider.paidBy("two"), 2)
		kill(server)
		for _, worker := range workers {
			Eventually(said(worker)).Should(ContainSubstring("stopped as interrupted"))
		}
		sendsNothing()
		l.provider.change(func() { l.provider.latency = 0 })
		l.temporal("empty.db")
		exits(run, 0)
		askedOnce(200)
		Expect(l.merged().Responses).To(Equal(200))
	})

	It("a shard whose worker is gone is reported, and runs again only on the user's word", func() {
		l.prepare(quiz(80, harness.Protocol{Concurrency: 1, MaxCost: 1}))
		gone := l.worker("gone")
		l.worker("two")
		run := l.run(2, "--wait", "1s")
		sendsMore(l.provider.paidBy("gone"), 40)
		kill(gone)
		const lost = `Shard %s/2 is lost .* When last saved it had sent \d+ requests for (at least )?\$.*` +
			`up to its share: 1,200 requests and \$0\.50`
		Expect(exits(run, 3)).To(MatchRegexp(lost, shardOf(gone)))
		Expect(l.path("out")).NotTo(BeAnExistingFile())

		By("Repeating the command is not that word")
		exits(l.run(2, "--wait", "1s"), 3)
		Expect(l.provider.paidBy("two")()).To(Equal(80))

		By("With --rerun, another worker takes the saved replies and sends the rest")
		Expect(exits(l.run(2, "--rerun", shardOf(gone)), 0)).To(ContainSubstring("is not in the run's totals"))
		merged := l.merged()
		Expect(merged).To(And(HaveField("Responses", 160), HaveField("Reused", BeNumerically(">", 0))))
		Expect(merged.Warnings).NotTo(ContainElement(HavePrefix("source_missing")))
		Expect(l.provider.paidBy("two")()).To(Equal(160 - merged.Reused))
	})

	It("a worker that has lost a shard's folder does not start it afresh", func() {
		l.prepare(quiz(40, inTurn))
		one := l.worker("one")
		run := l.run(1, "--wait", "8s")
		sendsMore(l.provider.paid, 5)
		exits(one.Terminate(), 0)
		begun, _ := filepath.Glob(l.path("one/run-*"))
		Expect(os.RemoveAll(begun[0])).To(Succeed())
		l.worker("one")
		Expect(exits(run, 3)).To(ContainSubstring("a fresh start would pay twice"))
		Expect(l.provider.asked()).To(HaveEach(1))
	})

	It("a 401 halts every shard, and the same command goes on once the key works", func() {
		l.prepare(quiz(120, inTurn))
		l.worker("one")
		l.worker("two")
		run := l.run(3)
		sendsMore(l.provider.paidBy("one"), 3)
		sendsMore(l.provider.paidBy("two"), 3)
		l.provider.change(func() { l.provider.revoked[keyOf("one")] = true })
		Expect(exits(run, 3)).To(And(
			ContainSubstring("stopped as unauthorized"), ContainSubstring("may not ask: "+secret),
			ContainSubstring("stopped as interrupted"), ContainSubstring("has not begun"),
			Not(ContainSubstring(keyOf("one")))))
		sendsNothing()

		l.provider.change(func() { l.provider.revoked, l.provider.latency = nil, 0 })
		exits(l.run(3), 0)
		askedOnce(240)
	})

	It("Ctrl-C halts the run, and --rerun leaves a shard with a worker that is there", func() {
		l.prepare(quiz(40, inTurn))
		l.worker("one")
		run := l.run(1)
		sendsMore(l.provider.paid, 5)
		Expect(exits(run.Interrupt(), 3)).To(ContainSubstring("stopped as interrupted"))
		sendsNothing()
		l.worker("two")
		Expect(exits(l.run(1, "--rerun", "1"), 0)).To(ContainSubstring("is not run again"))
		Expect(l.provider.paidBy("one")()).To(Equal(80))
		askedOnce(80)
	})

	It("a shard that has spent its share leaves the others to go on, within the whole budget", func() {
		// A request uses 15 tokens, and sets aside a little under 1,130, so a share has room for six.
		const share = 5*15 + 1130
		l.prepare(quiz(21, harness.Protocol{Params: harness.Params{MaxTokens: 1024}, TokenBudget: 3 * share}))
		l.worker("one")
		Expect(exits(l.run(3), 3)).To(ContainSubstring("stopped as budget"))
		askedOnce(18)
		Expect(l.merged().Attempts).To(Equal(18))
	})

	It("a shard goes on while the store is away, and is saved once it is back", func() {
		l.prepare(quiz(20, inTurn))
		one := l.worker("one")
		run := l.run(1)
		sendsMore(l.provider.paid, 5)
		Expect(os.Rename(l.path("store"), l.path("away"))).To(Succeed())
		l.write("store", "not a folder")
		Eventually(said(one)).Should(ContainSubstring("cannot take part"))
		askedOnce(40)
		Expect(os.Remove(l.path("store"))).To(Succeed())
		Expect(os.Rename(l.path("away"), l.path("store"))).To(Succeed())
		exits(run, 0)
		askedOnce(40)
		Expect(l.merged().Responses).To(Equal(40))
	})

	It("a worker with another model or endpoint pays for nothing", func() {
		l.prepare(quiz(30, inTurn))
		elsewhere := newProvider()
		DeferCleanup(elsewhere.Close)
		l.worker("other", "--model", "other")
		Expect(exits(l.run(3, "--model", "model", "--wait", "1s"), 3)).To(
			ContainSubstring(`the run is for the model "model", and this worker's is "other"`))

		run := l.run(3, "--model", "model")
		l.worker("one")
		sendsMore(l.provider.paid, 1)
		away := l.worker("away", "--base-url", elsewhere.URL+"/v1")
		exits(run, 0)
		Expect(said(away)()).To(ContainSubstring("could not merge with the others"))
		paid := []int{l.provider.paidBy("one")(), l.provider.paidBy("other")(), elsewhere.paid()}
		Expect(paid).To(Equal([]int{60, 0, 0}))
	})

	It("two models behind one name halt the run at once", func() {
		l.prepare(quiz(100, inTurn))
		l.provider.change(func() { l.provider.served[keyOf("odd")] = "-mini" })
		l.worker("one")
		odd := l.worker("odd")
		Expect(exits(l.run(2), 3)).To(ContainSubstring(`by "model-mini"`))
		Expect(l.provider.paid()).To(BeNumerically("<", 100))
		exits(l.run(2), 3)
		sendsNothing()

		l.provider.change(func() { l.provider.served, l.provider.latency = nil, 0 })
		exits(l.run(2, "--rerun", shardOf(odd)), 0)
		Expect(l.merged()).To(And(HaveField("Responses", 200),
			HaveField("ServedModels", HaveKeyWithValue("subject", "model"))))
	})

	It("workspaces travel by S3, and a worker starts their program only if its user allows that", func() {
		if exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true").Run() != nil {
			Skip("this machine allows no sandbox")
		}
		l.seaweed()
		l.prepare(l.writeProject())
		wary := l.worker("wary")
		refused := l.run(2,
			"--config", "project/study/labspec.yaml", "--include", "project/study/lib.sh", "--wait", "1s")
		Expect(exits(refused, 3)).To(MatchRegexp(
			"has not allowed:\n  sh agent.sh\n  with sandbox: .+\nIf you trust it, start the worker with --allow-programs"))
		Expect(said(wary)()).NotTo(ContainSubstring("starting"))
		heard = append(heard, "the worker refused")

		Expect(os.RemoveAll(l.path("project"))).To(Succeed())
		l.worker("one", "--allow-programs")
		run := l.run(2)
		exits(run, 0)
		Expect(string(run.Out.Contents())).To(And(MatchRegexp(`old +(0/2|0\.000) `), MatchRegexp(`new +(2/2|1\.000) `)))
		Expect(filepath.Glob(l.path("one/run-*/files/study/*"))).To(
			And(ContainElement(HaveSuffix("agent.sh")), Not(ContainElement(HaveSuffix(".env")))))
		Expect(l.path("store")).NotTo(BeAnExistingFile())
	})

	It("a Go experiment is a worker for its own plan, and for no other", func() {
		exp := quiz(6, inTurn)
		blocks := exp.Blocks
		exp.Blocks = func(yield func(harness.Block, error) bool) {
			for block, err := range blocks {
				polite := harness.Scoring{Kind: evidence.ScoreCustom, Name: "polite"}
				block.Jobs[0].Score, block.Jobs[1].Score = polite, polite
				if !yield(block, err) {
					return
				}
			}
		}
		isPolite := func(_, reply string) bool { return strings.Contains(reply, "polite") }
		exp.Scorers = map[string]harness.Scorer{"polite": isPolite}
		parrot := harness.Func("parrot", func(_ context.Context, r harness.Request) (string, error) {
			return r.Messages[0].Content, nil
		})
		worker := cluster.Worker{
			Address: l.address, Store: "file://" + l.path("store"), Dir: l.path("go"), Transports: harness.Use(parrot),
		}
		ctx, stop := context.WithCancel(context.Background())
		served := make(chan error)
		go func() { served <- worker.Serve(ctx, exp) }()
		defer func() { stop(); Expect(<-served).To(Succeed()) }()

		l.prepare(exp)
		exits(l.run(2), 0)
		Expect(l.merged().Outcomes).To(Equal(map[evidence.Outcome]int{"correct": 6, "incorrect": 6}))

		Expect(os.RemoveAll(l.path("prepared"))).To(Succeed())
		Expect(os.RemoveAll(l.path("out"))).To(Succeed())
		l.prepare(quiz(6, inTurn))
		Expect(exits(l.run(2, "--wait", "1s"), 3)).To(ContainSubstring("it runs only quiz"))
	})
})

// asked counts the requests for each prompt.
func (p *provider) asked() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.byPrompt)
}

func (p *provider) paidBy(worker string) func() int {
	return func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.byKey[keyOf(worker)]
	}
}

func (p *provider) paid() (total int) {
	for _, n := range p.asked() {
		total += n
	}
	return total
}
