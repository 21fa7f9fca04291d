package episodes

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/results"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// terminations are τ²-bench's words for the endings that are scored.
var terminations = map[evidence.Ending]string{
	evidence.EndingFinished:      "agent_stop",
	evidence.EndingMaxCalls:      "max_steps",
	evidence.EndingOverflow:      results.OverflowEnding,
	evidence.EndingMalformedCall: "agent_error",
}

// goldOf returns the calls that a job's first drift score expects, or else its first tool_calls score.
func goldOf(job evidence.Job, measures []evidence.Measure) (expected string, found bool) {
	for _, kind := range []evidence.ScoreKind{evidence.ScoreDrift, evidence.ScoreToolCalls} {
		for _, measure := range measures {
			if s := job.Scores[measure.Name]; s.Kind == kind {
				return s.Expected, true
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

// dialogueOf measures a scored episode. Its steps are the replies of the model under test.
func dialogueOf(block evidence.BlockRun, job int, expected string) (results.Dialogue, error) {
	episode, ending, transcript := block.Block.Jobs[job].Episode, block.Jobs[job].Done.Ending, block.Transcript(job)
	d := results.Dialogue{Termination: terminations[ending], Overflowed: ending == evidence.EndingOverflow, Messages: len(transcript), Gold: &results.Actions{}}
	if ending == evidence.EndingFinished && episode.User != nil {
		d.Termination = "user_stop"
	}
	gold, err := score.Gold(expected, episode.Tools)
	if err != nil {
		return d, err
	}
	for _, call := range gold {
		d.Gold.Writes = append(d.Gold.Writes, match.Gold{Call: callOf(call), Exact: true})
	}
	writesByID := map[string]int{}
	for _, turn := range transcript {
		d.Chars += utf8.RuneCountInString(turn.Content)
		if i, answersWrite := writesByID[turn.ToolCallID]; answersWrite && turn.Role == "tool" {
			d.Writes[i].Failed = turn.IsError || strings.HasPrefix(turn.Content, "Error")
		}
		if turn.From == nil || turn.Role != "assistant" {
			continue
		}
		d.PromptTokens = append(d.PromptTokens, promptTokens(turn.From))
		for _, call := range score.Writes(turn.From.Result.Reply, episode.Tools) {
			writesByID[call.ID] = len(d.Writes)
			d.Writes = append(d.Writes, results.Write{Call: callOf(call), Step: len(d.PromptTokens)})
		}
	}
	return d, nil
}

func promptTokens(attempt *evidence.AttemptRun) int32 {
	if attempt == nil || attempt.Result.Usage.Input == nil {
		return results.Unknown
	}
	return int32(min(*attempt.Result.Usage.Input, math.MaxInt32))
}

// callOf keeps the spelling that package score gave each argument, so that both find the same calls equal.
func callOf(call evidence.ToolCall) match.Call {
	var arguments map[string]jsontext.Value
	_ = json.Unmarshal([]byte(call.Arguments), &arguments) // Package score gives only sound objects.
	parsed := match.Call{Name: call.Name}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		parsed.Arguments = append(parsed.Arguments, jsonfile.Member{Name: name, Value: jsonfile.Canonical(arguments[name])})
	}
	return parsed
}
