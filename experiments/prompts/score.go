package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Score says how a reply is held against a case's expected answer. In a config file it is a kind,
// or a mapping. docs/scoring.md defines the kinds.
type Score struct {
	// Kind is "exact" (the default), "one_of", "contains", "regexp", "number" or "json_field".
	// For one_of, a case separates its answers with | or gives a JSON list.
	Kind evidence.ScoreKind `json:"kind"`
	// IgnoreCase applies to every kind but number.
	IgnoreCase bool `json:"ignore_case"`
	// Pattern is the RE2 expression of regexp, in which {{name}} matches a field literally. Without
	// it, each case's expected answer is its pattern.
	Pattern string `json:"pattern"`
	// Tolerance is the absolute difference that number allows.
	Tolerance float64 `json:"tolerance"`
	// Field is the dotted path that json_field reads.
	Field string `json:"field"`
	// Func is your own scorer, in place of a Kind. Name stands for it in the frozen design, which
	// cannot see its code: change the name when you change the function.
	Func harness.Scorer `json:"-"`
	Name string         `json:"-"`
}

var kinds = []evidence.ScoreKind{
	evidence.ScoreExact, evidence.ScoreOneOf, evidence.ScoreContains, evidence.ScoreRegexp, evidence.ScoreNumber, evidence.ScoreJSONField,
}

// UnmarshalText reads a kind alone, as in "score: exact".
func (s *Score) UnmarshalText(text []byte) error {
	kind, err := parseKind(string(text))
	*s = Score{Kind: kind}
	return err
}

func parseKind(text string) (evidence.ScoreKind, error) {
	kind := evidence.ScoreKind(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	if kind == "regex" {
		kind = evidence.ScoreRegexp
	}
	if !slices.Contains(kinds, kind) {
		return "", fmt.Errorf("%q is not a kind of scoring; use exact, one_of, contains, regexp, number or json_field, or set Score.Func in Go", text)
	}
	return kind, nil
}

func (s Score) complete() (Score, error) {
	var err error
	if s.Func == nil {
		s.Kind, err = parseKind(string(cmp.Or(s.Kind, evidence.ScoreExact)))
	} else if s.Kind == "" || s.Kind == evidence.ScoreCustom {
		s.Kind, s.Name = evidence.ScoreCustom, cmp.Or(s.Name, "custom")
	} else {
		err = errors.New("both Kind and Func are set; keep one")
	}
	if err != nil {
		return s, err
	}
	for _, option := range []struct {
		name      string
		set, used bool
	}{
		{"ignore_case", s.IgnoreCase, s.Kind != evidence.ScoreNumber && s.Kind != evidence.ScoreCustom},
		{"pattern", s.Pattern != "", s.Kind == evidence.ScoreRegexp},
		{"tolerance", s.Tolerance != 0, s.Kind == evidence.ScoreNumber},
		{"field", s.Field != "", s.Kind == evidence.ScoreJSONField},
		{"Name", s.Name != "", s.Kind == evidence.ScoreCustom},
	} {
		if option.set && !option.used {
			return s, fmt.Errorf("the kind %s does not use %s; remove it, or name the kind that you meant", s.Kind, option.name)
		}
	}
	switch {
	case !(s.Tolerance >= 0) || math.IsInf(s.Tolerance, 0):
		return s, fmt.Errorf("the tolerance is %v; give 0 or more", s.Tolerance)
	case s.Kind == evidence.ScoreJSONField && slices.Contains(strings.Split(s.Field, "."), ""):
		return s, errors.New("json_field needs the path of a field, such as {kind: json_field, field: result.label}")
	case s.Pattern != "":
		return s, checkPattern(parseTemplate(s.Pattern).fill(func(string) string { return "x" }))
	}
	return s, nil
}

func checkPattern(text string) error {
	pattern, err := regexp.Compile(text)
	if err != nil {
		return fmt.Errorf("%w; write the pattern in RE2 syntax", err)
	}
	if pattern.MatchString("") {
		return fmt.Errorf("the pattern %q matches the empty text; make it require something", text)
	}
	return nil
}

var number = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?$`)

// of returns a case's scoring. pattern is s.Pattern, parsed.
func (s Score) of(c input.Case, pattern template) (harness.Scoring, error) {
	scoring := harness.Scoring{Kind: s.Kind, IgnoreCase: s.IgnoreCase, Tolerance: s.Tolerance, Field: s.Field, Name: s.Name}
	if s.Kind != evidence.ScoreCustom && s.Pattern == "" && !hasText(c.Expected) {
		if _, has := c.Fields["expected"]; !has {
			return scoring, fmt.Errorf("it has no field named expected, which %s scoring needs; it has %s", s.Kind, fieldList(c))
		}
		return scoring, errors.New("its expected answer is empty; fill it in, or remove the case")
	}
	switch s.Kind {
	case evidence.ScoreOneOf:
		if scoring.Accept = alternatives(c.Expected); len(scoring.Accept) == 0 || slices.Contains(scoring.Accept, "") {
			return scoring, fmt.Errorf(`one of its answers, %q, is empty or not text; write them as a|b or ["a", "b"]`, c.Expected)
		}
	case evidence.ScoreRegexp:
		scoring.Pattern, scoring.IgnoreCase = c.Expected, false
		if s.Pattern != "" {
			for _, field := range pattern.fields {
				if !hasText(c.Fields[field]) {
					return scoring, fmt.Errorf("the score's pattern uses {{%s}}, which the case lacks or leaves empty; it has %s", field, fieldList(c))
				}
			}
			scoring.Pattern = pattern.fill(func(field string) string { return "(?:" + regexp.QuoteMeta(c.Fields[field]) + ")" })
		}
		if s.IgnoreCase {
			scoring.Pattern = "(?i)" + scoring.Pattern
		}
		return scoring, checkPattern(scoring.Pattern)
	case evidence.ScoreNumber:
		if !number.MatchString(strings.TrimSpace(c.Expected)) {
			return scoring, fmt.Errorf("its expected answer %q is not a number; write it like 1234.5, with a decimal point and no unit or separator", c.Expected)
		}
		fallthrough
	default:
		scoring.Expected = c.Expected
	}
	return scoring, nil
}

// alternatives splits a|b or a JSON list. An entry that is not text or a number is left empty.
func alternatives(expected string) []string {
	var list []jsontext.Value
	answers := strings.Split(expected, "|")
	if strings.HasPrefix(strings.TrimSpace(expected), "[") && json.Unmarshal([]byte(expected), &list) == nil {
		answers = make([]string, len(list))
		for i, value := range list {
			switch value.Kind() {
			case '"':
				text, _ := jsontext.AppendUnquote(nil, value) // it has just been parsed
				answers[i] = string(text)
			case '0', 't', 'f':
				answers[i] = string(value)
			}
		}
	}
	for i, answer := range answers {
		answers[i] = strings.TrimSpace(answer)
	}
	return answers
}

var anchors = strings.NewReplacer("(?i)", "", `\b`, "", "^", "", "$", "", `\`, "")

// answers returns the texts that would give a case's answer away.
func (s Score) answers(c input.Case) []string {
	switch {
	case s.Kind == evidence.ScoreOneOf:
		return alternatives(c.Expected)
	case s.Kind == evidence.ScoreRegexp && s.Pattern == "":
		return []string{anchors.Replace(c.Expected)}
	}
	return []string{c.Expected}
}
