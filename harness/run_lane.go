package harness

import "github.com/labspec/labspec/evidence"

// A lane is a block in progress. It makes one move at a time.
type lane struct {
	position
	// repeat counts the blocks of this case and group from 1, in a run that reuses replies.
	repeat int
	// move is the one being made.
	move move
	// requests is parallel to the jobs. One that reads an output is built when its turn comes.
	requests []hashedRequest
	// session is that of the episode at hand, if it is one.
	session session
}

type hashedRequest struct {
	Request
	hash string
}

func (l *lane) job() Job { return l.Block.Jobs[l.move.job] }

func (l *lane) ran() *evidence.JobRun { return &l.Jobs[l.move.job] }

// attempt is the latest of the job at hand.
func (l *lane) attempt() *evidence.AttemptRun { return l.ran().Attempts[len(l.ran().Attempts)-1] }

func (l *lane) title() string { return l.Block.Title(l.Number) + ", job " + l.job().Name }

// request returns that of an ask.
func (l *lane) request(m move) (_ hashedRequest, err error) {
	switch r := &l.requests[m.job]; {
	case m.step > 0:
		r.Request = m.request
		r.hash, err = l.session.hasher(m.request.Role + string(m.purpose)).Hash(m.request)
	case r.hash == "":
		outputs, _ := l.Outputs(m.job)
		r.Request = l.setup.Request(l.Block.Jobs[m.job], outputs)
		r.hash, err = r.Hash()
	}
	return l.requests[m.job], err
}

// A laneSource reads the blocks that have a move left, a little ahead of the executor, so that
// decoding and hashing overlap with syncing. With looks it reads the others too, whose scores count.
type laneSource struct {
	lanes chan *lane
	quit  chan struct{}
	// latest is the number of the last block that was handed out.
	latest int
	// err may be read once lanes is closed.
	err error
}

func newLaneSource(folder *evidence.Folder, segment int) *laneSource {
	s := &laneSource{lanes: make(chan *lane, 4), quit: make(chan struct{})}
	go func() {
		defer close(s.lanes)
		protocol, counted := folder.Setup.Protocol(), repeats{}
		for run, err := range folder.BlockRuns() {
			if s.err = err; err != nil {
				return
			}
			l := &lane{position: position{setup: &folder.Setup, protocol: &protocol, segment: segment, BlockRun: run, room: new(room)}, requests: make([]hashedRequest, len(run.Jobs))}
			if len(folder.Setup.Reuses) > 0 {
				l.repeat = counted.next(run.Block)
			}
			if l.move = l.nextMove(); l.move.kind == moveEnd && protocol.Looks == 0 {
				continue
			}
			for job, planned := range run.Block.Jobs {
				if planned.Episode == nil && l.jobMove(job).kind == moveAsk {
					_, _ = l.request(move{job: job}) // the executor meets the error again, in its turn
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
		s.latest = l.Number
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
