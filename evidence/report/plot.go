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
	p := &plot{AcrossName: acrossName, across: across, up: analysis.Range{Low: up.High, High: up.Low}}
	for _, value := range tickValues(up) {
		p.Up = append(p.Up, tick{position(value, p.up), label(value)})
	}
	return p
}

func (p *plot) mark(x float64, label string) {
	p.Across = append(p.Across, tick{position(x, p.across), label})
}

// add sets the series apart by a fraction of room, since estimates that agree would hide each other.
func (p *plot) add(i int, x, room, value float64, between analysis.Range, title string, changed bool) {
	n, s := float64(len(p.Series)), &p.Series[i]
	x += (float64(i) - (n-1)/2) * min(0.5*room/n, 0.025*(p.across.High-p.across.Low))
	e := estimate{X: position(x, p.across), Y: position(value, p.up), Low: position(between.Low, p.up), High: position(between.High, p.up), Title: title, Changed: changed}
	if len(s.Points) > 0 {
		e.Before = new(s.Points[len(s.Points)-1])
	}
	s.Points = append(s.Points, e)
}
