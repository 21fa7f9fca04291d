package harness

import (
	"fmt"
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
