package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/tools/internal/console"
)

// runsName is the folder, beside a config, that holds the runs for which no --out was given.
const runsName = "runs"

// A runsFolder is such a folder as it was when it was read.
type runsFolder struct {
	dir string
	// runs are the newest first. One that cannot be opened is last.
	runs []string
	// highest is the greatest number that is the name of anything in it.
	highest int
}

func readRuns(dir string) runsFolder {
	f, created := runsFolder{dir: dir}, map[string]time.Time{}
	entries, _ := os.ReadDir(dir) // whatever then writes or reads there says what is wrong
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			f.highest = max(f.highest, number)
		}
		path := filepath.Join(dir, entry.Name())
		folder, err := evidence.Open(path)
		switch {
		case errors.Is(err, evidence.ErrNotEvidence) || entry.Name()[0] == '.':
			continue
		case err != nil:
		case folder.Manifest.Kind == evidence.KindPrepared || folder.Manifest.Kind == evidence.KindAnalysis:
			continue
		default:
			created[path] = folder.Manifest.Created
		}
		f.runs = append(f.runs, path)
	}
	slices.SortFunc(f.runs, func(a, b string) int { return cmp.Or(created[b].Compare(created[a]), cmp.Compare(b, a)) })
	return f
}

func (f runsFolder) newRun() string { return filepath.Join(f.dir, fmt.Sprintf("%03d", f.highest+1)) }

// before returns the latest finished run but this one, of the same experiment, split and kind, or else nil.
func (f runsFolder) before(run *audit.Run, opener *audit.Opener) *audit.Run {
	for _, dir := range f.runs {
		folder, err := evidence.Open(dir)
		if err != nil || folder.ID == run.ID || !folder.Manifest.Kind.MixesWith(run.Manifest.Kind) ||
			folder.Manifest.Experiment != run.Manifest.Experiment ||
			folder.Setup.Design.Split != run.Setup.Design.Split {
			continue
		}
		if before, err := opener.Open(dir); err == nil && before.Audit.Stop.Finished() {
			return before
		}
	}
	return nil
}

// A runArg names a run, or leaves it to be the latest.
type runArg struct {
	Dir nonEmpty `arg:"" optional:"" name:"run" help:"A run's folder, or its name under runs/. By default, the latest there."`
}

func (r runArg) dir() (string, error) {
	if r.Dir != "" {
		return runNamed(r.Dir), nil
	}
	if runs := readRuns(runsName).runs; len(runs) > 0 {
		return runs[0], nil
	}
	return "", fmt.Errorf("there is no run under %s/ here; name a run's folder, or start one with: %s run",
		runsName, program())
}

// runNamed takes a path, or a run's name under runs/, as the screens give it.
func runNamed(name nonEmpty) string {
	if under := filepath.Join(runsName, string(name)); !console.Exists(string(name)) && console.Exists(under) {
		return under
	}
	return string(name)
}

// open audits the run.
func (r runArg) open() (*audit.Run, error) {
	dir, err := r.dir()
	if err != nil {
		return nil, err
	}
	return audit.Open(dir)
}
