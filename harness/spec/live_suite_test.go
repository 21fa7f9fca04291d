package spec_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("a live suite", func() {
	const twoDaysOn, unforgiving = "FIXTURE_AHEAD=48h", "FIXTURE_FLAW=unforgiving"
	var l *lab
	BeforeEach(func() { l = newLab() })

	It("passes on wrong answers, and pays again only under a new label", func() {
		l.passes()
		Expect(l.passes()).To(And(ContainSubstring("nothing was sent"), ContainSubstring("set LABSPEC_RUN")))
		l.expectPaidOnce()
		l.passes("LABSPEC_RUN=again")
		Expect(l.received()).To(Equal(2 * liveJobs))
	})

	It("pays once when several processes start together", func() {
		first, second := started(l.suite()), started(l.suite())
		Eventually(first.Exited, patience).Should(BeClosed())
		Eventually(second.Exited, patience).Should(BeClosed())
		l.expectPaidOnce()
	})

	DescribeTable("fails, sends nothing and leaves no folder", func(want string, words ...string) {
		Expect(l.fails(words...)).To(MatchRegexp(want))
		Expect(l.received()).To(BeZero())
		Expect(l.runs()).To(BeEmpty())
	},
		Entry("if an invariant fails", `nothing was sent: (?s:.*)it is rigged`, "FIXTURE_FLAW=invariant"),
		Entry("if the design has changed", `nothing was sent: fixture v1 no longer matches`, "FIXTURE_FLAW=design"),
		Entry("if the design is not frozen", `nothing was sent: fixture v2 is not frozen`, "FIXTURE_FLAW=version"),
		Entry("without a model", `set LABSPEC_MODEL`, "LABSPEC_MODEL="),
		Entry("if the label is a path", `LABSPEC_RUN is "\.\./up"`, "LABSPEC_RUN=../up"),
		Entry("if LABSPEC_RESUME is not a switch", `LABSPEC_RESUME is "monday"`, "LABSPEC_RESUME=monday"),
		Entry("if LABSPEC_IGNORE_MISSING is not one", `LABSPEC_IGNORE_MISSING is "all"`, "LABSPEC_IGNORE_MISSING=all"),
		Entry("with a pause and concurrency", `cannot be kept with concurrency 2`, "LABSPEC_PAUSE=1s", "LABSPEC_CONCURRENCY=2"),
		Entry("if the pauses outlast go test", `take 10m0s, and go test ends .* -timeout 0`, "LABSPEC_PAUSE=2m", "-test.timeout=10m"),
		Entry("if the pauses outlast Ginkgo", `take 1h40m0s, and Ginkgo ends .* -ginkgo.timeout=0`, "LABSPEC_PAUSE=20m", "-test.timeout=0"),
	)

	It("fails without a key, and names the variable", func() {
		// labspec does not know this short form of loopback, and so wants a key for it.
		l.env = append(l.env, "HTTP_PROXY=http://127.0.0.1:1", "NO_PROXY=", "no_proxy=")
		Expect(l.fails("LABSPEC_BASE_URL=http://127.1:1/v1")).To(ContainSubstring("LABSPEC_API_KEY"))
		Expect(l.runs()).To(BeEmpty())
	})

	It("does not go on after a 401 until LABSPEC_RESUME says so, even with flake attempts", func() {
		const again = "-ginkgo.flake-attempts=3"
		l.refuse(3, 401)
		Expect(l.fails(again)).To(And(ContainSubstring("as unauthorized"), ContainSubstring("LABSPEC_RESUME=1")))
		Expect(l.fails(again)).To(And(ContainSubstring("nothing was sent"), ContainSubstring("LABSPEC_RESUME=1")))
		Expect(l.received()).To(Equal(3))
		l.passes(printed(l.fails())...)
		l.expectOneRun(liveJobs + 1)
	})

	It("fails below the default min_complete, also when repeated, and pays once for the gap", func() {
		slow.Only(GinkgoT())
		l.refuse(2, 400)
		Expect(l.fails()).To(ContainSubstring("the share of complete trials is 2 of 3, and min_complete is 0.95"))
		reuse := printed(l.fails())
		l.passes(reuse...)
		Expect(l.passes(reuse...)).To(ContainSubstring("nothing was sent"))
		Expect(l.received()).To(Equal(liveJobs + 1))
	})

	It("names the setting that completes a stopped run, which LABSPEC_RESUME does not hinder", func() {
		slow.Only(GinkgoT())
		l.refuse(3, 429)
		l.passes(append(printed(l.fails(unforgiving)), unforgiving, "LABSPEC_RESUME=1")...)
		Expect(l.received()).To(Equal(liveJobs + 1))
		Expect(l.runs()).To(ContainElement(And(HaveField("Blocks.Complete", 3), HaveField("Reused", 2))))
	})

	It("warns before a resume pays for a block that cannot count, and names the gaps of a run that passes", func() {
		slow.Only(GinkgoT())
		l.refuse(3, 429)
		l.fails(unforgiving)
		Expect(l.passes(unforgiving, "LABSPEC_RESUME=1")).To(And(
			ContainSubstring("pays for 1 answer that cannot be compared"),
			ContainSubstring("the run has gaps"),
		))
	})

	DescribeTable("prints the settings that mend a stop", func(set string, stop evidence.Stop) {
		slow.Only(GinkgoT())
		l.answerWith(func(request harness.Request) harness.Reply {
			reply := fakes.Say("right")
			if request.Temperature != nil && !request.Temperature.Omit {
				reply = fakes.Status(400)
				reply.Error = "temperature is not supported"
			} else if request.MaxTokens < 2000 {
				reply.Text, reply.Finish = "", evidence.FinishLength
			}
			return reply
		})
		settings := []string{set, "LABSPEC_RESUME=1"}
		output := l.fails(settings...)
		Expect(output).To(ContainSubstring("stopped as " + string(stop)))
		l.passes(append(settings, printed(output)...)...)
		allRight := HaveField("Outcomes", HaveKeyWithValue(evidence.Correct, liveJobs))
		Expect(l.runs()).To(ConsistOf(HaveField("Stop", stop), allRight))
	},
		Entry("for a temperature", "LABSPEC_TEMPERATURE=0.5", evidence.StopFailures),
		Entry("for replies that are cut off", "LABSPEC_MAX_TOKENS=256", evidence.StopCutOff),
	)

	It("neither resumes nor reuses a run whose prompts were cut, and prints a label for a new one", func() {
		slow.Only(GinkgoT())
		var window atomic.Int64
		window.Store(512)
		l.answerWith(func(request harness.Request) harness.Reply {
			reply := fakes.Say("right")
			reply.Usage.Input = new(min(int64(len(request.Messages[0].Content)/4), window.Load()))
			return reply
		})
		Expect(l.fails()).To(ContainSubstring("stopped as prompt_cut"))
		window.Store(8192)
		Expect(l.fails("LABSPEC_REUSE=" + l.runs()[0].Dir)).To(ContainSubstring("its replies cannot be reused"))
		output := l.fails("LABSPEC_RESUME=1")
		Expect(l.received()).To(Equal(3))
		l.passes(printed(output)...)
		Expect(l.received()).To(Equal(3 + liveJobs))
	})

	It("does not start a new run when a resume has other settings", func() {
		l.refuse(3, 401)
		l.fails()
		Expect(l.fails("LABSPEC_RESUME=1", "LABSPEC_MODEL=another")).To(ContainSubstring("has another design, endpoint, model or deviation"))
		Expect(l.received()).To(Equal(3))
	})

	It("resumes on a later day, and then pays again only without LABSPEC_RESUME", func() {
		slow.Only(GinkgoT())
		l.refuse(3, 401)
		l.fails()
		l.passes("LABSPEC_RESUME=1", twoDaysOn)
		l.passes("LABSPEC_RESUME=1", twoDaysOn)
		l.expectOneRun(liveJobs + 1)
		l.passes(twoDaysOn)
		Expect(l.runs()).To(HaveLen(2))
	})

	It("does not pay again for a run that went on past midnight", func() {
		l.passes("FIXTURE_AHEAD=-24h")
		Expect(l.passes()).To(ContainSubstring("nothing was sent"))
		l.expectPaidOnce()
	})

	It("resumes a deadline stop unasked, also on a later day", func() {
		exp := liveExperiment(l.dir, "")
		settings := map[string]string{"LABSPEC_BASE_URL": l.url, "LABSPEC_MODEL": "any"}
		opts := harness.Options{Transports: transport.FromEnv(func(name string) string { return settings[name] }), Deadline: time.Now()}
		plan, err := harness.Inspect(exp)
		Expect(err).NotTo(HaveOccurred())
		hash, err := opts.PlanHash(plan)
		Expect(err).NotTo(HaveOccurred())
		dir := filepath.Join(l.dir, "runs", "2020-01-01-fixture-"+hash[:12])
		Expect(harness.Run(context.Background(), exp, dir, opts)).To(HaveField("Stop", evidence.StopDeadline))

		l.passes(twoDaysOn)
		l.expectPaidOnce()
	})

	It("goes in batches under LABSPEC_BATCH, and never starts afresh while one is uncollected", func() {
		slow.Only(GinkgoT())
		release := l.hold(1)
		session, err := gexec.Start(l.suite("LABSPEC_BATCH=1"), GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		Eventually(l.received, patience).Should(Equal(1))
		Eventually(session.Kill().Exited, patience).Should(BeClosed())
		release()
		Expect(l.fails("LABSPEC_BATCH=1", twoDaysOn)).To(ContainSubstring("LABSPEC_RESUME=1"))
		l.passes("LABSPEC_RESUME=1", twoDaysOn)
		l.expectPaidOnce()
		Expect(l.batches.Sizes()).To(Equal([]int{liveJobs}))
	})

	It("neither trusts nor replaces a finished run that was changed", func() {
		l.passes()
		Expect(os.WriteFile(filepath.Join(l.runs()[0].Dir, "cases.jsonl"), nil, 0o600)).To(Succeed())
		Expect(l.fails()).To(ContainSubstring("fails its audit"))
		Expect(l.received()).To(Equal(liveJobs))
	})

	It("fails a hypothesis alone, and does not pay to try it again", func() {
		Expect(l.fails("FIXTURE_FLAW=hypothesis", "-ginkgo.flake-attempts=2")).To(And(
			ContainSubstring("finds b better"), ContainSubstring("cannot tell"),
			ContainSubstring("3 Passed | 1 Failed")))
		l.expectPaidOnce()
	})

	It("keeps the key out of the console, the reports and the evidence", func() {
		const key = "sk-0123456789abcdefghij"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			echo := r.Header.Get("Authorization")
			body := fmt.Sprintf(`{"error":{"message":"bad key %s"}}`, echo)
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "HTTP/1.1 401 Unauthorized\r\nContent-Length: %d\r\n\r\n%s%s", len(body), body, echo)
			_ = conn.Close()
		}))
		DeferCleanup(server.Close)
		reports := []string{filepath.Join(l.dir, "report.json"), filepath.Join(l.dir, "report.xml")}
		output := l.fails("LABSPEC_BASE_URL="+server.URL, "LABSPEC_API_KEY="+key, "-ginkgo.vv", "-ginkgo.json-report="+reports[0], "-ginkgo.junit-report="+reports[1])
		redacted := And(ContainSubstring("bad key Bearer [REDACTED]"), Not(ContainSubstring(key)))
		Expect(output).To(redacted)
		for _, path := range append(reports, filepath.Join(l.runs()[0].Dir, "journal-0001.jsonl")) {
			Expect(os.ReadFile(path)).To(redacted, path)
		}
	})
})
