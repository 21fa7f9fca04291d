package run

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/plan"
)

// accept checks an agent's call, and completes its request.
func (e *executor) accept(j *activeJob, call *agentCall) error {
	job, asked := j.planned(), call.request
	if err := e.route(job, &asked); err != nil {
		return err
	}
	request := e.setup.Request(evidence.Job{Role: asked.Role, Params: job.Params}, nil)
	asked, err := j.complete(asked, request.MaxTokens)
	if err != nil {
		return err
	}
	if own := asked.Target; own != nil {
		request.Model = own.Model
		if own.API == evidence.APIEmbeddings { // which takes none of the protocol's parameters
			call.purpose = evidence.PurposeEmbedding
			asked.MaxTokens, asked.Temperature = 1, &evidence.Temperature{Omit: true}
			asked.ExtraBody = []byte(cmp.Or(string(asked.ExtraBody), "{}"))
		}
	}
	request.Params = asked.Over(request.Params)
	request.Messages, request.Tools, request.Schema = asked.Messages, asked.Tools, asked.Schema
	request.Native, request.Target, request.Named, request.Rest = asked.Native, asked.Target, asked.Named, asked.Rest
	call.request = request
	call.given = evidence.Given{
		Params: asked.Params, Schema: asked.Schema, Target: asked.Target, Named: asked.Named, Rest: asked.Rest,
	}
	if _, inSetup := e.setup.Prices[request.Model]; !inSetup {
		call.given.Price = e.listPrice(request)
	}
	j.place(call)
	return plan.KeyGuard{Keys: j.session.keys}.Refuse("it", call.given)
}

// route settles which role gets a call.
func (e *executor) route(job evidence.Job, r *evidence.Request) error {
	named := r.Named
	for _, role := range job.Roles() {
		if r.Named != "" && r.Named == e.setup.Targets[role].Model && cmp.Or(r.Role, role) == role {
			r.Role, r.Named = role, ""
		}
	}
	r.Role = cmp.Or(r.Role, job.Role)
	target := e.setup.Targets[r.Role]
	mayChoose := target.API == evidence.APIClient || target.API == evidence.APIReplay
	switch {
	case !slices.Contains(job.Roles(), r.Role):
		return fmt.Errorf("the role %q is not the job's; list it in Episode.Roles", r.Role)
	case r.Target != nil && r.Target.API != evidence.APIEmbeddings && !mayChoose:
		return errors.New("it names a target of its own, which only a recording's calls and embeddings may")
	case r.Target != nil:
		r.Target, r.Named = new(*r.Target), ""
		if !mayChoose {
			r.Target.BaseURL = ""
		}
		return nil
	case named == "" || e.setup.IsReplay():
		return nil
	}
	e.named[r.Role] = cmp.Or(e.named[r.Role], named)
	if first := e.named[r.Role]; first != named {
		err := fmt.Errorf("the code asks for both %q and %q, and the %s's model, %q, would answer for both; "+
			"give each a role of its own, as a job's Role or in its Episode.Roles, and set that role's model",
			first, named, r.Role, target.Model)
		e.stop.fail(err)
		return err
	}
	return nil
}

func (j *activeJob) complete(r evidence.Request, mostTokens int) (_ evidence.Request, err error) {
	malformed := slices.ContainsFunc(r.Messages, func(m evidence.Message) bool {
		unreadable := slices.ContainsFunc(m.Attachments, func(a evidence.Attachment) bool { return a.Load == nil })
		hasRole := slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role)
		return unreadable || len(m.Parts) > 0 || !hasRole
	})
	job, target := j.planned(), j.setup.Targets[r.Role]
	switch {
	case len(r.Messages) == 0 || malformed:
		return r, errors.New("it needs messages, each with the role system, user, assistant or tool, no parts, " +
			"and a Load for any attachment")
	case r.Native != nil && r.Target == nil && target.BaseURL != "" && target.API != r.Native.API:
		return r, fmt.Errorf("the program speaks the %s API, and the %s's endpoint is set to %s; "+
			"labspec does not translate, so set that role's API to %[1]s", r.Native.API, r.Role, target.API)
	}
	if r.Params, err = plan.CompleteParams(r.Params); err != nil {
		return r, err
	}
	if r.Schema, err = plan.CompleteSchema(r.Schema); err != nil {
		return r, fmt.Errorf("its schema: %w", err)
	}
	if flag := j.setup.Deviations.Temperature; flag != nil && flag.Omit {
		r.Temperature = nil // the run was told that its models refuse one
	}
	if r.Native == nil {
		r.Tools, err = plan.CompleteTools(r.Tools)
		return r, err
	}
	// Someone else's program keeps to an output limit that the design sets, and to a condition's own temperature.
	limited := j.protocol.MaxTokens > 0 || job.Params.MaxTokens > 0
	if limited && r.MaxTokens > mostTokens {
		r.MaxTokens = 0
	}
	if job.Params.Temperature != nil && r.Role == job.Role {
		r.Temperature = nil
	}
	return r, nil
}

// place finds a call's messages and tools in the transcript, or adds them to it, and gives the call its messages as
// they stand there.
func (j *activeJob) place(call *agentCall) {
	turns, given, from := j.Transcript(j.index), &call.given, 0
	call.placedAt, given.Add, given.Use = j.session.records, nil, nil
	aside := j.attemptOf(call.request, call.purpose).Aside()
	// What precedes a reply is history, which may stand anywhere, as the task does before an agent's own system prompt.
	// What follows the last reply is new unless it comes later, even if the same was said before.
	find := func(m evidence.Message, isHistory bool) int {
		same := func(t evidence.Turn) bool {
			m := m
			if m.Native != nil || m.Carry == nil {
				m.Carry = t.Carry // it is inside a program's own form of the message, or was lost in copying it
			}
			return t.Aside == aside && t.Same(m)
		}
		if later := slices.IndexFunc(turns[from:], same); later >= 0 {
			return from + later
		} else if isHistory {
			return slices.IndexFunc(turns[:from], same)
		}
		return -1
	}
	lastReply := -1
	for i, m := range call.request.Messages {
		if m.Role == "assistant" {
			lastReply = i
		}
	}
	placed := slices.Clone(call.request.Messages)
	for i, m := range call.request.Messages {
		at := find(m, i <= lastReply)
		if at < 0 {
			m = j.session.cleanMessage(m)
			at = find(m, i <= lastReply)
		}
		if at >= 0 {
			placed[i], from = turns[at].Message, at+1
		} else {
			placed[i], at = m, len(turns)+len(given.Add)
			placed[i].Native = nil
			given.Add = append(given.Add, placed[i])
		}
		placed[i].Native = m.Native
		last := len(given.Use) - 1
		if last >= 0 && given.Use[last][1] == at {
			given.Use[last][1]++
		} else {
			given.Use = append(given.Use, [2]int{at, at + 1})
		}
	}
	call.request.Messages = placed
	given.Tools, given.ToolsOf = call.request.Tools, 0
	for _, attempt := range j.ran().Attempts {
		earlier := cmp.Or(attempt.Given, &evidence.Given{}).Tools
		if len(earlier) > 0 && reflect.DeepEqual(earlier, call.request.Tools) {
			given.Tools, given.ToolsOf = nil, attempt.N
		}
	}
}

// cleanMessage makes a message that the agent wrote fit to store. Reasoning goes back only with a reply
// that was left as it was, which is what providers accept.
func (s *session) cleanMessage(m evidence.Message) evidence.Message {
	m.Content, m.ToolCallID = s.clean(m.Content), s.clean(m.ToolCallID)
	m.Carry, m.ToolCalls, m.Attachments = nil, slices.Clone(m.ToolCalls), slices.Clone(m.Attachments)
	for i, a := range m.Attachments {
		m.Attachments[i].At = placeIn(m.Content, a.At)
	}
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		call.ID, call.Name, call.Arguments = s.clean(call.ID), s.clean(call.Name), s.clean(call.Arguments)
	}
	return m
}
