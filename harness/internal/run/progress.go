package run

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// Progress reports one result, the end of an episode, or a wait.
type Progress struct {
	// Done of Planned jobs have been dealt with, in all segments.
	Done, Planned int
	// Case names the job's case, with its factors, and Job the job.
	Case, Job string
	Result    evidence.Result
	// Retrying says that the result is a failure, and that its request will be sent again.
	Retrying bool
	// Outcome is that of a job which has been scored, and Judge says that it rates others.
	Outcome evidence.Outcome
	Judge   bool
	// Step is the result's in an episode, and Ending is set once that is over.
	Step   int
	Ending evidence.Ending
	// Problem says why an episode failed, or why a score is missing. It may quote a program's output.
	Problem string
	// Wait is set, in place of a result, when a rate limit or a retry holds the run up.
	Wait time.Duration
	// Batched is set, in place of a result, for news of batches. It counts their requests, of which the providers have
	// finished BatchDone. Submitted is one that a provider has just taken.
	Batched, BatchDone int
	Submitted          *evidence.Batch
	// Cost is what the run is known to have spent. It is nil without prices. Unpriced counts the requests
	// whose cost is not known, and so not part of it.
	Cost     *evidence.Micros
	Unpriced int
	// Elapsed is the time since this run or resume began, by its own clock.
	Elapsed time.Duration
	// Rate is how many jobs have lately been finished in a second, apart from reused ones. Left estimates the time to
	// the end of the plan. Each is 0 while it is not known.
	Rate float64
	Left time.Duration
}

// String is one line for a log. It shows none of the model's replies.
func (p Progress) String() string {
	line := fmt.Sprintf("[%d/%d] case %s, %s: %s", p.Done, p.Planned, p.Case, p.Job, p.event())
	if p.Batched > 0 {
		line = fmt.Sprintf("[%d/%d] %s", p.Done, p.Planned, p.event())
	}
	if p.Failed() || p.Submitted != nil {
		return text.Line(line) // which is long enough
	}
	if p.Rate > 0 {
		line += "; " + text.Rate(p.Rate)
	}
	if p.Cost != nil {
		line += fmt.Sprintf("; %s so far", text.Dollars(p.Cost.Dollars()))
	}
	if p.Cost != nil && p.Unpriced > 0 {
		line += fmt.Sprintf(", and %s of unknown cost", text.Count(p.Unpriced, "request"))
	}
	if left := p.Left.Round(time.Second); left > 0 {
		line += fmt.Sprintf(" (about %s left)", left)
	}
	return text.Line(line)
}

func (p Progress) event() string {
	what := cmp.Or(string(p.Outcome), "answered")
	switch {
	case p.Submitted != nil:
		return fmt.Sprintf("submitted %s, of %s. It may take a day; Ctrl-C leaves it running, for a resume to collect",
			p.Submitted.ID, text.Count(p.Submitted.Count, "request"))
	case p.Batched > 0 && p.Problem != "":
		return "the batch API will be asked again: " + p.Problem
	case p.Batched > 0:
		return fmt.Sprintf("in batches: %d of %s done", p.BatchDone, text.Count(p.Batched, "request"))
	case p.Wait > 0:
		return fmt.Sprintf("waits %s to keep to a rate limit", p.Wait.Round(time.Second))
	case p.Result.Throttled:
		what = "waits for the server's rate limit"
	case p.Retrying:
		what = describeFailure(p.Result.Reply) + "; it will be tried again"
	case p.Result.Class != evidence.ClassResponse:
		what = describeFailure(p.Result.Reply)
	}
	if p.Ending != "" {
		what = fmt.Sprintf("%s after %s, %s", p.Ending, text.Count(p.Step, "call"), p.Outcome)
		what = strings.TrimSuffix(what, ", ")
	} else if p.Step > 0 {
		what = fmt.Sprintf("step %d %s", p.Step, what)
	}
	if p.Problem != "" {
		what += ": " + p.Problem
	}
	return what
}

// Failed is true of a failed request or episode, and of a missing score. A 429 that is flow control is none, and nor
// is a reply that the transport follows up.
func (p Progress) Failed() bool {
	routine := p.Result.Throttled || p.Result.Again && p.Retrying
	unanswered := p.Result.Class != "" && p.Result.Class != evidence.ClassResponse
	return unanswered && !routine || p.Problem != ""
}

// A FailureFilter picks the failures that are worth a line of their own. The report lists them all.
type FailureFilter struct {
	retried, lost int
	// last describes the failure before.
	last string
}

// Shows is true of the first few failures that will be retried, which may be all that explains a stall, and of the
// first few that will not. It is false of one that repeats the failure before.
func (f *FailureFilter) Shows(p Progress) bool {
	const mostRetried, mostLost = 2, 10
	if !p.Failed() || p.event() == f.last {
		return false
	}
	f.last = p.event()
	if p.Retrying {
		f.retried++
		return f.retried <= mostRetried
	}
	f.lost++
	return f.lost <= mostLost
}

// LogProgress prints the first event, each long wait and the first failures. Other lines are 10 seconds apart, and
// grow to a minute apart in a long run.
func LogProgress(w io.Writer) func(Progress) {
	var failures FailureFilter
	var due time.Duration
	return func(p Progress) {
		if failures.Shows(p) || p.Wait > 0 || p.Submitted != nil || p.Elapsed >= due {
			due = p.Elapsed + min(max(p.Elapsed/10, 10*time.Second), time.Minute)
			fmt.Fprintln(w, p)
		}
	}
}

func describeFailure(reply evidence.Reply) string {
	words := strings.ReplaceAll(string(reply.Class), "_", " ")
	if status := statusOf(reply); status/100 > 2 {
		words = fmt.Sprint("HTTP ", status)
	}
	if strings.HasPrefix(reply.Error, words) || strings.HasPrefix(reply.Error, "HTTP ") {
		words = reply.Error
	} else if reply.Error != "" {
		words += ": " + reply.Error
	}
	// A transport records a server's "do not retry" as a wait of a year, and says so in the error.
	const year = 365 * 24 * time.Hour
	if reply.RetryAfterMS != nil && *reply.RetryAfterMS < year.Milliseconds() {
		words += fmt.Sprintf(" (the server asks for a wait of %.0f s)", float64(*reply.RetryAfterMS)/1000)
	}
	return text.Line(words)
}

// report tells the caller of the job's latest result, or of its job's end.
func (e *executor) report(j *activeJob) {
	if e.opts.Progress == nil || j.isDropped() {
		return
	}
	ran := j.ran()
	sent := len(ran.Attempts) > 0 && j.attempt().From == nil
	finished := ran.Done != nil || j.planned().Episode == nil && j.isLost(j.index)
	if sent && finished {
		e.throughput.add(ran.Attempts[0].Started, e.clock.now())
	}
	p := e.progress(j)
	if len(ran.Attempts) > 0 && j.attempt().Result != nil {
		p.Step, p.Result = j.attempt().Step, *e.forDisk(j.attempt().Result)
	}
	if p.Result.Class != evidence.ClassResponse {
		p.Retrying = j.nextMove().retry > 0
	}
	if j.planned().Recorded != nil {
		p.Result.Class, p.Retrying, p.Outcome = evidence.ClassResponse, false, j.Outcome(j.index)
	} else if ran.Done != nil {
		p.Ending, p.Problem, p.Outcome = ran.Done.Ending, ran.Done.Error, j.Outcome(j.index)
		if p.Ending == evidence.EndingCrashed {
			p.Problem = ran.Done.Note
		}
	}
	for _, mark := range slices.Backward(ran.Marks()) {
		p.Judge = mark.Job != p.Job
		if mark.Error != "" {
			p.Problem = fmt.Sprintf("the score %s is missing: %s", mark.Score, mark.Error)
		}
	}
	e.opts.Progress(p)
}

// reportWait speaks of a wait that would look like a hang, and that no pause explains.
func (e *executor) reportWait(wait time.Duration) {
	if e.opts.Progress == nil || wait < 5*time.Second || wait <= e.pause() || e.tasks > e.listening || e.setup.Batch {
		return
	}
	for _, endpoint := range e.endpoints.all {
		if len(endpoint.queue) > 0 {
			p := e.progress(endpoint.queue[0])
			p.Wait, p.Left = wait, max(p.Left, wait)
			e.opts.Progress(p)
			return
		}
	}
}

func (e *executor) progress(j *activeJob) Progress {
	t, now := e.totals, e.clock.now()
	// The totals count a single request as it is sent, and an episode as it ends.
	e.throughput.done = max(e.throughput.done, t.responses, t.jobs-len(t.inFlight))
	planned := e.planned - e.looks.sparedJobs()
	p := Progress{Done: min(e.throughput.done, planned), Planned: planned}
	p.Case, p.Job = j.Block.Label(), j.planned().Name
	p.Elapsed, p.Rate = now.Sub(e.throughput.began), e.throughput.rate(now, len(t.inFlight))
	p.Left = e.timeLeft(max(p.Planned-p.Done-e.cache.freeJobsAfter(j.Number), 0), p.Rate)
	if e.setup.Batch { // whose results come all at once
		p.Rate, p.Left = 0, 0
	}
	if len(e.setup.Prices) > 0 || t.knownCost > 0 {
		p.Cost, p.Unpriced = new(t.knownCost), t.unpriced
	}
	return p
}

// timeLeft goes by the recent rate, or by the protocol's limits while too few jobs have met them.
func (e *executor) timeLeft(jobs int, rate float64) time.Duration {
	left := time.Duration(jobs) * e.pause()
	if rate > 0 {
		left = max(left, time.Duration(float64(jobs)/rate*float64(time.Second)))
	}
	if rpm := e.protocol.RPM; rpm > 0 {
		left = max(left, time.Duration(jobs)*time.Minute/time.Duration(rpm))
	}
	if tpm := e.protocol.TPM; tpm > 0 {
		answered := max(e.totals.attempts-len(e.totals.inFlight)-e.totals.free, 1)
		tokens := float64(jobs) * float64(e.totals.knownTokens) / float64(answered)
		left = max(left, time.Duration(min(tokens/float64(tpm), float64(jobs))*float64(time.Minute)))
	}
	return left
}

// throughput measures how fast jobs have lately been finished.
type throughput struct {
	// began is the segment's start, and done the latest count of finished jobs.
	began time.Time
	done  int
	// ends are the times at which the jobs of the window ended. It opens after since.
	ends  []time.Time
	since time.Time
	// jobSeconds is the recent mean of a job's time.
	jobSeconds float64
}

// add keeps the window short enough to leave out a slow start or an earlier pace, and long enough to even out jobs
// that end in waves.
func (t *throughput) add(started, ended time.Time) {
	const leastJobs, usualWindow = 10, 20 * time.Second
	t.ends = append(t.ends, ended)
	t.jobSeconds = recentMean(t.jobSeconds, ended.Sub(latest(started, t.began)).Seconds())
	waves := time.Duration(3 * t.jobSeconds * float64(time.Second))
	window := min(max(usualWindow, waves), ended.Sub(t.began)/2)
	for len(t.ends) > leastJobs && ended.Sub(t.ends[0]) > window {
		t.since, t.ends = t.ends[0], t.ends[1:]
	}
}

// rate is 0 until the first jobs to start have mostly ended, since the first few would understate it.
func (t *throughput) rate(now time.Time, inFlight int) float64 {
	span := now.Sub(latest(t.since, t.began))
	if span <= 0 || t.since.IsZero() && len(t.ends) < inFlight {
		return 0
	}
	return float64(len(t.ends)) / span.Seconds()
}
