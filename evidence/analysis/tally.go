package analysis

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// A tally counts the outcomes of a score that is right or wrong, in a [Cell] for each condition and group.
type tally struct {
	overall []Cell
	byGroup [][]Cell
}

func newTally(conditions []string) tally { return tally{overall: emptyCells("", conditions)} }

func emptyCells(group string, conditions []string) []Cell {
	cells := make([]Cell, len(conditions))
	for i, condition := range conditions {
		cells[i] = Cell{Group: group, Condition: condition, Outcomes: map[evidence.Outcome]int{}, Wrong: map[string]int{}}
	}
	return cells
}

// add counts a row if it is usable. of gives a job's outcome, and whether the job has an expected answer.
func (y *tally) add(t *table, run evidence.BlockRun, r row, of func(job int) (evidence.Score, bool)) {
	if r.group == len(y.byGroup) {
		y.byGroup = append(y.byGroup, emptyCells(t.groupName(r.group), t.conditions))
	}
	for i, job := range run.Block.Jobs {
		if column := t.column(job.Condition); r.usable && column >= 0 {
			y.overall[column].count(of(i))
			y.byGroup[r.group][column].count(of(i))
		}
	}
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

func (y *tally) describe(t *table, result *Result) {
	result.Conditions = withRates(y.overall, t, t.rows)
	if !slices.Equal(t.groups.list, []string{""}) {
		for group, rows := range t.byGroup() {
			result.Groups = append(result.Groups, withRates(y.byGroup[group], t, rows)...)
		}
	}
	var rates []*float64
	var unscored []string
	for _, cell := range y.overall {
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
		if rate, byCase := t.level(rows, cells[i].Condition); len(byCase) > 0 {
			if t.declared && cells[i].Responses > 0 { // whose level is by case, where a cell counts responses
				rate = float64(cells[i].Successes) / float64(cells[i].Responses)
			}
			low, high := t.levelInterval(rate, byCase)
			cells[i].Cases, cells[i].Rate, cells[i].Low, cells[i].High = len(byCase), &rate, &low, &high
		}
	}
	return cells
}
