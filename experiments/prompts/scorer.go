package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A scorer is a Score that has been checked, with its defaults filled in and its files read.
type scorer struct {
	Score
	// name is the score's name in reports.
	name string
	// named says that it goes in Job.Scores, and not in Job.Score.
	named bool
	// answerField holds its expected answer.
	answerField   string
	pattern, asks template.Template
	episodes      *extension.Episodes
}

// loneScore is the name of Config.Score.
const loneScore = "score"

// scoreList returns the config's scores with the primary one first.
func (c Config) scoreList() ([]Score, error) {
	scores, names := slices.Clone(c.Scores), []string{loneScore}
	switch {
	case len(scores) == 0:
		scores = []Score{c.Score}
	case !reflect.ValueOf(c.Score).IsZero():
		return nil, errors.New("both score and scores are set; move score into scores, under a name")
	default:
		names = nil
		for _, s := range scores {
			names = append(names, s.Name)
		}
	}
	i := slices.Index(names, cmp.Or(c.Primary, names[0]))
	if i < 0 {
		return nil, fmt.Errorf("primary is %q, which is not a score; name one of %s", c.Primary, strings.Join(names, ", "))
	}
	return slices.Concat(scores[i:i+1], scores[:i], scores[i+1:]), nil
}

func newScorers(config Config, files input.Dir, episodes *extension.Episodes) ([]scorer, error) {
	scores, err := config.scoreList()
	if err != nil {
		return nil, err
	}
	scorers := make([]scorer, len(scores))
	for i, given := range scores {
		name, title := loneScore, "score"
		if len(config.Scores) > 0 {
			name, title = given.Name, "score "+given.Name
		} else if given.Name != "" && given.Func == nil && given.Metric == nil {
			return nil, errors.New("score: a lone kind does not use Name; remove it, or move the score to Scores")
		}
		if scorers[i], err = newScorer(name, given, config, files, episodes); err != nil {
			return nil, fmt.Errorf("%s: %w", title, err)
		}
	}
	return scorers, nil
}

func newScorer(name string, given Score, config Config, files input.Dir, episodes *extension.Episodes) (s scorer, err error) {
	s = scorer{Score: given, name: name, episodes: episodes, pattern: template.Parse(given.Pattern), asks: template.Parse(strings.TrimSpace(given.Asks))}
	if s.Kind, err = given.kind(); err != nil {
		return s, err
	}
	if err := s.checkOptions(); err != nil {
		return s, err
	}
	if episodes == nil && (s.State || isOfCalls(s.Kind)) {
		return s, errors.New("it reads an episode's calls or state, and prompts sends single requests; run this config as agent")
	}
	s.named = len(config.Scores) > 0 || episodes != nil || !s.fitsJobScore()
	s.Expected = input.FieldName(s.Expected)
	s.answerField = cmp.Or(s.Expected, input.FieldName(config.Expected), "expected")
	if s.Extract.Pattern != "" {
		s.Extract.Kind = cmp.Or(s.Extract.Kind, evidence.ExtractPattern)
	}
	switch s.Kind {
	case evidence.ScoreCustom, evidence.ScoreMetric:
		s.Name = cmp.Or(s.Name, "custom")
	case evidence.ScoreExact:
		if s.Any {
			s.Kind = evidence.ScoreOneOf
		}
	case evidence.ScoreJSONSchema:
		s.Schema, err = readSchema(s.Schema, files)
	case evidence.ScoreJudge:
		err = s.completeJudge(config.Protocol)
	}
	if err != nil {
		return s, err
	}
	return s, s.checkValues()
}

func (s Score) kind() (evidence.ScoreKind, error) {
	own, field := evidence.ScoreCustom, "Func"
	switch {
	case s.Func != nil && s.Metric != nil:
		return "", errors.New("both Func and Metric are set; keep one")
	case s.Metric != nil:
		own, field = evidence.ScoreMetric, "Metric"
	case s.Func == nil:
		return parseKind(string(cmp.Or(s.Kind, evidence.ScoreExact)))
	}
	if s.Kind != "" && s.Kind != own {
		return "", fmt.Errorf("both Kind and %s are set; keep one", field)
	}
	return own, nil
}

// options lists the settings that s has, in the order and the words of the frozen file.
func (s Score) options() (set settings) {
	set.add(s.IgnoreCase, "ignore_case", true)
	set.add(s.Pattern != "", "pattern", s.Pattern)
	set.add(s.Tolerance != 0, "tolerance", s.Tolerance)
	set.add(s.Field != "", "field", s.Field)
	set.add(s.Expected != "", "expected", s.Expected)
	set.add(s.Extract != Extraction{}, "extract", strings.TrimSpace(string(s.Extract.Kind)+" "+s.Extract.Pattern))
	set.add(s.Whole, "whole", true)
	set.add(s.Any, "any", true)
	set.add(s.Schema != nil, "schema", canonicalJSON(s.Schema))
	set.add(s.Run != nil, "run", fmt.Sprintf("%q", s.Run))
	set.add(s.State, "state", true)
	set.add(s.Asks != "", "asks", strings.TrimSpace(s.Asks))
	set.add(s.Shows != nil, "shows", "["+strings.Join(s.Shows, ", ")+"]")
	set.add(s.Min != 0, "min", s.Min)
	set.add(s.Max != 0, "max", s.Max)
	set.add(s.Role != "", "role", s.Role)
	set.addParams(s.Params)
	return set
}

func (s Score) checkOptions() error {
	for _, option := range s.options() {
		readsState := option.key == "state" && !isOfCalls(s.Kind) && s.Kind != evidence.ScoreMetric && s.Kind != kindCommand
		if !readsState && !slices.Contains(optionsOf[s.Kind], option.key) {
			return fmt.Errorf("the kind %s does not use %s; remove it, or name the kind that you meant", s.Kind, option.key)
		}
	}
	return nil
}

// checkValues refuses what no case could be scored by.
func (s scorer) checkValues() error {
	if s.Extract != (Extraction{}) {
		if err := score.ValidateMark(harness.Scoring{Kind: evidence.ScoreRegexp, Pattern: "x", Extract: s.scoring().Extract}, harness.Measure{Max: 1}); err != nil {
			return cmp.Or(errors.Unwrap(err), err)
		}
	}
	switch {
	case !(s.Tolerance >= 0) || math.IsInf(s.Tolerance, 0):
		return fmt.Errorf("the tolerance is %v; give 0 or more", s.Tolerance)
	case s.Kind == evidence.ScoreJSONField && slices.Contains(strings.Split(s.Field, "."), ""):
		return errors.New("json_field needs the path of a field, such as {kind: json_field, field: result.label}")
	case s.Kind == kindCommand && len(s.Run) == 0:
		return errors.New("command needs a program and its arguments, such as {kind: command, run: [go, test, ./...]}")
	case s.Kind == evidence.ScoreJSONSchema:
		return score.ValidateMark(s.scoring(), harness.Measure{Max: 1})
	case s.Pattern != "":
		return checkPattern(s.pattern.Fill(input.Case{}, func(string) string { return "x" }))
	}
	return nil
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

// fitsJobScore says that Job.Score, the one score of format 1, can express s. A design that needs no
// more keeps that format, and so its hash.
func (s scorer) fitsJobScore() bool {
	switch s.Kind {
	case evidence.ScoreJSONSchema, evidence.ScoreJudge, evidence.ScoreMetric, kindCommand:
		return false
	}
	return s.Expected == "" && s.Extract == Extraction{} && !s.Whole && !s.Any
}
