//go:build unix

package main_test

import (
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("labspec resume", func() {
	var b *bench
	BeforeEach(func() {
		b = newBench()
		b.refuse(3, 401)
	})

	It("leaves a failed attempt as it is, and sends nothing once the run is finished", func() {
		slow.Only(GinkgoT())
		b.configure(neverAgain)
		ends(b.paste(ends(b.start(), 3)), 0)
		Expect(ends(b.resume(), 0)).To(ContainSubstring("the run is finished, so nothing was sent"))
		Expect(b.expectFinished(0)).To(And(
			HaveField("Failed", 1), HaveField("Blocks.Incomplete", 1), HaveField("Segments", HaveLen(2))))
	})

	It("is printed so that it works in the same shell, whatever the flags overrode", func() {
		b.env = append(b.env, "LABSPEC_BASE_URL=http://127.0.0.1:1/v1", "LABSPEC_TOKEN_FIELD=max_tokens")
		b.env = append(b.env, "PATH="+b.dir) // labspec is not installed
		const out = "-it's a run"
		stderr := ends(b.spawn("labspec", "run", "prompts", "--config", "labspec.yaml", "--out="+out,
			"--base-url", b.url+"?a=1&b=2", "--model", "another", "--token-field", "max_completion_tokens"), 3)
		ends(b.paste(stderr), 0)
		Expect(os.Rename(b.path(out), b.path("run"))).To(Succeed())
		b.expectFinished(1)
	})

	It("refuses another address, another model, --fake and a changed folder", func() {
		ends(b.start(), 3)
		stranger := newBench()
		Expect(ends(stranger.spawn("labspec", "resume", b.path("run")), 2)).To(ContainSubstring("LABSPEC_BASE_URL"))
		Expect(ends(b.resume("--model", "another"), 2)).To(ContainSubstring("LABSPEC_MODEL"))
		Expect(ends(b.resume("--fake"), 2)).To(ContainSubstring("run is a live run"))
		Expect(b.audited().Segments).To(HaveLen(1))
		b.write("run/cases.jsonl", "")
		Expect(ends(b.resume(), 1)).To(ContainSubstring("fails its audit"))
		Expect(stranger.received()).To(BeEmpty())
		Expect(b.received()).To(HaveLen(3))
	})

	It("runs a stored command only if the settings name it too", func() {
		b.configure(neverAgain)
		b.write("agent", "#!/bin/sh\necho >>\"$HOME/calls\"\ntest -e \"$HOME/mended\" && echo yes\n")
		stderr := ends(b.start("--api", "command", "--command", `["./agent", "it's"]`), 3)
		Expect(ends(b.resume(), 2)).To(ContainSubstring("if you trust the folder"))
		another := b.resume("--api", "command", "--command", `["./agent"]`)
		Expect(ends(another, 2)).To(ContainSubstring("LABSPEC_COMMAND"))
		Expect(os.ReadFile(b.path("calls"))).To(HaveLen(3))

		b.write("mended", "")
		ends(b.paste(stderr), 0)
		Expect(os.ReadFile(b.path("calls"))).To(HaveLen(benchJobs))
	})

	It("keeps the pause, and warns of the settings that it ignores", func() {
		b.refuse(1, 401)
		ends(b.start("--pause", "1h"), 3)
		b.env = append(b.env, "LABSPEC_PAUSE=0s", "HOME="+GinkgoT().TempDir()) // the folder alone must hold it back
		resume := b.resume("--concurrency", "8", "--max-tokens", "16000")
		const warning = `ignoring pause 0s, concurrency 8\. .* started with: pause 1h0m0s, concurrency 1\.`
		Eventually(resume.Err).Should(gbytes.Say(warning))
		Eventually(os.ReadFile).WithArguments(b.path("run/journal-0002.open.jsonl")).ShouldNot(BeEmpty())
		signalGroup(resume, syscall.SIGINT)
		ends(resume, 3)
		Expect(b.audited().Segments).To(HaveExactElements(HaveField("Attempts", 1), HaveField("Attempts", 0)))
	})

	It("accepts the settings that the run started with in silence", func() {
		ends(b.start("--temperature", "1", "--concurrency", "auto"), 3)
		resume := b.resume("--pause", "0s", "--temperature", "1", "--concurrency", "auto")
		Expect(ends(resume, 0)).NotTo(ContainSubstring("warning"))
	})

	It("shows a judge the outputs of the segment before", func() {
		slow.Only(GinkgoT())
		b = newBench()
		b.hold(2)
		run := b.spawn("labspec", blindabArgs()...)
		Eventually(b.received).Should(HaveLen(2))
		interrupt(run, syscall.SIGINT)
		b.release()
		ends(b.paste(ends(run, 3)), 0)
		Expect(b.audited()).To(And(
			HaveField("Stop", evidence.StopCompleted),
			HaveField("Blocks", audit.Blocks{Complete: 4}),
			HaveField("SpanningBlocks", HaveLen(1)),
		))

		unbroken := newBench()
		ends(unbroken.spawn("labspec", blindabArgs()...), 0)
		Expect(b.received()).To(Equal(unbroken.received()))
	})
})
