package main

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

// attend shows a run's progress and warnings until leave is called: on a terminal as a bar, and elsewhere as a log.
func (a *app) attend(opts harness.Options) (_ harness.Options, leave func()) {
	var failures harness.FailureFilter
	var judged ratings
	showFailure := func(p harness.Progress) {
		if failures.Shows(p) {
			fmt.Fprintln(a.stderr, p)
		}
	}
	show, leave := harness.LogProgress(a.stderr), func() {}
	if a.terminal != nil {
		bar := console.StartBar(a.ctx, a.terminal)
		leave = bar.Stop
		show = func(p harness.Progress) {
			if p.Submitted != nil {
				fmt.Fprintln(a.stderr, p)
			}
			showFailure(p)
			bar.Update(p)
		}
	} else if opts.Clock != nil {
		show = showFailure // nobody waits for a simulated clock
	}
	opts.Abort, opts.Warn = a.abort, func(warning string) { a.warn(warning) }
	opts.Progress = func(p harness.Progress) {
		show(p)
		a.warn(judged.see(p)...)
	}
	return opts, leave
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.stderr, "labspec: warning:", text.Line(warning))
	}
}

// unratedBeforeWarning lets a stray reply pass, and still speaks while there is money to save.
const unratedBeforeWarning = 3

// ratings counts a judge's replies as they come. One without a rating is no failure, so nothing stops a run of them.
type ratings struct{ replies, unrated int }

func (r *ratings) see(p harness.Progress) (warnings []string) {
	if !p.Judge {
		return nil
	}
	r.replies++
	if p.Outcome == evidence.Rated || p.Outcome == evidence.Correct || p.Outcome == evidence.Incorrect {
		return nil
	}
	if r.unrated++; r.unrated != unratedBeforeWarning {
		return nil
	}
	return []string{fmt.Sprintf("the judge refused or gave no rating in %d of its %d replies so far. "+
		"The run goes on; to stop paying, press Ctrl-C", r.unrated, r.replies)}
}
