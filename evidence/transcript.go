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
func (b BlockRun) Transcript(job int) []Turn { return b.AppendTranscript(nil, job) }

// AppendTranscript appends the job's [BlockRun.Transcript] to turns.
func (b BlockRun) AppendTranscript(turns []Turn, job int) []Turn {
	planned, ran := b.Block.Jobs[job], b.Jobs[job]
	episode := cmp.Or(planned.Episode, &Episode{})
	turns = slices.Grow(turns, len(planned.Messages)+2*len(ran.Attempts))
	add := func(messages ...Message) {
		for _, m := range messages {
			turns = append(turns, Turn{Message: m})
		}
	}
	add(planned.Messages...)
	followups, observed := episode.Followups, ran.Observations
	for _, attempt := range ran.Attempts {
		if attempt.Given != nil {
			for _, m := range attempt.Given.Add {
				turns = append(turns, Turn{Message: m, Aside: attempt.Role})
			}
		}
		reply := attempt.Result
		switch {
		case reply == nil || reply.Class != ClassResponse || attempt.Purpose == PurposeSummary:
			continue
		case attempt.Purpose == PurposeUser:
			if !strings.Contains(reply.Text, episode.User.Stop) {
				turns = append(turns, Turn{Message: Message{Role: "user", Content: reply.Text}, From: attempt})
			}
			continue
		}
		turns = append(turns, Turn{reply.Message(), attempt, attempt.Role})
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
				return turns // the environment has yet to answer
			default:
				result.Content, result.IsError, observed = observed[0].Text, observed[0].IsError, observed[1:]
			}
			add(result)
		}
	}
	return turns
}

// Malformed reports whether the model meant to call a tool, and wrote something that is no call. Such
// a reply is never mended, and none of its calls is made.
func (r Reply) Malformed() bool {
	return r.Finish == FinishToolCall && len(r.ToolCalls()) == 0 || slices.ContainsFunc(r.ToolCalls(), func(call ToolCall) bool {
		arguments := jsontext.Value(call.Arguments)
		return arguments.Kind() != '{' || !arguments.IsValid()
	})
}
