package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
)

func (r *replay) checkAllowedToSend() {
	p := r.protocol
	switch {
	case r.cause != "":
		r.wrong("attempt %d was sent after the run should have stopped as %s", r.Attempts, r.cause)
	case r.watch.stop != "":
		r.wrong("attempt %d was sent after a look that called for a stop", r.Attempts)
	case r.drops < len(r.watch.drops):
		r.wrong("attempt %d was sent after a look that called for a drop, which is not on record", r.Attempts)
	case len(r.flying) >= r.mostAtOnce():
		r.wrong("attempt %d is one more in flight than the concurrency allows", r.Attempts)
	case r.Attempts-r.Throttled-r.corrected > p.Budget:
		r.wrong("attempt %d is over the budget of %d requests", r.Attempts, p.Budget)
	}
}

// heard is what a role's responses in one segment have been.
type heard struct {
	// answered says that one was more than an empty reply which was cut off.
	answered bool
	// inputs counts them by their input tokens.
	inputs map[int64]int
}

func (r *replay) noteResponse(reply evidence.Reply, role string) {
	if r.heard[role] == nil {
		r.heard[role] = &heard{inputs: map[int64]int{}}
	}
	h := r.heard[role]
	if reply.Finish == evidence.FinishLength && strings.TrimSpace(reply.Text) == "" && !h.answered {
		r.sawCutOff = true
	} else {
		h.answered = true
	}
	h.inputs[orZero(reply.Usage.Input)]++
	r.sawEqualInputs = r.sawEqualInputs || reply.Usage.Input != nil && h.inputs[*reply.Usage.Input] > 1
	r.lastResponse = r.now
}

// checkThrottled asks that a failure which cost nothing was a 429 of a run that was making progress.
func (r *replay) checkThrottled(result evidence.Result) {
	r.Throttled++
	allowed := r.protocol.Retries
	status, _ := stopFor(result.Reply)
	if status != 429 || !mayRetry(allowed, 0, result.Reply) || allowed.Patience == 0 {
		r.wrong("it is throttled, and is no 429 that the protocol waits out")
		return
	}
	awaitsEarlier := false
	for n := range r.flying {
		awaitsEarlier = awaitsEarlier || n < result.N
	}
	if !awaitsEarlier && r.now.Sub(r.lastResponse) > time.Duration(allowed.Patience) {
		r.wrong("it is throttled, though the run has had no response for more than %s", allowed.Patience)
	}
}

// stopFor returns the status that the rules go by, and the stop that it demands at once, if any.
func stopFor(reply evidence.Reply) (status int, stop evidence.Stop) {
	status = cmp.Or(reply.InnerStatus, reply.Status)
	switch status {
	case 401, 403:
		stop = evidence.StopUnauthorized
	case 402:
		stop = evidence.StopPaymentRequired
	case 429:
		stop = evidence.StopRateLimited
	}
	return status, stop
}

// applyFailure works out what a failure demands of the whole run, given whether its request is due
// again. An episode is counted as a failure by its ending, and not by its steps.
func (r *replay) applyFailure(reply evidence.Reply, again move, counts bool) {
	status, stop := stopFor(reply)
	switch {
	case again.kind == send:
		if status == 429 && again.notBefore.After(r.holdUntil) {
			r.holdUntil = again.notBefore
		}
	case stop != "":
		r.cause = cmp.Or(r.cause, stop)
	case counts:
		r.countFailure()
	}
}

func (r *replay) countFailure() {
	r.failuresInRow++
	r.sawFailures = r.sawFailures || r.failuresInRow >= r.protocol.MaxFailures
	if r.sawFailures && len(r.folder.Setup.Reuses) == 0 { // or else some may have failed before, and not count
		r.cause = cmp.Or(r.cause, evidence.StopFailures)
	}
}

// checkStop asks whether the segment had the cause that it gives for ending.
func (r *replay) checkStop(stop evidence.Stop) {
	p, unfinished := r.protocol, r.unfinished()
	var lacks string
	switch {
	case r.watch.stop != "" && stop == r.watch.stop:
	case stop == evidence.StopCutOff && r.sawCutOff, stop == evidence.StopPromptCut && r.sawEqualInputs:
	case stop == evidence.StopUndelivered && len(r.folder.Setup.Deliveries) > 0 && len(r.Endings) > 0:
	case stop == evidence.StopFailures && (r.unconnected > p.MaxFailures || r.sawFailures && r.cause == ""):
	case stop == evidence.StopOverForecast && p.MaxCost == 0 && r.known > 0:
	case r.cause != "":
		if stop != r.cause {
			r.wrong("the stop reason is %s, and the failures call for %s", stop, r.cause)
		}
	case r.watch.stop != "" && stop != evidence.StopInterrupted:
		lacks = fmt.Sprintf("look %d calls for %s", r.watch.taken, r.watch.stop)
	case stop == evidence.StopDecided || stop == evidence.StopFutile:
		lacks = "no look calls for it"
	case stop == evidence.StopCompleted:
		if unfinished {
			lacks = "jobs were left"
		}
	case stop == evidence.StopBudget:
		// The request that max_cost or token_budget had no room for is not on record.
		if r.Attempts < p.Budget && p.MaxCost == 0 && p.TokenBudget == 0 {
			lacks = fmt.Sprintf("only %d requests were spent", r.Attempts)
		}
	case stop == evidence.StopDeadline:
		if r.start == nil || r.start.Deadline.IsZero() || !unfinished {
			lacks = "the segment had no deadline, or nothing left to do"
		}
	case stop != evidence.StopInterrupted:
		lacks = "no failure calls for it"
	}
	if lacks != "" {
		r.wrong("the stop reason is %s, but %s", stop, lacks)
	}
}
