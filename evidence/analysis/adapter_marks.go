package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// marks is one of a design's named scores. A block counts when every condition has a value of it,
// whatever became of the other scores.
type marks struct {
	evidence.Measure
	// tally holds for a score that is right or wrong.
	tally
}

func (m *marks) score() score {
	// A design that was never planned may leave the range to its default.
	scale := cmp.Or(Range{m.Min, m.Max}, Range{0, 1})
	return score{id: m.Name, name: m.Name, scale: scale, unit: "case", declared: true, numeric: scale != Range{0, 1}, lowerIsBetter: m.LowerIsBetter}
}

func (m *marks) mark(run evidence.BlockRun, job int) evidence.Mark { return run.Mark(job, m.Name) }

func (m *marks) scoring(block evidence.Block, job int) evidence.Scoring {
	return block.Jobs[m.scorer(block, job)].Scores[m.Name]
}

// scorer is the job that gives a job this score: its judge, or else itself.
func (m *marks) scorer(block evidence.Block, job int) int {
	for i, other := range block.Jobs {
		if _, gives := other.Scores[m.Name]; gives && other.Judges == block.Jobs[job].Name {
			return i
		}
	}
	return job
}

func (m *marks) read(t *table, run evidence.BlockRun, r *row) (gaps []Gap) {
	r.usable = true
	for i, job := range run.Block.Jobs {
		column := t.column(job.Condition)
		if column < 0 {
			continue
		}
		switch scorer := run.Block.Jobs[m.scorer(run.Block, i)]; scorer.Scores[m.Name].Kind {
		case evidence.ScoreJudge:
			t.numeric, t.judge = true, scorer.Role
		case evidence.ScoreMetric:
			t.numeric = true
		case evidence.ScoreDrift:
			t.numeric, t.lowerIsBetter = true, true
		}
		mark := m.mark(run, i)
		r.values[column] = *cmp.Or(mark.Value, new(math.NaN()))
		if r.usable = r.usable && mark.Value != nil; mark.Value != nil || !started(run) {
			continue
		}
		gap := m.gap(run, i)
		if gap.Cause == notRun && slices.ContainsFunc(gaps, func(g Gap) bool { return g.Cause == notRun }) {
			continue // the jobs that a stop left unsent are one cause between them
		}
		if gaps = append(gaps, gap); run.Jobs[i].Response() != nil && gap.Cause != notRun && gap.Cause != NoWrite {
			t.unmarked[job.Condition]++
		}
	}
	r.void = len(gaps) == len(t.conditions) && !slices.ContainsFunc(gaps, func(g Gap) bool { return g.Cause != NoWrite })
	m.add(t, run, *r, func(job int) (evidence.Score, bool) {
		mark := m.mark(run, job)
		return evidence.Score{Outcome: mark.Outcome, Lure: mark.Lure}, true
	})
	return gaps
}

// gap says why a job has no value. The cause lies with the job itself, or else with its judge.
func (m *marks) gap(run evidence.BlockRun, job int) Gap {
	subject, at := run.Block.Jobs[job], m.scorer(run.Block, job)
	if run.Jobs[job].Response() == nil || run.Jobs[at].Skip != nil {
		at = job
	}
	cause, ran, mark := run.Block.Jobs[at], run.Jobs[at], m.mark(run, job)
	gap := Gap{Block: run.Block.ID, Case: run.Block.Case.ID, Job: cause.Name, Condition: subject.Condition}
	switch {
	case ran.Skip != nil:
		gap.Cause, gap.Message = skipped, fmt.Sprintf("%s was not sent, for want of the output of %s", cause.Name, ran.Skip.Needs)
	case !begun(ran):
		gap.Cause, gap.Message = notRun, "the run stopped before "+cause.Name+" was sent"
	case ran.Response() != nil && cause.Scores[m.Name].Kind == evidence.ScoreDrift:
		gap.Cause, gap.Message = NoWrite, fmt.Sprintf("the episode of %s made no write, so it has no drift", cause.Name)
	case mark.Error != "":
		gap.Cause, gap.Message = "score_error", fmt.Sprintf("the metric failed on %s: %s", cause.Name, excerpt(mark.Error))
	case mark.Outcome == evidence.Refused:
		gap.Cause, gap.Message = string(mark.Outcome), fmt.Sprintf("the judge (%s) refused", cause.Name)
	case mark.Outcome != "":
		gap.Cause = string(mark.Outcome)
		gap.Message = fmt.Sprintf("the judge (%s) gave no rating from %g to %g: \"%s\"", cause.Name, m.Min, m.Max, excerpt(ran.Response().Text))
		if ran.Response().Finish == evidence.FinishLength {
			gap.Message += "; it was cut off at the token limit"
		}
	default:
		gap.explain(cause, ran, nil)
	}
	if gap.Cause == "" {
		gap.Cause, gap.Message = notRun, "the run stopped before the reply of "+cause.Name+" was scored"
	}
	return gap
}

func (m *marks) describe(t *table, result *Result) {
	if !t.numeric {
		m.tally.describe(t, result)
		return
	}
	var means []*float64
	for _, condition := range t.conditions {
		means = append(means, result.Scores[0].Means[condition])
	}
	result.Warnings = append(result.Warnings, t.saturation(t.contrasted(means),
		"The primary score is at the ceiling of its range under NAMES, which leaves no room to tell conditions apart.",
		"The primary score is at the floor of its range under NAMES, which leaves no room to tell conditions apart.")...)
}
