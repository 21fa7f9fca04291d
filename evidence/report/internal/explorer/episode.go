package explorer

import (
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/evidence/text"
)

// A turn is a message of a prompt or a transcript, or a step that added none.
type turn struct {
	// Role is a message's, or else "failure" or the step's purpose.
	Role  string `json:"role"`
	Lines []int  `json:"lines,omitempty"`
	Files []file `json:"files,omitempty"`

	// The rest arise in an episode.

	// Number counts the messages of the transcript from 1.
	Number int `json:"number,omitzero"`
	// Of is the tool that gave a result, or the class of a failure.
	Of      string `json:"of,omitempty"`
	IsError bool   `json:"isError,omitzero"`
	Aside   string `json:"aside,omitempty"`
	Calls   []call `json:"calls,omitempty"`
	Facts   string `json:"facts,omitempty"`
	// Lost says from which step the context policy kept this message from the model, and Unseen what it kept
	// from the step that wrote this one.
	Lost   string `json:"lost,omitempty"`
	Unseen string `json:"unseen,omitempty"`
	// FirstUnseen is the Number of the first such message.
	FirstUnseen int `json:"firstUnseen,omitzero"`
}

type episode struct {
	// Turns follow the job's messages.
	Turns  []turn  `json:"turns"`
	Facts  string  `json:"facts"`
	Tools  string  `json:"tools,omitempty"`
	Policy string  `json:"policy,omitempty"`
	Writes *writes `json:"writes,omitzero"`
	Answer string  `json:"answer,omitempty"`
	State  string  `json:"state,omitempty"`
	Note   string  `json:"note,omitempty"`
	Error  string  `json:"error,omitempty"`
}

// episode gives the whole dialogue, with the steps that are no part of it in their places.
func (b blockReader) episode(i int) (prompt []turn, e *episode) {
	planned, ran, transcript := b.Block.Jobs[i], b.Jobs[i], b.Transcript(i)
	turns := b.turns(transcript)
	tools := marks.Map(planned.Episode.Tools, func(tool evidence.Tool) string { return tool.Name })
	e = &episode{Facts: episodeFacts(b.setup, ran).String(), Tools: wording.Listed(tools)}
	for _, given := range b.setup.Design.Scorings(planned) {
		if e.Writes == nil && score.Traits(given.Scoring.Kind).Source == score.FromCalls {
			e.Writes = markWrites(turns, transcript, score.Writes(given.Scoring, planned, ran))
		}
	}
	if context := planned.Episode.Context; context.Policy != "" {
		e.Policy = string(context.Policy) + " past " + text.Thousands(context.Chars) + " characters"
		markLost(turns, transcript, planned, ran.Attempts)
	}
	if done := ran.Done; done != nil {
		e.Answer, e.State, e.Note, e.Error = done.Text, done.State, done.Note, done.Error
	}

	opening, rest := len(planned.Messages), ran.Attempts
	for n := opening; n < len(transcript); n++ {
		if from := transcript[n].From; from != nil {
			at := slices.Index(rest, from)
			e.Turns = append(e.Turns, b.outsideDialogue(rest[:at])...)
			rest = rest[at+1:]
		}
		e.Turns = append(e.Turns, turns[n])
	}
	e.Turns = append(e.Turns, b.outsideDialogue(rest)...)
	return turns[:opening], e
}

func (b blockReader) turns(transcript []evidence.Turn) (turns []turn) {
	toolOf := map[string]string{}
	for n, said := range transcript {
		t := b.turnOf(said.Message)
		t.Number, t.Of, t.IsError, t.Aside = n+1, toolOf[said.ToolCallID], said.IsError, said.Aside
		if said.From != nil {
			t.Facts = attemptFacts(said.From).String()
		}
		for _, made := range said.ToolCalls {
			toolOf[made.ID] = made.Name
			t.Calls = append(t.Calls, call{Name: made.Name, Arguments: readableArguments(made.Arguments)})
		}
		turns = append(turns, t)
	}
	return turns
}

// outsideDialogue shows attempts that added nothing to the transcript: failures, summaries and the
// simulated user's last word.
func (b blockReader) outsideDialogue(attempts []*evidence.AttemptRun) (turns []turn) {
	for _, try := range unthrottled(attempts) {
		t := turn{Role: string(try.Purpose), Lines: b.chunk.store(textOf(try)), Facts: attemptFacts(try).String()}
		if try.Class() != evidence.ClassResponse {
			t.Role, t.Of = "failure", string(try.Class())
		}
		turns = append(turns, t)
	}
	return turns
}

// isSubjectReply is true of a turn that the model under test wrote.
func isSubjectReply(t evidence.Turn) bool {
	return t.From != nil && t.Role == "assistant" && t.Aside == ""
}
