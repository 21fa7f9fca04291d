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

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/tools/slow"
)

// complete gives a shell the command that a process printed to fill its gaps.
func (b *bench) complete(stderr string) *gexec.Session {
	GinkgoHelper()
	printed := regexp.MustCompile(`To complete (?:it|them, .* run): (.*)`).FindStringSubmatch(stderr)
	Expect(printed).To(HaveLen(2), stderr)
	return b.spawn("sh", "-c", printed[1])
}

func (b *bench) expectWhole(dir string, received int) audit.Result {
	GinkgoHelper()
	result := audit.Folder(b.path(dir), audit.Options{})
	Expect(result).To(And(HaveField("Problems", BeEmpty()), HaveField("Responses", result.Planned)))
	Expect(b.received()).To(HaveLen(received))
	return result
}

var _ = Describe("the command that a run with gaps prints", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	It("pays for just the failures, with the flags that the run had, however often it takes", func() {
		b.env = append(b.env, "LABSPEC_BASE_URL=http://127.0.0.1:1/v1", "LABSPEC_MODEL=", "LABSPEC_TEMPERATURE=1")
		b.configure(neverAgain)
		for _, n := range []int{2, 9, 25} {
			b.refuse(n, 500)
		}
		flags := []string{"--model", "it's mine", "--max-tokens", "77", "--temperature", "none", "--stream"}
		first := ends(b.start(append(flags, "--base-url", b.url)...), 0)
		Expect(first).To(ContainSubstring("The run lacks 2 answers."))
		Expect(ends(b.complete(ends(b.complete(first), 0)), 0)).NotTo(ContainSubstring("To complete"))
		Expect(b.expectWhole("run-more2", benchJobs+3).Deviations.String()).To(Equal("max_tokens 77"))
	})

	It("comes with exit status 3 below min_complete, also when the run is found finished", func() {
		slow.Only(GinkgoT())
		b.configure("")
		b.env = append(b.env, "LABSPEC_CONCURRENCY=auto")
		b.refuse(2, 400)
		Expect(ends(b.start(), 3)).To(ContainSubstring("complete trials is 11 of 12, and min_complete is 0.95"))
		Expect(os.Remove(b.path("labspec.yaml"))).To(Succeed())
		ends(b.complete(ends(b.resume(), 3)), 0)
		b.expectWhole("run-more", benchJobs+1)
	})

	It("is printed for a run that is too large to report", func() {
		slow.Only(GinkgoT())
		cases := "id,question,expected\n"
		for i := range 1001 {
			cases += fmt.Sprintf("c%d,Question %d?,yes\n", i, i)
		}
		b.write("cases.csv", cases)
		b.configure("protocol: {min_complete: 1, concurrency: 32}")
		b.refuse(500, 400)
		stderr := ends(b.start(), 3)
		Expect(strings.Count(stderr, "/2002] ")).To(BeNumerically("<", 50), "lines of progress")
		ends(b.complete(stderr), 0)
		b.expectWhole("run-more", 2003)
	})

	It("is a resume only where that completes the run", func() {
		b.refuse(3, 402)
		stderr := ends(b.start(), 3)
		Expect(stderr).NotTo(ContainSubstring("--reuse"))
		Expect(ends(b.paste(stderr), 0)).NotTo(ContainSubstring("--reuse"))
		b.expectWhole("run", benchJobs+1)
	})

	It("comes before a resume that would leave a job behind", func() {
		b.configure(neverAgain)
		b.refuse(3, 429)
		ends(b.complete(ends(b.start(), 3)), 0)
		b.expectWhole("run-more", benchJobs+1)
	})

	It("is in the warning of a resume that pays for a lost block", func() {
		slow.Only(GinkgoT())
		b.configure(neverAgain)
		b.refuse(3, 429)
		ends(b.start(), 3)
		b.hold(4)
		resume := b.resume()
		Eventually(b.received).Should(HaveLen(4))
		warning := string(resume.Err.Contents())
		Expect(warning).To(ContainSubstring("pays for 1 answer that cannot be compared"))
		b.release()
		ends(resume, 0)
		ends(b.complete(warning), 0)
		b.expectWhole("run-more", benchJobs+1)
	})

	It("is the way to go on when a wrong key has spoilt every block", func() {
		slow.Only(GinkgoT())
		b.configure(neverAgain)
		for n := range benchJobs {
			b.refuse(n+1, 401)
		}
		ends(b.paste(ends(b.start("--concurrency", "24"), 3)), 0)
		b.expectWhole("run-more", 2*benchJobs)
	})

	It("goes on past a spent cap, which it names", func() {
		slow.Only(GinkgoT())
		b.configure("prices: {any: {input: 0.1, output: 1000}}, protocol: {max_tokens: 10, max_cost: 0.02}")
		stderr := ends(b.start(), 3)
		Expect(stderr).To(ContainSubstring("raise max_cost ($0.02) in labspec.yaml"))
		Expect(ends(b.resume(), 3)).NotTo(ContainSubstring("this resume pays"))
		b.configure("prices: {any: {input: 0.1, output: 1000}}, protocol: {max_tokens: 10, max_cost: 1}")
		ends(b.complete(stderr), 0)
		b.expectWhole("run-more", benchJobs)
	})

	It("keeps the model of a role that has no flags", func() {
		slow.Only(GinkgoT())
		b.write("cases.csv", "id,question,expected\nc1,Why?,yes\n")
		b.write("labspec.yaml", `{cases: cases.csv, score: exact,
  conditions: [{name: a, user: "A {{question}}"}, {name: b, user: "A {{question}}", role: big-one}]}`)
		b.refuse(1, 400)
		first := b.spawn("sh", "-c", "LABSPEC_BIG_ONE_MODEL=large "+runLine("--model", "small"))
		ends(b.complete(ends(first, 3)), 0)
		b.expectWhole("run-more", 3)
	})

	It("follows a source that was moved", func() {
		slow.Only(GinkgoT())
		b.refuse(2, 400)
		b.refuse(benchJobs+1, 401)
		resume := ends(b.complete(ends(b.start(), 3)), 3)
		Expect(os.Rename(b.path("run"), b.path("old, moved"))).To(Succeed())
		Expect(ends(b.paste(resume), 2)).To(ContainSubstring("name its new place with --reuse"))
		ends(b.paste(strings.TrimSpace(resume)+" --reuse 'old, moved'"), 0)
		b.expectWhole("run-more", benchJobs+2)
	})
})

var _ = DescribeTable("resuming a run of an old format prints the command that finishes it", func(name string) {
	b := newBench()
	Expect(os.CopyFS(b.path("run"), os.DirFS("../../evidence/runs/kinds/"+name))).To(Succeed())
	old := audit.Folder(b.path("run"), audit.Options{})

	printed := regexp.MustCompile(`To go on: (.*)`).FindStringSubmatch(ends(b.resume(), 2))
	Expect(printed).To(HaveLen(2))
	ends(b.spawn("sh", "-c", printed[1]), 0)

	// Each attempt but the one in flight at the kill had its reply.
	Expect(b.expectWhole("run-more", 0).Reused).To(Equal(old.Attempts - 1))
	Expect(audit.Folder(b.path("run"), audit.Options{})).To(Equal(old))
},
	Entry(nil, "killed"), Entry(nil, "killed-judge"), Entry(nil, "killed-episode"),
)
