package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/workspace"
)

// maxRepeats is far above real use, and keeps a typo from planning for hours.
const maxRepeats = 10_000

// A study is a Config that has been checked, with its templates read and parsed.
type study struct {
	cases      source
	conditions []condition
	// scorers has the primary score first.
	scorers []scorer
	labels  []string
	factors []string
	repeats int
	// episodes is nil where each job is a single request.
	episodes *extension.Episodes
	reviews  reviewCache
}

func build(config Config, origin harness.Origin, episodes *extension.Episodes) harness.Experiment {
	files := extension.Files(origin)
	exp := harness.Experiment{Origin: origin, Prices: config.Prices, Design: harness.Design{
		Experiment: cmp.Or(config.Name, "prompts"),
		Version:    config.Version,
		Protocol:   config.Protocol,
		Analysis:   harness.Analysis{Alpha: config.Alpha, Contrasts: slices.Clone(config.Contrasts)},
	}}
	if origin.FS == nil {
		exp.Origin.Inputs = append(exp.Origin.Inputs, config.inputs(files)...)
	}
	s, err := newStudy(config, files, episodes)
	if err != nil {
		exp.Err = err
		return exp
	}
	for _, c := range s.conditions {
		exp.Design.Conditions = append(exp.Design.Conditions, c.name)
	}
	if len(config.Contrasts) == 0 {
		exp.Design.Analysis.Contrasts = defaultContrasts(exp.Design.Conditions, len(config.Conditions))
	}
	exp.Design.Templates, exp.Blocks = s.templates(), s.blocks
	exp.Invariants = append(s.invariants(), config.Invariants...)
	for _, scorer := range s.scorers {
		scorer.declare(&exp)
	}
	return exp
}

// declare gives the experiment the score's range and its function.
func (s scorer) declare(exp *harness.Experiment) {
	if s.named {
		exp.Design.Scores = append(exp.Design.Scores, harness.Measure{Name: s.name, Min: s.Min, Max: s.Max, LowerIsBetter: s.Kind == evidence.ScoreDrift})
	}
	switch s.Kind {
	case evidence.ScoreCustom:
		exp.Scorers = with(exp.Scorers, s.Name, s.Func)
	case evidence.ScoreMetric:
		exp.Metrics = with(exp.Metrics, s.Name, s.Metric)
	case kindCommand:
		workspace.In(exp.Origin.Dir).AddTo(exp)
	}
}

// with sets a key of a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func (c Config) inputs(files input.Dir) (paths []string) {
	names := []string{c.CasesFile}
	for _, condition := range c.Conditions {
		names = append(names, condition.SystemFile, condition.UserFile, schemaFile(condition.Schema))
	}
	for _, score := range append([]Score{c.Score}, c.Scores...) {
		names = append(names, schemaFile(score.Schema))
	}
	for _, name := range names {
		if name != "" {
			paths = appendNew(paths, files.Resolve(name))
		}
	}
	return paths
}

func newStudy(config Config, files input.Dir, episodes *extension.Episodes) (*study, error) {
	s := &study{repeats: cmp.Or(config.Repeats, 1), factors: fieldNames(config.Factors), episodes: episodes}
	switch {
	case s.repeats < 1 || s.repeats > maxRepeats:
		return nil, fmt.Errorf("repeats is %d; give 1 to %d", s.repeats, maxRepeats)
	case len(config.Conditions) == 0:
		return nil, errors.New(`there are no conditions; add some, such as conditions: [{name: plain, user: "{{question}}"}]`)
	}
	var err error
	if s.cases, err = newSource(config, files); err != nil {
		return nil, err
	}
	if s.scorers, err = newScorers(config, files, episodes); err != nil {
		return nil, err
	}
	conditions, err := cross(config.Conditions, config.Across)
	if err != nil {
		return nil, err
	}
	for i, given := range conditions {
		c, err := newCondition(given, files, episodes != nil && episodes.UserOpens)
		if err != nil {
			return nil, fmt.Errorf("condition %d (%s): %w", i%len(config.Conditions)+1, cmp.Or(given.Name, "unnamed"), err)
		}
		c.index = i % len(config.Conditions)
		s.conditions = append(s.conditions, c)
	}
	for _, label := range config.Labels {
		s.labels = append(s.labels, strings.ToLower(squeeze(label)))
	}
	return s, nil
}
