package audit

import (
	"maps"
	"slices"
	"time"
)

// An openBlock is one that the journal has reached and not yet finished.
type openBlock struct {
	*planned
	// next indexes the job at hand, and retry is the try that it is due.
	next, retry int
	retryAt     time.Time
	inFlight    bool
	responses   int
	outputs     map[string]string
	// first and last are the segments that touched the block, or 0.
	first, last int
}

// A ledger accounts for every job, holding only the blocks that are in progress.
type ledger struct {
	*auditor
	plan   <-chan *planned
	open   map[int]*openBlock
	read   int
	peeked *openBlock
}

// pull returns the plan's next block, or nil at its end.
func (l *ledger) pull() *openBlock {
	if b := l.peeked; b != nil {
		l.peeked = nil
		return b
	}
	for p := range l.plan {
		for _, problem := range p.problems {
			l.problem("%s", problem)
		}
		if !p.broken {
			l.Planned += len(p.Jobs)
			return &openBlock{planned: p, outputs: map[string]string{}}
		}
	}
	return nil
}

// block returns a block that still has work, or nil. Blocks open in order, at most limit at a time.
func (l *ledger) block(number, limit int) *openBlock {
	for l.read < number && len(l.open) < limit {
		b := l.pull()
		if b == nil {
			break
		}
		l.read++
		l.open[l.read] = b
	}
	if b := l.open[number]; b != nil && b.next < len(b.Jobs) {
		return b
	}
	return nil
}

// unfinished says whether any job is still to be sent.
func (l *ledger) unfinished() bool {
	l.peeked = l.pull()
	return len(l.open) > 0 || l.peeked != nil
}

// settle counts the block's job at hand, and moves on to the next.
func (l *ledger) settle(b *openBlock, count *int) {
	*count++
	b.next, b.retry, b.retryAt, b.inFlight = b.next+1, 0, time.Time{}, false
	if b.next == len(b.Jobs) {
		l.close(b)
	}
}

func (l *ledger) close(b *openBlock) {
	delete(l.open, b.number)
	l.NotRun += len(b.Jobs) - b.next
	switch {
	case b.first == 0:
		l.Blocks.NotStarted++
	case b.responses == len(b.Jobs):
		l.Blocks.Complete++
	default:
		l.Blocks.Incomplete++
	}
	if b.first != b.last {
		l.SpanningBlocks = append(l.SpanningBlocks, b.ID)
	}
}

func (l *ledger) inOrder() []*openBlock {
	var blocks []*openBlock
	for _, number := range slices.Sorted(maps.Keys(l.open)) {
		blocks = append(blocks, l.open[number])
	}
	return blocks
}

// endSegment settles what a segment left hanging. A resume sends neither again.
func (l *ledger) endSegment() {
	for _, b := range l.inOrder() {
		if b.inFlight {
			l.settle(b, &l.Unknown)
		} else if b.retry > 0 {
			l.settle(b, &l.Failed)
		}
	}
}

// endPlan counts everything that was never reached.
func (l *ledger) endPlan() {
	for _, b := range l.inOrder() {
		l.close(b)
	}
	for b := l.pull(); b != nil; b = l.pull() {
		l.close(b)
	}
}
