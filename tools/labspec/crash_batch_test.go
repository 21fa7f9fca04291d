//go:build unix

package main_test

import (
	"net/http"
	"regexp"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("a run in batches", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })
	runsFor := func(polls int) {
		b.batches.Polls = polls
		Expect(b.batches.Sizes()).To(BeEmpty()) // and its lock orders that write before another process's requests
	}

	It("is collected by a resume after SIGKILL", func() {
		b.hold(1)
		session := b.start("--batch")
		Eventually(session.Err).Should(gbytes.Say("submitted batch_1, of 24 requests"))
		signalGroup(session, syscall.SIGKILL)
		Eventually(session.Exited).Should(BeClosed())
		Expect(b.audited().InBatches).To(Equal(benchJobs))
		b.release()
		ends(b.resume(), 0)
		b.expectFinished(0)
	})

	It("says at Ctrl-C how to cancel what is still running, and how to go on", func() {
		runsFor(1 << 30)
		session := b.start("--batch")
		Eventually(session.Err).Should(gbytes.Say("submitted"))
		signalGroup(session, syscall.SIGINT)
		stderr := ends(session, 3)
		cancel := regexp.MustCompile(`goes on at the provider.* To cancel it: curl -X POST (\S+)`).FindStringSubmatch(stderr)
		Expect(cancel).To(HaveExactElements(Not(BeEmpty()), HavePrefix(b.url)), stderr)
		Expect(http.Post(cancel[1], "", nil)).To(HaveHTTPStatus(http.StatusOK))
		Expect(ends(b.paste(stderr), 3)).To(ContainSubstring("was cancelled at the provider"))
		Expect(b.received()).To(BeEmpty())
	})

	It("is collected by the same command, and an edited config does not pay for it again", func() {
		slow.Only(GinkgoT())
		run := func(flags ...string) *gexec.Session { return b.spawn("labspec", append([]string{"run"}, flags...)...) }
		killed := func() {
			session := run("--batch", "--fresh")
			Eventually(session.Err).Should(gbytes.Say("submitted"))
			Eventually(session.Kill().Exited).Should(BeClosed())
		}
		runsFor(1)
		killed()
		Expect(ends(run("--batch"), 0)).NotTo(ContainSubstring("nothing"))
		killed()
		Expect(ends(b.spawn("labspec", "resume"), 0)).NotTo(ContainSubstring("nothing"))
		Expect(b.batches.Sizes()).To(HaveLen(2))

		killed()
		b.configure("protocol: {max_tokens: 50}")
		Expect(ends(run(), 2)).To(ContainSubstring("first collect them, with labspec resume runs/003"))
		ends(run("--ignore-missing"), 0)
		b.configure("protocol: {max_tokens: 60}")
		ends(run(), 0)
	})

	It("adds nothing to a trial that a resume finds still running", func() {
		slow.Only(GinkgoT())
		b.configure("prices: {any: {input: 1, output: 500}}")
		runsFor(1 << 30)
		for _, start := range []func(...string) *gexec.Session{b.start, b.resume} {
			session := start("--batch")
			Eventually(session.Err).Should(gbytes.Say("submitted|in batches"))
			signalGroup(session, syscall.SIGINT)
			ends(session, 3)
			Expect(b.audited().Attempts).To(Equal(4))
		}
	})

	DescribeTable("without a cap, first tries what could cost $20", func(output int, stop evidence.Stop, sizes ...int) {
		slow.Only(GinkgoT())
		b.configure("prices: {any: {input: 1, output: 500}}") // $4 a request at worst
		b.answerWith(func(harness.Request) harness.Reply {
			reply := fakes.Say("yes")
			reply.Usage = evidence.Usage{Input: new(int64(10)), Output: new(int64(output))}
			return reply
		})
		Eventually(b.start("--batch").Exited).Should(BeClosed())
		Expect(b.audited().Stop).To(Equal(stop))
		Expect(b.batches.Sizes()).To(Equal(sizes))
	}, Entry("and then sends the rest", 1000, evidence.StopCompleted, 4, 20),
		Entry("and stops if the forecast was far too low", 8000, evidence.StopOverForecast, 4))
})
