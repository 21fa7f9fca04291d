package run

import (
	"iter"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// A run is audited with every run that it reuses. So those that hold only prompts which have been edited since are left
// out, or each edit would make all later runs slower.

// A promptSet has a hash of the messages of each of a plan's jobs. That of a judge leaves out what it is shown, since
// an edited prompt may give the same reply again.
type promptSet map[string]bool

func promptOf(job evidence.Job) string {
	hash, _ := evidence.Request{Messages: job.Messages}.Hash() // one that has none is refused by the plan
	return hash
}

func promptsOf(blocks iter.Seq2[evidence.Block, error]) promptSet {
	prompts := promptSet{}
	for block, err := range blocks {
		if err != nil {
			break // the plan has reported it
		}
		for _, job := range block.Jobs {
			prompts[promptOf(job)] = true
		}
	}
	return prompts
}

// withWantedReplies keeps the runs that may be the first to hold a reply which the plan could take.
func withWantedReplies(dirs []string, blocks iter.Seq2[evidence.Block, error]) []string {
	if len(dirs) < 2 || blocks == nil {
		return dirs
	}
	folders, atHand := map[string]*evidence.Folder{}, map[string]bool{}
	for _, dir := range dirs {
		if folder, err := evidence.Open(dir); err == nil {
			folders[dir], atHand[folder.ID] = folder, true
		}
	}
	prompts := promptsOf(blocks)
	return slices.DeleteFunc(dirs, func(dir string) bool {
		return folders[dir] != nil && !prompts.wantFrom(folders[dir], atHand)
	})
}

// wantFrom is also true of a run that cannot be read, so that its audit says why.
func (p promptSet) wantFrom(folder *evidence.Folder, atHand map[string]bool) bool {
	isElsewhere := func(source evidence.ReusedRun) bool { return !atHand[source.Manifest] }
	ownsReused := !folder.Setup.AutoReuse || slices.ContainsFunc(folder.Setup.Reuses, isElsewhere)
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return true
		}
		for i, job := range run.Block.Jobs {
			// An episode holds its tools' results and its ending too.
			isOwn := func(try *evidence.AttemptRun) bool { return try.From == nil || ownsReused || job.Episode != nil }
			if slices.ContainsFunc(run.Jobs[i].Attempts, isOwn) && p[promptOf(job)] {
				return true
			}
		}
	}
	return false
}
