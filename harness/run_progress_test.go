package harness_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("progress", func() {
	// leftAtFirst is the estimate after the first result, of a server that takes a second.
	leftAtFirst := func(exp harness.Experiment, reuse ...string) time.Duration {
		var left []time.Duration
		clock := fakes.NewClock()
		opts := reusing(sendFunc(func(context.Context, harness.Request) harness.Reply {
			clock.Advance(time.Second)
			return yes
		}), reuse...)
		opts.Clock, opts.Progress = clock, func(p harness.Progress) { left = append(left, p.Left) }
		run(exp, opts)
		return left[0]
	}

	It("leaves the jobs that will be reused out of the time left", func() {
		first := run(experiment(harness.Protocol{}, pairs(50)), on(fakes.Script(fakes.Status(500)).Then(always(yes))))
		grown := pairs(52)
		grown[9].Jobs[0].Messages[0].Content = "changed"
		Expect(leftAtFirst(experiment(harness.Protocol{}, grown), first.Dir)).To(BeNumerically("~", (1+4)*time.Second, time.Second))
	})

	It("counts the waits for a rate", func() {
		Expect(leftAtFirst(experiment(harness.Protocol{RPM: 2}, pairs(5)))).To(Equal(9 * 30 * time.Second))
	})

	It("says when a rate holds the run up", func() {
		var lines []string
		opts := on(always(billedFor(400, 100)))
		opts.Progress = func(p harness.Progress) { lines = append(lines, p.String()) }
		run(experiment(harness.Protocol{TPM: 1500, Params: harness.Params{MaxTokens: 100}}, pairs(4)), opts)
		Expect(lines[1]).To(Equal("[1/8] case c1, b: waits 20s to keep to a rate limit (about 2m20s left)"))
	})

	It("shows a small cost as the reports do", func() {
		Expect(harness.Progress{Cost: new(evidence.Micros(31))}.String()).To(HaveSuffix("; $0.000031 so far"))
	})
})

func TestTheTimeLeftFollowsThePaceThatARunFinds(t *testing.T) {
	const second = time.Second
	for name, provider := range map[string]*fakes.Provider{
		"a stated limit":          {Latency: second, RPM: 1200, Burst: 2 * second, Errors: 0.01},
		"an unstated limit":       {Latency: second, RPM: 1200, Burst: 2 * second, Silent: true},
		"slow and uneven replies": {Latency: 5 * second, Spread: 0.3, RPM: 300, Burst: 5 * second},
		"a server that queues":    {Latency: second, Slots: 4},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "a stated limit" {
				slow.Only(t)
			}
			var reports []harness.Progress
			var log strings.Builder
			logProgress := harness.LogProgress(&log)
			opts := harness.Options{Transports: harness.Use(provider), Progress: func(p harness.Progress) {
				reports = append(reports, p)
				logProgress(p)
			}}
			exp, dir := withDefaults(experiment(harness.Protocol{}, pairs(500))), filepath.Join(t.TempDir(), "run")
			synctest.Test(t, func(t *testing.T) {
				NewWithT(t).Expect(harness.Run(t.Context(), exp, dir, opts)).Error().NotTo(HaveOccurred())
			})

			g, last := NewWithT(t), reports[len(reports)-1]
			g.Expect(last).To(And(HaveField("Done", 1000), HaveField("Left", BeZero())))
			for _, p := range reports[len(reports)*2/5 : len(reports)*3/5] {
				left := last.Elapsed - p.Elapsed
				g.Expect(p.Left).To(BeNumerically("~", left, left/4), "at %d jobs", p.Done)
			}
			g.Expect(strings.Count(log.String(), "\n")).To(BeNumerically("~", 16, 12), log.String())
		})
	}
}

var _ = It("shows a reader of a run in progress the journal that was audited, however it has grown", func() {
	dir, sent := newDir(), 0
	var early *audit.Run
	Expect(harness.Run(context.Background(), experiment(harness.Protocol{}, pairs(5)), dir, on(sendFunc(
		func(context.Context, harness.Request) harness.Reply {
			if sent++; sent == 4 && harness.IsRunning(dir) {
				early, _ = audit.Open(dir)
			}
			return yes
		})))).To(HaveField("Stop", evidence.StopCompleted))
	Expect(harness.IsRunning(dir)).To(BeFalse())
	responses := 0
	for block, err := range early.BlockRuns() {
		Expect(err).NotTo(HaveOccurred())
		for _, job := range block.Jobs {
			if job.Response() != nil {
				responses++
			}
		}
	}
	Expect([]int{responses, early.Audit.Responses}).To(HaveEach(3))
})
