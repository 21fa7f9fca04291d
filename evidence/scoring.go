package evidence

import "encoding/json"

// Scoring describes how a response is scored. docs/format/scoring.md defines each kind.
type Scoring struct {
	Kind     ScoreKind `json:"kind"`
	Expected string    `json:"expected,omitempty"`
	// Accept lists the right answers of ScoreOneOf. It may take the place of Expected for ScoreContains,
	// ScoreNumber and ScoreJSONField too.
	Accept []string `json:"accept,omitempty"`
	// Pattern is the RE2 expression of ScoreRegexp, or the shape of a code for ScoreCode.
	Pattern string `json:"pattern,omitempty"`
	// Abstain is the word with which the model declines, for ScoreCode. With Expected empty,
	// declining is the right answer.
	Abstain string `json:"abstain,omitempty"`
	// Tolerance is the absolute difference that ScoreNumber allows.
	Tolerance float64 `json:"tolerance,omitzero"`
	// Field is the dotted path that ScoreJSONField reads.
	Field string `json:"field,omitempty"`
	// IgnoreCase applies to ScoreExact, ScoreOneOf, ScoreContains and ScoreJSONField.
	IgnoreCase bool `json:"ignore_case,omitzero"`
	// Name identifies the Go function of ScoreCustom or ScoreMetric.
	Name string `json:"name,omitempty"`
	// Lures label particular wrong answers.
	Lures []Lure `json:"lures,omitempty"`
	// Extract finds the answer in the reply. By default the whole reply is the answer.
	Extract *Extraction `json:"extract,omitzero"`
	// State scores the final state of an episode's environment, in place of its answer.
	State bool `json:"state,omitzero"`
	// From scores that member of a service's reply, in place of its answer: see [Member].
	From string `json:"from,omitempty"`
	// Whole makes ScoreContains match only whole words and numbers.
	Whole bool `json:"whole,omitzero"`
	// Strict says that the reply's form and its output limit are part of the task, so that no mark is in doubt.
	Strict bool `json:"strict,omitzero"`
	// Schema is the JSON Schema of ScoreJSONSchema.
	Schema json.RawMessage `json:"schema,omitzero"`
}

// An Extraction says where in a reply its answer is.
type Extraction struct {
	Kind ExtractKind `json:"kind"`
	// Pattern is the RE2 expression of ExtractPattern.
	Pattern string `json:"pattern,omitempty"`
}

// An ExtractKind names a way to find an answer.
type ExtractKind string

// The kinds of extraction.
const (
	ExtractLastNumber ExtractKind = "last_number"
	ExtractBoxed      ExtractKind = "boxed"
	ExtractChoice     ExtractKind = "choice"
	ExtractJSON       ExtractKind = "json"
	ExtractLastLine   ExtractKind = "last_line"
	// ExtractPattern takes the first group of the last match.
	ExtractPattern ExtractKind = "pattern"
)

// A Lure is a wrong answer that the material invites, with its label in reports.
type Lure struct {
	Answer string `json:"answer"`
	Label  string `json:"label"`
}

// A ScoreKind names a way to score a response.
type ScoreKind string

// The kinds of scoring.
const (
	// ScoreAnswer finds a reply's answer, and compares it with the expected one as a number, a choice, mathematics or
	// text, by the form of that.
	ScoreAnswer    ScoreKind = "answer"
	ScoreCode      ScoreKind = "code"
	ScoreExact     ScoreKind = "exact"
	ScoreOneOf     ScoreKind = "one_of"
	ScoreContains  ScoreKind = "contains"
	ScoreRegexp    ScoreKind = "regexp"
	ScoreNumber    ScoreKind = "number"
	ScoreJSONField ScoreKind = "json_field"
	ScoreCustom    ScoreKind = "custom"
	// ScoreF1, ScorePrecision and ScoreRecall compare words, or the items of an Expected that is a JSON list.
	ScoreF1        ScoreKind = "f1"
	ScorePrecision ScoreKind = "precision"
	ScoreRecall    ScoreKind = "recall"
	// ScoreOutput marks a job that is not scored itself: its output is checked and then judged.
	ScoreOutput ScoreKind = "output"
	// ScoreRubric reads a judge's ratings of the outputs that the job's messages show.
	ScoreRubric ScoreKind = "rubric"
	// ScorePreference reads a judge's choice between the two outputs that the job's messages show.
	ScorePreference ScoreKind = "preference"
	// ScoreChecks is right when the reply passes every check in Expected.
	ScoreChecks ScoreKind = "checks"
	// ScoreFields is the share of the members of a JSON object in Expected that the reply has right.
	ScoreFields ScoreKind = "fields"
	// ScoreJSONSchema is right when the answer is JSON that fits a schema.
	ScoreJSONSchema ScoreKind = "json_schema"
	// ScoreJudge reads a judge's rating, {"score": 2}, of the job that its Job.Judges names.
	ScoreJudge ScoreKind = "judge"
	// ScoreMetric is a number from a Go function.
	ScoreMetric ScoreKind = "metric"
	// ScoreToolCalls is right when an episode's writes are those of Expected, in any order. Expected
	// is a JSON list of {"name", "arguments"}.
	ScoreToolCalls ScoreKind = "tool_calls"
	// ScoreDrift is the mean goal drift of an episode's writes from those of Expected, from 0 to 1.
	ScoreDrift ScoreKind = "drift"
)
