//go:build unix

package main_test

import (
	"regexp"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// shows matches a screen that has these texts in this order, however its lines are wrapped.
func shows(texts ...string) OmegaMatcher {
	var patterns []string
	for _, text := range texts {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(text), " ", `\s+`))
	}
	return MatchRegexp("(?s)" + strings.Join(patterns, ".*"))
}

var _ = Describe("the last screen, with no option set,", func() {
	const linesOfAScreen = 40
	var b *bench
	BeforeEach(func() {
		b = newBench()
		b.answerWith(func(request harness.Request) harness.Reply {
			reply := fakes.Say("no")
			if strings.HasPrefix(request.Messages[0].Content, "B") {
				reply.Text = "yes"
			}
			reply.Usage = evidence.Usage{Input: new(int64(5)), Output: new(int64(4))}
			return reply
		})
	})
	ending := func(run *gexec.Session, status int) (screen, advice string) {
		GinkgoHelper()
		advice = ends(run, status)
		screen = string(run.Out.Contents())
		Expect(strings.Count(screen, "\n")).To(BeNumerically("<=", linesOfAScreen), screen)
		Expect(screen+advice).NotTo(ContainSubstring("\x1b"), "colour outside a terminal")
		return screen, advice
	}

	It("gives a finished run's answer, conditions, cost, failures and next step, and no accounting", func() {
		screen, advice := ending(b.spawn("labspec", "run"), 0)
		Expect(screen).To(shows("b scores higher than a", "Conditions", "a 0/12", "b 12/12", "Cost", "24 requests",
			"Some failures", `Expected "yes". Got "no"`, "Evidence: runs/001", "labspec view"))
		Expect(screen).NotTo(Or(shows("Accounting"), shows("Warnings")))
		Expect(advice).NotTo(ContainSubstring("labspec"))
	})

	It("says what a run that its cap stopped has spent and left, and how to complete it", func() {
		b.configure("prices: {any: {input: 0.1, output: 1000}}, protocol: {max_tokens: 10, max_cost: 0.05}")
		screen, advice := ending(b.spawn("labspec", "run"), 3)
		Expect(screen).To(shows("stopped early", "Conditions", "Cost $0.04", "10 requests", "Accounting", "14 not run"))
		Expect(screen).NotTo(shows("scores higher"))
		Expect(advice).To(shows("max_cost", "To complete it: labspec run"))
	})

	It("gives the answer of a run with a gap, then the gap, and how to fill it", func() {
		b.configure(neverAgain)
		b.refuse(3, 500)
		screen, advice := ending(b.spawn("labspec", "run"), 0)
		Expect(screen).To(shows("b scores higher than a", "b 11/11", "c1", "HTTP 500", "Accounting", "1 failed"))
		Expect(advice).To(shows("The run lacks 1 answer", "To complete it: labspec run"))
	})

	It("shows what an interrupted run has so far, and how to go on", func() {
		b.hold(6)
		run := b.spawn("labspec", "run")
		Eventually(b.received).Should(HaveLen(6))
		interrupt(run, syscall.SIGINT)
		b.release()
		screen, advice := ending(run, 3)
		Expect(screen).To(shows("interrupted", "Conditions", "b 3/3", "6 requests", "Accounting", "18 not run"))
		Expect(advice).To(shows("To go on: labspec"))
		screen, _ = ending(b.paste(advice), 0)
		Expect(screen).To(shows("b scores higher than a", "b 12/12", "24 requests"))
	})

	It("says that nothing can be concluded from too few cases, however clear they look", func() {
		b.write("cases.csv", "id,question,expected\nc1,One?,yes\nc2,Two?,yes\nc3,Three?,yes\n")
		screen, _ := ending(b.spawn("labspec", "run"), 0)
		Expect(screen).To(shows("Nothing can be concluded", "at least 6", "Conditions", "a 0/3", "b 3/3"))
		Expect(screen).NotTo(Or(shows("scores higher"), shows("Accounting")))
	})

	It("says that nothing can be concluded when no request was answered, and why", func() {
		b.answerWith(func(harness.Request) harness.Reply { return rejection(404, "The model does not exist") })
		screen, advice := ending(b.spawn("labspec", "run"), 3)
		Expect(screen).To(shows("Nothing can be concluded", "The model does not exist", "Accounting", "0 responses"))
		Expect(advice).To(shows("Correct its model, address or API"))
	})
})
