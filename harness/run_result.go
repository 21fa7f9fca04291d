package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness/internal/score"
)

const (
	statusTooManyRequests = 429
	// maxText keeps any transport's reply within what the evidence reader accepts.
	maxText = 32 << 20
	// maxCount is the largest token count believed. It keeps every sum from overflowing.
	maxCount = 1 << 40
)

// stoppingStatuses end a run at once: the next request would meet the same answer.
var stoppingStatuses = map[int]evidence.Stop{
	401:                   evidence.StopUnauthorized,
	402:                   evidence.StopPaymentRequired,
	403:                   evidence.StopUnauthorized,
	statusTooManyRequests: evidence.StopRateLimited,
}

// record scores and journals a reply, and decides what the lane and the run do next.
func (e *executor) record(l *lane, reply Reply) {
	job, now := l.job(), e.clock.now()
	result := evidence.Result{N: l.attempt, Reply: e.pinModel(job.Role, storable(reply))}
	if result.Class == evidence.ClassResponse {
		result.Score = e.score(job, result.Reply)
		e.totals.Responses++
	}
	e.journal.Append(evidence.Record{At: now, Result: &result})
	fmt.Fprintf(e.replies, "%d %s %d %s %d:%s %d:%s\n", result.N, result.Class, result.Status, result.Finish,
		len(result.ServedModel), result.ServedModel, len(result.Text), result.Text)
	e.totals.Input += tokens(result.Usage.Input)
	e.totals.Output += tokens(result.Usage.Output)
	e.totals.Total += totalTokens(result.Usage)
	e.tokens += totalTokens(result.Usage)
	e.pace.observe(now.Sub(l.started))

	if e.pause() > 0 {
		_ = e.journal.Sync() // the pause runs from the save; the loop's own Sync reports a failure
		e.holdUntil = e.clock.now().Add(e.pause())
		e.pacer.release()
	}
	e.decide(l, result, now)
	if e.Progress != nil {
		e.Progress(Progress{Done: e.done, Planned: e.planned, Block: l.block.Title(l.number), Job: job.Name, Result: result,
			Left: e.pace.estimate(e.planned-e.done, e.pause()) / time.Duration(e.protocol.Concurrency)})
	}
}

func (e *executor) decide(l *lane, result evidence.Result, now time.Time) {
	status := cmp.Or(result.InnerStatus, result.Status)
	if wait, due := retryWait(e.protocol.Retries, l.retry, result.Reply); due {
		l.retry++
		l.retryAt = now.Add(wait)
		if status == statusTooManyRequests {
			e.holdUntil = latest(e.holdUntil, l.retryAt) // a throttle is on the key, not on one block
		}
		return
	}
	if result.Outcome == evidence.PassedChecks {
		l.outputs[l.job().Name] = result.Text
	}
	l.next, l.retry = l.next+1, 0
	if result.Class == evidence.ClassResponse {
		e.failuresInRow = 0
		return
	}
	e.failuresInRow++
	reason := stoppingStatuses[status]
	if reason == "" && e.failuresInRow >= e.protocol.MaxFailures {
		reason = evidence.StopFailures
	}
	// A failure outranks an interrupt or a deadline, which would invite an unthinking resume.
	if reason != "" && e.cause == "" {
		e.stop, e.cause = reason, describeFailure(result.Reply)
		e.endWaits()
	}
}

// retryWait says whether the allowance covers a reply, and how long to wait first.
func retryWait(allowance *Retries, retries int, reply Reply) (wait time.Duration, due bool) {
	if allowance == nil || retries >= allowance.PerJob || reply.Class == evidence.ClassResponse || reply.ErrorCode == "insufficient_quota" {
		return 0, false
	}
	status := cmp.Or(reply.InnerStatus, reply.Status)
	listed := slices.Contains(allowance.On, strconv.Itoa(status)) ||
		status/100 == 5 && slices.Contains(allowance.On, "5xx") ||
		stoppingStatuses[status] == "" && slices.Contains(allowance.On, string(reply.Class))
	longest := time.Duration(allowance.MaxWait)
	if reply.RetryAfterMS == nil {
		return min(time.Second<<min(retries, 16), longest), listed
	}
	return time.Duration(*reply.RetryAfterMS) * time.Millisecond, listed && *reply.RetryAfterMS <= longest.Milliseconds()
}

func describeFailure(reply Reply) string {
	words := strings.ReplaceAll(string(reply.Class), "_", " ")
	if status := cmp.Or(reply.InnerStatus, reply.Status); status/100 > 2 {
		words = fmt.Sprint("HTTP ", status)
	}
	if strings.HasPrefix(reply.Error, words) {
		words = reply.Error
	} else if reply.Error != "" {
		words += ": " + reply.Error
	}
	if reply.RetryAfterMS != nil {
		words += fmt.Sprintf(" (the server asks for a wait of %.0f s)", float64(*reply.RetryAfterMS)/1000)
	}
	return text.Line(words)
}

// storable makes any transport's reply one that the format can hold and the audit accepts.
func storable(r Reply) Reply {
	for _, text := range []*string{&r.Text, &r.Error, &r.ErrorCode, &r.ServedModel, &r.BodySHA256, (*string)(&r.Finish)} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
	for _, count := range []**int64{&r.Usage.Input, &r.Usage.Output, &r.Usage.Total, &r.RetryAfterMS} {
		if *count != nil && (**count < 0 || **count > maxCount) {
			*count = nil
		}
	}
	succeeded := r.InnerStatus == 0 && (r.Status == 0 || r.Status/100 == 2)
	switch r.Class {
	case evidence.ClassHTTPError, evidence.ClassProtocolError, evidence.ClassTransportError:
		return failed(r, r.Class, r.Error)
	case evidence.ClassResponse:
		if !succeeded {
			return failed(r, evidence.ClassProtocolError, "the transport called an error status a response")
		}
		if len(r.Text) > maxText {
			return failed(r, evidence.ClassProtocolError, fmt.Sprintf("the reply is over the limit of %d MiB", maxText>>20))
		}
		return r
	default:
		return failed(r, evidence.ClassTransportError, fmt.Sprintf("the transport returned the class %q; set Reply.Class", r.Class))
	}
}

func failed(r Reply, class evidence.Class, why string) Reply {
	const longestError = 2000
	if len(why) > longestError {
		why = strings.ToValidUTF8(why[:longestError], "") + "..."
	}
	r.Class, r.Error, r.Text, r.Finish = class, why, "", ""
	return r
}

// pinModel refuses a response from another model than the one that answered before.
func (e *executor) pinModel(role string, r Reply) Reply {
	if r.Class != evidence.ClassResponse || r.ServedModel == "" {
		return r
	}
	pinned := cmp.Or(e.served[role], r.ServedModel)
	if r.ServedModel != pinned {
		return failed(r, evidence.ClassProtocolError, fmt.Sprintf("the server answered as %q, and this run is pinned to %q", r.ServedModel, pinned))
	}
	e.served[role] = pinned
	return r
}

func (e *executor) score(job Job, reply Reply) (result evidence.Score) {
	if job.Score.Kind != evidence.ScoreCustom {
		var rubric *evidence.Rubric
		if judging := e.setup.Design.Analysis.Judging; judging != nil {
			rubric = &judging.Rubric
		}
		return score.Response(job, reply, rubric)
	}
	// The reply is paid for: keep it, and stop before the scorer can spoil another.
	defer func() {
		if cause := recover(); cause != nil {
			result.Outcome = evidence.FormatError
			e.err = fmt.Errorf("the scorer %q panicked, so its reply is recorded as a format_error: %v; mend it and resume", job.Score.Name, cause)
			e.halt(evidence.StopInterrupted)
		}
	}()
	if e.Scorers[job.Score.Name](job.Score.Expected, reply.Text) {
		return evidence.Score{Outcome: evidence.Correct}
	}
	return evidence.Score{Outcome: evidence.Incorrect}
}
