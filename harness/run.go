package harness

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness/internal/store"
)

// Options say where and how a plan is run. Only Transports is required.
type Options struct {
	Transports Transports
	// Clock defaults to the real one. A run on any other is marked simulated.
	Clock Clock
	// Deviations apply to Run. A resumed run keeps those that it started with.
	Deviations Deviations
	// Reuse names earlier runs. Each reply that one of them has for the same request, target and repeat is
	// taken, and only the rest is sent. A resume needs it only if such a run has been moved.
	Reuse []string
	// Shard, if set, has Run send only some of the cases, under their share of each budget, cap and rate.
	// [Merge] joins the shards. A resumed run stays the shard that it was.
	Shard Shard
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
	// Scorers are the experiment's, for Resume. [Options.With] sets them, with the rest of its Go code.
	Scorers map[string]Scorer

	metrics      map[string]Metric
	environments map[string]OpenEnvironment
	agents       map[string]Agent
}

// With adds the experiment's Go code, which a folder cannot hold and [Resume] needs.
func (o Options) With(exp Experiment) Options {
	o.Scorers, o.metrics, o.environments, o.agents = exp.Scorers, exp.Metrics, exp.Environments, exp.Agents
	return o
}

// A Summary is the executor's own account of a run or a resume. For figures to rely on, audit.
type Summary struct {
	// Stop is empty if the run never started.
	Stop evidence.Stop
	// Cause describes the failure that stopped the run, if one did.
	Cause string
	// Attempts is the number of requests that this call spent.
	Attempts int
	// Reused is the number of replies that it took from earlier runs.
	Reused int
	// Gaps of Planned jobs have no response, whether they failed, were skipped or were not run. Those after a
	// look that stopped the run are no gaps.
	Gaps int
	// NotRun of Planned jobs were never attempted or skipped, or are episodes that have not ended.
	NotRun, Planned int
}

// ErrFolderMoved means that a run stopped because its folder was moved, removed or replaced. The
// error that wraps it says where the evidence is now.
var ErrFolderMoved = store.ErrMoved

// Run checks the experiment, writes its plan to the new folder dir, and sends it. A run that stops
// early is not an error: see Summary.Stop. If the error is not nil and Stop is empty, nothing was
// sent. If dir exists, the error wraps [io/fs.ErrExist].
func Run(ctx context.Context, exp Experiment, dir string, opts Options) (Summary, error) {
	var bound binding
	plan, err := writeFolder(ctx, exp, dir, func(plan Plan) (_ evidence.Setup, _ evidence.Kind, err error) {
		if bound, err = plan.bind(opts); err == nil {
			bound.setup.Reuses = sourcesFrom(dir, bound.sources)
		}
		return bound.setup, bound.kind, err
	})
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
		for _, warning := range slices.Concat(plan.Warnings, unmetered(bound.setup), lostSources(bound.sources)) {
			opts.Warn(warning)
		}
	}
	return execute(ctx, folder, bound, plan.jobsIn(opts.Shard), nil, opts.With(exp))
}

// Resume continues the run in dir as a new segment. It audits the folder first, uses the plan
// stored there, and sends only what was never attempted, or what Protocol.Resend allows.
// Each transport's target must equal
// the stored one. A finished run is left as it is.
func Resume(ctx context.Context, dir string, opts Options) (Summary, error) {
	if _, err := evidence.Open(dir); errors.Is(err, evidence.ErrNotEvidence) {
		return Summary{}, err // before a lock is put on something else
	}
	unlock, err := store.Lock(dir)
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	run, err := audit.Open(dir)
	if err != nil {
		return Summary{}, err
	}
	folder, audited := run.Folder, run.Audit
	switch {
	case audited.Kind == evidence.KindPrepared:
		return Summary{}, fmt.Errorf("%s is a prepared plan and has not been run; start it with: labspec run %s --out DIR", dir, dir)
	case audited.Kind == evidence.KindAnalysis:
		return Summary{}, fmt.Errorf("%s is an analysis, not a run; there is nothing to resume", dir)
	case audited.Stop.Finished():
		return Summary{Stop: audited.Stop, Gaps: audited.Planned - audited.Responses - audited.NotRun, NotRun: audited.NotRun, Planned: audited.Planned}, nil
	case folder.Setup.Shards > 0:
		return Summary{}, fmt.Errorf("%s is merged, and cannot go on; resume the shards that did not complete and merge again, or start a run that reuses this one", dir)
	case audited.Stop == evidence.StopBudget:
		return Summary{Stop: audited.Stop, Gaps: audited.Planned - audited.Responses, NotRun: audited.NotRun, Planned: audited.Planned}, nil
	}

	stored := Experiment{Design: folder.Setup.Design, Blocks: folder.Blocks(), Prices: folder.Setup.Prices, Scorers: opts.Scorers, Metrics: opts.metrics, Environments: opts.environments, Agents: opts.agents}
	plan, err := generate(ctx, stored, stored.soundness(), nil)
	if err != nil {
		return Summary{}, err
	}
	moved := opts.Reuse
	opts.Deviations, opts.Shard, opts.Reuse = folder.Setup.Deviations, folder.Setup.Shard, nil
	bound, err := plan.bind(opts)
	if err != nil {
		return Summary{}, err
	}
	for _, role := range plan.Roles {
		if was, now := folder.Setup.Targets[role], bound.setup.Targets[role]; !reflect.DeepEqual(was, now) {
			return Summary{}, fmt.Errorf("%s was run with the %s target %+v and the current one is %+v; use the same settings, or start a new run", dir, role, was, now)
		}
	}
	if bound.kind != audited.Kind {
		return Summary{}, fmt.Errorf("%s is a %s run and cannot be continued as a %s one; start a new run", dir, audited.Kind, bound.kind)
	}
	if bound.sources, err = reopenSources(folder, moved); err != nil {
		return Summary{}, err
	}
	return execute(ctx, folder, bound, audited.Planned, audited.ServedModels, opts)
}
