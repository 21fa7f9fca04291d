package harness

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"time"

	"github.com/labspec/labspec/evidence"
)

// A tally is what a run's records add up to. Those of earlier segments and those being written go
// through the same add, so a resume counts as an unbroken run would.
type tally struct {
	// jobs counts those that were attempted or skipped, and the episodes that are done.
	jobs, attempts int
	// responses counts the jobs that have one, and reused holds the replies taken from other runs.
	responses int
	reused    map[evidence.ReusedReply]bool
	// rated says that the protocol limits a rate.
	rated bool
	spending
	tokens int64
	last   time.Time
	// inFlight says that the last attempt has no result after it, so nobody knows when it ended.
	inFlight bool
	// segment and replies cover the latest segment alone.
	segment evidence.End
	replies hash.Hash
}

func readTally(folder *evidence.Folder) (t tally, err error) {
	t.rated, t.reused = folder.Setup.Design.Protocol.RPM > 0 || folder.Setup.Design.Protocol.TPM > 0, map[evidence.ReusedReply]bool{}
	segments, err := folder.Segments()
	for _, segment := range segments {
		for entry, err := range folder.Entries(segment) {
			if err != nil {
				return t, err
			}
			if !entry.Torn {
				t.add(entry.Record)
			}
		}
	}
	return t, err
}

func (t *tally) add(record evidence.Record) {
	t.last = record.At
	switch r := record.Result; {
	case record.Start != nil:
		t.segment, t.replies, t.unpriced, t.flying = evidence.End{}, sha256.New(), t.unpriced+len(t.flying), map[int]*use{}
	case record.Skip != nil:
		t.jobs++
	case record.Done != nil && record.Done.Ending != "":
		if t.jobs++; record.Done.Ending.Scored() {
			t.responses++
		}
	case record.Reused != nil:
		if t.reused[record.Reused.From] = true; record.Reused.Attempt.Step == 0 {
			t.jobs, t.responses = t.jobs+1, t.responses+1
		}
	case record.Attempt != nil:
		t.start(record.At, record.Attempt, t.rated)
		t.attempts, t.segment.Attempts, t.inFlight = t.attempts+1, t.segment.Attempts+1, true
		if record.Attempt.Retry == 0 && record.Attempt.Step == 0 {
			t.jobs++
		}
	case r != nil:
		if t.inFlight = false; r.Class == evidence.ClassResponse {
			t.segment.Responses++
		}
		input, output := reported(r.Usage.Input), reported(r.Usage.Output)
		total := max(reported(r.Usage.Total), input+output) // whatever total a server reports
		if t.tokens += total; t.settle(r, total).oneStep && r.Class == evidence.ClassResponse {
			t.responses++
		}
		t.segment.Input, t.segment.Output, t.segment.Total = t.segment.Input+input, t.segment.Output+output, t.segment.Total+total
		fmt.Fprintf(t.replies, "%d %s %d %s %d:%s %d:%s\n", r.N, r.Class, r.Status, r.Finish, len(r.ServedModel), r.ServedModel, len(r.Text), r.Text)
	}
}

func reported(count *int64) int64 {
	if count == nil {
		return 0
	}
	return *count
}
