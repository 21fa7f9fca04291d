package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"path"
	"sync"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/report/internal/explorer"
	"github.com/labspec/labspec/evidence/text"
)

var (
	//go:embed page.html section.html chart.html site.html
	templateFiles embed.FS
	//go:embed page.css
	pageStyle string
)

// templates escape markup, and their function text spells out what would reorder or hide the words around it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":           text.Line,
		"style":          func() template.CSS { return template.CSS(pageStyle) },
		"explorerStyle":  func() template.CSS { return template.CSS(explorer.Style) },
		"scriptHash":     explorer.ScriptHash,
		"markDifference": markDifference,
		"inlinePlot":     inlinePlot,
		"fileName":       path.Base,
		"phoneWidth":     func() int { return draw.Phone },
	}).ParseFS(templateFiles, "*.html"))
})

type page struct {
	*Document
	Charts []*chart
	// Without an Explorer the page has no script.
	Explorer *explorer.View
}

func runPage(run *audit.Run, result *analysis.Result) page {
	p := page{Document: runDocument(run, result, htmlRows)}
	if len(result.Scores) > 0 { // or the folder holds no run
		p.Explorer = runExplorer(run, result)
	}
	if len(result.Scores) > 0 && !run.Setup.IsRecording() {
		p.Charts = runCharts(result, run.Setup.Design.Conditions)
	}
	return p
}

// write ends the page itself, since a template would need all of the explorer's data at once.
func (p page) write(w io.Writer) error {
	if err := templates().ExecuteTemplate(w, "page.html", p); err != nil {
		return err
	}
	if p.Explorer != nil {
		if err := p.Explorer.Write(w); err != nil {
			return err
		}
	}
	_, err := fmt.Fprint(w, "</body>\n</html>\n")
	return err
}
