package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// outcomes scores a job that has an expected answer as 1 or 0, and counts its outcome in a [Cell].
type outcomes struct {
	overall []Cell
	byGroup [][]Cell
}

func (*outcomes) score() score { return score{name: "accuracy", scale: Range{0, 1}, unit: "case"} }

func emptyCells(group string, conditions []string) []Cell {
	cells := make([]Cell, len(conditions))
	for i, condition := range conditions {
		cells[i] = Cell{Group: group, Condition: condition, Outcomes: map[evidence.Outcome]int{}, Wrong: map[string]int{}}
	}
	return cells
}

func (o *outcomes) read(t *table, run evidence.BlockRun, r *row) []Gap {
	if r.group == len(o.byGroup) {
		o.byGroup = append(o.byGroup, emptyCells(t.groupName(r.group), t.conditions))
	}
	for i, job := range run.Block.Jobs {
		column, response := t.column(job.Condition), run.Jobs[i].Response()
		if column < 0 || response == nil {
			continue
		}
		scored := job.Score.Kind != evidence.ScoreOutput && job.Score.Kind != evidence.ScoreRubric
		if scored {
			r.values[column] = 0
			if isSuccess(response.Outcome) {
				r.values[column] = 1
			}
		}
		if r.usable {
			o.overall[column].count(response.Score, scored)
			o.byGroup[r.group][column].count(response.Score, scored)
		}
	}
	return gapsIn(run, nil)
}

func isSuccess(outcome evidence.Outcome) bool {
	return outcome == evidence.Correct || outcome == evidence.CorrectAbstention
}

func (c *Cell) count(score evidence.Score, scored bool) {
	c.Outcomes[score.Outcome]++
	if scored {
		c.Responses++
	}
	if isSuccess(score.Outcome) {
		c.Successes++
	}
	if score.Outcome == evidence.Incorrect {
		c.Wrong[cmp.Or(score.Lure, "other")]++
	}
}

func (o *outcomes) describe(t *table, result *Result) {
	result.Conditions = withRates(o.overall, t, t.rows)
	if !slices.Equal(t.groups.list, []string{""}) {
		for group, rows := range t.byGroup() {
			result.Groups = append(result.Groups, withRates(o.byGroup[group], t, rows)...)
		}
	}
	var rates []*float64
	var unscored []string
	for _, cell := range o.overall {
		rates = append(rates, cell.Rate)
		if cell.Responses == 0 && len(cell.Outcomes) > 0 {
			unscored = append(unscored, cell.Condition)
		}
	}
	result.Warnings = append(result.Warnings, t.saturation(t.contrasted(rates),
		"Accuracy is at the ceiling (95% or more) under NAMES. The task is too easy to tell conditions apart, which does not show that they are equal.",
		"Accuracy is at the floor (5% or less) under NAMES. The task is too hard to tell conditions apart, or the replies are not in the form that is scored.")...)
	if len(unscored) > 0 {
		result.Warnings = append(result.Warnings, warn("unscored", "There is no accuracy under %s: the jobs have no expected answer, and the design has no judging.", listed(unscored)))
	}
}

func withRates(cells []Cell, t *table, rows []row) []Cell {
	for i := range cells {
		if rate, cases := t.level(rows, cells[i].Condition); cases > 0 {
			low, high := t.levelInterval(rate, cases)
			cells[i].Cases, cells[i].Rate, cells[i].Low, cells[i].High = cases, &rate, &low, &high
		}
	}
	return cells
}

// Reaches answers whether the accuracy under a condition is above rate, by its Wilson interval.
func (r *Result) Reaches(condition string, rate float64) (Answer, error) {
	t, err := r.primaryWith(condition)
	switch {
	case err != nil:
		return Answer{}, err
	case r.Judged != nil:
		return Answer{}, fmt.Errorf("a judged run has scores and no accuracy; compare %s with %s instead", r.Candidate, r.Baseline)
	case !(rate > 0 && rate < 1):
		return Answer{}, fmt.Errorf("no run can settle an accuracy of %g; give a share between 0 and 1, such as 0.9", rate)
	}
	return t.reaches(condition, rate), nil
}
