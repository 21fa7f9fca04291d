package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/text"
)

// judgedSections begin with the verdict's figures, if there are any.
func judgedSections(j *judged.Judged) []Section {
	if j == nil {
		return nil
	}
	const mostReasons = 4
	excluded := Section{Heading: "Excluded scenarios"}
	for _, e := range j.Excluded {
		reasons := e.Reasons
		if more := len(reasons) - mostReasons; more > 0 {
			reasons = append(slices.Clone(reasons[:mostReasons]), fmt.Sprintf("and %d more", more))
		}
		excluded.List = append(excluded.List, e.Scenario+": "+strings.Join(reasons, "; "))
	}
	heading := "Scores by scenario, from " + rangeInWords(j.Scale)
	if len(j.Scenarios) == 0 {
		return []Section{{Heading: heading, Lead: []string{"No scenario has a score."}}, excluded}
	}

	scenarios := NewTable(1, 1, "scenario", j.Baseline, j.Candidate, "difference", "result")
	for _, s := range j.Scenarios {
		result := map[int]string{-1: "loss", 0: "tie", 1: "win"}[cmp.Compare(s.Difference, 0)]
		if len(s.Outliers) > 0 {
			result += "; outlier: " + strings.Join(s.Outliers, ", ")
		}
		scenarios.Add(s.ID, score(&s.Baseline), score(&s.Candidate), signed(&s.Difference), result)
	}
	dimensions := NewTable(1, 0, "dimension", j.Baseline, j.Candidate, "difference")
	for _, m := range j.Dimensions {
		dimensions.Add(m.ID, score(m.Baseline), score(m.Candidate), signed(new(*m.Candidate-*m.Baseline)))
	}
	return []Section{
		{Heading: fmt.Sprintf("Verdict under the %s rule: %s", j.Rule, j.Verdict), Lead: judgedFigures(j)},
		excluded,
		{Heading: heading, Table: scenarios},
		{Heading: "Scores by dimension", Table: dimensions},
	}
}

func judgedFigures(j *judged.Judged) []string {
	both := func(format string, m judged.Means) string {
		return j.Baseline + " " + figure(format, m.Baseline) + ", " + j.Candidate + " " + figure(format, m.Candidate)
	}
	lines := []string{
		fmt.Sprintf("Means: %s; ratio of the weaker to the stronger %s", both("%.3f", j.Means), score(j.Ratio)),
		fmt.Sprintf("Wins %d, ties %d, losses %d for %s; sign test p %s",
			j.Wins, j.Ties, j.Losses, j.Candidate, pValue(j.SignP)),
	}
	if j.ScreenChance != nil {
		lines = append(lines,
			"Chance that an equally good candidate passes the screen's win count: "+percent(j.ScreenChance))
	}
	return append(lines, ordersLine(j.Orders), "Mean output length in characters: "+both("%.0f", j.OutputLengths))
}

func ordersLine(o judged.Orders) string {
	orders := "each pair was judged in one order only"
	if o.OrdersCompared > 0 {
		orders = fmt.Sprintf("they agree on %d of %d (%s)", o.OrdersAgree, o.OrdersCompared, percent(o.OrderAgreement))
	}
	return fmt.Sprintf("Orders: %s; order bias, first shown minus second, %s", orders, signed(o.OrderBias))
}

func rankingSections(r *analysis.Result) (sections []Section) {
	for _, s := range r.Scores {
		if s.Ranking == nil {
			continue
		}
		t := NewTable(1, 0, "condition", "share", intervalHeading(r.Alpha), "wins", "ties", "losses", "mean length")
		for _, c := range s.Ranking.Standings {
			t.Add(c.Condition, percent(&c.Share), interval(&c.Low, &c.High, percent),
				text.Thousands(c.Wins), text.Thousands(c.Ties), text.Thousands(c.Losses), whole(&c.Length))
		}
		heading := ofScore("Ranking by share of wins", s.Name, len(r.Scores))
		sections = append(sections, Section{Heading: heading, Table: t, Notes: []string{
			ordersLine(s.Ranking.Orders) + ".",
			"The judge sees each pair in both orders, and a tie is half a win. Lengths are in characters.",
		}})
	}
	return sections
}
