package blindab

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

func (c *comparison) design() harness.Design {
	protocol := c.Protocol
	protocol.MaxTokens = cmp.Or(protocol.MaxTokens, 4096)
	protocol.Timeout = cmp.Or(protocol.Timeout, harness.Duration(10*time.Minute))
	return harness.Design{
		Experiment: name,
		Version:    c.Version,
		Conditions: []string{baseline, candidate},
		Protocol:   protocol,
		Scores:     c.measures(),
		Analysis: harness.Analysis{
			Alpha:     c.Alpha,
			Contrasts: []harness.Contrast{{A: baseline, B: candidate}},
			Judging: &evidence.Judging{
				Baseline: baseline, Candidate: candidate,
				Rubric: c.Rubric, Rule: c.rule(), Margin: c.margin(), MaxExcluded: c.MaxExcluded,
			},
		},
		Templates: []harness.Template{
			{Name: baseline, Text: c.variants[0].prompt},
			{Name: candidate, Text: c.variants[1].prompt},
			{Name: "judge system", Text: c.judgeInstructions()},
			{Name: "judge user", Text: c.judgeTemplate()},
		},
	}
}

func (c *comparison) repeats() int { return max(c.Repeats, 1) }

// blocks finishes one round of all scenarios before the next, so that a run which stops early
// has covered as many as it could.
func (c *comparison) blocks(yield func(harness.Block, error) bool) {
	orders := c.drawOrders()
	for repeat := range c.repeats() {
		for _, s := range c.scenarios {
			block := c.block(s, orders[s.id]^alternating[repeat%4])
			if c.repeats() > 1 {
				block.ID = fmt.Sprintf("%s/%d", s.id, repeat+1)
			}
			if !yield(block, nil) {
				return
			}
		}
	}
}

// An order holds the two choices that a block makes. With neither, the baseline leads in both.
type order uint8

const (
	candidateGeneratedFirst order = 1 << iota
	candidateShownFirst
)

var (
	// Every prefix of alternating balances both choices. It stays so when all its entries are
	// flipped alike, which makes scenarios by repeats a Latin square.
	alternating = [4]order{0, candidateGeneratedFirst | candidateShownFirst, candidateShownFirst, candidateGeneratedFirst}
	// An even number of repeats balances both choices by itself, so the scenarios use crossing,
	// whose every prefix balances whether the two choices agree.
	crossing = [4]order{0, candidateGeneratedFirst, candidateShownFirst, candidateGeneratedFirst | candidateShownFirst}
)

// drawOrders deals the orders of the first round to the shuffled scenarios. It shuffles by
// SHA-256, because a frozen design must outlive any release's random generator.
func (c *comparison) drawOrders() map[string]order {
	draw := func(id string) [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%d/%s", c.Seed, id)) }
	type ticket struct {
		id     string
		number [sha256.Size]byte
	}
	tickets := make([]ticket, len(c.scenarios))
	for i, s := range c.scenarios {
		tickets[i] = ticket{s.id, draw(s.id)}
	}
	slices.SortFunc(tickets, func(a, b ticket) int { return slices.Compare(a.number[:], b.number[:]) })

	deck := alternating
	if c.repeats()%2 == 0 {
		deck = crossing
	}
	flip := order(draw("")[0] % 4) // so that an odd scenario out does not always favour the baseline
	orders := make(map[string]order, len(tickets))
	for i, t := range tickets {
		orders[t.id] = deck[i%4] ^ flip
	}
	return orders
}

func (c *comparison) block(s scenario, o order) harness.Block {
	var writers, judges []harness.Job
	for i, v := range c.variants {
		writers = append(writers, c.subjectJob(i, s))
		judges = append(judges, harness.Job{
			Name: "judge-" + v.condition + "-first", Role: evidence.RoleJudge,
			Messages: c.judgeMessages(s, v.condition, c.variants[1-i].condition),
			Params:   c.Judge,
			Score:    harness.Scoring{Kind: evidence.ScoreRubric},
		})
	}
	if o&candidateGeneratedFirst != 0 {
		slices.Reverse(writers)
	}
	if o&candidateShownFirst != 0 {
		slices.Reverse(judges)
	}
	if c.SingleOrder {
		judges = judges[:1]
	}
	return harness.Block{ID: s.id, Case: harness.Case{ID: s.id, Expected: s.truth}, Jobs: append(writers, judges...)}
}
