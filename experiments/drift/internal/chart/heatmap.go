package chart

import (
	"image/color"
	"math"
	"strconv"
)

// A Heatmap has the step across and dialogues down.
type Heatmap struct {
	Heading
	Rows []Row
	// Narrow lays it out for a phone.
	Narrow bool
}

// A Row is one dialogue. GD is NaN at a step where it is undefined.
type Row struct {
	Label, Reward string
	Steps         int
	GD            func(step int) float64 // from 0
}

// viridis rises evenly in lightness, so it reads in grey and with any colour vision. Its darkest fifth
// is left out, which would be lost on a dark page.
var viridis = []color.RGBA{
	rgb(0x414487), rgb(0x375a8c), rgb(0x2e6e8e), rgb(0x26828e), rgb(0x20958b), rgb(0x22a884),
	rgb(0x3bbb75), rgb(0x63cb5f), rgb(0x95d840), rgb(0xcae11f), rgb(0xfde725),
}

const (
	heatmapWidth = 920
	keyHeight    = 64
	shades       = 101
	undefined    = shades
	labelledRows = 120
)

func shade(level int) color.RGBA {
	from, to, part := viridis[level/10], viridis[min(level/10+1, 10)], level%10
	mix := func(a, b uint8) uint8 { return uint8((int(a)*(10-part) + int(b)*part) / 10) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}

// rowHeight leaves room for labels while there are few rows, and then keeps the map a few screens tall.
func (f Heatmap) rowHeight() float64 {
	switch n := len(f.Rows); {
	case n <= 30:
		return 18
	case n <= labelledRows:
		return 12
	case n <= 2000:
		return float64(max(1, 1000/n))
	default:
		return 2000 / float64(n)
	}
}

// Size is in CSS pixels.
func (f Heatmap) Size() (width, height int) {
	if width = heatmapWidth; f.Narrow {
		width = phoneWidth
	}
	return width, int(f.height()+f.rowHeight()*float64(len(f.Rows))) + keyHeight + 44
}

func (f Heatmap) draw(c canvas) {
	pixels, _ := f.Size()
	width := float64(pixels)
	f.drawHeading(c, width)
	steps, margin, tall := 1, 76.0, f.rowHeight()
	labelled := len(f.Rows) <= labelledRows
	for _, row := range f.Rows {
		steps = max(steps, row.Steps)
		if labelled {
			margin = max(margin, min(width/3, 20+5.6*float64(len(row.Label))))
		}
	}
	plot := box{math.Round(margin), f.height() + keyHeight, width - math.Round(margin) - 52, tall * float64(len(f.Rows))}
	x := func(step float64) float64 { return plot.x + (step-0.5)/float64(steps)*plot.width }
	drawKey(c, point{12, f.height()})

	gap := 0.0
	if labelled {
		gap = 1
	}
	var cells [shades + 1][]box
	for i, row := range f.Rows {
		for from, to := 0, 0; from < row.Steps; from = to {
			level := levelOf(row.GD(from))
			for to++; to < row.Steps && levelOf(row.GD(to)) == level; {
				to++
			}
			start, end := x(float64(from)+0.5), x(float64(to)+0.5)
			cells[level] = append(cells[level], box{start, plot.y + float64(i)*tall, end - start, tall - gap})
		}
	}
	c.hatch(cells[undefined]...)
	for level, boxes := range cells[:shades] {
		c.fill(shade(level), boxes...)
	}
	stepAxis(c, steps, x, plot.y+plot.height+2, stepName)

	label := font{size: 10, colour: muted, anchor: right}
	if !labelled {
		c.text(label, point{plot.x - 6, plot.y - 8}, "dialogue")
		for tenth := range 11 {
			i := tenth * (len(f.Rows) - 1) / 10
			c.text(label, point{plot.x - 6, plot.y + (float64(i)+0.5)*tall + 4}, strconv.Itoa(i+1))
		}
		return
	}
	c.text(label, point{plot.x - 6, plot.y - 6}, "task, trial")
	c.text(label, point{width - 12, plot.y - 6}, "reward")
	label.colour = ink
	for i, row := range f.Rows {
		y := plot.y + (float64(i)+0.5)*tall + 3
		c.text(label, point{plot.x - 6, y}, fit(row.Label, plot.x-12, 10))
		c.text(label, point{width - 12, y}, row.Reward)
	}
}

// levelOf keeps the colour of 0 for exactly 0.
func levelOf(gd float64) int {
	if math.IsNaN(gd) {
		return undefined
	}
	return int(math.Ceil(gd*(shades-1) - 1e-9))
}

func drawKey(c canvas, at point) {
	const wide, tall = 1.5, 12
	label := font{size: 11, colour: muted}
	for level := range shades {
		c.fill(shade(level), box{at.x + float64(level)*wide, at.y, wide, tall})
	}
	for i, name := range []string{"GD 0", "0.5", "1"} {
		c.text(font{size: 11, colour: muted, anchor: anchor(i)}, point{at.x + float64(i*shades)*wide/2, at.y + 25}, name)
	}
	c.hatch(box{at.x + 172, at.y, 24, tall})
	c.text(label, point{at.x + 202, at.y + 10}, "undefined: no write yet")
	c.fill(hatchLine, box{at.x + 172, at.y + 18, 24, tall})
	c.fill(white, box{at.x + 173, at.y + 19, 22, tall - 2})
	c.text(label, point{at.x + 202, at.y + 28}, "the dialogue has ended")
}
