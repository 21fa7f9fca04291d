package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// markFieldsOf is fieldsOf for a job's Scores. A kind that allows both expected and accept needs one.
var markFieldsOf = map[evidence.ScoreKind]fieldUse{
	evidence.ScoreCode:       {[]string{"pattern"}, []string{"expected", "abstain", "lures", "extract"}},
	evidence.ScoreExact:      {[]string{"expected"}, []string{"ignore_case", "lures", "extract"}},
	evidence.ScoreOneOf:      {[]string{"accept"}, []string{"ignore_case", "lures", "extract"}},
	evidence.ScoreContains:   {nil, []string{"expected", "accept", "ignore_case", "lures", "extract", "whole"}},
	evidence.ScoreRegexp:     {[]string{"pattern"}, []string{"extract"}},
	evidence.ScoreNumber:     {nil, []string{"expected", "accept", "tolerance", "lures", "extract"}},
	evidence.ScoreJSONField:  {[]string{"field"}, []string{"expected", "accept", "ignore_case", "lures", "extract"}},
	evidence.ScoreJSONSchema: {[]string{"schema"}, []string{"extract"}},
	evidence.ScoreCustom:     {[]string{"name"}, []string{"expected"}},
	evidence.ScoreMetric:     {[]string{"name"}, []string{"expected"}},
	evidence.ScoreJudge:      {},
}

// ValidateMark is [Validate] for one of a job's Scores.
func ValidateMark(s evidence.Scoring, measure evidence.Measure) error {
	if s.Kind == evidence.ScoreOutput || s.Kind == evidence.ScoreRubric {
		return fmt.Errorf("%s scoring gives no value; use it as Job.Score", s.Kind)
	}
	if err := validateFields(s, markFieldsOf); err != nil || s.Kind == evidence.ScoreJudge || s.Kind == evidence.ScoreMetric {
		return err
	}
	if measure.Min != 0 || measure.Max != 1 {
		return fmt.Errorf("%s scoring gives 0 or 1, and the score runs from %g to %g; leave out min and max", s.Kind, measure.Min, measure.Max)
	}
	switch uses := markFieldsOf[s.Kind]; {
	case s.Expected != "" && len(s.Accept) > 0:
		return fmt.Errorf(`%s scoring has both "expected" and "accept"; put every right answer in accept`, s.Kind)
	case s.Expected == "" && len(s.Accept) == 0 && uses.has("accept"):
		return fmt.Errorf(`%s scoring needs "expected", which is empty; give it a value`, s.Kind)
	}
	var schemaErr error
	if s.Kind == evidence.ScoreJSONSchema {
		_, schemaErr = checkedSchema(string(s.Schema))
	}
	if err := cmp.Or(validateExtraction(s), schemaErr); err != nil {
		return fmt.Errorf("%s scoring: %w", s.Kind, err)
	}
	return validateContent(withExpectationsRead(s))
}

func validateExtraction(s evidence.Scoring) error {
	e := s.Extract
	if e == nil {
		return nil
	}
	switch e.Kind {
	case evidence.ExtractPattern:
		if e.Pattern == "" {
			return errors.New(`extract needs its pattern; give one such as "answer is (.+)"`)
		}
		return validatePattern(e.Pattern)
	case evidence.ExtractLastNumber, evidence.ExtractChoice:
		if s.Kind == evidence.ScoreJSONField || s.Kind == evidence.ScoreJSONSchema {
			return fmt.Errorf("extract %s finds no JSON; use extract json", e.Kind)
		}
		if s.Kind == evidence.ScoreNumber && e.Kind == evidence.ExtractChoice {
			return errors.New("extract choice finds a letter; use the kind exact, or extract last_number")
		}
	case evidence.ExtractBoxed, evidence.ExtractJSON, evidence.ExtractLastLine:
	default:
		return fmt.Errorf("%q is not a way to extract; use one of boxed, choice, json, last_line, last_number, pattern", e.Kind)
	}
	if e.Pattern != "" {
		return fmt.Errorf("extract %s does not use a pattern; remove one of the two", e.Kind)
	}
	return nil
}

// Unmatchable says why no reply could be right under a valid scoring, as with the extraction choice
// and the expected answer Paris. That is no reason to refuse one job: published data has such cases.
func Unmatchable(s evidence.Scoring) error {
	if s.Expected == "" && len(s.Accept) == 0 {
		return nil
	}
	answers := expectations(s)
	if slices.ContainsFunc(answers, func(answer string) bool { return validateExtractable(s, answer) == nil }) {
		return nil
	}
	return fmt.Errorf("expected %q: %w", answers[0], validateExtractable(s, answers[0]))
}

// validateExtractable says why the extraction could find answer in no reply.
func validateExtractable(s evidence.Scoring, answer string) error {
	if s.Extract == nil || s.Kind == evidence.ScoreJSONField {
		return nil
	}
	kind := s.Extract.Kind
	fixedForm := kind == evidence.ExtractLastNumber || kind == evidence.ExtractChoice || kind == evidence.ExtractJSON && comparesWhole(s.Kind)
	if _, found := Extract(*s.Extract, answer); fixedForm && !found {
		return fmt.Errorf("extract %s finds nothing in it, so no reply could match; correct it, or extract in another way", kind)
	}
	return nil
}
