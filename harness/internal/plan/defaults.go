package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
)

// Defaults are one edition of what a design gets where it sets nothing. A frozen design names its edition, as go.mod
// names its Go, and so keeps its hash and its requests when the defaults change. Any other has the newest.
type Defaults struct {
	Edition int
	// Protocol has the default of each setting that has one.
	Protocol evidence.Protocol
	// OutputLimit is the max_tokens of a model that may think, in an edition whose Protocol has none.
	OutputLimit int
	// NeedsCapAbove is the forecast, in dollars, above which a run must have a max_cost. It is 0 for no such rule.
	NeedsCapAbove float64
	// Score is the kind that a config gets, and Rule the verdict's of a judged one.
	Score evidence.ScoreKind
	Rule  evidence.Rule
	// MaxExcluded is the number of scenarios that a verdict may leave out, or nil for any.
	MaxExcluded *int
	// Judged replaces the output limit and the timeout in a blind comparison, whose outputs are long.
	Judged evidence.Protocol
	// JudgeTokens is the least output limit of a judge of one reply, in an edition without an OutputLimit.
	JudgeTokens int
	// JudgeSchema asks a judge for structured output.
	JudgeSchema bool
	// UnannotatedWrites makes a write of an MCP tool whose annotations do not say, as the protocol does.
	UnannotatedWrites bool
	// KeepsIndent leaves the first line of a field of several lines indented, as code needs.
	KeepsIndent bool
	// PythonLists has a config's one score read an expected answer such as ['a', 'b'] as a list.
	PythonLists bool
	// RefusesGuesses refuses a config whose score would rest on a guess at its writes, or misread every answer.
	RefusesGuesses bool
}

// editions are numbered from 1. To change a default, add a row: one that has been released never changes.
var editions = []Defaults{{
	Edition: 1,
	Protocol: evidence.Protocol{
		Params:         evidence.Params{Temperature: &evidence.Temperature{}, MaxTokens: 1024},
		Pause:          new(evidence.Duration),
		Concurrency:    1,
		ConnectTimeout: evidence.Duration(10 * time.Second),
		Timeout:        evidence.Duration(90 * time.Second),
		MaxFailures:    2,
	},
	Score: evidence.ScoreExact,
	Rule:  evidence.RuleScreen,
	Judged: evidence.Protocol{
		Params:  evidence.Params{MaxTokens: 4096},
		Timeout: evidence.Duration(10 * time.Minute),
	},
	JudgeTokens: 1024,
	MaxExcluded: new(0),
}, {
	Edition: 2,
	Protocol: evidence.Protocol{
		Params:         evidence.Params{Temperature: &evidence.Temperature{Omit: true}},
		Pause:          new(evidence.Duration),
		Concurrency:    evidence.Auto,
		ConnectTimeout: evidence.Duration(10 * time.Second),
		Timeout:        evidence.Duration(10 * time.Minute),
		MaxFailures:    3,
		MinComplete:    0.95,
		Resend:         new(2),
		Retries: &evidence.Retries{
			On:       []string{"408", "409", "429", "5xx", "transport_error"},
			PerJob:   4,
			MaxWait:  evidence.Duration(2 * time.Minute),
			Patience: evidence.Duration(90 * time.Second),
		},
	},
	UnannotatedWrites: true,
	KeepsIndent:       true,
	PythonLists:       true,
	RefusesGuesses:    true,

	OutputLimit:   16_000,
	NeedsCapAbove: 10,
	Score:         evidence.ScoreAnswer,
	Rule:          evidence.RuleBetter,
	JudgeSchema:   true,
}}

// Defaults returns the edition that this version of the design was frozen under, or else the origin's, or the newest.
func (o Origin) Defaults(version int) (Defaults, error) {
	frozen, err := readFrozen(o, cmp.Or(version, 1))
	if err != nil {
		return Defaults{}, err
	}
	edition := cmp.Or(o.Edition, len(editions))
	if frozen != nil {
		edition = frozen.Edition
	}
	if edition < 1 || edition > len(editions) {
		return Defaults{}, fmt.Errorf("there is no edition %d of the defaults; give 1 to %d", edition, len(editions))
	}
	return editions[edition-1], nil
}

func (e Experiment) defaults() (Defaults, error) {
	if e.prepared == nil {
		return e.Origin.Defaults(e.Design.Version)
	}
	// A stored design has its defaults spelled out, so that what it leaves out is off.
	defaults := editions[len(editions)-1]
	defaults.Protocol = evidence.Protocol{Params: evidence.Params{Temperature: &evidence.Temperature{}}}
	if e.prepared.Manifest.Frozen && e.Design.Protocol.MaxTokens > 0 {
		defaults.NeedsCapAbove = 0 // it may be of an edition without that rule
	}
	return defaults, nil
}

// completeDesign fills in the defaults, but for those of completeAllowances, and checks the result.
func completeDesign(d evidence.Design, defaults Defaults) (evidence.Design, error) {
	d.Version = cmp.Or(d.Version, 1)
	d.Analysis.Alpha = cmp.Or(d.Analysis.Alpha, 0.05)
	d.Scores = completeMeasures(d.Scores)
	d.Protocol = completeProtocol(d.Protocol, defaults.Protocol)
	if err := checkDesign(d); err != nil {
		return d, err
	}
	var err error
	d.Protocol.Params, err = CompleteParams(d.Protocol.Params)
	return d, err
}

func completeMeasures(given []evidence.Measure) (measures []evidence.Measure) {
	for _, m := range given {
		if m.Min == 0 && m.Max == 0 {
			m.Max = 1
		}
		measures = append(measures, m)
	}
	return measures
}

func completeProtocol(p, defaults evidence.Protocol) evidence.Protocol {
	p.Temperature = new(*cmp.Or(p.Temperature, defaults.Temperature))
	p.MaxTokens = cmp.Or(p.MaxTokens, defaults.MaxTokens)
	p.Pause = new(*cmp.Or(p.Pause, defaults.Pause, new(evidence.Duration)))
	p.Concurrency = cmp.Or(p.Concurrency, defaults.Concurrency)
	if p.Concurrency == evidence.Auto {
		p.Concurrency = 0
	}
	p.ConnectTimeout = cmp.Or(p.ConnectTimeout, defaults.ConnectTimeout)
	p.Timeout = cmp.Or(p.Timeout, defaults.Timeout)
	p.MaxFailures = cmp.Or(p.MaxFailures, defaults.MaxFailures)
	p.MinComplete = cmp.Or(p.MinComplete, defaults.MinComplete)
	if p.MinComplete == evidence.Unset {
		p.MinComplete = 0
	}
	p.Resend = cmp.Or(p.Resend, defaults.Resend)
	p.Retries = completeRetries(p.Retries, defaults.Retries)
	return p
}

func completeRetries(given, defaults *evidence.Retries) *evidence.Retries {
	given = cmp.Or(given, defaults)
	if given == nil || reflect.ValueOf(*given).IsZero() {
		return nil
	}
	retries, usual := *given, cmp.Or(defaults, &evidence.Retries{MaxWait: evidence.Duration(time.Minute)})
	retries.MaxWait = cmp.Or(retries.MaxWait, usual.MaxWait)
	if slices.Contains(retries.On, "429") {
		retries.Patience = cmp.Or(retries.Patience, usual.Patience)
	}
	return &retries
}

// completeAllowances fills in the defaults that depend on the blocks.
func (p *Plan) completeAllowances() {
	protocol, tries, resends := &p.Design.Protocol, 1, 0
	if protocol.Retries != nil {
		tries += protocol.Retries.PerJob
	}
	if protocol.Resend != nil {
		resends = *protocol.Resend
	} else if p.Episodes > 0 {
		resends = 2 // or long episodes would be lost more often than short ones
	}
	protocol.Resend = &resends
	if resends == 0 && p.Episodes == 0 {
		protocol.Resend = nil
	}
	protocol.Budget = cmp.Or(protocol.Budget, (p.MostCalls+p.Jobs*resends)*tries)
}
