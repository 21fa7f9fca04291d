package prompts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// blocks asks every case once before it repeats any, so a run that stops early has the most cases.
func (s *study) blocks(yield func(harness.Block, error) bool) {
	pattern, orders := parseTemplate(s.score.Pattern), rotation{conditions: len(s.conditions)}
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
				block, err = s.block(c, round, pattern, orders.next())
			}
			if !yield(block, err) || err != nil {
				return
			}
		}
		orders.endRound()
	}
}

func (s *study) block(c input.Case, round int, pattern template, order []int) (harness.Block, error) {
	scoring, err := s.score.of(c, pattern)
	if err != nil {
		return harness.Block{}, fmt.Errorf("%s: %w", s.cases.title(c), err)
	}
	// A list of answers is spelled one way, whichever way the file had it.
	block := harness.Block{ID: c.ID, Case: harness.Case{ID: c.ID, Expected: cmp.Or(strings.Join(scoring.Accept, " | "), c.Expected)}}
	if s.repeats > 1 {
		block.ID += "#" + strconv.Itoa(round+1)
	}
	for _, name := range s.factors {
		block.Factors = append(block.Factors, harness.Factor{Name: name, Level: cmp.Or(c.Fields[name], "no")})
	}
	block.Jobs = make([]harness.Job, len(order))
	for place, i := range order {
		asked := s.conditions[i]
		block.Jobs[place] = harness.Job{Condition: asked.name, Role: asked.role, Params: asked.params, Messages: asked.render(c), Score: scoring}
	}
	return block, nil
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
