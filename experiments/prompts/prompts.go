package prompts

import (
	"embed"

	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Config defines an experiment. It needs Conditions, and either CasesFile or Cases.
type Config struct {
	// Name labels reports and folders. The default is "prompts".
	Name string `json:"name"`
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// CasesFile is a file of cases, in any format of docs/inputs.md. It is streamed.
	CasesFile string `json:"cases"`
	// CaseOptions say how to read CasesFile, and which of its cases to take.
	input.CaseOptions
	Cases      []Case      `json:"-"`
	Conditions []Condition `json:"conditions"`
	// Across asks every condition under each of several models or settings.
	Across []Variant `json:"across"`
	// Score is the one score. Scores are several in its place, each with a Name.
	Score  Score   `json:"score"`
	Scores []Score `json:"scores" key:"Name"`
	// Primary names the score on which the conclusion rests. The default is the first.
	Primary string `json:"primary"`
	// Labels are expected answers that a template may name without leaking them, such as the word
	// for "I do not know". A template that lists every answer needs none.
	Labels []string `json:"labels"`
	// Factors are fields by which reports break the results down.
	Factors []string `json:"factors"`
	// Repeats is how often each case is asked under each condition. The default is 1.
	Repeats int `json:"repeats" min:"1"`
	// Contrasts default to each later condition against the first, and each later variant of Across
	// against the first.
	Contrasts []harness.Contrast `json:"contrasts"`
	// Alpha is the two-sided level of tests and intervals. The default is 0.05.
	Alpha    float64          `json:"alpha"`
	Protocol harness.Protocol `json:"protocol"`
	// Prices are by the model's name. They are no part of the design.
	Prices map[string]harness.Price `json:"prices"`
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

// New builds the experiment. Files are found from the working folder, which also holds frozen/.
func New(config Config) harness.Experiment { return single(config, harness.Origin{}) }

// Load builds the experiment that a YAML or JSON file defines. Paths in it are relative to the
// file, and frozen/ is beside it.
func Load(path string) harness.Experiment {
	return extension.Load("prompts", extension.File(path), single)
}

//go:embed example
var example embed.FS

// Example returns the shipped example: twelve sums, asked plainly and with an instruction to be terse.
func Example() harness.Experiment {
	return extension.Load("prompts", harness.Origin{FS: example, Dir: "example", Config: "labspec.yaml"}, single)
}

// WithEpisodes is for experiments/agent, and takes a type that no other module can name.
func WithEpisodes(config Config, episodes extension.Episodes) harness.Experiment {
	return build(config, episodes.Origin, &episodes)
}

// single builds an experiment whose jobs are single requests.
func single(config Config, origin harness.Origin) harness.Experiment {
	return build(config, origin, nil)
}
