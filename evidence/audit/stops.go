package audit

import (
	"fmt"
	"time"

	"github.com/labspec/labspec/evidence"
)

func (r *replay) checkAllowedToSend() {
	p := r.protocol
	switch {
	case r.cause != "":
		r.wrong("attempt %d was sent after the run should have stopped as %s", r.Attempts, r.cause)
	case r.Attempts > p.Budget:
		r.wrong("attempt %d is over the budget of %d requests", r.Attempts, p.Budget)
	case p.TokenBudget > 0 && r.tokens >= p.TokenBudget:
		r.wrong("attempt %d was sent with %d tokens used of a budget of %d", r.Attempts, r.tokens, p.TokenBudget)
	}
}

// applyFailure works out what the protocol demands after a failure: a retry, a stop, or neither.
func (r *replay) applyFailure(b *openBlock, reply evidence.Reply) {
	status := reply.Status
	if reply.InnerStatus != 0 {
		status = reply.InnerStatus
	}
	var atOnce evidence.Stop
	switch status {
	case 401, 403:
		atOnce = evidence.StopUnauthorized
	case 402:
		atOnce = evidence.StopPaymentRequired
	case 429:
		atOnce = evidence.StopRateLimited
	}

	if r.mayRetry(b, reply, status, atOnce != "") {
		b.retry++
		if reply.RetryAfterMS != nil {
			b.retryAt = r.now.Add(time.Duration(*reply.RetryAfterMS) * time.Millisecond)
			if status == 429 && b.retryAt.After(r.holdUntil) {
				r.holdUntil = b.retryAt
			}
		}
		return
	}
	r.settle(b, &r.Failed)
	r.failuresInRow++
	switch {
	case r.cause != "":
	case atOnce != "":
		r.cause = atOnce
	case r.failuresInRow >= r.protocol.MaxFailures:
		r.cause = evidence.StopFailures
	}
}

func (r *replay) mayRetry(b *openBlock, reply evidence.Reply, status int, stopsAtOnce bool) bool {
	allowed := r.protocol.Retries
	if allowed == nil || b.retry >= allowed.PerJob || reply.ErrorCode == "insufficient_quota" || stopsAtOnce && status != 429 {
		return false
	}
	if reply.RetryAfterMS != nil && *reply.RetryAfterMS > time.Duration(allowed.MaxWait).Milliseconds() {
		return false
	}
	for _, failure := range allowed.On {
		if failure == fmt.Sprint(status) || failure == "5xx" && status >= 500 && status <= 599 || failure == string(reply.Class) && !stopsAtOnce {
			return true
		}
	}
	return false
}

// checkStop asks whether the segment had the cause that it gives for ending.
func (r *replay) checkStop(stop evidence.Stop) {
	p, unfinished := r.protocol, r.unfinished()
	var lacks string
	switch {
	case r.cause != "":
		if stop != r.cause {
			r.wrong("the stop reason is %s, and the failures call for %s", stop, r.cause)
		}
	case stop == evidence.StopCompleted:
		if unfinished {
			lacks = "jobs were left"
		}
	case stop == evidence.StopBudget:
		if r.Attempts < p.Budget && (p.TokenBudget == 0 || r.tokens < p.TokenBudget) {
			lacks = fmt.Sprintf("only %d requests and %d tokens were spent", r.Attempts, r.tokens)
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
