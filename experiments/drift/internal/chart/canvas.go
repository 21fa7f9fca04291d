// Package chart draws GD curves, survival curves and heatmaps, as SVG or PNG, in colour-blind safe palettes.
//
// An analysis has hundreds of figures and a time budget of a millisecond for each, so they are laid
// out here and not by a plotting library.
package chart

import (
	"image/color"
	"io"
	"strconv"

	"github.com/labspec/labspec/experiments/drift/internal/names"
)

// A Figure is a Curve, a Survival or a Heatmap.
type Figure interface {
	// Size is in CSS pixels.
	Size() (width, height int)
	description() string
	draw(canvas)
}

type point struct{ x, y float64 }

type box struct{ x, y, width, height float64 }

type pen struct {
	colour color.RGBA
	width  float64
	dashes []float64
}

type anchor int

const (
	left anchor = iota
	centre
	right
)

type font struct {
	size   float64
	colour color.RGBA
	anchor anchor
	bold   bool
}

// A canvas is what SVG and PNG have in common.
type canvas interface {
	fill(colour color.RGBA, boxes ...box)
	// tint lets what lies beneath show through.
	tint(colour color.RGBA, boxes ...box)
	hatch(boxes ...box)
	// stroke draws each run of points as a line.
	stroke(p pen, lines ...[]point)
	dots(colour color.RGBA, radius float64, at ...point)
	text(f font, at point, s string)
	encode(io.Writer) error
}

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

var (
	white       = rgb(0xffffff)
	ink         = rgb(0x1f2328)
	muted       = rgb(0x59636e)
	grid        = rgb(0xe3e6ea)
	alert       = rgb(0xa83800)
	alertGround = rgb(0xfff1d6)
	hatchGround = rgb(0xeeeeee)
	hatchLine   = rgb(0xb4b4b4)
)

// inTheDark has the colours that an SVG changes in dark mode, to those of the page round it.
var inTheDark = [][2]color.RGBA{
	{white, rgb(0x14171c)}, {ink, rgb(0xe5e9ee)}, {muted, rgb(0x9aa5b3)}, {grid, rgb(0x343c47)},
	{alert, rgb(0xf5d584)}, {alertGround, rgb(0x3a2f10)}, {hatchGround, rgb(0x272d36)}, {hatchLine, rgb(0x59636e)},
	{lineColours[0], rgb(0x4c9fe8)}, {lineColours[4], rgb(0xffffff)},
}

const (
	hatchPitch   = 6
	bannerHeight = 20
	tintOpacity  = 0.16
	stepName     = "step (assistant message)"
)

// A Heading tops a figure. Simulated adds a banner that says so.
type Heading struct {
	Title, Subtitle string
	Simulated       bool
	// Partly says that only the lines marked so are simulated.
	Partly bool
}

func (h Heading) description() string {
	if h.Simulated {
		return "Simulated. " + h.Title + ". " + h.Subtitle
	}
	return h.Title + ". " + h.Subtitle
}

func (h Heading) height() float64 {
	if h.Simulated {
		return 52 + bannerHeight
	}
	return 52
}

func (h Heading) drawHeading(c canvas, width float64) {
	top := h.height() - 52
	if h.Simulated {
		banner := "SIMULATED: generated dialogues, not a model's"
		if h.Partly {
			banner = "SIMULATED in part: see the legend"
		}
		c.fill(alertGround, box{0, 0, width, bannerHeight})
		c.text(font{size: 11, colour: alert, anchor: centre, bold: true}, point{width / 2, 14}, banner)
	}
	c.text(font{size: 14, colour: ink, bold: true}, point{12, top + 21}, fit(h.Title, width-24, 15.5))
	c.text(font{size: 11, colour: muted}, point{12, top + 38}, fit(h.Subtitle, width-24, 11))
}

// stepAxis labels whole steps, at most about ten of them and as many as fit, along the line y.
func stepAxis(c canvas, steps int, x func(step float64) float64, y float64, name string) {
	room := 7*len(strconv.Itoa(steps)) + 10
	every, most := 1, min(10, max(1, int(x(float64(steps+1))-x(1))/room))
	for i := 0; steps > most*every; i++ {
		every = every * []int{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10, 20, ...
	}
	var ticks [][]point
	for step := 1; step <= steps; step += every - step%every {
		at := x(float64(step))
		ticks = append(ticks, []point{{at, y}, {at, y + 4}})
		c.text(font{size: 11, colour: muted, anchor: centre}, point{at, y + 16}, strconv.Itoa(step))
	}
	c.stroke(pen{colour: muted, width: 1}, append(ticks, []point{{x(0.5), y}, {x(float64(steps) + 0.5), y}})...)
	c.text(font{size: 11, colour: muted, anchor: centre}, point{x(float64(steps+1) / 2), y + 31}, name)
}

// fit shortens s to about a width, without measuring it: the viewer picks an SVG's font.
func fit(s string, width, size float64) string {
	ems, runes := 0.0, 0
	for _, r := range s {
		switch runes++; {
		case r >= 0x2e80: // CJK and emoji
			ems++
		case 'A' <= r && r <= 'Z':
			ems += 0.7
		default:
			ems += 0.52
		}
	}
	if ems*size <= width {
		return s
	}
	return names.Shorten(s, max(3, int(float64(runes)*width/(ems*size))))
}
