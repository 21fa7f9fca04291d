package analysis

import (
	"errors"
	"fmt"
	"math"

	"github.com/labspec/labspec/evidence/audit"
)

// A Score is what a run shows of one score, over the blocks that have a value of it under every
// condition. Its maps are by condition.
type Score struct {
	// Name is "score" for the one score, or the rubric, of a design that does not name it.
	Name string `json:"name"`
	// Primary is true of the score that carries the run's conclusion.
	Primary bool  `json:"primary"`
	Scale   Range `json:"scale"`
	// LowerIsBetter does not turn the contrasts round: Higher is always the larger number.
	LowerIsBetter bool `json:"lower_is_better,omitzero"`
	// Cases is the number of cases that were compared.
	Cases int                 `json:"cases"`
	Means map[string]*float64 `json:"means"`
	// Intervals are Wilson's, stretched to the range. Repeats narrow those of right and wrong answers.
	Intervals map[string]*Range `json:"intervals"`
	// Missing counts the planned jobs that have no value.
	Missing map[string]int `json:"missing"`
	// Contrasts are the planned ones. They are adjusted within this score, and not across scores.
	Contrasts []Contrast `json:"contrasts"`
	// Gaps say why blocks that were started do not count for this score.
	Gaps []Gap `json:"gaps"`
	// PassK is set for a score that is right or wrong, if cases were repeated. It is in the order of the
	// groups, then of the conditions, and then of k: up to 10, then 20, 50, 100 and the most trials.
	PassK []PassK `json:"pass_k,omitempty"`
	// Confusion is nil unless the expected answers are a few labels that cases share.
	Confusion *Confusion `json:"confusion,omitzero"`

	table *table
	run   *audit.Run
}

func (t *table) summary(run *audit.Run, primary bool, confusion *Confusion) Score {
	s := Score{
		Name: t.id, Primary: primary, Scale: t.scale, LowerIsBetter: t.lowerIsBetter, Cases: t.casesCompared(), Contrasts: t.contrasts, Gaps: t.gaps, Confusion: confusion, PassK: t.passK(),
		Means: map[string]*float64{}, Intervals: map[string]*Range{}, Missing: map[string]int{}, table: t, run: run,
	}
	for _, condition := range t.conditions {
		level, byCase := t.level(t.rows, condition)
		s.Means[condition], s.Intervals[condition], s.Missing[condition] = defined(level), nil, t.missing(condition)
		if len(byCase) > 0 {
			low, high := t.levelInterval(level, byCase)
			s.Intervals[condition] = &Range{low, high}
		}
	}
	return s
}

func (t *table) missing(condition string) (jobs int) {
	value := t.under(condition)
	for _, r := range t.rows {
		if math.IsNaN(value(r)) {
			jobs++
		}
	}
	return jobs
}

// Score returns the score of this name, or for "" the primary one.
func (r *Result) Score(name string) (*Score, error) {
	if len(r.Scores) == 0 {
		return nil, fmt.Errorf("the folder is of kind %s, so it has no responses; use one that holds a run", r.Kind)
	}
	var names []string
	for i, s := range r.Scores {
		if name == "" || name == s.Name {
			return &r.Scores[i], nil
		}
		names = append(names, s.Name)
	}
	return nil, fmt.Errorf("the design has no score %q; it has %q", name, names)
}

// check says why a question about these conditions cannot be put to the score.
func (s *Score) check(conditions ...string) error {
	if s.table == nil {
		return errors.New("this result was not made from a folder, so it has only its figures; get one from analysis.Folder")
	}
	for _, condition := range conditions {
		if s.table.column(condition) < 0 {
			return fmt.Errorf("the design has no condition %q; it has %q", condition, s.table.conditions)
		}
	}
	return nil
}
