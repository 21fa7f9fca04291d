package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

const (
	notRun     = "not_run"
	skipped    = "skipped"
	unfinished = "unfinished"
)

// NoWrite is the cause of a [Gap] that is no failure: an episode made no write, and so has no drift.
const NoWrite = "no_write"

// begun is also true of an episode that ended before its first call.
func begun(job evidence.JobRun) bool { return len(job.Attempts) > 0 || job.Done != nil }

func started(run evidence.BlockRun) bool { return slices.ContainsFunc(run.Jobs, begun) }

// answered ignores the judges of named scores, whose failure is a gap in those scores alone.
func answered(run evidence.BlockRun) bool {
	for i, job := range run.Block.Jobs {
		if job.Judges == "" && run.Jobs[i].Response() == nil {
			return false
		}
	}
	return true
}

// Shortfall says how a run misses its protocol's min_complete. It is empty if it does not, and for a
// shard, since the limit is about the merged run.
func Shortfall(run *audit.Run) string {
	blocks, least := run.Audit.Blocks, run.Setup.Design.Protocol.MinComplete
	all := blocks.Complete + blocks.Incomplete + blocks.NotStarted - blocks.Spared
	if run.Setup.Shard.Of > 0 || float64(blocks.Complete)/float64(max(all, 1)) >= least {
		return ""
	}
	return fmt.Sprintf("the share of complete blocks is %d of %d, and min_complete is %g", blocks.Complete, all, least)
}

// An objection says why a response gives a score no value. It is empty if the response does.
type objection func(evidence.Job, *evidence.Result) string

// gapsIn lists causes only: a skipped job is the effect of one, and the jobs that a stop left
// unsent are one cause between them.
func gapsIn(run evidence.BlockRun, object objection) []Gap {
	if !started(run) {
		return nil
	}
	var gaps []Gap
	stopped := false
	for i, job := range run.Block.Jobs {
		ran := run.Jobs[i]
		gap := Gap{Block: run.Block.ID, Case: run.Block.Case.ID, Job: job.Name, Condition: job.Condition}
		switch {
		case job.Judges != "", ran.Skip != nil, !begun(ran) && stopped:
		case !begun(ran):
			stopped = true
			gap.Cause, gap.Message = notRun, "the run stopped before "+job.Name+" was sent"
		default:
			gap.explain(job, ran, object)
		}
		if gap.Cause != "" {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// explain sets the cause and the message, unless what a begun job came to can be used.
func (g *Gap) explain(job evidence.Job, ran evidence.JobRun, object objection) {
	result := ran.Response()
	if result == nil && job.Episode == nil {
		result = ran.Attempts[len(ran.Attempts)-1].Result
	}
	switch {
	case result == nil && job.Episode != nil:
		g.explainEpisode(job, ran)
	case result == nil:
		g.Cause = string(evidence.ClassUnknown)
		g.Message = job.Name + " was sent, but the run ended before its result was recorded"
	case result.Class != evidence.ClassResponse:
		g.Cause, g.Message = string(result.Class), job.Name+" failed with "+failureInWords(result.Reply)
	case result.Finding != nil:
		g.Cause, g.Finding = string(cmp.Or(result.Outcome, evidence.FailedCheck)), result.Finding
		g.Message = fmt.Sprintf("the output of %s failed the check %s", cmp.Or(job.Condition, job.Name), result.Finding.Check)
		if result.Finding.Line > 0 {
			g.Message += fmt.Sprintf(" at line %d, column %d", result.Finding.Line, result.Finding.Column)
		}
	case object != nil:
		if g.Message = object(job, result); g.Message != "" {
			g.Cause = string(result.Outcome)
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
