package evidence

import (
	"encoding/json"
	"strings"
)

// An Episode makes a job a dialogue that starts with the job's messages. Each call of a model in it is
// a step, which is journalled and budgeted as any attempt is. docs/format/episodes.md has the rules.
type Episode struct {
	// MaxCalls limits the steps, a simulated user's and summaries included. The default is 30.
	MaxCalls int    `json:"max_calls"`
	Tools    []Tool `json:"tools,omitempty"`
	// Environment answers the tools that have no Returns.
	Environment *PlannedEnvironment `json:"environment,omitzero"`
	// Followups are the user's later messages: one follows each reply that calls no tool.
	Followups []string `json:"followups,omitempty"`
	// User goes on with the dialogue once the Followups are used up.
	User    *SimulatedUser `json:"user,omitzero"`
	Context ContextPolicy  `json:"context,omitzero"`

	// Agent names Go code with a loop of its own, which takes the place of the user and calls its
	// own tools. It is handed the environment, if there is one.
	Agent string `json:"agent,omitempty"`
	// Roles are those that the Agent may call, besides the job's.
	Roles []string `json:"roles,omitempty"`
	// Program names the coding agent that the Agent runs, whose version is in Setup.Programs. Its requests vary
	// between starts, so a finished episode is reused whole.
	Program string `json:"program,omitempty"`
}

// A PlannedEnvironment names the code that answers an episode's tools. Each episode gets a new one.
type PlannedEnvironment struct {
	Name string `json:"name"`
	// Setup is what that code starts from, such as a case's orders.
	Setup json.RawMessage `json:"setup,omitzero"`
	// MaxResult is the most bytes of a tool's result that are kept and shown. The default is 100,000.
	MaxResult int `json:"max_result"`
	// Once marks an environment with effects outside itself. A resume rebuilds any other by repeating
	// its recorded calls; this one's episode ends as EndingInterrupted instead. An agent that was stopped
	// before its first model call has left no record, and starts again.
	Once bool `json:"once,omitzero"`
}

// A SimulatedUser is a model that plays the user. It sees the dialogue with the roles swapped, and
// none of the tool calls.
type SimulatedUser struct {
	// Role selects its target. The default is RoleUser.
	Role string `json:"role"`
	// Messages open each of its requests: its instructions, and a greeting for it to answer.
	Messages []Message `json:"messages"`
	// Stop, anywhere in its reply, ends the episode. If the reply says anything else, the model first gets a last turn.
	Stop string `json:"stop"`
	// MaxTokens, if set, replaces the protocol's. It may be [Auto].
	MaxTokens int `json:"max_tokens,omitzero"`
}

// LastWords returns what a simulated user's reply at this step says beside the stop, if it has the stop and the model
// has a call left to act on that.
func (e Episode) LastWords(reply string, step int) string {
	if !strings.Contains(reply, e.User.Stop) || step >= e.MaxCalls {
		return ""
	}
	return strings.TrimSpace(strings.ReplaceAll(reply, e.User.Stop, ""))
}

// RoleUser is the usual role of a [SimulatedUser].
const RoleUser = "user"

// A Purpose says why a step was made. It is empty for the model under test.
type Purpose string

// The other purposes.
const (
	PurposeUser    Purpose = "user"
	PurposeSummary Purpose = "summary"
	// PurposeEmbedding is that of an agent's call of APIEmbeddings.
	PurposeEmbedding Purpose = "embedding"
)

// Given is a request that an Agent made, stored as a change to the episode's transcript, so that a
// long dialogue is stored once.
type Given struct {
	// Add are the messages that the transcript did not have, and now ends with.
	Add []Message `json:"add,omitempty"`
	// Use lists the request's messages, as ranges of the transcript: from an index, up to another.
	Use [][2]int `json:"use"`
	// Tools is left out where ToolsOf is the number of an earlier attempt that had the same.
	Tools   []Tool          `json:"tools,omitempty"`
	ToolsOf int             `json:"tools_of,omitzero"`
	Params  Params          `json:"params,omitzero"`
	Schema  json.RawMessage `json:"schema,omitzero"`
	// Target, Named and Rest are the request's.
	Target *Target `json:"target,omitzero"`
	Named  string  `json:"named,omitempty"`
	Rest   string  `json:"rest,omitempty"`
	// Price is that of the Target's model, if that is known and Setup.Prices has none.
	Price *Price `json:"price,omitzero"`
}

// An Observation is an environment's answer to a call.
type Observation struct {
	Block int    `json:"block"`
	Job   string `json:"job"`
	// Step is the one whose reply made the call, and Call counts that reply's calls from 1.
	Step        int          `json:"step"`
	Call        int          `json:"call"`
	Text        string       `json:"text,omitempty"`
	IsError     bool         `json:"is_error,omitzero"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// An Ending says how an episode ended.
type Ending string

// The endings that are the model's or the agent's own doing. Such an episode is scored.
const (
	EndingFinished      Ending = "finished"
	EndingMaxCalls      Ending = "max_calls"
	EndingOverflow      Ending = "overflow"
	EndingMalformedCall Ending = "malformed_call"
	// EndingTimeout is that of an agent which hung.
	EndingTimeout Ending = "timeout"
	// EndingCrashed is that of a program which exited with an error, or an agent which panicked. It scores the worst.
	EndingCrashed Ending = "crashed"
)

// The endings that say nothing about the model. Such an episode has no scores.
const (
	// EndingFailed is the fault of a server, an environment, a simulated user or an agent's code.
	EndingFailed Ending = "failed"
	// EndingDiverged means that a resume repeated a call, and got another result.
	EndingDiverged Ending = "diverged"
	// EndingInterrupted means that a resume could not take the episode up.
	EndingInterrupted Ending = "interrupted"
)

// Scored reports whether an episode with this ending counts.
func (e Ending) Scored() bool {
	switch e {
	case EndingFinished, EndingMaxCalls, EndingOverflow, EndingMalformedCall, EndingTimeout, EndingCrashed:
		return true
	}
	return false
}
