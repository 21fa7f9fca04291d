package audit

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
)

// blockValues are a block's values of the primary score, by condition.
type blockValues struct {
	under map[string]float64
	// complete says that the block counts in a comparison.
	complete bool
	// void says that no episode made a write, so that no drift is missing.
	void bool
}

func (v blockValues) or(condition string, fill float64) float64 {
	if value, has := v.under[condition]; has {
		return value
	}
	return fill
}

func primaryValues(b *openBlock, design evidence.Design) blockValues {
	v := blockValues{under: map[string]float64{}, complete: true}
	writeless := 0
	ratings := map[string][]float64{}
	for i, job := range b.Jobs {
		switch response, done := b.records[i].response(), b.records[i].done; {
		case design.Analysis.Judging == nil && len(design.Scores) > 0:
			if done != nil && done.Scores[design.Scores[0].Name].Value != nil {
				v.under[b.conditionOf(job.Judges, job.Condition)] = *done.Scores[design.Scores[0].Name].Value
			} else if response != nil && job.Scores[design.Scores[0].Name].Kind == evidence.ScoreDrift {
				writeless++
			}
		case job.Judges != "":
		case response == nil:
			v.complete = false
		case design.Analysis.Judging != nil:
			v.complete = v.complete && response.Finding == nil && (job.Score.Kind != evidence.ScoreRubric || response.Outcome == evidence.Rated)
			rated := map[string][]float64{}
			for _, part := range shownParts(job) {
				rated[b.conditionOf(part.Output, "")] = response.Ratings[part.Label]
			}
			if a, b := design.Analysis.Judging.Baseline, design.Analysis.Judging.Candidate; len(rated[a]) > 0 && len(rated[b]) > 0 {
				ratings[a], ratings[b] = append(ratings[a], stat.Mean(rated[a], nil)), append(ratings[b], stat.Mean(rated[b], nil))
			}
		case response.Outcome == evidence.Correct || response.Outcome == evidence.CorrectAbstention:
			v.under[job.Condition] = 1
		case job.Score.Kind != evidence.ScoreOutput:
			v.under[job.Condition] = 0
		}
	}
	for condition, rated := range ratings {
		if v.complete {
			v.under[condition] = stat.Mean(rated, nil)
		}
	}
	if design.Analysis.Judging == nil && len(design.Scores) > 0 {
		v.complete, v.void = len(v.under) == len(design.Conditions), writeless == len(design.Conditions)
	}
	return v
}

// conditionOf returns that of the named job, if there is one.
func (b *openBlock) conditionOf(name, otherwise string) string {
	if i := slices.IndexFunc(b.Jobs, func(job evidence.Job) bool { return job.Name == name }); i >= 0 {
		return b.Jobs[i].Condition
	}
	return otherwise
}
