package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
)

// due returns the block, with the named job at hand, if that job may make a move now.
func (r *replay) due(number int, name string) *openBlock {
	b := r.block(number, r.mostAtOnce())
	if b == nil {
		r.wrong("block %d is not due: it is finished, not in the plan, or ahead of its turn", number)
		return nil
	}
	at, first := b.indexOf(name), b.firstUnfinished()
	awaited := slices.IndexFunc(b.Jobs[max(at, 0)].Shown(), func(part evidence.Part) bool {
		source := b.indexOf(part.Output)
		return source >= 0 && b.records[source].next.kind != over
	})
	switch {
	case at < 0 || b.records[at].next.kind == over || r.protocol.Concurrency == 1 && at != first:
		r.wrong("%s: the job is %s, want %s", b.Title(number), name, b.Jobs[first].Name)
	case b.records[at].next.kind == awaitResult:
		r.wrong("%s: job %s starts while it is in flight", b.Title(number), name)
	case awaited >= 0:
		r.wrong("%s: job %s starts before the jobs whose outputs it shows have ended", b.Title(number), name)
	default:
		b.at, b.first, b.last = at, cmp.Or(b.first, r.segment.Number), r.segment.Number
		return b
	}
	return nil
}

// mostAtOnce bounds the blocks in progress, and the attempts in flight.
func (r *replay) mostAtOnce() int {
	if r.folder.Setup.Batch {
		return math.MaxInt
	}
	return cmp.Or(r.protocol.Concurrency, evidence.MostConcurrency)
}

func (b *openBlock) indexOf(name string) int {
	return slices.IndexFunc(b.Jobs, func(job evidence.Job) bool { return job.Name == name })
}

// checkOrder keeps a block's order balanced: its single requests to one role, if they wait for no output, are first
// sent in the plan's order.
func (r *replay) checkOrder(b *openBlock) {
	inOrder := func(job evidence.Job) bool {
		return job.Role == b.job().Role && job.Recorded == nil && job.Episode == nil && len(job.Shown()) == 0
	}
	for i, earlier := range b.Jobs[:b.at] {
		if !b.records[i].begun && !b.records[i].dropped && inOrder(earlier) && inOrder(b.job()) {
			r.wrongJob(b, "it was sent before %s, which comes first", earlier.Name)
		}
	}
}

func (r *replay) checkSkip(skipped evidence.Skip) {
	b := r.due(skipped.Block, skipped.Job)
	if b == nil {
		return
	}
	if _, lacks := outputsFor(b.job(), b.Jobs, b.records); lacks == "" || lacks != skipped.Needs {
		r.wrongJob(b, "it was skipped for want of %q, but the first output that it lacks is %q", skipped.Needs, lacks)
	}
	b.jobRecords().skipped = true
	r.advance(b, r.segment.Number)
}

func (r *replay) checkAttempt(attempt evidence.Attempt) {
	r.Attempts++
	r.totals.Attempts++
	if attempt.Retry > 0 {
		r.Retries++
	}
	r.checkAllowedToSend()
	r.checkPause()
	if b, request := r.place(attempt, false); b != nil {
		r.checkOrder(b)
		r.flying[attempt.N] = flight{block: b, job: b.at, step: b.jobRecords().stepAtHand(), role: request.role}
		b.jobRecords().inFlight++
		b.takesFrom(r.folder.ID)
		r.checkSpending(attempt, request)
	}
}

// place holds an attempt, sent or reused, against its block's next move.
func (r *replay) place(attempt evidence.Attempt, reused bool) (b *openBlock, want rebuilt) {
	if attempt.N != r.Attempts+r.Reused {
		r.wrong("the attempt's number is %d, want %d", attempt.N, r.Attempts+r.Reused)
	}
	b = r.due(attempt.Block, attempt.Job)
	if b == nil {
		return nil, want
	}
	if records := b.jobRecords(); records.next.kind == agentsTurn {
		records.next = records.stepMove(r.folder.Setup.Design.Protocol, attempt.Step, r.segment.Number)
	}
	if attempt.Retry != b.next().retry {
		r.wrongJob(b, "it is retry %d, and the protocol calls for retry %d", attempt.Retry, b.next().retry)
	}
	if !reused && (r.now.Before(b.next().notBefore) || r.now.Before(r.holdUntil)) {
		r.wrongJob(b, "it was sent before the wait that Retry-After asked for was over")
	}
	job, kind := b.job(), b.next().kind
	ofEpisode := attempt.Step != 0 || attempt.Purpose != "" || attempt.Role != "" || attempt.Covers != 0 ||
		attempt.Given != nil
	outputs, lacks := outputsFor(job, b.Jobs, b.records)
	switch {
	case lacks != "":
		r.wrongJob(b, "it was sent although the output of %s cannot be used", lacks)
	case kind != send && kind != agentsTurn:
		r.wrongJob(b, "it was sent although it has its response, has ended, or awaits a tool's result or a resume")
	case job.Episode != nil:
		want = r.checkStep(b, attempt)
	case ofEpisode:
		r.wrongJob(b, "its attempt has a member of an episode's")
	default:
		want = rebuild(r.folder.Setup, job, outputs)
	}
	if want.hash != "" && attempt.RequestHash != want.hash {
		r.wrongJob(b, "the request hash is %.12s, and the plan's request has %.12s", attempt.RequestHash, want.hash)
	}
	records := b.jobRecords()
	records.begun, records.tries = true, append(records.tries, try{segment: r.segment.Number})
	if want.hash != "" {
		records.keepStep()
	}
	r.advance(b, r.segment.Number)
	return b, want
}

func (r *replay) checkPause() {
	if !r.rested.IsZero() && r.protocol.Concurrency == 1 {
		gap := r.now.Sub(r.rested)
		if gap < time.Duration(*r.protocol.Pause) {
			r.wrong("attempt %d starts %s after the one before, want at least %s", r.Attempts, gap, r.protocol.Pause)
		}
		if ms := gap.Milliseconds(); r.afterResult && (r.MinPauseMS == nil || ms < *r.MinPauseMS) {
			r.MinPauseMS = &ms
		}
	}
	r.rested, r.afterResult = r.now, false
}

func (r *replay) checkResult(result evidence.Result) {
	flown := r.flying[result.N]
	b := flown.block
	if b == nil {
		r.wrong("it is the result of attempt %d, which is not in flight", result.N)
		return
	}
	delete(r.flying, result.N)
	b.at = flown.job
	b.jobRecords().inFlight--
	if !b.jobRecords().turnTo(flown.step) {
		return // its attempt was found wrong
	}
	if r.folder.Setup.Batch {
		r.checkBatched(flown)
	}
	if result.Throttled {
		r.checkThrottled(result)
	}
	if _, stop := stopFor(result.Reply); result.Again && (stop != "" || result.Class == evidence.ClassResponse) {
		r.wrong("it is marked again, and is a response or a failure that stops a run")
	}
	if result.Class == evidence.ClassTransportError && result.Usage.Input != nil {
		r.unconnected++
	}
	if result.Again && result.Class == evidence.ClassHTTPError {
		r.corrected++
	}
	r.rested, r.afterResult = r.now, true
	fmt.Fprintf(r.replies, "%d %s %d %s %d:%s %d:%s\n", result.N, result.Class, result.Status, result.Finish,
		len(result.ServedModel), result.ServedModel, len(result.Text), result.Text)
	r.addUsage(result.Reply)
	r.checkCost(result)
	if result.Class == evidence.ClassResponse {
		r.totals.Responses++
		r.noteResponse(result.Reply, flown.role)
		if b.job().Episode == nil {
			r.failuresInRow = 0
		}
	}
	r.receive(b, result, true)
}

// receive gives a block the result that it awaits. It was sent for, or else reused.
func (r *replay) receive(b *openBlock, result evidence.Result, sent bool) {
	if carry := result.Carry; carry != nil && carry.Data != nil {
		if !r.protocol.KeepReasoning || fmt.Sprintf("%x", sha256.Sum256(carry.Data)) != carry.SHA256 {
			r.wrong("it holds reasoning without keep_reasoning, or not the reasoning that its hash stands for")
		}
	}
	records := b.jobRecords()
	switch result.Class {
	case evidence.ClassResponse:
		r.Replies++
		role, purpose := b.job().Role, evidence.Purpose("")
		if records.dialogue != nil {
			role, purpose = cmp.Or(records.dialogue.first.Role, role), records.dialogue.first.Purpose
		}
		if purpose != evidence.PurposeEmbedding && purpose != evidence.PurposeUser {
			records.used = append(records.used, roleUsage{role, result.Usage})
		}
		r.checkResponse(b, role, result)
		if records.dialogue != nil {
			records.dialogue.hear(result)
			records.dialogue.reused = !sent
		}
	case evidence.ClassHTTPError, evidence.ClassProtocolError, evidence.ClassTransportError:
		if result.Text != "" || len(result.ToolCalls()) > 0 {
			r.wrongJob(b, "a failure has a text or a tool call")
		}
	default:
		r.wrongJob(b, "%q is not a class of result", result.Class)
	}
	records.tries[len(records.tries)-1] = try{r.segment.Number, r.now, &result}
	if result.Class != evidence.ClassResponse && sent && !result.Throttled {
		r.applyFailure(result.Reply, afterTries(r.protocol, records.tries, r.segment.Number), records.dialogue == nil)
	}
	r.advance(b, r.segment.Number)
}

func (r *replay) addUsage(reply evidence.Reply) {
	usage := reply.Usage
	reported := cmp.Or(usage.Input, usage.Output, usage.Total) != nil
	for _, count := range []*int64{
		usage.Input, usage.Output, usage.Total, usage.Cached, usage.CacheWrite, usage.CacheWriteLong, usage.Reasoning,
	} {
		if orZero(count) < 0 || orZero(count) > 1<<40 {
			r.wrong("%d is not a token count", *count)
		}
	}
	input, output, total := orZero(usage.Input), orZero(usage.Output), totalOf(usage)
	r.totals.Input += input
	r.totals.Output += output
	r.totals.Total += total
	if reply.Class != evidence.ClassResponse {
		r.FailedTokens += total
	} else if reported {
		r.Usage = Usage{r.Usage.Input + input, r.Usage.Output + output, r.Usage.Total + total, r.Usage.Responses + 1}
	}
}

func (r *replay) checkResponse(b *openBlock, role string, result evidence.Result) {
	if result.InnerStatus != 0 || result.Status != 0 && result.Status/100 != 2 {
		r.wrongJob(b, "a response has the status %d", max(result.Status, result.InnerStatus))
	}
	if r.Recording && !slices.Contains(strings.Split(r.ServedModels[role], ", "), result.ServedModel) {
		r.ServedModels[role] = strings.Trim(r.ServedModels[role]+", "+result.ServedModel, ", ")
	}
	d := b.jobRecords().dialogue
	if result.ServedModel == "" || r.Recording || d != nil && d.first.Given != nil && d.first.Given.Target != nil {
		return
	}
	want := r.ServedModels[role]
	if r.Kind != evidence.KindSimulated {
		want = cmp.Or(r.protocol.ServedModels[role], want)
	}
	if want != "" && result.ServedModel != want {
		r.wrongJob(b, "the served model is %q, want %q", result.ServedModel, want)
		return
	}
	r.ServedModels[role] = result.ServedModel
}
