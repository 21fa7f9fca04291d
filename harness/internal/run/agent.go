package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/plan"
	"github.com/labspec/labspec/harness/internal/secret"
)

// A runningAgent is a [plan.Agent] on a goroutine of its own. It never calls into the loop: a task waits for its next
// call, which then goes its own way as an activeJob, while another task waits for the one after.
type runningAgent struct {
	calls chan *agentCall
	// wake brings the episode back from that task, to see what the end of a call means for it.
	wake   chan struct{}
	cancel context.CancelFunc
	// answer and err may be read once returned is closed.
	returned chan struct{}
	answer   string
	err      error
	note     note

	// The rest are the loop's. made counts the calls that it has accepted, and open those without an outcome yet.
	made, open int
	// parked says that the episode is in no place, until one of those ends.
	parked bool
	// quietSince is when it started, or last had a reply.
	quietSince time.Time
	// recorded holds, by request hash, the responses from earlier segments that it has not asked for again.
	recorded map[string][]*evidence.AttemptRun
	// leftOpen has the attempts of each step that those segments left without a response. New calls take them over.
	leftOpen [][]*evidence.AttemptRun
}

// mostCallsAtOnce bounds one agent's calls in progress, where no concurrency does.
const mostCallsAtOnce = 32

var errEpisodeOver = errors.New("the episode is over")

func (e *executor) startAgent(j *activeJob) *runningAgent {
	job := j.planned()
	ctx, cancel := context.WithCancel(e.stop.taskCtx)
	a := &runningAgent{
		calls: make(chan *agentCall), wake: make(chan struct{}, 1), returned: make(chan struct{}),
		cancel: cancel, quietSince: time.Now(),
	}
	a.recall(j.ran().Attempts)
	task := plan.Task{
		Case: j.Block.Case.ID, Condition: job.Condition,
		Messages: copyMessages(job.Messages), Tools: slices.Clone(job.Episode.Tools),
		Environment: j.session.environment, Note: a.note.set,
		Target: e.setup.Targets[job.Role], Confinement: e.setup.Design.Confinement,
	}
	go func() {
		defer close(a.returned)
		a.answer, a.err = within(context.Background(), func() (string, error) {
			return e.opts.code.Agents[job.Episode.Agent](ctx, task, a.model(ctx))
		})
	}()
	return a
}

// recall gathers the steps of earlier segments, for an agent that a resume starts again.
func (a *runningAgent) recall(attempts []*evidence.AttemptRun) {
	a.recorded = map[string][]*evidence.AttemptRun{}
	for _, tries := range stepsOf(attempts) {
		last := tries[len(tries)-1]
		switch {
		case overflows(last):
		case last.Class() == evidence.ClassResponse:
			a.recorded[last.RequestHash] = append(a.recorded[last.RequestHash], last)
		default:
			a.leftOpen = append(a.leftOpen, tries)
		}
	}
}

// abandoned lists the steps of earlier segments that it has not asked for again.
func (a *runningAgent) abandoned() (steps []int) {
	for _, responses := range a.recorded {
		for _, response := range responses {
			steps = append(steps, response.Step)
		}
	}
	slices.Sort(steps)
	return steps
}

// model is what the agent calls, for as long as the episode's context lasts.
func (a *runningAgent) model(episode context.Context) plan.Model {
	return func(ctx context.Context, request evidence.Request) (evidence.Reply, error) {
		if err := ctx.Err(); err != nil {
			return evidence.Reply{}, err
		}
		request.Messages = copyMessages(request.Messages)
		call, calls := &agentCall{request: request, outcome: make(chan agentOutcome, 1)}, a.calls
		for {
			select {
			case calls <- call:
				calls = nil // it is handed over once
			case outcome := <-call.outcome:
				return copyReply(outcome.reply), outcome.err
			case <-ctx.Done():
				return evidence.Reply{}, ctx.Err()
			case <-episode.Done():
				return evidence.Reply{}, errEpisodeOver
			}
		}
	}
}

// copyMessages and copyReply keep an agent that edits its history from editing our records.
func copyMessages(messages []evidence.Message) []evidence.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].ToolCalls = slices.Clone(messages[i].ToolCalls)
		messages[i].Attachments = slices.Clone(messages[i].Attachments)
	}
	return messages
}

func copyReply(r evidence.Reply) evidence.Reply {
	if r.Tools != nil {
		r.Tools = &evidence.ToolUse{Calls: slices.Clone(r.Tools.Calls)}
	}
	if r.Carry != nil {
		r.Carry = &evidence.Carry{SHA256: r.Carry.SHA256, Data: slices.Clone(r.Carry.Data)}
	}
	r.Extra = slices.Clone(r.Extra)
	return r
}

// waitsForCalls parks an episode whose agent has calls in progress, unless its move is to take one more.
func (e *executor) waitsForCalls(j *activeJob) bool {
	a := j.session.agent
	if j.call != nil || a == nil || a.open == 0 {
		return false
	}
	goesOn := j.move.kind == moveConsultAgent && e.stop.allows(moveConsultAgent, false)
	a.parked = !goesOn || a.open >= cmp.Or(e.concurrency, mostCallsAtOnce)
	return a.parked
}

// consultAgent waits for the agent's next call, or for its answer.
func (e *executor) consultAgent(j *activeJob) {
	if j.session.agent == nil {
		j.session.agent, j.session.keys = e.startAgent(j), secret.Held()
	}
	a, title := j.session.agent, j.title()
	patience := time.NewTimer(time.Duration(e.protocol.Timeout) - time.Since(a.quietSince))
	listens := a.open > 0
	if listens {
		patience.Stop() // it is the one that is kept waiting
		e.listening++
	}
	e.queue(j, func(ev *event) {
		defer patience.Stop()
		ev.listened = listens
		select {
		case ev.call = <-a.calls:
		case <-a.returned:
			ev.pending = a.ending(j.session)
			if errors.Is(a.err, plan.ErrNotSetUp) {
				ev.pending = &pending{leftOpen: true}
				ev.err = fmt.Errorf("%s: %s. Nothing is lost, so mend it and %s",
					title, strings.TrimSuffix(storableError(a.err.Error()), "."), howToGoOn)
			}
		case <-patience.C:
			ev.pending = &pending{ending: evidence.EndingTimeout}
		case <-a.wake:
		case <-e.stop.taskCtx.Done():
		}
		if e.stop.taskCtx.Err() != nil {
			ev.call, ev.err, ev.pending = nil, nil, &pending{leftOpen: true}
		}
	})
}

// ending is what the agent's return amounts to.
func (a *runningAgent) ending(s *session) *pending {
	err := a.err
	if err == nil && len(a.answer) > maxText {
		err = fmt.Errorf("its answer is over the limit of %d MiB", maxText>>20)
	}
	if err == nil {
		return &pending{ending: evidence.EndingFinished, text: s.clean(a.answer)}
	}
	failure := &pending{ending: evidence.EndingFailed, why: storableError("the agent failed: " + err.Error())}
	if _, panicked := errors.AsType[crash](err); panicked || errors.Is(err, plan.ErrCrashed) {
		failure.ending = evidence.EndingCrashed
	}
	return failure
}

// doubtCrash deals with a crash in a segment that has yet to see an agent reach its model. The agent may not work at
// all, which is no result, so the episode fails, unless one that is under way shows otherwise.
func (e *executor) doubtCrash(j *activeJob) {
	if e.tasks > 0 {
		e.deferred = append(e.deferred, j)
		return
	}
	j.pending.ending = evidence.EndingFailed
	e.moveFirst(j)
}
