package findings

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Warning is a reason to read results with care. docs/format/outputs.md lists the codes.
type Warning struct {
	Code string `json:"code"`
	// Message is left for package wording, unless the warning is the audit's.
	Message string `json:"message"`

	// The rest are the figures that the [Result] does not have. Each code says which it sets.
	Names        []string       `json:"-"`
	Count, Total int            `json:"-"`
	Counts       map[string]int `json:"-"`
	Score        marks.Score    `json:"-"`
	Block        string         `json:"-"`
	Member       string         `json:"-"`
	Short, Long  PromptSize     `json:"-"`
}

// The codes.
const (
	Simulated        = "simulated"
	SimulatedModel   = "simulated_model"
	Replay           = "replay"
	Deviations       = "deviations"
	Unfrozen         = "unfrozen"
	MinComplete      = "min_complete"
	IncompleteBlocks = "incomplete_blocks"
	Excluded         = "excluded"
	Outliers         = "outliers"
	OrderBias        = "order_bias"
	FewCases         = "few_cases"
	// Split says which cases of a holdout the run took.
	Split = "split"
	// Recorded: the replies of the conditions in Names were in the plan.
	Recorded = "recorded"
	// NoMember: no reply of the conditions in Names has anything at Member, which a score reads.
	NoMember = "no_member"
	// Copies: Count of the Total ids were joined to an earlier case.
	Copies = "copies"
	// Unscored: the conditions in Names have no expected answer and no judge.
	Unscored = "unscored"
	// Ceiling and Floor: the conditions in Names, with their rivals, are at that end of the scale.
	Ceiling = "ceiling"
	Floor   = "floor"
	// UnevenFailures and UnevenMissing: the condition in Names has Count of the Total failures, or of the replies
	// without a value of Score.
	UnevenFailures = "uneven_failures"
	UnevenMissing  = "uneven_missing"
	// CutOff: Counts has the Total replies that ended at the token limit, by condition, or else by role.
	CutOff = "cut_off"
	// Truncated: the input tokens of the role in Names do not grow from Short prompts, if any, to Long ones.
	Truncated = "prompt_truncated"
	// BackendChanged: Counts has the replies of the role in Names, by the provider that a router passed them to.
	BackendChanged = "backend_changed"
	// AnswerForm: Counts has, by condition, the Total replies that Score fails for their form alone.
	AnswerForm = "answer_form"
	// Echo: Count of the Total replies that Score finds right only repeat the prompt. Block has the first.
	Echo = "echo"
	// Undelivered: no text that sets the files of the two conditions in Names apart reached the model.
	Undelivered = "undelivered"
)

// OfProvenance reports whether a code says where a run's replies, cases or protocol came from.
func OfProvenance(code string) bool {
	return slices.Contains([]string{Simulated, SimulatedModel, Replay, Deviations, Unfrozen, Recorded, Split}, code)
}

// WarnIf adds a warning if its cause holds.
func (r *Result) WarnIf(holds bool, w Warning) {
	if holds {
		r.Warnings = append(r.Warnings, w)
	}
}

// warnOfProvenance says what the folder is, and passes on the audit's other warnings.
func (r *Result) warnOfProvenance() {
	isSimulation := r.Kind != evidence.KindLive && r.Kind != evidence.KindRecorded
	onlyTheModel := r.Simulated && !isSimulation && r.ReplayOf == ""
	r.WarnIf(r.ReplayOf != "" || r.Simulated && !onlyTheModel, Warning{Code: Simulated})
	r.WarnIf(onlyTheModel, Warning{Code: SimulatedModel})
	r.WarnIf(r.ReplayOf != "", Warning{Code: Replay})
	r.WarnIf(r.Deviations.String() != "", Warning{Code: Deviations})
	r.WarnIf(!r.Frozen && r.Kind != evidence.KindAnalysis && !r.Audit.Recording, Warning{Code: Unfrozen})
	for _, warning := range r.Audit.Warnings {
		code, message, _ := strings.Cut(warning, ":")
		r.WarnIf(!OfProvenance(code), Warning{Code: code, Message: strings.TrimSpace(message)})
	}
}

func (r *Result) warnOfResults(health *health, scores []*replyReader) {
	if r.Audit.Recording {
		return // its one mark says that its test passed
	}
	t := r.Scores[0].Table
	r.WarnIf(r.Cases < marks.CasesToClaim(r.Alpha, len(r.Contrasts)), Warning{Code: FewCases})
	r.WarnIf(t.Copies() > 0, Warning{Code: Copies, Count: t.Copies(), Total: len(t.Cases.Index)})
	r.WarnIf(r.Judged != nil && len(r.Excluded) > 0, Warning{Code: Excluded})
	r.Warnings = append(r.Warnings, Saturation(t.Score, rivalsOf(r.Scores[0]))...)
	var unscored []string
	for _, cell := range r.Conditions {
		if cell.Responses == 0 && len(cell.Outcomes) > 0 {
			unscored = append(unscored, cell.Condition)
		}
	}
	r.WarnIf(unscored != nil, Warning{Code: Unscored, Names: unscored})
	if r.Judged != nil {
		outlying := func(s judged.Scenario) bool { return len(s.Outliers) > 0 }
		r.WarnIf(slices.ContainsFunc(r.Scenarios, outlying), Warning{Code: Outliers})
		r.WarnIf(r.Swayed, Warning{Code: OrderBias})
	}
	r.WarnIf(r.Scores[0].Ranking != nil && r.Scores[0].Ranking.Swayed, Warning{Code: OrderBias})
	r.WarnIf(r.Shortfall != nil, Warning{Code: MinComplete})
	r.WarnIf(t.BlocksLeftOut() > 0 && !t.OnlyLacksByNature(), Warning{Code: IncompleteBlocks})
	r.warnIfUneven(Warning{Code: UnevenFailures}, health.failures, t.Conditions)
	health.warn(r)
	for _, reader := range scores {
		r.warnIfUneven(Warning{Code: UnevenMissing, Score: reader.table.Score}, unrated(reader.table), t.Conditions)
		reader.warn(r)
	}
}

// Rivals are means that a run sets out to tell apart, for one condition. One that is not defined is nil.
type Rivals struct {
	Condition string
	Means     []*float64
}

// rivalsOf gives each condition the rivals that the design plans for it, since a control is meant to differ. With no
// plan, all are rivals.
func rivalsOf(s Score) (list []Rivals) {
	mean := func(condition string) *float64 { return s.Means[condition] }
	pairs := s.Table.PlannedPairs()
	for _, condition := range s.Table.Kept() {
		if len(pairs) == 0 {
			list = append(list, Rivals{condition, marks.Map(s.Table.Kept(), mean)})
		}
		for _, pair := range pairs {
			if pair.A == condition || pair.B == condition {
				list = append(list, Rivals{condition, []*float64{mean(pair.A), mean(pair.B)}})
			}
		}
	}
	return list
}

// Saturation finds the rivals that are all at one end of the scale, where a difference has no room to show.
func Saturation(score marks.Score, list []Rivals) (found []Warning) {
	const near = 0.05 + marks.Tolerance // of the scale
	for _, code := range []string{Ceiling, Floor} {
		end := map[string]float64{Ceiling: score.Scale.High, Floor: score.Scale.Low}[code]
		away := func(mean *float64) bool { return mean == nil || math.Abs(*mean-end) > near*score.Span() }
		var there []string
		for _, rivals := range list {
			if !slices.ContainsFunc(rivals.Means, away) && !slices.Contains(there, rivals.Condition) {
				there = append(there, rivals.Condition)
			}
		}
		if len(there) > 0 {
			found = append(found, Warning{Code: code, Names: there})
		}
	}
	return found
}

// unrated counts, by condition, the replies to which a judge or a metric gave no value. A judge of a pair loses both.
func unrated(t *marks.Table) map[string]int {
	counts := map[string]int{}
	for _, gap := range t.Gaps {
		if t.Pair == nil && gap.Condition != "" && gap.Replied &&
			gap.Cause != marks.NotRun && gap.Cause != marks.NoValue {
			counts[gap.Condition]++
		}
	}
	return counts
}

// warnIfUneven names the condition, if any, that has all of a count of two or more, or more than chance explains.
func (r *Result) warnIfUneven(w Warning, counts map[string]int, conditions []string) {
	for _, condition := range conditions {
		w.Total += counts[condition]
		if counts[condition] > w.Count {
			w.Names, w.Count = []string{condition}, counts[condition]
		}
	}
	if w.Count >= 2 && len(conditions) >= 2 {
		ways := float64(len(conditions))
		chance := ways * distuv.Binomial{N: float64(w.Total), P: 1 / ways}.Survival(float64(w.Count-1))
		r.WarnIf(w.Count == w.Total || chance <= 0.05, w)
	}
}
