package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// decision opens the conclusion of a run that chooses.
func decision(c *marks.Choice, s marks.Score) string {
	within := withinMargin(c.Margin, s)
	if c.Condition == nil {
		return fmt.Sprintf("No condition is shown to be %s. Still in the running: %s.", within, Listed(c.Contenders))
	}
	chosen := c.Standing(*c.Condition)
	words := fmt.Sprintf("Use %s. It is %s", chosen.Condition, within)
	if len(c.Contenders) == 1 {
		words = fmt.Sprintf("Use %s. It is the best", chosen.Condition)
	}
	switch leader := c.Standing(c.Leader); {
	case marks.Dearer(leader.Cost, chosen.Cost):
		words += fmt.Sprintf(", at %s of %s, which scored best", shareOfCost(*chosen.Cost / *leader.Cost, c), c.Leader)
	case c.Margin > 0 && cheaperAreOutside(c, chosen):
		words += ", and every cheaper one is more than " + points(c.Margin, s) + " behind"
	}
	if c.Settled {
		return words + "."
	}
	cheaper := slices.DeleteFunc(slices.Clone(c.Contenders), func(name string) bool {
		return !cheaperThan(chosen)(c.Standing(name))
	})
	if len(cheaper) == 0 { // a cost is not known
		cheaper = slices.DeleteFunc(slices.Clone(c.Contenders), func(name string) bool {
			return c.Standing(name).GoodEnough
		})
		return words + ". Still in the running: " + Listed(cheaper) + "."
	}
	return words + ". Cheaper, and still in the running: " + Listed(cheaper) + "."
}

// cheaperAreOutside is true if some conditions are cheaper than the chosen one, and each is outside the margin, or is
// worse than one that is.
func cheaperAreOutside(c *marks.Choice, chosen marks.Standing) bool {
	mayBeWithin := func(s marks.Standing) bool {
		for range c.Standings {
			if !s.OutsideMargin && s.BeatenBy != "" {
				s = c.Standing(s.BeatenBy)
			}
		}
		return !s.OutsideMargin
	}
	noCheaper := func(s marks.Standing) bool { return !cheaperThan(chosen)(s) }
	cheaper := slices.DeleteFunc(slices.Clone(c.Standings), noCheaper)
	return len(cheaper) > 0 && !slices.ContainsFunc(cheaper, mayBeWithin)
}

func cheaperThan(than marks.Standing) func(marks.Standing) bool {
	return func(s marks.Standing) bool { return marks.Dearer(than.Cost, s.Cost) }
}

func withinMargin(margin float64, s marks.Score) string {
	if margin == 0 {
		return "the best"
	}
	return "within " + points(margin, s) + " of the best"
}

// points gives a margin in points of a hundred for right and wrong answers, and otherwise in the score's units.
func points(margin float64, s marks.Score) string {
	if s.Numeric {
		return fmt.Sprintf("%.6g", margin)
	}
	return fmt.Sprintf("%.4g point%s", 100*margin, when(margin != 0.01, "s"))
}

// shareOfCost gives, for example, "a sixth of the cost" or "40% of the tokens".
func shareOfCost(share float64, c *marks.Choice) string {
	of := map[marks.CostUnit]string{marks.Dollars: " the cost", marks.Tokens: " the tokens"}[c.CostUnit]
	if share == 0 {
		return "none of" + of
	}
	fractions := []string{
		"half", "a third of", "a quarter of", "a fifth of", "a sixth of", "a seventh of", "an eighth of", "a ninth of",
		"a tenth of",
	}
	for i, fraction := range fractions {
		if math.Abs(share*float64(i+2)-1) < 0.05 {
			return fraction + of
		}
	}
	return Percent(share) + " of" + of
}

// choiceConclusion is the decision, what would settle it, and what it rests on.
func choiceConclusion(r *findings.Result, t *marks.Table) string {
	c := r.Choice
	words := decision(c, t.Score) + toSettle(r)
	if c.Condition != nil {
		words += fmt.Sprintf(" This rests on %s%s. The rule picks one outside the margin in at most %s of runs.",
			text.Count(c.Cases, "case"), ownJudge(r), Percent(t.Alpha))
	}
	words += direction(t.Score)
	var unknown []string
	for _, s := range c.Standings {
		if s.Cost == nil && s.Cases > 0 {
			unknown = append(unknown, s.Condition)
		}
	}
	switch {
	case unknown == nil:
	case c.CostUnit == "":
		words += " No cost is known, so the choice goes by score alone. That takes prices, and replies with tokens."
	default:
		words += fmt.Sprintf(" The cost of %s is not known, so only the margin can rule it out.", Listed(unknown))
	}
	return words
}

func toSettle(r *findings.Result) string {
	c := r.Choice
	switch {
	case c.Settled:
		return ""
	case r.Audit.Stop == evidence.StopBudget: // which a resume would not pass
		return " Raise the cap, and run it again with its replies reused." + furtherCases(c)
	case !r.Audit.Stop.Finished():
		return " Run it again to finish it."
	case c.Missing > 0 || c.Doubts != nil:
		missing := " " + text.Count(c.Missing, "response") + " without a value could change that; " + fillTheGaps + "."
		return when(c.Missing > 0, missing) + inTheWay(c.Doubts)
	case c.CasesNeeded == nil:
		return " Not even " + text.Thousands(marks.MostCases) + " such cases would settle it; widen the margin."
	}
	return furtherCases(c)
}

// furtherCases is empty if their number is not known, or if it is jobs without a value that are in the way.
func furtherCases(c *marks.Choice) string {
	if c.CasesNeeded == nil || c.Missing > 0 {
		return ""
	}
	cost := text.Count(c.RequestsToSettle, "request")
	if c.CostToSettle != nil {
		cost += " and " + RoughDollars(*c.CostToSettle)
	}
	return fmt.Sprintf(" If more cases look like these, settling it takes about %s: %s, under the %d that are left.",
		text.Count(*c.CasesNeeded-c.Cases, "more case"), cost, len(c.Contenders))
}

// RoughDollars writes an estimate to the cent, or a small one to two figures.
func RoughDollars(amount float64) string {
	decimals := 2
	if amount > 0 && amount < 0.1 {
		decimals = 1 - int(math.Floor(math.Log10(amount)))
	}
	return fmt.Sprintf("$%.*f", decimals, amount)
}

// saving follows the conclusion of a choice whose looks have spared some single requests.
func saving(r *findings.Result) string {
	a := r.Audit
	sent := a.Attempts - a.Throttled
	oneForEachJob := len(r.Episodes) == 0 && a.Reused == 0 && a.Stop.Finished()
	spared := r.Choice != nil && len(r.Looks) > 0 && sent > 0 && sent < a.Planned
	return when(oneForEachJob && spared, fmt.Sprintf(" It sent %s, where the whole plan has %s.",
		text.Count(sent, "request"), text.Thousands(a.Planned)))
}

// Standing says in a few words where a condition stands.
func Standing(s marks.Standing, c *marks.Choice) string {
	var words string
	switch {
	case c.Condition != nil && *c.Condition == s.Condition:
		words = "chosen"
	case s.GoodEnough:
		words = "good enough"
	case s.BeatenBy == "" && c.Settled:
		words = "not ruled out"
	case s.BeatenBy == "":
		words = "in the running"
	case s.OutsideMargin:
		words = "outside the margin" + when(s.BeatenBy != c.Leader, " of "+s.BeatenBy)
	default:
		words = s.BeatenBy + " is better" + when(s.Cost != nil, ", and no dearer")
	}
	return words + when(s.DroppedAt > 0, fmt.Sprintf("; dropped at look %d", s.DroppedAt))
}
