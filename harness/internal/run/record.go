package run

import (
	"cmp"
	"fmt"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// An event is how a task ended. It brings the task's job back to the loop.
type event struct {
	// job is nil for news of a batch, and for an alarm, which has this number.
	job   *activeJob
	alarm int
	news  *batchNews
	// At most one of these is set.
	result      *evidence.Result
	observation *evidence.Observation
	done        *evidence.Done
	pending     *pending
	call        *agentCall
	// listened says that the task counted as listening.
	listened bool
	// abandoned says that the task has nothing to record: an abort or the deadline cut it short, or it has an err.
	abandoned bool
	// queued is the time spent waiting for other processes.
	queued time.Duration
	// err stops the run.
	err error
}

// write adds a record to the journal and the totals, and to its job if it is about one.
func (e *executor) write(j *activeJob, record evidence.Record) { e.writeAt(e.clock.now(), j, record) }

func (e *executor) writeAt(at time.Time, j *activeJob, record evidence.Record) {
	record.At = at
	e.totals.add(record)
	for _, attachments := range record.Attachments() {
		e.journal.Attach(attachments)
		e.folder.Link(attachments) // so that the bytes need not stay in memory
	}
	if j != nil {
		j.Add(record, j.segment)
		j.session.records++
		if all := j.ran().Attempts; j.call != nil && record.Result == nil {
			j.call.tries = append(j.call.tries, all[len(all)-1])
		}
	}
	if record.Result != nil {
		record.Result = e.forDisk(record.Result)
	}
	if reused := record.Reused; reused != nil {
		record.Reused = &evidence.Reused{From: reused.From, Attempt: reused.Attempt, Result: *e.forDisk(&reused.Result)}
	}
	e.journal.Append(record)
}

// forDisk leaves out reasoning, which the job keeps in memory for the provider that wants it back.
func (e *executor) forDisk(result *evidence.Result) *evidence.Result {
	if result.Carry == nil || e.protocol.KeepReasoning {
		return result
	}
	stored := *result
	stored.Carry = &evidence.Carry{SHA256: result.Carry.SHA256}
	return &stored
}

// record takes a job back from its task, and records what it brings.
func (e *executor) record(ev event) {
	j := ev.job
	e.tasks--
	if j != nil {
		e.working--
	}
	if ev.listened {
		e.listening--
	}
	e.pacing.queued += ev.queued
	if ev.err != nil {
		e.stop.fail(ev.err)
	}
	switch {
	case ev.news != nil:
		e.recordNews(*ev.news)
		return
	case j == nil:
		if ev.alarm == e.pacing.alarms {
			e.pacing.alarm = time.Time{}
		}
		return
	case ev.abandoned && (ev.err != nil || e.stop.taskCtx.Err() != nil):
		e.stop.halt(evidence.StopInterrupted, "")
		e.giveUp(j)
		return
	case ev.abandoned:
		e.stop.halt(evidence.StopDeadline, "")
		e.giveUp(j)
		return
	case ev.result != nil:
		e.recordResult(j, ev.result)
	case j.isDropped():
	case ev.call != nil:
		e.takeCall(j, ev.call)
	case ev.observation != nil:
		e.write(j, evidence.Record{Observation: ev.observation})
	case ev.done != nil:
		e.recordDone(j, ev.done)
	case ev.pending != nil && ev.pending.leftOpen:
		e.stop.halt(evidence.StopInterrupted, "")
		j.pending = *ev.pending
	case ev.pending != nil:
		j.pending = cmp.Or(j.pending, *ev.pending)
	}
	e.ready = append(e.ready, j)
}

func (e *executor) recordResult(j *activeJob, result *evidence.Result) {
	attempt, request, now := j.attempt(), j.move.request, e.clock.now()
	if result.Class == evidence.ClassResponse {
		e.totals.answered[request.Role] = true
	}
	result.Reply = withUniqueIDs(result.Reply, attempt.Step, j.ran().Attempts)
	e.pinModel(request, result)
	result.Cost = e.costOf(request, result.Reply)
	result.Throttled = e.isFlowControl(result, now)
	e.writeAt(now, j, evidence.Record{Result: result})
	j.prefix.answered(result, now)
	e.totals.blockCosts.spend(j.block, usedBy(result))
	if !e.setup.Batch { // the next one is worth submitting, however long this one took
		e.pacing.observe(attempt.Ended.Sub(attempt.Started))
	}
	if e.pause() > 0 {
		_ = e.journal.Sync() // the pause runs from the save; the loop's own save reports a failure
		e.pacing.notBefore = e.clock.now().Add(e.pause())
		e.pacing.shared.release()
	}

	var retryAfter *time.Duration
	if result.Class == evidence.ClassResponse {
		e.checkReply(request, result)
		e.afterReply(j)
	} else {
		retryAfter = e.afterFailure(j, result)
	}
	if e.setup.Batch {
		return
	}
	endpoint := e.endpoints.of(request.Role)
	// Until a reply has an answer, more at once might only be more waste.
	endpoint.pacer.holdsWindow = !e.health.of(request.Role).answered
	endpoint.pacer.arrive(j.sent, attempt, cmp.Or(result.MaxTokens, request.MaxTokens), retryAfter)
	if pace := endpoint.pacer.changed(endpoint.role); pace != nil {
		e.write(nil, evidence.Record{Pace: pace})
	}
}

// isFlowControl is true of a 429 that the protocol waits out, for as long as the run makes progress.
func (e *executor) isFlowControl(result *evidence.Result, now time.Time) bool {
	allowance := e.protocol.Retries
	_, retried := retryWait(allowance, 0, result.Reply)
	if !retried || statusOf(result.Reply) != statusTooManyRequests || allowance.Patience == 0 {
		return false
	}
	for n := range e.totals.inFlight {
		if n < result.N {
			return true // the server has taken that one
		}
	}
	return now.Sub(e.totals.lastResponse) <= time.Duration(allowance.Patience)
}

// checkReply stops a run whose replies are worthless, or whose cap no longer holds.
func (e *executor) checkReply(request evidence.Request, result *evidence.Result) {
	if stop, cause := e.health.add(request, result.Reply); stop != "" {
		e.stop.halt(stop, cause)
	}
	e.checkCharge(request, result)
}

// afterReply follows one that was sent for, or reused.
func (e *executor) afterReply(j *activeJob) {
	if j.move.step == 0 {
		e.failuresInRow = 0 // and its progress is reported once it is scored
		return
	}
	e.report(j)
}

// afterFailure works out what a failed request means for the whole run, and returns the wait before it is tried
// again, if it is. An episode counts as one success or failure, when it is done.
func (e *executor) afterFailure(j *activeJob, result *evidence.Result) (wait *time.Duration) {
	next, status := j.tryAgain(j.tries()), statusOf(result.Reply)
	if next.kind == moveAsk && result.Again {
		return nil // it is no failure yet
	}
	if next.kind == moveAsk {
		wait = new(next.notBefore.Sub(j.attempt().Ended))
	}
	switch {
	case !e.setup.Batch && e.health.neverConnects(j.move.request.Role, result.Reply, e.protocol.MaxFailures):
		e.stop.halt(evidence.StopFailures, describeFailure(result.Reply))
	case result.Throttled: // the endpoint's pacer deals with it
	case next.kind == moveAsk && status == statusTooManyRequests:
		e.pacing.notBefore = latest(e.pacing.notBefore, next.notBefore) // a throttle is on the key, not on one job
	case next.kind == moveAsk:
	case stoppingStatuses[status] != "":
		e.stop.halt(stoppingStatuses[status], describeFailure(result.Reply))
	case j.move.step == 0:
		e.countFailure(j, describeFailure(result.Reply))
	}
	e.report(j)
	return wait
}

func (e *executor) recordDone(j *activeJob, done *evidence.Done) {
	e.write(j, evidence.Record{Done: done})
	j.pending = pending{}
	e.checkDelivery(j)
	if len(j.ran().Attempts) > 0 && j.attempt().Step == 1 {
		e.endpoints.of(j.planned().Role).prompts.learn(false)
	}
	if done.Ending.Scored() && j.planned().Recorded == nil {
		e.failuresInRow = 0
	} else if done.Ending == evidence.EndingFailed {
		e.countFailure(j, text.Line(done.Error))
	}
	e.report(j)
}

// countFailure passes over a job that failed in a reused run too. It is no sign of an outage, and a few such jobs would
// stop every run that was to fill the other gaps.
func (e *executor) countFailure(j *activeJob, cause string) {
	if e.cache != nil && e.cache.failed[keyOf(j.Block, j.planned(), j.block.repeat)] {
		return
	}
	e.failuresInRow++
	if e.failuresInRow >= e.protocol.MaxFailures {
		e.stop.halt(evidence.StopFailures, cause)
	}
}

// pinModel refuses a response from another model than the one that answered before.
func (e *executor) pinModel(request evidence.Request, r *evidence.Result) {
	role := request.Role
	if r.Class != evidence.ClassResponse || r.ServedModel == "" || request.Target != nil {
		return
	}
	e.served[role] = cmp.Or(e.served[role], r.ServedModel)
	if r.ServedModel == e.served[role] {
		return
	}
	why := fmt.Sprintf("the server answered as %q, and this run is pinned to %q", r.ServedModel, e.served[role])
	r.Reply = failed(r.Reply, evidence.ClassProtocolError, why)
	if e.cache != nil { // reused replies would keep max_failures from stopping it
		e.stop.fail(fmt.Errorf("%s, which gave the replies that it reuses; "+
			"name that exact model, or reuse nothing", why))
	}
}
