// Package score marks a reply as a run does, and checks beforehand that a case can be scored.
//
// [Job] gives a reply's marks, [Extract] finds the answer in a text, and [Validate] refuses a scoring that every reply
// would pass or fail. For an agent, [Writes] sets its tool calls against the expected ones. The executor and the
// auditor use the same rules, which docs/format/scoring.md defines.
package score

import (
	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// A Kind is what other packages may know of a kind of score, so that none of them lists the kinds.
type Kind = rules.Kind

// What a kind of score is worked out from: the reply's text, an episode's tool calls, a judge's rating, or the
// experiment's own Go code.
const (
	FromText     = rules.FromText
	FromCalls    = rules.FromCalls
	FromJudge    = rules.FromJudge
	FromFunction = rules.FromFunction
)

// Traits returns the zero Kind for a name that is no kind.
func Traits(kind evidence.ScoreKind) Kind { return rules.Traits(kind) }

// Kinds lists the names of the kinds, sorted.
func Kinds() []evidence.ScoreKind { return rules.Kinds() }

// Version returns that of the scoring rules, which each run records.
func Version() int { return rules.Version }

// Validate says why a scoring could not score a reply, or would give every reply the same score.
func Validate(s evidence.Scoring, measure evidence.Measure) error { return rules.Validate(s, measure) }

// Unmatchable says why no reply could be right under a valid scoring, as with the extraction choice and
// the expected answer Paris.
func Unmatchable(s evidence.Scoring) error { return rules.Unmatchable(s) }

// PreferenceRubric is that on which a judge rates two outputs for a preference. The one rated higher wins.
func PreferenceRubric(asks string) evidence.Rubric { return rules.PreferenceRubric(asks) }

// CheckPairs reports whether a block's score is a preference. If so, the error says why it would not be a fair one.
func CheckPairs(block evidence.Block, score string) (isPreference bool, _ error) {
	return rules.CheckPairs(block, score)
}

// Job returns the marks that a job's response gives, and the first of its output checks that failed. For a score that
// is a Go function, it asks external for the mark. shown has the job's [evidence.BlockRun.Outputs].
func Job(
	design evidence.Design, job evidence.Job, ran evidence.JobRun, shown map[string]string,
	external func(evidence.NamedScoring) evidence.Mark,
) ([]evidence.Mark, *evidence.Finding) {
	response := rules.ResponseOf(job, ran)
	response.Outputs = shown
	return response.Marks(design, job, external), response.Finding(job)
}

// JudgedChecks is the kind of a judge's score that holds a reply to checks, among which is an llm-rubric.
const JudgedChecks = rules.ScoreJudgedChecks

// A Check is one of those of [evidence.ScoreChecks].
type Check = rules.Check

// ParseCheck reads one, such as "not-contains: sorry". A text that names none is the one to equal.
func ParseCheck(text string) (Check, error) { return rules.ParseCheck(text) }

// Extract finds the answer in a text. An extraction that is not valid finds nothing.
func Extract(e evidence.Extraction, text string) (answer string, found bool) {
	return rules.Extract(e, text)
}

// PassesEcho reports whether a reply that only repeats the prompt would be right. It cannot tell for a
// Go function or a judge.
func PassesEcho(s evidence.Scoring, prompt string) bool { return rules.PassesEcho(s, prompt) }

// Gold reads the Expected of ScoreToolCalls or ScoreDrift, and keeps the calls that are writes among these tools.
func Gold(expected string, tools []evidence.Tool) ([]evidence.ToolCall, error) {
	return rules.Gold(expected, tools)
}

// CheckGold says why no agent could match the gold of a job's score, or why doing nothing would match it by mistake.
// It passes any other kind of score.
func CheckGold(s evidence.Scoring, job evidence.Job, protocol evidence.Protocol) error {
	return rules.CheckGold(s, job, protocol)
}

// An Alignment sets the writes that a score of calls counts against its gold.
type Alignment = rules.Alignment

// Writes aligns those that an episode has made so far. Equal arguments are given equal text.
func Writes(s evidence.Scoring, job evidence.Job, ran evidence.JobRun) Alignment {
	return rules.ResponseOf(job, ran).Align(s, job.Episode.Tools)
}

// Align lets each write, in order, use up the first gold write that it matches and that is still
// unused. A write that finds none is misaligned.
func Align[Call any](writes, gold []Call, matches func(write, gold Call) bool) (aligned, used []bool) {
	return rules.Align(writes, gold, matches)
}
