package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/power"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// FillForecast writes a forecast's conclusion and assumptions into it.
func FillForecast(f *power.Forecast) {
	t, opts := f.Table, f.Options
	if t.Design.Analysis.Choose != nil {
		fillChoiceForecast(f)
		return
	}
	tooFew := fmt.Sprintf("This design cannot reach a conclusion from fewer than %d cases, whatever the effect. ",
		f.LeastCases)
	f.Conclusion = when(f.Cases < f.LeastCases, tooFew) + fmt.Sprintf("With %s, the chance of %s is %s. ",
		text.Count(f.Cases, "case"), goal(f), Percent(f.Power)) + casesNeeded(f) + casesExpected(f)

	guessed := t.Named && f.Spread == 0 && opts.Discordance == 0
	cost := cmp.Or(opts.CostFrom, "A case costs "+text.Dollars(opts.CostPerCase)+".")
	all := slices.Concat(
		pilot(f),
		[]string{when(t.Named, "The forecast is for the primary score, "+t.Name+".")},
		truth(f),
		[]string{
			when(guessed, "The score is right or wrong. For one that takes values between 0 and 1, give a spread."),
			decidedBy(f),
			when(len(t.PlannedLevels) > 0, "The design contrasts levels of a factor, "+
				"so the effect and a case's trials are those within one level."),
			fmt.Sprintf("Every trial completes. The chance is over %d simulated runs, from seed %d.",
				power.Runs(f.Cases), opts.Seed),
			when(opts.CostPerCase > 0, cost),
		})
	f.Assumptions = slices.DeleteFunc(all, func(s string) bool { return s == "" })
}

// goal completes "the chance of ...".
func goal(f *power.Forecast) string {
	switch {
	case f.Rule() != "":
		return fmt.Sprintf("adopting a candidate that is better by %g points", f.Effect)
	case f.Spread != 0:
		return fmt.Sprintf("detecting a difference of %g in %s", f.Effect, f.Table.Name)
	case f.Options.Discordance != 0 && f.Options.Baseline == nil:
		return fmt.Sprintf("detecting a difference of %g in accuracy", f.Effect)
	}
	return fmt.Sprintf("detecting a change in accuracy from %.4g to %.4g", f.Baseline, f.Other)
}

func casesNeeded(f *power.Forecast) string {
	switch {
	case f.CasesNeeded != nil:
		calls := " They could take up to " + text.Thousands(f.MostCalls) + " calls, if every episode ran to max_calls."
		return fmt.Sprintf("About %d cases would reach 80%%.%s", *f.CasesNeeded, when(f.MostCalls > 0, calls))
	case f.Rule() == evidence.RuleScreen:
		return "No number of cases would reach 80% under the screen rule, " +
			"which wants 80% of the wins and means within 90% of each other; use rule: better."
	}
	return fmt.Sprintf("Not even %d cases would reach 80%%.", marks.MostCases)
}

func casesExpected(f *power.Forecast) string {
	priced := f.Options.CostPerCase > 0
	cost := func(cases int) string {
		return when(priced, " (about "+text.Dollars(float64(cases)*f.Options.CostPerCase)+")")
	}
	if f.Looks == 0 || f.Cases < f.LeastCases {
		return when(priced, " A run takes all "+text.Count(f.Cases, "case")+cost(f.Cases)+".")
	}
	return fmt.Sprintf(" With %d looks, a run takes %s on average, or %s if there is no effect, and at most %s.",
		f.Looks, text.Count(f.ExpectedCases, "case")+cost(f.ExpectedCases),
		text.Thousands(f.CasesIfEqual)+cost(f.CasesIfEqual), text.Thousands(f.Cases)+cost(f.Cases))
}

// truth describes the population that was simulated.
func truth(f *power.Forecast) []string {
	t, blocks := f.Table, f.Options.BlocksPerCase
	switch {
	case f.Spread != 0:
		return []string{
			fmt.Sprintf("The mean is %.4g under one condition and %.4g under the other, on a scale of %g to %g.",
				f.Baseline, f.Other, t.Scale.Low, t.Scale.High),
			fmt.Sprintf("A %s's difference, after averaging its trials, is normal with a standard deviation of %.4g, "+
				"and never a tie.", unit(t.Score), f.Spread),
		}
	case f.Options.Discordance != 0:
		gains, losses := (f.Discordance+f.Effect)/2, (f.Discordance-f.Effect)/2
		return []string{
			fmt.Sprintf("The conditions disagree on %.3g%% of the cases: the better one alone is right in %.3g%%, "+
				"and the other alone in %.3g%%.", 100*f.Discordance, 100*gains, 100*losses),
			when(blocks > 1 && f.Pilot == nil, fmt.Sprintf("A case's %d trials agree, so they add nothing. "+
				"A pilot run measures what they add.", blocks)),
		}
	}
	return []string{
		fmt.Sprintf("Accuracy is %.4g under one condition and %.4g under the other, on average over cases.",
			f.Baseline, f.Other),
		"Cases vary strongly in difficulty, which is half of the variance and the same under both conditions.",
		when(blocks > 1, fmt.Sprintf("Each case has %d trials, which are independent given its difficulty. "+
			"Repeats at temperature 0 count as one.", blocks)),
		when(blocks == 1, "Each case counts as one trial, and the conditions disagree on "+Percent(f.Discordance)+
			" of the cases. The number needed grows with that share: give a discordance, or a pilot run."),
	}
}

// decidedBy says how a simulated run is decided.
func decidedBy(f *power.Forecast) string {
	contrasts := f.Table.FamilySize()
	oneOf := fmt.Sprintf("One of the %d planned contrasts has the effect", contrasts)
	switch {
	case f.Looks > 0:
		return fmt.Sprintf("At one of %d looks, the interval that allows for all of them must leave out 0.", f.Looks) +
			when(contrasts > 1, " "+oneOf+", and the run goes on until the others are settled too.")
	case f.Rule() != "":
		return rule(f.Table, false)
	case contrasts > 1:
		return fmt.Sprintf("%s, so under Holm's adjustment its two-sided sign-flip test must reach %.3g, "+
			"and its interval must leave out 0.", oneOf, f.Alpha/float64(contrasts))
	}
	return fmt.Sprintf("The two-sided sign-flip test must reach %g, and the interval must leave out 0.", f.Alpha)
}

func simulatedPilot(f *power.Forecast) string {
	return when(f.Options.Pilot.Simulated, "SIMULATED: the pilot is a simulation, "+
		"so this forecast says nothing about any real model.")
}

func pilot(f *power.Forecast) []string {
	if f.Pilot == nil {
		return nil
	}
	t, c := f.Pilot.Table, f.Pilot.Contrast
	varies := fmt.Sprintf("with a standard deviation of %.4g.", f.Spread)
	if share := f.Pilot.Discordance; share != nil {
		low, high := stats.Wilson(*share, c.Cases, f.Alpha)
		varies = fmt.Sprintf("and the two disagree on %s of them (%s).",
			Percent(*share), intervalOf(low, high, f.Alpha, Percent))
		varies += when(*share < f.Effect, " That is too few for the effect, "+
			"so the forecast takes the least that allows it, which is the best case.")
	}
	measured := fmt.Sprintf("In the pilot, %s is %s over %s, %s",
		contrastName(c), signed(*c.Difference), text.Count(c.Cases, "case"), varies)
	measured += when(len(t.Contrasts) > 1, " Of its contrasts, that one varies most.")
	if left := t.BlocksLeftOut(); left > 0 {
		measured += " That leaves out " + text.Count(left, "incomplete trial") + ", which may differ from the rest."
	}
	blocks := int(math.Round(float64(len(t.Rows)) / float64(len(t.Cases.List))))
	return []string{
		simulatedPilot(f),
		measured,
		when(len(t.PlannedLevels) == 0 && blocks != f.Options.BlocksPerCase,
			fmt.Sprintf("The forecast is for the pilot's %s to a case, where the design has %d.",
				text.Count(blocks, "trial"), f.Options.BlocksPerCase)),
	}
}
