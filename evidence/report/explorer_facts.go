package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/money"
	"github.com/labspec/labspec/evidence/text"
)

// facts make the small print under a reply, or beside a step.
type facts []string

func (f *facts) note(when bool, format string, args ...any) {
	if when {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func (f facts) String() string { return strings.Join(f, " · ") }

func attemptFacts(try *evidence.AttemptRun) (list facts) {
	note := list.note
	note(try.Step > 0, "step %d", try.Step)
	note(try.Step == 0, "attempt %d", try.N)
	note(try.Retry > 0, "retry %d", try.Retry)
	note(try.Segment > 1, "segment %d", try.Segment)
	note(try.From != nil, "reused")
	result := try.Result
	if result == nil {
		return append(list, "no result was recorded")
	}
	list.finding(result.Finding)
	note(result.Status != 0 && result.Class != evidence.ClassResponse, "status %d", result.Status)
	note(result.Finish == evidence.FinishLength, "cut off at the token limit")
	note(result.Finish == evidence.FinishFiltered, "filtered")
	note(result.Overflow, "too long for the model")
	if usage := result.Usage; usage.Input != nil && usage.Output != nil {
		list.tokens(*usage.Input, *usage.Output)
	}
	if result.Cost != nil {
		list = append(list, text.Dollars(result.Cost.Dollars()))
	}
	took := try.Ended.Sub(try.Started).Round(time.Millisecond)
	note(took > 0, "%s", took)
	return list
}

// episodeFacts gives the totals. One that some step leaves unknown is left out.
func episodeFacts(setup evidence.Setup, ran evidence.JobRun) facts {
	list := facts{text.Count(len(ran.Attempts), "call")}
	input, output, known := int64(0), int64(0), len(ran.Attempts) > 0
	for _, try := range ran.Attempts {
		if classOf(try) != evidence.ClassResponse {
			continue
		}
		usage := try.Result.Usage
		if known = known && usage.Input != nil && usage.Output != nil; known {
			input, output = input+*usage.Input, output+*usage.Output
		}
	}
	if known {
		list.tokens(input, output)
	}
	if paid := money.Paid(setup, ran.Attempts...); paid != nil {
		list = append(list, text.Dollars(*paid))
	}
	if ran.Done != nil {
		list.finding(ran.Done.Finding)
	}
	return list
}

func (f *facts) tokens(input, output int64) {
	*f = append(*f, text.Thousands(input)+" + "+text.Thousands(output)+" tokens")
}

func (f *facts) finding(found *evidence.Finding) {
	if found != nil {
		*f = append(*f, fmt.Sprintf("failed the check %s at line %d, column %d", found.Check, found.Line, found.Column))
	}
}
