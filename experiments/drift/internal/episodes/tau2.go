package episodes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/results"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
	"github.com/labspec/labspec/experiments/internal/trial"
)

// IsTau2 reports whether path is a run of the experiment tau2.
func IsTau2(path string) bool {
	folder, err := evidence.Open(path)
	return err == nil && folder.Manifest.Experiment == trial.Name
}

func isTrial(job evidence.Job) bool {
	return job.Episode != nil && job.Episode.Agent == trial.Name && job.Episode.Environment != nil
}

// trialOf measures a scored trial of τ²-bench in that benchmark's terms. The steps come from the journal,
// which has them even if τ²-bench dropped the dialogue.
func (r *reader) trialOf(block evidence.BlockRun, job int, condition *Condition) (results.Dialogue, error) {
	done := block.Jobs[job].Done
	var setup trial.Setup
	var state trial.State
	if err := cmp.Or(json.Unmarshal(block.Block.Jobs[job].Episode.Environment.Setup, &setup), json.Unmarshal([]byte(done.State), &state)); err != nil {
		return results.Dialogue{}, fmt.Errorf("this is no trial of τ²-bench: %w", err)
	}
	condition.Tau2, condition.Domain, condition.Tasks = true, setup.Domain, r.tasks
	condition.Implementation = cmp.Or(condition.Implementation, state.Agent)

	d := r.follow(history(block, job))
	d.Termination, d.Overflowed = cmp.Or(state.Termination, terminations[done.Ending]), done.Ending == evidence.EndingOverflow
	d.Chars = cmp.Or(state.Chars, d.Chars)
	if state.Gold == nil {
		return d, nil // Another trial of the task may have it.
	}
	d.Gold = &results.Actions{}
	for _, action := range state.Gold {
		if r.writes[action.Name] {
			d.Gold.Writes = append(d.Gold.Writes, match.Gold{Call: pythonCall(action.Name, string(action.Arguments)), ByUser: action.Requestor == "user", Compare: action.Compare})
		}
	}
	r.tasks[block.Block.Case.ID] = *d.Gold
	return d, nil
}

// history is the agent's last request as τ²-bench made it, which has the whole dialogue so far, and then its
// reply. Each message that a model wrote gets From, even if τ²-bench has spelled it anew.
func history(block evidence.BlockRun, job int) (turns []evidence.Turn) {
	transcript, replies := block.Transcript(job), map[int]*evidence.AttemptRun{}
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
		if result := attempt.Result; result != nil && result.Class == evidence.ClassResponse {
			replies[len(turns)] = attempt
			turns = append(turns, evidence.Turn{Message: result.Message()})
		}
	}
	for i := range turns {
		turns[i].From = replies[i]
	}
	return turns
}

// follow counts the greeting as a step, and pairs calls with their results by position.
func (r *reader) follow(turns []evidence.Turn) (d results.Dialogue) {
	for i, turn := range turns {
		if turn.Role == "system" {
			continue
		}
		d.Messages, d.Chars = d.Messages+1, d.Chars+utf8.RuneCountInString(turn.Content)
		if turn.Role != "assistant" {
			continue
		}
		d.PromptTokens = append(d.PromptTokens, promptTokens(turn.From))
		if turn.From != nil && i == len(turns)-1 && (turn.From.Result.Overflow || turn.From.Result.Malformed()) {
			continue // Its calls never ran.
		}
		for n, call := range turn.ToolCalls {
			if answer := i + 1 + n; r.writes[call.Name] {
				failed := answer < len(turns) && strings.HasPrefix(turns[answer].Content, "Error")
				d.Writes = append(d.Writes, results.Write{Call: pythonCall(call.Name, call.Arguments), Step: len(d.PromptTokens), Failed: failed})
			}
		}
	}
	return d
}

// pythonCall reads arguments as they are read in a results file.
func pythonCall(name, arguments string) match.Call {
	call := match.Call{Name: name}
	_ = jsonfile.Parse(arguments, &call.Arguments) // τ²-bench has read them, or there are none.
	return call
}
