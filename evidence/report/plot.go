package report

import "github.com/labspec/labspec/evidence/analysis"

// mostSeries is the number of colours that can be told apart.
const mostSeries = 7

// A plot follows estimates from left to right. As in a chart, positions are percentages.
type plot struct {
	Across, Up []tick
	AcrossName string
	// Zero is the height of a line to compare with, if there is one.
	Zero   string
	Series []series

	across, up analysis.Range
}

type series struct {
	Name   string
	Points []estimate
}

// An estimate is a value with its interval. Before is the one that a line joins it to.
type estimate struct {
	X, Y, Low, High, Title string
	Before                 *estimate
	// Changed dots that line.
	Changed bool
}

func newPlot(acrossName string, across, up analysis.Range, label func(float64) string) *plot {
	p := &plot{AcrossName: acrossName, across: across, up: up}
	for _, value := range tickValues(up) {
		p.Up = append(p.Up, tick{p.height(value), label(value)})
	}
	return p
}

// height counts from the top.
func (p *plot) height(value float64) string {
	return position(p.up.High-value, analysis.Range{High: p.up.High - p.up.Low})
}

// isMarked picks, of n places across, the last and as many others as a phone has room for.
func isMarked(i, n int) bool {
	const most = 7
	return (n-1-i)%((n+most-1)/most) == 0
}

func (p *plot) mark(x float64, label string) {
	p.Across = append(p.Across, tick{position(x, p.across), label})
}

// add sets the series apart by a fraction of room, since estimates that agree would hide each other.
func (p *plot) add(i int, x, room, value float64, between analysis.Range, title string, changed bool) {
	n, s := float64(len(p.Series)), &p.Series[i]
	x += (float64(i) - (n-1)/2) * min(0.5*room/n, 0.025*(p.across.High-p.across.Low))
	e := estimate{X: position(x, p.across), Y: p.height(value), Low: p.height(between.Low), High: p.height(between.High), Title: title, Changed: changed}
	if len(s.Points) > 0 {
		e.Before = new(s.Points[len(s.Points)-1])
	}
	s.Points = append(s.Points, e)
}
