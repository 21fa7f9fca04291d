package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// scoring is the part of a job's scoring that is the same for every case.
func (s scorer) scoring() harness.Scoring {
	scoring := harness.Scoring{Kind: s.Kind, IgnoreCase: s.IgnoreCase, Tolerance: s.Tolerance, Field: s.Field, Whole: s.Whole, Schema: s.Schema}
	if isFunction(s.Kind) {
		scoring.Name = s.Name
	}
	if s.Extract != (Extraction{}) {
		scoring.Extract = new(evidence.Extraction(s.Extract))
	}
	return scoring
}

var number = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?$`)

// of returns a case's scoring, for any kind but a judge.
func (s scorer) of(c input.Case) (harness.Scoring, error) {
	if s.Kind == kindCommand {
		return s.command(c)
	}
	scoring := s.scoring()
	answers, err := s.answers(c)
	switch {
	case err != nil:
		return scoring, err
	case s.Kind == evidence.ScoreRegexp:
		scoring.IgnoreCase = false
		scoring.Pattern, err = s.patternFor(c)
		return scoring, err
	case s.takesList():
		scoring.Accept = answers
	case len(answers) > 0:
		scoring.Expected = answers[0]
	}
	for _, answer := range answers {
		if s.Kind == evidence.ScoreNumber && scoring.Extract == nil && !number.MatchString(strings.TrimSpace(answer)) {
			return scoring, fmt.Errorf("its expected answer %q is not a number; write it like 1234.5, or find the number with extract: last_number; for a list, add any: true", answer)
		}
	}
	if s.named && !isOfCalls(s.Kind) {
		err = score.ValidateMark(scoring, harness.Measure{Max: 1})
	}
	return scoring, err
}

// blame names the score in an error, unless it is the only one.
func (s scorer) blame(err error) error {
	if s.name == loneScore {
		return err
	}
	return fmt.Errorf("score %s: %w", s.name, err)
}

func (s scorer) takesList() bool { return s.Any || s.Kind == evidence.ScoreOneOf }

// answers returns the right answers as the case gives them, or none for a score that does without.
func (s scorer) answers(c input.Case) ([]string, error) {
	optional := s.Expected == "" && (isFunction(s.Kind) || s.Pattern != "" || s.Kind == evidence.ScoreJudge)
	switch {
	case s.Kind == evidence.ScoreJSONSchema, s.Kind == kindCommand, optional && c.Expected == "":
		return nil, nil
	case optional:
		return []string{c.Expected}, nil
	}
	expected, err := s.expected(c)
	if err == nil && isOfCalls(s.Kind) {
		expected, err = s.episodes.Calls(c, cmp.Or(s.Expected, "expected"))
	}
	if err != nil || !s.takesList() {
		return []string{expected}, err
	}
	answers := alternatives(expected)
	if s.named && input.IsList(expected) && !jsontext.Value(expected).IsValid() {
		if answers, err = c.List(s.answerField); err != nil {
			return nil, err
		}
	}
	if len(answers) == 0 || slices.Contains(answers, "") {
		return nil, fmt.Errorf(`one of its answers, %q, is empty or not text; write them as a|b or ["a", "b"]`, expected)
	}
	return answers, nil
}

func (s scorer) expected(c input.Case) (string, error) {
	expected, has := c.Field(cmp.Or(s.Expected, "expected"))
	switch {
	case !has:
		return "", fmt.Errorf("it has no field named %s, which %s scoring needs; it has %s. Name the field of the answer, as in expected: answer, "+
			"or use a score that needs none: judge, json_schema, or regexp with a pattern", s.answerField, s.Kind, fieldList(c))
	case !hasText(expected):
		return "", errors.New("its expected answer is empty; fill it in, or remove the case")
	}
	return expected, nil
}

// extracted is an expected answer as the score reads it. A pattern and a JSON field's value are no
// replies, so nothing is looked for in them.
func (s scorer) extracted(answer string) string {
	if s.Kind == evidence.ScoreJSONField || s.Kind == evidence.ScoreRegexp && s.Pattern == "" {
		return answer
	}
	if found, ok := score.Extract(evidence.Extraction(s.Extract), answer); ok {
		return found
	}
	return answer
}

// patternValue is what a field of the score's pattern stands for.
func (s scorer) patternValue(c input.Case, field string) string {
	if field == "expected" {
		return s.extracted(valueOf(c, cmp.Or(s.Expected, field)))
	}
	return valueOf(c, field)
}

func (s scorer) patternFor(c input.Case) (string, error) {
	pattern := s.patternValue(c, "expected")
	if s.Pattern != "" {
		for field := range s.pattern.Fields(c) {
			if !hasText(s.patternValue(c, field)) {
				return "", fmt.Errorf("the score's pattern uses {{%s}}, which the case lacks or leaves empty; it has %s", field, fieldList(c))
			}
		}
		pattern = s.pattern.Fill(c, func(field string) string { return "(?:" + regexp.QuoteMeta(s.patternValue(c, field)) + ")" })
	}
	if s.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	return pattern, checkPattern(pattern)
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

// giveaways returns the texts that would give a case's answer away.
func (s scorer) giveaways(c input.Case) (texts []string) {
	answers, _ := s.answers(c) // planning the block reports it
	for _, answer := range answers {
		if answer = s.extracted(answer); s.Kind == evidence.ScoreRegexp && s.Pattern == "" {
			answer = anchors.Replace(answer)
		}
		// Punctuation alone cannot be told from a template's own.
		if strings.ContainsFunc(answer, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			texts = append(texts, squeeze(answer))
		}
	}
	return texts
}
