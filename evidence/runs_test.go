package evidence_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
)

var _ = Describe("the committed evidence", func() {
	It("all passes the audit and can be reported, and format 1 has a folder of every kind", func() {
		kinds := map[evidence.Kind]bool{}
		Expect(filepath.WalkDir("runs", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "shards" {
				return fs.SkipDir // the merged run's audit covers them
			}
			if err != nil || entry.Name() != "manifest.json" {
				return err
			}
			dir := filepath.Dir(path)
			result := audit.Folder(dir, audit.Options{})
			Expect(result.Problems).To(BeEmpty(), dir)
			if result.Kind != evidence.KindAnalysis {
				Expect(report.Write(io.Discard, dir, report.HTML)).To(Succeed(), dir)
			}
			if filepath.Base(filepath.Dir(dir)) == "format-1" {
				kinds[result.Kind] = true
			}
			return nil
		})).To(Succeed())
		Expect(kinds).To(HaveLen(4))
	})

	It("is read whole", func() {
		Expect(audit.Folder("runs/format-1/simulated", audit.Options{})).To(And(
			HaveField("Attempts", 11), HaveField("Retries", 1), HaveField("Failed", 1), HaveField("Skipped", 2), HaveField("Seals", HaveLen(2)),
			HaveField("Outcomes", map[evidence.Outcome]int{evidence.PassedChecks: 5, evidence.FailedCheck: 1, evidence.Rated: 3})))
		Expect(audit.Folder("runs/format-1/live", audit.Options{})).To(And(
			HaveField("Usage", audit.Usage{Input: 898, Output: 2101, Total: 2999, Responses: 24}), HaveField("Outcomes", HaveKeyWithValue(evidence.Incorrect, 24))))
	})

	DescribeTable("of format 2 is read whole", func(name string, want ...OmegaMatcher) {
		Expect(audit.Folder("runs/format-2/"+name, audit.Options{})).To(And(want...))
	},
		Entry(nil, "scores", HaveField("Attempts", 8), HaveField("Cost", HaveValue(BeNumerically(">", 0)))),
		Entry(nil, "reuse", HaveField("Attempts", 4), HaveField("Reused", 8), HaveField("Warnings", Not(ContainElement(HavePrefix("source_missing"))))),
		Entry(nil, "episodes", HaveField("Attempts", 35), HaveField("Endings", map[evidence.Ending]int{evidence.EndingFinished: 4, evidence.EndingOverflow: 1})),
		Entry(nil, "program", HaveField("Attempts", 2), HaveField("Responses", 2)),
		Entry(nil, "better", HaveField("Outcomes", HaveKeyWithValue(evidence.Rated, 2))),
		Entry(nil, "looks", HaveField("Stop", evidence.StopDecided), HaveField("Blocks", audit.Blocks{Complete: 8, NotStarted: 4, Spared: 4})),
		Entry(nil, "shard", HaveField("Shard", evidence.Shard{Index: 1, Of: 2}), HaveField("Planned", 4)),
		Entry(nil, "merged", HaveField("Planned", 6), HaveField("Segments", HaveLen(2))),
	)
})

// The run has two segments, a retry, a skip and a judge.
func FuzzFolder(f *testing.F) { fuzzOneFile(f, "runs/format-1/simulated") }

func FuzzEpisodes(f *testing.F) { fuzzOneFile(f, "runs/2026-12-25-window-e3102256aa67") }

func FuzzLooks(f *testing.F) { fuzzOneFile(f, "runs/format-2/looks") }

// fuzzOneFile replaces one file of the run in source.
func fuzzOneFile(f *testing.F, source string) {
	entries, err := os.ReadDir(source)
	if err != nil {
		f.Fatal(err)
	}
	originals := make([][]byte, len(entries))
	for i, entry := range entries {
		if originals[i], err = os.ReadFile(filepath.Join(source, entry.Name())); err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), originals[i])
		f.Add(uint8(i), originals[i][:len(originals[i])/2])
		f.Add(uint8(i), []byte("null\n{}\n"))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		dir, i := t.TempDir(), int(which)%len(entries)
		if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, entries[i].Name()), data, 0o644); err != nil {
			t.Fatal(err)
		}
		if folder, err := evidence.Open(dir); err == nil {
			for _, err := range folder.BlockRuns() {
				if err != nil {
					break
				}
			}
		}
		if got, want := audit.Folder(dir, audit.Options{}), string(data) == string(originals[i]); got.OK != want {
			t.Errorf("with %s replaced, the audit's OK is %v, want %v: %v", entries[i].Name(), got.OK, want, got.Problems)
		}
	})
}
