package labels

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A FilledSheet is a [Sheet] that someone has filled in.
type FilledSheet struct {
	// Name and the rows' lines are for messages.
	Name string
	Rows []FilledRow
}

// A FilledRow is what was entered for one [Row].
type FilledRow struct {
	ID   string
	Line int
	// Rating reads one of the sheet's Columns. It returns nil for an empty cell.
	Rating func(column string) (*float64, error)
}

// A labelledReply is one that a sheet may have a row for.
type labelledReply struct {
	table       *marks.Table
	row, column int
	// labels are by dimension, and so are the ratings in each reply of the judge.
	labels  []float64
	ratings [][]float64
}

// findReplies returns, by id, those whose value of a score is the judge's to decide.
func findReplies(run *audit.Run, result *findings.Result) (map[string]*labelledReply, error) {
	found := map[string]*labelledReply{}
	for block, err := range run.BlockRuns() {
		if err != nil {
			return nil, err
		}
		for _, s := range result.Scores {
			for _, reply := range judgedReplies(s.Table, block) {
				found[reply.id] = &labelledReply{
					table: s.Table, row: block.Index, column: s.Table.Column(block.Block.Jobs[reply.job].Condition),
					ratings: marks.Map(s.Table.MarksOf(block, reply.job), ratingsOf),
				}
			}
		}
	}
	return found, nil
}

// firstLabels returns, by row and column, those that are known before anyone rates. A value that the judge decides
// has NaN. Any other is its own label, as where a case has no llm-rubric, or a reply fails another check.
func firstLabels(t *marks.Table, found map[string]*labelledReply) [][]float64 {
	labels := marks.Map(t.Rows, func(r marks.Row) []float64 { return slices.Clone(r.Values) })
	for _, reply := range found {
		if reply.table == t {
			labels[reply.row][reply.column] = math.NaN()
		}
	}
	return labels
}

// ratingsOf has one dimension for a score that has none.
func ratingsOf(mark evidence.Mark) []float64 {
	if len(mark.Dimensions) > 0 {
		return mark.Dimensions
	}
	return []float64{*mark.Value}
}

// match returns the replies that have labels. There is at least one, and all are for one score.
func match(dir string, found map[string]*labelledReply, sheet FilledSheet) (replies []*labelledReply, err error) {
	isKnown := func(row FilledRow) bool { return found[strings.ToLower(row.ID)] != nil }
	if len(sheet.Rows) > 0 && !slices.ContainsFunc(sheet.Rows, isKnown) {
		return nil, fmt.Errorf("%s: no row of it is a reply in %s. Name the run that it was drawn from, "+
			"or draw a sheet with labspec label", sheet.Name, dir)
	}
	for _, row := range sheet.Rows {
		reply := found[strings.ToLower(row.ID)]
		isFirst := reply != nil && reply.labels == nil
		switch {
		case reply == nil:
			err = fmt.Errorf("%s has no such reply. Restore the id that labspec label wrote, "+
				"or remove the row if it is a note or from another run", dir)
		case len(replies) > 0 && reply.table != replies[0].table:
			err = fmt.Errorf("it is for the score %s, and other rows are for %s. Give each score a sheet of its own",
				reply.table.Name, replies[0].table.Name)
		default:
			err = reply.readLabels(row)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, line %d (id %.120s): %w", sheet.Name, row.Line, row.ID, err)
		}
		if isFirst && reply.labels != nil {
			replies = append(replies, reply)
		}
	}
	if len(replies) == 0 {
		return nil, fmt.Errorf("%s has no labels yet. Enter a rating for each reply in the column or columns "+
			"named label, and save it", sheet.Name)
	}
	// The figures must not depend on how the sheet was sorted, even in their last bits.
	slices.SortFunc(replies, func(a, b *labelledReply) int { return cmp.Or(a.row-b.row, a.column-b.column) })
	return replies, nil
}

// readLabels leaves them as they are if the row is not filled in.
func (r *labelledReply) readLabels(row FilledRow) error {
	scale := r.table.Scale
	remedy := fmt.Sprintf("Enter a number from %g to %g, or leave the row empty", scale.Low, scale.High)
	var labels []float64
	var empty []string
	for _, column := range columnsOf(r.table) {
		value, err := row.Rating(column)
		switch {
		case err != nil:
			return fmt.Errorf("%w. %s", err, remedy)
		case value == nil:
			empty = append(empty, column)
		case !(scale.Low <= *value && *value <= scale.High):
			return fmt.Errorf("%s is %g. %s", column, *value, remedy)
		case !r.table.Numeric && *value != 0 && *value != 1:
			return fmt.Errorf("%s is %g. Enter 1 if the reply meets the requirements, and 0 if not", column, *value)
		default:
			labels = append(labels, *value)
		}
	}
	switch {
	case labels == nil:
		return nil
	case empty != nil:
		return fmt.Errorf("it has no rating in %s. Fill in the whole row, or clear it", strings.Join(empty, ", "))
	case r.labels != nil && !slices.Equal(labels, r.labels):
		return errors.New("an earlier row has the same id and another label. Keep one of them")
	}
	r.labels = labels
	return nil
}
