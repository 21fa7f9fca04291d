package harness

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// A stock holds the replies of earlier runs, and gives each out once. A nil stock has none.
type stock struct {
	replies map[stockKey][]*stocked
	// owned holds each earlier job's replies.
	owned map[owner][]*stocked
	// served is, by role, the model that gave the replies which the plan will take.
	served map[string]string
	// finished holds the first request of each job that a source has a response for. free counts those
	// that the plan has too, up to each of its blocks. Both serve only to estimate the time left.
	finished map[owner]string
	free     []int
}

// The request's hash covers its role, so replies to one role's request all have a like target.
type stockKey struct {
	hash   string
	repeat int
}

// An owner is a job, named as it would be in any version of a design.
type owner struct {
	caseID, group, job string
	repeat             int
}

type stocked struct {
	evidence.ReusedReply
	reply      Reply
	role, hash string
	owner      owner
	// only is set where the reply's reasoning is lost. No request can follow such a reply, so it is good
	// only for an episode that will run as this one did.
	only *Episode
	// spokenFor keeps a reply for its own job, so that a new condition with the same request cannot take
	// it and leave that job to be drawn again.
	spokenFor, taken bool
}

// repeats counts the blocks of each case and group, as they come.
type repeats map[[2]string]int

func (r repeats) next(b Block) int {
	r[[2]string{b.Case.ID, b.Group()}]++
	return r[[2]string{b.Case.ID, b.Group()}]
}

func ownerOf(b Block, job Job, repeat int) owner {
	return owner{b.Case.ID, b.Group(), job.Name, repeat}
}

// newStock gathers what the sources have for a plan.
func newStock(sources []*audit.Run, setup evidence.Setup, plan iter.Seq2[Block, error]) (*stock, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	s := &stock{replies: map[stockKey][]*stocked{}, owned: map[owner][]*stocked{}, served: map[string]string{}, finished: map[owner]string{}, free: []int{0}}
	// A reply that one source took from another is one reply.
	seen := map[string]bool{}
	for i, source := range sources {
		counted := repeats{}
		for run, err := range source.BlockRuns() {
			if err != nil {
				return nil, err
			}
			repeat := counted.next(run.Block)
			for j, job := range run.Block.Jobs {
				if run.Jobs[j].Response() != nil && answerer(source.Setup.Targets[job.Role]) == answerer(setup.Targets[job.Role]) {
					s.finished[ownerOf(run.Block, job, repeat)], _ = source.Setup.Request(job, nil).Hash()
				}
				for _, try := range run.Jobs[j].Attempts {
					ids := []string{fmt.Sprint(source.ID, try.N)}
					if try.From != nil {
						ids = append(ids, fmt.Sprint(source.Setup.Reuses[try.From.Source-1].Manifest, try.From.N))
					}
					known, role := seen[ids[0]] || seen[ids[len(ids)-1]], cmp.Or(try.Role, job.Role)
					seen[ids[0]], seen[ids[len(ids)-1]] = true, true
					if !known && answerer(source.Setup.Targets[role]) == answerer(setup.Targets[role]) && reusable(try, run.Jobs[j], setup.Design.Protocol) {
						r := &stocked{ReusedReply: evidence.ReusedReply{Source: i + 1, N: try.N}, reply: try.Result.Reply, role: role, hash: try.RequestHash, owner: ownerOf(run.Block, job, repeat)}
						if losesReasoning(try, setup.Design.Protocol) {
							r.only = courseOf(*job.Episode, run.Jobs[j].Done)
						}
						s.add(r)
					}
				}
			}
		}
	}
	return s, s.keepForOwners(setup, plan)
}

func reusable(try *evidence.AttemptRun, ran evidence.JobRun, p Protocol) bool {
	r := try.Result
	switch {
	case r == nil:
		return false
	case r.Class != evidence.ClassResponse:
		return r.Overflow && try.Step > 0 && try.Role == "" && try.Purpose != evidence.PurposeUser // it ended the episode
	case losesReasoning(try, p) && ran.Response() == nil:
		return false // the rest of its episode could not be sent without that reasoning
	}
	return withoutReasoning(r.Reply, p.ReasoningTags).Text == r.Text
}

func losesReasoning(try *evidence.AttemptRun, p Protocol) bool {
	carry := try.Result.Carry
	return try.Step > 0 && carry != nil && (carry.Data == nil || !p.KeepReasoning)
}

// courseOf is an episode's plan, without a limit of calls that it never reached.
func courseOf(e Episode, done *evidence.Done) *Episode {
	if done == nil || done.Ending != evidence.EndingMaxCalls {
		e.MaxCalls = 0
	}
	return &e
}

func (r *stocked) suits(e *Episode) bool {
	if r.only == nil || e == nil {
		return true
	}
	planned := *e
	if r.only.MaxCalls == 0 || planned.MaxCalls < r.only.MaxCalls {
		planned.MaxCalls = r.only.MaxCalls
	}
	return reflect.DeepEqual(&planned, r.only)
}

func (s *stock) add(r *stocked) {
	key := stockKey{r.hash, r.owner.repeat}
	s.replies[key], s.owned[r.owner] = append(s.replies[key], r), append(s.owned[r.owner], r)
}

func (s *stock) keepForOwners(setup evidence.Setup, plan iter.Seq2[Block, error]) error {
	counted := repeats{}
	for block, err := range plan {
		if err != nil {
			return err
		}
		repeat, free := counted.next(block), s.free[len(s.free)-1]
		for _, job := range block.Jobs {
			by := ownerOf(block, job, repeat)
			if len(s.owned[by]) == 0 {
				continue
			}
			hash, _ := setup.Request(job, nil).Hash()
			if s.finished[by] == hash {
				free++
			}
			for _, r := range s.owned[by] {
				if r.spokenFor = job.Episode != nil || len(shownJobs(job)) > 0 || hash == r.hash; r.spokenFor && len(shownJobs(job)) == 0 {
					s.served[r.role] = cmp.Or(s.served[r.role], r.reply.ServedModel)
				}
			}
		}
		s.free = append(s.free, free)
	}
	s.finished = nil
	return nil
}

// freeAfter is about how many jobs of the blocks after this one will send nothing.
func (s *stock) freeAfter(block int) int {
	if s == nil {
		return 0
	}
	return s.free[len(s.free)-1] - s.free[block]
}

// take returns a reply to the request, or nil. It prefers the job's own.
func (s *stock) take(hash string, by owner, fits func(*stocked) bool) *stocked {
	if s == nil {
		return nil
	}
	for _, own := range []bool{true, false} {
		for _, r := range s.replies[stockKey{hash, by.repeat}] {
			if !r.taken && (r.owner == by || !own && !r.spokenFor) && fits(r) {
				r.taken = true
				return r
			}
		}
	}
	return nil
}

// withdraw takes out what earlier segments of this run have used.
func (s *stock) withdraw(used map[evidence.ReusedReply]bool) {
	if s == nil {
		return
	}
	for _, list := range s.replies {
		for _, r := range list {
			r.taken = used[r.ReusedReply]
		}
	}
}

// reuse answers the lane's ask from the stock, if it can.
func (e *executor) reuse(l *lane) bool {
	if e.stock == nil || l.move.retry > 0 {
		return false
	}
	request, err := l.request(l.move)
	if err != nil {
		return false
	}
	job, pinned := l.job(), e.served[request.Role]
	found := e.stock.take(request.hash, ownerOf(l.Block, job, l.repeat), func(s *stocked) bool {
		r := s.reply
		return s.suits(job.Episode) && (r.Class == evidence.ClassResponse || job.Episode != nil) && (pinned == "" || r.ServedModel == "" || r.ServedModel == pinned)
	})
	if found == nil {
		return false
	}
	result := e.forDisk(&evidence.Result{Reply: found.reply})
	e.pinModel(request.Role, result)
	e.away(l, func(ev *event) {
		if ev.result, ev.from = result, &found.ReusedReply; job.Score.Kind != "" && job.Episode == nil {
			e.score(job, ev)
		}
	})
	return true
}
