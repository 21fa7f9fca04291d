package run

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// An earlierJob is one of a reused run.
type earlierJob struct {
	// firstRequest is a hash, without the outputs of other jobs.
	firstRequest string
	// schemaHash is that of its schemas.
	schemaHash string
	// job has its messages only in an episode or for a replay, which are all that read them.
	job   evidence.Job
	setup *evidence.Setup
	ran   evidence.JobRun
	// replies are those of an episode that is reused whole, in order, but for abandoned ones.
	replies []stepReply
	// byStep is what steps returns, once it has been called.
	byStep [][]*evidence.AttemptRun
}

// A stepReply may have been cached as that of another run, which has it at another step.
type stepReply struct {
	step int
	*cachedReply
}

// schemaHashOf covers a job's schemas as they are sent. A request's hash sorts their properties, and a model heeds
// their order.
func schemaHashOf(job evidence.Job) string {
	var schemas bytes.Buffer
	_ = json.Compact(&schemas, job.Schema) // which fails only without one
	for _, tool := range cmp.Or(job.Episode, &evidence.Episode{}).Tools {
		_ = json.Compact(&schemas, tool.Parameters)
	}
	sum := sha256.Sum256(schemas.Bytes())
	return string(sum[:])
}

// covers reports whether an episode with this plan would make no request that the earlier one did not.
func (f *earlierJob) covers(planned evidence.Episode) bool {
	if f.job.Episode == nil {
		return false
	}
	goesFurther := f.ran.Done.Ending == evidence.EndingMaxCalls && planned.MaxCalls > f.job.Episode.MaxCalls
	return !goesFurther && f.hasPlanButForMaxCalls(planned)
}

func (f *earlierJob) hasPlanButForMaxCalls(planned evidence.Episode) bool {
	planned.MaxCalls = f.job.Episode.MaxCalls
	return reflect.DeepEqual(&planned, f.job.Episode)
}

// hasPlan reports whether it had this one, but for a max_calls that it stayed within.
func (f *earlierJob) hasPlan(planned *evidence.Episode) bool {
	if planned == nil || f.job.Episode == nil {
		return planned == f.job.Episode
	}
	calls := len(f.steps()) - len(f.ran.Done.Abandoned)
	stayedWithin := f.ran.Done.Ending != evidence.EndingMaxCalls && calls < planned.MaxCalls
	return (stayedWithin || planned.MaxCalls == f.job.Episode.MaxCalls) && f.hasPlanButForMaxCalls(*planned)
}

// isReusedWhole is true of an episode whose agent would not make the same requests again, or must not act twice.
func isReusedWhole(job evidence.Job) bool {
	e := job.Episode
	return e != nil && e.Agent != "" && (e.Program != "" || e.Environment != nil && e.Environment.Once)
}

// standsFor reports whether a job with this plan and this first request needs nothing but the earlier one's records.
func (f *earlierJob) standsFor(job evidence.Job, firstRequest string) bool {
	if f.firstRequest != firstRequest || f.schemaHash != schemaHashOf(job) || !f.hasPlan(job.Episode) {
		return false
	}
	if !isReusedWhole(job) {
		return true
	}
	for name, scoring := range job.Scores { // a metric needs the environment, which is gone
		if scoring.Kind == evidence.ScoreMetric && !reflect.DeepEqual(scoring, f.job.Scores[name]) {
			return false
		}
	}
	answered := 0
	for _, tries := range f.steps() {
		if last := tries[len(tries)-1]; last.Class() == evidence.ClassResponse || overflows(last) {
			answered++
		}
	}
	return len(f.replies) == answered-len(f.ran.Done.Abandoned)
}

// isTakenUpTo reports whether these attempts have its first replies, and no job has any other.
func (f *earlierJob) isTakenUpTo(attempts []*evidence.AttemptRun) bool {
	for i, reply := range f.replies {
		if i < len(attempts) && (attempts[i].From == nil || *attempts[i].From != reply.from) {
			return false
		}
		if i >= len(attempts) && reply.taken {
			return false
		}
	}
	return len(attempts) <= len(f.replies)
}

// markOf returns the mark that a metric gave an episode which is reused whole.
func (f *earlierJob) markOf(s evidence.NamedScoring) (_ evidence.Mark, found bool) {
	if f == nil || s.Scoring.Kind != evidence.ScoreMetric {
		return evidence.Mark{}, false
	}
	for _, mark := range f.ran.Marks() {
		if mark.Score == s.Measure.Name {
			return evidence.Mark{Value: mark.Value, Error: mark.Error, Note: mark.Note}, true
		}
	}
	return evidence.Mark{}, false
}

func (f *earlierJob) steps() [][]*evidence.AttemptRun {
	if f.byStep == nil {
		f.byStep = stepsOf(f.ran.Attempts)
	}
	return f.byStep
}

// request rebuilds that of a step as it was before any context policy, and for an agent's returns how it was given.
func (f *earlierJob) request(step int, turns []evidence.Turn) (_ evidence.Request, given evidence.Given) {
	if step == 0 {
		return f.setup.Request(f.job, nil), given
	}
	tries := f.steps()[step-1]
	for _, try := range tries {
		given = *cmp.Or(try.Given, &given)
	}
	if f.job.Episode.Agent == "" {
		reply := slices.IndexFunc(turns, func(t evidence.Turn) bool { return t.From != nil && t.From.Step >= step })
		given.Use = [][2]int{{0, max(reply, len(f.job.Messages))}}
		given.Tools, given.Schema = f.job.Episode.Tools, f.job.Schema
	}
	r := f.setup.Request(evidence.Job{Role: cmp.Or(tries[0].Role, f.job.Role), Params: f.job.Params}, nil)
	r.Params = given.Params.Over(r.Params)
	r.Tools, r.Schema, r.Target, r.Named, r.Rest = given.Tools, given.Schema, given.Target, given.Named, given.Rest
	if given.Target != nil {
		r.Model = given.Target.Model
	}
	for _, try := range f.ran.Attempts {
		if try.N == given.ToolsOf {
			r.Tools = try.Given.Tools
		}
	}
	for _, span := range given.Use {
		for _, turn := range turns[span[0]:span[1]] {
			r.Messages = append(r.Messages, turn.Message)
		}
	}
	return r, given
}
