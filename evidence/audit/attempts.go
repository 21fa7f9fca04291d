package audit

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/labspec/labspec/evidence"
)

// due returns the block if the named job is the one that it has to deal with next.
func (r *replay) due(number int, job string) *openBlock {
	b := r.block(number, r.protocol.Concurrency)
	switch {
	case b == nil:
		r.wrong("block %d is not due: it is finished, not in the plan, or ahead of its turn", number)
	case b.next.kind == awaitResult:
		r.wrong("%s: job %s starts while job %s is in flight", b.Title(number), job, b.job().Name)
	case b.job().Name != job:
		r.wrong("%s: the job is %s, want %s", b.Title(number), job, b.job().Name)
	default:
		if !r.watch.allows(number) {
			r.wrong("%s: it starts before the look at the earlier blocks, or after one that called for a stop", b.Title(number))
		}
		if b.last = r.segment.Number; b.first == 0 {
			b.first = b.last
		}
		return b
	}
	return nil
}

func (r *replay) checkSkip(skipped evidence.Skip) {
	b := r.due(skipped.Block, skipped.Job)
	if b == nil {
		return
	}
	if b.next.kind != skip || b.next.needs != skipped.Needs {
		r.wrong("%s: it was skipped for want of %q, but the first output that it lacks is %q", b.jobTitle(), skipped.Needs, b.next.needs)
	}
	b.records[b.next.job].skipped = true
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
		r.flying[attempt.N] = b
		b.takesFrom(r.folder.ID)
		r.checkSpending(attempt, request)
	}
}

// place holds an attempt, sent or reused, against its block's next move.
func (r *replay) place(attempt evidence.Attempt, reused bool) (b *openBlock, want rebuilt) {
	if attempt.N != r.Attempts+r.Reused {
		r.wrong("the attempt's number is %d, want %d", attempt.N, r.Attempts+r.Reused)
	}
	if b = r.due(attempt.Block, attempt.Job); b == nil {
		return nil, want
	}
	if attempt.Retry != b.next.retry {
		r.wrong("%s: it is retry %d, and the protocol calls for retry %d", b.jobTitle(), attempt.Retry, b.next.retry)
	}
	if !reused && (r.now.Before(b.next.notBefore) || r.now.Before(r.holdUntil)) {
		r.wrong("%s: it was sent before the wait that Retry-After asked for was over", b.jobTitle())
	}
	switch job, kind := b.job(), b.next.kind; {
	case kind == skip:
		r.wrong("%s: it was sent although the output of %s cannot be used", b.jobTitle(), b.next.needs)
	case kind != send && kind != agentsTurn:
		r.wrong("%s: it was sent although it has its response, has ended, or awaits a tool's result or a resume", b.jobTitle())
	case job.Episode != nil:
		want = r.checkStep(b, attempt, reused)
	case attempt != evidence.Attempt{N: attempt.N, Block: attempt.Block, Job: attempt.Job, Retry: attempt.Retry, RequestHash: attempt.RequestHash, Reserve: attempt.Reserve}:
		r.wrong("%s: its attempt has a member of an episode's", b.jobTitle())
	case b.requests[b.next.job].hash != "":
		want = b.requests[b.next.job]
	default:
		outputs, _ := outputsFor(job, b.Jobs, b.records)
		want = rebuild(r.folder.Setup, job, outputs)
	}
	if want.hash != "" && attempt.RequestHash != want.hash {
		r.wrong("%s: the request hash is %.12s, and the plan's request has %.12s", b.jobTitle(), attempt.RequestHash, want.hash)
	}
	records := &b.records[b.next.job]
	records.tries = append(records.tries, try{segment: r.segment.Number})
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
	b := r.flying[result.N]
	if b == nil {
		r.wrong("it is the result of attempt %d, which is not in flight", result.N)
		return
	}
	delete(r.flying, result.N)
	r.rested, r.afterResult = r.now, true
	fmt.Fprintf(r.replies, "%d %s %d %s %d:%s %d:%s\n", result.N, result.Class, result.Status, result.Finish,
		len(result.ServedModel), result.ServedModel, len(result.Text), result.Text)
	r.addUsage(result.Reply)
	r.checkCost(result)
	if result.Class == evidence.ClassResponse {
		if r.totals.Responses++; b.job().Episode == nil {
			r.failuresInRow = 0
		}
	}
	r.receive(b, result, r.segment.Number)
}

// receive gives a block the result that it awaits. heldIn is the segment that got it from a server, or 0.
func (r *replay) receive(b *openBlock, result evidence.Result, heldIn int) {
	r.checkLaterMembers(result.Reply)
	records := &b.records[b.next.job]

	switch result.Class {
	case evidence.ClassResponse:
		result.Score = r.checkResponse(b, result)
		if records.dialogue != nil {
			records.dialogue.hear(result.Reply, heldIn)
		}
	case evidence.ClassHTTPError, evidence.ClassProtocolError, evidence.ClassTransportError:
		if result.Text != "" || result.Tools != nil || !reflect.ValueOf(result.Score).IsZero() {
			r.wrong("%s: a failure has a text or a score", b.jobTitle())
		}
	default:
		r.wrong("%s: %q is not a class of result", b.jobTitle(), result.Class)
	}
	records.tries[len(records.tries)-1] = try{r.segment.Number, r.now, &result}
	if result.Class != evidence.ClassResponse && heldIn > 0 {
		r.applyFailure(result.Reply, afterTries(r.protocol, records.tries, r.segment.Number), records.dialogue == nil)
	}
	r.advance(b, r.segment.Number)
}

func (r *replay) addUsage(reply evidence.Reply) {
	reported := false
	read := func(count *int64) int64 {
		if count == nil {
			return 0
		}
		if reported = true; *count < 0 || *count > 1<<40 {
			r.wrong("%d is not a token count", *count)
		}
		return *count
	}
	input, output := read(reply.Usage.Input), read(reply.Usage.Output)
	total := max(read(reply.Usage.Total), input+output)
	r.tokens += total
	r.totals.Input, r.totals.Output, r.totals.Total = r.totals.Input+input, r.totals.Output+output, r.totals.Total+total
	if reply.Class != evidence.ClassResponse {
		r.FailedTokens += total
	} else if reported {
		r.Usage = Usage{r.Usage.Input + input, r.Usage.Output + output, r.Usage.Total + total, r.Usage.Responses + 1}
	}
}

// checkResponse returns the score that the response should have.
func (r *replay) checkResponse(b *openBlock, result evidence.Result) evidence.Score {
	job := b.job()
	if d := b.records[b.next.job].dialogue; d != nil {
		job.Role = cmp.Or(d.first.Role, job.Role)
	}
	if result.InnerStatus != 0 || result.Status != 0 && (result.Status < 200 || result.Status > 299) {
		r.wrong("%s: a response has the status %d", b.jobTitle(), max(result.Status, result.InnerStatus))
	}
	if served := result.ServedModel; served != "" {
		want := r.ServedModels[job.Role]
		if pinned := r.protocol.ServedModels[job.Role]; pinned != "" && r.Kind == evidence.KindLive {
			want = pinned
		}
		if want != "" && served != want {
			r.wrong("%s: the served model is %q, want %q", b.jobTitle(), served, want)
		} else {
			r.ServedModels[job.Role] = served
		}
	}

	score, err := r.expectedScore(job, result)
	if err != nil {
		r.wrong("%s: it cannot be scored: %v", b.jobTitle(), err)
	} else if !reflect.DeepEqual(score, result.Score) {
		r.wrong("%s: the recorded score is %s, and the text %.60q scores %s", b.jobTitle(), describeScore(result.Score), result.Text, describeScore(score))
	}
	if score.Outcome != "" {
		r.Outcomes[score.Outcome]++
	}
	return score
}

func (r *replay) expectedScore(job evidence.Job, result evidence.Result) (evidence.Score, error) {
	if job.Episode != nil || job.Score.Kind == "" && len(r.folder.Setup.Design.Scores) > 0 {
		return evidence.Score{}, nil // its marks follow in a record of their own
	}
	if job.Score.Kind == evidence.ScoreCustom {
		r.unscored++
		if o := result.Outcome; o != evidence.Correct && o != evidence.Incorrect && o != evidence.FormatError {
			return evidence.Score{}, fmt.Errorf("a custom scorer never gives %q", o)
		}
		return evidence.Score{Outcome: result.Outcome}, nil
	}
	var rubric *evidence.Rubric
	if judging := r.folder.Setup.Design.Analysis.Judging; judging != nil {
		rubric = &judging.Rubric
	}
	return rescore(job, result.Reply, rubric)
}

func describeScore(s evidence.Score) string {
	text := string(s.Outcome)
	if s.Lure != "" {
		text += " (" + s.Lure + ")"
	}
	if s.Ratings != nil {
		text += fmt.Sprint(" ", s.Ratings)
	}
	if f := s.Finding; f != nil {
		text += fmt.Sprintf(" (%s at %d:%d)", f.Check, f.Line, f.Column)
	}
	return text
}
