package chart

import "math"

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

// Size is in CSS pixels.
func (f Curve) Size() (width, height int) {
	return phoneWidth, int(f.height()) + curveHeight + 50 + legendRow*(len(f.Lines)+1)
}

func (f Curve) draw(c canvas) {
	f.drawHeading(c, phoneWidth)
	steps, defined := 1, false
	for _, line := range f.Lines {
		steps = max(steps, len(line.Points))
		defined = defined || len(line.Points) > 0 && !math.IsNaN(line.Points[len(line.Points)-1].GD)
	}
	plot := plot{box{44, f.height(), phoneWidth - 56, curveHeight}, steps}
	plot.drawAxes(c, "GD", stepName)
	if !defined {
		plot.say(c, "GD is undefined: no write was scored")
	}

	legend := plot.y + plot.height + 52
	for i, line := range f.Lines {
		line.draw(c, linePen(i), plot.atStep, func(gd float64) float64 { return plot.atShare(gd) + nudge(i, len(f.Lines)) })
		drawLegend(c, linePen(i), point{plot.x, legend + float64(i*legendRow)}, plot.width, line.Label)
	}
	key := legend + float64(len(f.Lines)*legendRow)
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
