package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/text"
)

const mostTrendRuns = 30

// A trendKey is what the runs of one trend share, so that their figures can stand on one scale.
type trendKey struct {
	experiment, score        string
	scale                    marks.Range
	lowerIsBetter, simulated bool
}

// A trendPoint is a run's primary score under each condition.
type trendPoint struct {
	key        trendKey
	conditions []string
	alpha      float64
	// levels lacks the conditions that have no mean.
	levels map[string]level
}

type level struct {
	mean float64
	// best is the mean if every doubtful reply is right, and the interval reaches as far as that one's.
	best     float64
	interval marks.Range
	doubtful int
}

func newTrendPoint(r *analysis.Result) *trendPoint {
	s, t := r.Scores[0], r.Scores[0].Table
	key := trendKey{r.Experiment, s.Name, s.Scale, s.LowerIsBetter, r.Simulated}
	p := &trendPoint{key, t.Conditions, r.Alpha, map[string]level{}}
	for column, condition := range t.Conditions {
		mean := s.Means[condition]
		if mean == nil {
			continue
		}
		l := level{*mean, *mean, *s.Intervals[condition], s.Doubtful[condition]}
		if l.doubtful > 0 {
			byCase := marks.CaseMeans(t.Rows, func(row marks.Row) float64 {
				if row.Doubt(column) != "" {
					return t.Best()
				}
				return row.Values[column]
			})
			l.best = marks.Mean(byCase)
			ofBest := t.LevelInterval(l.best, byCase)
			l.interval = marks.Range{Low: min(l.interval.Low, ofBest.Low), High: max(l.interval.High, ofBest.High)}
		}
		p.levels[condition] = l
	}
	return p
}

// A trend follows an experiment's primary score over its runs, from the oldest.
type trend struct {
	Heading    string
	Conditions []string
	Rows       []trendRow
	// Plot is nil for a single run.
	Plot  *draw.Plot
	Notes []string
}

type trendRow struct {
	Number int
	Run    *listedRun
	Means  []trendCell
}

type trendCell struct {
	Mean string
	// Doubts says what doubtful replies could make of the mean, and DoubtsAddress lists them.
	Doubts, DoubtsAddress string
	// Broke is the address of the cases that broke since the run before, where the mean got worse.
	Broke string
}

func (l *listedRun) cellUnder(condition string) (cell trendCell) {
	level, hasMean := l.primary.levels[condition]
	if hasMean {
		cell.Mean = score(&level.mean)
	} else if slices.Contains(l.primary.conditions, condition) {
		cell.Mean = undefined
	}
	if level.doubtful > 0 {
		cell.Doubts = text.Thousands(level.doubtful) + " doubtful; " + score(&level.best) + " if right"
		cell.DoubtsAddress = l.Address + "#cases&outcome=doubtful&under=" + url.QueryEscape(condition)
	}
	return cell
}

// trendsOf takes the runs from the oldest, and puts the longest trend first.
func trendsOf(runs []*listedRun) []*trend {
	var series [][]*listedRun
	for _, run := range runs {
		if run.primary == nil {
			continue
		}
		at := slices.IndexFunc(series, func(earlier []*listedRun) bool { return run.follows(earlier[len(earlier)-1]) })
		if at < 0 {
			at, series = len(series), append(series, nil)
		}
		series[at] = append(series[at], run)
	}
	slices.SortStableFunc(series, func(a, b []*listedRun) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a[0].primary.key.experiment, b[0].primary.key.experiment))
	})
	return marks.Map(series, newTrend)
}

// follows asks for a shared case as well as a shared name, since unrelated configs have the same name by default.
func (l *listedRun) follows(earlier *listedRun) bool {
	if l.primary.key != earlier.primary.key {
		return false
	}
	if l.audit.DesignHash == earlier.audit.DesignHash {
		return true
	}
	c, err := l.comparedWith(earlier)
	return err == nil && len(c.Pairing.Cases) > 0
}

func (l *listedRun) comparedWith(earlier *listedRun) (*analysis.Comparison, error) {
	opts := analysis.CompareOptions{ByCase: true, Names: [2]string{earlier.Name, l.Name}}
	return analysis.CompareRuns(earlier.opened, l.opened, opts)
}

func newTrend(runs []*listedRun) *trend {
	key := runs[0].primary.key
	t := &trend{
		Heading: fmt.Sprintf("%s: %s, from %s", key.experiment, key.score, rangeInWords(key.scale)),
		Notes:   direction(key.score, key.lowerIsBetter),
	}
	if key.simulated {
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
		t.Rows = append(t.Rows, trendRow{older + i + 1, run, marks.Map(t.Conditions, run.cellUnder)})
	}
	if len(runs) > 1 {
		t.draw(key.scale)
	}
	return t
}

func (t *trend) draw(scale marks.Range) {
	t.Plot = &draw.Plot{
		Across: "run", First: t.Rows[0].Number, Last: t.Rows[len(t.Rows)-1].Number, Ticks: tickValues(scale),
	}
	if len(t.Conditions) > draw.MostSeries {
		note := fmt.Sprintf("The chart has the first %d of %d conditions.", draw.MostSeries, len(t.Conditions))
		t.Notes = append(t.Notes, note)
	}
	for _, condition := range t.Conditions[:min(len(t.Conditions), draw.MostSeries)] {
		s, design := draw.Series{Name: condition}, ""
		for _, row := range t.Rows {
			l, hasMean := row.Run.primary.levels[condition]
			if !hasMean {
				continue
			}
			title := fmt.Sprintf("%s, %s: %s (%s %s)", row.Run.Name, condition, score(&l.mean),
				intervalHeading(row.Run.primary.alpha), interval(&l.interval.Low, &l.interval.High, score))
			s.Points = append(s.Points, draw.Point{
				X: float64(row.Number), Y: l.mean, Low: l.interval.Low, High: l.interval.High,
				Dot: true, Tooltip: title, Changed: design != "" && design != row.Run.Design,
			})
			design = row.Run.Design
		}
		t.Plot.Series = append(t.Plot.Series, s)
	}
}
