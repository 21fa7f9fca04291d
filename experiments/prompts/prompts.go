package prompts

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Config defines an experiment. It needs Conditions, and either CasesFile or Cases.
type Config struct {
	// Name labels reports and folders. The default is "prompts".
	Name string `json:"name"`
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// CasesFile is a CSV, TSV, JSON Lines or JSON file with the columns id, expected and any
	// others. It is streamed.
	CasesFile  string      `json:"cases"`
	Cases      []Case      `json:"-"`
	Conditions []Condition `json:"conditions"`
	Score      Score       `json:"score"`
	// Labels are expected answers that a template may name without leaking them, such as the word
	// for "I do not know". A template that lists every answer needs none.
	Labels []string `json:"labels"`
	// Factors are fields by which reports break the results down.
	Factors []string `json:"factors"`
	// Repeats is how often each case is asked under each condition. The default is 1.
	Repeats int `json:"repeats" min:"1"`
	// Contrasts default to each later condition against the first.
	Contrasts []harness.Contrast `json:"contrasts"`
	// Alpha is the two-sided level of tests and intervals. The default is 0.05.
	Alpha    float64          `json:"alpha"`
	Protocol harness.Protocol `json:"protocol"`
	// Invariants are checked after the package's own.
	Invariants []harness.Invariant `json:"-"`
}

// A Case is one question with its expected answer.
type Case struct {
	ID       string
	Expected string
	// Fields fill the templates. Names match in any case.
	Fields map[string]string
}

// A Condition is one way to ask a case. It needs Name, and either User or UserFile. Its messages
// are templates: {{name}} is a field of the case, and {{"{{"}} is two braces.
type Condition struct {
	Name       string `json:"name"`
	System     string `json:"system"`
	SystemFile string `json:"system_file"`
	// Turns come between the system message and the user's.
	Turns    []Turn `json:"turns"`
	User     string `json:"user"`
	UserFile string `json:"user_file"`
	// Role selects the target, so that models can be compared: the role "large" reads
	// LABSPEC_LARGE_MODEL. The default is "subject".
	Role string `json:"role"`
	// Params override the protocol's.
	harness.Params
}

// A Turn is an earlier exchange, such as a worked example. Both sides are templates.
type Turn struct {
	User      string `json:"user"`
	Assistant string `json:"assistant"`
}

// New builds the experiment. Files are found from the working folder, which also holds frozen/.
func New(config Config) harness.Experiment { return build(config, harness.Origin{}) }

// Load builds the experiment that a YAML or JSON file defines. Paths in it are relative to the
// file, and frozen/ is beside it.
func Load(path string) harness.Experiment {
	return load(harness.Origin{Dir: filepath.Dir(path), Config: filepath.Base(path)})
}

//go:embed example
var example embed.FS

// Example returns the shipped example: twelve sums, asked plainly and with an instruction to be terse.
func Example() harness.Experiment {
	return load(harness.Origin{FS: example, Dir: "example", Config: "labspec.yaml"})
}

func load(origin harness.Origin) harness.Experiment {
	origin.Source = "prompts"
	files := input.Dir{FS: origin.FS, Path: origin.Dir}
	if origin.FS == nil {
		origin.Inputs = []string{files.Resolve(origin.Config)}
	}
	var config Config
	if err := files.Config(origin.Config, &config); err != nil {
		return harness.Experiment{Design: harness.Design{Experiment: "prompts"}, Origin: origin, Err: err}
	}
	exp := build(config, origin)
	if exp.Err != nil {
		exp.Err = fmt.Errorf("%s: %w", files.Resolve(origin.Config), exp.Err)
	}
	return exp
}

// maxRepeats is far above real use, and keeps a typo from planning for hours.
const maxRepeats = 10_000

// A study is a Config that has been checked, with its templates read and parsed.
type study struct {
	cases      source
	conditions []condition
	score      Score
	labels     []string
	factors    []string
	repeats    int
	reviews    reviewCache
}

func build(config Config, origin harness.Origin) harness.Experiment {
	files := input.Dir{FS: origin.FS, Path: origin.Dir}
	exp := harness.Experiment{Origin: origin, Design: harness.Design{
		Experiment: cmp.Or(config.Name, "prompts"),
		Version:    config.Version,
		Protocol:   config.Protocol,
		Analysis:   harness.Analysis{Alpha: config.Alpha, Contrasts: slices.Clone(config.Contrasts)},
	}}
	if origin.FS == nil {
		exp.Origin.Inputs = append(exp.Origin.Inputs, config.inputs(files)...)
	}
	s, err := newStudy(config, files)
	if err != nil {
		exp.Err = err
		return exp
	}
	for i, c := range s.conditions {
		exp.Design.Conditions = append(exp.Design.Conditions, c.name)
		if i > 0 && len(config.Contrasts) == 0 {
			exp.Design.Analysis.Contrasts = append(exp.Design.Analysis.Contrasts, harness.Contrast{A: s.conditions[0].name, B: c.name})
		}
	}
	exp.Design.Templates, exp.Blocks = s.templates(), s.blocks
	exp.Invariants = append(s.invariants(), config.Invariants...)
	if s.score.Func != nil {
		exp.Scorers = map[string]harness.Scorer{s.score.Name: s.score.Func}
	}
	return exp
}

func (c Config) inputs(files input.Dir) []string {
	names := []string{c.CasesFile}
	for _, condition := range c.Conditions {
		names = append(names, condition.SystemFile, condition.UserFile)
	}
	var paths []string
	for _, name := range names {
		if name != "" && !slices.Contains(paths, files.Resolve(name)) {
			paths = append(paths, files.Resolve(name))
		}
	}
	return paths
}

func newStudy(config Config, files input.Dir) (*study, error) {
	s := &study{repeats: cmp.Or(config.Repeats, 1)}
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
	if s.score, err = config.Score.complete(); err != nil {
		return nil, fmt.Errorf("score: %w", err)
	}
	for i, given := range config.Conditions {
		c, err := newCondition(given, files)
		if err != nil {
			return nil, fmt.Errorf("condition %d (%s): %w", i+1, cmp.Or(given.Name, "unnamed"), err)
		}
		s.conditions = append(s.conditions, c)
	}
	for _, label := range config.Labels {
		s.labels = append(s.labels, plain(label))
	}
	for _, factor := range config.Factors {
		if name := input.FieldName(factor); !slices.Contains(s.factors, name) {
			s.factors = append(s.factors, name)
		}
	}
	return s, nil
}
