package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Segment is one file of the journal: a run, or a resume.
type Segment struct {
	Number int
	// Name is the file's name in the folder.
	Name string
	// Seal is the chain's head after a clean stop, and empty if the segment is unfinished.
	Seal string
}

var (
	journalName = regexp.MustCompile(`^journal-(\d{4,9})\.(jsonl|open\.jsonl|seal)$`)
	sealText    = regexp.MustCompile(`^[0-9a-f]{64}\n$`)
)

// Segments lists the journal's files in order. It fails if one of them, or a seal, is missing.
func (f *Folder) Segments() ([]Segment, error) {
	entries, err := os.ReadDir(f.Dir)
	if err != nil {
		return nil, err
	}
	names, last := map[int]string{}, 0
	for _, entry := range entries {
		match := journalName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[1]) // nine digits always fit
		last = max(last, number)
		if match[2] == "seal" {
			continue
		}
		if names[number] != "" || number == 0 {
			return nil, fmt.Errorf("%s does not belong to the journal: segments count from 1, with one file each", entry.Name())
		}
		names[number] = entry.Name()
	}
	var segments []Segment
	for number := 1; number <= last; number++ {
		if names[number] == "" {
			return nil, fmt.Errorf("journal-%04d.jsonl: %w", number, fs.ErrNotExist)
		}
		segment := Segment{Number: number, Name: names[number]}
		sealName := fmt.Sprintf("journal-%04d.seal", number)
		seal, err := f.readFile(sealName)
		switch {
		case errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(segment.Name, ".open.jsonl"):
		case err != nil:
			return nil, err
		case !sealText.Match(seal):
			return nil, fmt.Errorf("%s does not hold a SHA-256 and a newline", sealName)
		default:
			segment.Seal = string(seal[:64])
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// An Entry is a record as it was found in a segment.
type Entry struct {
	Record
	Line int
	// SHA256 is that of the line, with its newline.
	SHA256 string
	// Torn marks a last line that was cut short while it was being written. Its Record is zero.
	Torn bool
}

// Entries streams a segment, and stops after an error.
func (f *Folder) Entries(segment Segment) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		number := 0
		for line, err := range f.lines(segment.Name) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			number++
			sum := sha256.Sum256(line)
			entry := Entry{Line: number, SHA256: hex.EncodeToString(sum[:]), Torn: line[len(line)-1] != '\n'}
			if !entry.Torn {
				if err := decode(line, &entry.Record); err != nil {
					yield(Entry{}, fmt.Errorf("%s, line %d: %w", segment.Name, number, err))
					return
				}
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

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
	Attempts []*AttemptRun
	Skip     *Skip
}

// Response returns the job's response, or nil if it has none.
func (j JobRun) Response() *Result {
	if len(j.Attempts) == 0 {
		return nil
	}
	if result := j.Attempts[len(j.Attempts)-1].Result; result != nil && result.Class == ClassResponse {
		return result
	}
	return nil
}

// An AttemptRun is an attempt joined with its result.
type AttemptRun struct {
	Attempt
	Segment int
	Started time.Time
	// Ended and Result are zero for an unknown attempt.
	Ended  time.Time
	Result *Result
}

// BlockRuns streams the plan joined with the journal, and stops after an error. It holds the
// replies in memory, but only one block's prompts. Audit the folder first.
func (f *Folder) BlockRuns() iter.Seq2[BlockRun, error] {
	return func(yield func(BlockRun, error) bool) {
		jobs, err := f.jobRuns()
		if err != nil {
			yield(BlockRun{}, err)
			return
		}
		number := 0
		for block, err := range f.Blocks() {
			number++
			run := BlockRun{Number: number, Block: block, Jobs: make([]JobRun, len(block.Jobs))}
			for i, job := range block.Jobs {
				run.Jobs[i] = jobs[jobKey{number, job.Name}]
			}
			if !yield(run, err) {
				return
			}
		}
	}
}

type jobKey struct {
	block int
	job   string
}

func (f *Folder) jobRuns() (map[jobKey]JobRun, error) {
	segments, err := f.Segments()
	if err != nil {
		return nil, err
	}
	jobs, waiting := map[jobKey]JobRun{}, map[int]*AttemptRun{}
	for _, segment := range segments {
		for entry, err := range f.Entries(segment) {
			switch {
			case err != nil:
				return nil, err
			case entry.Attempt != nil:
				try := &AttemptRun{Attempt: *entry.Attempt, Segment: segment.Number, Started: entry.At}
				key := jobKey{try.Block, try.Job}
				jobs[key] = JobRun{Attempts: append(jobs[key].Attempts, try)}
				waiting[try.N] = try
			case entry.Result != nil && waiting[entry.Result.N] != nil:
				try := waiting[entry.Result.N]
				try.Ended, try.Result = entry.At, entry.Result
				delete(waiting, try.N)
			case entry.Skip != nil:
				jobs[jobKey{entry.Skip.Block, entry.Skip.Job}] = JobRun{Skip: entry.Skip}
			}
		}
	}
	return jobs, nil
}
