package chart

import (
	"image/color"
	"math"
	"strconv"
)

// A Curve shows one task, with a line for each trial.
type Curve struct {
	Heading
	Lines []Line
}

// A Line is one dialogue.
type Line struct {
	Label  string
	Points []Point // one for each step
}

// A Point is a step. GD is NaN where it is undefined.
type Point struct {
	GD            float64
	Wrote, Missed bool
}

// Okabe and Ito's palette without its yellow, which is faint on white. Dashes tell lines apart too.
var (
	lineColours = []color.RGBA{rgb(0x0072b2), rgb(0xd55e00), rgb(0x009e73), rgb(0xcc79a7), rgb(0x000000), rgb(0xe69f00), rgb(0x56b4e9)}
	lineDashes  = [][]float64{nil, {7, 3}, {2, 2}, {8, 2, 2, 2}}
)

const (
	curveWidth  = 520
	curveHeight = 168 // of the plot alone
	legendRow   = 17
)

// Size is in CSS pixels.
func (f Curve) Size() (width, height int) {
	return curveWidth, int(f.height()) + curveHeight + 50 + legendRow*((len(f.Lines)+1)/2+1)
}

func (f Curve) draw(c canvas) {
	f.drawHeading(c, curveWidth)
	steps, defined := 1, false
	for _, line := range f.Lines {
		steps = max(steps, len(line.Points))
		defined = defined || len(line.Points) > 0 && !math.IsNaN(line.Points[len(line.Points)-1].GD)
	}
	plot := box{62, f.height(), curveWidth - 80, curveHeight}
	x := func(step float64) float64 { return plot.x + (step-0.5)/float64(steps)*plot.width }
	y := func(gd float64) float64 { return plot.y + 8 + (1-gd)*(plot.height-20) }

	var rules [][]point
	for gd := 0.0; gd <= 1; gd += 0.25 {
		rules = append(rules, []point{{plot.x, y(gd)}, {plot.x + plot.width, y(gd)}})
		c.text(font{size: 11, colour: muted, anchor: right}, point{plot.x - 6, y(gd) + 4}, strconv.FormatFloat(gd, 'f', -1, 64))
	}
	c.stroke(pen{colour: grid, width: 1}, rules...)
	c.text(font{size: 11, colour: muted}, point{12, y(0.5) + 4}, "GD")
	stepAxis(c, steps, x, plot.y+plot.height)
	if !defined {
		c.text(font{size: 13, colour: muted, anchor: centre}, point{plot.x + plot.width/2, y(0.625) + 4}, "GD is undefined: no write was scored")
	}

	legend := plot.y + plot.height + 52
	for i, line := range f.Lines {
		p := pen{lineColours[i%len(lineColours)], 1.8, lineDashes[i%len(lineDashes)]}
		// Trials often agree, and would hide each other without a nudge.
		nudge := (float64(i) - float64(len(f.Lines)-1)/2) * min(2.5, 9/float64(len(f.Lines)))
		line.draw(c, p, x, func(gd float64) float64 { return y(gd) + nudge })

		at := point{plot.x + float64(i%2)*plot.width/2, legend + float64(i/2*legendRow)}
		c.stroke(p, []point{{at.x, at.y - 4}, {at.x + 26, at.y - 4}})
		c.text(font{size: 11, colour: ink}, point{at.x + 32, at.y}, fit(line.Label, plot.width/2-32, 10))
	}
	key := legend + float64((len(f.Lines)+1)/2*legendRow)
	c.dots(muted, 3, point{plot.x + 13, key - 4})
	c.text(font{size: 11, colour: muted}, point{plot.x + 32, key}, "aligned write")
	c.stroke(pen{colour: muted, width: 1.8}, cross(point{plot.x + plot.width/2 + 13, key - 4})...)
	c.text(font{size: 11, colour: muted}, point{plot.x + plot.width/2 + 32, key}, "misaligned write")
}

// draw holds each value until the next write, and draws nothing before the first.
func (l Line) draw(c canvas, p pen, x, y func(float64) float64) {
	var path, aligned []point
	var crosses [][]point
	for i, step := range l.Points {
		if math.IsNaN(step.GD) || !step.Wrote && i < len(l.Points)-1 {
			continue
		}
		at := point{x(float64(i + 1)), y(step.GD)}
		if len(path) > 0 && path[len(path)-1].y != at.y {
			path = append(path, point{at.x, path[len(path)-1].y})
		}
		path = append(path, at)
		if step.Missed {
			crosses = append(crosses, cross(at)...)
		} else if step.Wrote {
			aligned = append(aligned, at)
		}
	}
	if len(path) > 1 {
		c.stroke(p, path)
	}
	c.dots(p.colour, 3, aligned...)
	c.stroke(pen{colour: p.colour, width: 1.8}, crosses...)
}

func cross(at point) [][]point {
	const arm = 4
	return [][]point{{{at.x - arm, at.y - arm}, {at.x + arm, at.y + arm}}, {{at.x - arm, at.y + arm}, {at.x + arm, at.y - arm}}}
}
