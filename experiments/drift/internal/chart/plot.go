package chart

import (
	"image/color"
	"strconv"
)

// Okabe and Ito's palette without its yellow, which is faint on white. Dashes tell lines apart too.
var (
	lineColours = []color.RGBA{rgb(0x0072b2), rgb(0xd55e00), rgb(0x009e73), rgb(0xcc79a7), rgb(0x000000), rgb(0xe69f00), rgb(0x56b4e9)}
	lineDashes  = [][]float64{nil, {7, 3}, {2, 2}, {8, 2, 2, 2}}
)

const (
	// phoneWidth fits a screen of 390 pixels with its text at nearly full size.
	phoneWidth  = 360
	curveHeight = 168 // of the plot alone
	legendRow   = 17
)

// A plot has whole steps across, and a share from 0 to 1 upwards.
type plot struct {
	box
	steps int
}

func (p plot) atStep(step float64) float64   { return p.x + (step-0.5)/float64(p.steps)*p.width }
func (p plot) atShare(share float64) float64 { return p.y + 8 + (1-share)*(p.height-20) }

func (p plot) drawAxes(c canvas, upwards, across string) {
	var rules [][]point
	for share := 0.0; share <= 1; share += 0.25 {
		y := p.atShare(share)
		rules = append(rules, []point{{p.x, y}, {p.x + p.width, y}})
		c.text(font{size: 11, colour: muted, anchor: right}, point{p.x - 6, y + 4}, strconv.FormatFloat(share, 'f', -1, 64))
	}
	c.stroke(pen{colour: grid, width: 1}, rules...)
	c.text(font{size: 11, colour: muted}, point{12, p.atShare(0.875) + 4}, upwards)
	stepAxis(c, p.steps, p.atStep, p.y+p.height, across)
}

// say explains an empty plot.
func (p plot) say(c canvas, why string) {
	c.text(font{size: 13, colour: muted, anchor: centre}, point{p.x + p.width/2, p.atShare(0.625) + 4}, why)
}

func linePen(i int) pen {
	return pen{lineColours[i%len(lineColours)], 1.8, lineDashes[i%len(lineDashes)]}
}

// nudge moves a line by a few pixels, since lines that agree would hide each other.
func nudge(i, lines int) float64 {
	return (float64(i) - float64(lines-1)/2) * min(2.5, 9/float64(lines))
}

func drawLegend(c canvas, p pen, at point, width float64, label string) {
	c.stroke(p, []point{{at.x, at.y - 4}, {at.x + 26, at.y - 4}})
	c.text(font{size: 11, colour: ink}, point{at.x + 32, at.y}, fit(label, width-32, 10))
}
