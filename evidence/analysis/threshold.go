package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/rules"
	"github.com/labspec/labspec/evidence/text"
)

// comparators lists the signs of a mean minus its bound that each comparator accepts.
var comparators = map[string][]int{">=": {0, 1}, ">": {1}, "<=": {-1, 0}, "<": {-1}}

// Meets answers whether a condition's mean is >=, >, <= or < bound, with no allowance for chance. The
// run cannot tell if the blocks that are left out could change the answer.
func (s *Score) Meets(condition, comparator string, bound float64) (Answer, error) {
	if err := s.check(condition); err != nil {
		return Answer{}, err
	}
	t, level := s.table, s.Means[condition]
	switch {
	case comparators[comparator] == nil:
		return Answer{}, fmt.Errorf("%q is not a comparator; use >=, >, <= or <", comparator)
	case !(bound >= t.scale.Low && bound <= t.scale.High):
		return Answer{}, fmt.Errorf("%g is outside the score's range of %g to %g", bound, t.scale.Low, t.scale.High)
	case level == nil:
		return Answer{Reason: fmt.Sprintf("no block has a value of %s under every condition", t.name)}, nil
	}
	holds := func(mean float64) bool {
		return slices.Contains(comparators[comparator], cmp.Compare(t.snap(mean-bound), 0))
	}
	figures := fmt.Sprintf("%s under %s is %.6g over %s", t.name, condition, *level, text.Count(s.Cases, "case"))
	if t.unfit != "" {
		return Answer{Reason: fmt.Sprintf("%s, but %s; see its report", figures, t.unfit)}, nil
	}
	if left := t.blocksLeftOut(); left > 0 {
		low, _ := t.extremeLevel(condition, t.scale.Low)
		high, _ := t.extremeLevel(condition, t.scale.High)
		figures += fmt.Sprintf("; with the %s left out, it could be from %.6g to %.6g", text.Count(left, "block"), low, high)
		if holds(low) != holds(*level) || holds(high) != holds(*level) {
			return Answer{Reason: figures}, nil
		}
	}
	return Answer{Shown: holds(*level), Refuted: !holds(*level), Reason: figures}, nil
}

// Passes answers whether each reply to a case under a condition is right, or for a score that is a
// number, at the better end of its range. The reason quotes the replies that settle it.
func (s *Score) Passes(condition, caseID string) (Answer, error) {
	if err := s.check(condition); err != nil {
		return Answer{}, err
	}
	t := s.table
	index, known := t.cases.index[caseID]
	if !known {
		return Answer{}, fmt.Errorf("the design has no case %q; it has %s", caseID, listed(t.cases.list))
	}
	var passed, failed, missing []string
	for run, err := range t.blocksOf(s.run, index) {
		if err != nil {
			return Answer{}, err
		}
		job := slices.IndexFunc(run.Block.Jobs, func(j evidence.Job) bool { return j.Condition == condition })
		switch mark := t.adapter.mark(run, job); {
		case mark.Value == nil:
			missing = append(missing, fmt.Sprintf("block %s has no value of %s (%s)", run.Block.ID, t.id, t.whyMissing(run.Block.ID, condition)))
		case t.snap(*mark.Value-t.best()) == 0:
			passed = append(passed, t.quote(run, job, mark))
		default:
			failed = append(failed, t.quote(run, job, mark))
		}
	}
	switch {
	case len(failed) > 0:
		return Answer{Refuted: true, Reason: listed(failed)}, nil
	case len(missing) > 0:
		return Answer{Reason: listed(missing)}, nil
	}
	return Answer{Shown: true, Reason: listed(passed)}, nil
}

// blocksOf yields a case's blocks, and reads no further than the last.
func (t *table) blocksOf(run *audit.Run, caseIndex int) iter.Seq2[evidence.BlockRun, error] {
	return func(yield func(evidence.BlockRun, error) bool) {
		last := 0
		for i, r := range t.rows {
			if r.caseIndex == caseIndex {
				last = i
			}
		}
		for block, err := range run.BlockRuns() {
			if wanted := err != nil || block.Block.Case.ID == t.cases.list[caseIndex]; wanted && !yield(block, err) || block.Index == last {
				return
			}
		}
	}
}

func (t *table) whyMissing(block, condition string) string {
	var reasons []string
	for _, gap := range t.gaps {
		if gap.Block == block && cmp.Or(gap.Condition, condition) == condition {
			reasons = append(reasons, gap.Message)
		}
	}
	return cmp.Or(strings.Join(reasons, "; "), "it was not scored")
}

func (t *table) quote(run evidence.BlockRun, job int, mark evidence.Mark) string {
	verdict := "is " + string(mark.Outcome)
	if t.numeric {
		verdict = fmt.Sprintf("scores %.6g of %g", *mark.Value, t.scale.High)
	}
	if t.lowerIsBetter {
		verdict += ", where lower is better"
	}
	words := fmt.Sprintf("in block %s %s %s", run.Block.ID, whatWasScored(run, job, t.adapter.scoring(run.Block, job)), verdict)
	if expected := t.expected(run.Block, job); expected != "" {
		words += fmt.Sprintf(" (expected %q)", bothEnds(expected))
	}
	if mark.Note != "" {
		words += fmt.Sprintf(", with the note %q", bothEnds(mark.Note))
	}
	return words
}

func whatWasScored(run evidence.BlockRun, job int, s evidence.Scoring) string {
	ran := run.Jobs[job]
	if run.Block.Jobs[job].Episode == nil {
		return fmt.Sprintf("the reply %q", bothEnds(ran.Response().Text))
	}
	with := fmt.Sprintf("the answer %q", bothEnds(ran.Done.Text))
	if s.State {
		with = fmt.Sprintf("the state %q", bothEnds(ran.Done.State))
	} else if s.Kind == evidence.ScoreToolCalls || s.Kind == evidence.ScoreDrift {
		var writes []string
		for _, try := range ran.Attempts {
			if responded(try) && try.Purpose == "" && try.Role == "" {
				for _, call := range rules.Writes(try.Result.Reply, run.Block.Jobs[job].Episode.Tools) {
					writes = append(writes, call.Name+call.Arguments)
				}
			}
		}
		with = "the writes [" + bothEnds(strings.Join(writes, ", ")) + "]"
	}
	return fmt.Sprintf("the episode, which ended as %s with %s,", ran.Done.Ending, with)
}

// bothEnds shortens a long text in the middle, since an answer tends to come last.
func bothEnds(s string) string {
	const kept = 300
	if runes := []rune(s); len(runes) > 2*kept {
		return string(runes[:kept]) + " ... " + string(runes[len(runes)-kept:])
	}
	return s
}
