package store

import (
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
)

var _ = It("gives back the disk blocks that a sealed segment did not need", func() {
	journal, dir := nextSegment()
	journal.Append(evidence.Record{Start: &evidence.Start{Segment: journal.Segment}})
	Expect(journal.Seal()).To(BeTrue())
	info, err := os.Stat(filepath.Join(dir, stem(journal.Segment)+".jsonl"))
	Expect(err).NotTo(HaveOccurred())
	Expect(info.Size()).To(And(BeNumerically(">", 0), Equal(journal.written)))
	Expect(512 * info.Sys().(*syscall.Stat_t).Blocks).To(BeNumerically("<", reservedAhead))
})
