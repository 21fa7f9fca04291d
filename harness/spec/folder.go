package spec

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

var runLabel = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,79}$`)

// now is replaced by the tests of midnight.
var now = time.Now

const (
	anyPlan  = `[0-9a-f]{12}`
	anyShard = `-\d+of\d+`
)

// runsFolder returns where live runs are kept, and the label of this one if it has one.
func runsFolder() (parent, label string, _ error) {
	label = os.Getenv("LABSPEC_RUN")
	if label != "" && !runLabel.MatchString(label) {
		return "", "", fmt.Errorf("LABSPEC_RUN is %q, and becomes part of a folder's name; use up to 80 letters, digits, dots, dashes and underscores", label)
	}
	return inModule(cmp.Or(os.Getenv("LABSPEC_EVIDENCE"), filepath.Join("evidence", "runs"))), label, nil
}

// runFolder names a live run without a time of day, so that a repeated command finds it again.
func runFolder(experiment, planHash string, resume bool, opts harness.Options) (string, error) {
	parent, label, err := runsFolder()
	if err != nil {
		return "", err
	}
	plan, shard := planHash[:12], ""
	if opts.Shard.Of > 0 {
		shard = fmt.Sprintf("-%dof%d", opts.Shard.Index, opts.Shard.Of)
	}
	dir := filepath.Join(parent, cmp.Or(label, now().Format(time.DateOnly))+"-"+experiment+"-"+plan+shard)
	// A run that is split in another way has another name, and the same cases.
	if _, err := os.Lstat(dir); err != nil {
		for _, other := range runsOf(parent, label, experiment, plan+"("+anyShard+")?") {
			if folder, err := evidence.Open(other); err == nil && folder.Setup.Shard.Of != opts.Shard.Of && (label != "" || recent(other)) {
				return "", fmt.Errorf("nothing was sent: %s has paid for some of the same cases. To join shards, set LABSPEC_SHARD=merge; for a new run, set LABSPEC_RUN to a new label", other)
			}
		}
	}

	// Midnight must not turn a resume or a repeat into a second paid run.
	if earlier := runsOf(parent, label, experiment, plan+shard); len(earlier) > 0 {
		if latest := earlier[len(earlier)-1]; resume || recent(latest) || stopOf(latest) == evidence.StopDeadline {
			return latest, nil
		}
	} else if resume {
		// Nor must a forgotten setting, which gives another plan.
		for _, other := range slices.Backward(runsOf(parent, label, experiment, anyPlan+shard)) {
			if slices.Contains(opts.Reuse, other) {
				break // the new run completes that one
			}
			if stop := stopOf(other); stop != "" && !stop.Finished() && stop != evidence.StopBudget {
				return "", fmt.Errorf("nothing was sent: LABSPEC_RESUME=1, but the run that stopped, %s, has another design, endpoint, model or deviation. "+
					"Use the settings in its protocol.json, or unset LABSPEC_RESUME to start a new run", other)
			}
		}
	}
	return dir, nil
}

// runsOf lists an experiment's runs under a label, or else under any date, oldest first.
func runsOf(parent, label, experiment, planPattern string) (dirs []string) {
	name := regexp.MustCompile("^" + cmp.Or(regexp.QuoteMeta(label), `\d{4}-\d\d-\d\d`) + "-" + regexp.QuoteMeta(experiment) + "-" + planPattern + "$")
	entries, _ := os.ReadDir(parent) // no folder, no runs
	for _, entry := range entries {
		if name.MatchString(entry.Name()) {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}

// stopOf answers also for a run that fails its audit, which must be refused and not paid for again.
func stopOf(dir string) evidence.Stop { return audit.Folder(dir, audit.Options{}).Stop }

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

func reusedRuns() (dirs []string) {
	for _, dir := range filepath.SplitList(os.Getenv("LABSPEC_REUSE")) {
		dirs = append(dirs, inModule(dir))
	}
	return dirs
}

// inModule starts a relative path at the module's root, since go test runs in the package's folder.
func inModule(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(moduleRoot(), path)
}

// moduleRoot is the nearest folder with a go.mod, or else the working folder.
func moduleRoot() string {
	here, _ := os.Getwd()
	for dir := here; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return here
		}
	}
}
