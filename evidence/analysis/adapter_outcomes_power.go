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
	if opts.Pilot != nil && opts.Spread != 0 { // the pilot's cases are means of several answers
		return simulateNumbers(t, f, opts)
	}
	return simulateRates(t, f, opts)
}

func simulateRates(t *table, f *Forecast, opts PowerOptions) (sim simulation, err error) {
	contrasts := t.familySize()
	f.Baseline, f.LeastCases = *cmp.Or(opts.Baseline, new(max(0.9, opts.Effect))), casesToClaim(t.alpha, contrasts)
	other, change := f.Baseline-opts.Effect, "drop"
	if other < -tolerance {
		other, change = f.Baseline+opts.Effect, "rise"
	}
	switch {
	case contrasts == 0:
		return sim, errNoContrast
	case !(opts.Effect > 0 && opts.Effect <= 1):
		return sim, fmt.Errorf("an effect of %g is not a difference in accuracy; give its size, above 0 and at most 1, such as 0.2", opts.Effect)
	case !(f.Baseline >= 0 && f.Baseline <= 1):
		return sim, fmt.Errorf("a baseline of %g is not an accuracy; give a share from 0 to 1, such as 0.9", f.Baseline)
	case other > 1+tolerance:
		return sim, fmt.Errorf("an accuracy of %g can neither drop nor rise by %g; change the baseline or the effect", f.Baseline, opts.Effect)
	case opts.Spread != 0:
		return sim, errors.New("a spread applies only to a rating or a number; for right and wrong answers, give a discordance")
	}
	other = min(1, max(0, other))
	sim.goal = fmt.Sprintf("detecting a %s in accuracy from %.4g to %.4g", change, f.Baseline, other)
	step := 1.0
	if opts.Discordance == 0 {
		sim.differences, step = byDifficulty(f, opts, other), 1/float64(max(1, opts.BlocksPerCase))
	} else if sim.differences, err = byDiscordance(f, opts, other); err != nil {
		return sim, err
	} else if opts.Baseline == nil {
		sim.goal = fmt.Sprintf("detecting a difference of %g in accuracy", opts.Effect)
	}
	level, test := t.plannedTest()
	sim.detects, sim.rule = t.concludesHigher(level, step), test
	return sim, nil
}

// byDifficulty is a probit model in which difficulty is half the variance, scaled so that the means hold.
func byDifficulty(f *Forecast, opts PowerOptions, other float64) []float64 {
	blocks := float64(max(1, opts.BlocksPerCase))
	source := rand.NewPCG(opts.Seed, 1)
	share := func(rate, difficulty float64) float64 {
		p := distuv.UnitNormal.CDF(math.Sqrt2*distuv.UnitNormal.Quantile(rate) - difficulty)
		if p <= 0 || p >= 1 {
			return p
		}
		return distuv.Binomial{N: blocks, P: p, Src: source}.Rand() / blocks
	}
	differences := populate(func(difficulty float64) float64 {
		return share(max(f.Baseline, other), difficulty) - share(min(f.Baseline, other), difficulty)
	})
	f.Assumptions = []string{
		fmt.Sprintf("Accuracy is %.4g under one condition and %.4g under the other, on average over cases.", f.Baseline, other),
		"Cases vary strongly in difficulty, which is half of the variance and the same under both conditions.",
		fmt.Sprintf("Each case has %s, which are independent given its difficulty. Repeats at temperature 0 add less than that.", text.Count(int(blocks), "block")),
	}
	if blocks == 1 {
		f.Discordance = mean(mapped(differences, math.Abs))
		f.Assumptions[2] = fmt.Sprintf("Each case has one block, and the conditions then disagree on %s of the cases. The number needed grows with that share: give a discordance, or a pilot run.", percent(f.Discordance))
	}
	return differences
}

// byDiscordance is a population in which a given share of the cases is right under one condition only.
func byDiscordance(f *Forecast, opts PowerOptions, other float64) ([]float64, error) {
	f.Discordance = opts.Discordance
	gains, losses := (f.Discordance+opts.Effect)/2, (f.Discordance-opts.Effect)/2
	switch most := min(f.Baseline+other, 2-f.Baseline-other); {
	case !(f.Discordance > 0 && f.Discordance <= 1):
		return nil, fmt.Errorf("a discordance of %g is not a share of the cases; give one from the effect to 1, such as 0.3", f.Discordance)
	case losses < 0:
		return nil, fmt.Errorf("conditions that disagree on %g of the cases cannot differ by %g; raise the discordance, or lower the effect", f.Discordance, opts.Effect)
	case opts.Baseline == nil:
		f.Baseline = min(f.Baseline, 1-losses)
	case f.Discordance > most+tolerance:
		return nil, fmt.Errorf("accuracies of %.4g and %.4g can disagree on at most %.4g of the cases, not %.4g; leave out the baseline, which a discordance does not need", f.Baseline, other, most, f.Discordance)
	}
	f.Assumptions = []string{fmt.Sprintf("The conditions disagree on %.3g%% of the cases: the better one alone is right in %.3g%%, and the other alone in %.3g%%.", 100*f.Discordance, 100*gains, 100*losses)}
	if opts.BlocksPerCase > 1 && opts.Pilot == nil {
		f.Assumptions = append(f.Assumptions, fmt.Sprintf("A case's %d blocks agree, so they add nothing. A pilot run measures what they add.", opts.BlocksPerCase))
	}
	return populate(func(trait float64) float64 {
		switch rank := distuv.UnitNormal.CDF(trait); {
		case rank < losses:
			return -1
		case rank > 1-gains:
			return 1
		}
		return 0
	}), nil
}
