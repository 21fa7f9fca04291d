package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// checkStep holds an episode's attempt against the move that was due, and returns its request.
func (r *replay) checkStep(b *openBlock, attempt evidence.Attempt, reused bool) rebuilt {
	job, records, m := b.job(), &b.records[b.next.job], b.next
	d := records.dialogue
	if (attempt.Given != nil) != (m.kind == agentsTurn) {
		r.wrong("%s: a segment's first attempt of an agent's step has its request, and no other attempt has", b.jobTitle())
	}
	if m.retry == 0 {
		d.step, d.first, d.began, records.tries = d.step+1, attempt, cmp.Or(d.began, r.segment.Number), nil
	}
	if m.kind == agentsTurn {
		d.first, d.malformed = attempt, false
	}
	given := cmp.Or(d.first.Given, &evidence.Given{})
	if m.kind == agentsTurn {
		d.add(given.Add...)
		used := d.used(given)
		if len(used) > 0 && slices.ContainsFunc(d.lines[len(d.lines)-len(given.Add):], func(l *line) bool { return !slices.Contains(used, l) }) {
			r.wrong("%s: step %d adds a message that its request does not use", b.jobTitle(), d.step)
		}
		if d.toolsOf[attempt.N] = given.Tools; given.ToolsOf != 0 {
			if d.toolsOf[attempt.N] = d.toolsOf[given.ToolsOf]; len(d.toolsOf[attempt.N]) == 0 {
				r.wrong("%s: attempt %d is no earlier one of this episode that had tools", b.jobTitle(), given.ToolsOf)
			}
		}
		m.kind = send
		if m = d.show(m, used, 0, r.segment.Number); len(m.shown) == 0 || d.step > d.MaxCalls {
			r.wrong("%s: step %d is past max_calls, or has no messages that could be sent", b.jobTitle(), d.step)
		}
	}

	if m.lacksReasoning && !reused {
		r.wrong("%s: step %d was sent without the reasoning that it shows", b.jobTitle(), d.step)
	}
	asked := ask{role: job.Role, lines: m.shown}
	switch {
	case m.purpose == evidence.PurposeUser:
		asked.role = d.User.Role
	case m.purpose == evidence.PurposeSummary:
	case d.Agent == "":
		asked.params, asked.schema, asked.tools = []evidence.Params{job.Params}, job.Schema, d.Tools
	default:
		if slices.Contains(d.Roles, d.first.Role) {
			asked.role = d.first.Role
		}
		asked.params, asked.schema, asked.tools = []evidence.Params{job.Params, given.Params}, given.Schema, d.toolsOf[d.first.N]
	}
	describe := func(step int, purpose evidence.Purpose, role string, covers int) string {
		return fmt.Sprintf("step %d (%s) by %s, covering %d", step, cmp.Or(purpose, "the model's"), role, covers)
	}
	if got, want := describe(attempt.Step, attempt.Purpose, cmp.Or(attempt.Role, job.Role), attempt.Covers), describe(m.step, m.purpose, asked.role, m.covers); got != want {
		r.wrong("%s: it is %s, want %s", b.jobTitle(), got, want)
	}
	conversation := asked.role + string(m.purpose)
	d.hashers[conversation] = cmp.Or(d.hashers[conversation], new(hasher))
	return d.hashers[conversation].rebuild(r.folder.Setup, asked)
}

var cutOff = regexp.MustCompile(`\n\[cut off: the whole result has \d+ bytes]$`)

func (r *replay) checkObservation(o evidence.Observation) {
	b := r.due(o.Block, o.Job)
	if b == nil {
		return
	}
	d := b.records[b.next.job].dialogue
	if b.next.kind != observe || o.Step != d.step || o.Call != d.answered+1 {
		r.wrong("%s: call %d of step %d is not the one that awaits a result", b.jobTitle(), o.Call, o.Step)
		return
	}
	if e := d.Environment; e == nil || len(o.Text) > e.MaxResult && len(cutOff.ReplaceAllString(o.Text, "")) > e.MaxResult {
		r.wrong("%s: a result has no environment to come from, or is longer than max_result", b.jobTitle())
	}
	d.observed = true
	d.result(o.Text, o.IsError)
	r.advance(b, r.segment.Number)
}

// checkEnding asks whether an episode could end as it says. What its environment or agent did is only
// their word, so an ending that they can cause is accepted wherever they could have caused it.
func (r *replay) checkEnding(b *openBlock, done evidence.Done) {
	d, due := b.records[b.next.job].dialogue, b.next
	resumed, agent := d.began != 0 && d.began != r.segment.Number, due.kind == agentsTurn
	possible := due.kind == finish && due.ending == done.Ending
	switch done.Ending {
	case evidence.EndingFinished, evidence.EndingTimeout:
		possible = possible || agent
	case evidence.EndingMalformedCall:
		possible = possible || agent && d.malformed
	case evidence.EndingMaxCalls:
		possible = possible || agent && due.step > d.MaxCalls
	case evidence.EndingOverflow:
		possible = possible || agent && d.Context.Policy == evidence.PolicyOverflow
	case evidence.EndingFailed:
		possible = possible || agent || d.Environment != nil && (due.kind == observe || due.kind == finish)
	case evidence.EndingDiverged:
		possible = resumed && (d.observed && due.kind != awaitResume || agent)
	case evidence.EndingInterrupted:
		possible = possible || due.lacksReasoning || agent && len(d.unstored) > 0 || resumed && d.Environment != nil && d.Environment.Once
	}
	if !possible {
		r.wrong("%s: it ends as %q, and its records call for %s", b.jobTitle(), done.Ending, cmp.Or(string(due.ending), "another step"))
	}
	answer := ""
	if done.Ending == evidence.EndingFinished {
		answer = d.answer
	}
	if done.Text != answer && (!agent || done.Ending != evidence.EndingFinished) {
		r.wrong("%s: its answer is %.60q, want %.60q", b.jobTitle(), done.Text, answer)
	}
	if scored := done.Ending.Scored(); scored == (done.Error != "") || done.State != "" && (!scored || d.Environment == nil) {
		r.wrong("%s: only an ending that is not scored has an error, and only a scored one has an environment's state", b.jobTitle())
	}
	var finding *evidence.Finding
	if job := b.job(); job.Score.Kind == evidence.ScoreOutput && done.Ending.Scored() {
		finding = firstFinding(evidence.Reply{Text: done.Text + "\n" + done.State}, job.Checks)
	}
	if !reflect.DeepEqual(done.Finding, finding) {
		r.wrong("%s: its checks found%s, want%s", b.jobTitle(), describeScore(evidence.Score{Finding: done.Finding}), describeScore(evidence.Score{Finding: finding}))
	}
	if d.Agent != "" && d.step == 0 && done.Ending != evidence.EndingOverflow {
		r.unmetered, r.Unpriced = r.unmetered+1, r.Unpriced+1 // whatever it spent elsewhere is not known
	}
	if r.Endings == nil {
		r.Endings = map[evidence.Ending]int{}
	}
	r.Endings[done.Ending]++
	if done.Ending.Scored() {
		r.failuresInRow = 0
	} else if done.Ending == evidence.EndingFailed {
		r.countFailure()
	}
}

// checkLaterMembers asks that a result has no member that its format or its protocol rules out.
func (r *replay) checkLaterMembers(reply evidence.Reply) {
	u := reply.Usage
	if r.folder.Manifest.Format == 1 && (reply.Tools != nil || reply.Carry != nil || reply.Overflow || cmp.Or(u.Cached, u.CacheWrite, u.CacheWriteLong, u.Reasoning) != nil) {
		r.wrong("it has a member that format 1 does not")
	}
	if c := reply.Carry; c != nil && c.Data != nil && (!r.protocol.KeepReasoning || fmt.Sprintf("%x", sha256.Sum256(c.Data)) != c.SHA256) {
		r.wrong("it holds reasoning without keep_reasoning, or not the reasoning that its hash stands for")
	}
}

// checkEpisode asks for what the rules of an episode rely on.
func (p *planned) checkEpisode(job evidence.Job, setup evidence.Setup) {
	e := job.Episode
	policies := []evidence.Policy{"", evidence.PolicyOverflow, evidence.PolicyDropOldest, evidence.PolicyDropMiddle, evidence.PolicyMaskResults, evidence.PolicySummarize}
	if e.MaxCalls < 1 || !slices.Contains(policies, e.Context.Policy) || e.User != nil && e.User.Stop == "" || job.Score.Kind != "" && job.Score.Kind != evidence.ScoreOutput || len(shownParts(job)) > 0 {
		p.problem(", job %s: its max_calls, context policy, simulated user, score or messages are not an episode's", job.Name)
	}
	roles := slices.Clone(e.Roles)
	if e.User != nil {
		roles = append(roles, e.User.Role)
	}
	for _, role := range roles {
		if _, has := setup.Targets[role]; !has && len(setup.Targets) > 0 {
			p.problem(", job %s: the role %q has no target", job.Name, role)
		}
	}
}
