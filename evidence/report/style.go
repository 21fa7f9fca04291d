package report

import (
	_ "embed"
	"html/template"
)

var (
	//go:embed chart.html
	chartSource string
	//go:embed chart.css
	chartStyle string
)

// Style returns the stylesheet of the HTML report, so that an experiment's own page can look the same.
func Style() template.CSS { return template.CSS(pageStyle + chartStyle) }
