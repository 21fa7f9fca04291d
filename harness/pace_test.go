package harness_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

// These run on testing/synctest's virtual clock, so their times are those of the pacing alone.

// withDefaults gives an experiment the newest defaults.
func withDefaults(exp harness.Experiment) harness.Experiment {
	exp.Origin.Edition = 0
	return exp
}

// timed runs an experiment to its end in a bubble, and returns its audit and the time that it took.
func timed(t *testing.T, exp harness.Experiment, transports harness.Transports) (result audit.Result, took time.Duration) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "run")
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := harness.Run(t.Context(), withDefaults(exp), dir, harness.Options{Transports: transports})
		took = time.Since(began)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
	})
	result = audit.Folder(dir, audit.Options{})
	g.Expect(result.Problems).To(BeEmpty())
	return result, took
}

func TestARunKeepsAProviderAtItsLimitWithFewRefusals(t *testing.T) {
	const second = time.Second
	for i, c := range []struct {
		name     string
		provider *fakes.Provider
		protocol harness.Protocol
		requests int
		// rpm stands for the limit, where that is not the provider's RPM, and share is how much of that the run must reach.
		rpm, share float64
	}{
		{name: "1,200 a minute", requests: 1000, share: 0.85,
			provider: &fakes.Provider{Latency: second, RPM: 1200, Burst: 2 * second, Errors: 0.01}},
		{name: "6,000 a minute", requests: 4000, share: 0.80,
			provider: &fakes.Provider{Latency: second, RPM: 6000, Burst: 2 * second, Errors: 0.01}},
		{name: "1,200 a minute, unstated", requests: 1000, share: 0.65,
			provider: &fakes.Provider{Latency: second, RPM: 1200, Burst: 2 * second, Errors: 0.01, Silent: true}},
		{name: "6,000 a minute, unstated", requests: 4000, share: 0.65,
			provider: &fakes.Provider{Latency: second, RPM: 6000, Burst: 2 * second, Errors: 0.01, Silent: true}},
		{name: "a low limit", requests: 200, share: 0.85,
			provider: &fakes.Provider{Latency: second, RPM: 50, Burst: 2 * second}},
		{name: "a low limit, unstated", requests: 200, share: 0.65,
			provider: &fakes.Provider{Latency: second, RPM: 50, Burst: 2 * second, Silent: true}},
		{name: "slow and uneven replies", requests: 1500, share: 0.6,
			provider: &fakes.Provider{Latency: 10 * second, Spread: 0.6, RPM: 600, Burst: 10 * second}},
		{name: "slow and uneven replies, unstated", requests: 1500, share: 0.45,
			provider: &fakes.Provider{Latency: 10 * second, Spread: 0.6, RPM: 600, Burst: 10 * second, Silent: true}},
		{name: "uneven replies and no limit", requests: 2000, rpm: 2500, share: 1,
			provider: &fakes.Provider{Latency: 2 * second, Spread: 0.7}},
		{name: "a model that thinks, unstated", requests: 800, share: 0.3,
			provider: &fakes.Provider{Latency: 20 * second, Spread: 0.3, RPM: 600, Burst: 2 * second, Silent: true}},
		{name: "a whole minute's burst", requests: 1000, share: 1.3, provider: &fakes.Provider{Latency: second, RPM: 500}},
		{name: "a whole minute's burst, unstated", requests: 1500, share: 1,
			provider: &fakes.Provider{Latency: second, Spread: 0.3, RPM: 500, Silent: true}},
		{name: "tokens used", requests: 1000, rpm: 600, share: 0.85,
			provider: &fakes.Provider{Latency: second, RPM: 10_000, TPM: 1800, Burst: 5 * second}},
		{name: "tokens asked for", requests: 600, rpm: 125, share: 0.85,
			provider: &fakes.Provider{Latency: second, RPM: 5000, TPM: 2e6, Burst: 5 * second, CountsMaxTokens: true}},
		{name: "a fixed concurrency above the limit", requests: 1000, share: 0.65,
			protocol: harness.Protocol{Concurrency: 64},
			provider: &fakes.Provider{Latency: second, RPM: 1200, Burst: 2 * second, Silent: true}},
		{name: "a rate that the protocol sets", requests: 1000, share: 0.85,
			protocol: harness.Protocol{Concurrency: 64, RPM: 1200},
			provider: &fakes.Provider{Latency: second, RPM: 1200, Burst: 2 * second, Errors: 0.01, Silent: true}},
		{name: "tokens that the protocol sets", requests: 600, rpm: 200, share: 0.85,
			protocol: harness.Protocol{Concurrency: 32, TPM: 200 * 500, Params: harness.Params{MaxTokens: 400}},
			provider: &fakes.Provider{Latency: second, TPM: 200 * 500, Burst: 5 * second, Model: always(billedFor(100, 400))}},
		{name: "refusals for no reason", requests: 1000, rpm: 1200, share: 0.85,
			provider: &fakes.Provider{Latency: second, Refusals: 0.01}},
		{name: "many refusals for no reason", requests: 1000, rpm: 400, share: 1,
			provider: &fakes.Provider{Latency: second, Refusals: 0.05}},
		{name: "many refusals for no reason, and a limit", requests: 2000, share: 0.65,
			provider: &fakes.Provider{Latency: second, RPM: 600, Burst: 2 * second, Refusals: 0.05, Silent: true}},
		{name: "many refusals for no reason, and a stated limit", requests: 1000, share: 0.65,
			provider: &fakes.Provider{Latency: second, RPM: 1200, Burst: 2 * second, Refusals: 0.05}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if i > 0 && c.requests > 200 {
				slow.Only(t)
			}
			g := NewWithT(t)
			if c.provider.Model == nil {
				c.provider.Model = fakes.Always("yes")
			}
			result, took := timed(t, experiment(c.protocol, pairs(c.requests/2)), harness.Use(c.provider))
			share := float64(c.requests) / took.Minutes() / cmp.Or(c.rpm, float64(c.provider.RPM))
			refused := c.provider.Counts().Refused
			t.Logf("%s, %.0f%% of the limit, %d refused", took.Round(time.Second/10), 100*share, refused)

			g.Expect(result).To(And(HaveField("Responses", c.requests), HaveField("Throttled", refused)))
			g.Expect(share).To(BeNumerically(">=", c.share))
			whileStarting := max(10, c.protocol.Concurrency) // a fixed number all go at once
			g.Expect(float64(refused-whileStarting) / float64(c.requests)).To(BeNumerically("<=", 0.08+c.provider.Refusals))
		})
	}
}

func TestAServerThatQueuesIsKeptFullWithAShortQueue(t *testing.T) {
	for _, p := range []*fakes.Provider{
		{Slots: 1, Latency: time.Second},
		{Slots: 1, Latency: 40 * time.Second, Spread: 0.5},
		{Slots: 4, Latency: time.Second},
		{Slots: 4, Latency: 5 * time.Second, Spread: 0.7},
		{Slots: 8, Latency: 10 * time.Second, Spread: 0.5},
		{Slots: 64, Latency: 2 * time.Second, Spread: 0.5},
		{Slots: 32, Latency: 2 * time.Second, Spread: 0.3},
	} {
		t.Run(fmt.Sprintf("%d slots, %s, spread %g", p.Slots, p.Latency, p.Spread), func(t *testing.T) {
			g, requests := NewWithT(t), max(200, 40*p.Slots)
			if requests > 200 {
				slow.Only(t)
			}
			p.Model = fakes.Always("yes")
			result, took := timed(t, experiment(harness.Protocol{}, pairs(requests/2)), harness.Use(p))
			mean := p.Latency.Seconds() * (1 + p.Spread*p.Spread/2)
			busy := float64(requests) * mean / float64(p.Slots) / took.Seconds()
			t.Logf("%.0f%% busy, at most %d in flight", 100*busy, p.Counts().MostInFlight)

			g.Expect(result).To(And(HaveField("Responses", requests), HaveField("Retries", 0)))
			g.Expect(busy).To(BeNumerically(">", 0.7)) // 64 slots have 76% to 85%, by the order of the goroutines
			g.Expect(p.Counts().MostInFlight).To(BeNumerically("<=", 8+7*p.Slots))
		})
	}
}

func TestAFixedConcurrencyIsNearlyAllUsed(t *testing.T) {
	wide := experiment(harness.Protocol{Concurrency: 16}, nil)
	wide.Design.Conditions = nil
	blocks := []harness.Block{{ID: "c1"}, {ID: "c2"}, {ID: "c3"}}
	for i := range 40 {
		condition := fmt.Sprint("k", i)
		wide.Design.Conditions = append(wide.Design.Conditions, condition)
		for b := range blocks {
			blocks[b].Jobs = append(blocks[b].Jobs, ask(condition, blocks[b].ID+condition))
		}
	}
	wide.Blocks = experiment(harness.Protocol{}, blocks).Blocks
	looking := experiment(harness.Protocol{Concurrency: 16, Looks: 20}, pairs(500))
	looking.Design.Analysis.Contrasts = []harness.Contrast{{A: "a", B: "b"}}

	for name, exp := range map[string]harness.Experiment{"in wide blocks": wide, "with looks": looking} {
		t.Run(name, func(t *testing.T) {
			p := &fakes.Provider{Model: fakes.Always("yes"), Latency: time.Second, Spread: 0.4}
			result, took := timed(t, exp, harness.Use(p))
			used := float64(result.Attempts) * 1.08 / took.Seconds() / 16
			t.Logf("%.0f%% of the concurrency, over %d requests", 100*used, result.Attempts)
			NewWithT(t).Expect([]any{used > 0.8, p.Counts().MostInFlight}).To(Equal([]any{true, 16}))
		})
	}
}

func TestASlowJudgeDoesNotHoldBackTheSubject(t *testing.T) {
	blocks := pairs(100)
	for i := range blocks {
		blocks[i] = withReader(blocks[i])
		blocks[i].Jobs[2].Role = evidence.RoleJudge
	}
	var lastOfSubject time.Time
	subject := &fakes.Provider{Latency: time.Second, RPM: 1200, Model: sendFunc(
		func(context.Context, harness.Request) harness.Reply {
			lastOfSubject = time.Now()
			return yes
		})}
	judge := &fakes.Provider{Latency: time.Second, RPM: 30, Burst: 2 * time.Second}
	var firstOfJudge time.Time
	judge.Model = sendFunc(func(context.Context, harness.Request) harness.Reply {
		firstOfJudge = cmp.Or(firstOfJudge, time.Now())
		return yes
	})
	exp := experiment(harness.Protocol{TokenBudget: 1e9}, blocks)
	result, took := timed(t, exp, func(role harness.Role) (harness.Transport, error) {
		return named{map[string]*fakes.Provider{evidence.RoleSubject: subject, evidence.RoleJudge: judge}[role.Name], role.Name}, nil
	})

	g, began := NewWithT(t), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	g.Expect(result.Responses).To(Equal(300))
	g.Expect(took).To(BeNumerically("~", 200*time.Second, 25*time.Second))
	g.Expect(lastOfSubject.Sub(began)).To(BeNumerically("<", 15*time.Second))
	g.Expect(firstOfJudge.Sub(began)).To(BeNumerically("<", 3*time.Second), "nor the subject the judge")
}

// named is a provider under a model's name of its own.
type named struct {
	*fakes.Provider
	model string
}

func (n named) Target() harness.Target {
	return harness.Target{API: evidence.APISimulated, Model: n.model}
}

func TestAProviderThatRefusesEverythingStopsTheRun(t *testing.T) {
	p := &fakes.Provider{Refusals: 1}
	result, took := timed(t, experiment(harness.Protocol{}, pairs(50)), harness.Use(p))
	g := NewWithT(t)
	g.Expect(result.Stop).To(Equal(evidence.StopRateLimited))
	g.Expect(took).To(BeNumerically("~", 2*time.Minute, time.Minute))
}

func TestARefusalThatAsksForNoWaitIsNotSentAgainAtOnce(t *testing.T) {
	result, _ := timed(t, experiment(harness.Protocol{}, pairs(1)), harness.Use(always(retryAfter(429, 0))))
	NewWithT(t).Expect(result).To(And(
		HaveField("Stop", evidence.StopRateLimited), HaveField("Attempts", BeNumerically("<", 30))))
}

func TestAFastProviderIsNotPaidForManyEmptyReplies(t *testing.T) {
	empty := fakes.Say("")
	empty.Finish = evidence.FinishLength
	p := &fakes.Provider{Model: always(empty), Latency: 5 * time.Second, Spread: 0.3, RPM: 6000}
	result, _ := timed(t, experiment(harness.Protocol{}, pairs(100)), harness.Use(p))
	NewWithT(t).Expect(result).To(And(
		HaveField("Stop", evidence.StopCutOff), HaveField("Attempts", BeNumerically("<=", 6))))
}

func TestARetryThatCannotFitTheDeadlineLetsTheOtherJobsFinish(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	synctest.Test(t, func(t *testing.T) {
		script := fakes.Script(retryAfter(503, 100_000)).Then(always(yes))
		opts := harness.Options{Deadline: time.Now().Add(90 * time.Second)}
		opts.Transports = harness.Use(&fakes.Provider{Model: script, Latency: time.Second})
		NewWithT(t).Expect(harness.Run(t.Context(), withDefaults(experiment(harness.Protocol{}, pairs(20))), dir, opts)).
			To(And(HaveField("Stop", evidence.StopDeadline), HaveField("Gaps", 1)))
	})
}

func TestRunsThatShareAKeyTakeUpWhatTheOthersLeave(t *testing.T) {
	slow.Only(t)
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		g, began := NewWithT(t), time.Now()
		p := &fakes.Provider{Model: fakes.Always("yes"), Latency: time.Second, RPM: 1200, Burst: 2 * time.Second}
		var runs sync.WaitGroup
		for i, blocks := range []int{100, 100, 100, 400} {
			runs.Go(func() {
				exp, out := withDefaults(experiment(harness.Protocol{}, pairs(blocks))), filepath.Join(dir, fmt.Sprint(i))
				g.Expect(harness.Run(t.Context(), exp, out, harness.Options{Transports: harness.Use(p)})).
					To(HaveField("Gaps", 0))
			})
		}
		runs.Wait()
		share := 1400 / time.Since(began).Minutes() / 1200
		t.Logf("%.0f%% of the limit, %d refused", 100*share, p.Counts().Refused)
		g.Expect(share).To(BeNumerically(">", 0.6))
		g.Expect(p.Counts().Refused).To(BeNumerically("<", 200))
	})
}

func TestAGoTransportIsCalledOneAtATimeUnlessItSaysOtherwise(t *testing.T) {
	for calls, want := range map[int]int{-1: 1, 5: 5} {
		p := &fakes.Provider{Latency: time.Second}
		var transport harness.Transport = sendFunc(p.Send)
		if calls > 0 {
			transport = harness.Concurrently(calls, transport)
		}
		timed(t, experiment(harness.Protocol{}, pairs(30)), harness.Use(transport))
		NewWithT(t).Expect(p.Counts().MostInFlight).To(Equal(want))
	}
}

func TestWhereARunStopsDoesNotDependOnTiming(t *testing.T) {
	exp := experiment(harness.Protocol{Looks: 20}, pairs(400))
	exp.Design.Analysis.Contrasts = []harness.Contrast{{A: "a", B: "b"}}
	model := fakes.Model(func(r harness.Request) string {
		if text := r.Messages[0].Content; text[len(text)-1] == 'a' && text[len(text)-3]%4 == 0 {
			return "no"
		}
		return "yes"
	})
	var stops []audit.Blocks
	for _, concurrency := range []int{1, 16, evidence.Auto} {
		exp.Design.Protocol.Concurrency = concurrency
		result, _ := timed(t, exp, harness.Use(&fakes.Provider{Model: model, Latency: time.Second, Spread: 1}))
		NewWithT(t).Expect(result.Stop).To(Equal(evidence.StopDecided))
		NewWithT(t).Expect(result.Blocks.Discarded).To(BeNumerically("<=", 32))
		result.Blocks.Discarded = 0
		stops = append(stops, result.Blocks)
	}
	NewWithT(t).Expect(slices.Compact(stops)).To(HaveLen(1))
}
