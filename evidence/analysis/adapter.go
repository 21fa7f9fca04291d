package analysis

import "github.com/labspec/labspec/evidence"

// An adapter stands between one kind of score and the core, which knows only the score's table.
type adapter interface {
	score() score
	// read fills in a block's row, and says what kept the block from being compared.
	read(t *table, run evidence.BlockRun, into *row) []Gap
	// describe adds what is particular to the score to a result that the core has filled in.
	describe(t *table, result *Result)
	// simulate gives the truth and the decision of a forecast, and notes their assumptions in it.
	simulate(t *table, f *Forecast, opts PowerOptions) (simulation, error)
}

// tablesOf returns an empty table for each of a design's scores, the primary one first.
func tablesOf(design evidence.Design, designHash string) []*table {
	var primary adapter = &outcomes{overall: emptyCells("", design.Conditions)}
	if judging := design.Analysis.Judging; judging != nil {
		primary = &ratings{Judging: *judging}
	}
	return []*table{newTable(primary, design, designHash)}
}
