package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
)

// A journalIndex says where each block's records are. Blocks run side by side and across segments,
// so reading the journal in order would mean holding replies until their block is due.
type journalIndex struct {
	segments []indexedSegment
	// spans are those not yet joined, by block and then in the journal's order.
	spans []span
	// look is the one at which the run stopped, or 0.
	look int
	// attempts is the highest number so far.
	attempts int
	// size and every start count bytes as if the segments were one file.
	size int64
}

type indexedSegment struct {
	Segment
	file  fs.File
	start int64
	// before counts the attempts of earlier shards, and sources numbers its shard's as the merged run does.
	before  int
	sources []int
}

// A span is one or more lines of a segment, all about one block. It is small, since with concurrency there is
// one for nearly every record.
type span struct {
	block, size int32
	start       int64
}

func (s span) end() int64 { return s.start + int64(s.size) }

func (f *Folder) indexJournal() (index *journalIndex, err error) {
	index = &journalIndex{}
	shards, err := f.Shards()
	if err != nil {
		return index, err
	}
	for _, part := range append(shards, f) {
		segments, err := part.Segments()
		if err != nil {
			return index, err
		}
		indexed := indexedSegment{before: index.attempts}
		for _, source := range part.Setup.Reuses {
			indexed.sources = append(indexed.sources, f.sourceNumber(source))
		}
		for _, indexed.Segment = range segments {
			if indexed.file, err = part.Open(indexed.Name); err != nil {
				return index, err
			}
			indexed.start = index.size
			index.segments = append(index.segments, indexed)
			if err := index.scan(indexed, part.lines(indexed.Name)); err != nil {
				return index, err
			}
		}
	}
	slices.SortStableFunc(index.spans, func(a, b span) int { return cmp.Compare(a.block, b.block) })
	return index, nil
}

func (x *journalIndex) scan(segment indexedSegment, lines iter.Seq2[[]byte, error]) error {
	type reference struct {
		N     int `json:"n"`
		Block int `json:"block"`
	}
	blockOf, number := map[int]int{}, 0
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
		block := cmp.Or(record.Attempt.Block, record.Reused.Attempt.Block, record.Skip.Block, record.Observation.Block, record.Done.Block, blockOf[record.Result.N])
		s := span{int32(block), int32(len(line)), x.size}
		x.size, blockOf[record.Attempt.N] = s.end(), record.Attempt.Block
		if segment.Seal != "" { // an end record without its seal has stopped nothing
			x.look = record.End.Look
		}
		x.attempts = max(x.attempts, segment.before+record.Attempt.N+record.Reused.Attempt.N)
		delete(blockOf, record.Result.N)
		switch last := len(x.spans) - 1; {
		case s.block < 1:
		case last >= 0 && x.spans[last].block == s.block && s.start > segment.start && x.spans[last].end() == s.start && x.spans[last].size < maxLine:
			x.spans[last].size += s.size
		default:
			x.spans = append(x.spans, s)
		}
	}
	return nil
}

// join fills in run.Jobs. Blocks are joined in order.
func (x *journalIndex) join(run BlockRun) error {
	for ; len(x.spans) > 0 && int(x.spans[0].block) == run.Number; x.spans = x.spans[1:] {
		s := x.spans[0]
		next, _ := slices.BinarySearchFunc(x.segments, s.end(), func(segment indexedSegment, end int64) int { return cmp.Compare(segment.start, end) })
		segment, data := x.segments[next-1], make([]byte, s.size)
		_, err := segment.file.(io.ReaderAt).ReadAt(data, s.start-segment.start)
		for line := range bytes.Lines(data) {
			var record Record
			if err = cmp.Or(err, decode(line, &record)); err != nil {
				return fmt.Errorf("%s, block %d: %w", segment.Name, run.Number, err)
			}
			segment.renumber(record)
			run.add(record, segment.Number)
		}
	}
	return nil
}

func (s indexedSegment) renumber(record Record) {
	attempt, result := record.Attempt, record.Result
	if r := record.Reused; r != nil {
		if attempt, result = &r.Attempt, &r.Result; r.From.Source >= 1 && r.From.Source <= len(s.sources) {
			r.From.Source = s.sources[r.From.Source-1]
		}
	}
	if result != nil {
		result.N += s.before
	}
	if attempt != nil {
		if attempt.N += s.before; attempt.Given != nil && attempt.Given.ToolsOf > 0 {
			attempt.Given.ToolsOf += s.before
		}
	}
}

func (x *journalIndex) close() {
	for _, segment := range x.segments {
		_ = segment.file.Close()
	}
}
