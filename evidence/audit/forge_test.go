package audit_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
)

// A forgery is a one-segment run, taken apart so that a spec can change it and put it together
// again with every hash recomputed.
type forgery struct {
	manifest evidence.Manifest
	setup    evidence.Setup
	cases    []evidence.Case
	blocks   []evidence.Block
	records  []evidence.Record
	// sloppy leaves the end record as it was.
	sloppy bool
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func takeApart(dir string) *forgery {
	folder := must(evidence.Open(dir))
	f := &forgery{manifest: folder.Manifest, setup: folder.Setup}
	for c, err := range folder.Cases() {
		f.cases = append(f.cases, must(c, err).Case)
	}
	for block, err := range folder.Blocks() {
		f.blocks = append(f.blocks, must(block, err))
	}
	for entry, err := range folder.Entries(must(folder.Segments())[0]) {
		f.records = append(f.records, must(entry, err).Record)
	}
	return f
}

// attempt and result return the records of attempt n.
func (f *forgery) attempt(n int) *evidence.Record {
	return f.find(func(r evidence.Record) bool { return r.Attempt != nil && r.Attempt.N == n })
}

func (f *forgery) result(n int) *evidence.Result {
	return f.find(func(r evidence.Record) bool { return r.Result != nil && r.Result.N == n }).Result
}

// done returns the record that ends the job of attempt n.
func (f *forgery) done(n int) *evidence.Done {
	a := f.attempt(n).Attempt
	return f.find(func(r evidence.Record) bool { return r.Done != nil && r.Done.Block == a.Block && r.Done.Job == a.Job }).Done
}

func (f *forgery) find(match func(evidence.Record) bool) *evidence.Record {
	for i := range f.records {
		if match(f.records[i]) {
			return &f.records[i]
		}
	}
	Fail("there is no such record")
	return nil
}

func (f *forgery) end() *evidence.End { return f.records[len(f.records)-1].End }

// endAfter cuts the journal before attempt n+1, and gives a reason.
func (f *forgery) endAfter(n int, stop evidence.Stop) {
	at := slices.IndexFunc(f.records, func(r evidence.Record) bool { return r.Attempt != nil && r.Attempt.N == n+1 })
	f.records = append(f.records[:at], evidence.Record{At: f.records[at-1].At, End: &evidence.End{Stop: stop}})
}

func lines[T any](values []T) []byte {
	var data []byte
	for _, value := range values {
		data = append(append(data, must(json.Marshal(value, json.Deterministic(true)))...), '\n')
	}
	return data
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (f *forgery) assemble() string {
	dir := GinkgoT().TempDir()
	write := func(name string, data []byte) evidence.File {
		Expect(os.WriteFile(filepath.Join(dir, name), data, 0o644)).To(Succeed())
		return evidence.File{Name: name, SHA256: hashOf(data), Bytes: int64(len(data))}
	}
	m := f.manifest
	m.Files = []evidence.File{write("plan.jsonl", lines(f.blocks)), write("cases.jsonl", lines(f.cases)), write("protocol.json", must(json.Marshal(f.setup)))}
	m.DesignHash = must(f.setup.DesignHash(m.Files[0].SHA256))
	m.PlanHash = must(f.setup.PlanHash(m.DesignHash))
	Expect(m.Write(dir, func(path string, data []byte) error { return os.WriteFile(path, data, 0o644) })).To(Succeed())
	f.records[0].Start.PlanHash = m.PlanHash
	if !f.sloppy {
		f.recount()
	}

	var journal []byte
	head := hashOf(must(os.ReadFile(filepath.Join(dir, "manifest.json"))))
	for _, record := range f.records {
		record.Prev = head
		line := lines([]evidence.Record{record})
		journal, head = append(journal, line...), hashOf(line)
	}
	write("journal-0001.jsonl", journal)
	write("journal-0001.seal", []byte(head+"\n"))
	return dir
}

func (f *forgery) recount() {
	end, replies := evidence.End{Stop: f.end().Stop, Look: f.end().Look}, []byte{}
	for _, record := range f.records {
		if record.Attempt != nil {
			end.Attempts++
		}
		r := record.Result
		if r == nil {
			continue
		}
		if r.Class == evidence.ClassResponse {
			end.Responses++
		}
		if r.Usage.Input != nil {
			end.Input, end.Output, end.Total = end.Input+*r.Usage.Input, end.Output+*r.Usage.Output, end.Total+*r.Usage.Total
		}
		replies = fmt.Appendf(replies, "%d %s %d %s %d:%s %d:%s\n", r.N, r.Class, r.Status, r.Finish, len(r.ServedModel), r.ServedModel, len(r.Text), r.Text)
	}
	end.Replies = hashOf(replies)
	*f.end() = end
}
