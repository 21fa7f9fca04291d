package blindab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

// Config defines a comparison. Baseline, Candidate, Scenarios and Rubric are required.
type Config struct {
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// Baseline and Candidate are the files of the two variants. Each is sent as a system message, or
	// installed for a Program. A variant may be a skill's folder, with a SKILL.md in it.
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	// Scenarios is a folder with a file for each scenario. NAME.truth.md holds the ground truth
	// of NAME, and only the judge sees it.
	Scenarios string `json:"scenarios"`
	// Rubric has no default, because it defines what "better" means.
	Rubric evidence.Rubric `json:"rubric"`

	// Program is an agent and its arguments. It gets the scenario on standard input, in a workspace with
	// the variant installed, and the judge sees its answer and its changes. Here, and in Workspace, Env,
	// MCP, a tool's result and a score's command, {{id}} stands for the scenario's name.
	Program []string `json:"program"`
	// Agent is claude-code, codex or opencode, in place of a Program. A variant is then a skill if it has a
	// description, and otherwise the agent's instructions.
	Agent string `json:"agent"`
	// Skills and Instructions are what the Agent has under both variants.
	Skills       []string `json:"skills"`
	Instructions string   `json:"instructions"`
	// NotForModel lists the installed files that are not meant to reach the model.
	NotForModel []string `json:"not_for_model"`
	// Workspace is the folder of which each run of Program gets a copy. The default is an empty one.
	Workspace string `json:"workspace"`
	// Install is the variant's path in the workspace. For a Program, the default is SKILL.md, or skill for a folder.
	Install string `json:"install"`
	// Env holds variables for Program.
	Env map[string]string `json:"env"`
	// Tools, which have canned results, and MCP, a server's command, make each output a dialogue.
	Tools []harness.Tool `json:"tools"`
	MCP   []string       `json:"mcp"`
	// MaxCalls limits the model calls of a program or a dialogue. The default is 30.
	MaxCalls int `json:"max_calls" min:"1"`
	// PassEnv names the variables that a program, a server or a command score inherits, besides the harmless ones.
	PassEnv []string `json:"pass_env"`
	// Sandbox opens that of a program and a command score further.
	Sandbox harness.Sandbox `json:"sandbox" words:"none={\"none\":true}"`
	// Unmetered lets a program end without a call through the proxy.
	Unmetered bool `json:"unmetered"`
	// Scores are commands, which are reported beside the judge's ratings. Score is short for one that is named score.
	Scores map[string]prompts.Score `json:"scores"`
	Score  *prompts.Score           `json:"score"`

	// Rule decides the verdict. The default is [evidence.RuleBetter].
	Rule evidence.Rule `json:"rule"`
	// Alpha is the two-sided level of tests and intervals. The default is 0.05.
	Alpha float64 `json:"alpha"`
	// Margin is how far below the baseline, in rubric points, the candidate may be under
	// [evidence.RuleNonInferiority]. The default is a tenth of the scale. The other rules refuse it.
	Margin *float64 `json:"margin"`
	// MaxExcluded is how many scenarios may be excluded with a verdict still given. By default any number may, since
	// a verdict must hold however they had gone.
	MaxExcluded *int `json:"max_excluded"`

	// Repeats is the number of blocks for each scenario. The default is 1.
	Repeats int `json:"repeats" min:"1"`
	// Seed decides in which scenarios each variant is generated first and shown first.
	Seed int64 `json:"seed"`
	// SingleOrder judges each pair once. It saves a request in four, and order bias can no longer
	// be measured within a scenario.
	SingleOrder bool `json:"single_order"`
	// Judge overrides the protocol's parameters for the judge's requests.
	Judge    harness.Params   `json:"judge"`
	Protocol harness.Protocol `json:"protocol"`
	// Models are by role, and Prices by the model's name. They are no part of the design.
	Models map[string]harness.ModelEntry `json:"models"`
	Prices map[string]harness.Price      `json:"prices"`
}

// oldBetter is a former name of the rule better. The design keeps it as it was typed, since its hash covers the name.
const oldBetter evidence.Rule = "superiority"

// withDefaults also reads the rules Screen and non_inferiority, which can mean nothing else.
func (c Config) withDefaults(defaults harness.Defaults) Config {
	typed := strings.NewReplacer("_", "-", " ", "-").Replace(fold(string(c.Rule)))
	c.Rule = cmp.Or(evidence.Rule(typed), defaults.Rule)
	if c.Rule == evidence.RuleNonInferiority && c.Margin == nil {
		c.Margin = new((c.Rubric.Max - c.Rubric.Min) / 10)
	}
	if c.Score != nil && len(c.Scores) == 0 {
		c.Score, c.Scores = nil, map[string]prompts.Score{"score": *c.Score}
	}
	c.Repeats, c.MaxExcluded = cmp.Or(c.Repeats, 1), cmp.Or(c.MaxExcluded, defaults.MaxExcluded)
	c.Protocol.MaxTokens = cmp.Or(c.Protocol.MaxTokens, defaults.Judged.MaxTokens)
	c.Judge.MaxTokens = cmp.Or(c.Judge.MaxTokens, builder.HelperLimit(c.Protocol.MaxTokens, defaults))
	c.Protocol.Timeout = cmp.Or(c.Protocol.Timeout, defaults.Judged.Timeout)
	return c
}

func (c Config) runsProgram() bool { return len(c.Program) > 0 || c.Agent != "" }

func (c Config) hasEpisodes() bool { return c.runsProgram() || len(c.Tools) > 0 || len(c.MCP) > 0 }

func (c Config) validate() error {
	switch {
	case c.Baseline == "" || c.Candidate == "" || c.Scenarios == "":
		return errors.New("a path is missing; name two prompts and a folder with a file for each scenario, " +
			"as in baseline: old.md, candidate: new.md and scenarios: scenarios/")
	case !c.runsProgram() && (c.Workspace != "" || c.Install != "" || len(c.Env)+len(c.NotForModel) > 0):
		return errors.New("workspace, install and env are for a program; " +
			"add one, as in agent: claude-code, or program: [python3, my_agent.py]")
	case c.Agent == "" && (len(c.Skills) > 0 || c.Instructions != ""):
		return errors.New("skills and instructions go where a named agent looks; add one, as in agent: claude-code")
	case !c.hasEpisodes() && c.MaxCalls != 0:
		return errors.New("max_calls limits a dialogue, and each output is one request; " +
			"add program, tools or mcp, or remove it")
	case c.Score != nil:
		return errors.New("there is both score and scores; move the one into scores")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Scores)) {
		given := c.Scores[name]
		command := prompts.Score{Kind: builder.KindCommand, Run: given.Run, Files: given.Files}
		command.Min, command.Max, command.TrustTests = given.Min, given.Max, given.TrustTests
		if len(given.Run) == 0 || !reflect.DeepEqual(given, command) {
			return fmt.Errorf("the score %s must be a command, as in {kind: command, run: [go, test, ./...]}, "+
				"with only a command's keys; the rubric rates the rest", name)
		}
	}
	return cmp.Or(builder.CheckRepeats(c.Repeats), validateRubric(c.Rubric), c.validateRule())
}

func (c Config) validateRule() error {
	rules := []evidence.Rule{evidence.RuleBetter, oldBetter, evidence.RuleScreen, evidence.RuleNonInferiority}
	span := c.Rubric.Max - c.Rubric.Min
	switch {
	case !slices.Contains(rules, c.Rule):
		return fmt.Errorf("rule is %q; use better, non-inferiority or screen", c.Rule)
	case c.Rule == evidence.RuleScreen && c.Rubric.Min < 0:
		return fmt.Errorf("rule screen takes the ratio of two means, which says nothing on a scale from %v; "+
			"start the rubric at 0 or above, or use rule better", c.Rubric.Min)
	case c.Margin != nil && c.Rule != evidence.RuleNonInferiority:
		return fmt.Errorf("rule %s takes no margin; remove margin, or use rule non-inferiority", c.Rule)
	case c.Margin != nil && !(0 < *c.Margin && *c.Margin < span):
		return fmt.Errorf("rule non-inferiority needs a margin above 0 and below %v, and has %v; "+
			"set margin to the loss in rubric points that you would accept", span, *c.Margin)
	}
	return nil
}

func validateRubric(r evidence.Rubric) error {
	if len(r.Dimensions) == 0 || !(r.Min < r.Max) || math.IsInf(r.Max-r.Min, 0) {
		return errors.New("the rubric needs dimensions and a max above its min, and has no default; " +
			`write one like rubric: {min: 0, max: 3, dimensions: [{id: accuracy, asks: "Is it right?"}]}`)
	}
	taken := map[string]bool{}
	for i, d := range r.Dimensions {
		hardToRepeat := d.ID != strings.TrimSpace(d.ID) || strings.ContainsFunc(d.ID, notInID)
		if blank(d.ID) || hardToRepeat || taken[strings.ToLower(d.ID)] {
			return fmt.Errorf("dimension %d of the rubric has the id %q; "+
				"give each its own, in plain words that a judge can repeat, such as accuracy", i+1, d.ID)
		}
		if blank(d.Asks) || slices.ContainsFunc(d.Anchors, blank) {
			return fmt.Errorf("dimension %s of the rubric has an empty asks or anchor; fill it in", d.ID)
		}
		taken[strings.ToLower(d.ID)] = true
	}
	return nil
}

func notInID(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }
