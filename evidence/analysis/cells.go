package analysis

import (
	"cmp"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
)

// cellCounts counts the outcomes of jobs that have an expected answer.
type cellCounts struct {
	conditions []string
	overall    []Cell
	byGroup    [][]Cell
}

func newCellCounts(conditions []string) *cellCounts {
	return &cellCounts{conditions: conditions, overall: emptyCells("", conditions)}
}

func emptyCells(group string, conditions []string) []Cell {
	cells := make([]Cell, len(conditions))
	for i, condition := range conditions {
		cells[i] = Cell{Group: group, Condition: condition, Outcomes: map[evidence.Outcome]int{}, Wrong: map[string]int{}}
	}
	return cells
}

// add scores a block's row, and counts the block if it is complete.
func (c *cellCounts) add(run evidence.BlockRun, r *row, t *table) {
	if r.group == len(c.byGroup) {
		c.byGroup = append(c.byGroup, emptyCells(t.groupName(r.group), c.conditions))
	}
	for i, job := range run.Block.Jobs {
		column, response := t.column(job.Condition), run.Jobs[i].Response()
		if column < 0 || response == nil {
			continue
		}
		scored := job.Score.Kind != evidence.ScoreOutput && job.Score.Kind != evidence.ScoreRubric
		if scored {
			r.scores[column] = 0
			if isSuccess(response.Outcome) {
				r.scores[column] = 1
			}
		}
		if r.usable {
			c.overall[column].count(response.Score, scored)
			c.byGroup[r.group][column].count(response.Score, scored)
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

func (c *cellCounts) finish(t *table) (overall, groups []Cell) {
	t.rate(c.overall, t.rows)
	if len(t.groups.list) == 1 && t.groups.list[0] == "" {
		return c.overall, nil
	}
	for group, rows := range t.byGroup() {
		t.rate(c.byGroup[group], rows)
		groups = append(groups, c.byGroup[group]...)
	}
	return c.overall, groups
}

func (t *table) rate(cells []Cell, rows []row) {
	for i := range cells {
		cell := &cells[i]
		if cell.Responses == 0 {
			continue
		}
		cell.Cases = len(caseMeans(rows, t.score(cell.Condition)))
		rate := float64(cell.Successes) / float64(cell.Responses)
		low, high := stats.Wilson(rate, cell.Cases, t.alpha)
		cell.Rate, cell.Low, cell.High = &rate, &low, &high
	}
}
