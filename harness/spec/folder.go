package spec

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

var runLabel = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// now is replaced by the tests of midnight.
var now = time.Now

// A run's folder is named LABEL-EXPERIMENT-PLAN, and a shard's has a suffix. These match its parts.
const (
	anyDate  = `\d{4}-\d\d-\d\d`
	anyPlan  = `[0-9a-f]{12}`
	anyShard = `-\d+of\d+`
)

const forNewRun = "For a new run, set LABSPEC_RUN to a new label."

// runFolders are where an experiment's live runs are kept, under a label or else under their dates.
type runFolders struct{ parent, label, experiment string }

func runFoldersOf(experiment string) (runFolders, error) {
	parent := inModule(cmp.Or(os.Getenv("LABSPEC_EVIDENCE"), filepath.Join("evidence", "runs")))
	label := os.Getenv("LABSPEC_RUN")
	if label != "" && !runLabel.MatchString(label) || utf8.RuneCountInString(label) > 80 {
		return runFolders{}, fmt.Errorf("LABSPEC_RUN is %q, and becomes part of a folder's name; "+
			"use up to 80 letters, digits, dots, dashes and underscores", label)
	}
	return runFolders{parent, label, experiment}, nil
}

// list returns the runs whose plan and shard match a pattern, oldest first.
func (f runFolders) list(pattern string) (dirs []string) {
	label := cmp.Or(regexp.QuoteMeta(f.label), anyDate)
	name := regexp.MustCompile("^" + label + "-" + regexp.QuoteMeta(f.experiment) + "-" + pattern + "$")
	entries, _ := os.ReadDir(f.parent) // no folder, no runs
	for _, entry := range entries {
		if name.MatchString(entry.Name()) {
			dirs = append(dirs, filepath.Join(f.parent, entry.Name()))
		}
	}
	return dirs
}

// choose names a live run without a time of day, so that a repeated command finds it again.
func (f runFolders) choose(planHash string, resume bool, opts harness.Options) (string, error) {
	plan, shard := planHash[:12], ""
	if opts.Shard.Of > 0 {
		shard = fmt.Sprintf("-%dof%d", opts.Shard.Index, opts.Shard.Of)
	}
	dir := filepath.Join(f.parent, cmp.Or(f.label, now().Format(time.DateOnly))+"-"+f.experiment+"-"+plan+shard)
	earlier := f.list(plan + shard)
	if !slices.Contains(earlier, dir) {
		if err := f.refuseOtherSplit(plan, opts.Shard); err != nil {
			return "", err
		}
	}
	// Midnight must not turn a resume or a repeat into a second paid run.
	if len(earlier) > 0 {
		latest := earlier[len(earlier)-1]
		if resume || recent(latest) || isUnderWay(latest) {
			return latest, nil
		}
	} else if resume {
		return dir, f.refuseOtherPlan(shard, opts.Reuse)
	}
	return dir, nil
}

// refuseOtherSplit looks for a run that is split in another way, which has another name and the same cases.
func (f runFolders) refuseOtherSplit(plan string, shard evidence.Shard) error {
	for _, other := range f.list(plan + "(" + anyShard + ")?") {
		folder, err := evidence.Open(other)
		if err == nil && folder.Setup.Shard.Of != shard.Of && (f.label != "" || recent(other)) {
			return fmt.Errorf("nothing was sent: %s has paid for some of the same cases. "+
				"To join shards, set LABSPEC_SHARD=merge. %s", other, forNewRun)
		}
	}
	return nil
}

// refuseOtherPlan keeps a forgotten setting, which gives another plan, from turning a resume into a new run.
func (f runFolders) refuseOtherPlan(shard string, reused []string) error {
	for _, other := range slices.Backward(f.list(anyPlan + shard)) {
		if slices.Contains(reused, other) {
			break // the new run completes that one
		}
		if canResume(stopOf(other)) {
			return fmt.Errorf("nothing was sent: LABSPEC_RESUME=1, but the run that stopped, %s, "+
				"has another design, endpoint, model or deviation. "+
				"Use the settings in its protocol.json, or unset LABSPEC_RESUME to start a new run", other)
		}
	}
	return nil
}

func canResume(stop evidence.Stop) bool {
	return stop != "" && !stop.Finished() && !stop.Worthless() && stop != evidence.StopBudget
}

// stopOf answers also for a run that fails its audit, which must be refused and not paid for again.
func stopOf(dir string) evidence.Stop { return audit.Folder(dir, audit.Options{}).Stop }

// isUnderWay is true of a run that was short of time, or that has batches to collect.
func isUnderWay(dir string) bool {
	run := audit.Folder(dir, audit.Options{})
	return run.Stop == evidence.StopDeadline || run.InBatches > 0 && canResume(run.Stop)
}

// recent says whether a run's last record is from today or the last hour. A file's own time would
// not do, since a checkout resets it.
func recent(dir string) bool {
	folder, err := evidence.Open(dir)
	if err != nil {
		return false
	}
	segments, _ := folder.Segments()
	var last time.Time
	if folder.Setup.Shards > 0 {
		last = folder.Manifest.Created
	}
	for _, segment := range segments {
		for entry, err := range folder.Entries(segment) {
			if err == nil && !entry.Torn {
				last = entry.At
			}
		}
	}
	return now().Sub(last) < time.Hour || last.Local().Format(time.DateOnly) == now().Format(time.DateOnly)
}

// inModule starts a relative path at the module's root, since go test runs in the package's folder.
// Outside a module it starts at the working folder.
func inModule(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	here, _ := os.Getwd()
	for dir := here; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, path)
		}
		if dir == filepath.Dir(dir) {
			return filepath.Join(here, path)
		}
	}
}
