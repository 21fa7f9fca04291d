package chart

import (
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"sync"

	"git.sr.ht/~sbinet/gg"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"

	"github.com/labspec/labspec/evidence/text"
)

// scaleFor gives a PNG's pixels for each CSS pixel, enough for print and for dense screens.
func scaleFor(width int) int { return max(2, 3*phoneWidth/width) }

var typefaces = map[bool]func() (*opentype.Font, error){
	false: sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(goregular.TTF) }),
	true:  sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(gobold.TTF) }),
}

// PNG writes a figure as PNG.
func PNG(w io.Writer, f Figure) error {
	width, height := f.Size()
	scale := scaleFor(width)
	pixels := image.NewRGBA(image.Rect(0, 0, width*scale, height*scale))
	c := &raster{scale: float64(scale), pixels: pixels, shapes: gg.NewContextForRGBA(pixels)}
	c.shapes.SetLineCapButt()
	c.fill(white, box{0, 0, float64(width), float64(height)})
	f.draw(c)
	return c.encode(w)
}

type raster struct {
	scale  float64
	pixels *image.RGBA
	shapes *gg.Context
	face   font
	err    error
}

func (c *raster) rectangle(b box) image.Rectangle {
	at := func(v float64) int { return int(math.Round(v * c.scale)) }
	return image.Rect(at(b.x), at(b.y), at(b.x+b.width), at(b.y+b.height))
}

func (c *raster) fill(colour color.RGBA, boxes ...box) {
	paint := image.NewUniform(colour)
	for _, b := range boxes {
		draw.Draw(c.pixels, c.rectangle(b), paint, image.Point{}, draw.Src)
	}
}

func (c *raster) tint(colour color.RGBA, boxes ...box) {
	paint := image.NewUniform(color.NRGBA{colour.R, colour.G, colour.B, uint8(math.Round(255 * tintOpacity))})
	for _, b := range boxes {
		draw.Draw(c.pixels, c.rectangle(b), paint, image.Point{}, draw.Over)
	}
}

func (c *raster) hatch(boxes ...box) {
	c.fill(hatchGround, boxes...)
	for _, b := range boxes {
		r := c.rectangle(b)
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for x := r.Min.X; x < r.Max.X; x++ {
				if (x+y)/int(c.scale)%hatchPitch == 0 {
					c.pixels.SetRGBA(x, y, hatchLine)
				}
			}
		}
	}
}

func (c *raster) stroke(p pen, lines ...[]point) {
	dashes := make([]float64, len(p.dashes))
	for i, dash := range p.dashes {
		dashes[i] = dash * c.scale
	}
	c.shapes.SetColor(p.colour)
	c.shapes.SetLineWidth(p.width * c.scale)
	c.shapes.SetDash(dashes...)
	for _, line := range lines {
		c.shapes.NewSubPath()
		for _, at := range line {
			c.shapes.LineTo(at.x*c.scale, at.y*c.scale)
		}
	}
	c.shapes.Stroke()
}

func (c *raster) dots(colour color.RGBA, radius float64, at ...point) {
	c.shapes.SetColor(colour)
	for _, p := range at {
		c.shapes.DrawCircle(p.x*c.scale, p.y*c.scale, radius*c.scale)
	}
	c.shapes.Fill()
}

func (c *raster) text(f font, at point, s string) {
	if wanted := (font{size: f.size, bold: f.bold}); wanted != c.face {
		if err := c.setFace(wanted); err != nil {
			c.err = err
			return
		}
	}
	c.shapes.SetColor(f.colour)
	c.shapes.DrawStringAnchored(text.Line(s), at.x*c.scale, at.y*c.scale, float64(f.anchor)/2, 0)
}

func (c *raster) setFace(f font) error {
	typeface, err := typefaces[f.bold]()
	if err != nil {
		return err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: f.size * c.scale, DPI: 72})
	if err != nil {
		return err
	}
	c.face = f
	c.shapes.SetFontFace(face)
	return nil
}

func (c *raster) encode(w io.Writer) error {
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return errors.Join(c.err, encoder.Encode(w, c.pixels))
}
