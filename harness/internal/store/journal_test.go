package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "store")
}

// nextSegment opens one in a copy of a stored run.
func nextSegment() (*Journal, string) {
	GinkgoT().Setenv("XDG_CACHE_HOME", GinkgoT().TempDir())
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS("../../../evidence/runs/format-1/simulated"))).To(Succeed())
	folder, err := evidence.Open(dir)
	Expect(err).NotTo(HaveOccurred())
	journal, err := OpenJournal(folder)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(journal.Close)
	return journal, dir
}

var _ = DescribeTable("a disk that fails while a segment is sealed is not taken for a moved folder", func(failing int, name string, wantSealed bool) {
	journal, dir := nextSegment()
	sound, calls := syncDir, 0
	DeferCleanup(func() { syncDir = sound })
	syncDir = func(dir *os.File, err error) error {
		err = sound(dir, err)
		if calls++; calls == failing {
			return syscall.EIO
		}
		return err
	}
	sealed, err := journal.Seal()
	Expect(err).To(And(MatchError(syscall.EIO), Not(MatchError(ErrMoved))))
	Expect(sealed).To(Equal(wantSealed))
	Expect(filepath.Join(dir, stem(journal.Segment)+name)).To(BeARegularFile())
}, Entry("before its rename", 1, ".open.jsonl", false), Entry("after it", 2, ".jsonl", true))
