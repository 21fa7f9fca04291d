package spec_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

const (
	liveJobs = 6
	// patience is how long a hang takes to fail. No passing spec waits for it.
	patience = 5 * time.Minute
)

// With FIXTURE_DIR set, this test binary is a user's live suite and nothing else.
func init() {
	dir := os.Getenv("FIXTURE_DIR")
	if dir == "" {
		return
	}
	ahead, _ := time.ParseDuration(os.Getenv("FIXTURE_AHEAD"))
	spec.SkipAhead(ahead)
	var hypotheses []spec.Hypothesis
	if os.Getenv("FIXTURE_FLAW") == "hypothesis" {
		hypotheses = append(hypotheses, spec.Hypothesis{Says: "finds b better", Matcher: spec.ShowBetter("b", "a")})
	}
	spec.Live(liveExperiment(dir, os.Getenv("FIXTURE_FLAW")), hypotheses...)
	_ = flag.Set("ginkgo.label-filter", "live")
	_ = flag.Set("ginkgo.no-color", "true")
}

func liveExperiment(dir, flaw string) harness.Experiment {
	exp := harness.Experiment{
		Design: harness.Design{Experiment: "fixture", Conditions: []string{"a", "b"}},
		Origin: harness.Origin{Dir: dir},
		Blocks: func(yield func(harness.Block, error) bool) {
			for i := range liveJobs / 2 {
				block := harness.Block{ID: fmt.Sprint(i), Case: harness.Case{ID: fmt.Sprint(i)}}
				padding := strings.Repeat(" word", 500*(i+1)) // for a server to cut
				for _, condition := range []string{"a", "b"} {
					block.Jobs = append(block.Jobs, harness.Job{
						Condition: condition,
						Messages:  []harness.Message{{Role: "user", Content: fmt.Sprint(condition, i, padding)}},
						Score:     harness.Scoring{Kind: evidence.ScoreExact, Expected: "right"},
					})
				}
				if !yield(block, nil) {
					return
				}
			}
		},
	}
	exp.Design.Protocol.Concurrency = 1 // the specs count requests in their order
	if address := os.Getenv("FIXTURE_SERVICE"); address != "" {
		service := &evidence.Service{URL: address, Body: []byte(`{"q": "{{prompt}}"}`)}
		exp.Models = map[string]harness.ModelEntry{"subject": {HTTP: service}}
	}
	switch flaw {
	case "holdout":
		exp.Design.Version, exp.Design.Holdout, exp.Design.Split = 9, 0.25, evidence.SplitDev
		exp.TestBlocks = func(yield func(harness.Block, error) bool) {
			for block, err := range exp.Blocks {
				block.ID, block.Case.ID = "kept", "kept"
				yield(block, err)
				return
			}
		}
	case "judged":
		exp = prompts.New(prompts.Config{
			Name: "fixture", Version: 8, Cases: []prompts.Case{{ID: "1"}, {ID: "2"}},
			Conditions: []prompts.Condition{{Name: "a", User: "Greet {{id}}."}},
			Score:      prompts.Score{Kind: evidence.ScoreJudge, Asks: "Is it kind?", Max: 3},
		})
		exp.Origin.Dir = dir
	case "unforgiving":
		exp.Design.Version, exp.Design.Protocol.Retries = 3, &harness.Retries{}
		exp.Design.Protocol.Resend, exp.Design.Protocol.MinComplete = new(0), evidence.Unset
	case "design":
		exp.Design.Protocol.MaxTokens = 7
	case "version":
		exp.Design.Version = 2
	case "invariant":
		exp.Invariants = append(exp.Invariants, harness.EachBlock("is fair", func(harness.Block) error { return errors.New("it is rigged") }))
	}
	return exp
}

// A lab is a frozen fixture, a folder for its evidence, and a loopback server that answers wrongly.
type lab struct {
	dir, url string
	env      []string
	batches  *fakes.Batches

	mu       sync.Mutex
	arrivals []time.Time
	// answer, if set, may replace the reply to the nth request, counted from 1, or delay it.
	answer func(n int) *harness.Reply
	// model, if set, answers in place of the wrong reply.
	model func(harness.Request) harness.Reply
}

func newLab() *lab {
	GinkgoHelper()
	l := &lab{dir: GinkgoT().TempDir()}
	Expect(harness.Freeze(liveExperiment(l.dir, ""))).Error().NotTo(HaveOccurred())
	Expect(harness.Freeze(liveExperiment(l.dir, "unforgiving"))).Error().NotTo(HaveOccurred())
	server := fakes.NewServer(l)
	DeferCleanup(server.Close)
	l.url, l.batches = server.URL, &server.Batches
	l.env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LABSPEC_") }),
		"FIXTURE_DIR="+l.dir, "LABSPEC_EVIDENCE="+filepath.Join(l.dir, "runs"), "LABSPEC_BASE_URL="+server.URL, "LABSPEC_MODEL=any",
		"XDG_CACHE_HOME="+l.dir, "GORACE=atexit_sleep_ms=0")
	return l
}

func (l *lab) Target() harness.Target { return fakes.Simulated().Target() }

func (l *lab) Send(_ context.Context, request harness.Request) harness.Reply {
	l.mu.Lock()
	l.arrivals = append(l.arrivals, time.Now())
	n, answer, model := len(l.arrivals), l.answer, l.model
	l.mu.Unlock()
	if answer != nil {
		if reply := answer(n); reply != nil {
			return *reply
		}
	}
	if model != nil {
		return model(request)
	}
	return fakes.Say("wrong")
}

func (l *lab) answerWith(model func(harness.Request) harness.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.model = model
}

func (l *lab) on(request int, answer func() *harness.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answer = func(n int) *harness.Reply {
		if n != request {
			return nil
		}
		return answer()
	}
}

func (l *lab) refuse(request, status int) {
	l.on(request, func() *harness.Reply { return new(fakes.Status(status)) })
}

// hold keeps a request in flight until release is called.
func (l *lab) hold(request int) (release func()) {
	held := make(chan struct{})
	l.on(request, func() *harness.Reply { <-held; return nil })
	release = sync.OnceFunc(func() { close(held) })
	DeferCleanup(release)
	return release
}

func (l *lab) received() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.arrivals)
}

// command takes variables, such as LABSPEC_RUN=x, mixed with arguments.
func (l *lab) command(program string, words ...string) *exec.Cmd {
	cmd := exec.Command(program)
	cmd.Env = slices.Clone(l.env)
	for _, word := range words {
		if strings.HasPrefix(word, "LABSPEC_") || strings.HasPrefix(word, "FIXTURE_") {
			cmd.Env = append(cmd.Env, word)
		} else {
			cmd.Args = append(cmd.Args, word)
		}
	}
	return cmd
}

func (l *lab) suite(words ...string) *exec.Cmd {
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	return l.command(self, append(words, "-test.run=^TestSpec$")...)
}

func (l *lab) passes(words ...string) string {
	GinkgoHelper()
	return outputOf(started(l.suite(words...)), 0)
}

func (l *lab) fails(words ...string) string {
	GinkgoHelper()
	return outputOf(started(l.suite(words...)), 1)
}

// runs audits the lab's runs, in the order of their names.
func (l *lab) runs() (results []audit.Result) {
	GinkgoHelper()
	entries, _ := os.ReadDir(filepath.Join(l.dir, "runs"))
	for _, entry := range entries {
		result := audit.Folder(filepath.Join(l.dir, "runs", entry.Name()), audit.Options{})
		Expect(result.Problems).To(BeEmpty())
		results = append(results, result)
	}
	return results
}

func (l *lab) expectPaidOnce() {
	GinkgoHelper()
	l.expectOneRun(liveJobs)
}

func (l *lab) expectOneRun(attempts int) {
	GinkgoHelper()
	Expect(l.received()).To(Equal(attempts))
	Expect(l.runs()).To(ConsistOf(And(
		HaveField("Stop", evidence.StopCompleted),
		HaveField("Kind", evidence.KindLive),
		HaveField("Attempts", attempts),
	)))
}

// printed returns the variables that a suite's output says to run it with.
func printed(output string) []string {
	GinkgoHelper()
	line := regexp.MustCompile(`To (?:go on|complete it): run the same command with (.*)`).FindStringSubmatch(output)
	Expect(line).To(HaveLen(2), output)
	return strings.Fields(line[1])
}

func started(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { <-session.Kill().Exited })
	return session
}

func outputOf(session *gexec.Session, status int) string {
	GinkgoHelper()
	Eventually(session, patience).Should(gexec.Exit())
	Expect(session.ExitCode()).To(Equal(status))
	return string(session.Out.Contents()) + string(session.Err.Contents())
}
