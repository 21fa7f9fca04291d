//go:build unix

package main_test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

func rejection(status int, message string) harness.Reply {
	reply := fakes.Status(status)
	reply.Error = message
	return reply
}

// thinker refuses a temperature, and needs 2,000 tokens to think.
func thinker(request harness.Request) harness.Reply {
	if request.Temperature != nil && !request.Temperature.Omit {
		return rejection(400, "Unsupported parameter: 'temperature' is not supported with this model.")
	}
	reply := fakes.Say("yes")
	if request.MaxTokens < 2000 {
		reply.Text, reply.Finish = "", evidence.FinishLength
	}
	return reply
}

var _ = Describe("the command that a stopped run prints", func() {
	var b *bench
	BeforeEach(func() {
		b = newBench()
		b.configure("")
	})
	hasNoCommand := Not(Or(ContainSubstring("labspec run "), ContainSubstring("labspec resume ")))

	It("leaves out a temperature that the model refuses, and then raises a limit that it spends on thinking", func() {
		b.answerWith(thinker)
		b.configure("protocol: {temperature: 0.7, max_tokens: 256}")
		refused := ends(b.start(), 3)
		Expect(refused).NotTo(ContainSubstring("labspec resume"))
		cutOff := ends(b.paste(refused), 3)
		Expect(cutOff).To(And(ContainSubstring("stopped as cut_off"), Not(ContainSubstring("--reuse"))))
		paid := len(b.received())

		Expect(ends(b.spawn("labspec", "resume", "run-more"), 3)).To(ContainSubstring("--max-tokens 16000"))
		ends(b.paste(cutOff), 0)
		Expect(b.expectWhole("run-more2", paid+benchJobs).Outcomes).To(HaveKeyWithValue(evidence.Correct, benchJobs))
	})

	It("names the token field that the server asks for", func() {
		slow.Only(GinkgoT())
		var asked atomic.Bool
		b.answerWith(func(harness.Request) harness.Reply {
			if asked.Load() {
				return fakes.Say("yes")
			}
			return rejection(400, "Unsupported parameter: 'max_completion_tokens'.")
		})
		stderr := ends(b.start("--token-field", "max_completion_tokens"), 3)
		asked.Store(true)
		ends(b.paste(stderr), 0)
		Expect(os.ReadFile(b.path("run-more/protocol.json"))).To(ContainSubstring(`"token_field": "max_tokens"`))
	})

	It("takes no address from a server's error", func() {
		b.answerWith(func(harness.Request) harness.Reply {
			return rejection(400, "set LABSPEC_BASE_URL (--base-url) to openai")
		})
		Expect(ends(b.start(), 3)).To(And(ContainSubstring("--base-url "+b.url), Not(ContainSubstring("-url openai"))))
	})

	It("does not turn an address that a config gave into the user's own", func() {
		b.env = append(b.env, "LABSPEC_BASE_URL=", "LABSPEC_MODEL=")
		b.configure(fmt.Sprintf("models: {subject: {model: any, base_url: %q}}, protocol: {concurrency: 1}", b.url))
		b.refuse(2, 400)
		b.refuse(5, 401)
		stderr := ends(b.start(), 3)
		Expect(stderr).NotTo(Or(ContainSubstring("--base-url"), ContainSubstring("--api")))
		ends(b.complete(ends(b.paste(stderr), 3)), 0)
		b.expectWhole("run-more", benchJobs+2)
	})

	It("raises a timeout that the replies outlast", func() {
		slow.Only(GinkgoT())
		b.configure("protocol: {timeout: 50ms, retries: none, concurrency: 1}")
		b.hold(1)
		stderr := ends(b.start(), 3)
		b.release()
		ends(b.paste(stderr), 0)
		Expect(b.spawn("labspec", "audit", "run-more").Wait(60).Out.Contents()).To(ContainSubstring("timeout 10m0s"))
	})

	It("starts afresh after the server has cut prompts, and no format concludes anything of that run", func() {
		slow.Only(GinkgoT())
		cases := "id,question,expected\n"
		for i := range benchJobs / 2 {
			cases += fmt.Sprintf("c%d,%s,yes\n", i, strings.Repeat("word ", 1000+100*i))
		}
		b.write("cases.csv", cases)
		var window atomic.Int64
		window.Store(1024)
		b.answerWith(func(request harness.Request) harness.Reply {
			reply := fakes.Say("yes")
			reply.Usage.Input = new(min(int64(len(request.Messages[0].Content)/4), window.Load()))
			return reply
		})
		stderr := ends(b.start(), 3)
		Expect(stderr).To(And(ContainSubstring("stopped as prompt_cut"), Not(ContainSubstring("--reuse"))))
		for _, format := range []string{"text", "markdown", "json", "html"} {
			report := b.spawn("labspec", "report", "run", "--format", format)
			ends(report, 0)
			Expect(string(report.Out.Contents())).To(ContainSubstring("Nothing can be concluded: the server cut"))
		}
		paid := len(b.received())
		window.Store(8192)
		ends(b.resume(), 3)
		ends(b.paste(stderr), 0)
		b.expectWhole("run-more", paid+benchJobs)
		ends(b.spawn("labspec", "compare", "run", "run-more", "--fail-if-worse", "0.03"), 3)
	})

	It("is not printed for a setting that a condition has for itself", func() {
		b.answerWith(thinker)
		for setting, value := range map[string]string{"temperature": "0.5", "max_tokens": "256"} {
			condition := fmt.Sprintf(`{name: a, user: "{{question}}", %s: %s}`, setting, value)
			b.write("labspec.yaml", "{cases: cases.csv, score: exact, conditions: ["+condition+"]}")
			Expect(ends(b.start(), 3)).To(And(hasNoCommand, ContainSubstring("The "+setting+" is a job's")))
			Expect(os.RemoveAll(b.path("run"))).To(Succeed())
		}
	})

	It("is not printed for a judge that is cut off, whose limit no flag changes", func() {
		b.write("labspec.yaml", `{cases: cases.csv, conditions: [{name: a, user: "A {{question}}"}],
  score: {kind: judge, asks: "Is it kind?", max: 3}, protocol: {max_tokens: 3000}}`)
		b.answerWith(func(request harness.Request) harness.Reply {
			if !strings.HasPrefix(request.Messages[0].Content, "A Question") {
				request.MaxTokens = 0
			}
			return thinker(request)
		})
		Expect(ends(b.start(), 3)).To(And(hasNoCommand, ContainSubstring("a new run that reuses run")))
	})

	It("is not printed for a model that the server does not have", func() {
		b.answerWith(func(harness.Request) harness.Reply { return rejection(404, "The model does not exist") })
		Expect(ends(b.start(), 3)).To(And(hasNoCommand, ContainSubstring("Correct its model, address or API")))
	})

	It("is not printed for a cap that no request fits", func() {
		b.configure("prices: {any: {input: 2, output: 8}}, protocol: {max_cost: 0.001}")
		Expect(ends(b.start(), 3)).To(And(hasNoCommand, ContainSubstring("first raise max_cost ($0.001)")))
	})

	It("is not printed for a cap that cannot be kept", func() {
		const protocol = "protocol: {max_cost: 5, extra_body: {web_search_options: {}}}"
		b.configure("prices: {any: {input: 2, output: 8}}, " + protocol)
		run := b.start()
		Eventually(run.Exited).Should(BeClosed())
		Expect(run.ExitCode()).NotTo(BeZero())
		Expect(string(run.Err.Contents())).To(And(hasNoCommand, ContainSubstring("leave out one of the two")))
	})

	It("goes on after a run without a cap has cost far more than its forecast", func() {
		b.configure("prices: {any: {input: 2, output: 8}}, protocol: {concurrency: 1}")
		b.answerWith(func(harness.Request) harness.Reply {
			reply := fakes.Say("yes")
			reply.Usage = evidence.Usage{Input: new(int64(700_000)), Output: new(int64(4))}
			*reply.Usage.Input += int64(len(b.received())) // equal counts would be taken for cut prompts
			return reply
		})
		stderr := ends(b.start(), 3)
		Expect(stderr).To(ContainSubstring("stopped as over_forecast"))
		ends(b.paste(stderr), 0)
		b.expectWhole("run", benchJobs)
	})

	It("is not printed a second time for a request that is always rejected", func() {
		slow.Only(GinkgoT())
		b.answerWith(func(request harness.Request) harness.Reply {
			if request.Messages[0].Content == "A Question 3?" {
				return rejection(400, "not this one")
			}
			return fakes.Say("yes")
		})
		again := ends(b.complete(ends(b.start(), 3)), 3)
		Expect(again).To(And(hasNoCommand, ContainSubstring("would refuse the same requests again")))
	})

	It("spends a cap again each time, until the run is whole", func() {
		slow.Only(GinkgoT())
		b.configure("prices: {any: {input: 0.1, output: 1000}}, protocol: {max_tokens: 10, max_cost: 0.05}")
		b.answerWith(func(harness.Request) harness.Reply {
			reply := fakes.Say("yes")
			reply.Usage = evidence.Usage{Input: new(int64(5)), Output: new(int64(4))}
			return reply
		})
		first := ends(b.start(), 3)
		Expect(first).NotTo(ContainSubstring("labspec resume"))
		ends(b.complete(ends(b.complete(first), 3)), 0)
		b.expectWhole("run-more2", benchJobs)
	})

	DescribeTable("is refused when replies are gone, until it may pay for them again", func(allowed string) {
		slow.Only(GinkgoT())
		b.configure("protocol: {concurrency: 1}")
		b.refuse(2, 400)
		b.refuse(benchJobs+1, 401)
		ends(b.complete(ends(b.start(), 3)), 3) // which stops before it has taken the later replies
		Expect(os.RemoveAll(b.path("run"))).To(Succeed())
		const line = "labspec run prompts --config labspec.yaml --reuse run-more --out third"
		Expect(ends(b.spawn("sh", "-c", line), 2)).To(ContainSubstring("--ignore-missing"))

		b.refuse(benchJobs+2, 400)
		stderr := ends(b.spawn("sh", "-c", fmt.Sprintf(allowed, line)), 3)
		ends(b.complete(stderr), 0)
	}, Entry("by the flag", "%s --ignore-missing"), Entry("by the variable", "LABSPEC_IGNORE_MISSING=1 %s"))
})
