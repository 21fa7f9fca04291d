package findings

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Holdout says which of a design's cases a run took.
type Holdout struct {
	// Share is that of the cases which are kept for the split test.
	Share float64        `json:"share"`
	Split evidence.Split `json:"split"`
	// EarlierTestRuns names the folders beside this one whose runs began before it, and used test cases.
	EarlierTestRuns []string `json:"earlier_test_runs"`
}

// holdoutOf is nil for a design without one. The folders beside the run are not audited, since a damaged one has been
// seen too.
func holdoutOf(run *evidence.Folder) *Holdout {
	design := run.Setup.Design
	if design.Holdout == 0 {
		return nil
	}
	h := &Holdout{Share: design.Holdout, Split: design.Split, EarlierTestRuns: []string{}}
	dir, _ := filepath.Abs(run.Dir)
	entries, _ := os.ReadDir(filepath.Dir(dir)) // what cannot be listed is not beside it
	counted := map[string]bool{runKey(run): true}
	for _, entry := range entries {
		other, err := evidence.Open(filepath.Join(filepath.Dir(dir), entry.Name()))
		if err == nil && !counted[runKey(other)] && showedResultsBefore(other, run) && usedTestCases(other, run) {
			counted[runKey(other)] = true
			h.EarlierTestRuns = append(h.EarlierTestRuns, entry.Name())
		}
	}
	return h
}

// runKey is the same for copies of a folder, and for the shards of a run and their merger.
func runKey(folder *evidence.Folder) string {
	if folder.Setup.Shard.Of+folder.Setup.Shards > 0 {
		return folder.Manifest.PlanHash
	}
	return folder.ID
}

// showedResultsBefore counts a simulation only for another, since it says nothing of a model.
func showedResultsBefore(other, run *evidence.Folder) bool {
	kind := other.Manifest.Kind
	isRun := kind != evidence.KindPrepared && kind != evidence.KindAnalysis
	counts := kind != evidence.KindSimulated || run.Manifest.Kind == evidence.KindSimulated
	return isRun && counts && other.Manifest.Created.Before(run.Manifest.Created)
}

// usedTestCases goes by the cases for a run of test, and so finds a run from before the holdout was added, or whose
// split fell otherwise. A run of dev does not hold the test cases, and goes by the experiment's name.
func usedTestCases(other, run *evidence.Folder) bool {
	switch {
	case run.Setup.Design.Split == evidence.SplitTest, other.Setup.Design.Holdout == 0:
		return shareCase(other, run)
	case other.Setup.Design.Split == evidence.SplitTest:
		return other.Manifest.Experiment == run.Manifest.Experiment
	}
	return false
}

// shareCase knows a case by the fields that both runs read, or by its id if there are none. An expected answer alone
// does not tell cases apart, and may have been corrected.
func shareCase(a, b *evidence.Folder) bool {
	ours, ourFields := casesOf(a)
	theirs, theirFields := casesOf(b)
	shared := slices.DeleteFunc(slices.Sorted(maps.Keys(ourFields)), func(name string) bool {
		return theirFields[name] == "" || name == "expected"
	})
	if len(shared) == 0 && a.Manifest.Experiment != b.Manifest.Experiment {
		return false
	}
	key := func(stored evidence.StoredCase) string {
		if len(shared) == 0 {
			return stored.ID
		}
		return strings.Join(marks.Map(shared, func(name string) string { return stored.Fields[name] }), " ")
	}
	seen := map[string]bool{}
	for _, stored := range ours {
		seen[key(stored)] = true
	}
	return slices.ContainsFunc(theirs, func(stored evidence.StoredCase) bool { return seen[key(stored)] })
}

// casesOf returns those before the first that cannot be read, and a hash for each field that any of them has.
func casesOf(folder *evidence.Folder) (cases []evidence.StoredCase, fields map[string]string) {
	fields = map[string]string{}
	for stored, err := range folder.Cases() {
		if err != nil {
			break
		}
		cases = append(cases, stored)
		maps.Copy(fields, stored.Fields)
	}
	return cases, fields
}
