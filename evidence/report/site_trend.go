package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

const mostTrendRuns = 30

// A measure is what the runs of one trend share, so that their figures can stand on one scale.
type measure struct {
	experiment, score        string
	scale                    analysis.Range
	lowerIsBetter, simulated bool
}

// A level is a run's primary score under each condition.
type level struct {
	measure
	conditions []string
	cases      int
	alpha      float64
	means      map[string]*float64
	intervals  map[string]*analysis.Range
}

func newLevel(r *analysis.Result, design evidence.Design) *level {
	s := r.Scores[0]
	return &level{measure{r.Experiment, s.Name, s.Scale, s.LowerIsBetter, r.Simulated}, design.Conditions, s.Cases, r.Alpha, s.Means, s.Intervals}
}

// A trend follows an experiment's primary score over its runs, from the oldest.
type trend struct {
	Heading    string
	Conditions []string
	Rows       []trendRow
	// Plot is nil for a single run.
	Plot  *plot
	Notes []string
}

type trendRow struct {
	Number int
	Run    *listedRun
	Design string
	Cases  int
	Means  []string
}

// trendsOf takes the runs from the oldest, and puts the longest trend first.
func trendsOf(runs []*listedRun) (trends []*trend) {
	var measures []measure
	runsOf := map[measure][]*listedRun{}
	for _, run := range runs {
		if run.primary != nil {
			m := run.primary.measure
			if runsOf[m] = append(runsOf[m], run); len(runsOf[m]) == 1 {
				measures = append(measures, m)
			}
		}
	}
	slices.SortStableFunc(measures, func(a, b measure) int {
		return cmp.Or(len(runsOf[b])-len(runsOf[a]), strings.Compare(a.experiment, b.experiment))
	})
	for _, m := range measures {
		trends = append(trends, newTrend(m, runsOf[m]))
	}
	return trends
}

func newTrend(m measure, runs []*listedRun) *trend {
	t := &trend{Heading: fmt.Sprintf("%s: %s, from %s", m.experiment, m.score, rangeInWords(m.scale)), Notes: direction(m.score, m.lowerIsBetter)}
	if m.simulated {
		t.Heading += " (simulated)"
	}
	older := max(0, len(runs)-mostTrendRuns)
	if older > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("The latest %d of %s.", mostTrendRuns, text.Count(len(runs), "run")))
	}
	runs = runs[older:]
	for _, run := range slices.Backward(runs) { // the conditions still in use are the first to get a colour
		for _, condition := range run.primary.conditions {
			if !slices.Contains(t.Conditions, condition) {
				t.Conditions = append(t.Conditions, condition)
			}
		}
	}
	for i, run := range runs {
		row := trendRow{Number: older + i + 1, Run: run, Design: fmt.Sprintf("%.8s", run.audit.DesignHash), Cases: run.primary.cases}
		for _, condition := range t.Conditions {
			if mean, planned := run.primary.means[condition]; planned {
				row.Means = append(row.Means, score(mean))
			} else {
				row.Means = append(row.Means, "")
			}
		}
		t.Rows = append(t.Rows, row)
	}
	if len(runs) > 1 {
		t.draw(m.scale)
	}
	return t
}

func (t *trend) draw(scale analysis.Range) {
	t.Plot = newPlot("run", analysis.Range{Low: float64(t.Rows[0].Number) - 0.5, High: float64(t.Rows[len(t.Rows)-1].Number) + 0.5}, scale, plainTick)
	for i, row := range t.Rows {
		if isMarked(i, len(t.Rows)) {
			t.Plot.mark(float64(row.Number), strconv.Itoa(row.Number))
		}
	}
	for _, condition := range t.Conditions[:min(len(t.Conditions), mostSeries)] {
		t.Plot.Series = append(t.Plot.Series, series{Name: condition})
	}
	if len(t.Conditions) > mostSeries {
		t.Notes = append(t.Notes, fmt.Sprintf("The chart has the first %d of %d conditions.", mostSeries, len(t.Conditions)))
	}
	for i, s := range t.Plot.Series {
		design := ""
		for _, row := range t.Rows {
			run := row.Run
			if mean, between := run.primary.means[s.Name], run.primary.intervals[s.Name]; mean != nil {
				title := fmt.Sprintf("%s, %s: %s (%s %s)", run.Name, s.Name, score(mean), intervalHeading(run.primary.alpha), interval(&between.Low, &between.High, score))
				t.Plot.add(i, float64(row.Number), 1, *mean, *between, title, cmp.Or(design, row.Design) != row.Design)
				design = row.Design
			}
		}
	}
}
