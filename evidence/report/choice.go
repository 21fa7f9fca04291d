package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/report/draw"
)

// standingsOf puts the contenders first, and each part from its best down.
func standingsOf(r *analysis.Result) []marks.Standing {
	gain := func(s marks.Standing) float64 {
		if r.Scores[0].LowerIsBetter {
			return -*cmp.Or(s.Difference, new(0.0))
		}
		return *cmp.Or(s.Difference, new(0.0))
	}
	out := func(s marks.Standing) int { return min(len(s.BeatenBy), 1) }
	return slices.SortedStableFunc(slices.Values(r.Choice.Standings), func(a, b marks.Standing) int {
		return cmp.Or(out(a)-out(b), cmp.Compare(gain(b), gain(a)))
	})
}

// runnerUp is the one that was chosen over the leader, or else the next best.
func runnerUp(r *analysis.Result) string {
	c := r.Choice
	if c.Condition != nil && *c.Condition != c.Leader {
		return *c.Condition
	}
	isLeader := func(s marks.Standing) bool { return s.Condition == c.Leader }
	return slices.DeleteFunc(standingsOf(r), isLeader)[0].Condition
}

// costWords name a choice's cost, and write it. A thousand trials cost enough to be read at a glance.
func costWords(c *marks.Choice) (name string, format func(float64) string) {
	if c.CostUnit == marks.Tokens {
		return "tokens per trial", func(tokens float64) string { return whole(&tokens) }
	}
	return "cost per 1,000", func(dollars float64) string { return wording.RoughDollars(1000 * dollars) }
}

func choiceSection(r *analysis.Result) Section {
	c := r.Choice
	if c == nil || c.Standings == nil || c.Cases == 0 || r.Cases == 0 { // as before the first look
		return Section{}
	}
	costName, costOf := costWords(c)
	t := NewTable(1, 1, "condition", "cases", "minus "+c.Leader, "bounds", costName, "standing")
	for _, s := range standingsOf(r) {
		difference, bounds, cost := signed(s.Difference), interval(s.Low, s.High, signed), "unknown"
		if s.Condition == c.Leader {
			difference, bounds = "", ""
		}
		if s.Cost != nil {
			cost = costOf(*s.Cost)
		}
		t.Add(s.Condition, strconv.Itoa(s.Cases), difference, bounds, cost, wording.Standing(s, c))
	}
	notes := []string{
		"Each is set against the one that scored best, on the cases that both took. The bounds allow for the other " +
			"comparisons, for any looks, and for missing and doubtful replies.",
	}
	if c.CostUnit != "" {
		notes[0] += " Costs leave out caching, reuse and judges, and those within a quarter count as equal."
	}
	return Section{Heading: ofPrimary("Standings", r), Table: t, Notes: notes}
}

// droppedNote goes under a table of means.
func droppedNote(r *analysis.Result) []string {
	t := r.Scores[0].Table
	if len(t.Kept()) == len(t.Conditions) {
		return nil
	}
	return []string{"A condition that was dropped has fewer cases, so it is only in the standings."}
}

// choiceChart sets quality against cost. Quality is the difference from the leader, since the mean of a condition that
// was dropped is over other cases.
func choiceChart(r *analysis.Result) *chart {
	c := r.Choice
	if c == nil || c.CostUnit == "" {
		return nil
	}
	primary := r.Scores[0]
	costName, costOf := costWords(c)
	plot := draw.Scatter{
		Across: costName, AcrossLabel: costOf,
		Up: primary.Name + " minus that of " + c.Leader, UpLabel: plainTick,
		BandLow: -c.Margin,
	}
	if c.CostUnit == marks.Dollars {
		plot.Across += " trials"
	}
	if primary.LowerIsBetter {
		plot.BandLow, plot.BandHigh = 0, c.Margin
	}
	notes := append(direction(primary.Name, primary.LowerIsBetter),
		"The band is the margin, and each upright line has a condition's bounds. A cross is one that is ruled out.")
	for _, s := range standingsOf(r) {
		if s.Cost == nil || s.Difference == nil {
			notes = append(notes, s.Condition+" lacks a figure, and is not drawn.")
			continue
		}
		point := draw.Point{
			X: *s.Cost, Y: *s.Difference, Low: *cmp.Or(s.Low, s.Difference), High: *cmp.Or(s.High, s.Difference),
			Dot: true, Cross: s.BeatenBy != "", Tooltip: fmt.Sprintf("%s: %s", s.Condition, wording.Standing(s, c)),
		}
		chosen := c.Condition != nil && *c.Condition == s.Condition
		plot.Marks = append(plot.Marks, draw.Mark{Point: point, Name: s.Condition, Strong: chosen})
	}
	if len(plot.Marks) == 0 {
		return nil
	}
	return &chart{Heading: "Quality against cost", Plot: plot, Note: strings.Join(notes, " ")}
}
