//go:build unix

package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("a judge's replies", func() {
	// The subject's replies hold no JSON field of that name, so they are format errors too.
	const config = `{cases: cases.csv,
		conditions: [{name: a, user: "A {{question}}"}, {name: b, user: "B {{question}}"}],
		scores: {right: {kind: json_field, field: answer}, tone: {kind: judge, asks: "Is it kind?", max: 3}}}`
	stderrOf := func(reply string, status int, args ...string) string {
		b := newBench()
		b.answerWith(func(harness.Request) harness.Reply { return fakes.Say(reply) })
		b.write("labspec.yaml", config)
		return ends(b.spawn("labspec", args...), status)
	}

	DescribeTable("are warned of early and at the end, and fail the run, when they hold no rating",
		func(reply, total string, args []string) {
			Expect(stderrOf(reply, 3, args...)).To(And(
				ContainSubstring("no rating in 3 of its 3 replies so far"),
				MatchRegexp(`no rating in %s of its %[1]s replies, so those scores are missing`, total),
				ContainSubstring("most of the judge's ratings are missing")))
		},
		Entry("for a score", "I cannot say.", "24", runArgs),
		Entry("for a rubric", "I cannot say.", "8", blindabArgs()),
		Entry("for a refusal", `{"refuse": "unreadable"}`, "8", blindabArgs()),
	)

	It("fail a run again that has nothing left to send", func() {
		b := newBench()
		b.answerWith(func(harness.Request) harness.Reply { return fakes.Say("I cannot say.") })
		b.write("labspec.yaml", config)
		ends(b.spawn("labspec", "run"), 3)
		Expect(ends(b.spawn("labspec", "run"), 3)).To(And(
			ContainSubstring("nothing has changed"), ContainSubstring("most of the judge's ratings are missing")))
	})

	It("pass without a word when they do", func() {
		Expect(stderrOf(`{"score": 2}`, 0, runArgs...)).NotTo(ContainSubstring("no rating"))
	})
})
