package harness

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// A Remainder is what a run still lacks. It leaves out a job that was skipped, which follows from another
// job's failure or from a reply that will not be drawn again.
type Remainder struct {
	// Lost counts the jobs without a response that no resume sends again, and LostBlocks their blocks.
	Lost, LostBlocks int
	// Open counts the other jobs without a response. Wasted of them are in those blocks.
	Open, Wasted int
}

// RemainderOf works out what a resume of the run could and could not do, by the rules that it would
// follow. Audit the folder first.
func RemainderOf(folder *evidence.Folder) (r Remainder, _ error) {
	shards, err := folder.Shards()
	if len(shards) == 0 {
		shards = append(shards, folder)
	}
	for _, shard := range shards {
		err = cmp.Or(err, r.add(shard))
	}
	return r, err
}

func (r *Remainder) add(folder *evidence.Folder) error {
	segments, err := folder.Segments()
	if err != nil {
		return err
	}
	protocol := folder.Setup.Protocol()
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return err
		}
		at := position{setup: &folder.Setup, protocol: &protocol, segment: len(segments) + 1, BlockRun: run, room: new(room)}
		lost, open := 0, 0
		for job, ran := range run.Jobs {
			switch {
			case ran.Response() != nil || ran.Skip != nil:
			case at.isLost(job):
				lost++
			case !at.isDoomed(job):
				open++
			}
		}
		if r.Lost, r.Open = r.Lost+lost, r.Open+open; lost > 0 {
			r.LostBlocks, r.Wasted = r.LostBlocks+1, r.Wasted+open
		}
	}
	return nil
}

// isLost is true of a job that has no response, and will have none in this run.
func (p position) isLost(job int) bool {
	if ran := p.Jobs[job]; ran.Response() != nil || len(ran.Attempts) == 0 && ran.Done == nil {
		return false
	}
	m := p.jobMove(job)
	return m.kind == moveEnd || m.kind == moveFinish && !m.ending.Scored() || m.lacksReasoning
}

// isDoomed is true of a job that will be skipped.
func (p position) isDoomed(job int) bool {
	return slices.ContainsFunc(shownJobs(p.Block.Jobs[job]), func(name string) bool {
		source := slices.IndexFunc(p.Block.Jobs, func(j Job) bool { return j.Name == name })
		response := p.Jobs[source].Response()
		return response != nil && response.Finding != nil || p.isLost(source) || p.isDoomed(source)
	})
}
