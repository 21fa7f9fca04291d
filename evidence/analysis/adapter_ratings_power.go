package analysis

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
)

func (r *ratings) simulate(t *table, f *Forecast, opts PowerOptions) (simulation, error) {
	span := t.span()
	if !(opts.Effect >= 0 && opts.Effect <= span) || opts.Effect == 0 && r.Rule != evidence.RuleNonInferiority {
		return simulation{}, fmt.Errorf("an effect of %g is not a gain on a scale of %g to %g; give it in rubric points, above 0 and at most %g", opts.Effect, t.scale.Low, t.scale.High, span)
	}
	differences, spread, err := t.normalGains(f, opts)
	if err != nil {
		return simulation{}, err
	}
	f.LeastCases = casesToClaim(t.alpha, 1)
	sim := simulation{
		differences: differences,
		goal:        fmt.Sprintf("adopting a candidate that is better by %g points", opts.Effect),
	}
	rule := fmt.Sprintf("The rule is %s at the two-sided %g level.", r.Rule, t.alpha)
	switch {
	case r.screens():
		f.LeastCases, rule = leastScreened, "The rule is screen, a heuristic whose chance can fall as scenarios are added."
		sim.tooFew = fmt.Sprintf("The screen rule gives no verdict below %d scenarios.", leastScreened)
		sim.never = "No number of cases would reach 80% under the screen rule, which wants 80% of the wins and means within 90% of each other; use rule: better."
		sim.detects = func(sample []float64) bool {
			wins, losses := winsAndLosses(sample)
			return screenLean(wins, losses, len(sample), mean(sample)) == Adopt && closeEnough(weakerOverStronger(f.Baseline, f.Baseline+mean(sample), t.scale))
		}
	case r.Rule == evidence.RuleNonInferiority:
		rule += fmt.Sprintf(" Its margin is %g.", r.Margin)
		sim.detects = func(sample []float64) bool {
			low, _ := stats.PairedInterval(sample, span, t.drawnAt())
			return low > -r.Margin
		}
	case r.Rule == evidence.RuleBetter:
		rule += " It needs the sign-flip test, and a typical interval that leaves out 0."
		sim.detects = func(sample []float64) bool {
			low, _ := stats.TypicalInterval(sample, span, t.drawnAt())
			return low > 0 && quickSignFlip(sample, 0) <= t.alpha
		}
	default:
		rule += " It rests on the sign-flip test alone, which rare large losses can mislead; rule: better needs the interval too."
		sim.detects = func(sample []float64) bool { return mean(sample) > 0 && quickSignFlip(sample, 0) <= t.alpha }
	}
	f.Assumptions = []string{
		fmt.Sprintf("The baseline scores %.4g and the candidate %.4g on average, on a scale of %g to %g.", f.Baseline, f.Baseline+opts.Effect, t.scale.Low, t.scale.High),
		fmt.Sprintf("A scenario's difference, after averaging orders and repeats, is normal with a standard deviation of %.4g, and never a tie.", spread),
	}
	sim.rule = rule
	return sim, nil
}
