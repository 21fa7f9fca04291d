// Package draw draws a [Plot], a [Scatter] or a [Heatmap] as SVG or PNG, in colours that suit any colour vision.
// An SVG follows the browser's dark mode. Labels stay text, whatever they hold.
package draw

import (
	"fmt"
	"strconv"
)

// The widths at which a figure's text has its full size, in CSS pixels.
const (
	Phone   = 360
	Desktop = 920
)

// A Figure is a [Plot], a [Scatter] or a [Heatmap].
type Figure interface {
	// Height is in CSS pixels, and the same at any width.
	Height() int
	// Description is for a reader who cannot see the figure.
	Description() string
	draw(c canvas, width float64)
}

// A canvas is what SVG and PNG have in common.
type canvas interface {
	fill(b box, colour colour, opacity float64)
	hatch(b box)
	line(p pen, points ...xy)
	dot(at xy, colour colour, tooltip string)
	text(at xy, f font, s string)
}

type xy struct{ x, y float64 }

type box struct{ x, y, width, height float64 }

type pen struct {
	colour colour
	width  float64
	dashes []float64
}

type font struct {
	size   float64
	colour colour
	// anchor is the share of the text that lies left of its position.
	anchor float64
	bold   bool
}

var (
	leftLabel   = font{size: 11, colour: soft}
	centreLabel = font{size: 11, colour: soft, anchor: 0.5}
	rightLabel  = font{size: 11, colour: soft, anchor: 1}
)

// A colour is 0xRRGGBB.
type colour uint32

// These are the colours of the report's page.
const (
	page       colour = 0xffffff
	panel      colour = 0xeeeeee
	rule       colour = 0xdde1e6
	faint      colour = 0xb4b4b4
	soft       colour = 0x5a6472
	ink        colour = 0x1b2129
	accent     colour = 0x1f5fbf
	second     colour = 0xc2570c
	caution    colour = 0xfff4d6
	cautionInk colour = 0x6b4a00
)

var darkMode = map[colour]colour{
	page: 0x14171c, panel: 0x272d36, rule: 0x343c47, faint: 0x59636e, soft: 0x9aa5b3,
	ink: 0xe5e9ee, accent: 0x74a9ff, second: 0xffa463, caution: 0x3a2f10, cautionInk: 0xf5d584,
}

func (c colour) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// A Heading tops a figure. Each part may be empty.
type Heading struct {
	// Banner says what the data are, such as simulated.
	Banner          string
	Title, Subtitle string
}

const bannerHeight, titleHeight = 20, 44

func (h Heading) height() float64 {
	height := 8.0
	if h.Banner != "" {
		height += bannerHeight
	}
	if h.Title != "" {
		height += titleHeight
	}
	return height
}

func (h Heading) drawHeading(c canvas, width float64) {
	top := 0.0
	if h.Banner != "" {
		c.fill(box{0, 0, width, bannerHeight}, caution, 1)
		c.text(xy{width / 2, 14}, font{size: 11, colour: cautionInk, anchor: 0.5, bold: true}, h.Banner)
		top = bannerHeight
	}
	if h.Title != "" {
		c.text(xy{12, top + 21}, font{size: 14, colour: ink, bold: true}, fit(h.Title, width-24, 15.5))
		c.text(xy{12, top + 38}, leftLabel, fit(h.Subtitle, width-24, 11))
	}
}

// An axis spreads the whole numbers from first to last over a stretch of the figure.
type axis struct {
	left, width float64
	first, last int
}

const axisHeight = 44

// at leaves half a step free at each end.
func (a axis) at(x float64) float64 {
	return a.left + a.width*(x-float64(a.first)+0.5)/float64(a.last-a.first+1)
}

// draw labels up to about ten round numbers, as many as fit, along the line y.
func (a axis) draw(c canvas, y float64, name string) {
	labelWidth := 7*len(strconv.Itoa(a.last)) + 10
	most := min(10, max(1, int(a.width)/labelWidth))
	every := 1
	for i := 0; a.last-a.first >= most*every; i++ {
		every = every * []int{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10, 20, ...
	}
	thin := pen{colour: soft, width: 1}
	for n := (a.first + every - 1) / every * every; n <= a.last; n += every {
		x := a.at(float64(n))
		c.line(thin, xy{x, y}, xy{x, y + 4})
		c.text(xy{x, y + 16}, centreLabel, strconv.Itoa(n))
	}
	c.line(thin, xy{a.left, y}, xy{a.left + a.width, y})
	c.text(xy{a.left + a.width/2, y + 31}, centreLabel, name)
}

// fit shortens s to about a width. It cannot measure, since the viewer picks an SVG's font.
func fit(s string, width, size float64) string {
	ems, runes := 0.0, 0
	for _, r := range s {
		runes++
		switch {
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
	return Shorten(s, max(3, int(float64(runes)*width/(ems*size))))
}

// Shorten cuts a label to so many characters. It takes out the middle, since long ids differ at both ends.
func Shorten(s string, most int) string {
	runes := []rune(s)
	if len(runes) <= most {
		return s
	}
	head := most / 2
	tail := most - head - 1
	return string(runes[:head]) + "…" + string(runes[len(runes)-tail:])
}
