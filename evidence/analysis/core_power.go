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

var errNoContrast = errors.New("the design plans no contrast, so there is nothing to detect; give it two conditions and a contrast between them")

// PowerOptions describe a design's size and the truth to simulate.
type PowerOptions struct {
	// Cases is the number of independent cases.
	Cases int
	// BlocksPerCase counts a case's repeats and factor levels. The default is 1.
	BlocksPerCase int
	// CallsPerCase is the most calls that a case of episodes can take. With it, the forecast says how many
	// the cases that are needed could take.
	CallsPerCase float64
	// Effect is the true difference in the primary score: in accuracy, or in its own units. It may be
	// 0 only under the non-inferiority rule.
	Effect float64
	// Baseline is the true accuracy of the first condition, by default 0.9 or the effect if that is
	// more. For a rubric or a number it is the lower mean, by default 70% of the way up the
	// scale, or as high as leaves room for the effect.
	Baseline *float64
	// Spread is, for a rubric or a number, the standard deviation of a case's difference. The
	// default is 15% of the scale.
	Spread float64
	// Discordance is, for right and wrong answers, the share of the cases that only one of two conditions
	// gets right. By default it follows from the accuracies, for cases that vary strongly in difficulty.
	Discordance float64
	// Pilot is an earlier run with the same score, from which the discordance or the spread is measured.
	Pilot *Result
	// CostPerCase is in dollars. With it the forecast has a cost, and CostFrom says how it was found.
	CostPerCase float64
	CostFrom    string
	Seed        uint64
}

// A Forecast is the result of [Power]. Its JSON form is that of labspec power --json.
type Forecast struct {
	Experiment string  `json:"experiment"`
	Cases      int     `json:"cases"`
	Effect     float64 `json:"effect"`
	Baseline   float64 `json:"baseline"`
	Alpha      float64 `json:"alpha"`
	// Discordance and Spread are those that were simulated, where the score has one.
	Discordance float64 `json:"discordance,omitzero"`
	Spread      float64 `json:"spread,omitzero"`
	// Power is the chance that the report concludes the effect, or gives the verdict adopt.
	Power float64 `json:"power"`
	// LeastCases is the number below which that is impossible.
	LeastCases int `json:"least_cases"`
	// CasesNeeded is about how many cases give a power of 80%. It is nil if 20,000 do not.
	CasesNeeded *int `json:"cases_needed"`
	// ExpectedCases is the mean number that a run takes, and CasesIfEqual the same with no effect. They are fewer
	// than Cases only with looks. ExpectedCost is that of the first, in dollars, or nil if it is not known.
	ExpectedCases int      `json:"expected_cases"`
	CasesIfEqual  int      `json:"cases_if_equal"`
	ExpectedCost  *float64 `json:"expected_cost"`
	// MostCalls is the most that those cases could take, without retries. It is set only for episodes.
	MostCalls   int      `json:"most_calls,omitzero"`
	Conclusion  string   `json:"conclusion"`
	Assumptions []string `json:"assumptions"`
}

// A simulation is a population of cases, each a difference, and the decision made on a sample.
type simulation struct {
	differences []float64
	detects     func(sample []float64) bool
	// goal completes "the chance of ...".
	goal string
	// rule is the assumption that says how a run is decided.
	rule string
	// tooFew and never replace the usual words for a size below the least, and for a power that no
	// size reaches.
	tooFew, never string
}

// Power simulates runs of a design, and decides each on its primary score, as the report would.
func Power(design evidence.Design, opts PowerOptions) (*Forecast, error) {
	if opts.Cases < 1 || opts.Cases > 50*mostCases {
		return nil, fmt.Errorf("%d cases cannot be simulated; give from 1 to %d", opts.Cases, 50*mostCases)
	}
	t := tablesOf(design, "")[0]
	f := &Forecast{Experiment: design.Experiment, Cases: opts.Cases, Effect: opts.Effect, Alpha: t.alpha}
	var ofPilot []string
	if opts.Pilot != nil {
		var err error
		if opts, ofPilot, err = t.fromPilot(opts); err != nil {
			return nil, err
		}
	}
	sim, err := t.adapter.simulate(t, f, opts)
	if err != nil {
		return nil, err
	}
	f.Assumptions = append(ofPilot, f.Assumptions...)
	looking := sequence{t, sim.differences, design.Protocol.Looks}
	if looking.lookCount > 0 {
		sim.rule, f.LeastCases = looking.ruleInWords(), max(looking.lookCount, leastCases)
		sim.tooFew = fmt.Sprintf("%d looks need at least %d cases.", looking.lookCount, f.LeastCases)
	}
	f.Assumptions = append(f.Assumptions, sim.rule)
	chance := func(cases int) float64 {
		if cases < f.LeastCases {
			return 0
		}
		if looking.lookCount > 0 {
			return looking.simulate(cases, opts.Seed, true).found
		}
		return sim.chance(cases, opts.Seed)
	}
	f.Power = chance(f.Cases)
	if needed := firstTrue(f.LeastCases, func(cases int) bool { return chance(cases) >= wantedPower }); needed > 0 {
		f.CasesNeeded, f.MostCalls = &needed, int(math.Round(float64(needed)*opts.CallsPerCase))
	}
	if len(t.plannedLevels) > 0 {
		f.Assumptions = append(f.Assumptions, "The design contrasts levels of a factor, so the effect and a case's blocks are those within one level.")
	}
	f.Assumptions = append(f.Assumptions, fmt.Sprintf("Every block completes. The chance is over %d simulated runs, from seed %d.", simulatedRuns(f.Cases), opts.Seed))
	f.conclude(sim)
	f.expect(looking, opts)
	return f, nil
}

func (f *Forecast) conclude(sim simulation) {
	switch {
	case f.Cases >= f.LeastCases:
	case sim.tooFew != "":
		f.Conclusion = sim.tooFew + " "
	case stats.SignTest(f.Cases, 0) > f.Alpha:
		f.Conclusion = fmt.Sprintf("This design cannot reach p < %g, whatever the effect: the smallest p from %s is %.3g, and a claim takes at least %d cases. ",
			f.Alpha, text.Count(f.Cases, "case"), stats.SignTest(f.Cases, 0), f.LeastCases)
	default:
		f.Conclusion = fmt.Sprintf("This design cannot reach a conclusion at the %g level, whatever the effect: with its contrasts, that takes at least %d cases. ", f.Alpha, f.LeastCases)
	}
	f.Conclusion += fmt.Sprintf("With %s, the chance of %s is %s. ", text.Count(f.Cases, "case"), sim.goal, percent(f.Power))
	if f.CasesNeeded != nil {
		f.Conclusion += fmt.Sprintf("About %d cases would reach 80%%.", *f.CasesNeeded)
		if f.MostCalls > 0 {
			f.Conclusion += fmt.Sprintf(" They could take up to %s calls, if every episode ran to max_calls.", text.Thousands(f.MostCalls))
		}
	} else {
		f.Conclusion += cmp.Or(sim.never, fmt.Sprintf("Not even %d cases would reach 80%%.", mostCases))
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

// populate returns a difference for each case of a population that is normal in some trait.
func populate(difference func(trait float64) float64) []float64 {
	differences := make([]float64, population)
	for i := range differences {
		differences[i] = difference(distuv.UnitNormal.Quantile((float64(i) + 0.5) / population))
	}
	return differences
}

// normalGains is a population whose differences are normal round the effect. It sets the baseline.
func (t *table) normalGains(f *Forecast, opts PowerOptions) (differences []float64, spread float64, err error) {
	span, points := t.span(), "rubric points"
	if t.declared {
		points = "the score's own units"
	}
	spread = cmp.Or(opts.Spread, 0.15*span)
	f.Spread = spread
	f.Baseline = *cmp.Or(opts.Baseline, new(min(t.scale.Low+0.7*span, t.scale.High-opts.Effect)))
	switch {
	case opts.Discordance != 0:
		return nil, 0, errors.New("a discordance applies only to right and wrong answers, and a spread to a rating or a number; give the one that fits the primary score")
	case !(f.Baseline >= t.scale.Low-tolerance && f.Baseline+opts.Effect <= t.scale.High+tolerance):
		return nil, 0, fmt.Errorf("a baseline of %g and a gain of %g do not fit a scale of %g to %g; change one of them", f.Baseline, opts.Effect, t.scale.Low, t.scale.High)
	case !(spread > 0 && spread <= span):
		return nil, 0, fmt.Errorf("a spread of %g does not fit the scale; give a standard deviation in %s, above 0 and at most %g", spread, points, span)
	}
	return populate(func(gain float64) float64 { return min(span, max(-span, opts.Effect+spread*gain)) }), spread, nil
}

// plannedTest is the level that a planned contrast's test must reach, and that rule in words.
func (t *table) plannedTest() (level float64, words string) {
	contrasts := t.familySize()
	level = t.alpha / float64(contrasts)
	if contrasts > 1 {
		return level, fmt.Sprintf("One of the %d planned contrasts has the effect, so under Holm's adjustment its two-sided sign-flip test must reach %.3g, and its interval must leave out 0.", contrasts, level)
	}
	return level, fmt.Sprintf("The two-sided sign-flip test must reach %g, and the interval must leave out 0.", t.alpha)
}

// concludesHigher is the decision on a planned contrast whose test must reach level, and whose
// differences are multiples of step.
func (t *table) concludesHigher(level, step float64) func(sample []float64) bool {
	return func(sample []float64) bool {
		low, _ := stats.PairedInterval(sample, t.span(), t.drawnAt())
		return low > 0 && quickSignFlip(sample, step) <= level
	}
}

// quickSignFlip stands in for the test where thousands are needed. Past exactUpTo, for differences of
// several sizes, it is the normal approximation, corrected for differences that are multiples of step.
func quickSignFlip(differences []float64, step float64) float64 {
	var sum, squares float64
	for _, d := range differences {
		sum, squares = sum+d, squares+d*d
	}
	switch wins, losses := winsAndLosses(differences); {
	case step == 1: // every difference is a whole gain or loss
		return stats.SignTest(wins, losses)
	case wins+losses <= exactUpTo:
		return stats.SignFlip(differences, 0)
	}
	return 2 * distuv.UnitNormal.Survival((math.Abs(sum)-step)/math.Sqrt(squares))
}
