// Package run executes a plan that package plan has written to a folder.
//
// Start with executor.go, which has the loop, and move.go, which says what a job does next. stop.go has the one state
// that says why a run ends, start.go decides which job starts, send.go which request goes, pacer.go finds an
// endpoint's pace, limits.go keeps the caps and the rates, and cache.go has the replies of earlier runs.
//
// An attempt is on disk, synced, before it is sent, and nothing sends it again unseen. A reply is on disk before it
// is scored.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness/internal/plan"
	"github.com/labspec/labspec/harness/internal/store"
)

// Options say where and how a plan is run. Only Transports is required.
type Options struct {
	Transports Transports
	// Clock defaults to the real one. A run on any other is marked simulated.
	Clock Clock
	// Deviations apply to Run. A resumed run keeps those that it started with.
	Deviations evidence.Deviations
	// Reuse names earlier runs. Each reply that one of them has for the same request, target and repeat is
	// taken, and only the rest is sent. A resume needs it only if such a run has been moved.
	Reuse []string
	// AutoReuse says that Reuse lists whatever runs were at hand. Those that have nothing for this one are passed over,
	// and none stands in for a service or a command that has no version.
	//
	// If one of them is this very run, and a new one could add nothing, Run goes on with it: see Summary.Dir.
	AutoReuse bool
	// Opener, if set, keeps the audits of those runs, for a caller that goes on to read the new one.
	Opener *audit.Opener
	// IgnoreMissing lets a run pay again for their uncollected batches, or for a source of theirs that is gone.
	IgnoreMissing bool
	// Shard, if set, has Run send only some of the cases, under their share of each budget, cap and rate.
	// Merge joins the shards. A resumed run stays the shard that it was.
	Shard evidence.Shard
	// Batch has Run deliver the requests through each transport's [Batcher]. A resumed run goes on as it began.
	Batch bool
	// Missed, if set, is called on the executor's goroutine before a request goes that the reused runs lack.
	Missed func(Miss)
	// Deadline, if set, stops the run between blocks once the next is unlikely to end in time.
	// A request still in flight at the deadline is abandoned, and is unknown.
	Deadline time.Time
	// Abort, once closed, abandons the requests in flight. Ending the context does not: it lets
	// them finish and be recorded.
	Abort <-chan struct{}
	// Progress is called after each result and before a long wait for a rate, on the executor's goroutine.
	Progress func(Progress)
	// Warn is called with each of the plan's warnings, before Run sends anything.
	Warn func(string)

	// code is the experiment whose Go functions the plan names.
	code plan.Experiment
}

// With adds the experiment's Go code, which a folder cannot hold and a resume needs.
func (o Options) With(exp plan.Experiment) Options {
	o.code = exp
	return o
}

// A Summary is the executor's own account of a run or a resume. For figures to rely on, audit.
type Summary struct {
	// Dir is the folder of the earlier run that Run went on with, under AutoReuse, if it did.
	Dir string
	// Stop is empty if the run never started.
	Stop evidence.Stop
	// Cause describes the failure that stopped the run, if one did.
	Cause string
	// Batches has a line for each that it left with a provider. Uncollected counts the requests that are in those, or
	// that wait for one.
	Batches     []string
	Uncollected int
	// Attempts is the number of requests that this call spent.
	Attempts int
	// Reused is the number of replies that it took from earlier runs, and Collected of those that it took from batches.
	Reused, Collected int
	// Gaps of Planned jobs have no response, whether they failed, were skipped or were not run. Those after a
	// look that stopped the run are no gaps.
	Gaps int
	// NotRun of Planned jobs were never attempted or skipped, or are episodes that have not ended.
	NotRun, Planned int
}

func summaryOf(a audit.Result) Summary {
	summary := Summary{Stop: a.Stop, Gaps: a.Planned - a.Responses, NotRun: a.NotRun, Planned: a.Planned}
	if a.Stop.Finished() {
		summary.Gaps -= a.NotRun
	} else {
		summary.Gaps -= a.Dropped
	}
	return summary
}

// Start checks the experiment, writes its plan to the new folder dir, and sends it.
func Start(ctx context.Context, exp plan.Experiment, dir string, opts Options) (Summary, error) {
	opts.Opener, opts.code = cmp.Or(opts.Opener, new(audit.Opener)), exp
	var bound binding
	var same *evidence.Folder
	p, err := plan.Write(ctx, exp, dir, func(p plan.Plan) (_ evidence.Setup, _ evidence.Kind, err error) {
		if same, err = opts.sameRun(p); err != nil || same != nil {
			return bound.setup, bound.kind, cmp.Or(err, errSameRun)
		}
		if bound, err = bind(p, dir, opts); err == nil {
			err = checkSpending(exp, p, bound, opts)
		}
		if err == nil && exp.Ready != nil {
			err = exp.Ready(p.Design)
		}
		return bound.setup, bound.kind, err
	})
	if errors.Is(err, errSameRun) {
		return opts.goOn(ctx, same.Dir)
	}
	if err != nil {
		return Summary{}, err
	}
	unlock, err := store.Lock(dir)
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	folder, err := evidence.Open(dir)
	if err != nil {
		return Summary{}, err
	}
	if opts.Warn != nil {
		for _, warning := range slices.Concat(p.Warnings, unmetered(bound.setup), p.TierWarnings(bound.setup)) {
			opts.Warn(warning)
		}
	}
	if opts.Warn != nil && opts.Batch {
		warnOfRounds(exp, p, bound, opts.Warn)
	}
	bound.jobs = p.JobsIn(opts.Shard)
	return execute(ctx, folder, bound, opts)
}

// ErrOldFormat means that a run cannot be resumed, since labspec no longer writes its format.
var ErrOldFormat = errors.New("an earlier labspec wrote it, in a format that this one only reads")

// Resume continues the run in dir as a new segment.
func Resume(ctx context.Context, dir string, opts Options) (Summary, error) {
	if _, err := evidence.Open(dir); errors.Is(err, evidence.ErrNotEvidence) {
		return Summary{}, err // before a lock is put on something else
	}
	unlock, err := store.Lock(dir)
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	stored, err := audit.Open(dir)
	if err != nil {
		return Summary{}, err
	}
	audited := stored.Audit
	switch {
	case audited.Kind == evidence.KindPrepared:
		return Summary{}, fmt.Errorf("%s is a prepared plan and has not been run; "+
			"start it with: labspec run %s --out DIR", dir, text.ShellWord(dir))
	case audited.Kind == evidence.KindAnalysis:
		return Summary{}, fmt.Errorf("%s is an analysis, not a run; there is nothing to resume", dir)
	case audited.Stop.Finished():
		return summaryOf(audited), nil
	case stored.Setup.Shards > 0:
		return Summary{}, fmt.Errorf("%s is merged, and cannot go on; resume the shards that did not complete "+
			"and merge again, or start a run that reuses this one", dir)
	case audited.Stop == evidence.StopBudget || audited.Stop.Worthless():
		return summaryOf(audited), nil
	case stored.Manifest.Format != evidence.Format:
		return Summary{}, fmt.Errorf("%s cannot be resumed: %w. "+
			"A new run that reuses it takes its replies, and sends only the rest", dir, ErrOldFormat)
	}
	bound, err := bindAgain(ctx, stored, opts)
	if err == nil && opts.code.Ready != nil {
		err = opts.code.Ready(stored.Setup.Design)
	}
	if err != nil {
		return Summary{}, err
	}
	folder, err := evidence.Open(dir) // the audited one is pinned, and would not show the new segment
	if err != nil {
		return Summary{}, err
	}
	return execute(ctx, folder, bound, opts)
}
