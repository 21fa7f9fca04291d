package analysis

import (
	"github.com/labspec/labspec/evidence"
)

// outcomes is the one score of a design that names none: 1 or 0 for a job that has an expected answer.
type outcomes struct{ tally }

func (*outcomes) score() score {
	return score{id: singleScore, name: "accuracy", scale: Range{0, 1}, unit: "case"}
}

func (*outcomes) scoring(block evidence.Block, job int) evidence.Scoring {
	return block.Jobs[job].Score
}

func (*outcomes) mark(run evidence.BlockRun, job int) evidence.Mark {
	response, kind := run.Jobs[job].Response(), run.Block.Jobs[job].Score.Kind
	if response == nil || kind == evidence.ScoreOutput || kind == evidence.ScoreRubric {
		return evidence.Mark{}
	}
	mark := evidence.Mark{Value: new(0.0), Outcome: response.Outcome, Lure: response.Lure}
	if isSuccess(response.Outcome) {
		*mark.Value = 1
	}
	return mark
}

func (o *outcomes) read(t *table, run evidence.BlockRun, r *row) []Gap {
	for i, job := range run.Block.Jobs {
		if column, value := t.column(job.Condition), o.mark(run, i).Value; column >= 0 && value != nil {
			r.values[column] = *value
		}
	}
	o.add(t, run, *r, func(job int) (evidence.Score, bool) {
		return run.Jobs[job].Response().Score, o.mark(run, job).Value != nil
	})
	return gapsIn(run, nil)
}
