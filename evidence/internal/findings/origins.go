package findings

import (
	"maps"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// origins notes the replies that came from no model's API: from the plan, or from a service.
type origins struct {
	recorded []string
	// hasMember says whether any of a condition's replies had a member that a score reads.
	hasMember map[string]map[string]bool
}

func (o *origins) add(run evidence.BlockRun) {
	for i, job := range run.Block.Jobs {
		if job.Recorded != nil && !slices.Contains(o.recorded, job.Condition) {
			o.recorded = append(o.recorded, job.Condition)
		}
		for _, scoring := range job.Scores {
			o.lookFor(scoring.From, job, run.Jobs[i])
		}
		for _, message := range job.Messages {
			for _, part := range message.Parts {
				at := marks.JobNamed(run.Block, part.Output)
				if at >= 0 {
					o.lookFor(part.From, run.Block.Jobs[at], run.Jobs[at])
				}
			}
		}
	}
}

func (o *origins) lookFor(path string, job evidence.Job, ran evidence.JobRun) {
	if path == "" || ran.Response() == nil || o.hasMember[path][job.Name] {
		return
	}
	if o.hasMember == nil {
		o.hasMember = map[string]map[string]bool{}
	}
	if o.hasMember[path] == nil {
		o.hasMember[path] = map[string]bool{}
	}
	member, found := evidence.Member(ran.Response().Extra, path)
	o.hasMember[path][job.Name] = found && member != "[]"
}

func (o *origins) warn(r *Result) {
	slices.Sort(o.recorded)
	r.WarnIf(o.recorded != nil, Warning{Code: Recorded, Names: o.recorded})
	for _, path := range slices.Sorted(maps.Keys(o.hasMember)) {
		has := func(condition string) bool { return o.hasMember[path][condition] }
		lacking := slices.DeleteFunc(slices.Sorted(maps.Keys(o.hasMember[path])), has)
		r.WarnIf(len(lacking) > 0, Warning{Code: NoMember, Names: lacking, Member: path})
	}
}
