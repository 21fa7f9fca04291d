// Package score lets an experiment read answers and tool calls as the scores do, to check its cases or to
// analyse a run. The rules are those of docs/scoring.md, and never change within an evidence format.
package score

import (
	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/internal/rules"
)

// Validate says why a scoring cannot be one of a job's Scores, for a score that runs from 0 to 1.
func Validate(s evidence.Scoring) error { return rules.ValidateMark(s, evidence.Measure{Max: 1}) }

// Extract finds the answer in a text. An extraction that is not valid finds nothing.
func Extract(e evidence.Extraction, text string) (answer string, found bool) {
	return rules.Extract(e, text)
}

// PassesEcho reports whether a reply that only repeats the prompt would be right. It cannot tell for a
// Go function or a judge.
func PassesEcho(s evidence.Scoring, prompt string) bool { return rules.PassesEcho(s, prompt) }

// Gold reads the Expected of ScoreToolCalls or ScoreDrift, and keeps the calls that are writes among
// these tools. Their arguments are in canonical form, so that equal ones have equal text.
func Gold(expected string, tools []evidence.Tool) ([]evidence.ToolCall, error) {
	return rules.Gold(expected, tools)
}

// Writes returns those of a reply's calls that change something, in the form of [Gold]. If no tool is
// marked as a write, all calls count.
func Writes(reply evidence.Reply, tools []evidence.Tool) []evidence.ToolCall {
	return rules.Writes(reply, tools)
}

// Align lets each write, in order, use up the first gold write that it matches and that is still
// unused. A write that finds none is misaligned.
func Align[Call any](writes, gold []Call, matches func(write, gold Call) bool) (aligned, used []bool) {
	return rules.Align(writes, gold, matches)
}
