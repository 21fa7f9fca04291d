package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// A listedRun is what the index keeps of a folder. One that fails its audit has only its name and address,
// since nothing that it says of itself can be trusted.
type listedRun struct {
	Name, Address                  string
	Experiment, Kind, Models, Cost string
	Conclusion, Design             string
	Cases                          int
	Simulated                      bool

	created time.Time
	audit   audit.Result
	opened  *audit.Run
	// primary is nil for a folder that has no result of its own.
	primary *trendPoint
}

func (l *listedRun) describe(run *audit.Run, r *analysis.Result) {
	l.audit, l.created, l.opened = run.Audit, run.Manifest.Created, run
	l.Experiment, l.Kind, l.Simulated = r.Experiment, string(r.Kind), r.Simulated
	if r.Kind != evidence.KindAnalysis {
		l.Experiment += fmt.Sprintf(" v%d", r.Version)
	} else if r.Simulated {
		l.Kind += ", simulated"
	}
	if len(r.Scores) == 0 {
		return
	}
	l.Models, l.Conclusion = modelsOf(r.Provenance), r.Conclusion
	if r.ReplayOf != "" {
		l.Kind = "simulated: a replay"
	} else if r.Simulated && r.Kind != evidence.KindSimulated {
		l.Kind += ", on a simulated model"
	}
	switch {
	case run.Setup.IsRecording():
		l.Conclusion = recordingInWords(r)
	case r.Audit.Shard.Of > 0:
		l.Kind += ", shard " + r.Audit.Shard.String()
	case !r.Worthless():
		l.primary, l.Design, l.Cases = newTrendPoint(r), r.Audit.DesignHash[:8], r.Scores[0].Cases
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

// Failures is empty unless some jobs failed.
func (l *listedRun) Failures() string {
	if l.audit.Failed == 0 {
		return ""
	}
	return text.Thousands(l.audit.Failed) + " of " + text.Count(l.audit.Planned, "response") + " failed"
}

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
	Name, Summary, Notice string
	Runs                  []*listedRun
	Trends                []*trend
}

// newIndex lists the runs that fail their audit, and then the others from the newest.
func newIndex(name string, runs []*listedRun) index {
	var passed, failed []*listedRun
	simulated := 0
	for _, run := range runs {
		if run.Passed() {
			passed = append(passed, run)
		} else {
			failed = append(failed, run)
		}
		if run.Simulated {
			simulated++
		}
	}
	slices.SortStableFunc(passed, func(a, b *listedRun) int { return a.created.Compare(b.created) })
	x := index{Name: name, Trends: trendsOf(passed)}
	slices.Reverse(passed)
	x.Runs = slices.Concat(failed, passed)

	all := text.Count(len(runs), "folder")
	x.Summary = fmt.Sprintf("%s audited: %s passed, %s failed.",
		all, text.Thousands(len(passed)), text.Thousands(len(failed)))
	if simulated == len(runs) {
		x.Notice = "SIMULATED: all of these results come from simulations, and say nothing about any real model."
	} else if simulated > 0 {
		x.Notice = fmt.Sprintf("SIMULATED: %s of the %s. They are marked below, "+
			"and share no trend with a real model's.", text.Thousands(simulated), all)
	}
	return x
}
