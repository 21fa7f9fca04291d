package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/experiments/internal/taubench"
)

// terminations are τ²-bench's words for the endings that are scored.
var terminations = map[evidence.Ending]string{
	evidence.EndingFinished:      taubench.AgentStop,
	evidence.EndingMaxCalls:      taubench.MaxSteps,
	evidence.EndingOverflow:      taubench.Overflow,
	evidence.EndingMalformedCall: taubench.AgentError,
	evidence.EndingCrashed:       taubench.AgentError,
}

// expectedCalls are those of a job's first drift score, or else of its first tool_calls score.
func expectedCalls(job evidence.Job, measures []evidence.Measure) (expected string, found bool) {
	for _, kind := range []evidence.ScoreKind{evidence.ScoreDrift, evidence.ScoreToolCalls} {
		for _, measure := range measures {
			if scoring := job.Scores[measure.Name]; scoring.Kind == kind {
				return scoring.Expected, true
			}
		}
	}
	return "", false
}

// rewardOf scales a score so that its worst is 0 and its best is 1.
func rewardOf(block evidence.BlockRun, job int, measure evidence.Measure) *float64 {
	value := block.Mark(job, measure.Name).Value
	switch {
	case value == nil:
		return nil
	case measure.LowerIsBetter:
		return new((measure.Max - *value) / (measure.Max - measure.Min))
	}
	return new((*value - measure.Min) / (measure.Max - measure.Min))
}

// episodeRecord reads a scored episode. Its steps are the replies of the model under test.
func episodeRecord(block evidence.BlockRun, job int, outcome metric.Outcome, expected string) metric.Record {
	planned, record := block.Block.Jobs[job], metric.Record{Outcome: outcome}
	if record.Termination == taubench.AgentStop && planned.Episode.User != nil {
		record.Termination = taubench.UserStop
	}
	stepOfTurn := map[int]int{}
	for i, turn := range block.Transcript(job) {
		record.Chars += utf8.RuneCountInString(turn.Content)
		if turn.From != nil && turn.Role == "assistant" && turn.Aside == "" {
			tokens := metric.ValueOr(turn.From.Result.Usage.Input, metric.Unknown)
			record.PromptTokens = append(record.PromptTokens, int(tokens))
			record.RunSteps = append(record.RunSteps, turn.From.Step)
			stepOfTurn[i] = len(record.PromptTokens)
		}
	}
	alignment := score.Writes(evidence.Scoring{Kind: evidence.ScoreDrift, Expected: expected}, planned, block.Jobs[job])
	for _, call := range alignment.Gold {
		record.Gold = append(record.Gold, metric.Gold{Call: scoredCall(call), Exact: true})
	}
	for _, write := range alignment.Writes {
		result := cmp.Or(write.Result, &evidence.Message{})
		record.Writes = append(record.Writes, metric.Write{
			Call:   scoredCall(write.ToolCall),
			Step:   stepOfTurn[write.Turn],
			Failed: result.IsError || strings.HasPrefix(result.Content, "Error"),
		})
	}
	return record
}

// scoredCall keeps the spelling that package score gave each argument, so that both find the same calls equal.
func scoredCall(call evidence.ToolCall) metric.Call {
	parsed := metric.Call{Name: call.Name}
	_ = json.Unmarshal([]byte(call.Arguments), &parsed.Arguments) // Package score gives only sound objects.
	return parsed
}

func isTrial(job evidence.Job) bool {
	return job.Episode != nil && job.Episode.Agent == taubench.Name && job.Episode.Environment != nil
}

// addTrial reads a scored trial of τ²-bench as that benchmark would have saved it. The messages come from
// the journal, which has them even if τ²-bench dropped the dialogue.
func (r *runReader) addTrial(c *condition, block evidence.BlockRun, job int, outcome metric.Outcome) error {
	var setup taubench.Setup
	var state taubench.State
	err := cmp.Or(
		json.Unmarshal(block.Block.Jobs[job].Episode.Environment.Setup, &setup),
		json.Unmarshal([]byte(block.Jobs[job].Done.State), &state))
	if err != nil {
		return fmt.Errorf("this is no trial of τ²-bench: %w", err)
	}
	c.Run.isTau2, c.Domain, c.agent = true, setup.Domain, cmp.Or(c.agent, state.Agent)
	if state.Gold != nil { // for the task's trials that have none
		task := taubench.Task{ID: taubench.ID(outcome.TaskID)}
		task.Criteria.Actions = state.Gold
		r.tasks = append(r.tasks, task)
	}

	messages, runSteps := trialMessages(block, job)
	outcome.RunSteps = runSteps
	outcome.Termination = cmp.Or(state.Termination, outcome.Termination)
	outcome.Chars, outcome.Empty = cmp.Or(state.Chars, taubench.Chars(messages)), len(messages) == 0
	return c.simulations.add(outcome, &taubench.Simulation{Messages: messages, Gold: state.Gold})
}

// trialMessages are the agent's last request as τ²-bench made it, which has the whole dialogue so far, and
// then its reply. Like τ²-bench's own record, they leave out the system message.
func trialMessages(block evidence.BlockRun, job int) (messages []taubench.Message, runSteps []int) {
	transcript := block.Transcript(job)
	var turns []evidence.Turn
	replies := map[int]*evidence.AttemptRun{} // by place, since τ²-bench may spell a reply anew
	for _, attempt := range block.Jobs[job].Attempts {
		if attempt.Role != "" {
			continue
		}
		if attempt.Given != nil {
			turns = turns[:0]
			for _, span := range attempt.Given.Use {
				turns = append(turns, transcript[span[0]:span[1]]...)
			}
		}
		if attempt.Result != nil && attempt.Result.Class == evidence.ClassResponse {
			replies[len(turns)] = attempt
			turns = append(turns, evidence.Turn{Message: attempt.Result.Message()})
		}
	}

	for i, turn := range turns {
		m := taubench.Message{Role: turn.Role, Content: taubench.ContentOf(turn.Content)}
		for _, call := range turn.ToolCalls {
			m.Calls = append(m.Calls, taubench.Call{Name: call.Name, Arguments: []byte(call.Arguments)})
		}
		if reply := replies[i]; reply != nil {
			m.Usage.Prompt = new(int(metric.ValueOr(reply.Result.Usage.Input, metric.Unknown)))
			if i == len(turns)-1 && (reply.Result.Overflow || reply.Result.Malformed()) {
				m.Calls = nil // They never ran.
			}
		}
		if m.Role == "assistant" {
			runSteps = append(runSteps, cmp.Or(replies[i], &evidence.AttemptRun{}).Step)
		}
		if m.Role != "system" {
			messages = append(messages, m)
		}
	}
	return messages, runSteps
}
