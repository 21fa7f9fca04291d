package analysis

import (
	"fmt"
)

// simulate has only the design, which does not say how a score is made. One from 0 to 1 is taken to be
// right or wrong, which varies most, unless a spread is given.
func (m *marks) simulate(t *table, f *Forecast, opts PowerOptions) (sim simulation, err error) {
	if t.numeric || opts.Spread != 0 {
		sim, err = simulateNumbers(t, f, opts)
	} else {
		sim, err = simulateRates(t, f, opts)
		if opts.Discordance == 0 {
			f.Assumptions = append(f.Assumptions, "The score is right or wrong. For one that takes values between 0 and 1, give a spread.")
		}
	}
	f.Assumptions = append([]string{fmt.Sprintf("The forecast is for the primary score, %s.", m.Name)}, f.Assumptions...)
	return sim, err
}

func simulateNumbers(t *table, f *Forecast, opts PowerOptions) (simulation, error) {
	if t.familySize() == 0 {
		return simulation{}, errNoContrast
	}
	if !(opts.Effect > 0 && opts.Effect <= t.span()) {
		return simulation{}, fmt.Errorf("an effect of %g is not a difference in %s, which runs from %g to %g; give its size, above 0 and at most %g", opts.Effect, t.id, t.scale.Low, t.scale.High, t.span())
	}
	differences, spread, err := t.normalGains(f, opts)
	if err != nil {
		return simulation{}, err
	}
	level, test := t.plannedTest()
	f.LeastCases = casesToClaim(t.alpha, t.familySize())
	f.Assumptions = []string{
		fmt.Sprintf("The mean is %.4g under one condition and %.4g under the other, on a scale of %g to %g.", f.Baseline, f.Baseline+opts.Effect, t.scale.Low, t.scale.High),
		fmt.Sprintf("A case's difference, after averaging its blocks, is normal with a standard deviation of %.4g, and never a tie.", spread),
	}
	return simulation{differences: differences, detects: t.concludesHigher(level, 0), rule: test, goal: fmt.Sprintf("detecting a difference of %g in %s", opts.Effect, t.id)}, nil
}
