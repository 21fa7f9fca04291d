package builder

import (
	"encoding/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Config has the keys of every experiment on cases and conditions.
type Config struct {
	// Name labels reports and folders. The default is "prompts" or "agent".
	Name string `json:"name"`
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// CasesFile is a file of cases, in any format of docs/config.md. It is streamed.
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
	// Holdout keeps a share of the cases for the split test. A run takes the rest, dev, unless it asks for test.
	Holdout *Holdout `json:"holdout"`
	// Repeats is how often each case is asked under each condition. The default is 1.
	Repeats int `json:"repeats" min:"1"`
	// Contrasts default to each later condition against the first, and each later variant of Across
	// against the first. With Choose there are none by default.
	Contrasts []harness.Contrast `json:"contrasts"`
	// Choose asks for the cheapest condition within a margin of the best. With looks, losers are dropped.
	Choose *harness.Choose `json:"choose"`
	// Alpha is the two-sided level of tests and intervals. The default is 0.05.
	Alpha    float64          `json:"alpha"`
	Protocol harness.Protocol `json:"protocol"`
	// PassEnv names the variables that a program, a server or a command score inherits, besides the harmless ones.
	PassEnv []string `json:"pass_env"`
	// Sandbox opens that of a program and a command score further.
	Sandbox harness.Sandbox `json:"sandbox" words:"none={\"none\":true}"`
	// Unmetered lets a program end without a call through the proxy.
	Unmetered bool `json:"unmetered"`
	// Models are by role, and Prices by the model's name. They are no part of the design.
	Models map[string]harness.ModelEntry `json:"models"`
	Prices map[string]harness.Price      `json:"prices"`
	// Invariants are checked after the builder's own.
	Invariants []harness.Invariant `json:"-"`
}

// A Case is one question with its expected answer.
type Case struct {
	ID       string
	Expected string
	// Fields fill the templates. Names match in any case.
	Fields map[string]string
}

// A Condition is one way to ask a case. Its texts are templates: {{name}} is a field of the case, {{json name}} is
// that field as a JSON string, and {{"{{"}} is two braces.
type Condition struct {
	Name       string `json:"name"`
	System     string `json:"system"`
	SystemFile string `json:"system_file"`
	// Turns come between the system message and the user's.
	Turns []Turn `json:"turns"`
	// Messages names a field that holds chat messages, [{role, content}]. They follow Turns, except
	// that a system message at their start follows System.
	Messages string `json:"messages"`
	User     string `json:"user"`
	UserFile string `json:"user_file"`
	// Attach names fields that hold images or PDFs. They come before the text of the last user message.
	Attach []string `json:"attach"`
	// Schema asks for structured output. It is a JSON Schema, or a JSON string that names its file.
	Schema json.RawMessage `json:"schema"`
	// Role selects the target, so that models can be compared: the role "large" reads
	// LABSPEC_LARGE_MODEL. The default is "subject".
	Role string `json:"role"`
	// Recorded names a field that holds the reply already, so that no model is asked.
	Recorded string `json:"recorded"`
	// Params override the protocol's.
	harness.Params
}

// A Turn is an earlier exchange, such as a worked example. Both sides are templates.
type Turn struct {
	User      string `json:"user"`
	Assistant string `json:"assistant"`
}

// A Variant is a model or a setting under which every condition is asked.
type Variant struct {
	// Name follows the condition's, as in "terse-large". The default is Role.
	Name string `json:"name"`
	Role string `json:"role"`
	harness.Params
}

// UnmarshalText reads a role alone, as in "across: [small, large]".
func (v *Variant) UnmarshalText(text []byte) error {
	*v = Variant{Role: string(text)}
	return nil
}

// Score says how a reply is scored.
type Score struct {
	// Name is the score's name in Config.Scores. It also stands for Func or Metric in the frozen
	// design, which cannot see their code: change the name when you change the function.
	Name string `json:"-"`
	// Kind is one of docs/format/scoring.md, or "command".
	Kind evidence.ScoreKind `json:"kind"`
	// Expected is the field that holds this score's expected answer, in place of the config's. A
	// judge is shown the expected answer only if this is set.
	Expected string `json:"expected"`
	// Extract finds the answer in the reply, and in the expected answer if it can.
	Extract Extraction `json:"extract"`
	// IgnoreCase applies to the kinds that compare text.
	IgnoreCase bool `json:"ignore_case"`
	// Whole makes contains match only whole words and numbers.
	Whole bool `json:"whole"`
	// Strict says that the reply's form and its output limit are part of the task, so that no reply is doubtful.
	Strict bool `json:"strict"`
	// Any reads the expected answer as a list, written as a|b or in JSON, and accepts any of its entries.
	Any bool `json:"any"`
	// Pattern is the RE2 expression of regexp, in which {{name}} matches a field literally. Without
	// it, each case's expected answer is its pattern.
	Pattern string `json:"pattern"`
	// Tolerance is the absolute difference that number allows.
	Tolerance float64 `json:"tolerance"`
	// Field is the dotted path that json_field reads.
	Field string `json:"field"`
	// Schema is the JSON Schema of json_schema, or a JSON string that names its JSON or YAML file.
	Schema json.RawMessage `json:"schema"`
	// Run is the program and the arguments of command, as templates. It gets the answer on standard input.
	Run []string `json:"run"`
	// Files maps a path in the workspace to what is installed there just before the command runs. Both are templates.
	Files map[string]string `json:"files"`
	// TrustTests runs the fixture's tests as the program left them. By default its changes to them are undone.
	TrustTests bool `json:"trust_tests"`
	// State scores an episode's final state in place of its answer. A judge is shown it as well.
	State bool `json:"state"`
	// From scores the member of a service's reply at this dotted path, in place of its answer. A judge is shown both.
	From string `json:"from"`

	// Asks is the template of a judge's question.
	Asks string `json:"asks"`
	// Shows lists the fields that a judge is shown. Nil means those that the conditions use.
	Shows []string `json:"shows"`
	// Attach names fields whose images or PDFs a judge is shown, though no condition attaches them.
	Attach []string `json:"attach"`
	// Role selects a judge's target. The default is "judge".
	Role string `json:"role"`
	// Params override the protocol's for a judge.
	harness.Params
	// Min and Max are the range of a judge, which needs one, or of Metric, by default 0 to 1. With them, a
	// command scores the number on its last line.
	Min float64 `json:"min"`
	Max float64 `json:"max"`

	// Func is your own test of a reply, and Metric your own number for it. Each is in place of a Kind.
	Func   harness.Scorer `json:"-"`
	Metric harness.Metric `json:"-"`
}

// UnmarshalText reads a kind alone, as in "score: exact".
func (s *Score) UnmarshalText(text []byte) error {
	kind, err := parseKind(string(text))
	*s = Score{Kind: kind}
	return err
}

// An Extraction says where in a reply its answer is.
type Extraction struct {
	// Kind is "last_number", "boxed", "choice", "json" or "last_line".
	Kind evidence.ExtractKind `json:"kind"`
	// Pattern is an RE2 expression, in place of a Kind. The answer is the first group of its last match.
	Pattern string `json:"pattern"`
}

// UnmarshalText reads a kind alone, as in "extract: last_number".
func (e *Extraction) UnmarshalText(text []byte) error {
	*e = Extraction{Kind: evidence.ExtractKind(keyword(string(text)))}
	return nil
}

// EpisodeConfig is the whole of a config. Any key that it adds to Config makes each job an episode. Its texts and a
// command's arguments are templates.
type EpisodeConfig struct {
	Config
	// Conditions take the place of Config.Conditions.
	Conditions []EpisodeCondition `json:"conditions"`

	// Tools without Returns are answered by the Environment or the Agent.
	Tools []harness.Tool `json:"tools"`
	// MCP is the command of a Model Context Protocol server. It is started once to list its tools, and
	// afresh for each episode.
	MCP []string `json:"mcp"`
	// ServerTools stand in for the server's own list, so that planning starts no program.
	ServerTools []harness.Tool `json:"-"`
	// State names the server's tool that gives the final state. The model is not offered it.
	State string `json:"state"`
	// Writes names the tools that change something. The default is those that are marked, or else all.
	Writes []string `json:"writes"`
	// MaxCalls limits the calls of models in an episode. The default is 30, and for a named agent 100.
	MaxCalls int `json:"max_calls" min:"1"`
	// MaxResult is the most bytes of a server's or an Environment's result. The default is 100,000.
	MaxResult int `json:"max_result" min:"1"`
	// Once says that the tools have effects outside the episode, so a resume must not repeat their calls.
	Once bool `json:"once"`

	// Followups names a field that lists the user's later messages.
	Followups     string         `json:"followups"`
	SimulatedUser *SimulatedUser `json:"simulated_user"`

	// Program is the command of an outside agent, in place of tools. It gets the user message on standard
	// input, and its standard output is its answer.
	Program []string `json:"program"`
	AgentKeys
	// NotForModel lists the installed files that are not meant to reach the model. It is no part of the design.
	NotForModel []string `json:"not_for_model"`
	// Workspace names the folder of which the program gets a fresh copy. The default is an empty one.
	Workspace string `json:"workspace"`

	Environment *Environment `json:"-"`
	Agent       *Agent       `json:"-"`
	// Origin says where the files and frozen/ are, and where programs run. The default is the working folder.
	Origin harness.Origin `json:"-"`
}

// An EpisodeCondition is one way to run a case. With a simulated user, it needs no user message.
type EpisodeCondition struct {
	Condition
	// Context says what the model is shown of a long dialogue.
	Context evidence.ContextPolicy `json:"context"`
	AgentKeys
	// Files maps a path in a program's workspace to the file or folder to install there.
	Files map[string]string `json:"files"`
	// Env holds variables for a program.
	Env map[string]string `json:"env"`
}

// A SimulatedUser is the model of the role "user". It speaks once the followups are used up.
type SimulatedUser struct {
	// System is the template of its instructions.
	System string `json:"system"`
	// Stop, anywhere in its reply, ends the episode. The default is ###STOP###.
	Stop string `json:"stop"`
	// MaxTokens is its output limit. The default is a judge's.
	MaxTokens int `json:"max_tokens" min:"1"`
}

// An Environment is Go code that answers the tools, in place of an MCP server.
type Environment struct {
	// Name stands for Open in the frozen design, which cannot see its code.
	Name string
	// Setup is the template of the JSON that Open is given, such as {"orders": {{orders}}}.
	Setup string
	Open  harness.OpenEnvironment
}

// An Agent is Go code with a loop of its own.
type Agent struct {
	// Name stands for Run in the frozen design, which cannot see its code.
	Name string
	// Roles are those that Run may call, besides the condition's.
	Roles []string
	Run   harness.Agent
}
