//go:build unix

package main_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func TestCrashes(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute) // only a hang waits this long
	RunSpecs(t, "crashes and resume")
}

// benchJobs is the size of a bench's plan: 12 cases under 2 conditions, each with its own prompt.
const benchJobs = 24

var runArgs = []string{"run", "prompts", "--config", "labspec.yaml", "--out", "run"}

// blindabArgs run the shipped example, one job at a time.
func blindabArgs() []string {
	config, _ := filepath.Abs("../../experiments/blindab/example/labspec.yaml")
	return []string{"run", "blindab", "--config", config, "--out", "run", "--concurrency", "1"}
}

// A bench is a working folder and a loopback server for whole labspec processes.
type bench struct {
	dir, url string
	env      []string
	batches  *fakes.Batches
	// model, if it is set before a run starts, gives every reply that is not refused.
	model func(harness.Request) harness.Reply

	mu      sync.Mutex
	prompts []string
	// statuses and holdFrom count requests from 1.
	statuses map[int]int
	holdFrom int
	held     chan struct{}
	release  func()
}

func newBench() *bench {
	b := &bench{dir: GinkgoT().TempDir(), statuses: map[int]int{}, held: make(chan struct{})}
	b.release = sync.OnceFunc(func() { close(b.held) })
	server := fakes.NewServer(b)
	DeferCleanup(server.Close)
	b.url, b.batches = server.URL, &server.Batches
	DeferCleanup(b.release)
	b.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "GORACE=atexit_sleep_ms=0", "GOGC=" + os.Getenv("GOGC"),
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "LABSPEC_BASE_URL=" + server.URL, "LABSPEC_MODEL=any"}

	cases := "id,question,expected\n"
	for i := range benchJobs / 2 {
		cases += fmt.Sprintf("c%d,Question %d?,yes\n", i, i)
	}
	b.write("cases.csv", cases)
	b.configure("protocol: {concurrency: 1}") // most specs count requests in their order
	return b
}

func (b *bench) configure(more string) {
	const conditions = `[{name: a, user: "A {{question}}"}, {name: b, user: "B {{question}}"}]`
	b.write("labspec.yaml", "{cases: cases.csv, score: exact, conditions: "+conditions+", "+more+"}")
}

// neverAgain makes a design that sends no request twice, and that gaps do not fail.
const neverAgain = "protocol: {concurrency: 1, retries: none, resend: 0, min_complete: none}"

func (b *bench) Target() harness.Target { return fakes.Simulated().Target() }

func (b *bench) Send(ctx context.Context, request harness.Request) harness.Reply {
	b.mu.Lock()
	b.prompts = append(b.prompts, fmt.Sprint(request.Messages))
	status, hold := b.statuses[len(b.prompts)], b.holdFrom > 0 && len(b.prompts) >= b.holdFrom
	model := b.model
	b.mu.Unlock()
	if hold {
		<-b.held
	}
	if status != 0 {
		return fakes.Status(status)
	}
	if model != nil {
		return model(request)
	}
	return fakes.Simulated().Send(ctx, request)
}

func (b *bench) answerWith(model func(harness.Request) harness.Reply) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.model = model
}

// hold keeps the nth and later requests in flight until release.
func (b *bench) hold(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holdFrom = n
}

func (b *bench) refuse(n, status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.statuses[n] = status
}

func (b *bench) received() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.prompts)
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, text string) {
	Expect(os.WriteFile(b.path(name), []byte(text), 0o700)).To(Succeed())
}

// command has a process group of its own, as a job of a shell has.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = b.dir, b.env, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (b *bench) spawn(program string, args ...string) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(b.command(program, args...), GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { <-session.Kill().Exited })
	return session
}

func (b *bench) start(flags ...string) *gexec.Session {
	return b.spawn("labspec", slices.Concat(runArgs, flags)...)
}

func (b *bench) resume(flags ...string) *gexec.Session {
	return b.spawn("labspec", append([]string{"resume", "run"}, flags...)...)
}

// paste gives a shell the command that a process printed to go on with.
func (b *bench) paste(stderr string) *gexec.Session {
	GinkgoHelper()
	printed := regexp.MustCompile(`To go on: (.*)`).FindStringSubmatch(stderr)
	Expect(printed).To(HaveLen(2), stderr)
	return b.spawn("sh", "-c", printed[1])
}

func (b *bench) audited() audit.Result {
	GinkgoHelper()
	result := audit.Folder(b.path("run"), audit.Options{})
	Expect(result.Problems).To(BeEmpty())
	return result
}

// expectFinished checks that the run is complete and that each of its jobs was sent once, and so many again.
func (b *bench) expectFinished(resent int) audit.Result {
	GinkgoHelper()
	result := b.audited()
	Expect(result.Stop).To(Equal(evidence.StopCompleted))
	Expect(result.Attempts).To(Equal(benchJobs + resent))
	Expect(b.received()).To(HaveLen(benchJobs + resent))
	Expect(slices.Compact(slices.Sorted(slices.Values(b.received())))).To(HaveLen(benchJobs))
	return result
}

// ends waits for an exit status, and returns standard error.
func ends(session *gexec.Session, status int) string {
	GinkgoHelper()
	Eventually(session).Should(gexec.Exit())
	Expect(session.ExitCode()).To(Equal(status))
	return string(session.Err.Contents())
}

func signalGroup(session *gexec.Session, signal syscall.Signal) {
	GinkgoHelper()
	Expect(syscall.Kill(-session.Command.Process.Pid, signal)).To(Succeed())
}

// interrupt returns once labspec has taken note.
func interrupt(session *gexec.Session, signal syscall.Signal) {
	GinkgoHelper()
	signalGroup(session, signal)
	Eventually(session.Err).Should(gbytes.Say("stopping once the work in flight is recorded"))
}

func runLine(flags ...string) string {
	return "labspec " + strings.Join(slices.Concat(runArgs, flags), " ")
}
