// Package agent compares prompts, models or context policies on tasks that take a dialogue with tools.
//
// It has the cases, conditions and scores of package prompts, and each job is an episode:
//
//	cases: cases.jsonl
//	tools:
//	  - {name: lookup_order, returns: "{{order}}"}
//	  - {name: refund, returns: Refunded.}
//	writes: [refund]
//	conditions:
//	  - {name: full, user: "{{task}}"}
//	  - {name: trimmed, user: "{{task}}", context: {policy: drop_oldest, chars: 8000}}
//	score: {kind: tool_calls, expected: gold}
//
// docs/agents.md is the guide, and docs/config.md lists the keys.
package agent

import (
	"embed"
	"reflect"

	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/experiments/internal/mcpclient"
	"github.com/labspec/labspec/harness"
)

type (
	// Config defines an experiment. It embeds a prompts.Config, and adds the tools or the program.
	Config = builder.EpisodeConfig
	// A Condition is one way to run a case. It embeds a prompts.Condition, and adds Context, Files and Env.
	Condition = builder.EpisodeCondition
	// A Tool is one that the model may call. Its Returns is a template.
	Tool = harness.Tool
	// A SimulatedUser is the model of the role "user": {System, Stop, MaxTokens}.
	SimulatedUser = builder.SimulatedUser
	// An Environment is Go code that answers the tools, in place of an MCP server: {Name, Setup, Open}.
	Environment = builder.Environment
	// An Agent is Go code with a loop of its own: {Name, Roles, Run}.
	Agent = builder.Agent
)

const name = "agent"

//go:embed example
var example embed.FS

// New builds the experiment. Files and frozen/ are found from the config's Origin, by default the working folder, and
// programs run there. The zero Config is the shipped example: eight refunds, with the whole dialogue shown and with
// its start dropped.
func New(config Config) harness.Experiment {
	if reflect.ValueOf(config).IsZero() {
		return configfile.Example(name, example, build)
	}
	return configfile.New(name, config, config.Origin, build)
}

// Load builds the experiment that a YAML or JSON file defines. Paths in it are relative to the file, frozen/ is beside
// it, and programs run there. It starts the config's MCP server, if it has one.
func Load(path string) harness.Experiment { return configfile.Load(name, path, build) }

func build(config Config, origin harness.Origin) (harness.Experiment, error) {
	return builder.Build(name, config, origin, mcpclient.Client{})
}
