package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/report/internal/explorer"
	"github.com/labspec/labspec/evidence/text"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed section.html
	sectionSource string
	//go:embed chart.html
	chartSource string
	//go:embed page.css
	pageStyle string
	//go:embed chart.css
	chartStyle string

	pageTemplate = sync.OnceValue(func() *template.Template { return parsePage(pageSource + sectionSource) })
)

// parsePage gives a page the stylesheet and the charts. The template escapes markup, and text spells out
// what would reorder or hide the words around it.
func parsePage(source string) *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"text":           text.Line,
		"style":          func() template.CSS { return template.CSS(pageStyle + chartStyle) },
		"markDifference": markDifference,
		"inlinePlot":     inlinePlot,
		"linkName":       func(address string) string { return strings.TrimPrefix(path.Base(address), "#") },
		"phoneWidth":     func() int { return draw.Phone },
	}).Parse(source + chartSource))
}

type page struct {
	*Document
	Charts []*chart
	// Without an Explorer the page has no script.
	Explorer *explorer.View

	ExplorerStyle template.CSS
	ScriptHash    string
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
	sum := sha256.Sum256([]byte(explorer.Script()))
	p.ScriptHash = base64.StdEncoding.EncodeToString(sum[:])
	if p.Explorer != nil {
		p.ExplorerStyle = template.CSS(explorer.Style)
	}
	if err := pageTemplate().Execute(w, p); err != nil {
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
