package harness

import (
	"fmt"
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
	what := string(p.Result.Outcome)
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
	if strings.HasPrefix(reply.Error, words) {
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
