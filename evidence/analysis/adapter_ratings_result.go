package analysis

import (
	"github.com/labspec/labspec/evidence"
)

// Judged is the unblinded result of a judged run, over the scenarios that were not excluded.
type Judged struct {
	Verdict Verdict       `json:"verdict"`
	Rule    evidence.Rule `json:"rule"`
	// Baseline and Candidate name the conditions.
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	// Scale is the rubric's.
	Scale Range `json:"scale"`
	Means Means `json:"means"`
	// Ratio is the weaker mean over the stronger. On a scale that starts below 0, both are
	// measured from its start.
	Ratio *float64 `json:"ratio"`
	// Wins, Ties and Losses are the candidate's.
	Wins   int      `json:"wins"`
	Ties   int      `json:"ties"`
	Losses int      `json:"losses"`
	SignP  *float64 `json:"sign_p"`
	// ScreenChance is the chance that an equally good candidate has the wins that the screen rule
	// asks for. It is nil under other rules.
	ScreenChance *float64 `json:"screen_chance"`
	// OrderAgreement is OrdersAgree over OrdersCompared: the share of the pairs of outputs judged in
	// both orders that had the same winner, or a tie, in both.
	OrderAgreement *float64 `json:"order_agreement"`
	OrdersAgree    int      `json:"orders_agree"`
	OrdersCompared int      `json:"orders_compared"`
	// OrderBias is the mean score of the output shown first minus that of the one shown second.
	OrderBias *float64 `json:"order_bias"`
	// OutputLengths are in characters.
	OutputLengths Means       `json:"output_lengths"`
	Scenarios     []Scenario  `json:"scenarios"`
	Dimensions    []Dimension `json:"dimensions"`
	Excluded      []Exclusion `json:"excluded"`
}

// A Verdict is the decision on the candidate.
type Verdict string

// The verdicts.
const (
	Adopt                Verdict = "adopt"
	Reject               Verdict = "reject"
	InsufficientEvidence Verdict = "insufficient_evidence"
)

// Means are means over scenarios.
type Means struct {
	Baseline  *float64 `json:"baseline"`
	Candidate *float64 `json:"candidate"`
}

// A Scenario holds a case's scores, each the mean over dimensions, orders and repeats.
type Scenario struct {
	ID        string  `json:"id"`
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
	// Difference is Candidate minus Baseline, and exactly 0 for a tie.
	Difference float64 `json:"difference"`
	// Outliers names the conditions whose score is far from their others. Such scores still count.
	Outliers []string `json:"outliers"`
}

// A Dimension holds the means on one dimension of the rubric.
type Dimension struct {
	ID string `json:"id"`
	Means
}

// An Exclusion is a scenario that has no score, and why.
type Exclusion struct {
	Scenario string   `json:"scenario"`
	Reasons  []string `json:"reasons"`
}
