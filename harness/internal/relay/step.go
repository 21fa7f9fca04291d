package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/wire"
)

// A Model makes one step of an episode.
type Model = func(context.Context, evidence.Request) (evidence.Reply, error)

// A stepper makes one step of an episode for each call.
type stepper struct {
	// episode, and not a client's connection, limits a step: it is paid for whether or not the client waits.
	episode context.Context
	// fail is called when the episode cannot make a step.
	fail   func(error)
	model  Model
	echoes echoes

	mu sync.Mutex
	// repeats are by the hash of a call's path and body.
	repeats map[[sha256.Size]byte]*repeated
}

// A repeated is a call that a client may make again, as a retry of the try that it gave up on. Other calls overlap.
type repeated struct {
	// turn is held for a step, so that a retry waits for that try.
	turn sync.Mutex
	// unclaimed is an answer whose client had hung up.
	unclaimed *wire.Answer
	// callers counts those that hold the turn or wait for it, under the stepper's lock.
	callers int
}

func (s *stepper) step(r *http.Request, call *wire.Call, body []byte) (wire.Answer, error) {
	same, leave := s.takeTurn(r.URL.Path, body)
	defer leave()
	if err := r.Context().Err(); err != nil {
		return wire.Answer{}, err
	}
	if answer := same.unclaimed; answer != nil {
		same.unclaimed = nil
		return *answer, nil
	}

	s.echoes.restore(call.Request.Messages)
	reply, err := s.model(s.episode, call.Request)
	if err = cmp.Or(err, call.Check(reply)); err != nil {
		s.fail(err)
		return wire.Answer{}, err
	}
	if u := &reply.Usage; reply.ServedModel == evidence.SimulatedModel { // some clients need every count
		u.Input, u.Output = cmp.Or(u.Input, new(int64)), cmp.Or(u.Output, new(int64))
		u.Total = cmp.Or(u.Total, new(*u.Input+*u.Output))
	}
	answer := call.Answer(reply)
	s.echoes.expect(answer.Message(), reply.Message())
	if r.Context().Err() != nil {
		same.unclaimed = &answer
	}
	return answer, nil
}

// takeTurn waits until no identical call is making its step.
func (s *stepper) takeTurn(path string, body []byte) (_ *repeated, leave func()) {
	key := sha256.Sum256(fmt.Appendf(nil, "%s %x", path, sha256.Sum256(body)))
	s.mu.Lock()
	if s.repeats == nil {
		s.repeats = map[[sha256.Size]byte]*repeated{}
	}
	same := cmp.Or(s.repeats[key], &repeated{})
	s.repeats[key] = same
	same.callers++
	s.mu.Unlock()

	same.turn.Lock()
	return same, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		same.callers--
		if same.callers == 0 && same.unclaimed == nil {
			delete(s.repeats, key)
		}
		same.turn.Unlock()
	}
}
