package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/policy"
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
	note     atomic.Pointer[string]
	// waiting is the call that the lane is making.
	waiting *agentCall
	// recorded holds, by request hash, the replies from earlier segments that it has not been given yet.
	recorded map[string][]Reply
	// unclaimed counts those of them that the model under test gave.
	unclaimed int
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
		if r := attempt.Result; r != nil && r.Class == evidence.ClassResponse && (!r.Overflow || attempt.Role != "") {
			if a.recorded[attempt.RequestHash] = append(a.recorded[attempt.RequestHash], r.Reply); attempt.Role == "" {
				a.unclaimed++
			}
		}
	}
	model := func(callCtx context.Context, request Request) (Reply, error) {
		if err := callCtx.Err(); err != nil {
			return Reply{}, err
		}
		call := agentCall{request, make(chan agentOutcome, 1)}
		call.request.Messages = copyMessages(request.Messages)
		for calls := a.calls; ; calls = nil {
			select {
			case calls <- call:
			case outcome := <-call.outcome:
				return copyReply(outcome.reply), outcome.err
			case <-callCtx.Done():
				return Reply{}, callCtx.Err()
			case <-ctx.Done():
				return Reply{}, errEpisodeOver
			}
		}
	}
	task := Task{Case: l.Block.Case.ID, Condition: job.Condition, Messages: copyMessages(job.Messages), Tools: slices.Clone(job.Episode.Tools),
		Environment: l.session.environment, Note: func(note string) { a.note.Store(&note) }}
	go func() {
		defer close(a.returned)
		a.answer, a.err = within(context.Background(), func() (string, error) { return e.agents[job.Episode.Agent](ctx, task, model) })
	}()
	return a
}

// copyMessages and copyReply keep an agent that edits its history from editing our records.
func copyMessages(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].ToolCalls = slices.Clone(messages[i].ToolCalls)
	}
	return messages
}

func copyReply(r Reply) Reply {
	if r.Tools != nil {
		r.Tools = &evidence.ToolUse{Calls: slices.Clone(r.Tools.Calls)}
	}
	if r.Carry != nil {
		r.Carry = &evidence.Carry{SHA256: r.Carry.SHA256, Data: slices.Clone(r.Carry.Data)}
	}
	return r
}

// consultAgent hands the agent its last reply, and waits for a request that has none, or for its answer.
func (e *executor) consultAgent(l *lane) {
	e.away(l, func(ev *event) {
		if l.session.agent == nil {
			l.session.agent, l.session.keys = e.startAgent(l), secret.Held()
		}
		a := l.session.agent
		if a.waiting != nil {
			result := l.attempt().Result
			a.waiting.outcome <- agentOutcome{reply: result.Reply}
			a.waiting, result.Native = nil, nil
		}
		patience := time.NewTimer(time.Duration(e.protocol.Timeout))
		defer patience.Stop()
		for ev.news == nil && !ev.abandoned {
			select {
			case call := <-a.calls:
				var err error
				if ev.news, err = l.take(call); err != nil {
					call.outcome <- agentOutcome{err: fmt.Errorf("the request was not sent: %w", err)}
				} else { // a refused call buys no time, or it could be made for ever
					patience.Reset(time.Duration(e.protocol.Timeout))
				}
			case <-a.returned:
				ev.news = l.agentReturned(a)
			case <-patience.C:
				ev.news = &news{ending: evidence.EndingTimeout}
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
	return cmp.Or(l.leftItsPath(), &news{ending: evidence.EndingFinished, text: l.session.clean(a.answer)})
}

// leftItsPath is asked when a restarted agent does something new. If it has passed over recorded replies,
// a score of calls would count those of both its lives.
func (l *lane) leftItsPath() *news {
	for _, s := range l.job().Scores {
		if l.session.agent.unclaimed > 0 && (s.Kind == evidence.ScoreToolCalls || s.Kind == evidence.ScoreDrift) {
			return &news{ending: evidence.EndingDiverged, why: "the agent was started again to resume the episode, and made other requests; keep the time and random values out of them"}
		}
	}
	return nil
}

// take has no news if it could answer the call without a new step.
func (l *lane) take(call agentCall) (*news, error) {
	a, d := l.session.agent, dialogueAt(l.position, l.move.job)
	asked, given, err := d.accept(call.request, &l.session)
	if err != nil {
		return nil, err
	}
	if sent := asked; len(a.recorded) > 0 {
		if sent.Role == d.job.Role {
			sent.Messages, _ = policy.Shorten(d.Context, sent.Messages, 0)
		}
		if hash, _ := l.session.hasher(sent.Role).Hash(sent); len(a.recorded[hash]) > 0 {
			call.outcome <- agentOutcome{reply: a.recorded[hash][0]}
			if a.recorded[hash] = a.recorded[hash][1:]; len(a.recorded[hash]) == 0 {
				delete(a.recorded, hash)
			}
			if sent.Role == d.job.Role {
				a.unclaimed--
			}
			return nil, nil
		}
	}
	if diverged := l.leftItsPath(); diverged != nil && asked.Role == d.job.Role {
		return diverged, nil
	}
	a.waiting = &call
	return &news{asked: asked, given: given}, nil
}
