package harness

import (
	"maps"
	"time"

	"github.com/labspec/labspec/evidence"
)

// A lane is a block in progress. It has at most one request in flight.
type lane struct {
	number int
	block  Block
	// outputs holds the texts that passed their checks, by job name.
	outputs map[string]string
	// next indexes the job at hand, and retry counts its earlier tries.
	next, retry int
	retryAt     time.Time

	attempt int
	started time.Time
	// requests is parallel to the jobs. One that reads an output is built when its turn comes.
	requests []hashedRequest
}

type hashedRequest struct {
	Request
	hash string
}

func newLane(setup evidence.Setup, number int, block Block, past history) *lane {
	l := &lane{number: number, block: block, next: past.handled[number], outputs: map[string]string{}, requests: make([]hashedRequest, len(block.Jobs))}
	maps.Copy(l.outputs, past.outputs[number])
	for job := l.next; job < len(block.Jobs); job++ {
		if l.missingOutput(job) == "" {
			_ = l.build(setup, job) // the executor meets the error again, in its turn
		}
	}
	return l
}

func (l *lane) request() hashedRequest { return l.requests[l.next] }

func (l *lane) build(setup evidence.Setup, job int) (err error) {
	if r := &l.requests[job]; r.hash == "" {
		r.Request = setup.Request(l.block.Jobs[job], l.outputs)
		r.hash, err = r.Hash()
	}
	return err
}

func (l *lane) job() Job { return l.block.Jobs[l.next] }

// missingOutput names the first job whose output a job needs and does not have.
func (l *lane) missingOutput(job int) string {
	for _, m := range l.block.Jobs[job].Messages {
		for _, part := range m.Parts {
			if _, usable := l.outputs[part.Output]; part.Output != "" && !usable {
				return part.Output
			}
		}
	}
	return ""
}

// A laneSource reads the unfinished blocks from disk, a little ahead of the executor, so that
// decoding and hashing overlap with syncing.
type laneSource struct {
	lanes chan *lane
	quit  chan struct{}
	// err may be read once lanes is closed.
	err error
}

func newLaneSource(folder *evidence.Folder, past history) *laneSource {
	s := &laneSource{lanes: make(chan *lane, 4), quit: make(chan struct{})}
	go func() {
		defer close(s.lanes)
		number := 0
		for block, err := range folder.Blocks() {
			if s.err = err; err != nil {
				return
			}
			number++
			if past.handled[number] >= len(block.Jobs) {
				continue
			}
			select {
			case s.lanes <- newLane(folder.Setup, number, block, past):
			case <-s.quit:
				return
			}
		}
	}()
	return s
}

// next returns nil at the end of the plan.
func (s *laneSource) next() (*lane, error) {
	if l, more := <-s.lanes; more {
		return l, nil
	}
	return nil, s.err
}

// close returns once the plan's file is closed.
func (s *laneSource) close() {
	close(s.quit)
	for range s.lanes {
	}
}
