package harness_test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

var faults = []harness.Reply{
	yes, yes, yes, yes, yes, yes, using(40), using(40), fakes.Say(""),
	fakes.Status(500), fakes.Status(400), fakes.Status(401), fakes.Status(429), retryAfter(429, 1500), retryAfter(503, 999_999),
	{Class: evidence.ClassTransportError}, {Class: evidence.ClassProtocolError, Status: 200, InnerStatus: 429},
	{Class: evidence.ClassResponse, Text: "yes", ServedModel: "another"},
}

func drawExperiment(t *rapid.T) (harness.Experiment, int) {
	blocks, jobs := pairs(rapid.IntRange(1, 6).Draw(t, "blocks")), 0
	for i := range blocks {
		if rapid.Bool().Draw(t, "dependent") {
			blocks[i] = withReader(blocks[i])
		}
		jobs += len(blocks[i].Jobs)
	}
	p := harness.Protocol{
		Budget:      jobs + rapid.IntRange(0, 4).Draw(t, "spare"),
		TokenBudget: rapid.SampledFrom([]int64{0, 0, 1200, 5000}).Draw(t, "tokens"),
		Concurrency: rapid.IntRange(1, 4).Draw(t, "concurrency"),
		MaxFailures: rapid.IntRange(1, 4).Draw(t, "failures"),
	}
	if p.Concurrency == 1 {
		p.Pause = seconds(rapid.IntRange(0, 2).Draw(t, "pause"))
	}
	if perJob := rapid.IntRange(0, 2).Draw(t, "retries"); perJob > 0 {
		failures := rapid.SampledFrom([]string{"429", "5xx", "transport_error", "protocol_error"})
		p.Retries = &harness.Retries{PerJob: perJob, On: rapid.SliceOfN(failures, 1, 4).Draw(t, "on")}
	}
	return experiment(p, blocks), jobs
}

// A witness is the server's side of the story.
type witness struct {
	sync.Mutex
	// received lists, for each job, the hashes of its requests.
	received map[string][]string
	total    int
}

func (w *witness) serve(replies []harness.Reply) sendFunc {
	return func(_ context.Context, r harness.Request) harness.Reply {
		w.Lock()
		defer w.Unlock()
		job, _, _ := strings.Cut(r.Messages[0].Content, "\n")
		hash, _ := r.Hash()
		w.received[job] = append(w.received[job], hash)
		w.total++
		return replies[w.total%len(replies)]
	}
}

// crash turns the last segment into what a kill at some byte would have left. The requests whose
// records are cut off would not have been sent, so the witness forgets them.
func (w *witness) crash(t *rapid.T, g Gomega, dir string) {
	sealed, _ := filepath.Glob(filepath.Join(dir, "journal-????.jsonl"))
	stem := strings.TrimSuffix(sealed[len(sealed)-1], ".jsonl")
	journal, err := os.ReadFile(stem + ".jsonl")
	g.Expect(err).NotTo(HaveOccurred())
	cut := len(journal) * rapid.IntRange(0, 100).Draw(t, "percent") / 100
	whole := bytes.LastIndexByte(journal[:cut], '\n') + 1
	if rapid.Bool().Draw(t, "between records") {
		cut = whole
	}
	g.Expect(os.WriteFile(stem+".open.jsonl", journal[:cut], 0o644)).To(Succeed())
	g.Expect(os.Remove(stem + ".jsonl")).To(Succeed())
	g.Expect(os.Remove(stem + ".seal")).To(Succeed())
	for job, hashes := range w.received {
		if len(hashes) > 0 {
			lost := bytes.Count(journal[whole:], []byte(hashes[0]))
			w.received[job], w.total = hashes[:len(hashes)-lost], w.total-lost
		}
	}
	warnings := strings.Join(audit.Folder(dir, audit.Options{}).Warnings, "\n")
	g.Expect(strings.Contains(warnings, "torn_record: "+filepath.Base(stem))).To(Equal(cut != whole), warnings)
}

// seedRapid makes the property tests repeatable, and a sample without the tag slow. The two flags try other cases.
func seedRapid() {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	}
	if flag.Lookup("rapid.checks").Value.String() == "100" {
		Expect(flag.Set("rapid.checks", slow.Size("10", "100"))).To(Succeed())
	}
}

var _ = It("keeps the budget and agrees with the audit, for any plan, faults, concurrency and crashes", func() {
	seedRapid()
	rapid.Check(GinkgoTB(), func(t *rapid.T) {
		g := NewWithT(t)
		exp, jobs := drawExperiment(t)
		p, dir, w := exp.Design.Protocol, newDir(), &witness{received: map[string][]string{}}
		tries, segments := 1, 0
		if p.Retries != nil {
			tries += p.Retries.PerJob
		}
		for segment := range rapid.IntRange(1, 3).Draw(t, "segments") {
			opts := on(w.serve(rapid.SliceOfN(rapid.SampledFrom(faults), 1, 12).Draw(t, "replies")))
			before := map[string]int{}
			for job, hashes := range w.received {
				before[job] = len(hashes)
			}
			var summary harness.Summary
			var err error
			if segment == 0 {
				summary, err = harness.Run(context.Background(), exp, dir, opts)
			} else {
				summary, err = harness.Resume(context.Background(), dir, opts)
			}
			g.Expect(err).NotTo(HaveOccurred())
			result := audit.Folder(dir, audit.Options{})
			g.Expect(result.Problems).To(BeEmpty())
			g.Expect(result).To(And(HaveField("Stop", summary.Stop), HaveField("NotRun", summary.NotRun)))
			g.Expect(result.Attempts).To(BeNumerically("<=", p.Budget))
			for job, hashes := range w.received {
				g.Expect(len(hashes)).To(BeNumerically("<=", tries), job)
				g.Expect(before[job]).To(BeElementOf(0, len(hashes)), "%s was sent again by a resume", job)
			}

			if len(result.Seals) > segments && rapid.Bool().Draw(t, "crash") {
				w.crash(t, g, dir)
				result = audit.Folder(dir, audit.Options{})
				g.Expect(result).To(And(HaveField("Problems", BeEmpty()), HaveField("Stop", evidence.StopUnfinished)))
			}
			segments = len(result.Seals)
			g.Expect(result.Attempts).To(Equal(w.total))
			g.Expect(result.Responses + result.Failed + result.Unknown + result.Skipped + result.NotRun).To(Equal(jobs))
		}
	})
})
