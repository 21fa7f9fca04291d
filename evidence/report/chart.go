package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

const (
	mostChartRows = 100
	// mostChartGroups is the number of groups that get a line of their own under each condition.
	mostChartGroups = 4
)

// A chart is a list of horizontal tracks. Positions are percentages, so that it fits any width
// while its text keeps its size.
type chart struct {
	Heading, Note string
	// Series names the two marks of a chart of pairs.
	Series []string
	Ticks  []tick
	Rows   []track
}

type tick struct{ At, Label string }

// A track is a line from From to To. With At it is an interval round a point, and without, a pair.
type track struct {
	Label, Value string
	From, To, At string
	Minor        bool
}

func position(value float64, scale analysis.Range) string {
	return strconv.FormatFloat(100*(value-scale.Low)/(scale.High-scale.Low), 'f', 2, 64) + "%"
}

// ticks falls on whole numbers where the scale allows.
func ticks(scale analysis.Range, label func(float64) string) []tick {
	span, steps := scale.High-scale.Low, 4
	for _, n := range []int{5, 4, 3, 2} {
		if span >= 2 && span == float64(int(span)/n*n) {
			steps = n
			break
		}
	}
	var list []tick
	for i := range steps + 1 {
		value := scale.Low + span*float64(i)/float64(steps)
		list = append(list, tick{position(value, scale), label(value)})
	}
	return list
}

// runCharts has a chart for each score, which is nil if there is nothing to draw.
func runCharts(r *analysis.Result, conditions []string) (charts []*chart) {
	for _, s := range r.Scores {
		if hasOwnTable(r, s) {
			charts = append(charts, primaryChart(r))
		} else {
			charts = append(charts, meansChart(s, conditions))
		}
	}
	return charts
}

func meansChart(s analysis.Score, conditions []string) *chart {
	c := &chart{Heading: "Mean by condition: " + s.Name, Note: strings.Join(direction(s.Name, s.LowerIsBetter), ""), Ticks: ticks(s.Range, plainTick)}
	for _, condition := range conditions {
		if mean, between := s.Means[condition], s.Intervals[condition]; mean != nil {
			c.Rows = append(c.Rows, track{
				Label: condition, Value: score(mean), From: position(between.Low, s.Range), To: position(between.High, s.Range), At: position(*mean, s.Range),
			})
		}
	}
	return c.trimmed()
}

func plainTick(value float64) string { return fmt.Sprintf("%.4g", value) }

func primaryChart(r *analysis.Result) *chart {
	if r.Judged != nil {
		c := pairChart("Paired scores", r.Scale, r.Baseline, r.Candidate)
		for _, s := range r.Scenarios {
			c.addPair(s.ID, s.Baseline, s.Candidate, s.Difference, r.Scale)
		}
		return c.trimmed()
	}
	scale := analysis.Range{Low: 0, High: 1}
	c := &chart{
		Heading: ofPrimary("Accuracy by condition", r),
		Note:    fmt.Sprintf("Complete blocks only. Each line is a %s whose n is the number of cases, not of responses.", intervalHeading(r.Alpha)),
		Ticks:   ticks(scale, func(share float64) string { return percent(&share) }),
	}
	add := func(label string, cell analysis.Cell) {
		if cell.Rate != nil {
			c.Rows = append(c.Rows, track{
				Label: label, Value: fmt.Sprintf("%s (%d/%d)", percent(cell.Rate), cell.Successes, cell.Responses), Minor: cell.Group != "",
				From: position(*cell.Low, scale), To: position(*cell.High, scale), At: position(*cell.Rate, scale),
			})
		}
	}
	for i, cell := range r.Conditions {
		add(cell.Condition, cell)
		if groups := len(r.Groups) / len(r.Conditions); groups > 1 && groups <= mostChartGroups {
			for group := range slices.Chunk(r.Groups, len(r.Conditions)) {
				add(group[i].Group, group[i])
			}
		}
	}
	return c.trimmed()
}

func comparisonCharts(comparison *analysis.Comparison) (charts []*chart) {
	for _, s := range comparedScores(comparison) {
		c := pairChart(ofScore("Scores by condition", s.Name, len(comparison.Scores)), s.Range, "A: "+comparison.Runs[0].Name, "B: "+comparison.Runs[1].Name)
		c.Note = strings.Join(direction(s.Name, s.LowerIsBetter), "")
		for _, contrast := range s.Contrasts {
			if contrast.Cases > 0 {
				c.addPair(contrast.Condition, *s.Means[0][contrast.Condition], *s.Means[1][contrast.Condition], *contrast.Difference, s.Range)
			}
		}
		charts = append(charts, c.trimmed())
	}
	return charts
}

func pairChart(heading string, scale analysis.Range, first, second string) *chart {
	return &chart{Heading: heading, Series: []string{first, second}, Ticks: ticks(scale, plainTick)}
}

func (c *chart) addPair(label string, first, second, difference float64, scale analysis.Range) {
	c.Rows = append(c.Rows, track{Label: label, Value: signed(&difference), From: position(first, scale), To: position(second, scale)})
}

// trimmed returns nil for a chart with nothing on it.
func (c *chart) trimmed() *chart {
	if len(c.Rows) == 0 {
		return nil
	}
	if len(c.Rows) > mostChartRows {
		c.Note = fmt.Sprintf("The first %d of %s. %s", mostChartRows, text.Thousands(len(c.Rows)), c.Note)
		c.Rows = c.Rows[:mostChartRows]
	}
	return c
}
