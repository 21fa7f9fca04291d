package run

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness/internal/process"
)

// A replyCache holds the replies of earlier runs, and gives each out once.
type replyCache struct {
	byRequest map[requestKey][]*cachedReply
	byJob     map[jobKey][]*cachedReply
	own       map[ownKey][]*cachedReply
	bySource  map[evidence.ReusedReply]*cachedReply
	// finished holds the jobs that a source has a response for.
	finished map[jobKey][]*earlierJob
	// failed holds those that failed for good in a source.
	failed map[jobKey]bool
	// served is, by role, the model that gave the replies which the plan will take.
	served map[string]string
	// freeJobs counts the plan's jobs that are finished already, up to each of its blocks.
	freeJobs []int
}

// A requestKey needs no target: the hash covers the role, and only replies from that role's target are cached.
type requestKey struct {
	hash   string
	repeat int
}

// An ownKey is a request of one job.
type ownKey struct {
	hash string
	job  jobKey
}

// A jobKey names a job as it would be named in any version of a design.
type jobKey struct {
	caseID, group, job string
	repeat             int
}

func keyOf(b evidence.Block, job evidence.Job, repeat int) jobKey {
	return jobKey{b.Case.ID, b.Group(), job.Name, repeat}
}

// A repeatCounter counts the blocks of each case and group, as they come.
type repeatCounter map[[2]string]int

func (r repeatCounter) next(b evidence.Block) int {
	key := [2]string{b.Case.ID, b.Group()}
	r[key]++
	return r[key]
}

type cachedReply struct {
	from       evidence.ReusedReply
	reply      evidence.Reply
	role, hash string
	job        jobKey
	// source is the job that got it, at this step.
	source *earlierJob
	step   int
	// lacksReasoning says that no request can follow it, so that it is good only for an episode that will run as its
	// own did.
	lacksReasoning bool
	// reserved keeps a reply for its own job, so that a new condition with the same request cannot take
	// it and leave that job to be drawn again.
	reserved, taken bool
	// ownTarget says that its call chose its own model.
	ownTarget bool
}

// newReplyCache gathers what the sources have for a plan. It returns nil if there are no sources.
func newReplyCache(
	sources []*audit.Run, setup evidence.Setup, blocks iter.Seq2[evidence.Block, error], reasoning *reasoningStore,
) (*replyCache, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	c := &replyCache{
		byRequest: map[requestKey][]*cachedReply{}, byJob: map[jobKey][]*cachedReply{},
		own: map[ownKey][]*cachedReply{}, bySource: map[evidence.ReusedReply]*cachedReply{},
		finished: map[jobKey][]*earlierJob{}, served: map[string]string{}, freeJobs: []int{0},
		failed: map[jobKey]bool{},
	}
	loader := cacheLoader{cache: c, setup: setup, reasoning: reasoning, seen: map[replyID]*cachedReply{}}
	for i, source := range sources {
		loader.source, loader.number = source, i+1
		repeats := repeatCounter{}
		for block, err := range source.BlockRuns() {
			if err != nil {
				return nil, err
			}
			repeat := repeats.next(block.Block)
			for j, job := range block.Block.Jobs {
				loader.addJob(block, j, keyOf(block.Block, job, repeat))
			}
		}
	}
	return c, c.keepForOwnJobs(setup, blocks)
}

// A cacheLoader fills a cache for the run that has this setup, from one source after another.
type cacheLoader struct {
	cache     *replyCache
	setup     evidence.Setup
	reasoning *reasoningStore
	source    *audit.Run
	number    int
	seen      map[replyID]*cachedReply
}

type replyID struct {
	run string
	n   int
}

func (l cacheLoader) otherTarget(role string) bool {
	return !takesFrom(l.setup, l.source.Setup, role)
}

// idsOf names a reply in this source, and in the one that it was taken from, so that it is cached only once.
func (l cacheLoader) idsOf(try *evidence.AttemptRun) (own, original replyID) {
	own = replyID{l.source.ID, try.N}
	if try.From == nil {
		return own, own
	}
	return own, replyID{l.source.Setup.Reuses[try.From.Source-1].Manifest, try.From.N}
}

func (l cacheLoader) addJob(block evidence.BlockRun, index int, key jobKey) {
	job, ran := block.Block.Jobs[index], block.Jobs[index]
	stale := hasNewCode(l.setup, l.source.Setup, job)
	if stale && l.setup.AutoReuse && actsOnce(job) { // a reused reply would bring its tools' results along
		return
	}
	ran.Dropped = false // what it sent before it was dropped is as good as any
	if ran.Ending() == evidence.EndingFailed && !l.otherTarget(job.Role) {
		l.cache.failed[key] = true
	}
	earlier := &earlierJob{job: job, schemaHash: schemaHashOf(job), setup: &l.source.Setup, ran: ran}
	if job.Episode == nil && !l.setup.IsReplay() {
		earlier.job = evidence.Job{}
	}
	program := cmp.Or(job.Episode, &evidence.Episode{}).Program
	sameVersion := l.setup.Programs[program] == l.source.Setup.Programs[program] || l.setup.IsReplay()
	sameReach := !isReusedWhole(job) || !stale && !l.hasMoreTime(ran) &&
		reflect.DeepEqual(l.setup.Design.Confinement, l.source.Setup.Design.Confinement)
	if ran.Response() != nil && sameVersion && sameReach && !slices.ContainsFunc(job.Roles(), l.otherTarget) {
		earlier.firstRequest, _ = l.source.Setup.Request(job, nil).Hash() // it was audited
		l.cache.finished[key] = append(l.cache.finished[key], earlier)
	}
	ownTarget := map[int]bool{}
	for _, try := range ran.Attempts {
		if try.Given != nil {
			ownTarget[try.Step] = try.Given.Target != nil
		}
		own, original := l.idsOf(try)
		r := cmp.Or(l.seen[own], l.seen[original])
		if r == nil {
			role, hash := l.askedAs(block, index, try)
			r = l.addReply(try, role, hash, key, earlier)
		}
		if r == nil {
			continue
		}
		r.ownTarget, l.seen[own], l.seen[original] = ownTarget[try.Step], r, r
		if isReusedWhole(job) && ran.Done != nil && !slices.Contains(ran.Done.Abandoned, try.Step) {
			earlier.replies = append(earlier.replies, stepReply{try.Step, r})
		}
	}
	slices.SortFunc(earlier.replies, func(a, b stepReply) int { return a.step - b.step })
}

// hasMoreTime is true of an episode that it, or a check of it, ran out of a time limit which has grown since.
func (l cacheLoader) hasMoreTime(ran evidence.JobRun) bool {
	if ran.Done == nil || l.setup.Protocol().Timeout <= l.source.Setup.Protocol().Timeout {
		return false
	}
	return ran.Done.Ending == evidence.EndingTimeout || slices.ContainsFunc(ran.Marks(), func(m evidence.Mark) bool {
		return m.Value == nil || strings.Contains(m.Note, process.AtTimeLimit)
	})
}

// askedAs returns the role and the hash that an attempt's request would have in this run. The role is empty if this run
// asks no such target.
func (l cacheLoader) askedAs(block evidence.BlockRun, index int, try *evidence.AttemptRun) (role, hash string) {
	job := block.Block.Jobs[index]
	if role = cmp.Or(try.Role, job.Role); !l.otherTarget(role) {
		return role, try.RequestHash
	}
	heir := heirOf(l.setup, l.source.Setup, role)
	if heir == "" || job.Episode != nil {
		return "", ""
	}
	outputs, _ := block.Outputs(index)
	request := l.source.Setup.Request(job, outputs)
	request.Role = heir
	hash, _ = request.Hash() // it was audited
	return heir, hash
}

// addReply returns nil for one that cannot be reused.
func (l cacheLoader) addReply(
	try *evidence.AttemptRun, role, hash string, key jobKey, source *earlierJob,
) *cachedReply {
	if role == "" || !reusable(try, l.setup.Design.Protocol) {
		return nil
	}
	r := &cachedReply{reply: try.Result.Reply, role: role, hash: hash, job: key}
	r.from, r.source, r.step = evidence.ReusedReply{Source: l.number, N: try.N}, source, try.Step
	r.lacksReasoning = try.Step > 0 && r.reply.Carry != nil && l.reasoning.restore(r.reply.Carry).Data == nil
	if r.lacksReasoning && source.ran.Response() == nil {
		return nil // the rest of its episode could not be sent
	}
	c, request := l.cache, requestKey{r.hash, key.repeat}
	c.bySource[r.from] = r
	c.byRequest[request] = append(c.byRequest[request], r)
	c.own[ownKey{r.hash, key}] = append(c.own[ownKey{r.hash, key}], r)
	c.byJob[key] = append(c.byJob[key], r)
	return r
}

func reusable(try *evidence.AttemptRun, p evidence.Protocol) bool {
	r := try.Result
	switch {
	case r == nil:
		return false
	case r.Class != evidence.ClassResponse: // only if it ended an episode
		return try.Step > 0 && overflows(try)
	}
	return withoutReasoning(r.Reply, p.ReasoningTags).Text == r.Text
}

// keepForOwnJobs keeps each reply for its own job, if the plan still has that job.
func (c *replyCache) keepForOwnJobs(setup evidence.Setup, blocks iter.Seq2[evidence.Block, error]) error {
	repeats, free := repeatCounter{}, 0
	for block, err := range blocks {
		if err != nil {
			return err
		}
		repeat := repeats.next(block)
		for _, job := range block.Jobs {
			key := keyOf(block, job, repeat)
			if len(c.byJob[key]) == 0 {
				continue
			}
			hash, _ := setup.Request(job, nil).Hash() // one that has none matches nothing
			if c.findFinished(key, job, hash) != nil {
				free++
			}
			// What a judge is asked is not known yet, so its model may still change.
			readsOutputs := len(job.Shown()) > 0
			for _, r := range c.byJob[key] {
				r.reserved = job.Episode != nil || readsOutputs || hash == r.hash
				if r.reserved && !readsOutputs && !r.ownTarget {
					c.served[r.role] = cmp.Or(c.served[r.role], r.reply.ServedModel)
				}
			}
		}
		c.freeJobs = append(c.freeJobs, free)
	}
	return nil
}

// findFinished returns a job that a source finished with the same plan, or nil.
func (c *replyCache) findFinished(key jobKey, job evidence.Job, firstRequest string) *earlierJob {
	for _, earlier := range c.finished[key] {
		if earlier.standsFor(job, firstRequest) {
			return earlier
		}
	}
	return nil
}

// hasFinished reports whether a job, which has this first request, will send nothing.
func (c *replyCache) hasFinished(key jobKey, job evidence.Job, first evidence.Request) bool {
	if c == nil || len(c.finished[key]) == 0 {
		return false
	}
	hash, _ := first.Hash() // one that has none matches nothing
	return c.findFinished(key, job, hash) != nil
}

// freeJobsAfter is about how many jobs of the blocks after this one will send nothing.
func (c *replyCache) freeJobsAfter(block int) int {
	if c == nil {
		return 0
	}
	return c.freeJobs[len(c.freeJobs)-1] - c.freeJobs[block]
}

// withdraw takes out what earlier segments of this run have used.
func (c *replyCache) withdraw(used map[evidence.ReusedReply]bool) {
	for from, r := range c.bySource {
		r.taken = used[from]
	}
}

// A want is what a reply must suit, besides its request's hash.
type want struct {
	episode *evidence.Episode
	// served, if set, is the model that must have given it, and schemaHash that of its job's schemas.
	served, schemaHash string
}

func wantFor(job evidence.Job, request evidence.Request, served string) want {
	w := want{episode: job.Episode}
	if request.Target == nil {
		w.served = served
	}
	if request.Schema != nil || len(request.Tools) > 0 {
		w.schemaHash = schemaHashOf(job)
	}
	return w
}

// take returns a reply to a job's request, or nil. It prefers the job's own.
func (c *replyCache) take(hash string, key jobKey, wanted want) *cachedReply {
	for _, r := range c.own[ownKey{hash, key}] {
		if !r.taken && r.suits(wanted) {
			r.taken = true
			return r
		}
	}
	request := requestKey{hash, key.repeat}
	spare := c.byRequest[request]
	for len(spare) > 0 && (spare[0].taken || spare[0].reserved) {
		spare = spare[1:]
		c.byRequest[request] = spare // or many jobs with one request would each pass over them
	}
	for _, r := range spare {
		if !r.taken && !r.reserved && r.suits(wanted) {
			r.taken = true
			return r
		}
	}
	return nil
}

func (r *cachedReply) suits(w want) bool {
	switch {
	case w.served != "" && r.reply.ServedModel != "" && r.reply.ServedModel != w.served:
		return false
	case w.schemaHash != "" && w.schemaHash != r.source.schemaHash:
		return false
	case w.episode == nil:
		return r.reply.Class == evidence.ClassResponse
	}
	return !r.lacksReasoning || r.source.covers(*w.episode)
}
