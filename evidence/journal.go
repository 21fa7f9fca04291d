package evidence

import (
	"encoding/json"
	"time"
)

// A Record is one line of the journal. Exactly one of its pointers is set.
type Record struct {
	// Prev is the SHA-256 of the line before. The first line of a segment has that of the whole
	// file before: the manifest, or the previous segment.
	Prev        string       `json:"prev"`
	At          time.Time    `json:"at"`
	Start       *Start       `json:"start,omitzero"`
	Attempt     *Attempt     `json:"attempt,omitzero"`
	Result      *Result      `json:"result,omitzero"`
	Reused      *Reused      `json:"reused,omitzero"`
	Skip        *Skip        `json:"skip,omitzero"`
	Observation *Observation `json:"observation,omitzero"`
	Done        *Done        `json:"done,omitzero"`
	Pace        *Pace        `json:"pace,omitzero"`
	Drop        *Drop        `json:"drop,omitzero"`
	Batch       *Batch       `json:"batch,omitzero"`
	End         *End         `json:"end,omitzero"`
}

// Start opens a segment: a run, or a resume.
type Start struct {
	Segment  int    `json:"segment"`
	Kind     Kind   `json:"kind"`
	PlanHash string `json:"plan_hash"`
	// Deadline is when the process had to be done, if it had to.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Pace notes a change in how fast a run sends to a role's endpoint. It explains the journal, and binds nothing.
type Pace struct {
	Role string `json:"role"`
	// Concurrency is the most requests in flight, and RPM the most in a minute. Each is 0 for no limit.
	Concurrency int `json:"concurrency,omitzero"`
	RPM         int `json:"rpm,omitzero"`
}

// A Drop says that a look has ruled out some conditions. Their jobs in the blocks after the look's make no more moves,
// and count for nothing but their cost.
type Drop struct {
	// Look counts from 1.
	Look int `json:"look"`
	// Conditions are in the design's order.
	Conditions []string `json:"conditions"`
}

// A Batch is a run of attempts that go to one endpoint together. It is recorded with its Marker before it is submitted,
// and again with its ID. Its attempts stay in flight from one segment to the next, and so do those of no batch yet.
type Batch struct {
	// Name is random, and is how the batch is known at the provider.
	Name string `json:"name"`
	Role string `json:"role"`
	// It has Count attempts, numbered from First.
	First int `json:"first"`
	Count int `json:"count"`
	// Marker is what the transport needs to find the batch, should its ID be lost.
	Marker string `json:"marker"`
	// ID is the provider's.
	ID string `json:"id,omitempty"`
	// Void says that the provider refused it, or never got it, so that its attempts may go in another.
	Void bool `json:"void,omitzero"`
}

// Has reports whether the attempt of this number is in the batch.
func (b Batch) Has(n int) bool { return b.First <= n && n < b.First+b.Count }

// An Attempt is on disk before its request is sent.
type Attempt struct {
	// N counts attempts and reused replies from 1, across segments.
	N int `json:"n"`
	// Block counts the plan's blocks from 1.
	Block int    `json:"block"`
	Job   string `json:"job"`
	// Retry counts the earlier attempts of the job, or in an episode of the step.
	Retry       int    `json:"retry,omitzero"`
	RequestHash string `json:"request_hash"`

	// Reserve is set under MaxCost, TokenBudget or TPM.
	Reserve *Reserve `json:"reserve,omitzero"`

	// Step counts an episode's calls from 1. It and the rest are unset outside one.
	Step    int     `json:"step,omitzero"`
	Purpose Purpose `json:"purpose,omitempty"`
	// Role is set where it is not the job's.
	Role string `json:"role,omitempty"`
	// Covers is the index in the transcript up to which a summary goes.
	Covers int `json:"covers,omitzero"`
	// Given is set on a segment's first attempt of an agent's step.
	Given *Given `json:"given,omitzero"`
}

// Aside is empty for a step in the dialogue of the model under test, and otherwise names the dialogue: see [Turn].
func (a Attempt) Aside() string {
	if a.Purpose == PurposeEmbedding {
		return string(a.Purpose)
	}
	return a.Role
}

// A Reserve is a request's worst case. It counts against the limits until a result says what was used.
type Reserve struct {
	Input  int64  `json:"input"`
	Output int64  `json:"output"`
	Cost   Micros `json:"cost_micros,omitzero"`
}

// Reused takes the place of an attempt and its result, for a reply that an earlier run had. Nothing was
// sent, and it counts against no limit.
type Reused struct {
	From    ReusedReply `json:"from"`
	Attempt Attempt     `json:"attempt"`
	Result  Result      `json:"result"`
}

// A ReusedReply names a reply in an earlier run.
type ReusedReply struct {
	// Source counts Setup.Reuses from 1, and N is the attempt's number there.
	Source int `json:"source"`
	N      int `json:"n"`
}

// A Result is how attempt N ended. An attempt without one is unknown, and counts as spent.
type Result struct {
	N int `json:"n"`
	Reply
	// Throttled marks a 429 that counts as flow control: see Retries.Patience.
	Throttled bool `json:"throttled,omitzero"`
	// Cost is nil where it is not known, which is not zero. A reused reply has none.
	Cost *Micros `json:"cost_micros,omitzero"`
}

// A Reply is what a transport read. It holds listed fields only: never a key, reasoning text or
// the raw body of a 2xx.
type Reply struct {
	Class Class `json:"class"`
	// Status is the HTTP status, or 0 where there was none.
	Status int `json:"status,omitzero"`
	// InnerStatus is the status that the body amounts to: an error inside a 2xx, or spent credit under
	// another status. Stop rules treat it as Status.
	InnerStatus int `json:"inner_status,omitzero"`
	// Error says briefly why a failure failed, or what the server said of a filtered prompt.
	Error string `json:"error,omitempty"`
	// ErrorCode is the server's name for the error, such as "insufficient_quota".
	ErrorCode    string `json:"error_code,omitempty"`
	RetryAfterMS *int64 `json:"retry_after_ms,omitzero"`
	ServedModel  string `json:"served_model,omitempty"`
	// Backend is the provider that a router passed the request to, if it says.
	Backend string `json:"backend,omitempty"`
	// Text is the answer of a response, untrimmed. Bytes that are not UTF-8 are stored as U+FFFD.
	Text string `json:"text,omitempty"`
	// Finish is empty where the server gave no reason.
	Finish Finish `json:"finish,omitempty"`
	// Reasoning records that reasoning text was there and was dropped.
	Reasoning  bool   `json:"reasoning,omitzero"`
	Usage      Usage  `json:"usage,omitzero"`
	BodySHA256 string `json:"body_sha256,omitempty"`
	BodyBytes  int64  `json:"body_bytes,omitzero"`

	// Again marks a failure that the transport can follow up, such as a paused turn or a refused output limit. The
	// request is then sent again at once, up to [MostFollowUps] times, with this reply as its Previous.
	Again bool `json:"again,omitzero"`
	// MaxTokens is an output limit below the request's, since the model allows no more: with Again the one to try next,
	// and otherwise the one that was sent.
	MaxTokens int `json:"max_tokens,omitzero"`

	Tools *ToolUse `json:"tools,omitzero"`
	Carry *Carry   `json:"carry,omitzero"`
	// Extra is what else a reader needs of the reply. For an agent's call, it is what the transport needs to give the
	// same answer again, such as its id or its vectors. For a service, it is the reply's JSON.
	Extra json.RawMessage `json:"extra,omitzero"`
	// Overflow says that the request, or the reply on top of it, did not fit the model's context.
	Overflow bool    `json:"overflow,omitzero"`
	Native   *Native `json:"-"`
	// Limits are what the server said of its rate limits. They are not stored.
	Limits RateLimits `json:"-"`
}

// MostFollowUps bounds the replies marked Again that one request is sent again for, in a segment.
const MostFollowUps = 10

// RateLimits are those of a minute. Tokens counts input and output together.
type RateLimits struct{ Requests, Tokens, InputTokens, OutputTokens Quota }

// A Quota is one rate limit, and how much of it is left. The zero value is one that the server did not state.
type Quota struct{ Limit, Remaining int64 }

// Usage is the token counts that a server reported. A missing count is nil, not 0.
type Usage struct {
	Input  *int64 `json:"input,omitzero"`
	Output *int64 `json:"output,omitzero"`
	// Total may exceed Input plus Output.
	Total *int64 `json:"total,omitzero"`

	// Cached and CacheWrite are the parts of Input that were read from a prompt cache, and written to
	// one. CacheWriteLong is the part of CacheWrite with the longer lifetime, which costs more.
	Cached         *int64 `json:"cached,omitzero"`
	CacheWrite     *int64 `json:"cache_write,omitzero"`
	CacheWriteLong *int64 `json:"cache_write_long,omitzero"`
	// Reasoning is the part of Output that was reasoning.
	Reasoning *int64 `json:"reasoning,omitzero"`

	// Billed is what the server says that it charged, which is then the cost.
	Billed *Micros `json:"billed_micros,omitzero"`
	// Surcharge names a charge that prices by the token do not cover, such as a search. The cost is then unknown.
	Surcharge string `json:"surcharge,omitempty"`
}

// A Class says whether the protocol worked, not whether the answer was right.
type Class string

// The classes of attempt. ClassUnknown is never stored: it is an attempt without a result.
const (
	ClassResponse       Class = "response"
	ClassHTTPError      Class = "http_error"
	ClassProtocolError  Class = "protocol_error"
	ClassTransportError Class = "transport_error"
	ClassUnknown        Class = "unknown"
)

// Finish says why the model stopped.
type Finish string

// The reasons, the same for every API.
const (
	FinishStop     Finish = "stop"
	FinishLength   Finish = "length"
	FinishFiltered Finish = "filtered"
	FinishToolCall Finish = "tool_call"
)

// A Skip records that a job was not sent, because the output that it Needs cannot be used.
type Skip struct {
	Block int    `json:"block"`
	Job   string `json:"job"`
	Needs string `json:"needs"`
}

// Done ends a job that has a response, or an episode. It is a record of its own, so that a reply is safe on disk
// however long its scores take, and a resume can still score it.
type Done struct {
	Block int    `json:"block"`
	Job   string `json:"job"`
	// Marks are in the order of [Design.Scorings].
	Marks []Mark `json:"marks,omitempty"`
	// Finding is the first of the job's output checks that failed.
	Finding *Finding `json:"finding,omitzero"`

	// The rest are an episode's. A job with a recorded reply has finished, with that as its Text.

	Ending Ending `json:"ending,omitempty"`
	// Error explains an ending that is not scored.
	Error string `json:"error,omitempty"`
	// Text is the answer of an episode that finished: the last reply, or what the agent returned.
	Text string `json:"text,omitempty"`
	// State is the environment's at the end.
	State string `json:"state,omitempty"`
	// Note is what the agent had to report, such as a program's exit status and the end of its errors.
	Note string `json:"note,omitempty"`
	// Abandoned lists the steps whose replies an agent did not ask for again after a resume had restarted it.
	Abandoned []int `json:"abandoned,omitempty"`
}

// End closes a segment. Its totals cover that segment, and the audit recomputes them.
type End struct {
	Stop      Stop  `json:"stop"`
	Attempts  int   `json:"attempts"`
	Responses int   `json:"responses"`
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	Total     int64 `json:"total_tokens"`
	// Replies is the SHA-256 of the segment's replies: see docs/format/README.md.
	Replies string `json:"replies"`
	// Look is the number of the look, from 1, at which the run was decided or futile.
	Look int `json:"look,omitzero"`
}

// Stop says why a run ended.
type Stop string

// The reasons. StopUnfinished is never stored: it is a segment without a seal.
const (
	StopCompleted       Stop = "completed"
	StopRateLimited     Stop = "rate_limited"
	StopUnauthorized    Stop = "unauthorized"
	StopPaymentRequired Stop = "payment_required"
	StopFailures        Stop = "failures"
	StopBudget          Stop = "budget"
	StopDeadline        Stop = "deadline"
	StopInterrupted     Stop = "interrupted"
	StopUnfinished      Stop = "unfinished"
	// StopCutOff and StopPromptCut end a run whose replies are worthless: the first ones spent the output limit and
	// said nothing, or the server is cutting the prompts short.
	StopCutOff    Stop = "cut_off"
	StopPromptCut Stop = "prompt_cut"
	// StopUndelivered ends one in which nothing that a condition installed has reached the model.
	StopUndelivered Stop = "undelivered"
	// StopOverForecast ends a segment that has no max_cost, and has spent far more than a run may be forecast to.
	StopOverForecast Stop = "over_forecast"
	// StopDecided and StopFutile end a run at a look: a difference is shown, or none is likely to be.
	StopDecided Stop = "decided"
	StopFutile  Stop = "futile"
)

// Finished reports whether the run did all that its design asks: it completed, or stopped at a look.
func (s Stop) Finished() bool { return s == StopCompleted || s == StopDecided || s == StopFutile }

// Worthless reports whether the run's replies show its settings' fault, and nothing about its conditions. Such a run
// is not resumed, and concludes nothing.
func (s Stop) Worthless() bool { return s == StopCutOff || s == StopPromptCut || s == StopUndelivered }
