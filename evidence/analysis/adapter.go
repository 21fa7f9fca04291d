package analysis

import (
	"slices"

	"github.com/labspec/labspec/evidence"
)

// singleScore names the one score of a design that does not name it.
const singleScore = "score"

// An adapter stands between one kind of score and the core, which knows only the score's table.
type adapter interface {
	score() score
	// mark returns the score of a job that has a condition, and the rule by which it was made.
	mark(run evidence.BlockRun, job int) evidence.Mark
	scoring(block evidence.Block, job int) evidence.Scoring
	// read fills in a block's row, and says what kept the block from being compared.
	read(t *table, run evidence.BlockRun, into *row) []Gap
	// describe adds what is particular to the primary score to a result that the core has filled in.
	describe(t *table, result *Result)
	// simulate gives the truth and the decision of a forecast, and notes their assumptions in it.
	simulate(t *table, f *Forecast, opts PowerOptions) (simulation, error)
}

// tablesOf returns an empty table for each of a design's scores, the primary one first.
func tablesOf(design evidence.Design, designHash string) []*table {
	var tables []*table
	if judging := design.Analysis.Judging; judging != nil {
		t := newTable(&ratings{Judging: *judging}, design, designHash)
		if slices.ContainsFunc(design.Scores, func(m evidence.Measure) bool { return m.Name == t.id }) {
			t.id = "rubric score" // no declared name has a space
		}
		tables = append(tables, t)
	} else if len(design.Scores) == 0 {
		tables = append(tables, newTable(&outcomes{newTally(design.Conditions)}, design, designHash))
	}
	for _, measure := range design.Scores {
		tables = append(tables, newTable(&marks{Measure: measure, tally: newTally(design.Conditions)}, design, designHash))
	}
	return tables
}
