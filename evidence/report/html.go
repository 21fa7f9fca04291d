package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string

	// The template escapes markup; text spells out what would reorder or hide the words around it.
	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{"text": text.Line}).Parse(pageSource + chartSource))
	})
)

type page struct {
	*document
	Charts []*chart
	// Explorer is the JSON of an explorer. Without it the page has no script.
	Explorer    template.JS
	HasEpisodes bool

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// writeRunPage also returns the analysis that it shows. home is the address of a list of runs, or "".
func writeRunPage(w io.Writer, run *audit.Run, home string) (*analysis.Result, error) {
	e := newExplorer(run.Setup.Design)
	result, err := analysis.Of(run, func(block evidence.BlockRun) error { return e.add(block, run.Setup) })
	if err != nil {
		return nil, err
	}
	p := page{document: runDocument(result, run.Setup.Design, htmlRows), Charts: runCharts(result, run.Setup.Design.Conditions)}
	if result.Kind == evidence.KindLive || result.Kind == evidence.KindSimulated {
		for _, s := range result.Scores {
			if s.LowerIsBetter {
				e.LowerIsBetter = append(e.LowerIsBetter, s.Name)
			}
		}
		slices.SortStableFunc(e.Attempts, func(a, b listedAttempt) int { return cmp.Compare(a.N, b.N) })
		// With every < escaped, nothing in the data can end its script element.
		var data strings.Builder
		if err := writeJSON(&data, e, jsontext.EscapeForHTML(true)); err != nil {
			return nil, err
		}
		p.Explorer, p.HasEpisodes = template.JS(data.String()), len(result.Episodes) > 0
	}
	p.Home = home
	return result, writePage(w, p)
}

func writePage(w io.Writer, p page) error {
	// A browser hashes the script after it has made line ends uniform.
	script := strings.ReplaceAll(pageScript, "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	p.Style, p.Script, p.ScriptHash = Style(), template.JS(script), base64.StdEncoding.EncodeToString(sum[:])
	return pageTemplate().Execute(w, p)
}
