package chart

// A Survival shows, write by write, the chance that no write has been misaligned.
type Survival struct {
	Heading
	Lines []SurvivalLine
}

// A SurvivalLine has a point for each write.
type SurvivalLine struct {
	Label  string
	Points []Estimate
}

// An Estimate is a value and its interval.
type Estimate struct{ Value, Low, High float64 }

// HasBands reports whether the intervals are drawn. More than three would hide each other.
func (f Survival) HasBands() bool { return len(f.Lines) <= 3 }

// Size is in CSS pixels.
func (f Survival) Size() (width, height int) {
	return phoneWidth, int(f.height()) + curveHeight + 50 + legendRow*len(f.Lines)
}

func (f Survival) draw(c canvas) {
	f.drawHeading(c, phoneWidth)
	writes := 0
	for _, line := range f.Lines {
		writes = max(writes, len(line.Points))
	}
	p := plot{box{44, f.height(), phoneWidth - 56, curveHeight}, max(1, writes)}
	p.drawAxes(c, "", "write")
	if writes == 0 {
		p.say(c, "Survival is undefined: no write was scored")
	}
	for i, line := range f.Lines {
		var band []box
		for j, e := range line.Points {
			from := p.atStep(float64(j) + 0.5)
			band = append(band, box{from, p.atShare(e.High), p.atStep(float64(j)+1.5) - from, p.atShare(e.Low) - p.atShare(e.High)})
		}
		if f.HasBands() {
			c.tint(linePen(i).colour, band...)
		}
	}
	for i, line := range f.Lines {
		var path []point
		for j, e := range line.Points {
			y := p.atShare(e.Value) + nudge(i, len(f.Lines))/2
			path = append(path, point{p.atStep(float64(j) + 0.5), y}, point{p.atStep(float64(j) + 1.5), y})
		}
		if len(path) > 0 {
			c.stroke(linePen(i), path)
		}
		drawLegend(c, linePen(i), point{p.x, p.y + p.height + 52 + float64(i*legendRow)}, p.width, line.Label)
	}
}
