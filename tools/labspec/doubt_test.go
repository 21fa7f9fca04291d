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
	read := func(name string) string {
		GinkgoHelper()
		data, err := os.ReadFile(b.path(name))
		Expect(err).NotTo(HaveOccurred())
		return string(data)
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

	DescribeTable("takes the setting that the report advises for a label in a sentence", func(before, advice, conclusion string) {
		b.write("cases.csv", strings.ReplaceAll(read("cases.csv"), ",yes", ",billing"))
		underB(func(request harness.Request, _ bool) harness.Reply {
			if strings.HasPrefix(request.Messages[0].Content, "B") {
				return fakes.Say("This is a billing issue.")
			}
			return fakes.Say("billing")
		})
		config := read("labspec.yaml")
		b.write("labspec.yaml", strings.Replace(config, "score: exact", before, 1))
		first := strings.Join(strings.Fields(printed(b.start())), " ")
		Expect(first).To(And(ContainSubstring("not plainly or not alone"), ContainSubstring(advice)))
		b.write("labspec.yaml", strings.Replace(config, "score: exact", advice, 1))
		Expect(printed(b.spawn("labspec", "run", "prompts", "--config", "labspec.yaml", "--reuse", "run", "--out", "again"))).To(ContainSubstring(conclusion))
		Expect(b.received()).To(HaveLen(2 * cases))
	},
		Entry("if it is right", "score: answer", "score: contains", "b scores higher than a"),
		Entry("if it is wrong", "score: exact", "score: {kind: exact, strict: true}", "b scores lower than a"),
		Entry("if its score has a name", "scores: {label: answer}", "scores: {label: {kind: answer, strict: true}}", "b scores lower than a"),
	)

	It("scores the same replies again for nothing, once the config has the score answer", func() {
		underB(func(_ harness.Request, odd bool) harness.Reply {
			return fakes.Say(map[bool]string{true: "Answer: yes", false: "yes"}[odd])
		})
		first := printed(b.start())
		Expect(first).NotTo(ContainSubstring("scores lower"))
		b.write("labspec.yaml", strings.Replace(read("labspec.yaml"), "score: exact", "score: answer", 1))
		Expect(b.settle(first)).To(ContainSubstring("b scores higher than a"))
		Expect(b.received()).To(HaveLen(2 * cases))
	})
})
