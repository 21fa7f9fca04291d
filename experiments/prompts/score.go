package prompts

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// Score says how a reply is scored. In a config file it is a kind, or a mapping. docs/scoring.md
// defines the kinds.
type Score struct {
	// Name is the score's name in Config.Scores. It also stands for Func or Metric in the frozen
	// design, which cannot see their code: change the name when you change the function.
	Name string `json:"-"`
	// Kind is "exact" (the default), "one_of", "contains", "regexp", "number", "json_field",
	// "json_schema", "command" or "judge", or for an episode "tool_calls" or "drift". For one_of, a case
	// separates its answers with | or gives a list.
	Kind evidence.ScoreKind `json:"kind"`
	// Expected is the field that holds this score's expected answer, in place of the config's. A
	// judge is shown the expected answer only if this is set.
	Expected string `json:"expected"`
	// Extract finds the answer in the reply, and in the expected answer if it can.
	Extract Extraction `json:"extract"`
	// IgnoreCase applies to the kinds that compare text.
	IgnoreCase bool `json:"ignore_case"`
	// Whole makes contains match only whole words and numbers.
	Whole bool `json:"whole"`
	// Any reads the expected answer as one_of does, and accepts any of its entries.
	Any bool `json:"any"`
	// Pattern is the RE2 expression of regexp, in which {{name}} matches a field literally. Without
	// it, each case's expected answer is its pattern.
	Pattern string `json:"pattern"`
	// Tolerance is the absolute difference that number allows.
	Tolerance float64 `json:"tolerance"`
	// Field is the dotted path that json_field reads.
	Field string `json:"field"`
	// Schema is the JSON Schema of json_schema, or a JSON string that names its JSON or YAML file.
	Schema json.RawMessage `json:"schema"`
	// Run is the program and the arguments of command, as templates. It gets the answer on standard input.
	Run []string `json:"run"`
	// State scores an episode's final state in place of its answer. A judge is shown it as well.
	State bool `json:"state"`

	// Asks is the template of a judge's question.
	Asks string `json:"asks"`
	// Shows lists the fields that a judge is shown. Nil means those that the conditions use.
	Shows []string `json:"shows"`
	// Role selects a judge's target. The default is "judge".
	Role string `json:"role"`
	// Params override the protocol's for a judge.
	harness.Params
	// Min and Max are the range of a judge, which needs one, or of Metric, by default 0 to 1.
	Min float64 `json:"min"`
	Max float64 `json:"max"`

	// Func is your own test of a reply, and Metric your own number for it. Each is in place of a Kind.
	Func   harness.Scorer `json:"-"`
	Metric harness.Metric `json:"-"`
}

// An Extraction says where in a reply its answer is. In a config file it is a kind, or {pattern: ...}.
type Extraction struct {
	// Kind is "last_number", "boxed", "choice", "json" or "last_line".
	Kind evidence.ExtractKind `json:"kind"`
	// Pattern is an RE2 expression, in place of a Kind. The answer is the first group of its last match.
	Pattern string `json:"pattern"`
}

// UnmarshalText reads a kind alone, as in "extract: last_number".
func (e *Extraction) UnmarshalText(text []byte) error {
	*e = Extraction{Kind: evidence.ExtractKind(keyword(string(text)))}
	return nil
}

// UnmarshalText reads a kind alone, as in "score: exact".
func (s *Score) UnmarshalText(text []byte) error {
	kind, err := parseKind(string(text))
	*s = Score{Kind: kind}
	return err
}

func keyword(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_")
}

// optionsOf lists the keys that each kind may have. Any that reads a text may also have state.
var optionsOf = map[evidence.ScoreKind][]string{
	evidence.ScoreExact:      {"expected", "extract", "ignore_case", "any"},
	evidence.ScoreOneOf:      {"expected", "extract", "ignore_case", "any"},
	evidence.ScoreContains:   {"expected", "extract", "ignore_case", "any", "whole"},
	evidence.ScoreRegexp:     {"expected", "extract", "ignore_case", "pattern"},
	evidence.ScoreNumber:     {"expected", "extract", "any", "tolerance"},
	evidence.ScoreJSONField:  {"expected", "extract", "ignore_case", "any", "field"},
	evidence.ScoreJSONSchema: {"extract", "schema"},
	evidence.ScoreJudge:      {"expected", "asks", "shows", "role", "min", "max", "temperature", "max_tokens", "extra_body"},
	evidence.ScoreToolCalls:  {"expected"},
	evidence.ScoreDrift:      {"expected"},
	kindCommand:              {"run"},
	evidence.ScoreCustom:     {"expected"},
	evidence.ScoreMetric:     {"expected", "min", "max"},
}

func isFunction(kind evidence.ScoreKind) bool {
	return kind == evidence.ScoreCustom || kind == evidence.ScoreMetric
}

func isOfCalls(kind evidence.ScoreKind) bool {
	return kind == evidence.ScoreToolCalls || kind == evidence.ScoreDrift
}

func parseKind(text string) (evidence.ScoreKind, error) {
	kind := evidence.ScoreKind(keyword(text))
	if kind == "regex" {
		kind = evidence.ScoreRegexp
	}
	if optionsOf[kind] == nil || isFunction(kind) {
		return "", fmt.Errorf("%q is not a kind of scoring; use exact, one_of, contains, regexp, number, json_field, json_schema, command or judge, for an agent tool_calls or drift, or set Score.Func in Go", text)
	}
	return kind, nil
}
