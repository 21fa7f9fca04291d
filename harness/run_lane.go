package harness

import "github.com/labspec/labspec/evidence"

// A lane is a block in progress, with its records. It does one move at a time.
type lane struct {
	evidence.BlockRun
	// move is the one being made.
	move move
	// requests is parallel to the jobs. One that reads an output is built when its turn comes.
	requests []hashedRequest
}

type hashedRequest struct {
	Request
	hash string
}

func (l *lane) job() Job { return l.Block.Jobs[l.move.job] }

func (l *lane) title() string { return l.Block.Title(l.Number) }

// attempt is the latest of the job at hand.
func (l *lane) attempt() *evidence.AttemptRun {
	attempts := l.Jobs[l.move.job].Attempts
	return attempts[len(attempts)-1]
}

func (l *lane) request(setup evidence.Setup, job int) (_ hashedRequest, err error) {
	if r := &l.requests[job]; r.hash == "" {
		outputs, _ := shownOutputs(l.BlockRun, job)
		r.Request = setup.Request(l.Block.Jobs[job], outputs)
		r.hash, err = r.Hash()
	}
	return l.requests[job], err
}

// A laneSource reads the blocks that have a move left, a little ahead of the executor, so that
// decoding and hashing overlap with syncing.
type laneSource struct {
	lanes chan *lane
	quit  chan struct{}
	// err may be read once lanes is closed.
	err error
}

func newLaneSource(folder *evidence.Folder, segment int) *laneSource {
	s := &laneSource{lanes: make(chan *lane, 4), quit: make(chan struct{})}
	go func() {
		defer close(s.lanes)
		protocol := folder.Setup.Protocol()
		for run, err := range folder.BlockRuns() {
			if s.err = err; err != nil {
				return
			}
			l := &lane{run, nextMove(protocol, run, segment), make([]hashedRequest, len(run.Jobs))}
			if l.move.kind == moveEnd {
				continue
			}
			for job := range run.Jobs {
				if jobMove(protocol, run, job, segment).kind == moveAsk {
					_, _ = l.request(folder.Setup, job) // the executor meets the error again, in its turn
				}
			}
			select {
			case s.lanes <- l:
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
