package analysis

import (
	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// A Result is the analysis of one folder. Its JSON form is that of labspec report --format json.
type Result struct {
	Experiment string `json:"experiment"`
	Version    int    `json:"version"`
	Provenance
	// Conclusion says in words what the run shows.
	Conclusion string    `json:"conclusion"`
	Warnings   []Warning `json:"warnings"`
	Alpha      float64   `json:"alpha"`
	// Cases is the number of cases that were compared.
	Cases int `json:"cases"`
	// Judged is nil unless a judge scored the run.
	*Judged
	// Contrasts are those of the frozen design. Nothing is concluded from the Exploratory ones:
	// the planned pairs within each group, and every other pair.
	Contrasts   []Contrast `json:"contrasts"`
	Exploratory []Contrast `json:"exploratory"`
	// Conditions has a cell for each condition, and Groups one for each group and condition if the
	// blocks have factors. Both are empty for a judged run.
	Conditions []Cell `json:"conditions"`
	Groups     []Cell `json:"groups"`
	// Gaps say why blocks that were started could not be compared.
	Gaps  []Gap        `json:"gaps"`
	Audit audit.Result `json:"audit"`

	table   *table
	judging *evidence.Judging
}

// Provenance says where results came from.
type Provenance struct {
	Kind evidence.Kind `json:"kind"`
	// Simulated is also true of a live run that [evidence.SimulatedModel] answered.
	Simulated bool `json:"simulated"`
	// ReplayOf identifies the run whose replies were served again, if any.
	ReplayOf   string              `json:"replay_of,omitempty"`
	Frozen     bool                `json:"frozen"`
	Deviations evidence.Deviations `json:"deviations"`
	// Models is, by role, the model that was asked for, or else the one that answered.
	Models map[string]string `json:"models"`
}

// A Warning is a reason to read results with care. docs/statistics.md lists the codes.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// A Cell is one condition's responses in complete blocks.
type Cell struct {
	Group     string `json:"group,omitempty"`
	Condition string `json:"condition"`
	// Successes counts correct answers and correct abstentions among the Responses.
	Successes int `json:"successes"`
	Responses int `json:"responses"`
	// Cases is the n of the Wilson interval from Low to High.
	Cases    int                      `json:"cases"`
	Rate     *float64                 `json:"rate"`
	Low      *float64                 `json:"low"`
	High     *float64                 `json:"high"`
	Outcomes map[evidence.Outcome]int `json:"outcomes"`
	// Wrong counts incorrect answers by the label of their lure, and the rest as "other".
	Wrong map[string]int `json:"wrong"`
}

// A Contrast is B minus A, paired within blocks and averaged within cases.
type Contrast struct {
	// A and B name conditions, or in a [Comparison] the runs that are compared under Condition.
	A         string `json:"a"`
	B         string `json:"b"`
	Condition string `json:"condition,omitempty"`
	// Group limits the contrast to the blocks with these factors.
	Group      string   `json:"group,omitempty"`
	Cases      int      `json:"cases"`
	Difference *float64 `json:"difference"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	// P is the sign-flip test's. HolmP adjusts it over the planned contrasts.
	P          *float64   `json:"p"`
	HolmP      *float64   `json:"holm_p"`
	Conclusion Conclusion `json:"conclusion"`
	// Possible bounds the difference over the whole plan, had the missing responses gone either
	// way. It is set for a planned contrast of a run that has any.
	Possible *Range `json:"possible,omitzero"`
}

// A Range includes both ends.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Conclusion is what a contrast shows about B against A.
type Conclusion string

// The conclusions. Higher and Lower need both HolmP at or below alpha and an interval without 0.
const (
	Higher Conclusion = "higher"
	Lower  Conclusion = "lower"
	// Borderline means that one of the two holds and the other does not.
	Borderline Conclusion = "borderline"
	// Inconclusive means that neither holds. It is not evidence of no difference.
	Inconclusive Conclusion = "inconclusive"
	TooFewCases  Conclusion = "too_few_cases"
	Exploratory  Conclusion = "exploratory"
)

// A Gap is a job that kept its block out of the comparison.
type Gap struct {
	Block     string `json:"block"`
	Case      string `json:"case"`
	Job       string `json:"job"`
	Condition string `json:"condition,omitempty"`
	// Cause is the class of a failed attempt, the outcome of a response that could not be used,
	// or "not_run".
	Cause   string            `json:"cause"`
	Finding *evidence.Finding `json:"finding,omitzero"`
	Message string            `json:"message"`
}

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
