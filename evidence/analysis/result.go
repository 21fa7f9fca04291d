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
	// blocks have factors. Both are empty unless the primary score is right or wrong.
	Conditions []Cell `json:"conditions"`
	Groups     []Cell `json:"groups"`
	// Scores has every score, the primary one first. The other fields are about that one.
	Scores []Score `json:"scores"`
	// Looks are those that a design which may stop early has taken. Every interval of its result allows for them.
	Looks []Look `json:"looks,omitempty"`
	// Episodes has an entry for each condition whose jobs are episodes.
	Episodes []Episodes `json:"episodes,omitempty"`
	// Spending is set for a run that has prices or reuses replies, and Reuses for one that reuses them.
	Spending []Spend     `json:"spending,omitempty"`
	Reuses   []ReusedRun `json:"reuses,omitempty"`
	// Labels is set by [WithLabels].
	Labels *JudgeCheck `json:"labels,omitzero"`
	// PerJob has an entry for each condition.
	PerJob []Effort `json:"per_job,omitempty"`
	// Gaps say why blocks that were started could not be compared.
	Gaps  []Gap        `json:"gaps"`
	Audit audit.Result `json:"audit"`

	// tables has one for each score, the primary one first. It is empty if the folder holds no run.
	tables []*table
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
	// Cases is the number of independent cases on which the interval from Low to High rests.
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
	// A and B name conditions, or in a [Comparison] the runs that are compared under Condition. With
	// a Factor, they name two of its levels, which are compared under Condition.
	A         string `json:"a"`
	B         string `json:"b"`
	Condition string `json:"condition,omitempty"`
	Factor    string `json:"factor,omitempty"`
	// Group limits the contrast to the blocks with these factors.
	Group      string   `json:"group,omitempty"`
	Cases      int      `json:"cases"`
	Difference *float64 `json:"difference"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	// TypicalLow and TypicalHigh are a narrower interval, which assumes that there are no rare cases
	// with a difference near the whole scale. For scores that are all or nothing, they are Low and High.
	TypicalLow  *float64 `json:"typical_low"`
	TypicalHigh *float64 `json:"typical_high"`
	// P is the sign-flip test's. HolmP adjusts it over the planned contrasts. A design with looks has neither.
	P          *float64   `json:"p"`
	HolmP      *float64   `json:"holm_p"`
	Conclusion Conclusion `json:"conclusion"`
	// Possible bounds the difference over the whole plan, had the missing responses gone either
	// way. It is set for a planned contrast of a run that has any.
	Possible *Range `json:"possible,omitzero"`
	// WorstFill is set with Possible, unless there is no difference to fill against.
	WorstFill *Retest `json:"worst_fill,omitzero"`
	// SurvivesMissing is true if nothing is missing, or if WorstFill shows the same difference. It is
	// false if only the complete blocks show it, and the conclusion is then [Inconclusive]. It is nil for
	// an exploratory contrast, and where the complete blocks show no difference.
	SurvivesMissing *bool `json:"survives_missing"`
}

// A Retest is a contrast over the whole plan, with each missing value put at the end of the scale that
// counts against the side that leads.
type Retest struct {
	Difference float64 `json:"difference"`
	Range
	P *float64 `json:"p"`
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
	// Inconclusive means that neither holds, or that they do not survive the missing data. It is not
	// evidence of no difference.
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
	// "score_error" for a metric that failed, "skipped" or "not_run". For an episode it may be an ending
	// that is not scored, "unfinished" or [NoWrite].
	Cause   string            `json:"cause"`
	Finding *evidence.Finding `json:"finding,omitzero"`
	Message string            `json:"message"`
}
