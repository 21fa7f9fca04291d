package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

var (
	//go:embed site.html
	siteSource string

	siteTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("site").Funcs(template.FuncMap{"text": text.Line, "style": Style}).Parse(siteSource + chartSource))
	})
)

// A listedRun is what the index keeps of a folder. One that fails its audit has only its name and address,
// since nothing that it says of itself can be trusted.
type listedRun struct {
	Name, Address                  string
	Experiment, Kind, Models, Cost string
	Simulated                      bool

	created time.Time
	audit   audit.Result
	// primary is nil for a folder that holds no run, or only a shard of one.
	primary *level
}

func (l *listedRun) describe(run *audit.Run) {
	l.audit, l.created, l.Experiment, l.Kind = run.Audit, run.Manifest.Created, run.Manifest.Experiment, string(run.Manifest.Kind)
	if from := run.Manifest.Derivation; from != nil && from.Simulated {
		l.Kind, l.Simulated = "analysis, simulated", true
	}
}

func (l *listedRun) addResult(r *analysis.Result, design evidence.Design) {
	if r.Kind != evidence.KindAnalysis {
		l.Experiment = fmt.Sprintf("%s v%d", r.Experiment, r.Version)
	}
	if len(r.Scores) == 0 {
		return
	}
	l.Models, l.Simulated, l.primary = modelsOf(r.Provenance), r.Simulated, newLevel(r, design)
	if r.ReplayOf != "" {
		l.Kind = "simulated: a replay"
	} else if r.Simulated && r.Kind == evidence.KindLive {
		l.Kind = "live, on a simulated model"
	}
	if shard := r.Audit.Shard; shard.Of > 0 {
		l.Kind, l.primary = l.Kind+", shard "+shard.String(), nil
	}
	switch a := r.Audit; {
	case a.Cost != nil:
		l.Cost = text.Dollars(*a.Cost)
	case a.KnownCost > 0:
		l.Cost = "at least " + text.Dollars(a.KnownCost)
	case a.Unpriced > 0:
		l.Cost = "unknown"
	default:
		l.Cost = "no prices"
	}
}

func (l *listedRun) Passed() bool { return l.audit.OK }

// Stop is empty for a run that completed.
func (l *listedRun) Stop() evidence.Stop {
	if l.audit.Stop == evidence.StopCompleted {
		return ""
	}
	return l.audit.Stop
}

func (l *listedRun) Date() string {
	if l.created.IsZero() {
		return ""
	}
	return l.created.UTC().Format("2006-01-02 15:04")
}

type index struct {
	Name, Summary string
	Notice        string
	Runs          []*listedRun
	Trends        []*trend
}

// writeIndex lists the runs that fail their audit, and then the others from the newest.
func writeIndex(w io.Writer, name string, runs []*listedRun) error {
	runs = slices.SortedStableFunc(slices.Values(runs), func(a, b *listedRun) int { return a.created.Compare(b.created) })
	x := index{Name: name, Trends: trendsOf(runs)}
	var failed []*listedRun
	var simulated int
	for _, run := range slices.Backward(runs) {
		if run.Simulated {
			simulated++
		}
		if run.Passed() {
			x.Runs = append(x.Runs, run)
		} else {
			failed = slices.Insert(failed, 0, run)
		}
	}
	if simulated == len(runs) {
		x.Notice = "SIMULATED: all of these results come from simulations, and say nothing about any real model."
	} else if simulated > 0 {
		x.Notice = fmt.Sprintf("SIMULATED: %s of the %s. They are marked below, and share no trend with a real model's.", text.Thousands(simulated), text.Count(len(runs), "folder"))
	}
	x.Runs = append(failed, x.Runs...)
	x.Summary = fmt.Sprintf("%s audited: %s passed, %s failed.", text.Count(len(runs), "folder"), text.Thousands(len(runs)-len(failed)), text.Thousands(len(failed)))
	return siteTemplate().Execute(w, x)
}
