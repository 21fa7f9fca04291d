package draw_test

import (
	"fmt"
	"regexp"

	"github.com/labspec/labspec/evidence/report/draw"
)

// To draw how a rate moved over three runs, describe the plot and choose a width. This prints the figure's labels;
// save its bytes as a file, or put them in a page.
func ExampleSVG() {
	plot := draw.Plot{
		Heading: draw.Heading{Title: "Accuracy"},
		Across:  "run", First: 1, Last: 3, Ticks: []float64{0, 0.5, 1},
		Series: []draw.Series{{Name: "terse", Points: []draw.Point{
			{X: 1, Y: 0.6, Low: 0.4, High: 0.8, Dot: true},
			{X: 2, Y: 0.7, Low: 0.5, High: 0.85, Dot: true},
			{X: 3, Y: 0.9, Low: 0.75, High: 0.97, Dot: true},
		}}},
	}
	figure := draw.SVG(plot, draw.Phone)

	var labels []string
	for _, match := range regexp.MustCompile(`>([^<]+)</text>`).FindAllSubmatch(figure, -1) {
		labels = append(labels, string(match[1]))
	}
	fmt.Println(labels)
	// Output: [Accuracy 0 0.5 1 1 2 3 run terse]
}
