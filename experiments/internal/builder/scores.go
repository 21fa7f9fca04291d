package builder

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/workspace"
)

// KindCommand is a config's word for [workspace.Command], which a plan holds as a metric. Every other kind is a row of
// the table in package score, and the builder goes by that row.
const KindCommand evidence.ScoreKind = "command"

// loneScore is the name of Config.Score.
const loneScore = "score"

// jobScoreKinds are those that a plan spells as Job.Score, when they are a config's one score and have only their first
// options. Design hashes depend on that spelling.
var jobScoreKinds = []evidence.ScoreKind{
	"answer", "exact", "one_of", "contains", "regexp", "number", "json_field", "custom",
}

// A scorer is a Score that has been checked, with its defaults filled in and its files read.
type scorer struct {
	Score
	// traits is zero for a command.
	traits score.Kind
	// name is the score's name in reports.
	name string
	// inJobScore says that the plan spells it as Job.Score, and not in Job.Scores.
	inJobScore bool
	// jsonListsOnly keeps the first edition's reading of a list as Python prints it, as one text.
	jsonListsOnly bool
	// answerField is the file's own name for the field of its expected answer.
	answerField   string
	pattern, asks template
	episodes      *Episodes
	// home is where a command's paths start.
	home *workspace.Home
	// replySchema is set for a judge that is asked for structured output.
	replySchema []byte
	// rubricJudge is that of the cases whose checks have an llm-rubric.
	rubricJudge *scorer
}

// newScorers returns the config's scores with the primary one first.
func newScorers(config Config, defaults harness.Defaults, files input.Dir, episodes *Episodes) ([]scorer, error) {
	scores, names := []Score{config.Score}, []string{loneScore}
	if len(config.Scores) > 0 {
		if !reflect.ValueOf(config.Score).IsZero() {
			return nil, errors.New("both score and scores are set; move score into scores, under a name")
		}
		scores, names = config.Scores, nil
		for _, given := range scores {
			names = append(names, given.Name)
		}
	}
	if lone := config.Score; lone.Name != "" && lone.Func == nil && lone.Metric == nil {
		return nil, errors.New("score: a lone kind does not use Name; remove it, or move the score to Scores")
	}
	primary := slices.Index(names, cmp.Or(config.Primary, names[0]))
	if primary < 0 {
		return nil, fmt.Errorf("primary is %q, which is not a score; name one of %s",
			config.Primary, strings.Join(names, ", "))
	}
	scorers := make([]scorer, len(scores))
	for i, given := range scores {
		scorers[i] = scorer{Score: given, name: names[i], episodes: episodes, home: workspace.In(files.Path)}
		if err := scorers[i].complete(config, defaults, files); err != nil {
			return nil, fmt.Errorf("%s: %w", scorers[i].title(), err)
		}
	}
	return slices.Concat(scorers[primary:primary+1], scorers[:primary], scorers[primary+1:]), nil
}

func (s *scorer) complete(config Config, defaults harness.Defaults, files input.Dir) error {
	var err error
	if s.Kind, err = s.kind(defaults.Score); err != nil {
		return err
	}
	if s.Kind == evidence.ScoreExact && s.Any {
		s.Kind = evidence.ScoreOneOf
	}
	s.traits = score.Traits(s.Kind)
	for _, option := range s.options() {
		if key, _, _ := strings.Cut(option, ":"); !s.takes(key) {
			return fmt.Errorf("the kind %s does not use %s; remove it, or name the kind that you meant", s.Kind, key)
		}
	}
	if s.episodes == nil && (s.State || s.traits.Source == score.FromCalls) {
		return errors.New("it reads an episode's calls or state, and each job is a single request; " +
			"add tools or a program, or run this config as agent")
	}

	plain := s.Expected == "" && s.Extract == Extraction{} && !s.Whole && !s.Any && s.From == ""
	s.inJobScore = plain && slices.Contains(jobScoreKinds, s.Kind) && len(config.Scores) == 0 && s.episodes == nil
	s.jsonListsOnly = s.inJobScore && !defaults.PythonLists

	s.Expected = input.FieldName(s.Expected)
	s.answerField = cmp.Or(s.Expected, input.FieldName(config.Expected), "expected")
	s.pattern = parseTemplate(s.Pattern)
	s.asks = parseTemplate(strings.TrimSpace(s.Asks))
	if s.Extract.Pattern != "" {
		s.Extract.Kind = cmp.Or(s.Extract.Kind, evidence.ExtractPattern)
	}
	if s.Schema, err = readSchema(s.Schema, files); err != nil {
		return err
	}
	switch {
	case s.Kind == KindCommand && len(s.Run) == 0,
		s.Field == "" && slices.Contains(s.traits.Needs, "field"),
		s.Schema == nil && slices.Contains(s.traits.Needs, "schema"):
		return fmt.Errorf("%s needs one more key, as in {kind: command, run: [go, test, ./...]}, "+
			"{kind: json_field, field: result.label} or {kind: json_schema, schema: reply.json}", s.Kind)
	case s.isChecks():
		return s.completeRubricJudge(config.Protocol.MaxTokens, defaults)
	case s.traits.Source == score.FromJudge:
		return s.completeJudge(config.Protocol.MaxTokens, defaults)
	case s.traits.Source == score.FromFunction:
		s.Name = cmp.Or(s.Name, "custom")
	}
	return nil
}

func (s Score) kind(otherwise evidence.ScoreKind) (evidence.ScoreKind, error) {
	own := evidence.ScoreCustom
	if s.Metric != nil {
		own = evidence.ScoreMetric
	}
	switch {
	case s.Func == nil && s.Metric == nil:
		return parseKind(string(cmp.Or(s.Kind, otherwise)))
	case s.Func != nil && s.Metric != nil, s.Kind != "" && s.Kind != own:
		return "", errors.New("more than one of Kind, Func and Metric is set; keep one")
	}
	return own, nil
}

func parseKind(text string) (evidence.ScoreKind, error) {
	word := keyword(text)
	if word == "regex" {
		word = string(evidence.ScoreRegexp)
	}
	known := []string{string(KindCommand)}
	for _, kind := range score.Kinds() {
		if !score.Traits(kind).GoOnly {
			known = append(known, string(kind))
		}
	}
	if !slices.Contains(known, word) {
		return "", fmt.Errorf("%q is not a kind of scoring; use one of %s, or set Score.Func in Go",
			text, strings.Join(known, ", "))
	}
	return evidence.ScoreKind(word), nil
}

func keyword(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_")
}

// takes reports whether the score's kind has a use for a key of the config.
func (s scorer) takes(key string) bool {
	switch {
	case key == "strict", s.isChecks() && slices.Contains(rubricKeys, key):
		return true
	case s.Kind == KindCommand:
		return slices.Contains(commandKeys, key)
	case s.isPreference():
		return slices.Contains(preferenceKeys, key)
	case s.traits.Source == score.FromJudge:
		return slices.Contains(judgeKeys, key)
	}
	switch key {
	case "expected":
		return s.traits.Uses("expected") || s.traits.Uses("accept") || s.traits.Uses("pattern")
	case "any":
		return s.traits.Uses("accept")
	case "ignore_case":
		return s.traits.Uses("ignore_case") || s.traits.Uses("pattern")
	case "min", "max":
		return s.Metric != nil
	case "state":
		return s.traits.Source == score.FromText || s.Func != nil
	}
	return s.traits.Uses(key)
}

// addTo gives the experiment the score's range and its code.
func (s scorer) addTo(exp *harness.Experiment) {
	if !s.inJobScore {
		measure := harness.Measure{Name: s.name, Min: s.Min, Max: s.Max, LowerIsBetter: s.traits.LowerIsBetter}
		exp.Design.Scores = append(exp.Design.Scores, measure)
	}
	switch {
	case s.Func != nil:
		exp.Scorers = with(exp.Scorers, s.Name, s.Func)
	case s.Metric != nil:
		exp.Metrics = with(exp.Metrics, s.Name, s.Metric)
	case s.Kind == KindCommand:
		s.home.AddTo(exp)
		exp.Commands = append(exp.Commands, s.Run)
		exp.Origin.Inputs = append(exp.Origin.Inputs, s.home.Inputs()...)
	}
}

func (s scorer) title() string {
	if s.name == loneScore {
		return "score"
	}
	return "score " + s.name
}
