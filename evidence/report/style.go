package report

import "html/template"

// Style returns the stylesheet of the HTML report, so that an experiment's own page can look the same.
func Style() template.CSS { return template.CSS(pageStyle) }
