package drift

import (
	"fmt"
	"math"
	"strconv"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/page"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// PassK is the chance that k trials of a task all succeed, averaged over tasks.
type PassK struct {
	// Values starts at k = 1, and ends at the fewest trials that a task has left.
	Values []float64 `json:"values"`
	Tasks  int       `json:"tasks"`
	// The dialogues that were left out.
	InfrastructureErrors int `json:"infrastructure_errors"`
	NullRewards          int `json:"null_rewards"`
}

// passRates has pass^k and pass@k for each k of a PassK.
type passRates struct {
	Hat []passRate `json:"pass_hat"`
	At  []passRate `json:"pass_at"`
}

type passRate struct {
	K     int     `json:"k"`
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A tally counts the trials of one task.
type tally struct{ trials, successes int }

func newPassK(dialogues []Dialogue) (p PassK, rates passRates) {
	var cases [][]tally
	fewest := math.MaxInt
	for _, tasks := range casesOf(dialogues) {
		var tallies []tally
		for _, t := range tasks {
			if count := p.count(t); count.trials > 0 {
				tallies, fewest = append(tallies, count), min(fewest, count.trials)
			}
		}
		if p.Tasks += len(tallies); len(tallies) > 0 {
			cases = append(cases, tallies)
		}
	}
	for k := 1; p.Tasks > 0 && k <= fewest; k++ {
		rates.Hat, rates.At = append(rates.Hat, rateOver(cases, stats.PassHat, k)), append(rates.At, rateOver(cases, stats.PassAt, k))
		p.Values = append(p.Values, rates.Hat[k-1].Value)
	}
	return p, rates
}

// count tallies a task, and adds to p the dialogues that it leaves out.
func (p *PassK) count(t *task) (count tally) {
	for _, d := range t.trials {
		switch {
		case d.Termination == "infrastructure_error":
			p.InfrastructureErrors++
		case d.Reward == nil && d.Termination != results.OverflowEnding: // An overflow is the agent's failure.
			p.NullRewards++
		default:
			count.trials++
			count.successes += one(math.Abs(or(d.Reward, 0)-1) <= 1e-6)
		}
	}
	return count
}

func rateOver(cases [][]tally, of func(successes, trials, k int) float64, k int) passRate {
	means, sum := make([]float64, len(cases)), 0.0
	for i, tallies := range cases {
		for _, t := range tallies {
			means[i] += of(t.successes, t.trials, k) / float64(len(tallies))
		}
		sum += means[i]
	}
	low, high := stats.RateInterval(means, alpha)
	return passRate{k, sum / float64(len(cases)), low, high}
}

func (r *Result) passTable() page.Table {
	p := r.PassK
	leftOut := text.Count(p.InfrastructureErrors, "infrastructure error") + ", " + text.Count(p.NullRewards, "other null reward")
	if r.origin != nil {
		leftOut = text.Count(r.origin.leftOut(), "job") + " without a score, " + text.Count(p.NullRewards, "null reward")
	}
	t := page.Table{Title: "pass^k and pass@k", Notes: []string{fmt.Sprintf("Over %s, with 95%% intervals. Left out: %s.", text.Count(p.Tasks, "task"), leftOut)}}
	for i, hat := range r.passes.Hat {
		at := r.passes.At[i]
		t.Head = []string{"k", "pass^k: all succeed", "pass@k: any does"}
		t.Rows = append(t.Rows, []string{strconv.Itoa(hat.K), withInterval(hat.Value, hat.Low, hat.High), withInterval(at.Value, at.Low, at.High)})
	}
	return t
}
