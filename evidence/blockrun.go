package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// A BlockRun is a block with what became of each of its jobs.
type BlockRun struct {
	// Number counts from 1.
	Number int
	Block  Block
	// Jobs is parallel to Block.Jobs.
	Jobs []JobRun
}

// A JobRun is what became of a job. With no attempts and no skip, the job was not run.
type JobRun struct {
	Attempts     []*AttemptRun
	Skip         *Skip
	Observations []*Observation
	Done         *Done
}

// Response returns the job's response, or nil if it has none. That of an episode is its answer, once it
// has an ending that is scored, and has no usage: see its Attempts.
func (j JobRun) Response() *Result {
	if j.Done != nil && j.Done.Ending.Scored() {
		return &Result{Reply: Reply{Class: ClassResponse, Text: j.Done.Text}, Score: Score{Finding: j.Done.Finding}}
	}
	if len(j.Attempts) == 0 || j.Attempts[0].Step > 0 {
		return nil
	}
	if result := j.Attempts[len(j.Attempts)-1].Result; result != nil && result.Class == ClassResponse {
		return result
	}
	return nil
}

// Mark returns a job's score of this name, whether it is its own or a judge's. A score that was never
// made is the zero Mark, and so missing.
func (b BlockRun) Mark(job int, name string) Mark {
	for i, other := range b.Block.Jobs {
		if done := b.Jobs[i].Done; done != nil && cmp.Or(other.Judges, other.Name) == b.Block.Jobs[job].Name {
			if mark, scored := done.Scores[name]; scored {
				return mark
			}
		}
	}
	return Mark{}
}

// An AttemptRun is an attempt joined with its result.
type AttemptRun struct {
	Attempt
	// From is set if the reply was reused, and so nothing was sent.
	From    *Origin
	Segment int
	Started time.Time
	// Ended and Result are zero for an unknown attempt.
	Ended  time.Time
	Result *Result
}

// BlockRuns streams the plan joined with the journal, and stops after an error. It holds one block's
// prompts and replies at a time. The blocks after a look that stopped the run are left out, since they are no
// gaps. Audit the folder first.
func (f *Folder) BlockRuns() iter.Seq2[BlockRun, error] {
	return func(yield func(BlockRun, error) bool) {
		index, err := f.indexJournal()
		defer index.close()
		if err != nil {
			yield(BlockRun{}, err)
			return
		}
		number, looks := 0, f.Setup.Design.Analysis.Looks
		for block, err := range f.Blocks() {
			number++
			run := BlockRun{Number: number, Block: block, Jobs: make([]JobRun, len(block.Jobs))}
			if err == nil {
				err = index.join(run)
			}
			if !yield(run, err) || err != nil || index.look > 0 && index.look <= len(looks) && number == looks[index.look-1].Blocks {
				return
			}
		}
	}
}

// A journalIndex says where each block's records are. Blocks run side by side and across segments,
// so reading the journal in order would mean holding replies until their block is due.
type journalIndex struct {
	segments []Segment
	files    []fs.File
	// spans are those not yet joined, by block and then in the journal's order.
	spans []span
	// look is the one at which the run stopped, or 0.
	look int
}

// A span is one or more lines of a segment, all about one block.
type span struct {
	block, segment int
	start, end     int64
}

func (f *Folder) indexJournal() (index *journalIndex, err error) {
	index = &journalIndex{}
	if index.segments, err = f.Segments(); err != nil {
		return index, err
	}
	for _, segment := range index.segments {
		file, err := f.Open(segment.Name)
		if err != nil {
			return index, err
		}
		index.files = append(index.files, file)
		if err := index.scan(segment, f.lines(segment.Name)); err != nil {
			return index, err
		}
	}
	slices.SortStableFunc(index.spans, func(a, b span) int { return cmp.Compare(a.block, b.block) })
	return index, nil
}

func (x *journalIndex) scan(segment Segment, lines iter.Seq2[[]byte, error]) error {
	type reference struct {
		N     int `json:"n"`
		Block int `json:"block"`
	}
	blockOf, number, end := map[int]int{}, 0, int64(0)
	for line, err := range lines {
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			return err // a torn line is no record
		}
		var record struct {
			Attempt reference `json:"attempt"`
			Result  reference `json:"result"`
			Reused  struct {
				Attempt reference `json:"attempt"`
			} `json:"reused"`
			Skip        reference `json:"skip"`
			Observation reference `json:"observation"`
			Done        reference `json:"done"`
			End         struct {
				Look int `json:"look"`
			} `json:"end"`
		}
		number++
		if err := json.Unmarshal(line, &record); err != nil {
			return fmt.Errorf("%s, line %d: %w", segment.Name, number, err)
		}
		s := span{cmp.Or(record.Attempt.Block, record.Reused.Attempt.Block, record.Skip.Block, record.Observation.Block, record.Done.Block, blockOf[record.Result.N]), segment.Number, end, end + int64(len(line))}
		end, blockOf[record.Attempt.N], x.look = s.end, record.Attempt.Block, record.End.Look
		delete(blockOf, record.Result.N)
		switch last := len(x.spans) - 1; {
		case s.block < 1:
		case last >= 0 && x.spans[last].block == s.block && x.spans[last].segment == s.segment && x.spans[last].end == s.start:
			x.spans[last].end = s.end
		default:
			x.spans = append(x.spans, s)
		}
	}
	return nil
}

// join fills in run.Jobs. Blocks are joined in order.
func (x *journalIndex) join(run BlockRun) error {
	for ; len(x.spans) > 0 && x.spans[0].block == run.Number; x.spans = x.spans[1:] {
		s := x.spans[0]
		data := make([]byte, s.end-s.start)
		_, err := x.files[s.segment-1].(io.ReaderAt).ReadAt(data, s.start)
		for line := range bytes.Lines(data) {
			var record Record
			if err = cmp.Or(err, decode(line, &record)); err != nil {
				return fmt.Errorf("%s, block %d: %w", x.segments[s.segment-1].Name, run.Number, err)
			}
			run.add(record, s.segment)
		}
	}
	return nil
}

func (b BlockRun) add(record Record, segment int) {
	for i, job := range b.Block.Jobs {
		switch ran, last := &b.Jobs[i], len(b.Jobs[i].Attempts)-1; {
		case record.Attempt != nil && record.Attempt.Job == job.Name:
			ran.Attempts = append(ran.Attempts, &AttemptRun{Attempt: *record.Attempt, Segment: segment, Started: record.At})
		case record.Result != nil && last >= 0 && ran.Attempts[last].N == record.Result.N:
			ran.Attempts[last].Ended, ran.Attempts[last].Result = record.At, record.Result
		case record.Reused != nil && record.Reused.Attempt.Job == job.Name:
			r := record.Reused
			ran.Attempts = append(ran.Attempts, &AttemptRun{Attempt: r.Attempt, From: &r.From, Segment: segment, Started: record.At, Ended: record.At, Result: &r.Result})
		case record.Skip != nil && record.Skip.Job == job.Name:
			ran.Skip = record.Skip
		case record.Observation != nil && record.Observation.Job == job.Name:
			ran.Observations = append(ran.Observations, record.Observation)
		case record.Done != nil && record.Done.Job == job.Name:
			ran.Done = record.Done
		}
	}
}

func (x *journalIndex) close() {
	for _, file := range x.files {
		_ = file.Close()
	}
}
