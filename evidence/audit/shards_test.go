package audit_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("the audit of shards", func() {
	shard := func(index int) string {
		dir := filepath.Join(GinkgoT().TempDir(), "run")
		must(harness.Run(context.Background(), small(harness.Protocol{Pause: new(harness.Duration), RPM: 100}), dir,
			harness.Options{Transports: harness.Use(fakes.Simulated()), Clock: fakes.NewClock(), Shard: harness.Shard{Index: index, Of: 2}}))
		return dir
	}

	DescribeTable("rejects a shard", rejects(func() string { return shard(1) }),
		Entry("that ran another's cases", func(f *forgery) { f.setup.Shard.Index = 2 }, "block 1 is not due"),
		Entry("that claims to be whole", func(f *forgery) { f.setup.Shard, f.setup.Share = evidence.Shard{}, evidence.Share{} }, "jobs were left"),
		Entry("that spent more than its share", func(f *forgery) { f.setup.Share.Budget = 1 }, "over the budget of 1"),
		Entry("that ran faster than its share", func(f *forgery) { f.setup.Share.RPM = 1 }, "than the rpm of 1"),
		Entry("whose share lifts a limit", func(f *forgery) { f.setup.Share.RPM = 0 }, "a share lacks the design's rpm"),
		Entry("with a pause", func(f *forgery) { f.setup.Deviations.Pause = new(harness.Duration(1)) }, "cannot be sharded"),
	)

	// forged merges two honest shards, and then puts others in their place, with every hash made to fit.
	forged := func(listed bool, others ...string) string {
		dir := filepath.Join(GinkgoT().TempDir(), "merged")
		must(harness.Merge(dir, shard(1), shard(2)))
		manifest := must(evidence.Open(dir)).Manifest
		var files []evidence.File
		for i, other := range others {
			within := filepath.Join(dir, "shards", fmt.Sprint(i+1))
			Expect(os.RemoveAll(within)).To(Succeed())
			Expect(os.CopyFS(within, os.DirFS(other))).To(Succeed())
		}
		for _, file := range manifest.Files {
			if data := must(os.ReadFile(filepath.Join(dir, file.Name))); listed || file.Name != "shards/2/journal-0001.jsonl" {
				files = append(files, evidence.File{Name: file.Name, SHA256: hashOf(data), Bytes: int64(len(data))})
			}
		}
		manifest.Files = files
		data := must(json.Marshal(manifest))
		Expect(os.WriteFile(filepath.Join(dir, "manifest.json"), data, 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "manifest.sha256"), []byte(hashOf(data)+"  manifest.json\n"), 0o600)).To(Succeed())
		return dir
	}

	It("rejects a merged run with a shard twice, a greedy one, or a journal that its manifest does not hold", func() {
		Expect(problemsOf(forged(true, shard(1), shard(2)))).To(BeEmpty())
		Expect(problemsOf(forged(true, shard(1), shard(1)))).To(ContainSubstring("shard 2: it is not shard 2/2"))
		greedy := takeApart(shard(1))
		greedy.setup.Share.RPM = 100
		Expect(problemsOf(forged(true, greedy.assemble()))).To(ContainSubstring("rpm, or the shares pass it"))
		Expect(problemsOf(forged(false))).To(ContainSubstring("does not list shards/2/journal-0001.jsonl"))
	})
})
