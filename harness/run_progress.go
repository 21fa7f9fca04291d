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

// Progress reports one result.
type Progress struct {
	// Done of Planned jobs have been dealt with, in all segments.
	Done, Planned int
	// Block is the block's title, and Job the job's name.
	Block, Job string
	Result     evidence.Result
	// Left estimates the time to the end of the plan.
	Left time.Duration
}

// String is one line for a terminal. It shows none of the model's text.
func (p Progress) String() string {
	what := cmp.Or(string(p.Result.Outcome), "answered")
	if p.Result.Class != evidence.ClassResponse {
		what = describeFailure(p.Result.Reply)
	}
	line := fmt.Sprintf("[%d/%d] %s, %s: %s", p.Done, p.Planned, p.Block, p.Job, what)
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

// report tells the caller of the lane's latest result, once that has its scores.
func (e *executor) report(l *lane) {
	if e.Progress == nil {
		return
	}
	result := *l.attempt().Result
	if done := l.Jobs[l.move.job].Done; done != nil {
		first := slices.IndexFunc(e.setup.Design.Scores, func(m Measure) bool { _, has := done.Scores[m.Name]; return has })
		result.Outcome = done.Scores[e.setup.Design.Scores[first].Name].Outcome
	}
	e.Progress(Progress{Done: e.jobs, Planned: e.planned, Block: l.title(), Job: l.job().Name, Result: result,
		Left: e.pace.estimate(e.planned-e.jobs, e.pause()) / time.Duration(e.protocol.Concurrency)})
}
