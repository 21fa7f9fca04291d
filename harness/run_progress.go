package harness

import (
	"cmp"
	"fmt"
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
	// Block is the block's title, and Job the job's name.
	Block, Job string
	Result     evidence.Result
	// Step is the result's in an episode, and Ending is set once that is over.
	Step   int
	Ending evidence.Ending
	// Problem says why an episode failed, or why a score is missing. It may quote a program's output.
	Problem string
	// Wait is set, in place of a result, when rpm or tpm holds the run up.
	Wait time.Duration
	// Cost is what the run is known to have spent. It is nil without prices. Unpriced counts the requests
	// whose cost is not known, and so not part of it.
	Cost     *evidence.Micros
	Unpriced int
	// Left estimates the time to the end of the plan.
	Left time.Duration
}

// String is one line for a terminal. It shows none of the model's replies.
func (p Progress) String() string {
	what := cmp.Or(string(p.Result.Outcome), "answered")
	if p.Result.Class != evidence.ClassResponse {
		what = describeFailure(p.Result.Reply)
	}
	if p.Ending != "" {
		what = strings.TrimSuffix(fmt.Sprintf("%s after %s, %s", p.Ending, text.Count(p.Step, "call"), p.Result.Outcome), ", ")
	} else if p.Step > 0 {
		what = fmt.Sprintf("step %d %s", p.Step, what)
	}
	if p.Wait > 0 {
		what = fmt.Sprintf("waits %s to keep to rpm or tpm", p.Wait.Round(time.Second))
	}
	if p.Problem != "" {
		what += ": " + p.Problem
	}
	line := fmt.Sprintf("[%d/%d] %s, %s: %s", p.Done, p.Planned, p.Block, p.Job, what)
	if p.Cost != nil && p.Unpriced > 0 {
		line += fmt.Sprintf("; %s so far, and %s of unknown cost", text.Dollars(p.Cost.Dollars()), text.Count(p.Unpriced, "request"))
	} else if p.Cost != nil {
		line += fmt.Sprintf("; %s so far", text.Dollars(p.Cost.Dollars()))
	}
	if left := p.Left.Round(time.Second); left > 0 {
		line += fmt.Sprintf(" (about %s left)", left)
	}
	return text.Line(line)
}

func describeFailure(reply Reply) string {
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

// report tells the caller of the lane's latest result, or of its episode's end.
func (e *executor) report(l *lane) {
	if awaitsScores := len(l.job().Scores) > 0 && l.ran().Done == nil && l.ran().Response() != nil; e.Progress == nil || awaitsScores {
		return
	}
	p := e.progress(l)
	if len(l.ran().Attempts) > 0 && l.attempt().Result != nil {
		p.Step, p.Result = l.attempt().Step, *e.forDisk(l.attempt().Result)
	}
	if done := l.ran().Done; done != nil {
		p.Ending, p.Problem = done.Ending, done.Error
		for _, measure := range slices.Backward(e.setup.Design.Scores) {
			if mark, has := done.Scores[measure.Name]; has {
				if p.Result.Outcome = mark.Outcome; mark.Error != "" {
					p.Problem = fmt.Sprintf("the score %s is missing: %s", measure.Name, mark.Error)
				}
			}
		}
	}
	e.Progress(p)
}

// reportWait speaks of a wait that would look like a hang.
func (e *executor) reportWait(l *lane, wait time.Duration) {
	if e.Progress != nil && wait >= 5*time.Second {
		p := e.progress(l)
		p.Wait, p.Left = wait, p.Left+wait
		e.Progress(p)
	}
}

func (e *executor) progress(l *lane) Progress {
	p := Progress{Done: e.jobs, Planned: e.planned, Block: l.Block.Title(l.Number), Job: l.job().Name, Left: e.timeLeft(l)}
	if len(e.setup.Prices) > 0 {
		p.Cost, p.Unpriced = new(e.cost), e.unpriced
	}
	return p
}

func (e *executor) timeLeft(l *lane) time.Duration {
	calls := max(e.planned-e.jobs-e.stock.freeAfter(l.Number), 0)
	if l.job().Episode != nil { // a job takes as many calls as those so far did
		calls *= (e.attempts + len(e.reused)) / max(e.jobs, 1)
	}
	left := e.pace.estimate(calls, e.pause()) / time.Duration(e.protocol.Concurrency)
	if rpm := e.protocol.RPM; rpm > 0 { // requests start in bursts, a minute apart
		left = max(left, time.Duration(calls/rpm)*time.Minute)
	}
	if tpm := e.protocol.TPM; tpm > 0 {
		left = max(left, time.Duration(min(int64(calls)*(e.tokens/int64(max(e.attempts, 1)))/tpm, int64(calls)))*time.Minute)
	}
	return left
}
