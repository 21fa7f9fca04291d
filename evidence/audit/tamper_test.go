package audit_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
	"github.com/labspec/labspec/tools/slow"
)

// small has two blocks, and the usual pause of 20 seconds.
func small(protocol harness.Protocol) harness.Experiment {
	return position.New(position.Config{Facts: make([]position.Fact, 2), Lengths: []int{2}, Protocol: protocol})
}

func problemsOf(dir string) string {
	return strings.Join(audit.Folder(dir, audit.Options{}).Problems, "\n")
}

func rejects(source func() string) func(change func(*forgery), message string) {
	return func(change func(*forgery), message string) {
		dir := source()
		Expect(problemsOf(takeApart(dir).assemble())).To(BeEmpty(), "the forgery without its change")
		f := takeApart(dir)
		change(f)
		Expect(problemsOf(f.assemble())).To(ContainSubstring(message))
	}
}

// fail turns the response to attempt n into a failure, which has no score.
func (f *forgery) fail(n, status int) {
	done := f.done(n)
	f.records = slices.DeleteFunc(f.records, func(r evidence.Record) bool { return r.Done == done })
	*f.result(n) = evidence.Result{N: n, Reply: fakes.Status(status)}
}

var _ = Describe("with every hash recomputed, the audit still rejects", func() {
	DescribeTable("in a plain run", rejects(func() string { return spec.Simulate(small(harness.Protocol{}), fakes.Simulated()) }),
		Entry("a changed model", func(f *forgery) {
			f.setup.Targets["subject"] = evidence.Target{API: evidence.APISimulated, Model: "better"}
		}, "the request hash is"),
		Entry("a changed served model", func(f *forgery) { f.result(3).ServedModel = "better" }, `the served model is "better"`),
		Entry("a served model changed throughout", func(f *forgery) {
			for n := range 8 {
				f.result(n+1).ServedModel, f.sloppy = "better", true
			}
		}, "the replies hash to"),
		Entry("a changed score", func(f *forgery) { f.done(2).Marks[0].Outcome, *f.done(2).Marks[0].Value = "incorrect", 0 },
			`job middle: the recorded score is 0 incorrect, and the text "QX-7319" scores 1 correct`),
		Entry("a score given to another job", func(f *forgery) { f.done(2).Marks[0].Job = "end" }, "it has the scores"),
		Entry("a reply that is never scored", func(f *forgery) { f.records = slices.Delete(f.records, 3, 4) },
			"the job is middle, want beginning"),
		Entry("scoring rules from the future", func(f *forgery) { f.manifest.Rules++ }, "upgrade labspec"),
		Entry("a changed text", func(f *forgery) { f.result(1).Text = "QX-7318" }, "scores 0 incorrect"),
		Entry("a text changed to one with the same score", func(f *forgery) { f.result(1).Text, f.sloppy = "QX-7319 ", true }, "the replies hash to"),
		Entry("a negative count", func(f *forgery) { f.result(1).Usage.Cached = new(int64(-1)) }, "-1 is not a token count"),
		Entry("changed usage", func(f *forgery) { *f.result(1).Usage.Input, f.sloppy = 1, true }, "the records add up to"),
		Entry("a changed request hash", func(f *forgery) { f.attempt(2).Attempt.RequestHash = f.attempt(1).Attempt.RequestHash }, "the request hash is"),
		Entry("a changed prompt", func(f *forgery) { f.blocks[0].Jobs[0].Messages[0].Content += " Try hard." }, "the request hash is"),
		Entry("a changed temperature", func(f *forgery) { f.setup.Deviations.Temperature = &evidence.Temperature{Value: 1} }, "the request hash is"),
		Entry("a time that shortens a pause", func(f *forgery) { f.attempt(3).At = f.attempt(3).At.Add(-time.Millisecond) }, "starts 19.999s after the one before, want at least 20s"),
		Entry("a time that runs backwards", func(f *forgery) { f.attempt(3).At = f.attempt(1).At }, "before the previous record's"),
		Entry("a kind changed in the manifest", func(f *forgery) { f.manifest.Kind = evidence.KindLive }, "of a simulated run"),
		Entry("a kind changed in the journal too", func(f *forgery) { f.manifest.Kind, f.records[0].Start.Kind = evidence.KindLive, evidence.KindLive }, "the subject's target is simulated"),
		Entry("a run called prepared", func(f *forgery) { f.manifest.Kind = evidence.KindPrepared }, "the folder has a journal"),
		Entry("a changed expected answer", func(f *forgery) { f.cases[0].Expected = "AA-0000" }, "cases.jsonl has"),
		Entry("a case that no block has", func(f *forgery) { f.cases = append(f.cases, evidence.Case{ID: "F9"}) }, "goes on after the last case"),
		Entry("a false claim of a line", func(f *forgery) { f.blocks[0].Claims[3].Line = 2 }, "block 1 (F1, 2 lines), condition middle: QX-7319 is on line 1, want line 2"),
		Entry("a false claim of a count", func(f *forgery) { f.blocks[0].Claims[1].Count = 2 }, "occurs 1 times, want 2"),
		Entry("a false claim of the same lines", func(f *forgery) { f.blocks[0].Claims[0].Conditions[2] = "absent" }, "its lines are not those of beginning"),
		Entry("a block without one of its conditions", func(f *forgery) { f.blocks[1].Jobs = f.blocks[1].Jobs[:3] }, "it has 0 jobs, want 1"),
		Entry("an empty plan", func(f *forgery) { f.blocks, f.cases = nil, nil; f.endAfter(0, evidence.StopCompleted) }, "the plan has no jobs"),
		Entry("jobs out of order", func(f *forgery) { f.attempt(1).Attempt.Job = "middle" }, "the job is middle, want beginning"),
		Entry("a block ahead of its turn", func(f *forgery) { f.attempt(2).Attempt.Block = 2 }, "block 2 is not due"),
		Entry("a result without an attempt", func(f *forgery) { f.records = slices.Delete(f.records, 1, 2) }, "not in flight"),
		Entry("a request after a 429", func(f *forgery) { f.fail(3, 429) }, "attempt 4 was sent after the run should have stopped as rate_limited"),
		Entry("a request after two failures", func(f *forgery) { f.fail(3, 500); f.fail(4, 500) }, "should have stopped as failures"),
		Entry("a request over the budget", func(f *forgery) { f.setup.Design.Protocol.Budget = 7 }, "attempt 8 is over the budget"),
		Entry("a token budget that nothing was set aside for", func(f *forgery) { f.setup.Design.Protocol.TokenBudget = 10 }, "has a reserve under"),
		Entry("a 401 passed off as an interrupt", func(f *forgery) { f.fail(3, 401); f.endAfter(3, evidence.StopInterrupted) }, "the failures call for unauthorized"),
		Entry("a short run called completed", func(f *forgery) { f.endAfter(4, evidence.StopCompleted) }, "jobs were left"),
		Entry("a rate limit that never came", func(f *forgery) { f.endAfter(4, evidence.StopRateLimited) }, "no failure calls for it"),
		Entry("a budget that was not spent", func(f *forgery) { f.endAfter(4, evidence.StopBudget) }, "only 4 requests"),
		Entry("a deadline that was not set", func(f *forgery) { f.endAfter(4, evidence.StopDeadline) }, "had no deadline"),
	)

	DescribeTable("in a run with a retry", rejects(func() string {
		throttled := fakes.Status(429)
		throttled.RetryAfterMS = new(int64(45_000))
		return spec.Simulate(small(harness.Protocol{Retries: &harness.Retries{On: []string{"429"}, PerJob: 1}}), fakes.Script(throttled).Then(fakes.Simulated()))
	}),
		Entry("a retry before Retry-After was over", func(f *forgery) { f.attempt(2).At = f.attempt(2).At.Add(-time.Second) }, "Retry-After"),
		Entry("a retry that the protocol does not allow", func(f *forgery) { f.setup.Design.Protocol.Retries.On = []string{"5xx"} }, "should have stopped"),
		Entry("a retry of a response", func(f *forgery) {
			*f.result(1) = evidence.Result{N: 1, Reply: f.result(2).Reply}
		}, "it was sent although it has its response"),
	)

	DescribeTable("in a judged run", rejects(func() string { return spec.Simulate(blindab.New(blindab.Config{}), fakes.Simulated()) }),
		Entry("an output that is not the one judged", func(f *forgery) { f.result(1).Text += " Also good." }, "the request hash is"),
		Entry("an output that fails its checks", func(f *forgery) { f.result(1).Text += "\x1b[0m" }, "want escape_sequence"),
		Entry("a changed rating", func(f *forgery) { f.done(3).Marks[0].Dimensions[0] += 0.5 }, "the recorded score is"),
		Entry("a swapped blind mapping", func(f *forgery) {
			job := f.blocks[0].Jobs[2]
			parts := job.Messages[len(job.Messages)-1].Parts
			for i, part := range parts {
				parts[i].Label = map[string]string{"X": "Y", "Y": "X"}[part.Label]
			}
		}, "the request hash is"),
		Entry("a judge skipped without cause", func(f *forgery) {
			*f.attempt(3) = evidence.Record{At: f.attempt(3).At, Skip: &evidence.Skip{Block: 1, Job: f.blocks[0].Jobs[2].Name, Needs: "baseline"}}
		}, "it was skipped for want of"),
	)
})

var _ = Describe("a sealed run of two segments", func() {
	var dir string
	var names []string
	BeforeEach(func() {
		dir = spec.Simulate(small(harness.Protocol{}), fakes.Script(fakes.Say("UNKNOWN"), fakes.Status(429)))
		must(harness.Resume(context.Background(), dir, harness.Options{Transports: harness.Use(fakes.Simulated()), Clock: fakes.NewClock()}))
		Expect(dir).To(spec.PassAudit())
		names = must(filepath.Glob(filepath.Join(dir, "*")))
		Expect(names).To(HaveLen(9))
	})
	// damage audits the folder with one file replaced, and then restores it.
	damage := func(path string, edits func(data []byte, try func([]byte))) {
		original := must(os.ReadFile(path))
		edits(original, func(data []byte) {
			GinkgoHelper()
			Expect(os.WriteFile(path, data, 0o644)).To(Succeed())
			Expect(problemsOf(dir)).NotTo(BeEmpty(), "%s, as:\n%s", filepath.Base(path), data)
		})
		Expect(os.WriteFile(path, original, 0o644)).To(Succeed())
	}

	It("fails with a byte changed anywhere, or any file cut short or emptied", func() {
		for _, path := range names {
			damage(path, func(data []byte, try func([]byte)) {
				for at := len(data) - 1; at >= 0; at -= 1 + len(data)/slow.Size(8, 40) {
					try(slices.Concat(data[:at], []byte{data[at] ^ 1}, data[at+1:]))
				}
				try(data[:len(data)-1])
				try(append(slices.Clone(data), ' '))
				try(nil)
			})
		}
	})

	It("fails with any record dropped, repeated or swapped with the next", func() {
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*.jsonl"))) {
			damage(path, func(data []byte, try func([]byte)) {
				records := slices.Collect(bytes.Lines(data))
				for i := range records {
					try(bytes.Join(slices.Concat(records[:i], records[i+1:]), nil))
					try(bytes.Join(slices.Concat(records[:i+1], records[i:]), nil))
					if i > 0 {
						try(bytes.Join(slices.Concat(records[:i-1], [][]byte{records[i], records[i-1]}, records[i+1:]), nil))
					}
				}
			})
		}
	})

	It("fails with any file missing, and names it", func() {
		for _, path := range names {
			Expect(os.Rename(path, path+"~")).To(Succeed())
			Expect(problemsOf(dir)).To(ContainSubstring(filepath.Base(path) + ": file does not exist"))
			Expect(os.Rename(path+"~", path)).To(Succeed())
		}
	})

	It("passes with its tail cut off together with the seal, until the published seal is given", func() {
		seal := audit.Folder(dir, audit.Options{}).Seals[1]
		Expect(audit.Folder(dir, audit.Options{Seal: seal}).Problems).To(BeEmpty())
		Expect(os.Remove(filepath.Join(dir, "journal-0002.jsonl"))).To(Succeed())
		Expect(os.Remove(filepath.Join(dir, "journal-0002.seal"))).To(Succeed())
		Expect(dir).To(spec.PassAudit())
		Expect(audit.Folder(dir, audit.Options{Seal: seal}).Problems).To(ConsistOf(ContainSubstring("is not among the folder's")))
	})

	It("passes when a kill came between its seal and its final name", func() {
		Expect(os.Rename(filepath.Join(dir, "journal-0002.jsonl"), filepath.Join(dir, "journal-0002.open.jsonl"))).To(Succeed())
		Expect(dir).To(spec.HaveStopped(evidence.StopCompleted))
	})

	It("says what a Windows checkout did to it", func() {
		for _, path := range names {
			Expect(os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\n"), []byte("\r\n")), 0o644)).To(Succeed())
		}
		Expect(problemsOf(dir)).To(HavePrefix("the files have CRLF line ends"))
	})

	It("is told apart from another prepared design", func() {
		prepare := func(exp harness.Experiment) audit.Options {
			prepared := filepath.Join(GinkgoT().TempDir(), "prepared")
			must(harness.Prepare(context.Background(), exp, prepared))
			return audit.Options{Against: prepared}
		}
		Expect(audit.Folder(dir, prepare(small(harness.Protocol{}))).Problems).To(BeEmpty())
		Expect(audit.Folder(dir, prepare(small(harness.Protocol{MaxFailures: 3}))).Problems).To(ConsistOf(HaveSuffix(`(-prepared +this) - "max_failures": 3  + "max_failures": 2`)))
		Expect(audit.Folder(dir, prepare(position.New(position.Config{}))).Problems).To(ConsistOf(ContainSubstring("! first in block 1 (F1, 2 lines), job ")))
	})
})

var _ = Describe("an analysis folder", func() {
	var dir, input string
	BeforeEach(func() {
		parent := GinkgoT().TempDir()
		dir, input = filepath.Join(parent, "out"), filepath.Join(parent, "results.json")
		Expect(os.Mkdir(dir, 0o755)).To(Succeed())
		Expect(os.WriteFile(input, []byte("in"), 0o644)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "table.csv"), []byte("out"), 0o644)).To(Succeed())
		from := evidence.Derivation{Inputs: []evidence.File{{Name: "../results.json", SHA256: hashOf([]byte("in")), Bytes: 2}}}
		Expect(evidence.WriteAnalysis(dir, "drift", from, []evidence.File{{Name: "table.csv", SHA256: hashOf([]byte("out")), Bytes: 3}})).To(Succeed())
		Expect(dir).To(spec.PassAudit())
	})

	It("fails with a changed input or output", func() {
		Expect(os.WriteFile(input, []byte("IN"), 0o644)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "table.csv"), []byte("OUT"), 0o644)).To(Succeed())
		Expect(problemsOf(dir)).To(And(ContainSubstring("table.csv has changed"), ContainSubstring("the input ../results.json has changed")))
	})

	It("warns of an input that has gone", func() {
		Expect(os.Remove(input)).To(Succeed())
		Expect(audit.Folder(dir, audit.Options{})).To(And(HaveField("OK", true), HaveField("Warnings", ConsistOf(HavePrefix("input_missing")))))
	})
})
