package harness_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// whim answers as a function of the request alone, so that an episode has one right course however
// often it is stopped.
func whim(seed int, r harness.Request) harness.Reply {
	hash, _ := r.Hash()
	digest := fnv.New32a()
	fmt.Fprint(digest, seed, hash)
	n := int(digest.Sum32() >> 4)
	switch choice := n % 24; {
	case len(r.Tools) == 0 && choice < 6:
		return fakes.Say("BYE")
	case len(r.Tools) == 0 || choice < 7:
		return fakes.Say(strings.Repeat("é", 1+n%30))
	case choice == 7:
		return fakes.Call("add", "{")
	case choice == 8:
		return harness.Reply{Class: evidence.ClassHTTPError, Status: 400, Overflow: true}
	case choice < 13:
		return fakes.Call("help", "{}", "add", `{"n":1}`, "none", "{}")
	}
	reply := add(n % 3)
	reply.Carry = &evidence.Carry{Data: []byte(hash)}
	return reply
}

func drawEpisodes(t *rapid.T) *counting {
	c := newCounting(rapid.IntRange(1, 4).Draw(t, "cases"))
	policies := []evidence.Policy{"full", "overflow", "drop_oldest", "drop_middle", "mask_results", "summarize"}
	if rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
		*c.episode, policies = harness.Episode{Agent: "own", Tools: counterTools[:1]}, policies[:5]
		c.Agents = map[string]harness.Agent{"own": looping}
	} else {
		c.episode.Followups = rapid.SliceOfN(rapid.SampledFrom([]string{"More.", "And once more, please."}), 0, 2).Draw(t, "followups")
		if rapid.Bool().Draw(t, "simulated user") {
			c.episode.User = &evidence.SimulatedUser{Stop: "BYE", Messages: []harness.Message{{Role: "user", Content: "Hello."}}}
		}
	}
	c.episode.MaxCalls = rapid.IntRange(1, 10).Draw(t, "max calls")
	c.episode.Context = evidence.ContextPolicy{Policy: rapid.SampledFrom(policies).Draw(t, "policy"), Chars: rapid.IntRange(10, 200).Draw(t, "chars")}
	c.Design.Protocol = harness.Protocol{Concurrency: rapid.IntRange(1, 3).Draw(t, "concurrency"), KeepReasoning: true, Resend: new(9)}
	if rapid.Bool().Draw(t, "retries") {
		c.Design.Protocol.Retries = &harness.Retries{On: []string{"429"}, PerJob: 1}
	}
	return c
}

// course returns how each episode ended and what was said in it, and counts the steps that were answered.
func course(g Gomega, dir string) (done []*evidence.Done, said [][]harness.Message, answered int) {
	opened, err := audit.Open(dir)
	g.Expect(err).NotTo(HaveOccurred())
	for block, err := range opened.BlockRuns() {
		g.Expect(err).NotTo(HaveOccurred())
		var messages []harness.Message
		for _, turn := range block.Transcript(0) {
			messages = append(messages, turn.Message)
		}
		done, said = append(done, block.Jobs[0].Done), append(said, messages)
		for _, try := range block.Jobs[0].Attempts {
			if try.Result != nil && (try.Result.Class == evidence.ClassResponse || try.Result.Overflow) {
				answered++
			}
		}
	}
	return done, said, answered
}

var _ = It("ends every episode as an unbroken run would, for any policy, user, agent, stops and crashes", func() {
	seedRapid()
	rapid.Check(GinkgoTB(), func(t *rapid.T) {
		g, c, seed := NewWithT(t), drawEpisodes(t), rapid.Int().Draw(t, "seed")
		// flaky refuses its first requests as it is told, and counts all that it receives.
		flaky := func(statuses []int, received *int) harness.Options {
			var mu sync.Mutex
			return on(sendFunc(func(_ context.Context, r harness.Request) harness.Reply {
				mu.Lock()
				defer mu.Unlock()
				if *received++; *received <= len(statuses) && statuses[*received-1] != 0 {
					return fakes.Status(statuses[*received-1])
				}
				return whim(seed, r)
			})).With(c.Experiment)
		}
		unbroken, steps := newDir(), 0
		g.Expect(harness.Run(context.Background(), c.Experiment, unbroken, flaky(nil, &steps))).To(HaveField("Stop", evidence.StopCompleted))
		wantDone, wantSaid, _ := course(g, unbroken)

		dir, spent, stops := newDir(), 0, rapid.IntRange(1, 3).Draw(t, "stops")
		if rapid.IntRange(0, 4).Draw(t, "tight") == 0 {
			c.Design.Protocol.Budget = max(len(wantDone), steps-rapid.IntRange(0, 3).Draw(t, "short by"))
		}
		for segment := range stops + 1 {
			var statuses []int
			if segment < stops {
				statuses = rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 0, 429, 401}), 0, 10).Draw(t, "statuses")
			}
			received := 0
			summary, err := harness.Resume(context.Background(), dir, flaky(statuses, &received))
			if segment == 0 {
				summary, err = harness.Run(context.Background(), c.Experiment, dir, flaky(statuses, &received))
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(c.open.Load()).To(BeZero(), "environments left open")
			result := audit.Folder(dir, audit.Options{})
			g.Expect(result).To(And(HaveField("Problems", BeEmpty()), HaveField("Stop", summary.Stop), HaveField("Attempts", spent+received)))
			g.Expect(result.Responses + result.Failed + result.Unknown + result.NotRun).To(Equal(result.Planned))
			if received > 0 && segment < stops && rapid.Bool().Draw(t, "crash") {
				new(witness).crash(t, g, dir)
			}
			spent = audit.Folder(dir, audit.Options{}).Attempts
		}

		done, said, answered := course(g, dir)
		if budget := c.Design.Protocol.Budget; budget > 0 && audit.Folder(dir, audit.Options{}).Stop == evidence.StopBudget {
			g.Expect(spent).To(Equal(budget))
			return
		}
		g.Expect(done).To(Equal(wantDone))
		g.Expect(said).To(Equal(wantSaid))
		g.Expect(answered).To(Equal(steps), "no reply on record is paid for again")
	})
})
