package explorer

import (
	"fmt"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/text"
)

// facts make the small print under a reply, or beside a step.
type facts []string

func (f facts) String() string { return strings.Join(f, " · ") }

func (f *facts) addIf(holds bool, format string, args ...any) {
	if holds {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

// addUsage gives the responses' tokens, and what the attempts cost. A total that one leaves unknown is left out.
func (f *facts) addUsage(cost *float64, attempts ...*evidence.AttemptRun) {
	var input, output int64
	known := true
	for _, try := range attempts {
		if try.Result != nil && try.Result.Usage.Input != nil && try.Result.Usage.Output != nil {
			input += *try.Result.Usage.Input
			output += *try.Result.Usage.Output
		} else if try.Class() == evidence.ClassResponse {
			known = false
		}
	}
	f.addIf(known && input+output > 0, "%s + %s tokens", text.Thousands(input), text.Thousands(output))
	if cost != nil {
		*f = append(*f, text.Dollars(*cost))
	}
}

func (f *facts) addFinding(found *evidence.Finding) {
	if found != nil {
		*f = append(*f, fmt.Sprintf("failed the check %s at line %d, column %d", found.Check, found.Line, found.Column))
	}
}

func attemptFacts(try *evidence.AttemptRun) (list facts) {
	list.addIf(try.Step > 0, "step %d", try.Step)
	list.addIf(try.Step == 0, "request %d", try.N)
	list.addIf(try.Retry > 0, "retry %d", try.Retry)
	list.addIf(try.Segment > 1, "after a resume")
	list.addIf(try.From != nil, "reused")
	result := try.Result
	if result == nil {
		return append(list, "no result was recorded")
	}
	list.addIf(result.Status != 0 && result.Class != evidence.ClassResponse, "status %d", result.Status)
	list.addIf(result.Finish == evidence.FinishLength, "cut off at the token limit")
	list.addIf(result.Finish == evidence.FinishFiltered, "filtered")
	list.addIf(result.Overflow, "too long for the model")
	list.addIf(result.Backend != "", "from %s", result.Backend)
	var cost *float64
	if result.Cost != nil {
		cost = new(result.Cost.Dollars())
	}
	list.addUsage(cost, try)
	took := try.Ended.Sub(try.Started).Round(time.Millisecond)
	list.addIf(took > 0, "%s", took)
	return list
}

func episodeFacts(setup evidence.Setup, ran evidence.JobRun) facts {
	list := facts{text.Count(len(ran.Attempts), "call")}
	list.addUsage(findings.Paid(setup, ran.Attempts...), ran.Attempts...)
	list.addFinding(ran.Finding())
	return list
}
