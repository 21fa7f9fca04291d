package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// mergeShards joins the shards that the suite left under its label, and never sends. The merged run gets
// the name that a whole one would have had.
func mergeShards(plan harness.Plan) (string, error) {
	parent, label, err := runsFolder()
	if err != nil {
		return "", err
	}
	var found []*evidence.Folder
	for _, dir := range runsOf(parent, label, plan.Design.Experiment, anyPlan+anyShard) {
		folder, err := evidence.Open(dir)
		if err != nil {
			return "", fmt.Errorf("%s: %w", dir, err)
		}
		if folder.Manifest.DesignHash == plan.DesignHash {
			found = append(found, folder)
		}
	}
	var shards []string
	for _, folder := range found {
		if !slices.ContainsFunc(found, func(other *evidence.Folder) bool { return completes(other, folder) }) {
			shards = append(shards, folder.Dir)
		}
	}
	if len(shards) == 0 {
		return "", fmt.Errorf("LABSPEC_SHARD is merge, and %s has no shard of this design under this label; gather them there, and set LABSPEC_RUN as it was set for them", parent)
	}
	dir := regexp.MustCompile(anyShard+"$").ReplaceAllString(shards[0], "")
	if _, err = harness.Merge(dir, shards...); errors.Is(err, fs.ErrExist) {
		return dir, mergedFrom(dir, shards)
	}
	return dir, err
}

func completes(later, earlier *evidence.Folder) bool {
	return later.Setup.Shard == earlier.Setup.Shard && slices.ContainsFunc(later.Setup.Reuses, func(s evidence.ReusedRun) bool { return s.Manifest == earlier.ID })
}

// mergedFrom keeps an earlier merger from passing for that of shards which have gone on since.
func mergedFrom(dir string, shards []string) error {
	merged, err := evidence.Open(dir)
	if err != nil {
		return err
	}
	held, err := merged.Shards()
	for _, shard := range shards {
		if folder, _ := evidence.Open(shard); err == nil && !slices.ContainsFunc(held, func(h *evidence.Folder) bool { return sameJournal(h, folder) }) {
			return fmt.Errorf("%s was merged before %s was as it is now; move it away, and merge again", dir, shard)
		}
	}
	return err
}

func sameJournal(a, b *evidence.Folder) bool {
	first, errA := a.Segments()
	second, errB := b.Segments()
	return errA == nil && errB == nil && a.ID == b.ID && slices.Equal(first, second)
}
