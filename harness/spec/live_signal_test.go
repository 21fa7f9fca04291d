//go:build unix

package spec_test

import (
	"os"
	"os/signal"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("a live suite that is cut off", func() {
	var l *lab
	BeforeEach(func() { l = newLab() })

	It("by Ctrl-C records the request in flight, and does not wait out the pause", func() {
		release := l.hold(1)
		// These pauses would not fit in Ginkgo's hour, so the flags of make live do lift it.
		suite := started(l.suite("LABSPEC_PAUSE=1h", "-test.timeout=0", "-ginkgo.timeout=0", "-ginkgo.v"))
		Eventually(l.received, patience).Should(Equal(1))
		suite.Interrupt()
		Eventually(suite, patience).Should(gbytes.Say("Interrupted by User"))
		release()
		Expect(outputOf(suite, 1)).To(ContainSubstring("LABSPEC_RESUME=1"))
		Expect(l.runs()).To(ConsistOf(And(HaveField("Stop", evidence.StopInterrupted), HaveField("Attempts", 1), HaveField("Responses", 1))))
	})

	DescribeTable("with no cleanup leaves evidence, and resumes when asked", func(sent syscall.Signal) {
		slow.Only(GinkgoT())
		if signal.Ignored(sent) {
			Skip("the tests run under nohup")
		}
		l.hold(3)
		suite := started(l.suite())
		Eventually(l.received, patience).Should(Equal(3))
		Expect(l.fails("LABSPEC_RESUME=1")).To(ContainSubstring("another process is running"))
		Eventually(suite.Signal(sent).Exited, patience).Should(BeClosed())
		Expect(l.runs()).To(ConsistOf(And(HaveField("Stop", evidence.StopUnfinished), HaveField("Attempts", 3), HaveField("Unknown", 1))))

		Expect(l.fails()).To(ContainSubstring("LABSPEC_RESUME=1"))
		l.passes("LABSPEC_RESUME=1")
		l.expectOneRun(liveJobs + 1) // the request that was in flight is sent again
	}, Entry("SIGHUP", syscall.SIGHUP), Entry("kill -9", syscall.SIGKILL))

	It("from the reader of its output goes on to the end", func() {
		release := l.hold(1)
		reader, writer, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(writer.Close)
		suite := l.suite("-ginkgo.v")
		suite.Stdout, suite.Stderr = writer, writer
		Expect(suite.Start()).To(Succeed())
		Eventually(l.received, patience).Should(Equal(1))
		Expect(reader.Close()).To(Succeed())
		release()
		Expect(suite.Wait()).To(Succeed())
		l.expectPaidOnce()
	})
})
