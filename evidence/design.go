package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Design is everything that an experiment fixes in advance, apart from its blocks.
type Design struct {
	Experiment string     `json:"experiment"`
	Version    int        `json:"version"`
	Conditions []string   `json:"conditions"`
	Protocol   Protocol   `json:"protocol"`
	Analysis   Analysis   `json:"analysis"`
	Templates  []Template `json:"templates,omitempty"`
	// Scores are those that each job gets. The first is the primary one, on which the conclusion
	// rests. Without any, a job has the one score of Job.Score.
	Scores []Measure `json:"scores,omitempty"`
	// Confinement says what the design's programs may reach.
	Confinement Confinement `json:"confinement,omitzero"`
	// Holdout is the share of the cases that are kept for the split test. Split is the one that the blocks are of.
	Holdout float64 `json:"holdout,omitzero"`
	Split   Split   `json:"split,omitempty"`
}

// A Split is one part of the cases of a design with a holdout.
type Split string

// The splits.
const (
	SplitDev  Split = "dev"
	SplitTest Split = "test"
)

// A Template is text from which requests were built. It is kept so that a reviewer sees a change
// of wording in the frozen file's diff; the requests themselves are in the plan.
type Template struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A Protocol says how requests are sent and when a run stops. In an experiment or a config file,
// a zero field means the default, which docs/config.md lists; in a folder every default is spelled out.
type Protocol struct {
	Params
	// Budget is the most requests that may be sent, retries included. The default is the number
	// of jobs times the tries that Retries allows each.
	Budget int `json:"budget,omitzero" min:"1"`
	// TokenBudget is the most tokens that a run may use, over all resumes. Like MaxCost, it is kept by setting each
	// request's worst case aside. The default is no limit.
	TokenBudget int64 `json:"token_budget,omitzero" min:"1"`
	// MaxCost is the most dollars that a run may spend, over all resumes. It needs the models' prices. Each
	// request's worst case is set aside before it is sent, so it holds at any concurrency.
	MaxCost float64 `json:"max_cost,omitzero" min:"0.000001"`
	// RPM and TPM are the most requests, and tokens, in any minute. The default is no limit.
	RPM int   `json:"rpm,omitzero" min:"1"`
	TPM int64 `json:"tpm,omitzero" min:"1"`
	// MinComplete is the share of blocks that must be complete for a run to count as a success. [Unset] asks for none.
	MinComplete float64 `json:"min_complete,omitzero" min:"0" words:"none=-1 0=-1"`
	// Looks is how often the run looks at its results, and stops if its contrasts are settled. The cases are
	// then shuffled. The default is to run them all.
	Looks int `json:"looks,omitzero" min:"2"`
	// Pause is the least time from saving one attempt to starting the next. The default is none.
	Pause *Duration `json:"pause,omitzero"`
	// Concurrency is the number of jobs in progress at once. With [Auto], the run finds each endpoint's pace, and the
	// stored design has no number.
	Concurrency int `json:"concurrency,omitzero" min:"1" words:"auto=-1"`
	// ConnectTimeout limits the name lookup, the dial, the proxy and TLS.
	ConnectTimeout Duration `json:"connect_timeout,omitzero"`
	// Timeout limits a whole request.
	Timeout Duration `json:"timeout,omitzero"`
	// MaxFailures is the number of failed jobs in a row that stops the run.
	// Status 401, 402 and 403 stop it at once, and so does a 429 that is not retried.
	MaxFailures int `json:"max_failures,omitzero" min:"1"`
	// Retries is the allowance for failures that may pass. &Retries{} turns it off.
	Retries *Retries `json:"retries,omitzero" words:"none={}"`
	// ServedModels pins, by role, the model name that a live endpoint must report. By default the
	// first response pins it.
	ServedModels map[string]string `json:"served_models,omitempty"`
	// Resend is how often resumes may send a step again that was in flight when the run ended, or that
	// the server refused in a way that stopped it.
	Resend *int `json:"resend,omitzero"`
	// KeepReasoning stores in the evidence the reasoning that a provider wants back, so that an episode can go on
	// from another machine. Otherwise it is kept only in the user's cache folder.
	KeepReasoning bool `json:"keep_reasoning,omitzero"`
	// ReasoningTags fence reasoning in a way that labspec does not know. What they enclose at the
	// start of a reply is neither stored nor scored.
	ReasoningTags []ReasoningTag `json:"reasoning_tags,omitempty"`
}

// These say, in place of a number, what a zero cannot, since that means the default.
const (
	// Auto is a concurrency that the run finds for itself, or a job's MaxTokens that suits its role's model, whatever
	// the protocol's is.
	Auto = -1
	// Unset is a MinComplete of none.
	Unset = -1
)

// MostConcurrency bounds the blocks in progress, under any concurrency. It is far above any provider's limit.
const MostConcurrency = 4096

// A ReasoningTag is the text before a model's reasoning, and the text after it.
type ReasoningTag struct {
	Open  string `json:"open"`
	Close string `json:"close"`
}

// Params are the sampling parameters of a request.
type Params struct {
	Temperature *Temperature `json:"temperature,omitzero"`
	// MaxTokens limits the output. Where nothing sets it, each role has the limit in Setup.OutputLimits.
	MaxTokens int `json:"max_tokens,omitzero" min:"1"`
	// ExtraBody is a JSON object whose members are added to the request's body.
	ExtraBody json.RawMessage `json:"extra_body,omitzero"`
}

// Over returns these parameters, with those of base where they set none.
func (p Params) Over(base Params) Params {
	p.Temperature, p.MaxTokens = cmp.Or(p.Temperature, base.Temperature), cmp.Or(p.MaxTokens, base.MaxTokens)
	if p.ExtraBody == nil {
		p.ExtraBody = base.ExtraBody
	}
	return p
}

// Retries is a frozen allowance for sending a failed job again. A response is never retried.
type Retries struct {
	// On lists the failures: a status such as "429", "5xx", "transport_error" or "protocol_error".
	On []string `json:"on"`
	// PerJob is the number of tries after the first.
	PerJob int `json:"per_job" min:"1"`
	// MaxWait is the longest wait before a retry, one minute by default. A failure whose
	// Retry-After asks for more is not retried.
	MaxWait Duration `json:"max_wait"`
	// Patience makes a 429 flow control. For this long after an endpoint's latest response, a request that it refuses
	// is sent again without using a retry or the budget.
	Patience Duration `json:"patience,omitzero"`
}

// Cap returns MaxCost in the unit that costs are added up in. It is 0 for no cap.
func (p Protocol) Cap() Micros { return Micros(math.Round(p.MaxCost * 1e6)) }

// Analysis is the analysis planned before any request is sent.
type Analysis struct {
	// Alpha is the two-sided level of tests and intervals. The default is 0.05.
	Alpha     float64    `json:"alpha"`
	Contrasts []Contrast `json:"contrasts,omitempty"`
	// LevelContrasts are adjusted and concluded together with the Contrasts.
	LevelContrasts []LevelContrast `json:"level_contrasts,omitempty"`
	// Judging is set when a judge scores two conditions' outputs.
	Judging *Judging `json:"judging,omitzero"`
	// Choose asks which condition to use. With looks, one that can no longer be chosen is dropped.
	Choose *Choose `json:"choose,omitzero"`
	// Looks is filled in by the plan, from Protocol.Looks.
	Looks []Look `json:"looks,omitempty"`
}

// Choose asks for the cheapest condition whose primary score is within Margin of the best.
type Choose struct {
	Margin float64 `json:"margin"`
}

// A Look is a point at which a run may stop. It covers the plan's first Blocks, which are all those of its first Cases.
type Look struct {
	Cases  int `json:"cases"`
	Blocks int `json:"blocks"`
	// Bound is the z that sets the level of the look's intervals.
	Bound float64 `json:"bound"`
}

// A Contrast asks for condition B minus condition A.
type Contrast struct {
	A string `json:"a"`
	B string `json:"b"`
}

// A LevelContrast asks for B minus A, over the cases that have both. They are two levels of a factor
// under one condition, or two conditions within one level.
type LevelContrast struct {
	Factor string      `json:"factor"`
	A      ConditionAt `json:"a"`
	B      ConditionAt `json:"b"`
}

// ConditionAt is a condition in the blocks that have one level of a factor.
type ConditionAt struct {
	Condition string `json:"condition"`
	Level     string `json:"level"`
}

// Judging describes a blind comparison and the rule that decides it.
type Judging struct {
	// Baseline and Candidate name conditions.
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	Rubric    Rubric `json:"rubric"`
	Rule      Rule   `json:"rule"`
	// Margin is how far below the baseline, in rubric points, RuleNonInferiority tolerates.
	Margin float64 `json:"margin,omitzero"`
	// MaxExcluded is the number of cases that may be excluded with a verdict still given.
	MaxExcluded int `json:"max_excluded,omitzero"`
}

// A Rule turns paired scores into a verdict.
type Rule string

// The verdict rules.
const (
	// RuleBetter needs both the paired test and the typical interval.
	RuleBetter Rule = "better"
	// RuleScreen counts wins. It is a heuristic.
	RuleScreen Rule = "screen"
	// RuleSuperiority is another spelling of RuleBetter, which stored designs may have.
	RuleSuperiority Rule = "superiority"
	// RuleNonInferiority needs the interval to lie above minus the margin.
	RuleNonInferiority Rule = "non-inferiority"
)

// A Rubric is the scale and the dimensions on which a judge rates an output.
type Rubric struct {
	Min        float64     `json:"min"`
	Max        float64     `json:"max"`
	Dimensions []Dimension `json:"dimensions"`
}

// A Dimension is one question of a rubric.
type Dimension struct {
	ID   string `json:"id"`
	Asks string `json:"asks"`
	// Anchors describe points of the scale, such as "0: finds none of the defects".
	Anchors []string `json:"anchors,omitempty"`
}

// A Duration is a time.Duration that is written as text, such as "20s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.Join(strings.Fields(string(text)), ""))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; write a number with a unit, such as 0s, 500ms, 20s or 2m", text)
	}
	*d = Duration(parsed)
	return nil
}

// A Temperature is a sampling temperature, or the choice to leave it out of the request.
type Temperature struct {
	Value float64 `json:"-"`
	// Omit is for models that reject any temperature. It is written "none".
	Omit bool `json:"-"`
}

func (t Temperature) String() string {
	if t.Omit {
		return "none"
	}
	return strconv.FormatFloat(t.Value, 'f', -1, 64)
}

// MarshalText implements encoding.TextMarshaler.
func (t Temperature) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Temperature) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "none") {
		*t = Temperature{Omit: true}
		return nil
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not a temperature; write a number such as 0 or 0.7, or none to leave it out", text)
	}
	*t = Temperature{Value: math.Abs(value)} // -0 must hash as 0
	return nil
}
