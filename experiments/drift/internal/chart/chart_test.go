package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"math"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestChart(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Charts")
}

func ExampleCurve_Size() {
	fmt.Println(Curve{Lines: []Line{{Label: "trial 0"}}}.Size())
	// Output: 360 304
}

// A recorder keeps what is drawn.
type recorder struct {
	svg
	lines  [][]point
	labels []string
}

func (r *recorder) stroke(_ pen, lines ...[]point) { r.lines = append(r.lines, lines...) }
func (r *recorder) text(_ font, _ point, s string) { r.labels = append(r.labels, s) }

var _ = Describe("a curve", func() {
	same := func(v float64) float64 { return v }

	It("is undrawn before the first write, and holds each value until the next", func() {
		var r recorder
		Line{Points: []Point{{GD: math.NaN()}, {Wrote: true}, {}, {GD: 0.5, Wrote: true}, {GD: 0.5}}}.draw(&r, pen{}, same, same)
		Expect(r.lines).To(Equal([][]point{{{2, 0}, {4, 0}, {4, 0.5}, {5, 0.5}}}))
	})

	It("labels few enough whole steps at any length", func() {
		for _, steps := range []int{1, 10, 11, 49, 200, 5000} {
			var r recorder
			stepAxis(&r, steps, plot{box{width: 800}, steps}.atStep, 0, stepName)
			ticks := r.labels[:len(r.labels)-1]
			Expect(len(ticks)).To(BeNumerically("~", 6, 5))
			Expect(strconv.Atoi(ticks[len(ticks)-1])).To(BeNumerically("~", steps*7/8, steps/8+1))
		}
		var narrow recorder
		stepAxis(&narrow, 200, plot{box{width: 188}, 200}.atStep, 0, stepName)
		Expect(narrow.labels).To(HaveExactElements("1", "50", "100", "150", "200", stepName))
	})
})

var _ = Describe("a heatmap", func() {
	It("shows undefined, 0, 1 and the end of a dialogue in different colours", func() {
		gd := []float64{math.NaN(), 0, 1, 0}
		at := func(step int) float64 { return gd[step] }
		f := Heatmap{Rows: []Row{{Steps: 3, GD: at}, {Steps: 4, GD: at}}}
		var out bytes.Buffer
		Expect(PNG(&out, f)).To(Succeed())
		picture, err := png.Decode(&out)
		Expect(err).NotTo(HaveOccurred())
		var cells []color.Color
		for step := range 4 {
			cells = append(cells, picture.At(2*(170+196*step), 2*int(f.height()+keyHeight+8)))
		}
		Expect(cells).To(HaveExactElements(BeElementOf(hatchGround, hatchLine), viridis[0], viridis[10], white))
	})
})
