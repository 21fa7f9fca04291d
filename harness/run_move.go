package harness

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/labspec/labspec/evidence"
)

// A move is what a job does next. It is a pure function of the plan and the records, so a resume
// has no state to restore: it loads the records and asks again.
type move struct {
	kind moveKind
	// job indexes the block's jobs.
	job int
	// retry and notBefore describe an ask.
	retry     int
	notBefore time.Time
	// needs names the output for want of which the job is skipped.
	needs string
}

type moveKind int

const (
	moveEnd moveKind = iota
	moveAsk
	moveSkip
	moveScore
)

// nextMove is the move of the block's first job that has not ended.
func nextMove(p Protocol, run evidence.BlockRun, segment int) move {
	for job := range run.Jobs {
		if m := jobMove(p, run, job, segment); m.kind != moveEnd {
			return m
		}
	}
	return move{}
}

func jobMove(p Protocol, run evidence.BlockRun, job, segment int) move {
	ran := run.Jobs[job]
	if ran.Skip != nil || ran.Done != nil {
		return move{}
	}
	if len(run.Block.Jobs[job].Scores) > 0 && ran.Response() != nil {
		return move{kind: moveScore, job: job}
	}
	if len(ran.Attempts) == 0 {
		if _, needs := shownOutputs(run, job); needs != "" {
			return move{kind: moveSkip, job: job, needs: needs}
		}
		return move{kind: moveAsk, job: job}
	}
	// What an earlier segment attempted may have been paid for, and is never sent again.
	if last := ran.Attempts[len(ran.Attempts)-1]; last.Segment == segment && last.Result != nil {
		if wait, due := retryWait(p.Retries, last.Retry, last.Result.Reply); due {
			return move{kind: moveAsk, job: job, retry: last.Retry + 1, notBefore: last.Ended.Add(wait)}
		}
	}
	return move{}
}

// shownOutputs returns, by name, the outputs that a job reads, or else the first that it cannot have.
func shownOutputs(run evidence.BlockRun, job int) (outputs map[string]string, missing string) {
	for _, m := range run.Block.Jobs[job].Messages {
		for _, part := range m.Parts {
			if part.Output == "" {
				continue
			}
			source := slices.IndexFunc(run.Block.Jobs, func(j Job) bool { return j.Name == part.Output })
			response := run.Jobs[source].Response()
			if response == nil || response.Finding != nil {
				return nil, part.Output
			}
			if outputs == nil {
				outputs = map[string]string{}
			}
			outputs[part.Output] = response.Text
		}
	}
	return outputs, ""
}

const statusTooManyRequests = 429

// stoppingStatuses end a run at once: the next request would meet the same answer.
var stoppingStatuses = map[int]evidence.Stop{
	401:                   evidence.StopUnauthorized,
	402:                   evidence.StopPaymentRequired,
	403:                   evidence.StopUnauthorized,
	statusTooManyRequests: evidence.StopRateLimited,
}

func statusOf(reply Reply) int { return cmp.Or(reply.InnerStatus, reply.Status) }

// retryWait says whether the allowance covers a reply, and how long to wait first.
func retryWait(allowance *Retries, retries int, reply Reply) (wait time.Duration, due bool) {
	if allowance == nil || retries >= allowance.PerJob || reply.Class == evidence.ClassResponse || reply.ErrorCode == "insufficient_quota" {
		return 0, false
	}
	status := statusOf(reply)
	listed := slices.Contains(allowance.On, strconv.Itoa(status)) ||
		status/100 == 5 && slices.Contains(allowance.On, "5xx") ||
		stoppingStatuses[status] == "" && slices.Contains(allowance.On, string(reply.Class))
	longest := time.Duration(allowance.MaxWait)
	if reply.RetryAfterMS == nil {
		return min(time.Second<<min(retries, 16), longest), listed
	}
	return time.Duration(*reply.RetryAfterMS) * time.Millisecond, listed && *reply.RetryAfterMS <= longest.Milliseconds()
}
