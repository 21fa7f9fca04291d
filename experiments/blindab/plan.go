package blindab

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/builder"
	"github.com/labspec/labspec/harness"
)

func (c *comparison) design() harness.Design {
	judging := &evidence.Judging{
		Baseline: baseline, Candidate: candidate, Rubric: c.Rubric, Rule: c.Rule, MaxExcluded: *c.MaxExcluded,
	}
	if c.Margin != nil {
		judging.Margin = *c.Margin
	}
	var measures []harness.Measure
	for _, name := range slices.Sorted(maps.Keys(c.Scores)) {
		measures = append(measures, harness.Measure{Name: name, Min: c.Scores[name].Min, Max: c.Scores[name].Max})
	}
	return harness.Design{
		Experiment:  name,
		Version:     c.Version,
		Conditions:  []string{baseline, candidate},
		Protocol:    c.Protocol,
		Scores:      measures,
		Confinement: harness.Confinement{PassEnv: c.PassEnv, Sandbox: c.Sandbox, Unmetered: c.Unmetered},
		Analysis: harness.Analysis{
			Alpha:     c.Alpha,
			Contrasts: []harness.Contrast{{A: baseline, B: candidate}},
			Judging:   judging,
		},
		Templates: []harness.Template{
			{Name: baseline, Text: c.variants[0].prompt},
			{Name: candidate, Text: c.variants[1].prompt},
			{Name: "judge system", Text: c.judge.Instructions()},
			{Name: "judge user", Text: c.judge.Template()},
		},
	}
}

// blocks finishes one round of all scenarios before the next, so that a run which stops early
// has covered as many as it could.
func (c *comparison) blocks(yield func(harness.Block, error) bool) {
	orders := c.drawOrders()
	for repeat := range c.Repeats {
		for _, s := range c.scenarios {
			block := c.block(s, orders[s.id]^alternating[repeat%4])
			if c.Repeats > 1 {
				block.ID = fmt.Sprintf("%s/%d", s.id, repeat+1)
			}
			if !yield(block, nil) {
				return
			}
		}
	}
}

func (c *comparison) block(s scenario, o order) harness.Block {
	writers := []harness.Job{c.subjectJob(s, 0), c.subjectJob(s, 1)}
	judges := []harness.Job{c.judgeJob(s, 0), c.judgeJob(s, 1)}
	if o&candidateGeneratedFirst != 0 {
		slices.Reverse(writers)
	}
	if o&candidateShownFirst != 0 {
		slices.Reverse(judges)
	}
	if c.SingleOrder {
		judges = judges[:1]
	}
	block := harness.Block{
		ID:     s.id,
		Case:   harness.Case{ID: s.id, Expected: s.truth},
		Jobs:   append(writers, judges...),
		Fields: map[string]string{"scenario": s.text, "truth": s.truth},
	}
	builder.AddFixture(&block)
	return block
}

// judgeJob shows the output of the variant first as X, and the other as Y.
func (c *comparison) judgeJob(s scenario, first int) harness.Job {
	x, y := c.variants[first].condition, c.variants[1-first].condition
	return harness.Job{
		Name: judgeName(x), Role: evidence.RoleJudge, Params: c.Judge, Schema: c.replySchema,
		Messages: c.judge.Messages(builder.PairMaterial(s.text, s.truth), x, y),
		Score:    harness.Scoring{Kind: evidence.ScoreRubric},
	}
}

func judgeName(first string) string { return "judge-" + first + "-first" }

// An order holds the two choices that a block makes. With neither, the baseline leads in both.
type order uint8

const (
	candidateGeneratedFirst order = 1 << iota
	candidateShownFirst
	candidateFirstInBoth = candidateGeneratedFirst | candidateShownFirst
)

var (
	// Every prefix of alternating balances both choices. It stays so when all its entries are
	// flipped alike, which makes scenarios by repeats a Latin square.
	alternating = [4]order{0, candidateFirstInBoth, candidateShownFirst, candidateGeneratedFirst}
	// An even number of repeats balances both choices by itself, so the scenarios use crossing,
	// whose every prefix balances whether the two choices agree.
	crossing = [4]order{0, candidateGeneratedFirst, candidateShownFirst, candidateFirstInBoth}
)

// drawOrders deals the orders of the first round to the shuffled scenarios. It shuffles by
// SHA-256, because a frozen design must outlive any release's random generator.
func (c *comparison) drawOrders() map[string]order {
	draw := func(id string) []byte {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s", c.Seed, id))
		return sum[:]
	}
	shuffled := slices.Clone(c.scenarios)
	slices.SortFunc(shuffled, func(a, b scenario) int { return slices.Compare(draw(a.id), draw(b.id)) })

	deck := alternating
	if c.Repeats%2 == 0 {
		deck = crossing
	}
	flip := order(draw("")[0] % 4) // so that an odd scenario out does not always favour the baseline
	orders := make(map[string]order, len(shuffled))
	for i, s := range shuffled {
		orders[s.id] = deck[i%4] ^ flip
	}
	return orders
}
