package builder

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// addScoring gives a case's jobs a score of any kind but a judge.
func (s scorer) addScoring(jobs []harness.Job, c input.Case) error {
	scoring, err := s.scoringFor(c)
	scoring.Strict = s.Strict
	for i := range jobs {
		if s.inJobScore {
			jobs[i].Score = scoring
		} else {
			jobs[i].Scores = with(jobs[i].Scores, s.name, scoring)
		}
	}
	return err
}

func (s scorer) scoringFor(c input.Case) (harness.Scoring, error) {
	if s.Kind == KindCommand {
		return PlanCommand(s.Score, s.home, fillerOf(c))
	}
	scoring := harness.Scoring{
		Kind:       s.Kind,
		IgnoreCase: s.IgnoreCase && !s.traits.Uses("pattern"), // a pattern says so itself
		Tolerance:  s.Tolerance,
		Field:      s.Field,
		Whole:      s.Whole,
		Schema:     s.Schema,
		State:      s.State,
		From:       s.From,
	}
	if s.traits.Source == score.FromFunction {
		scoring.Name = s.Name
	}
	if s.Extract != (Extraction{}) {
		scoring.Extract = new(evidence.Extraction(s.Extract))
	}
	answers, err := s.answers(c)
	switch {
	case err != nil:
	case s.traits.Uses("pattern"):
		scoring.Pattern, err = s.patternFor(c)
	case s.takesList():
		scoring.Accept = answers
	case len(answers) > 0:
		scoring.Expected = answers[0]
	}
	// The harness checks it too, but does not know the case's file and line.
	if err == nil && s.traits.Source == score.FromText {
		err = score.Validate(scoring, harness.Measure{Max: 1})
	}
	return scoring, err
}

// fields lists those that the score's own settings take from a case, besides its expected answer.
func (s scorer) fields(c input.Case) []string {
	inPattern := slices.DeleteFunc(s.pattern.fields(c), func(field string) bool { return field == "expected" })
	inCommand := parseTemplate(strings.Join(slices.Concat(s.Run, settingsOf(s.Files)), "\n")).fields(c)
	return slices.Concat(inPattern, inCommand, s.Shows, s.asks.fields(c))
}

func (s scorer) readsExpected(c input.Case) bool {
	switch {
	case s.Pattern != "":
		return slices.Contains(s.pattern.fields(c), "expected")
	case s.traits.Source == score.FromJudge:
		return s.Expected != ""
	}
	return s.takes("expected")
}

func (s scorer) takesList() bool { return s.Any || slices.Contains(s.traits.Needs, "accept") }

// comparesItems is true of the kinds, such as f1, for which an expected list is one answer of several items.
func (s scorer) comparesItems() bool {
	return s.traits.Source == score.FromText && !s.traits.RightOrWrong
}

// expectedField is the field of the expected answer. The reader of cases calls the config's "expected".
func (s scorer) expectedField() string { return cmp.Or(s.Expected, "expected") }

// answers returns the right answers as the case gives them, or none for a score that does without.
func (s scorer) answers(c input.Case) ([]string, error) {
	if !s.takes("expected") {
		return nil, nil
	}
	canDoWithout := s.traits.Source == score.FromFunction || s.traits.Source == score.FromJudge || s.Pattern != ""
	if canDoWithout && s.Expected == "" {
		if c.Expected == "" {
			return nil, nil
		}
		return []string{c.Expected}, nil
	}
	expected, err := s.expected(c)
	if err == nil && s.traits.Source == score.FromCalls {
		expected, err = s.episodes.expectedCalls(c, s.expectedField())
	}
	if err != nil {
		return nil, err
	}
	if s.comparesItems() && !s.Any && isPythonList(expected) {
		items, err := c.List(s.answerField)
		list, _ := json.Marshal(items) // a case's text is valid
		return []string{string(list)}, err
	}
	if !s.takesList() {
		return []string{expected}, nil
	}
	answers := alternatives(expected)
	if !s.jsonListsOnly && isPythonList(expected) {
		if answers, err = c.List(s.answerField); err != nil {
			return nil, err
		}
	}
	if len(answers) == 0 || slices.Contains(answers, "") {
		return nil, fmt.Errorf(`one of its answers, %q, is empty or not text; write them as a|b or ["a", "b"]`,
			expected)
	}
	return answers, nil
}

func isPythonList(text string) bool { return input.IsList(text) && !jsontext.Value(text).IsValid() }

func (s scorer) expected(c input.Case) (string, error) {
	expected, has := c.Field(s.expectedField())
	if !has && len(s.checkFieldsOf(c)) > 0 && strings.HasPrefix(s.checkFieldsOf(c)[0], checkColumn) {
		return "", fmt.Errorf("it has checks in %s, and no expected answer; write score: checks", s.checkFieldsOf(c)[0])
	}
	if !has {
		return "", fmt.Errorf("it has no field named %s, which %s scoring needs; it has %s. "+
			"Name the field of the answer, as in expected: answer, "+
			"or use a score that needs none: judge, json_schema, or regexp with a pattern",
			s.answerField, s.Kind, fieldList(c))
	}
	if !hasText(expected) {
		return "", errors.New("its expected answer is empty; fill it in, or remove the case")
	}
	return expected, nil
}

// alternatives splits a|b or a JSON list. An entry that is not text, a number or a truth value is left empty.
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

// answerIsPattern says that each case's expected answer is a pattern for the reply.
func (s scorer) answerIsPattern() bool { return s.traits.Uses("pattern") && s.Pattern == "" }

// extracted is an expected answer as the score reads it. A pattern and a JSON field's value are no
// replies, so nothing is looked for in them.
func (s scorer) extracted(answer string) string {
	if s.Field != "" || s.answerIsPattern() {
		return answer
	}
	if found, ok := score.Extract(evidence.Extraction(s.Extract), answer); ok {
		return found
	}
	return answer
}

// extractedAnswers is empty for a case whose answer is unusable, which planning its score reports.
func (s scorer) extractedAnswers(c input.Case) []string {
	answers, _ := s.answers(c)
	for i, answer := range answers {
		answers[i] = s.extracted(answer)
	}
	return answers
}

// patternValue is what a field of the score's pattern stands for.
func (s scorer) patternValue(c input.Case, field string) string {
	if field == "expected" {
		return s.extracted(valueOf(c, s.expectedField()))
	}
	return valueOf(c, field)
}

func (s scorer) patternFor(c input.Case) (string, error) {
	for _, field := range s.pattern.fields(c) {
		if !hasText(s.patternValue(c, field)) {
			return "", fmt.Errorf("the score's pattern uses {{%s}}, which the case lacks or leaves empty; it has %s",
				field, fieldList(c))
		}
	}
	pattern := s.pattern.fill(c, func(c input.Case, field string) string {
		return "(?:" + regexp.QuoteMeta(s.patternValue(c, field)) + ")"
	})
	if s.answerIsPattern() {
		pattern = s.patternValue(c, "expected")
	}
	if s.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	return pattern, nil
}
