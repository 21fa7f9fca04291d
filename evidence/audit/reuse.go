package audit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

// repeats counts the blocks of each case and group, as they come.
type repeats map[digest]int

func (r repeats) next(b evidence.Block) int {
	key := digestOf(b.Case.ID + "\x00" + b.Group())
	r[key]++
	return r[key]
}

// provenance stands for all that a reused reply must share with its source, apart from the target.
func provenance(requestHash string, repeat int, reply evidence.Reply) digest {
	if reply.Carry != nil {
		reply.Carry = &evidence.Carry{SHA256: reply.Carry.SHA256}
	}
	form, _ := json.Marshal(reply) // it was read from JSON
	return digestOf(fmt.Sprintf("%s %d %s", requestHash, repeat, form))
}

// mayReuse reports whether a target may take the replies of another. A replay takes those of any with its model.
func mayReuse(own, source evidence.Target) bool {
	if own.API == evidence.APIReplay {
		return own.Model == source.Model
	}
	own.Stream, own.TokenField, own.KeyHeader = source.Stream, source.TokenField, source.KeyHeader
	return reflect.DeepEqual(own, source)
}

type auditedSource struct {
	Result
	folder *evidence.Folder
	// replies are read when a run first reuses this one.
	replies map[int]sourceReply
}

type sourceReply struct {
	provenance digest
	role       string
	target     *evidence.Target
	// sentBy is the id of the run that sent the request, which the source may itself have reused.
	sentBy string
}

// readSources returns each source's replies by attempt, or nil for one that is not where it was.
func (a *auditor) readSources() []map[int]sourceReply {
	replies := make([]map[int]sourceReply, len(a.folder.Setup.Reuses))
	for i, source := range a.folder.Setup.Reuses {
		dir := filepath.FromSlash(source.Path)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(a.folder.Dir, dir)
		}
		folder, err := evidence.Open(dir)
		if err != nil || folder.ID != source.Manifest {
			if !a.folder.Setup.IsRecording() { // which replaces its source
				a.warn("source_missing", "the reused run is not at %s, "+
					"so the replies taken from it were not checked against it", source.Path)
			}
			continue
		}
		audited := a.opener.auditOnce(folder)
		switch {
		case !audited.OK:
			a.problem("the reused run %s fails its own audit: %s", source.Path, audited.Problems[0])
		case !audited.Kind.MixesWith(a.Kind) && !a.folder.Setup.IsReplay():
			a.problem("the reused run %s is %s, and this one is %s", source.Path, audited.Kind, a.Kind)
		default:
			if audited.replies == nil {
				audited.replies = a.repliesOf(audited.folder)
			}
			replies[i], a.opener.repliesByID[folder.ID] = audited.replies, audited.replies
		}
	}
	return replies
}

// auditOnce knows a run by its place, since a copy of it elsewhere may be damaged, or have gone on.
func (o *Opener) auditOnce(folder *evidence.Folder) *auditedSource {
	if o.audited == nil {
		o.audited, o.repliesByID = map[string]*auditedSource{}, map[string]map[int]sourceReply{}
	}
	place, _ := filepath.Abs(folder.Dir)
	if audited, known := o.audited[place]; known {
		return audited
	}
	audited := &auditedSource{folder: folder, Result: Result{Problems: []string{"it reuses itself"}}}
	o.audited[place] = audited
	audited.Result = (&auditor{folder: folder, opener: o}).check(folder.Dir, nil, Options{})
	return audited
}

func (a *auditor) repliesOf(source *evidence.Folder) map[int]sourceReply {
	replies, counted := map[int]sourceReply{}, repeats{}
	targets := map[string]*evidence.Target{}
	for role, target := range source.Setup.Targets {
		targets[role] = &target
	}
	for run, err := range source.BlockRuns() {
		if err != nil {
			a.problem("%v", err)
			break
		}
		repeat := counted.next(run.Block)
		for i, job := range run.Block.Jobs {
			for _, try := range run.Jobs[i].Attempts {
				if try.Result == nil {
					continue
				}
				replies[try.N] = sourceReply{
					provenance: provenance(try.RequestHash, repeat, try.Result.Reply),
					role:       cmp.Or(try.Role, job.Role),
					target:     targets[cmp.Or(try.Role, job.Role)],
					sentBy:     a.sender(source, try.From),
				}
			}
		}
	}
	return replies
}

// sender follows a reply of a run back to the run that sent its request, or to the first on the way that is gone.
func (a *auditor) sender(run *evidence.Folder, from *evidence.ReusedReply) string {
	if from == nil {
		return run.ID
	}
	id := run.Setup.Reuses[from.Source-1].Manifest
	return cmp.Or(a.opener.repliesByID[id][from.N].sentBy, id)
}

func (r *replay) checkReused(reused evidence.Reused) {
	r.Reused++
	from, result := reused.From, reused.Result
	b, request := r.place(reused.Attempt, true)
	if b == nil {
		return
	}
	answers := result.Class == evidence.ClassResponse || result.Overflow && b.job().Episode != nil
	free := result.Cost == nil && !result.Throttled && reused.Attempt.Reserve == nil
	switch {
	case !answers || !free || result.N != reused.Attempt.N || reused.Attempt.Retry > 0:
		r.wrongJob(b, "a reused reply answers a first try, and has no reserve or cost")
	case from.Source < 1 || from.Source > len(r.sources) || r.taken[from]:
		r.wrongJob(b, "its reply is from no run that protocol.json lists, or is used twice")
	case r.folder.Setup.AutoReuse && r.folder.Setup.Targets[request.role].MayHaveChanged():
		r.wrongJob(b, "its reply was reused unasked, and its target has no version")
	case !r.sourceHas(from, request, b.repeat, result.Reply):
		r.wrongJob(b, "attempt %d of %s is not this reply, to this request, target and repeat",
			from.N, r.folder.Setup.Reuses[from.Source-1].Path)
	default:
		b.takesFrom(r.sender(r.folder, &from))
	}
	r.taken[from] = true
	if b.job().Episode == nil {
		r.failuresInRow = 0
	}
	r.receive(b, result, false)
}

// sourceHas is true too of a source that is gone, of which the audit has warned.
func (r *replay) sourceHas(from evidence.ReusedReply, request rebuilt, repeat int, reply evidence.Reply) bool {
	replies := r.sources[from.Source-1]
	if replies == nil {
		return true
	}
	found, hash := replies[from.N], request.hash
	if found.role != request.role && request.hashAs != nil {
		hash = request.hashAs(found.role)
	}
	return found.provenance == provenance(hash, repeat, reply) &&
		mayReuse(r.folder.Setup.Targets[request.role], *found.target)
}

// takesFrom notes the id of a run that answered some of the block.
func (b *openBlock) takesFrom(run string) {
	if !slices.Contains(b.runs, run) {
		b.runs = append(b.runs, run)
	}
}
