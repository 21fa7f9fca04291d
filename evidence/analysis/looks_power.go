package analysis

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/sequential"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// A sequence simulates a design with looks. Its first contrast draws from differences, and the others from the
// same with their signs at random, so that they vary as much and have no effect.
type sequence struct {
	*table
	differences []float64
	lookCount   int
}

// An ending is what simulated runs came to, on average.
type ending struct{ found, cases float64 }

func (s sequence) simulate(cases int, seed uint64, withEffect bool) (e ending) {
	looks := make([]evidence.Look, s.lookCount)
	at, bounds := stats.Looks(cases, s.lookCount, s.alpha/float64(len(s.planned)))
	for k := range looks {
		looks[k] = evidence.Look{Cases: at[k], Bound: bounds[k]}
	}
	random, samples, runs := rand.New(rand.NewPCG(seed, 2)), make([][]float64, len(s.planned)), simulatedRuns(cases)
	for range runs {
		for k, look := range looks {
			shown, settled := make([]int, len(samples)), true
			for c := range samples {
				if k == 0 {
					samples[c] = samples[c][:0]
				}
				for len(samples[c]) < look.Cases {
					d := s.differences[random.IntN(len(s.differences))]
					if (c > 0 || !withEffect) && random.IntN(2) == 0 {
						d = -d
					}
					samples[c] = append(samples[c], d)
				}
				low, high := stats.PairedInterval(samples[c], s.span(), sequential.LookLevel(look.Bound))
				shown[c] = sideOf(0, low, high, look.Cases)
				settled = settled && (shown[c] != 0 || sequential.Futile(samples[c], s.span(), cases-look.Cases, bounds[len(bounds)-1]))
			}
			if settled || k == len(looks)-1 {
				e.found, e.cases = e.found+float64(max(shown[0], 0)), e.cases+float64(look.Cases)
				break
			}
		}
	}
	return ending{e.found / float64(runs), e.cases / float64(runs)}
}

// expect says how many cases a run is likely to take, and what they cost.
func (f *Forecast) expect(s sequence, opts PowerOptions) {
	cost := func(cases int) string {
		if opts.CostPerCase == 0 {
			return ""
		}
		return fmt.Sprintf(" (about %s)", text.Dollars(float64(cases)*opts.CostPerCase))
	}
	f.ExpectedCases, f.CasesIfEqual = f.Cases, f.Cases
	switch {
	case s.lookCount > 0 && f.Cases >= f.LeastCases:
		f.ExpectedCases = int(math.Round(s.simulate(f.Cases, opts.Seed, true).cases))
		f.CasesIfEqual = int(math.Round(s.simulate(f.Cases, opts.Seed, false).cases))
		f.Conclusion += fmt.Sprintf(" With %d looks, a run takes %s%s on average, or %s%s if there is no effect, and at most %s%s.", s.lookCount,
			text.Count(f.ExpectedCases, "case"), cost(f.ExpectedCases), text.Thousands(f.CasesIfEqual), cost(f.CasesIfEqual), text.Thousands(f.Cases), cost(f.Cases))
	case opts.CostPerCase > 0:
		f.Conclusion += fmt.Sprintf(" A run takes all %s%s.", text.Count(f.Cases, "case"), cost(f.Cases))
	}
	if opts.CostPerCase > 0 {
		f.ExpectedCost = new(float64(f.ExpectedCases) * opts.CostPerCase)
		f.Assumptions = append(f.Assumptions, cmp.Or(opts.CostFrom, "A case costs "+text.Dollars(opts.CostPerCase)+"."))
	}
}

// ruleInWords replaces the assumption about the test.
func (s sequence) ruleInWords() string {
	words := fmt.Sprintf("At one of %d looks, the interval that allows for all of them must leave out 0.", s.lookCount)
	if len(s.planned) > 1 {
		words += fmt.Sprintf(" One of the %d planned contrasts has the effect, and the run goes on until the others are settled too.", len(s.planned))
	}
	return words
}
