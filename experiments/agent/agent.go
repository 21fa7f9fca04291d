// Package agent compares prompts, models or context policies on tasks that take a dialogue with tools.
//
// It has the cases, conditions and scores of [prompts], and each job is an episode:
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
// docs/agents.md is the manual.
package agent

import (
	"embed"
	"encoding/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
)

// Config defines an experiment. Its texts and a command's arguments are templates.
type Config struct {
	// Config has the cases, the scores and the protocol. Its Name defaults to "agent".
	prompts.Config
	Conditions []Condition `json:"conditions"`

	Tools []Tool `json:"tools"`
	// MCP is the command of a Model Context Protocol server. It is started once to list its tools, and
	// afresh for each episode.
	MCP []string `json:"mcp"`
	// State names the server's tool that gives the final state. The model is not offered it.
	State string `json:"state"`
	// Writes names the tools that change something. The default is those that the server marks, or else all.
	Writes []string `json:"writes"`
	// MaxCalls limits the calls of models in an episode. The default is 30.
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
	// Workspace names the folder of which the program gets a fresh copy. The default is an empty one.
	Workspace string `json:"workspace"`

	Environment *Environment `json:"-"`
	Agent       *Agent       `json:"-"`
}

// A Condition is one way to run a case. With a simulated user, it needs no user message.
type Condition struct {
	prompts.Condition
	// Context says what the model is shown of a long dialogue.
	Context evidence.ContextPolicy `json:"context"`
	// Files maps a path in a program's workspace to the file or folder to install there.
	Files map[string]string `json:"files"`
	// Env holds variables for a program.
	Env map[string]string `json:"env"`
}

// A Tool is one that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of its arguments.
	Parameters json.RawMessage `json:"parameters"`
	// Returns is the template of every call's result. Without it, the Environment or the Agent answers.
	Returns *string `json:"returns"`
}

// A SimulatedUser is the model of the role "user". It speaks once the followups are used up.
type SimulatedUser struct {
	// System is the template of its instructions.
	System string `json:"system"`
	// Stop, anywhere in its reply, ends the episode. The default is ###STOP###.
	Stop string `json:"stop"`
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

// New builds the experiment. Files are found from the working folder, which also holds frozen/, and
// programs run there.
func New(config Config) harness.Experiment { return build(config, harness.Origin{}) }

// Load builds the experiment that a YAML or JSON file defines. Paths in it are relative to the file,
// frozen/ is beside it, and programs run there. It starts the config's MCP server, if it has one.
func Load(path string) harness.Experiment { return extension.Load(source, extension.File(path), build) }

// LoadFrozen is [Load], but takes an MCP server's tools from the frozen design. It starts no program, so it
// can hold anyone's config against that design.
func LoadFrozen(path string) harness.Experiment {
	return extension.Load(source, extension.File(path), func(config Config, origin harness.Origin) harness.Experiment {
		return (&planner{Config: config, origin: origin, listing: listing{frozen: true}}).experiment()
	})
}

//go:embed example
var example embed.FS

// Example returns the shipped example: eight refunds, with the whole dialogue shown and with its start dropped.
func Example() harness.Experiment {
	return extension.Load(source, harness.Origin{FS: example, Dir: "example", Config: "labspec.yaml"}, build)
}

const source = "agent"
