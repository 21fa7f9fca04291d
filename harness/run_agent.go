package harness

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
)

// A runningAgent is an [Agent] on a goroutine of its own. It never calls into the loop: the loop sends
// someone to ask what it wants, and brings the reply back the next time.
type runningAgent struct {
	calls  chan agentCall
	cancel context.CancelFunc
	// answer and err may be read once returned is closed.
	returned chan struct{}
	answer   string
	err      error
	// waiting is the call that the lane is making.
	waiting *agentCall
	// recorded holds, by request hash, the replies from earlier segments that it has not been given yet.
	recorded map[string][]Reply
}

type agentCall struct {
	request Request
	// outcome has room for the one that is sent.
	outcome chan agentOutcome
}

type agentOutcome struct {
	reply Reply
	err   error
}

var errEpisodeOver = errors.New("the episode is over")

func (e *executor) startAgent(l *lane) *runningAgent {
	job := l.job()
	ctx, cancel := context.WithCancel(e.sends)
	a := &runningAgent{calls: make(chan agentCall), cancel: cancel, returned: make(chan struct{}), recorded: map[string][]Reply{}}
	for _, attempt := range l.ran().Attempts {
		if r := attempt.Result; r != nil && r.Class == evidence.ClassResponse {
			a.recorded[attempt.RequestHash] = append(a.recorded[attempt.RequestHash], r.Reply)
		}
	}
	model := func(callCtx context.Context, request Request) (Reply, error) {
		call := agentCall{request, make(chan agentOutcome, 1)}
		call.request.Messages = slices.Clone(request.Messages)
		for calls := a.calls; ; calls = nil {
			select {
			case calls <- call:
			case outcome := <-call.outcome:
				return outcome.reply, outcome.err
			case <-callCtx.Done():
				return Reply{}, callCtx.Err()
			case <-ctx.Done():
				return Reply{}, errEpisodeOver
			}
		}
	}
	task := Task{Case: l.Block.Case.ID, Condition: job.Condition, Messages: slices.Clone(job.Messages), Tools: slices.Clone(job.Episode.Tools)}
	go func() {
		defer close(a.returned)
		a.answer, a.err = within(context.Background(), func() (string, error) { return e.Agents[job.Episode.Agent](ctx, task, model) })
	}()
	return a
}

func (a *runningAgent) stop() {
	a.cancel()
	<-a.returned
}

// consultAgent hands the agent its last reply, and waits for a request that has none, or for its answer.
func (e *executor) consultAgent(l *lane) {
	e.away(l, func(ev *event) {
		if l.session.agent == nil {
			l.session.agent, l.session.keys = e.startAgent(l), secret.Held()
		}
		a := l.session.agent
		if a.waiting != nil {
			a.waiting.outcome <- agentOutcome{reply: l.attempt().Result.Reply}
			a.waiting = nil
		}
		for ev.news == nil && !ev.abandoned {
			select {
			case call := <-a.calls:
				ev.news = l.take(call)
			case <-a.returned:
				ev.news = l.agentReturned(a)
			case <-time.After(time.Duration(e.protocol.Timeout)):
				ev.news = &news{ending: evidence.EndingFailed, why: fmt.Sprint("the agent neither called its model nor returned within the timeout of ", e.protocol.Timeout)}
			case <-e.sends.Done():
			}
			ev.abandoned = e.sends.Err() != nil
		}
	})
}

func (l *lane) agentReturned(a *runningAgent) *news {
	if a.err == nil && len(a.answer) > maxText {
		a.err = fmt.Errorf("its answer is over the limit of %d MiB", maxText>>20)
	}
	if a.err != nil {
		return &news{ending: evidence.EndingFailed, why: storableError("the agent failed: " + a.err.Error())}
	}
	return &news{ending: evidence.EndingFinished, text: l.session.clean(a.answer)}
}

// take returns nil if it could answer the call without a new step.
func (l *lane) take(call agentCall) *news {
	a, d := l.session.agent, dialogueAt(l.position, l.move.job)
	asked, err := completeAgentRequest(call.request, d.job)
	if err != nil {
		call.outcome <- agentOutcome{err: fmt.Errorf("the request was not sent: %w", err)}
		return nil
	}
	given := d.changeFor(asked, &l.session)
	if err := (keyGuard{l.session.keys}).refuse("it", given); err != nil {
		call.outcome <- agentOutcome{err: fmt.Errorf("the request was not sent: %w", err)}
		return nil
	}
	if len(a.recorded) > 0 {
		sent := d.agentRequest(asked)
		sent.Messages, _ = shorten(d.Context, usedBy(given, append(messagesOf(d.turns), given.Add...)), 0)
		if hash, _ := l.session.hasher("").Hash(sent); len(a.recorded[hash]) > 0 {
			call.outcome <- agentOutcome{reply: a.recorded[hash][0]}
			if a.recorded[hash] = a.recorded[hash][1:]; len(a.recorded[hash]) == 0 {
				delete(a.recorded, hash)
			}
			return nil
		}
	}
	a.waiting = &call
	return &news{given: given, role: asked.Role}
}

func completeAgentRequest(r Request, job Job) (_ Request, err error) {
	roles := []string{"system", "user", "assistant", "tool"}
	switch {
	case r.Role != "" && !slices.Contains(rolesOf(job), r.Role):
		return r, fmt.Errorf("the role %q is not the job's; list it in Episode.Roles", r.Role)
	case len(r.Messages) == 0 || slices.ContainsFunc(r.Messages, func(m Message) bool { return !slices.Contains(roles, m.Role) || len(m.Parts) > 0 }):
		return r, errors.New("it needs messages, each with the role system, user, assistant or tool, and no parts")
	}
	if r.Params, err = completeParams(r.Params); err != nil {
		return r, err
	}
	if r.Schema, err = completeSchema(r.Schema); err != nil {
		return r, fmt.Errorf("its schema: %w", err)
	}
	r.Tools, err = completeTools(r.Tools)
	return r, err
}

// changeFor describes a request by the messages that the transcript has already, and those that it adds.
func (d dialogue) changeFor(asked Request, s *session) *evidence.Given {
	given, from := &evidence.Given{Params: asked.Params, Schema: asked.Schema, Tools: asked.Tools}, 0
	find := func(m Message) int {
		return slices.IndexFunc(d.turns[from:], func(t evidence.Turn) bool { return t.Same(m) })
	}
	for _, m := range asked.Messages {
		found := find(m)
		if found < 0 {
			m = s.cleanMessage(m)
			found = find(m)
		}
		at := from + found
		if found >= 0 {
			from = at + 1
		} else {
			at, given.Add = len(d.turns)+len(given.Add), append(given.Add, m)
		}
		if last := len(given.Use) - 1; last >= 0 && given.Use[last][1] == at {
			given.Use[last][1]++
		} else {
			given.Use = append(given.Use, [2]int{at, at + 1})
		}
	}
	for _, attempt := range d.attempts {
		if attempt.Given != nil && len(attempt.Given.Tools) > 0 && reflect.DeepEqual(attempt.Given.Tools, asked.Tools) {
			given.Tools, given.ToolsOf = nil, attempt.Step
		}
	}
	return given
}

// cleanMessage makes a message that the agent wrote fit to store. Reasoning goes back only with a reply
// that was left as it was, which is what providers accept.
func (s *session) cleanMessage(m Message) Message {
	m.Content, m.ToolCallID, m.Carry, m.ToolCalls = s.clean(m.Content), s.clean(m.ToolCallID), nil, slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i] = ToolCall{ID: s.clean(call.ID), Name: s.clean(call.Name), Arguments: s.clean(call.Arguments)}
	}
	return m
}
