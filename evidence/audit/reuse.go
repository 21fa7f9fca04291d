package audit

import (
	"cmp"
	"path/filepath"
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

// provenance stands for all that a reused reply must share with its source.
func provenance(requestHash string, target evidence.Target, repeat int, reply evidence.Reply) digest {
	if reply.Carry != nil {
		reply.Carry = &evidence.Carry{SHA256: reply.Carry.SHA256}
	}
	target.Stream, target.TokenField, target.KeyHeader = false, "", ""
	form, _ := json.Marshal(struct { // all of it was read from JSON
		Hash   string
		Target evidence.Target
		Repeat int
		Reply  evidence.Reply
	}{requestHash, target, repeat, reply})
	return digestOf(string(form))
}

type auditedSource struct {
	Result
	replies map[int]sourceReply
}

type sourceReply struct {
	provenance digest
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
			a.warn("source_missing", "the reused run is not at %s, so the replies taken from it were not checked against it", source.Path)
			continue
		}
		if a.audited == nil {
			a.audited = map[string]auditedSource{}
		}
		if _, known := a.audited[folder.ID]; !known {
			a.audited[folder.ID] = auditedSource{Result: Result{Problems: []string{"it reuses itself"}}}
			audited := auditedSource{Result: (&auditor{folder: folder, audited: a.audited}).check(dir, nil, Options{})}
			if audited.OK {
				audited.replies = a.repliesOf(folder)
			}
			a.audited[folder.ID] = audited
		}
		switch audited := a.audited[folder.ID]; {
		case !audited.OK:
			a.problem("the reused run %s fails its own audit: %s", source.Path, audited.Problems[0])
		case audited.Kind != a.Kind:
			a.problem("the reused run %s is %s, and this one is %s", source.Path, audited.Kind, a.Kind)
		default:
			replies[i] = audited.replies
		}
	}
	return replies
}

func (a *auditor) repliesOf(source *evidence.Folder) map[int]sourceReply {
	replies, counted := map[int]sourceReply{}, repeats{}
	for run, err := range source.BlockRuns() {
		if err != nil {
			a.problem("%v", err)
			break
		}
		repeat := counted.next(run.Block)
		for i, job := range run.Block.Jobs {
			for _, try := range run.Jobs[i].Attempts {
				if try.Result != nil {
					target := source.Setup.Targets[cmp.Or(try.Role, job.Role)]
					replies[try.N] = sourceReply{provenance(try.RequestHash, target, repeat, try.Result.Reply), a.sender(source, try.From)}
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
	return cmp.Or(a.audited[id].replies[from.N].sentBy, id)
}

func (r *replay) checkReused(reused evidence.Reused) {
	r.Reused++
	from, result := reused.From, reused.Result
	b, request := r.place(reused.Attempt, true)
	if b == nil {
		return
	}
	answers := result.Class == evidence.ClassResponse || result.Overflow && b.job().Episode != nil
	switch {
	case !answers || result.N != reused.Attempt.N || result.Cost != nil || reused.Attempt.Reserve != nil || reused.Attempt.Retry > 0:
		r.wrong("%s: a reused reply answers a first try, and has no reserve or cost", b.jobTitle())
	case from.Source < 1 || from.Source > len(r.sources) || r.taken[from]:
		r.wrong("%s: its reply is from no run that protocol.json lists, or is used twice", b.jobTitle())
	case r.sources[from.Source-1] != nil && r.sources[from.Source-1][from.N].provenance != provenance(request.hash, r.folder.Setup.Targets[request.role], b.repeat, result.Reply):
		r.wrong("%s: attempt %d of %s is not this reply, to this request, target and repeat", b.jobTitle(), from.N, r.folder.Setup.Reuses[from.Source-1].Path)
	default:
		b.takesFrom(r.sender(r.folder, &from))
	}
	if r.taken[from] = true; b.job().Episode == nil {
		r.failuresInRow = 0
	}
	r.receive(b, result, 0)
}

// takesFrom notes the id of a run that answered some of the block.
func (b *openBlock) takesFrom(run string) {
	if !slices.Contains(b.runs, run) {
		b.runs = append(b.runs, run)
	}
}
