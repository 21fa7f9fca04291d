package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/store"
)

// The executor is one loop on one goroutine. It alone decides what starts and writes the journal,
// so the budget and the stop rules hold exactly, and the journal's order is the order of decisions.
// Each turn records the results that have arrived and the attempts that may start, syncs them
// together, and only then sends. Waits, and concurrent sends, happen on other goroutines.
type executor struct {
	Options
	setup      evidence.Setup
	protocol   Protocol
	transports map[string]Transport
	journal    *store.Journal
	clock      steadyClock
	pacer      *pacer
	lanes      *laneSource

	// waits ends when nothing more will start, and sends when requests are to be abandoned.
	waits, sends         context.Context
	endWaits, abandonAll context.CancelFunc
	events               chan event
	// ready lanes can be looked at now, and busy ones are sending or waiting.
	ready []*lane
	busy  int

	planned, done int
	spent         int
	tokens        int64
	served        map[string]string
	failuresInRow int
	holdUntil     time.Time
	pace          pace
	totals        evidence.End
	replies       hash.Hash

	// stop ends the sending. closing only keeps new blocks from starting.
	stop    evidence.Stop
	closing bool
	// unsent says that a job or a retry was left when the run stopped.
	unsent bool
	cause  string
	err    error
}

// An event brings a lane back to the loop: with a reply, after a wait, or abandoned.
type event struct {
	lane      *lane
	reply     *Reply
	abandoned bool
}

func execute(ctx context.Context, folder *evidence.Folder, transports map[string]Transport, planned int, served map[string]string, opts Options) (Summary, error) {
	past, err := readHistory(folder)
	if err != nil {
		return Summary{}, err
	}
	journal, err := store.OpenJournal(folder)
	if err != nil {
		return Summary{}, cannotWrite(folder.Dir, err)
	}
	defer journal.Close()

	e := &executor{
		Options: opts, setup: folder.Setup, protocol: folder.Setup.Protocol(), transports: transports, journal: journal,
		clock: steadyClock{Clock: cmp.Or[Clock](opts.Clock, realClock{}), last: past.last}, lanes: newLaneSource(folder, past),
		planned: planned, done: past.jobs, spent: past.attempts, tokens: past.tokens, served: map[string]string{}, replies: sha256.New(),
	}
	defer e.lanes.close()
	e.events = make(chan event, e.protocol.Concurrency)
	e.waits, e.endWaits = context.WithCancel(ctx)
	defer e.endWaits()
	e.sends, e.abandonAll = context.WithCancel(context.WithoutCancel(ctx))
	defer e.abandonAll()
	go e.watchAbort()
	maps.Copy(e.served, served)
	if folder.Manifest.Kind == evidence.KindLive {
		maps.Copy(e.served, e.protocol.ServedModels)
		if e.pause() > 0 {
			e.pacer = &pacer{pause: e.pause()}
			defer e.pacer.release()
		}
	}

	began := e.clock.now()
	if !e.Deadline.IsZero() {
		e.Deadline = e.Deadline.UTC().Add(e.clock.skew)
	}
	if past.inFlight {
		e.holdUntil = began.Add(e.pause())
	} else if past.attempts > 0 {
		e.holdUntil = past.last.Add(e.pause())
	}
	journal.Append(evidence.Record{At: began, Start: &evidence.Start{
		Segment: journal.Segment, Kind: folder.Manifest.Kind, PlanHash: folder.Manifest.PlanHash, Deadline: e.Deadline}})
	e.loop()
	return e.finish(folder.Dir)
}

func (e *executor) watchAbort() {
	select {
	case <-e.Abort:
		e.endWaits()
		e.abandonAll()
	case <-e.sends.Done():
	}
}

func (e *executor) pause() time.Duration { return time.Duration(*e.protocol.Pause) }

func (e *executor) loop() {
	for {
		starting := e.admit()
		if e.journal.Sync() != nil {
			// What cannot be recorded is not sent, and what is in flight cannot be recorded.
			e.halt(evidence.StopUnfinished)
			e.abandonAll()
			for _, l := range starting {
				e.totals.Attempts--
				if l.retry == 0 {
					e.done--
				}
			}
			starting = nil
		}
		for _, l := range starting {
			e.send(l)
		}
		if e.busy == 0 {
			return
		}
		e.handle(<-e.events)
		for len(e.events) > 0 {
			e.handle(<-e.events)
		}
	}
}

// halt keeps anything more from starting. The first reason stands.
func (e *executor) halt(reason evidence.Stop) {
	e.stop = cmp.Or(e.stop, reason)
	e.endWaits()
}

// admit records an attempt for every lane that may start one, opening new blocks as room allows.
func (e *executor) admit() (starting []*lane) {
	for {
		if len(e.ready) == 0 {
			if e.stop != "" || e.closing || e.busy+len(starting) >= e.protocol.Concurrency {
				return starting
			}
			l, err := e.lanes.next()
			if err != nil {
				e.err = err
				e.halt(evidence.StopInterrupted)
			}
			if l == nil {
				return starting
			}
			if e.closing = !e.inTime(len(l.block.Jobs)-l.next, e.pace.slowest); e.closing {
				return starting
			}
			e.ready = append(e.ready, l)
		}
		l := e.ready[0]
		e.ready = e.ready[1:]
		if e.advance(l) {
			starting = append(starting, l)
		}
	}
}

// advance reports whether it recorded an attempt. If not, the lane is waiting, finished or dropped.
func (e *executor) advance(l *lane) bool {
	for e.stop == "" && l.next < len(l.block.Jobs) {
		needs := l.missingOutput(l.next)
		if needs == "" {
			break
		}
		e.journal.Append(evidence.Record{At: e.clock.now(), Skip: &evidence.Skip{Block: l.number, Job: l.job().Name, Needs: needs}})
		l.next++
		e.done++
	}
	if l.next == len(l.block.Jobs) {
		return false
	}
	if e.checkLimits(); e.stop == "" {
		if wait := latest(e.holdUntil, l.retryAt).Sub(e.clock.now()); wait > 0 {
			e.wait(l, wait)
			return false
		}
		e.takeTurn(l)
	}
	if e.stop != "" {
		e.unsent = true
		return false
	}

	if err := l.build(e.setup, l.next); err != nil {
		e.err = fmt.Errorf("%s, job %s: %w", l.block.Title(l.number), l.job().Name, err)
		e.halt(evidence.StopInterrupted)
		return false
	}
	e.spent++
	e.totals.Attempts++
	if l.retry == 0 {
		e.done++
	}
	l.attempt, l.started = e.spent, e.clock.now()
	e.journal.Append(evidence.Record{At: l.started, Attempt: &evidence.Attempt{
		N: l.attempt, Block: l.number, Job: l.job().Name, Retry: l.retry, RequestHash: l.request().hash}})
	return true
}

func (e *executor) checkLimits() {
	switch p := e.protocol; {
	case e.spent >= p.Budget, p.TokenBudget > 0 && e.tokens >= p.TokenBudget:
		e.halt(evidence.StopBudget)
	case e.waits.Err() != nil:
		e.halt(evidence.StopInterrupted)
	case !e.inTime(1, 0):
		e.halt(evidence.StopDeadline)
	}
}

func (e *executor) wait(l *lane, d time.Duration) {
	if !e.Deadline.IsZero() && e.clock.now().Add(d).After(e.Deadline) {
		e.unsent = true
		e.halt(evidence.StopDeadline)
		return
	}
	e.busy++
	clock := e.clock.Clock
	go func() {
		_ = clock.Sleep(e.waits, d) // the loop sees for itself that the context has ended
		e.events <- event{lane: l}
	}()
}

// takeTurn waits for other processes that use the lane's endpoint.
func (e *executor) takeTurn(l *lane) {
	if e.pacer == nil {
		return
	}
	ctx, began := e.waits, e.clock.now()
	if !e.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Deadline.Sub(began))
		defer cancel()
	}
	if err := e.pacer.acquire(ctx, e.setup.Targets[l.job().Role]); err != nil && ctx.Err() == nil {
		e.err = err
		e.halt(evidence.StopInterrupted)
	}
	e.pace.queued += e.clock.now().Sub(began)
	if e.checkLimits(); ctx.Err() != nil {
		e.halt(evidence.StopDeadline)
	}
}

func (e *executor) send(l *lane) {
	e.busy++
	transport, limit, cut := e.transports[l.job().Role], time.Duration(e.protocol.Timeout), false
	if left := e.Deadline.Sub(l.started); !e.Deadline.IsZero() && left < limit {
		limit, cut = left, true
	}
	exchange := func() {
		ctx, cancel := context.WithTimeout(e.sends, limit)
		defer cancel()
		reply := guarded(func() Reply { return transport.Send(ctx, l.request().Request) })
		// A request that we cut off ourselves says nothing about the endpoint.
		abandoned := reply.Class == evidence.ClassTransportError && (e.sends.Err() != nil || cut && ctx.Err() != nil)
		e.events <- event{l, &reply, abandoned}
	}
	if e.protocol.Concurrency == 1 {
		exchange() // the loop has nothing else to do, and waking another thread costs more than a local reply
		return
	}
	go exchange()
}

func (e *executor) handle(ev event) {
	e.busy--
	switch {
	case ev.abandoned:
		e.unsent = true
		if e.sends.Err() != nil {
			e.halt(evidence.StopInterrupted)
		}
		e.halt(evidence.StopDeadline)
		return
	case ev.reply != nil:
		e.record(ev.lane, *ev.reply)
	}
	e.ready = append(e.ready, ev.lane)
}

func (e *executor) finish(dir string) (Summary, error) {
	summary := Summary{Stop: e.stop, Cause: e.cause, Attempts: e.totals.Attempts, NotRun: e.planned - e.done, Planned: e.planned}
	switch {
	case e.cause != "" || e.err != nil:
	case summary.NotRun == 0 && !e.unsent:
		summary.Stop = evidence.StopCompleted
	case e.stop == "":
		summary.Stop = evidence.StopDeadline
	}
	e.totals.Stop, e.totals.Replies = summary.Stop, hex.EncodeToString(e.replies.Sum(nil))
	e.journal.Append(evidence.Record{At: e.clock.now(), End: &e.totals})
	if err := e.journal.Seal(); err != nil {
		summary.Stop = evidence.StopUnfinished
		return summary, fmt.Errorf("cannot write the journal in %s, so nothing more was sent: %w; make room and resume", dir, err)
	}
	return summary, e.err
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
