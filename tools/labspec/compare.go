package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/tools/internal/console"
)

type compareCmd struct {
	First  nonEmpty `arg:"" optional:"" help:"The folder of one run: A, the old one. By default, the one before B."`
	Second nonEmpty `arg:"" optional:"" help:"The folder of another: B, the new one. By default, the latest under runs/."`

	Format report.Format `enum:"text,markdown,json,csv,html" default:"text" help:"One of ${enum}."`

	ByCase      bool     `help:"Pair runs of different designs by case, and say what differs between them."`
	FailIfWorse *float64 `placeholder:"0.03" help:"Exit 1 if B is shown to be worse by more than this much score."`
	Condition   []string `placeholder:"OLD=NEW" sep:"none" help:"Compare only this one, by one name or both. Repeats."`
	Score       string   `placeholder:"NAME" help:"The score that carries the conclusion. By default, A's primary one."`
}

func (*compareCmd) Help() string {
	return `Audits both runs, pairs their replies, gives B minus A under each condition, for each score, and
lists the cases that broke. Different designs need --by-case. A simulated run beside a live one is refused.
With no run named, it pairs the last two under runs/ by case.

    labspec compare
    labspec compare runs/small-model runs/large-model
    labspec compare runs/main runs/edited --by-case --fail-if-worse 0.03

With --fail-if-worse the exit status is 0 if no regression is shown, 1 for a regression, 2 for runs
that cannot be compared or fail their audit, and 3 if it is undecided: there are too few cases, or
the answer hangs on missing or doubtful replies, or on cases that were changed, removed or left out by a look.`
}

func (c *compareCmd) Run(a *app) error {
	before, after, err := c.open(&a.opener)
	if err != nil && c.FailIfWorse != nil {
		return console.WithStatus(console.ExitBadInput, err) // so that 1 means a regression and nothing else
	}
	if err != nil {
		return err
	}
	opts := analysis.CompareOptions{ByCase: c.ByCase || c.First == "", Score: c.Score, Margin: c.FailIfWorse}
	for _, given := range c.Condition {
		was, now, _ := strings.Cut(given, "=")
		opts.Conditions = append(opts.Conditions, analysis.Pair{Old: was, New: cmp.Or(now, was)})
	}
	comparison, err := analysis.CompareRuns(before, after, opts)
	if err != nil {
		return err
	}
	if err := report.WriteComparison(a.stdout, comparison, c.Format); err != nil {
		return err
	}
	check := comparison.Check
	if check == nil || check.Result == analysis.NoRegression {
		return nil
	}
	// The report may have gone to a job summary, and the log should still say why.
	if check.Result == analysis.Regression {
		return checkFailed(errors.New(check.Reason))
	}
	return stoppedEarly(errors.New(check.Reason))
}

func (c *compareCmd) open(opener *audit.Opener) (before, after *audit.Run, err error) {
	latest, err := runArg{c.Second}.dir()
	if err == nil {
		after, err = opener.Open(latest)
	}
	if err != nil {
		return nil, nil, err
	}
	if c.First != "" {
		before, err = opener.Open(runNamed(c.First))
	} else if before = readRuns(runsName).before(after, opener); before == nil {
		err = fmt.Errorf("no finished run under %s/ is like %s; name the two to compare", runsName, latest)
	}
	return before, after, err
}
