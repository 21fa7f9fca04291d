package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness/internal/plan"
	"github.com/labspec/labspec/harness/internal/store"
)

// This file decides what the earlier runs of an experiment are good for, when nobody has named them.

// takesFrom reports whether a run may take an earlier one's replies to a role.
func takesFrom(setup, earlier evidence.Setup, role string) bool {
	own := setup.Targets[role]
	return mayReuse(own, earlier.Targets[role]) && (!setup.AutoReuse || !own.MayHaveChanged())
}

// heirOf names the role that may take an earlier run's single requests to one of its roles, and is empty if none may. A
// model that was the subject may now be compared under a name of its own.
func heirOf(setup, earlier evidence.Setup, role string) string {
	if _, has := setup.Targets[role]; has && takesFrom(setup, earlier, role) {
		return role
	}
	for _, heir := range slices.Sorted(maps.Keys(setup.Targets)) {
		own := setup.Targets[heir]
		asksAlike := heir != evidence.RoleJudge && heir != evidence.RoleUser && role != evidence.RoleJudge
		if asksAlike && mayReuse(own, earlier.Targets[role]) && !own.MayHaveChanged() && !setup.IsReplay() {
			return heir
		}
	}
	return ""
}

// sharesTarget reports whether a run may take any of an earlier one's replies.
func sharesTarget(setup, earlier evidence.Setup) bool {
	for role := range earlier.Targets {
		if heirOf(setup, earlier, role) != "" {
			return true
		}
	}
	return false
}

// hasNewCode reports whether a job's programs may have been edited since an earlier run. A new version of the design
// says so only of a run that nobody named, and not of a coding agent, which has a version of its own.
func hasNewCode(setup, earlier evidence.Setup, job evidence.Job) bool {
	edited := setup.Scripts != earlier.Scripts && setup.Scripts != "" && earlier.Scripts != ""
	isOwn := job.Episode != nil && job.Episode.Program == ""
	return edited || setup.AutoReuse && isOwn && setup.Design.Version != earlier.Design.Version
}

// openAtHand passes over the runs that have nothing for this one. A damaged one is an error, since its replies would
// be paid for again.
func (o Options) openAtHand(kind evidence.Kind, setup evidence.Setup) ([]*audit.Run, error) {
	useful := slices.DeleteFunc(slices.Clone(o.Reuse), func(dir string) bool {
		folder, err := evidence.Open(dir)
		if err != nil {
			return false
		}
		segments, err := folder.Segments()
		began := err != nil || len(segments) > 0 || folder.Setup.Shards > 0
		return !began || !folder.Manifest.Kind.MixesWith(kind) || !sharesTarget(setup, folder.Setup)
	})
	if i := slices.IndexFunc(useful, IsRunning); i >= 0 {
		return nil, stillRunning(useful[i])
	}
	runs, err := openSources(withWantedReplies(useful, o.code.Blocks), o.Opener)
	if err != nil {
		return nil, fmt.Errorf("%w\nRestore that folder or move it away, or add --fresh to reuse nothing", err)
	}
	return slices.DeleteFunc(runs, func(run *audit.Run) bool { return run.Audit.Stop == evidence.StopPromptCut }), nil
}

func stillRunning(dir string) error {
	return fmt.Errorf("%s is still running, and this run would pay for what it has left; "+
		"wait for it to end or stop it, or add --fresh to reuse nothing", dir)
}

// errSameRun abandons a new run's folder.
var errSameRun = errors.New("an earlier run is this one")

// sameRun returns the run at hand, the newest first, that the options would start again, if a new run could add nothing
// that a resume does not. Otherwise it is nil.
func (o Options) sameRun(p plan.Plan) (*evidence.Folder, error) {
	if !o.AutoReuse {
		return nil, nil
	}
	alone := o
	alone.Reuse = nil
	b, err := bind(p, ".", alone)
	if err != nil {
		return nil, err
	}
	for i, dir := range o.Reuse {
		if folder, err := evidence.Open(dir); err == nil && isSameRun(folder, p, b) {
			if resumes, err := o.resumes(folder, i == 0); !resumes {
				return nil, err
			}
			return folder, nil
		}
	}
	return nil, nil
}

// goOn resumes the run in dir, unless its audit has just shown it to be finished.
func (o Options) goOn(ctx context.Context, dir string) (summary Summary, _ error) {
	run, err := o.Opener.Open(dir)
	if err == nil && run.Audit.Stop.Finished() {
		summary = summaryOf(run.Audit)
	} else {
		*o.Opener = audit.Opener{} // the run is about to grow
		summary, err = Resume(ctx, dir, o)
	}
	summary.Dir = dir
	return summary, err
}

// resumes prefers a new run to one that is not the latest, since that is the one that a report is of.
func (o Options) resumes(folder *evidence.Folder, isLatest bool) (bool, error) {
	if IsRunning(folder.Dir) {
		return false, stillRunning(folder.Dir)
	}
	run, err := o.Opener.Open(folder.Dir)
	if err != nil {
		return false, nil //nolint:nilerr // a new run refuses to pass over it, and says why
	}
	audited := run.Audit
	switch {
	case audited.Stop.Worthless():
		return false, nil
	case audited.InBatches > 0:
		return !o.IgnoreMissing, nil
	case folder.Setup.MayHaveChanged():
		return false, nil
	case audited.Stop == evidence.StopBudget: // a new run would spend the same cap again
		return true, nil
	case !isLatest:
		return false, nil
	case audited.Stop.Finished() && audited.Responses == audited.Planned:
		return true, nil
	}
	left, err := RemainderOf(folder)
	if err != nil || audited.Stop.Finished() {
		return err == nil && left.Lost == 0, err
	}
	_, gone := reopenSources(folder, nil)
	resumable := gone == nil && folder.Manifest.Format == evidence.Format && folder.Setup.Shards == 0
	return resumable && left.Lost == 0 && folder.Setup.Batch == o.Batch, nil
}

func isSameRun(folder *evidence.Folder, p plan.Plan, b binding) bool {
	was, now := folder.Setup, b.setup
	return folder.Manifest.DesignHash == p.DesignHash && folder.Manifest.Kind == b.kind && was.Shard == now.Shard &&
		maps.EqualFunc(was.Targets, now.Targets, func(a, b evidence.Target) bool { return reflect.DeepEqual(a, b) }) &&
		maps.Equal(was.Programs, now.Programs) && was.Scripts == now.Scripts &&
		reflect.DeepEqual(was.Deviations, now.Deviations)
}

// IsRunning reports whether a process is writing the run in dir.
func IsRunning(dir string) bool { return store.IsLocked(dir) }
