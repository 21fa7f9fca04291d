package fakes_test

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

func oneFact(length, repeats int) harness.Experiment {
	return position.New(position.Config{Facts: make([]position.Fact, 1), Lengths: []int{length}, Repeats: repeats, Protocol: harness.Protocol{Pause: new(harness.Duration)}})
}

func run(exp harness.Experiment, opts harness.Options) audit.Result {
	GinkgoHelper()
	dir := filepath.Join(GinkgoT().TempDir(), "run")
	Expect(harness.Run(context.Background(), exp, dir, opts)).Error().NotTo(HaveOccurred())
	result := audit.Folder(dir, audit.Options{})
	Expect(result.Problems).To(BeEmpty())
	return result
}

var _ = It("fails a request that the script does not expect", func() {
	Expect(fakes.Script().Send(context.Background(), harness.Request{})).To(HaveField("Error", ContainSubstring("request 1 was not expected")))
})

var _ = It("has a live run flagged when the loopback server answered it", func() {
	server := fakes.NewServer(fakes.Script(fakes.Status(503)).Then(fakes.Simulated()))
	defer server.Close()
	client, err := transport.New(harness.Target{BaseURL: server.URL, Model: "a-real-sounding-name"}, "")
	Expect(err).NotTo(HaveOccurred())
	result := run(oneFact(4, 1), harness.Options{Transports: harness.Use(client)})
	Expect(result).To(And(HaveField("Kind", evidence.KindLive), HaveField("Failed", 1), HaveField("Warnings", ContainElement(HavePrefix("simulated_model")))))
	Expect(result.Outcomes).To(Equal(map[evidence.Outcome]int{evidence.Correct: 2, evidence.CorrectAbstention: 1}))
	Expect(server.Received()).To(Equal(4))
})

var _ = Describe("a replay", func() {
	var source audit.Result
	var opts harness.Options
	BeforeEach(func() {
		calls := 0
		tiring := harness.Func("tiring", func(context.Context, harness.Request) (string, error) {
			if calls++; calls > 4 {
				return "UNKNOWN", nil
			}
			return "QX-7319", nil
		})
		source = run(oneFact(4, 2), harness.Options{Transports: harness.Use(tiring), Deviations: harness.Deviations{MaxTokens: 9}})
		var err error
		opts, err = fakes.Replay(source.Dir)
		Expect(err).NotTo(HaveOccurred())
	})

	It("gives identical requests their own responses, is simulated, and names its source", func() {
		result := run(oneFact(4, 2), opts)
		Expect(result.Outcomes).To(Equal(source.Outcomes))
		Expect(result.Kind).To(Equal(evidence.KindSimulated))
		Expect(result.Warnings).To(ContainElement(And(HavePrefix("replay"), HaveSuffix(source.Seals[0]))))
	})

	It("scores the recorded replies by a changed scorer", func() {
		exp := oneFact(4, 2)
		blocks := exp.Blocks
		exp.Blocks = func(yield func(harness.Block, error) bool) {
			for block, err := range blocks {
				for i := range block.Jobs {
					block.Jobs[i].Score = harness.Scoring{Kind: evidence.ScoreContains, Expected: "7319"}
				}
				yield(block, err)
			}
		}
		Expect(run(exp, opts).Outcomes).To(Equal(map[evidence.Outcome]int{evidence.Correct: 4, evidence.Incorrect: 4}))
	})

	It("invents nothing for a changed prompt", func() {
		Expect(run(oneFact(6, 2), opts)).To(And(HaveField("Stop", evidence.StopFailures), HaveField("Responses", 0)))
	})
})
