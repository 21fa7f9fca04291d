package audit

import (
	"fmt"
	"time"

	"github.com/labspec/labspec/evidence"
)

// jobRecords are what the journal has said of a job so far.
type jobRecords struct {
	skipped, done bool
	tries         []try
}

// A try is an attempt. Its result, once there is one, has the score that the auditor recomputed.
type try struct {
	segment int
	ended   time.Time
	result  *evidence.Result
}

// response is nil unless the job has one.
func (j jobRecords) response() *evidence.Result {
	for _, t := range j.tries {
		if t.result != nil && t.result.Class == evidence.ClassResponse {
			return t.result
		}
	}
	return nil
}

// A move is the one thing that the protocol lets a block do next.
type move struct {
	kind moveKind
	job  int
	// retry and notBefore describe a send, and needs names the output whose lack causes a skip.
	retry     int
	notBefore time.Time
	needs     string
}

type moveKind int

const (
	over moveKind = iota
	send
	skip
	awaitResult
	// finish is the done record of a job that has Scores.
	finish
)

// nextMove is the move of the first job that has one, in a segment. It depends on nothing but its
// arguments, and is the auditor's own version of what the executor decides.
func nextMove(retries *evidence.Retries, jobs []evidence.Job, records []jobRecords, segment int) move {
	for i, job := range jobs {
		tries := records[i].tries
		if len(tries) == 0 && !records[i].skipped {
			for _, name := range needsOf(job) {
				if _, usable := usableOutputs(jobs, records)[name]; !usable {
					return move{kind: skip, job: i, needs: name}
				}
			}
			return move{kind: send, job: i}
		}
		if len(job.Scores) > 0 && records[i].response() != nil && !records[i].done {
			return move{kind: finish, job: i}
		}
		// What a segment leaves in flight, or due a retry, no later one takes up.
		if len(tries) == 0 || tries[len(tries)-1].segment != segment {
			continue
		}
		switch last := tries[len(tries)-1]; {
		case last.result == nil:
			return move{kind: awaitResult, job: i}
		case mayRetry(retries, len(tries)-1, last.result.Reply):
			m := move{kind: send, job: i, retry: len(tries)}
			if asked := last.result.RetryAfterMS; asked != nil {
				m.notBefore = last.ended.Add(time.Duration(*asked) * time.Millisecond)
			}
			return m
		}
	}
	return move{kind: over}
}

// usableOutputs holds, by job name, the responses that failed no check.
func usableOutputs(jobs []evidence.Job, records []jobRecords) (outputs map[string]string) {
	for i, job := range jobs {
		if response := records[i].response(); response != nil && response.Finding == nil {
			if outputs == nil {
				outputs = map[string]string{}
			}
			outputs[job.Name] = response.Text
		}
	}
	return outputs
}

func mayRetry(allowed *evidence.Retries, retried int, reply evidence.Reply) bool {
	status, stop := stopFor(reply)
	switch {
	case allowed == nil, retried >= allowed.PerJob, reply.Class == evidence.ClassResponse:
		return false
	case reply.ErrorCode == "insufficient_quota", stop != "" && status != 429:
		return false
	case reply.RetryAfterMS != nil && *reply.RetryAfterMS > time.Duration(allowed.MaxWait).Milliseconds():
		return false
	}
	for _, failure := range allowed.On {
		if failure == fmt.Sprint(status) || failure == "5xx" && status >= 500 && status <= 599 || failure == string(reply.Class) && stop == "" {
			return true
		}
	}
	return false
}
