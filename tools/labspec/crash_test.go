//go:build unix

package main_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
)

var _ = Describe("a run that is cut off", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	DescribeTable("by kill -9 has every request in its journal, and its resume sends again only those in flight", func(
		concurrency int,
	) {
		b.hold(3)
		run := b.start("--concurrency", fmt.Sprint(concurrency))
		Eventually(b.received).Should(HaveLen(2 + concurrency))
		<-run.Kill().Exited
		Expect(b.audited()).To(And(
			HaveField("Stop", evidence.StopUnfinished),
			HaveField("Attempts", 2+concurrency),
			HaveField("Unknown", concurrency),
		))

		b.release()
		ends(b.resume(), 0)
		finished := b.expectFinished(concurrency)
		Expect(finished).To(And(HaveField("Responses", benchJobs), HaveField("Segments", HaveLen(2))))
	}, Entry("at concurrency 1", 1), Entry("at concurrency 8", 8))

	It("in the middle of a record is reported as torn, and resumes", func() {
		b.configure(neverAgain)
		b.hold(3)
		run := b.start()
		Eventually(b.received).Should(HaveLen(3))
		<-run.Kill().Exited
		journal, err := os.ReadFile(b.path("run/journal-0001.open.jsonl"))
		Expect(err).NotTo(HaveOccurred())
		b.write("run/journal-0001.open.jsonl", string(journal)+`{"prev":"3f`)
		Expect(b.audited().Warnings).To(ContainElement(HavePrefix("torn_record:")))

		b.release()
		ends(b.resume(), 0)
		b.expectFinished(0)
	})

	It("by the removal of its folder, as git stash -u does, stops and saves every reply elsewhere", func() {
		b.hold(3)
		run := b.start()
		Eventually(b.received).Should(HaveLen(3))
		Expect(os.RemoveAll(b.path("run"))).To(Succeed())
		b.release()
		saved := regexp.MustCompile(`is saved in (.*)`).FindStringSubmatch(ends(run, 3))
		Expect(b.received()).To(HaveLen(3))
		Expect(saved).To(HaveLen(2))

		ends(b.spawn("sh", "-c", "mv "+saved[1]+" run && labspec resume run"), 0)
		Expect(b.expectFinished(0).Responses).To(Equal(benchJobs))
	})

	It("by a full disk sends nothing that it could not record", func() {
		b.configure(neverAgain)
		// The journal outgrows the limit and the plan does not, whether a block is 512 bytes or 1024.
		stderr := ends(b.spawn("sh", "-c", "ulimit -f 12 && exec "+runLine()), 3)
		Expect(stderr).To(ContainSubstring("cannot write the journal in run, so nothing more was sent"))
		Expect(b.audited()).To(And(
			HaveField("Stop", evidence.StopUnfinished),
			HaveField("Attempts", len(b.received())),
			HaveField("NotRun", Not(BeZero())),
		))

		ends(b.paste(stderr), 0)
		b.expectFinished(0)
	})

	It("by a disk too full for the plan sends nothing and leaves no folder", func() {
		Expect(ends(b.spawn("sh", "-c", "ulimit -f 1 && exec "+runLine()), 2)).To(ContainSubstring("nothing was sent"))
		Expect(b.received()).To(BeEmpty())
		Expect(os.ReadDir(b.dir)).To(HaveLen(2))
	})

	DescribeTable("by a signal records the requests in flight, starts no more, and exits 3", func(sent syscall.Signal) {
		if signal.Ignored(sent) && sent == syscall.SIGHUP {
			Skip("the tests run under nohup, which labspec respects")
		}
		b.hold(1)
		run := b.start("--concurrency", "4")
		Eventually(b.received).Should(HaveLen(4))
		interrupt(run, sent)
		if sent == syscall.SIGHUP {
			signalGroup(run, sent) // once from the shell and once from the kernel
		}
		b.release()
		stderr := ends(run, 3)
		Expect(b.audited()).To(And(
			HaveField("Stop", evidence.StopInterrupted), HaveField("Attempts", 4), HaveField("Responses", 4)))

		ends(b.paste(stderr), 0)
		Expect(b.expectFinished(0).Blocks.Complete).To(Equal(benchJobs / 2))
	}, Entry("Ctrl-C", syscall.SIGINT), Entry("SIGTERM", syscall.SIGTERM), Entry("a closed terminal", syscall.SIGHUP))

	It("by a second Ctrl-C does not wait for the reply", func() {
		b.hold(2)
		run := b.start()
		Eventually(b.received).Should(HaveLen(2))
		interrupt(run, syscall.SIGINT)
		signalGroup(run, syscall.SIGINT)
		ends(run, 3)
		Expect(b.audited()).To(And(HaveField("Attempts", 2), HaveField("Unknown", 1)))
	})

	It("by Ctrl-C does not wait for the end of a pause", func() {
		run := b.start("--pause", "1h")
		Eventually(b.received).Should(HaveLen(1))
		signalGroup(run, syscall.SIGINT) // with nothing in flight, it may end before it says that it is stopping
		ends(run, 3)
		Expect(b.audited()).To(And(HaveField("Stop", evidence.StopInterrupted), HaveField("Responses", 1)))
	})

	Describe("while a command is answering", func() {
		var run *gexec.Session
		// gone closes when the command and its child have both let go of a pipe.
		var gone chan struct{}
		BeforeEach(func() {
			Expect(syscall.Mkfifo(b.path("alive"), 0o600)).To(Succeed())
			Expect(syscall.Mkfifo(b.path("gate"), 0o600)).To(Succeed())
			b.write("agent", "#!/bin/sh\nexec 3>\"$HOME/alive\"\nsleep 120 >/dev/null 2>&1 &\n"+
				"echo >&3\nread reply <\"$HOME/gate\"\necho $reply\n")
			run = b.start("--api", "command", "--command", `["./agent"]`)
			up, closed, path := make(chan struct{}), make(chan struct{}), b.path("alive")
			gone = closed
			go func() {
				if alive, err := os.Open(path); err == nil {
					_, _ = alive.Read(make([]byte, 1))
					close(up)
					_, _ = io.Copy(io.Discard, alive)
					_ = alive.Close()
					close(closed)
				}
			}()
			Eventually(up).Should(BeClosed())
			interrupt(run, syscall.SIGINT)
		})

		It("lets it finish after one Ctrl-C, and leaves no orphan", func() {
			ends(b.spawn("sh", "-c", "echo yes >gate"), 0)
			ends(run, 3)
			Expect(b.audited()).To(And(HaveField("Attempts", 1), HaveField("Outcomes", HaveKey(evidence.Correct))))
			Eventually(gone).Should(BeClosed())
		})
		It("ends it after two, and leaves no orphan", func() {
			signalGroup(run, syscall.SIGINT)
			ends(run, 3)
			Expect(b.audited().Unknown).To(Equal(1))
			Eventually(gone).Should(BeClosed())
		})
	})
})

var _ = Describe("a run", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	It("goes on to the end when nobody reads its output", func() {
		reader, writer, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(writer.Close)
		Expect(reader.Close()).To(Succeed())
		cmd := b.command("labspec", runArgs...)
		cmd.Stdout, cmd.Stderr = writer, writer
		Expect(cmd.Run()).To(Succeed())
		b.expectFinished(0)
	})

	It("ignores a closed terminal under nohup", func() {
		b.hold(1)
		run := b.spawn("sh", "-c", `trap "" HUP && exec `+runLine())
		Eventually(b.received).Should(HaveLen(1))
		signalGroup(run, syscall.SIGHUP)
		b.release()
		ends(run, 0)
		b.expectFinished(0)
	})

	It("keeps a second process out of its folder", func() {
		b.hold(2)
		run := b.start()
		Eventually(b.received).Should(HaveLen(2))
		Expect(ends(b.resume(), 2)).To(ContainSubstring("another process is running run"))
		Expect(ends(b.start(), 2)).To(ContainSubstring("run already exists"))
		b.release()
		ends(run, 0)
		Expect(b.expectFinished(0).Segments).To(HaveLen(1))
	})

	It("keeps its pause for a user who has no home folder", func() {
		b.refuse(2, 401)
		b.env = append(b.env, "HOME=/dev/null", "TMPDIR="+b.dir)
		ends(b.start("--pause", "1ms"), 3)
		Expect(b.audited()).To(And(HaveField("Stop", evidence.StopUnauthorized), HaveField("Attempts", 2)))
	})

	It("does not print a key that a server sends after its reply", func() {
		const key = "sk-0123456789abcdefghij"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			const body = `{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]}`
			echo := r.Header.Get("Authorization")
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s%s", len(body), body, echo)
			_ = conn.Close()
		}))
		DeferCleanup(server.Close)
		b.env = append(b.env, "LABSPEC_BASE_URL="+server.URL, "LABSPEC_API_KEY="+key)
		run := b.start()
		Eventually(run).Should(gexec.Exit())
		Expect(b.audited().Responses).NotTo(BeZero())
		Expect(string(run.Out.Contents()) + string(run.Err.Contents())).NotTo(ContainSubstring(key))
	})
})
