package chart

import (
	"fmt"
	"html"
	"image/color"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/labspec/labspec/evidence/text"
)

// SVG writes a figure as SVG.
func SVG(w io.Writer, f Figure) error {
	width, height := f.Size()
	c := &svg{out: fmt.Appendf(make([]byte, 0, 8<<10),
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif">`+"\n<title>%s</title>\n",
		width, height, html.EscapeString(text.Line(f.description())))}
	c.add(darkStyle())
	c.fill(white, box{0, 0, float64(width), float64(height)})
	f.draw(c)
	return c.encode(w)
}

var darkStyle = sync.OnceValue(func() string {
	style := "<style>@media (prefers-color-scheme: dark){"
	for _, pair := range inTheDark {
		style += fmt.Sprintf(`[fill="%s"]{fill:%s}[stroke="%[1]s"]{stroke:%[2]s}`, hex(pair[0]), hex(pair[1]))
	}
	return style + "}</style>\n"
})

type svg struct {
	out     []byte
	hatched bool
}

func (c *svg) add(parts ...string) {
	for _, part := range parts {
		c.out = append(c.out, part...)
	}
}

// number adds a prefix and a length to two decimals.
func (c *svg) number(prefix string, v float64) {
	c.out = strconv.AppendFloat(append(c.out, prefix...), math.Round(v*100)/100, 'f', -1, 64)
}

func hex(c color.RGBA) string { return fmt.Sprintf("#%x", []byte{c.R, c.G, c.B}) }

func (c *svg) fill(colour color.RGBA, boxes ...box) { c.paint(hex(colour), boxes) }

func (c *svg) tint(colour color.RGBA, boxes ...box) {
	c.number(`<g opacity="`, tintOpacity)
	c.add(`">`)
	c.fill(colour, boxes...)
	c.add("</g>\n")
}

func (c *svg) hatch(boxes ...box) {
	if !c.hatched {
		c.hatched = true
		c.out = fmt.Appendf(c.out, `<defs><pattern id="undefined" width="%d" height="%[1]d" patternUnits="userSpaceOnUse">`+
			`<path d="M0 0h%[1]dv%[1]dH0z" fill="%s"/><path d="M0 %[1]dL%[1]d 0" stroke="%[3]s"/></pattern></defs>`+"\n",
			hatchPitch, hex(hatchGround), hex(hatchLine))
	}
	c.paint("url(#undefined)", boxes)
}

func (c *svg) paint(fill string, boxes []box) {
	if len(boxes) == 0 {
		return
	}
	c.add(`<path shape-rendering="crispEdges" fill="`, fill, `" d="`)
	for _, b := range boxes {
		c.number("M", b.x)
		c.number(" ", b.y)
		c.number("H", b.x+b.width)
		c.number("V", b.y+b.height)
		c.number("H", b.x)
		c.add("z")
	}
	c.add("\"/>\n")
}

func (c *svg) stroke(p pen, lines ...[]point) {
	if len(lines) == 0 {
		return
	}
	c.add(`<path fill="none" stroke="`, hex(p.colour))
	c.number(`" stroke-width="`, p.width)
	prefix := `" stroke-dasharray="`
	for _, dash := range p.dashes {
		c.number(prefix, dash)
		prefix = " "
	}
	c.add(`" d="`)
	for _, line := range lines {
		command := "M"
		for _, at := range line {
			c.number(command, at.x)
			c.number(" ", at.y)
			command = "L"
		}
	}
	c.add("\"/>\n")
}

func (c *svg) dots(colour color.RGBA, radius float64, at ...point) {
	for _, p := range at {
		c.number(`<circle cx="`, p.x)
		c.number(`" cy="`, p.y)
		c.number(`" r="`, radius)
		c.add(`" fill="`, hex(colour), "\"/>\n")
	}
}

func (c *svg) text(f font, at point, s string) {
	c.number(`<text x="`, at.x)
	c.number(`" y="`, at.y)
	c.number(`" font-size="`, f.size)
	c.add(`" fill="`, hex(f.colour), [...]string{centre: `" text-anchor="middle`, right: `" text-anchor="end`}[f.anchor])
	if f.bold {
		c.add(`" font-weight="bold`)
	}
	c.add(`">`, html.EscapeString(text.Line(s)), "</text>\n")
}

func (c *svg) encode(w io.Writer) error {
	c.add("</svg>\n")
	_, err := w.Write(c.out)
	return err
}
