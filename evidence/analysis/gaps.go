package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

const notRun = "not_run"

func started(run evidence.BlockRun) bool {
	return slices.ContainsFunc(run.Jobs, func(job evidence.JobRun) bool { return len(job.Attempts) > 0 })
}

// gapsIn lists causes only: a skipped job is the effect of one, and the jobs that a stop left
// unsent are one cause between them.
func gapsIn(run evidence.BlockRun, judged bool) []Gap {
	if !started(run) {
		return nil
	}
	var gaps []Gap
	stopped := false
	for i, job := range run.Block.Jobs {
		ran := run.Jobs[i]
		gap := Gap{Block: run.Block.ID, Case: run.Block.Case.ID, Job: job.Name, Condition: job.Condition}
		switch {
		case ran.Skip != nil, len(ran.Attempts) == 0 && stopped:
		case len(ran.Attempts) == 0:
			stopped = true
			gap.Cause, gap.Message = notRun, "the run stopped before "+job.Name+" was sent"
		default:
			gap.explain(job, ran.Attempts[len(ran.Attempts)-1].Result, judged)
		}
		if gap.Cause != "" {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// explain sets the cause and the message, unless the result can be used.
func (g *Gap) explain(job evidence.Job, result *evidence.Result, judged bool) {
	switch {
	case result == nil:
		g.Cause = string(evidence.ClassUnknown)
		g.Message = job.Name + " was sent, but the run ended before its result was recorded"
	case result.Class != evidence.ClassResponse:
		g.Cause, g.Message = string(result.Class), job.Name+" failed with "+failureInWords(result.Reply)
	case result.Finding != nil:
		g.Cause, g.Finding = string(result.Outcome), result.Finding
		g.Message = fmt.Sprintf("the output of %s failed the check %s", cmp.Or(job.Condition, job.Name), result.Finding.Check)
		if result.Finding.Line > 0 {
			g.Message += fmt.Sprintf(" at line %d, column %d", result.Finding.Line, result.Finding.Column)
		}
	case !judged || job.Score.Kind != evidence.ScoreRubric || result.Outcome == evidence.Rated:
	case result.Outcome == evidence.Refused:
		g.Cause, g.Message = string(result.Outcome), fmt.Sprintf("the judge (%s) refused: \"%s\"", job.Name, excerpt(refusal(result.Text)))
	default:
		g.Cause = string(result.Outcome)
		g.Message = fmt.Sprintf("the reply of the judge (%s) does not rate both outputs on every dimension, in range", job.Name)
		if result.Finish == evidence.FinishLength {
			g.Message += "; it was cut off at the token limit"
		}
	}
}

func failureInWords(reply evidence.Reply) string {
	words := string(reply.Class)
	if status := cmp.Or(reply.InnerStatus, reply.Status); status != 0 && !strings.HasPrefix(reply.Error, fmt.Sprint("HTTP ", status)) {
		words += fmt.Sprint(" ", status)
	}
	if reply.Error != "" {
		words += ": " + excerpt(reply.Error)
	}
	return words
}

// refusal returns the judge's reason, or its whole reply if the reason is not plain text.
func refusal(reply string) string {
	var parsed struct {
		Refuse string `json:"refuse"`
	}
	start, end := strings.Index(reply, "{"), strings.LastIndex(reply, "}")
	if start < 0 || end < start || json.Unmarshal([]byte(reply[start:end+1]), &parsed) != nil {
		return reply
	}
	return cmp.Or(parsed.Refuse, reply)
}
