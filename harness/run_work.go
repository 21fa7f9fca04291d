package harness

import (
	"context"
	"time"

	"github.com/labspec/labspec/evidence"
)

// An event brings a lane back to the loop.
type event struct {
	lane *lane
	// result and done are nil after a wait.
	result *evidence.Result
	done   *evidence.Done
	// abandoned says that we cut the work short, so its outcome says nothing about the endpoint.
	abandoned bool
	// queued is the time spent waiting for other processes.
	queued time.Duration
	// err stops the run, once the result is recorded.
	err error
}

// away does slow work for a lane on another goroutine. The work may read the lane and what never
// changes in the executor, and writes only its event. The event is posted however the work ends,
// even by a t.Fatal in the user's code.
func (e *executor) away(l *lane, work func(*event)) {
	e.busy++
	task := func() {
		ev := event{lane: l}
		defer func() { e.events <- ev }()
		work(&ev)
	}
	// Goroutines are used again, because growing a new one's stack costs as much as reading a reply.
	select {
	case e.idle <- task:
	default:
		go func() {
			for ; task != nil; task = <-e.idle {
				task()
			}
		}()
	}
}

func (e *executor) wait(l *lane, d time.Duration) {
	if !e.Deadline.IsZero() && e.clock.now().Add(d).After(e.Deadline) {
		e.unsent = true
		e.halt(evidence.StopDeadline)
		return
	}
	e.away(l, func(*event) {
		_ = e.clock.Sleep(e.waits, d) // the loop sees for itself that the context has ended
	})
}

// queue waits for other processes that use the lane's endpoint.
func (e *executor) queue(l *lane) {
	left := e.Deadline.Sub(e.clock.now())
	e.away(l, func(ev *event) {
		ctx, began := e.waits, time.Now()
		if !e.Deadline.IsZero() {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, left)
			defer cancel()
		}
		if err := e.pacer.acquire(ctx, e.setup.Targets[l.job().Role]); ctx.Err() == nil {
			ev.err = err
		}
		ev.queued, ev.abandoned = time.Since(began), ctx.Err() != nil && e.waits.Err() == nil
	})
}

// send makes the lane's latest attempt, and scores the reply.
func (e *executor) send(l *lane) {
	job, attempt, limit, cut := l.job(), l.attempt(), time.Duration(e.protocol.Timeout), false
	if left := e.Deadline.Sub(attempt.Started); !e.Deadline.IsZero() && left < limit {
		limit, cut = left, true
	}
	e.away(l, func(ev *event) {
		ctx, cancel := context.WithTimeout(e.sends, limit)
		defer cancel()
		ev.result = &evidence.Result{N: attempt.N, Reply: Reply{Class: evidence.ClassTransportError, Error: "the transport ended its goroutine"}}
		reply := guarded(func() Reply { return e.transports[job.Role].Send(ctx, l.requests[l.move.job].Request) })
		ev.abandoned = reply.Class == evidence.ClassTransportError && (e.sends.Err() != nil || cut && ctx.Err() != nil)
		if ev.result.Reply = storable(withoutReasoning(reply, e.protocol.ReasoningTags)); ev.result.Class == evidence.ClassResponse && job.Score.Kind != "" {
			e.score(job, ev)
		}
	})
}
