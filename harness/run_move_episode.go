package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/policy"
)

// news is what an episode's environment or agent has said that is not yet on record.
type news struct {
	// asked is the agent's next request, and given the same as a change to the transcript.
	asked Request
	given *evidence.Given
	// ending, if set, ends the episode, with an answer or a reason.
	ending    evidence.Ending
	text, why string
}

// A dialogue is an episode as its plan and its records leave it.
type dialogue struct {
	position
	*Episode
	job      Job
	attempts []*evidence.AttemptRun
	turns    []evidence.Turn
}

func dialogueAt(at position, job int) dialogue {
	planned := at.Block.Jobs[job]
	if at.room.job != job {
		*at.room = room{job: job}
	}
	return dialogue{at, planned.Episode, planned, at.Jobs[job].Attempts, at.room.transcriber.Transcript(at.BlockRun, job)}
}

// room spares a long episode from making its whole transcript at every move. It changes no move.
type room struct {
	job         int
	transcriber evidence.Transcriber
	// messages are those of the turns. A transcript only grows, so requests can share them.
	messages []Message
}

func (d dialogue) messages() []Message {
	for _, turn := range d.turns[len(d.room.messages):] {
		d.room.messages = append(d.room.messages, turn.Message)
	}
	return slices.Clip(d.room.messages)
}

func ends(ending evidence.Ending, why string) move {
	return move{kind: moveFinish, ending: ending, why: why}
}

func (d dialogue) move() move {
	if d.Agent != "" && d.Environment != nil && d.overflowedEarlier() && d.news.ending != evidence.EndingInterrupted {
		if d.news.given == nil && d.news.ending == "" {
			return move{kind: moveConsult} // only the agent can bring its environment back to the state that is scored
		}
		return ends(evidence.EndingOverflow, "")
	}
	if d.news.ending == evidence.EndingFailed && d.Agent != "" && d.lastReplyIsMalformed() {
		return ends(evidence.EndingMalformedCall, "") // the agent fell over the model's mistake
	}
	if d.news.ending != "" {
		return move{kind: moveFinish, ending: d.news.ending, why: d.news.why, answer: d.news.text}
	}
	next := move{kind: moveAsk, step: 1}
	if len(d.attempts) > 0 {
		last := d.attempts[len(d.attempts)-1]
		if next.step = last.Step + 1; last.Result == nil || last.Result.Class != evidence.ClassResponse {
			next = d.again(last)
		} else if ending := d.endedBy(last); ending.kind != moveEnd {
			return ending
		}
	}
	if next.kind != moveAsk {
		return next
	}
	if d.Agent != "" {
		return d.agentMove(next)
	}

	tail := d.turns[len(d.turns)-1]
	userSpeaks := tail.Role == "system" || tail.Role == "assistant"
	switch call, waits := d.unanswered(); {
	case waits:
		return call
	case userSpeaks && d.User == nil:
		return move{kind: moveFinish, ending: evidence.EndingFinished, answer: d.answer()}
	case next.step > d.MaxCalls:
		return ends(evidence.EndingMaxCalls, "")
	case userSpeaks:
		next.purpose, next.request = evidence.PurposeUser, d.plainRequest(d.User.Role, d.userView())
		return next
	}
	return d.askModel(next)
}

func (d dialogue) overflowedEarlier() bool {
	if len(d.attempts) == 0 {
		return false
	}
	last := d.attempts[len(d.attempts)-1]
	return last.Segment != d.segment && last.Role == "" && last.Result != nil && last.Result.Overflow
}

// again is the move after a step that has no response.
func (d dialogue) again(last *evidence.AttemptRun) move {
	if last.Result != nil && last.Result.Overflow && last.Role == "" && last.Purpose != evidence.PurposeUser {
		return ends(evidence.EndingOverflow, "")
	}
	next := d.tryAgain(d.attempts[len(d.attempts)-1-last.Retry:])
	switch next.step = last.Step; {
	case next.kind != moveEnd:
		return next
	case last.Segment != d.segment:
		return ends(evidence.EndingInterrupted, fmt.Sprintf("step %d had no response when the run ended, and the protocol's resend allows no further try", last.Step))
	}
	return ends(evidence.EndingFailed, fmt.Sprintf("step %d failed: %s", last.Step, describeFailure(last.Result.Reply)))
}

// endedBy is the ending that a response brings about, if it does.
func (d dialogue) endedBy(last *evidence.AttemptRun) move {
	switch reply, user := last.Result.Reply, last.Purpose == evidence.PurposeUser; {
	case user && strings.Contains(reply.Text, d.User.Stop):
		return move{kind: moveFinish, ending: evidence.EndingFinished, answer: d.answer()}
	case user && strings.TrimSpace(reply.Text) == "":
		return ends(evidence.EndingFailed, fmt.Sprintf("the simulated user said nothing in step %d", last.Step))
	case !user && last.Role == "" && reply.Overflow:
		return ends(evidence.EndingOverflow, "")
	case last.Purpose == "" && d.Agent == "" && reply.Malformed():
		return ends(evidence.EndingMalformedCall, "")
	}
	return move{}
}

// unanswered finds the call that the environment has yet to answer.
func (d dialogue) unanswered() (_ move, waits bool) {
	for answered := range d.turns {
		if turn := d.turns[len(d.turns)-1-answered]; turn.Role != "tool" {
			if answered == len(turn.ToolCalls) {
				break
			}
			return move{kind: moveCall, step: turn.From.Step, call: answered + 1, toolCall: turn.ToolCalls[answered]}, true
		}
	}
	return move{}, false
}

// answer is the model's last reply.
func (d dialogue) answer() string {
	for _, turn := range slices.Backward(d.turns) {
		if turn.From != nil && turn.Role == "assistant" {
			return turn.Content
		}
	}
	return ""
}

// userView is the dialogue from the other side, from the last of the opening messages.
func (d dialogue) userView() []Message {
	view, opening := slices.Clone(d.User.Messages), len(d.job.Messages)
	for i, turn := range d.turns[opening-1:] {
		if turn.Role == "user" {
			view = append(view, Message{Role: "assistant", Content: turn.Content})
		} else if turn.Role == "assistant" && len(turn.ToolCalls) == 0 && i > 0 {
			view = append(view, Message{Role: "user", Content: turn.Content})
		}
	}
	return view
}

// plainRequest has the protocol's parameters, and no tools.
func (d dialogue) plainRequest(role string, messages []Message) Request {
	request := d.setup.Request(Job{Role: role}, nil)
	request.Messages = messages
	return request
}

func (d dialogue) askModel(next move) move {
	messages, request := d.messages(), d.setup.Request(d.job, nil)
	if d.Context.Policy != evidence.PolicySummarize {
		request.Messages = messages
		return d.ask(next, request, len(d.job.Messages))
	}
	var summary *evidence.AttemptRun
	for _, attempt := range d.attempts {
		if attempt.Purpose == evidence.PurposeSummary && attempt.Step < next.step {
			summary = attempt // a step's last attempt is its response
		}
	}
	request.Messages, next.covers = policy.Summarized(d.Context, messages, len(d.job.Messages), summary, summary != nil && summary.Step == next.step-1)
	if next.covers == 0 {
		return d.sending(next, request)
	}
	next.purpose = evidence.PurposeSummary
	next.request = d.plainRequest(d.job.Role, []Message{{Role: "system", Content: d.Context.Prompt}, {Role: "user", Content: evidence.SetOut(request.Messages)}})
	return next
}

// ask holds a request to the context policy.
func (d dialogue) ask(next move, request Request, opening int) move {
	var fits bool
	if request.Messages, fits = policy.Shorten(d.Context, request.Messages, opening); !fits {
		return ends(evidence.EndingOverflow, "")
	}
	return d.sending(next, request)
}

// sending completes an ask, and notes whether it needs reasoning that died with another process.
func (d dialogue) sending(next move, request Request) move {
	next.request = request
	for _, attempt := range d.attempts {
		if r := attempt.Result; r != nil && r.Carry != nil && r.Carry.Data == nil && (attempt.Segment != d.segment || attempt.From != nil) {
			next.lacksReasoning = next.lacksReasoning ||
				slices.ContainsFunc(request.Messages, func(m Message) bool { return m.Carry != nil && m.Carry.SHA256 == r.Carry.SHA256 })
		}
	}
	return next
}

func (d dialogue) lastReplyIsMalformed() bool {
	if len(d.attempts) == 0 {
		return false
	}
	last := d.attempts[len(d.attempts)-1]
	return last.Role == "" && last.Result != nil && last.Result.Malformed()
}

// agentMove sends what the agent has asked for. A step that a resume takes up waits to be asked for
// again, since only the agent has the request whole.
func (d dialogue) agentMove(next move) move {
	switch {
	case d.news.given == nil:
		return move{kind: moveConsult}
	case next.step > d.MaxCalls:
		return ends(evidence.EndingMaxCalls, "")
	case next.retry == 0 || d.attempts[len(d.attempts)-1].Segment != d.segment:
		next.given = d.news.given
	}
	if d.news.asked.Role != d.job.Role {
		return d.sending(next, d.news.asked)
	}
	return d.ask(next, d.news.asked, 0)
}
