package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// A fieldUse lists, by their names in a plan, the fields that a kind needs and may have.
type fieldUse struct{ needs, allows []string }

func (u fieldUse) has(field string) bool {
	return slices.Contains(u.needs, field) || slices.Contains(u.allows, field)
}

var fieldsOf = map[evidence.ScoreKind]fieldUse{
	evidence.ScoreCode:      {[]string{"pattern"}, []string{"expected", "abstain", "lures"}},
	evidence.ScoreExact:     {[]string{"expected"}, []string{"ignore_case", "lures"}},
	evidence.ScoreOneOf:     {[]string{"accept"}, []string{"ignore_case", "lures"}},
	evidence.ScoreContains:  {[]string{"expected"}, []string{"ignore_case", "lures"}},
	evidence.ScoreRegexp:    {[]string{"pattern"}, nil},
	evidence.ScoreNumber:    {[]string{"expected"}, []string{"tolerance", "lures"}},
	evidence.ScoreJSONField: {[]string{"expected", "field"}, []string{"ignore_case", "lures"}},
	evidence.ScoreCustom:    {[]string{"name"}, []string{"expected"}},
	evidence.ScoreOutput:    {},
	evidence.ScoreRubric:    {},
}

// Validate says why s could not score a response, or would give every response the same score.
func Validate(s evidence.Scoring) error {
	_, single := fieldsOf[s.Kind]
	_, named := markFieldsOf[s.Kind]
	if named && !single || s.Kind == evidence.ScoreToolCalls || s.Kind == evidence.ScoreDrift {
		return fmt.Errorf("%s scoring is for named scores; move it from Job.Score to Job.Scores", s.Kind)
	}
	for _, field := range fields(s) {
		if field.set && !fieldsOf[s.Kind].has(field.name) && markFieldsOf[s.Kind].has(field.name) {
			return fmt.Errorf("%s scoring does not use %q in Job.Score; remove it, or move the scoring to Job.Scores", s.Kind, field.name)
		}
	}
	if err := validateFields(s, fieldsOf); err != nil {
		return err
	}
	return validateContent(s)
}

func validateContent(s evidence.Scoring) error {
	if err := validateValues(s); err != nil {
		return fmt.Errorf("%s scoring: %w", s.Kind, err)
	}
	for _, lure := range s.Lures {
		if err := validateLure(s, lure); err != nil {
			return fmt.Errorf("%s scoring: lure %q: %w", s.Kind, lure.Answer, err)
		}
	}
	return nil
}

type field struct {
	name string
	set  bool
}

func fields(s evidence.Scoring) []field {
	return []field{
		{"expected", s.Expected != ""}, {"accept", len(s.Accept) > 0}, {"pattern", s.Pattern != ""},
		{"abstain", s.Abstain != ""}, {"tolerance", s.Tolerance != 0}, {"field", s.Field != ""},
		{"ignore_case", s.IgnoreCase}, {"name", s.Name != ""}, {"lures", len(s.Lures) > 0},
		{"extract", s.Extract != nil}, {"whole", s.Whole}, {"schema", s.Schema != nil}, {"state", s.State},
	}
}

func validateFields(s evidence.Scoring, usesOf map[evidence.ScoreKind]fieldUse) error {
	uses, known := usesOf[s.Kind]
	if !known {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(usesOf)) {
			kinds = append(kinds, string(kind))
		}
		return fmt.Errorf("%q is not a kind of scoring; use one of %s", s.Kind, strings.Join(kinds, ", "))
	}
	for _, field := range fields(s) {
		if slices.Contains(uses.needs, field.name) && !field.set {
			return fmt.Errorf("%s scoring needs %q, which is empty; give it a value", s.Kind, field.name)
		}
		if field.set && !uses.has(field.name) {
			return fmt.Errorf("%s scoring does not use %q; remove it, or choose a kind that does", s.Kind, field.name)
		}
	}
	return nil
}

func validateValues(s evidence.Scoring) error {
	if s.Kind == evidence.ScoreCustom {
		return nil
	}
	if s.Pattern != "" {
		if err := validatePattern(s.Pattern); err != nil {
			return err
		}
	}
	switch {
	case s.Tolerance < 0 || math.IsNaN(s.Tolerance) || math.IsInf(s.Tolerance, 0):
		return fmt.Errorf("tolerance is %v; give a finite number, 0 or more", s.Tolerance)
	case s.Field != "" && slices.Contains(strings.Split(s.Field, "."), ""):
		return fmt.Errorf("field %q has an empty step; write a path such as result.items.0.name", s.Field)
	case s.Abstain != "" && strings.TrimSpace(s.Abstain) == "":
		return errors.New("abstain is blank; give the word with which the model declines")
	case s.Kind == evidence.ScoreCode && s.Expected == "" && s.Abstain == "":
		return errors.New("no reply could be right; give expected, or abstain if declining is right")
	}
	if s.Expected != "" {
		if err := validateAnswer(s, s.Expected); err != nil {
			return fmt.Errorf("expected %q: %w", s.Expected, err)
		}
	}
	for i, answer := range s.Accept {
		if err := validateAnswer(s, answer); err != nil {
			return fmt.Errorf("entry %d of accept: %w", i+1, err)
		}
	}
	return nil
}

func validatePattern(pattern string) error {
	re, err := compile(pattern)
	if err != nil {
		return fmt.Errorf("pattern %q is not an RE2 expression: %w", pattern, err)
	}
	if re.MatchString("") {
		return fmt.Errorf("pattern %q matches even an empty reply; make it ask for something", pattern)
	}
	return nil
}

// validateAnswer says why no reply could give answer.
func validateAnswer(s evidence.Scoring, answer string) error {
	answer = strings.TrimSpace(answer)
	switch {
	case answer == "":
		return errors.New("it is blank; give an answer")
	case s.Kind == evidence.ScoreNumber && parseNumber(answer) == nil:
		return errors.New("it is not a number; write one such as 42, -0.5 or 1.2e6, with no unit or thousands separator")
	case s.Kind == evidence.ScoreCode && equal(answer, s.Abstain, false):
		return errors.New("it is the word for abstaining; leave it out")
	case s.Kind == evidence.ScoreCode && !isCode(s.Pattern, answer):
		return fmt.Errorf("pattern %q does not match the whole of it; correct one of the two", s.Pattern)
	}
	return nil
}

func validateLure(s evidence.Scoring, lure evidence.Lure) error {
	if err := cmp.Or(validateAnswer(s, lure.Answer), validateExtractable(s, lure.Answer)); err != nil {
		return err
	}
	if strings.TrimSpace(lure.Label) == "" {
		return errors.New("it has no label; give it one for reports to show")
	}
	if s.Kind == evidence.ScoreJSONField {
		s.Kind = evidence.ScoreExact // a lure is the field's value, not a whole reply
	}
	if scoreAnswer(s, strings.TrimSpace(lure.Answer)).Outcome == evidence.Correct {
		return errors.New("it is a right answer; remove it")
	}
	return nil
}
