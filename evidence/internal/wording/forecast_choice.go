package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/internal/power"
	"github.com/labspec/labspec/evidence/text"
)

// fillChoiceForecast is [FillForecast] for a design with choose.
func fillChoiceForecast(f *power.Forecast) {
	t, opts := f.Table, f.Options
	f.Conclusion = fmt.Sprintf("With %s, the chance of settling on a condition that is %s is %s. %s",
		text.Count(f.Cases, "case"), withinMargin(t.Design.Analysis.Choose.Margin, t.Score), Percent(f.Power),
		casesNeeded(f))
	whole := text.Count(int(math.Round(float64(f.Cases)*opts.RequestsPerCase)), "request")
	expected := text.Thousands(f.ExpectedRequests)
	if f.ExpectedCost != nil {
		whole += " (about " + RoughDollars(float64(f.Cases)*opts.CostPerCase) + ")"
		expected += " (about " + RoughDollars(*f.ExpectedCost) + ")"
	}
	if f.Looks > 0 {
		f.Conclusion += fmt.Sprintf(" Of the plan's %s, a run with %d looks sends %s on average.",
			whole, f.Looks, expected)
	} else {
		f.Conclusion += " A run sends all " + whole + ". With protocol: {looks: 20}, it would drop the losers."
	}

	all := append(fieldOf(f),
		when(len(opts.Costs) == 0, "No cost is known, so all count as costing the same."),
		when(opts.CallsPerCase > 0, "The requests are the most that the episodes could make, at max_calls."),
		fmt.Sprintf("Every trial completes, no reply is doubtful, and none is sent ahead of a look. "+
			"The figures are over %d simulated runs, from seed %d.", power.ChoiceRuns, opts.Seed),
		when(f.ExpectedCost != nil, opts.CostFrom))
	f.Assumptions = slices.DeleteFunc(all, func(s string) bool { return s == "" })
}

// fieldOf describes the conditions that were simulated.
func fieldOf(f *power.Forecast) []string {
	if f.Pilot != nil {
		return []string{
			simulatedPilot(f),
			fmt.Sprintf("Cases are drawn from the %s that every condition took in the pilot. Its chance differences "+
				"count as real, so a small pilot makes the choice look easier than it is.",
				text.Count(f.Pilot.Cases, "case")),
		}
	}
	levels := fmt.Sprintf("The %d conditions' means are spread evenly over %.4g, from the worst to the best",
		len(f.Table.Conditions), f.Effect)
	varies := fmt.Sprintf("A case's difference between two is normal, with a standard deviation of %.4g.", f.Spread)
	if f.Spread == 0 {
		levels = fmt.Sprintf("The %d conditions' accuracies are spread evenly from %.4g to %.4g",
			len(f.Table.Conditions), f.Other, f.Baseline)
		varies = "Answers are right or wrong, and a case's difficulty is half of the variance." +
			when(f.Table.Named, " For a score that takes values in between, give a spread.")
	}
	levels += when(len(f.Options.Costs) > 0, ", and the dearer is the better")
	return []string{levels + ". That is a guess: give an effect, or a pilot run.", varies}
}
