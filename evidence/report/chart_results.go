package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/text"
)

// runCharts has a chart for each score, and one of the looks. One with nothing to draw is nil.
func runCharts(r *analysis.Result, conditions []string) (charts []*chart) {
	charts = append(charts, choiceChart(r))
	explained := false
	for _, s := range r.Scores {
		c := meansChart(r, s, conditions)
		if s.Primary && len(r.Conditions) > 0 {
			c = accuracyChart(r)
		} else if s.Ranking != nil {
			c = rankingChart(r, s)
		}
		c.Note = strings.Join(append([]string{c.Note}, droppedNote(r)...), " ")
		note := c.addEfforts(r.PerJob)
		if note != "" && !explained {
			c.Note, explained = strings.TrimSpace(c.Note+" "+note), true
		}
		charts = append(charts, c.trimmed())
		if s.Primary && r.Judged != nil {
			charts = append(charts, scenarioChart(r))
		}
	}
	return append(charts, lookChart(r))
}

// addEfforts puts what each condition takes beside its row, and returns a note that explains it. Tokens
// stand in for a cost that is not known.
func (c *chart) addEfforts(efforts []findings.Effort) string {
	costs, tokens, latencies := map[string]*float64{}, map[string]*float64{}, map[string]*float64{}
	for _, e := range efforts {
		costs[e.Condition], tokens[e.Condition], latencies[e.Condition] = e.Cost, e.Tokens, e.MedianLatencyMS
	}
	var shown []string
	if c.addBars("cost per trial", costs, dollars) {
		shown = append(shown, "mean cost")
	} else if c.addBars("tokens per trial", tokens, func(n *float64) string { return whole(n) + " tokens" }) {
		shown = append(shown, "mean tokens")
	}
	if c.addBars("latency", latencies, latency) {
		shown = append(shown, "median latency")
	}
	if len(shown) == 0 {
		return ""
	}
	return fmt.Sprintf("Beside each condition: the %s of one trial, without judges or a simulated user.",
		strings.Join(shown, " and the "))
}

// addBars adds a column with a value for each condition, unless none is above 0.
func (c *chart) addBars(heading string, values map[string]*float64, format func(*float64) string) (added bool) {
	var scale marks.Range
	for _, value := range values {
		scale.High = max(scale.High, *cmp.Or(value, new(0.0)))
	}
	if scale.High == 0 || len(c.Rows) == 0 {
		return false
	}
	for i, row := range c.Rows {
		if !row.Minor {
			value := values[row.Label]
			c.Rows[i].Bars = append(row.Bars, bar{format(value), position(*cmp.Or(value, new(0.0)), scale)})
		}
	}
	c.Beside = append(c.Beside, heading)
	return true
}

func meansChart(r *analysis.Result, s analysis.Score, conditions []string) *chart {
	c := newChart("Mean by condition", s.Scale, plainTick)
	if s.Table.Named || len(r.Scores) > 1 {
		c.Heading += ": " + s.Name
	}
	notes := append(direction(s.Name, s.LowerIsBetter), fmt.Sprintf("Each line is a %s.", intervalHeading(r.Alpha)))
	c.Note = strings.Join(notes, " ")
	for _, condition := range conditions {
		mean, between := s.Means[condition], s.Intervals[condition]
		if mean != nil {
			c.addInterval(track{Label: condition, Value: score(mean)}, *mean, between.Low, between.High)
		}
	}
	return c
}

func rankingChart(r *analysis.Result, s analysis.Score) *chart {
	label := func(share float64) string { return percent(&share) }
	c := newChart(ofScore("Share of wins", s.Name, len(r.Scores)), s.Scale, label)
	c.Note = fmt.Sprintf("Against each other condition, by a blind judge. Each line is a %s.", intervalHeading(r.Alpha))
	for _, standing := range s.Ranking.Standings {
		row := track{Label: standing.Condition, Value: label(standing.Share)}
		c.addInterval(row, standing.Share, standing.Low, standing.High)
	}
	return c
}

func scenarioChart(r *analysis.Result) *chart {
	c := pairChart("Paired scores", r.Scale, r.Baseline, r.Candidate)
	for _, s := range r.Scenarios {
		c.addPair(s.ID, s.Baseline, s.Candidate, s.Difference)
	}
	return c.trimmed()
}

// accuracyChart has a minor row for each group under each condition, or says why not.
func accuracyChart(r *analysis.Result) *chart {
	label := func(share float64) string { return percent(&share) }
	c := newChart(ofPrimary("Accuracy by condition", r), marks.Range{Low: 0, High: 1}, label)
	c.Note = fmt.Sprintf("Each line is a %s.", intervalHeading(r.Alpha))
	add := func(label string, cell marks.Cell) {
		if cell.Rate != nil {
			value := fmt.Sprintf("%s (%d/%d)", percent(cell.Rate), cell.Successes, cell.Responses)
			c.addInterval(track{Label: label, Value: value, Minor: cell.Group != ""}, *cell.Rate, *cell.Low, *cell.High)
		}
	}
	groups := slices.Collect(slices.Chunk(r.Groups, len(r.Conditions)))
	if len(groups) == 1 {
		groups = nil
	} else if len(groups) > 1 && len(r.Conditions)+len(r.Groups) > mostChartRows {
		c.Note += fmt.Sprintf(" Each condition pools %s, which are too many to draw; the outcomes below list them.",
			text.Count(len(groups), "group"))
		groups = nil
	}
	for i, cell := range r.Conditions {
		add(cell.Condition, cell)
		for _, group := range groups {
			add(group[i].Group, group[i])
		}
	}
	return c
}

// lookChart follows each planned contrast from look to look.
func lookChart(r *analysis.Result) *chart {
	if len(r.Looks) == 0 {
		return nil
	}
	primary, last := r.Scores[0], r.Looks[len(r.Looks)-1]
	plot, reach := &draw.Plot{Across: "cases", Last: last.Cases}, 0.0
	for i := range min(len(last.Contrasts), draw.MostSeries) {
		series := draw.Series{Name: contrastLabel(last.Contrasts[i])}
		for n, look := range r.Looks {
			c := look.Contrasts[i]
			if c.Low == nil {
				continue
			}
			reach = max(reach, -*c.Low, *c.High)
			series.Points = append(series.Points, draw.Point{
				X: float64(look.Cases), Y: *c.Difference, Low: *c.Low, High: *c.High, Dot: true,
				Tooltip: fmt.Sprintf("Look %d, %s: %s (%s)",
					n+1, series.Name, signed(c.Difference), interval(c.Low, c.High, signed)),
			})
		}
		plot.Series = append(plot.Series, series)
	}
	if reach == 0 {
		return nil
	}
	fifth := (primary.Scale.High - primary.Scale.Low) / 5
	reach = math.Ceil(reach/fifth) * fifth
	plot.Ticks = tickValues(marks.Range{Low: -reach, High: reach})

	notes := append(direction(primary.Name, primary.LowerIsBetter),
		fmt.Sprintf("Each upright line is a %s that allows for all the looks.", intervalHeading(r.Alpha)),
		"One that leaves out 0 shows a difference, unless missing values could undo it.")
	if last.Stop == r.Audit.Stop {
		notes = append(notes, fmt.Sprintf("The run stopped at look %d, as %s.", len(r.Looks), last.Stop))
	}
	if len(last.Contrasts) > len(plot.Series) {
		more := fmt.Sprintf("The chart has the first %d of %d contrasts.", len(plot.Series), len(last.Contrasts))
		notes = append(notes, more)
	}
	return &chart{Heading: ofPrimary("Difference at each look", r), Plot: plot, Note: strings.Join(notes, " ")}
}

func comparisonCharts(comparison *analysis.Comparison) (charts []*chart) {
	for _, s := range comparison.Scores {
		heading := ofScore("Scores by condition", s.Name, len(comparison.Scores))
		c := pairChart(heading, s.Scale, "A: "+comparison.Runs[0].Name, "B: "+comparison.Runs[1].Name)
		c.Note = strings.Join(direction(s.Name, s.LowerIsBetter), "")
		for _, contrast := range s.Contrasts {
			if contrast.Cases > 0 {
				name := contrast.Condition
				c.addPair(name, *s.Means[0][name], *s.Means[1][name], *contrast.Difference)
			}
		}
		charts = append(charts, c.trimmed())
	}
	return charts
}
