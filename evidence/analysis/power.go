package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

const (
	wantedPower = 0.8
	// population is the number of simulated cases from which each simulated run draws.
	population = 200_000
	// exactUpTo is the most non-zero differences for which a simulated run takes the exact test.
	exactUpTo = 16
)

// PowerOptions describe a design's size and the truth to simulate.
type PowerOptions struct {
	// Cases is the number of independent cases.
	Cases int
	// BlocksPerCase counts a case's repeats and factor levels. The default is 1.
	BlocksPerCase int
	// Effect is the true difference: in accuracy, or in rubric points for a judged design. It may be
	// 0 only under the non-inferiority rule.
	Effect float64
	// Baseline is the true accuracy of the first condition, by default 0.9 or the effect if that is
	// more. In a judged design it is the baseline's mean score, by default 70% of the way up the
	// scale, or as high as leaves room for the effect.
	Baseline *float64
	// Spread is, in a judged design, the standard deviation of a scenario's difference. The
	// default is 15% of the scale.
	Spread float64
	Seed   uint64
}

// A Forecast is the result of [Power]. Its JSON form is that of labspec power --json.
type Forecast struct {
	Experiment string  `json:"experiment"`
	Cases      int     `json:"cases"`
	Effect     float64 `json:"effect"`
	Baseline   float64 `json:"baseline"`
	Alpha      float64 `json:"alpha"`
	// Power is the chance that the report concludes the effect, or gives the verdict adopt.
	Power float64 `json:"power"`
	// LeastCases is the number below which that is impossible.
	LeastCases int `json:"least_cases"`
	// CasesNeeded is about how many cases give a power of 80%. It is nil if 20,000 do not.
	CasesNeeded *int     `json:"cases_needed"`
	Conclusion  string   `json:"conclusion"`
	Assumptions []string `json:"assumptions"`
}

// A simulation is a population of cases, each a difference, and the decision made on a sample.
type simulation struct {
	differences []float64
	detects     func(sample []float64) bool
	// goal completes "the chance of ...".
	goal string
}

// Power simulates runs of a design, and decides each as the report would.
func Power(design evidence.Design, opts PowerOptions) (*Forecast, error) {
	if opts.Cases < 1 || opts.Cases > 50*mostCases {
		return nil, fmt.Errorf("%d cases cannot be simulated; give from 1 to %d", opts.Cases, 50*mostCases)
	}
	t := newTable(design, "")
	f := &Forecast{Experiment: design.Experiment, Cases: opts.Cases, Effect: opts.Effect, Alpha: t.alpha}
	build := f.accuracy
	if design.Analysis.Judging != nil {
		build = f.judged
	}
	sim, err := build(design, t, opts)
	if err != nil {
		return nil, err
	}
	chance := func(cases int) float64 {
		if cases < f.LeastCases {
			return 0
		}
		return sim.chance(cases, opts.Seed)
	}
	f.Power = chance(f.Cases)
	if needed := firstTrue(f.LeastCases, func(cases int) bool { return chance(cases) >= wantedPower }); needed > 0 {
		f.CasesNeeded = &needed
	}
	f.Assumptions = append(f.Assumptions, fmt.Sprintf("Every block completes. The chance is over %d simulated runs, from seed %d.", simulatedRuns(f.Cases), opts.Seed))
	f.conclude(sim.goal, design.Analysis.Judging)
	return f, nil
}

func (f *Forecast) conclude(goal string, judging *evidence.Judging) {
	screens := judging != nil && (&ratings{Judging: *judging}).screens()
	switch {
	case f.Cases >= f.LeastCases:
	case screens:
		f.Conclusion = fmt.Sprintf("The screen rule gives no verdict below %d scenarios. ", f.LeastCases)
	case stats.SignTest(f.Cases, 0) > f.Alpha:
		f.Conclusion = fmt.Sprintf("This design cannot reach p < %g, whatever the effect: the smallest p from %s is %.3g, and a claim takes at least %d cases. ",
			f.Alpha, text.Count(f.Cases, "case"), stats.SignTest(f.Cases, 0), f.LeastCases)
	default:
		f.Conclusion = fmt.Sprintf("This design cannot reach a conclusion at the %g level, whatever the effect: with its contrasts, that takes at least %d cases. ", f.Alpha, f.LeastCases)
	}
	f.Conclusion += fmt.Sprintf("With %s, the chance of %s is %s. ", text.Count(f.Cases, "case"), goal, percent(f.Power))
	switch {
	case f.CasesNeeded != nil:
		f.Conclusion += fmt.Sprintf("About %d cases would reach 80%%.", *f.CasesNeeded)
	case screens:
		f.Conclusion += "No number of cases would reach 80% under the screen rule, which wants 80% of the wins and means within 90% of each other; use the superiority rule."
	default:
		f.Conclusion += fmt.Sprintf("Not even %d cases would reach 80%%.", mostCases)
	}
}

// simulatedRuns keeps the work of one estimate bounded.
func simulatedRuns(cases int) int { return min(2000, max(200, 2_000_000/cases)) }

func (s simulation) chance(cases int, seed uint64) float64 {
	random, sample, found := rand.New(rand.NewPCG(seed, 2)), make([]float64, cases), 0
	for range simulatedRuns(cases) {
		for i := range sample {
			sample[i] = s.differences[random.IntN(len(s.differences))]
		}
		if s.detects(sample) {
			found++
		}
	}
	return float64(found) / float64(simulatedRuns(cases))
}

func (f *Forecast) accuracy(design evidence.Design, t *table, opts PowerOptions) (simulation, error) {
	contrasts := len(design.Analysis.Contrasts)
	f.Baseline, f.LeastCases = *cmp.Or(opts.Baseline, new(max(0.9, opts.Effect))), casesToClaim(t.alpha, contrasts)
	other, change := f.Baseline-opts.Effect, "drop"
	if other < -tolerance {
		other, change = f.Baseline+opts.Effect, "rise"
	}
	switch {
	case contrasts == 0:
		return simulation{}, errors.New("the design plans no contrast, so there is nothing to detect; give it two conditions and a contrast between them")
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
	sim := simulation{differences: make([]float64, population), goal: fmt.Sprintf("detecting a %s in accuracy from %.4g to %.4g", change, f.Baseline, other)}
	for i := range sim.differences {
		difficulty := distuv.UnitNormal.Quantile((float64(i) + 0.5) / population)
		sim.differences[i] = share(max(f.Baseline, other), difficulty) - share(min(f.Baseline, other), difficulty)
	}
	level := t.alpha / float64(contrasts)
	sim.detects = func(sample []float64) bool {
		low, _ := stats.PairedInterval(sample, 1, t.alpha)
		return low > 0 && quickSignFlip(sample, 1/blocks) <= level
	}
	test := fmt.Sprintf("The two-sided sign-flip test must reach %g, and the interval must leave out 0.", t.alpha)
	if contrasts > 1 {
		test = fmt.Sprintf("One of the %d planned contrasts has the effect, so under Holm's adjustment its two-sided sign-flip test must reach %.3g, and its interval must leave out 0.", contrasts, level)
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

func (f *Forecast) judged(design evidence.Design, t *table, opts PowerOptions) (simulation, error) {
	r := &ratings{Judging: *design.Analysis.Judging}
	span := t.span()
	spread := cmp.Or(opts.Spread, 0.15*span)
	f.Baseline, f.LeastCases = *cmp.Or(opts.Baseline, new(min(t.scale.Low+0.7*span, t.scale.High-opts.Effect))), casesToClaim(t.alpha, 1)
	switch {
	case !(opts.Effect >= 0 && opts.Effect <= span), opts.Effect == 0 && r.Rule != evidence.RuleNonInferiority:
		return simulation{}, fmt.Errorf("an effect of %g is not a gain on a scale of %g to %g; give it in rubric points, above 0 and at most %g", opts.Effect, t.scale.Low, t.scale.High, span)
	case !(f.Baseline >= t.scale.Low-tolerance && f.Baseline+opts.Effect <= t.scale.High+tolerance):
		return simulation{}, fmt.Errorf("a baseline of %g and a gain of %g do not fit a scale of %g to %g; change one of them", f.Baseline, opts.Effect, t.scale.Low, t.scale.High)
	case !(spread > 0 && spread <= span):
		return simulation{}, fmt.Errorf("a spread of %g does not fit the scale; give a standard deviation in rubric points, above 0 and at most %g", spread, span)
	}
	sim := simulation{differences: make([]float64, population), goal: fmt.Sprintf("adopting a candidate that is better by %g points", opts.Effect)}
	for i := range sim.differences {
		sim.differences[i] = min(span, max(-span, opts.Effect+spread*distuv.UnitNormal.Quantile((float64(i)+0.5)/population)))
	}
	rule := fmt.Sprintf("The rule is %s at the two-sided %g level.", r.Rule, t.alpha)
	switch {
	case r.screens():
		f.LeastCases, rule = leastScreened, "The rule is screen, a heuristic whose chance can fall as scenarios are added."
		sim.detects = func(sample []float64) bool {
			wins, losses := winsAndLosses(sample)
			return screenLean(wins, losses, len(sample), mean(sample)) == Adopt && closeEnough(weakerOverStronger(f.Baseline, f.Baseline+mean(sample), t.scale))
		}
	case r.Rule == evidence.RuleNonInferiority:
		rule += fmt.Sprintf(" Its margin is %g.", r.Margin)
		sim.detects = func(sample []float64) bool {
			low, _ := stats.PairedInterval(sample, span, t.alpha)
			return low > -r.Margin
		}
	default:
		sim.detects = func(sample []float64) bool { return mean(sample) > 0 && quickSignFlip(sample, 0) <= t.alpha }
	}
	f.Assumptions = []string{
		fmt.Sprintf("The baseline scores %.4g and the candidate %.4g on average, on a scale of %g to %g.", f.Baseline, f.Baseline+opts.Effect, t.scale.Low, t.scale.High),
		fmt.Sprintf("A scenario's difference, after averaging orders and repeats, is normal with a standard deviation of %.4g, and never a tie.", spread),
		rule,
	}
	return sim, nil
}

// quickSignFlip stands in for the test where thousands are needed. Past exactUpTo it is the normal
// approximation, corrected for differences that are multiples of step.
func quickSignFlip(differences []float64, step float64) float64 {
	var sum, squares float64
	for _, d := range differences {
		sum, squares = sum+d, squares+d*d
	}
	if wins, losses := winsAndLosses(differences); wins+losses <= exactUpTo {
		return stats.SignFlip(differences, 0)
	}
	return 2 * distuv.UnitNormal.Survival((math.Abs(sum)-step)/math.Sqrt(squares))
}
