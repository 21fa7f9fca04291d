package prompts

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// blocks asks every case once before it repeats any, so a run that stops early has the most cases.
func (s *study) blocks(yield func(harness.Block, error) bool) {
	orders := rotation{conditions: len(s.conditions)}
	review, err := s.reviews.get(s)
	if err != nil {
		yield(harness.Block{}, err)
		return
	}
	for round := range s.repeats {
		number := 0
		for c, err := range s.cases.all() {
			// The invariant that knows the file and the line reports a duplicate, and the harness need not.
			if number++; review.duplicates[number] {
				c.ID += fmt.Sprintf(" (again, as case %d)", number)
			}
			var block harness.Block
			if err == nil {
				if block, err = s.block(c, round, orders.next()); err != nil {
					err = fmt.Errorf("%s: %w", s.cases.title(c), err)
				}
			}
			if !yield(block, err) || err != nil {
				return
			}
		}
		orders.endRound()
	}
}

func (s *study) block(c input.Case, round int, order []int) (harness.Block, error) {
	block := harness.Block{ID: c.ID, Case: harness.Case{ID: c.ID, Expected: s.expected(c)}}
	if s.repeats > 1 {
		block.ID += "#" + strconv.Itoa(round+1)
	}
	for _, name := range s.factors {
		block.Factors = append(block.Factors, harness.Factor{Name: name, Level: cmp.Or(valueOf(c, name), "no")})
	}
	jobs, err := s.jobs(c, order)
	if err != nil {
		return block, err
	}
	block.Jobs = jobs
	for _, scorer := range s.scorers {
		if scorer.Kind != evidence.ScoreJudge {
			continue
		}
		judges, err := scorer.judgeJobs(c, s.askedFields(c), jobs)
		if err != nil {
			return block, scorer.blame(err)
		}
		block.Jobs = append(block.Jobs, judges...)
	}
	return block, nil
}

// jobs returns the conditions' jobs, in the given order.
func (s *study) jobs(c input.Case, order []int) ([]harness.Job, error) {
	var scored harness.Job
	for _, scorer := range s.scorers {
		if scorer.Kind == evidence.ScoreJudge {
			continue
		}
		switch scoring, err := scorer.of(c); {
		case err != nil:
			return nil, scorer.blame(err)
		case scorer.named:
			scoring.State = scorer.State
			scored.Scores = with(scored.Scores, scorer.name, scoring)
		default:
			scored.Score = scoring
		}
	}
	jobs := make([]harness.Job, len(order))
	for place, i := range order {
		asked := s.conditions[i]
		messages, err := asked.render(c)
		jobs[place] = harness.Job{Condition: asked.name, Role: asked.role, Params: asked.params, Schema: asked.schema, Messages: messages, Score: scored.Score, Scores: maps.Clone(scored.Scores)}
		if err == nil && s.episodes != nil {
			err = s.episodes.Complete(c, asked.index, &jobs[place])
		}
		if err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// expected is the answer that reports show for a case: that of its first score to have one. A list is
// spelled one way, whichever way the file had it.
func (s *study) expected(c input.Case) string {
	for _, scorer := range s.scorers {
		if answers, err := scorer.answers(c); err == nil && len(answers) > 0 {
			for i, answer := range answers {
				answers[i] = scorer.extracted(answer)
			}
			return strings.Join(answers, " | ")
		}
	}
	return c.Expected
}

// askedFields lists the fields that any condition takes from a case.
func (s *study) askedFields(c input.Case) (fields []string) {
	for _, asked := range s.conditions {
		fields = append(fields, asked.fields(c)...)
	}
	return fieldNames(fields)
}

// A rotation deals out the rows of a Williams square. Each run of as many blocks as conditions
// puts every condition in every place once, and each condition follows every other equally often.
type rotation struct {
	conditions, dealt, shift int
}

func (r *rotation) next() []int {
	n := r.conditions
	order := make([]int, n)
	for place := range n {
		step := (place + 1) / 2 // the first row is 0, 1, n-1, 2, n-2 and so on
		if place%2 == 0 {
			step = n - step
		}
		// An odd number of conditions needs the mirrored square too.
		if n%2 == 1 && r.dealt/n%2 == 1 {
			step = n - step
		}
		order[place] = (step + r.dealt + r.shift) % n
	}
	r.dealt++
	return order
}

// endRound keeps the repeats of a case from meeting the same order again. It shifts only between
// whole squares, which leaves the balance as it is.
func (r *rotation) endRound() {
	if r.dealt%r.conditions == 0 {
		r.shift++
	}
}
