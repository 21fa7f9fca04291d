package evidence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Turn is a message of a dialogue.
type Turn struct {
	Message
	// From is the attempt whose reply this is, and nil for any other message.
	From *AttemptRun
	// Aside is empty in the dialogue of the model under test. An agent may hold others beside it, and
	// their turns have the role of the model that it called.
	Aside string
}

// Transcript returns a job's whole dialogue so far, whatever its context policy let the model see. It
// starts with the job's messages. Summaries are not part of it.
func (b BlockRun) Transcript(job int) []Turn { return new(Transcriber).Transcript(b, job) }

// A Transcriber is [BlockRun.Transcript] for one job whose records grow. Each call starts again at the
// attempt that was the latest in the call before, and returns the same memory. The zero value is ready.
type Transcriber struct {
	turns []Turn
	// settled counts what came before that attempt, which no further record changes.
	settled transcribed
}

type transcribed struct{ attempts, turns, followups, observations int }

// Transcript returns the job's whole dialogue so far.
func (t *Transcriber) Transcript(b BlockRun, job int) []Turn {
	planned, ran, from := b.Block.Jobs[job], b.Jobs[job], t.settled
	episode := cmp.Or(planned.Episode, &Episode{})
	t.turns = slices.Grow(t.turns[:from.turns], len(planned.Messages)+2*(len(ran.Attempts)-from.attempts))
	add := func(messages ...Message) {
		for _, m := range messages {
			t.turns = append(t.turns, Turn{Message: m})
		}
	}
	if from.turns == 0 {
		add(planned.Messages...)
	}
	followups, observed := episode.Followups[from.followups:], ran.Observations[from.observations:]
	for i, attempt := range ran.Attempts[from.attempts:] {
		t.settled = transcribed{from.attempts + i, len(t.turns), len(episode.Followups) - len(followups), len(ran.Observations) - len(observed)}
		if attempt.Given != nil {
			for _, m := range attempt.Given.Add {
				t.turns = append(t.turns, Turn{Message: m, Aside: attempt.Role})
			}
		}
		reply := attempt.Result
		switch {
		case reply == nil || reply.Class != ClassResponse || attempt.Purpose == PurposeSummary:
			continue
		case attempt.Purpose == PurposeUser:
			if !strings.Contains(reply.Text, episode.User.Stop) {
				t.turns = append(t.turns, Turn{Message: Message{Role: "user", Content: reply.Text}, From: attempt})
			}
			continue
		}
		t.turns = append(t.turns, Turn{reply.Message(), attempt, attempt.Role})
		if planned.Episode == nil || episode.Agent != "" || reply.Overflow || attempt == ran.Attempts[len(ran.Attempts)-1] && reply.Malformed() {
			continue
		}
		if len(reply.ToolCalls()) == 0 && len(followups) > 0 {
			add(Message{Role: "user", Content: followups[0]})
			followups = followups[1:]
		}
		for _, call := range reply.ToolCalls() {
			result := Message{Role: "tool", ToolCallID: call.ID}
			switch i := slices.IndexFunc(episode.Tools, func(t Tool) bool { return t.Name == call.Name }); {
			case i < 0:
				result.Content, result.IsError = "Error: there is no tool named "+call.Name+".", true
			case episode.Tools[i].Returns != nil:
				result.Content = *episode.Tools[i].Returns
			case len(observed) == 0:
				return t.turns // the environment has yet to answer
			default:
				result.Content, result.IsError, observed = observed[0].Text, observed[0].IsError, observed[1:]
			}
			add(result)
		}
	}
	return t.turns
}

// Malformed reports whether the model meant to call a tool, and wrote something that is no call. Such
// a reply is never mended, and none of its calls is made.
func (r Reply) Malformed() bool {
	return r.Finish == FinishToolCall && len(r.ToolCalls()) == 0 || slices.ContainsFunc(r.ToolCalls(), func(call ToolCall) bool {
		arguments := jsontext.Value(call.Arguments)
		return arguments.Kind() != '{' || !arguments.IsValid()
	})
}
