package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The roles that the shipped experiments use. A job may name any other.
const (
	RoleSubject = "subject"
	RoleJudge   = "judge"
)

// A Block is the unit of comparison: one case under every condition, run in order.
type Block struct {
	// ID is unique in the plan.
	ID string `json:"id"`
	// Case is the unit of evidence. Blocks that share a case are not independent.
	Case    Case     `json:"case"`
	Factors []Factor `json:"factors,omitempty"`
	Claims  []Claim  `json:"claims,omitempty"`
	Jobs    []Job    `json:"jobs"`
	// Fields are the texts, by name, that make the case what it is: all that its jobs read of it, but not its id.
	// The plan does not hold them. A folder keeps their hashes, by which two runs can tell that they mean one case.
	Fields map[string]string `json:"-"`
}

// A StoredCase is a line of cases.jsonl.
type StoredCase struct {
	Case
	// Fields has the first 16 digits of the SHA-256 of each of Block.Fields. It is empty if the experiment gave none.
	Fields map[string]string `json:"fields,omitempty"`
}

// StoredCase returns the block's case, with the hashes of its fields.
func (b Block) StoredCase() StoredCase {
	stored := StoredCase{Case: b.Case, Fields: map[string]string{}}
	for name, text := range b.Fields {
		sum := sha256.Sum256([]byte(text))
		stored.Fields[name] = hex.EncodeToString(sum[:8])
	}
	return stored
}

// Group names the block's factors, such as "240 lines". Reports break results down by it.
func (b Block) Group() string {
	levels := make([]string, len(b.Factors))
	for i, f := range b.Factors {
		levels[i] = f.Level + " " + f.Name
	}
	return strings.Join(levels, ", ")
}

// Label names the block's case and its factors, such as "F1, 240 lines".
func (b Block) Label() string {
	if len(b.Factors) == 0 {
		return b.Case.ID
	}
	return b.Case.ID + ", " + b.Group()
}

// Title names the block in a message, such as "block 4 (F1, 240 lines)". Numbers start at 1.
func (b Block) Title(number int) string { return fmt.Sprintf("block %d (%s)", number, b.Label()) }

// A Case is one question, fact or scenario, with its expected answer or ground truth.
type Case struct {
	ID       string `json:"id"`
	Expected string `json:"expected,omitempty"`
}

// A Factor is a property that all jobs of a block share, such as {Name: "lines", Level: "240"}.
type Factor struct {
	Name  string `json:"name"`
	Level string `json:"level"`
}

// A Job is one planned request, or one dialogue.
type Job struct {
	// Name is unique in the block. It defaults to Condition.
	Name string `json:"name"`
	// Condition is one of the design's conditions, or empty for a job that judges others.
	Condition string `json:"condition,omitempty"`
	// Role selects the target. It defaults to RoleSubject.
	Role     string    `json:"role"`
	Messages []Message `json:"messages"`
	// Recorded is the reply of a job that asks no model, and so has no role. Its messages are only for readers.
	Recorded *string `json:"recorded,omitzero"`
	// Params override the protocol's, field by field.
	Params Params `json:"params,omitzero"`
	// Schema is a JSON Schema that the provider is asked to hold the reply to.
	Schema json.RawMessage `json:"schema,omitzero"`
	// Episode makes the job a dialogue of many steps.
	Episode *Episode `json:"episode,omitzero"`
	// Score is the job's one score, in a design without Scores.
	Score Scoring `json:"score,omitzero"`
	// Scores says, by the names in Design.Scores, how the reply is scored.
	Scores map[string]Scoring `json:"scores,omitempty"`
	// Judges names the earlier job whose reply this one rates, and for which its Scores count.
	Judges string `json:"judges,omitempty"`
	// Checks must be set on a job whose output a later job reads, unless it has Scores or a judge.
	Checks *OutputChecks `json:"checks,omitzero"`
}

// Roles lists those that the job may call, its own first.
func (j Job) Roles() []string {
	if j.Recorded != nil {
		return nil
	}
	roles := []string{j.Role}
	if j.Episode == nil {
		return roles
	}
	roles = append(roles, j.Episode.Roles...)
	if j.Episode.User != nil {
		roles = append(roles, j.Episode.User.Role)
	}
	return roles
}

// A Message is one turn of a request. It has Content or Parts, never both.
type Message struct {
	// Role is "system", "user" or "assistant", or in an episode "tool".
	Role    string `json:"role"`
	Content string `json:"content,omitempty"`
	Parts   []Part `json:"parts,omitempty"`
	// Attachments are in the order in which they are shown.
	Attachments []Attachment `json:"attachments,omitempty"`

	// The rest arise in an episode. ToolCalls and Carry are an assistant's, whose Content may then be
	// empty. ToolCallID names the call that a tool's message answers, and IsError says that it failed.
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	Carry      *Carry     `json:"carry,omitzero"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	IsError    bool       `json:"is_error,omitzero"`
	Native     *Native    `json:"-"`
}

// A Part is either Text, or the Output of an earlier job in the block, fenced and shown as Label.
// The labels are the blind mapping: the model sees the label and never the job's name.
type Part struct {
	Text   string `json:"text,omitempty"`
	Output string `json:"output,omitempty"`
	Label  string `json:"label,omitempty"`
	// Transcript shows an episode's dialogue, after its opening messages, in place of its answer. State
	// shows its environment's final state, such as a workspace's diff.
	Transcript bool `json:"transcript,omitzero"`
	State      bool `json:"state,omitzero"`
	// From shows that member of a service's reply, such as its sources: see [Member].
	From string `json:"from,omitempty"`
}

// OutputChecks guard an output before another job reads it. An output fails when it is empty or
// cut off, or holds replacement characters, escape sequences, control characters or one of Names.
type OutputChecks struct {
	// Names would tell a reader which condition wrote the output. They match as whole words, in
	// any case.
	Names []string `json:"names,omitempty"`
}

// A Claim is a fact about the material that is checked before sending, and again by the auditor.
// The material of a job is the content of its last message.
type Claim struct {
	Kind ClaimKind `json:"kind"`
	// Conditions are those of which the claim is made.
	Conditions []string `json:"conditions"`
	// Within limits the claim to the material's first lines. 0 means all of them.
	Within int    `json:"within,omitzero"`
	Text   string `json:"text,omitempty"`
	Count  int    `json:"count,omitzero"`
	// Line counts from 0.
	Line int `json:"line,omitzero"`
}

// A ClaimKind names what a Claim asserts.
type ClaimKind string

// The kinds of claim.
const (
	// ClaimOccurs says that Text occurs Count times.
	ClaimOccurs ClaimKind = "occurs"
	// ClaimOnLine says that Text first occurs on Line.
	ClaimOnLine ClaimKind = "on_line"
	// ClaimSameLines says that the conditions hold the same lines, equally often, in any order.
	ClaimSameLines ClaimKind = "same_lines"
)

// A Setup is the content of protocol.json: the design, and what one run of it adds.
type Setup struct {
	Design Design `json:"design"`
	// Targets are by role. A prepared folder has none.
	Targets    map[string]Target `json:"targets,omitempty"`
	Deviations Deviations        `json:"deviations,omitzero"`
	// OutputLimits are, by role, the max_tokens that suit its model, in a design that sets none.
	OutputLimits map[string]int `json:"output_limits,omitempty"`
	// Prices are by the model's name. They are in neither hash.
	Prices map[string]Price `json:"prices,omitempty"`
	// PriceSources says, by the model's name, where each price that the experiment did not give came from.
	PriceSources map[string]string `json:"price_sources,omitempty"`
	// Models are the config's entries, by role. They are in neither hash: Targets says what a run did ask.
	Models map[string]ModelEntry `json:"models,omitempty"`
	// Programs has the version of each named agent, by Episode.Program.
	Programs map[string]string `json:"programs,omitempty"`
	// Deliveries are, by condition, what its installed files should show the model. They are in neither hash.
	Deliveries map[string][]Delivery `json:"deliveries,omitempty"`
	// Batch says that the requests go through the providers' batch APIs, at half price. It is in neither hash.
	Batch bool `json:"batch,omitzero"`
	// Reuses lists the earlier runs whose replies this one may take.
	Reuses []ReusedRun `json:"reuses,omitempty"`
	// AutoReuse says that nobody named them, so that they stand in for no service or command without a version.
	AutoReuse bool `json:"auto_reuse,omitzero"`
	// Scripts is a hash of the files that the design's commands name, as they first were. It is in neither hash.
	Scripts string `json:"scripts,omitempty"`
	// Shard and Share are set in a run of only some cases, and Shards counts those that a merged run was made
	// of. They are in neither hash, so that the shards and their merger all have those of a whole run.
	Shard  Shard `json:"shard,omitzero"`
	Share  Share `json:"share,omitzero"`
	Shards int   `json:"shards,omitzero"`
	// UnreservedTokens says that the run set nothing aside for its token budget, and only stopped once that was spent.
	// It is never written.
	UnreservedTokens bool `json:"-"`
}

// A ReusedRun is an earlier run that replies may be taken from.
type ReusedRun struct {
	// Manifest is the SHA-256 of its manifest.json, which no other run has.
	Manifest string `json:"manifest"`
	// Path is where it was, from this run's folder, with forward slashes. It is in no hash.
	Path string `json:"path"`
	// Replies counts those that it had, by which a later run can tell whether any was left there.
	Replies int `json:"replies,omitzero"`
}

// Protocol returns the design's protocol with the deviations, and a shard's share, applied. Its concurrency is
// 0 if the run finds its own.
func (s Setup) Protocol() Protocol {
	p, d := s.Design.Protocol, s.Deviations
	p.Pause = cmp.Or(d.Pause, p.Pause, new(Duration))
	p.Concurrency = max(cmp.Or(d.Concurrency, p.Concurrency), 0)
	if p.Concurrency == 0 && *p.Pause > 0 {
		p.Concurrency = 1
	}
	p.Temperature = cmp.Or(d.Temperature, p.Temperature)
	p.MaxTokens = cmp.Or(d.MaxTokens, p.MaxTokens)
	p.Timeout = cmp.Or(d.Timeout, p.Timeout)
	if s.Shard.Of > 0 {
		p.Budget, p.TokenBudget, p.MaxCost = s.Share.Budget, s.Share.TokenBudget, s.Share.MaxCost.Dollars()
		p.RPM, p.TPM = s.Share.RPM, s.Share.TPM
	}
	if s.Batch { // the provider sets the pace
		p.Concurrency, p.RPM, p.TPM = 0, 0, 0
	}
	return p
}

// IsReplay reports whether the run only takes the replies of an earlier one, of any kind, and can send nothing.
func (s Setup) IsReplay() bool {
	for _, target := range s.Targets {
		if target.API != APIReplay {
			return false
		}
	}
	return len(s.Targets) > 0
}

// MayHaveChanged is true of a target that can give other replies to the same requests, with nothing to show it.
func (t Target) MayHaveChanged() bool { return t.API.Unmetered() && t.Version == "" }

// MayHaveChanged reports whether that is true of any of its targets.
func (s Setup) MayHaveChanged() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Targets)), Target.MayHaveChanged)
}

// IsRecording reports whether the run holds the calls of a Go test's own code.
func (s Setup) IsRecording() bool { return s.Targets[RoleSubject].API == APIClient }

// A Target is where the requests of one role go. It never holds a key.
type Target struct {
	API     API      `json:"api"`
	BaseURL string   `json:"base_url,omitempty"`
	Command []string `json:"command,omitempty"`
	Model   string   `json:"model,omitempty"`
	// TokenField is the body field that carries the output limit.
	TokenField string `json:"token_field,omitempty"`
	// KeyHeader is the header that carries the key, where it is not the API's usual one.
	KeyHeader string `json:"key_header,omitempty"`
	// Stream asks for replies as server-sent events. Each is still recorded as one reply.
	Stream bool `json:"stream,omitzero"`
	// Service describes a target of APIHTTP.
	Service *Service `json:"service,omitzero"`
	// Version names what stands behind a service or a command, which can change while the requests stay the same.
	Version string `json:"version,omitempty"`
	// ReplayOf is the last seal, or else the plan hash, of the run that APIReplay serves.
	ReplayOf string `json:"replay_of,omitempty"`
}

// A ModelEntry is what a config says of one role's target. The user's flags and variables come before it. It can come
// from anyone, so it has no place for a key or a command.
type ModelEntry struct {
	Model   string `json:"model,omitempty"`
	API     API    `json:"api,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// HTTP takes the place of those three.
	HTTP    *Service `json:"http,omitzero"`
	Version string   `json:"version,omitempty"`
}

// An API is a kind of target.
type API string

// The kinds of target. A run with an APISimulated or APIReplay target is simulated.
const (
	APIOpenAI    API = "openai"
	APIAnthropic API = "anthropic"
	APIResponses API = "responses"
	APICommand   API = "command"
	APIFunc      API = "func"
	APISimulated API = "simulated"
	APIReplay    API = "replay"
	// APIHTTP is a [Service].
	APIHTTP API = "http"
	// APIClient is the target of a recording, in which each call names its own.
	APIClient API = "client"
	// APIEmbeddings is only ever the API of a call's own target.
	APIEmbeddings API = "embeddings"
)

// Fake reports whether no model answers a target of this kind.
func (a API) Fake() bool { return a == APISimulated || a == APIReplay }

// Unmetered reports whether a target of this kind says nothing of its tokens.
func (a API) Unmetered() bool { return a == APICommand || a == APIFunc || a == APIHTTP }

// SimulatedModel is the model name that every fake serves. Audits and reports flag it.
const SimulatedModel = "labspec-simulated"

// Deviations override a design's protocol for one run. They are part of the plan hash, and the
// audit and every report show them. A job's own Params are not overridden.
type Deviations struct {
	Pause       *Duration    `json:"pause,omitzero"`
	Concurrency int          `json:"concurrency,omitzero"`
	Temperature *Temperature `json:"temperature,omitzero"`
	MaxTokens   int          `json:"max_tokens,omitzero"`
	Timeout     Duration     `json:"timeout,omitzero"`
}

// String lists the deviations, such as "pause 0s, concurrency 16". It is empty if there are none.
func (d Deviations) String() string {
	var list []string
	if d.Pause != nil {
		list = append(list, "pause "+d.Pause.String())
	}
	if d.Concurrency == Auto {
		list = append(list, "concurrency auto")
	} else if d.Concurrency != 0 {
		list = append(list, fmt.Sprint("concurrency ", d.Concurrency))
	}
	if d.Temperature != nil {
		list = append(list, "temperature "+d.Temperature.String())
	}
	if d.MaxTokens != 0 {
		list = append(list, fmt.Sprint("max_tokens ", d.MaxTokens))
	}
	if d.Timeout != 0 {
		list = append(list, "timeout "+d.Timeout.String())
	}
	return strings.Join(list, ", ")
}
