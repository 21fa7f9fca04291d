package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence/text"
)

func (*outcomes) simulate(t *table, f *Forecast, opts PowerOptions) (simulation, error) {
	return simulateRates(t, f, opts)
}

func simulateRates(t *table, f *Forecast, opts PowerOptions) (simulation, error) {
	contrasts := t.familySize()
	f.Baseline, f.LeastCases = *cmp.Or(opts.Baseline, new(max(0.9, opts.Effect))), casesToClaim(t.alpha, contrasts)
	other, change := f.Baseline-opts.Effect, "drop"
	if other < -tolerance {
		other, change = f.Baseline+opts.Effect, "rise"
	}
	switch {
	case contrasts == 0:
		return simulation{}, errNoContrast
	case !(opts.Effect > 0 && opts.Effect <= 1):
		return simulation{}, fmt.Errorf("an effect of %g is not a difference in accuracy; give its size, above 0 and at most 1, such as 0.2", opts.Effect)
	case !(f.Baseline >= 0 && f.Baseline <= 1):
		return simulation{}, fmt.Errorf("a baseline of %g is not an accuracy; give a share from 0 to 1, such as 0.9", f.Baseline)
	case other > 1+tolerance:
		return simulation{}, fmt.Errorf("an accuracy of %g can neither drop nor rise by %g; change the baseline or the effect", f.Baseline, opts.Effect)
	case opts.Spread != 0:
		return simulation{}, errors.New("a spread applies only to a judged design; leave it out")
	}
	other = min(1, max(0, other))
	blocks := float64(max(1, opts.BlocksPerCase))
	source := rand.NewPCG(opts.Seed, 1)
	// A probit model in which difficulty is half the variance, scaled so that the means hold.
	share := func(rate, difficulty float64) float64 {
		p := distuv.UnitNormal.CDF(math.Sqrt2*distuv.UnitNormal.Quantile(rate) - difficulty)
		if p <= 0 || p >= 1 {
			return p
		}
		return distuv.Binomial{N: blocks, P: p, Src: source}.Rand() / blocks
	}
	level, test := t.plannedTest()
	sim := simulation{
		differences: populate(func(difficulty float64) float64 {
			return share(max(f.Baseline, other), difficulty) - share(min(f.Baseline, other), difficulty)
		}),
		detects: t.concludesHigher(level, 1/blocks),
		goal:    fmt.Sprintf("detecting a %s in accuracy from %.4g to %.4g", change, f.Baseline, other),
	}
	f.Assumptions = []string{
		fmt.Sprintf("Accuracy is %.4g under one condition and %.4g under the other, on average over cases.", f.Baseline, other),
		"Cases vary strongly in difficulty, which is half of the variance and the same under both conditions.",
		fmt.Sprintf("Each case has %s, which are independent given its difficulty. Repeats at temperature 0 add less than that.", text.Count(int(blocks), "block")),
		test,
	}
	if blocks == 1 {
		f.Assumptions[2] = "Each case has one block."
	}
	return sim, nil
}
