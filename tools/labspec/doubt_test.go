//go:build unix

package main_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

// printed waits for a command to succeed, and returns its standard output.
func printed(session *gexec.Session) string {
	GinkgoHelper()
	ends(session, 0)
	return string(session.Out.Contents())
}

// settle gives a shell the command that a report printed to settle its doubts.
func (b *bench) settle(report string) string {
	GinkgoHelper()
	command := regexp.MustCompile(`To settle it: (.*)`).FindStringSubmatch(report)
	Expect(command).To(HaveLen(2), report)
	return printed(b.spawn("sh", "-c", command[1]))
}

var _ = Describe("the command that settles a run's doubts", func() {
	const cases = 40
	var b *bench
	// underB makes a quarter of the replies under a wrong. Under b all are right, but the other three quarters are odd.
	underB := func(reply func(request harness.Request, odd bool) harness.Reply) {
		b.answerWith(func(request harness.Request) harness.Reply {
			var condition string
			var number int
			_, _ = fmt.Sscanf(request.Messages[0].Content, "%s Question %d?", &condition, &number)
			if condition == "A" && number%4 == 0 {
				return fakes.Say("no")
			}
			return reply(request, condition == "B" && number%4 != 0)
		})
	}
	BeforeEach(func() {
		b = newBench()
		rows := "id,question,expected\n"
		for i := range cases {
			rows += fmt.Sprintf("c%d,Question %d?,yes\n", i, i)
		}
		b.write("cases.csv", rows)
	})

	It("asks for every reply again under a higher limit, from a run or from its report", func() {
		slow.Only(GinkgoT())
		underB(func(request harness.Request, odd bool) harness.Reply {
			reply := fakes.Say("yes")
			if odd && request.MaxTokens < 2000 {
				reply.Text, reply.Finish = "Let me see", evidence.FinishLength
			}
			return reply
		})
		first := printed(b.start("--max-tokens", "100"))
		Expect(first).To(And(ContainSubstring("30 doubtful"), Not(ContainSubstring("scores lower"))))
		Expect(b.settle(first)).To(ContainSubstring("b scores higher than a"))
		Expect(b.settle(printed(b.spawn("labspec", "report", "run")))).To(ContainSubstring("b scores higher than a"))
		Expect(b.received()).To(HaveLen(3 * 2 * cases))
	})

	It("scores the same replies again for nothing, once the config has the score answer", func() {
		underB(func(_ harness.Request, odd bool) harness.Reply {
			return fakes.Say(map[bool]string{true: "Answer: yes", false: "yes"}[odd])
		})
		first := printed(b.start())
		Expect(first).NotTo(ContainSubstring("scores lower"))
		config, err := os.ReadFile(b.path("labspec.yaml"))
		Expect(err).NotTo(HaveOccurred())
		b.write("labspec.yaml", strings.Replace(string(config), "score: exact", "score: answer", 1))
		Expect(b.settle(first)).To(ContainSubstring("b scores higher than a"))
		Expect(b.received()).To(HaveLen(2 * cases))
	})
})
