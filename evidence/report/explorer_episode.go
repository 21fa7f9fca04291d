package report

import (
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A shownTurn is a message of a prompt or a transcript, or a step that added none.
type shownTurn struct {
	// Role is a message's, or else "failure" or the step's purpose.
	Role  string `json:"role"`
	Lines []int  `json:"lines,omitempty"`

	// The rest arise in an episode.

	// Number counts the messages of the transcript from 1.
	Number int `json:"number,omitzero"`
	// Of is the tool that gave a result, or the class of a failure.
	Of      string      `json:"of,omitempty"`
	IsError bool        `json:"isError,omitzero"`
	Aside   string      `json:"aside,omitempty"`
	Calls   []shownCall `json:"calls,omitempty"`
	Facts   string      `json:"facts,omitempty"`
	// Lost says from which step the context policy kept this message from the model, and Unseen what it kept
	// from the step that wrote this one.
	Lost   string `json:"lost,omitempty"`
	Unseen string `json:"unseen,omitempty"`
}

type shownEpisode struct {
	// Turns follow the job's messages.
	Turns  []shownTurn `json:"turns"`
	Facts  string      `json:"facts"`
	Tools  string      `json:"tools,omitempty"`
	Policy string      `json:"policy,omitempty"`
	Writes *writes     `json:"writes,omitzero"`
	Answer string      `json:"answer,omitempty"`
	State  string      `json:"state,omitempty"`
	Note   string      `json:"note,omitempty"`
	Error  string      `json:"error,omitempty"`
}

// showEpisode gives the whole dialogue, with the steps that are no part of it in their places.
func showEpisode(c *chunk, setup evidence.Setup, run evidence.BlockRun, job int) (opening []shownTurn, e *shownEpisode) {
	planned, ran, transcript := run.Block.Jobs[job], run.Jobs[job], run.Transcript(job)
	turns, toolOf := make([]shownTurn, len(transcript)), map[string]string{}
	for i, turn := range transcript {
		turns[i] = shownTurn{Role: turn.Role, Lines: c.store(turn.Content), Number: i + 1, Of: toolOf[turn.ToolCallID], IsError: turn.IsError, Aside: turn.Aside}
		if turn.From != nil {
			turns[i].Facts = attemptFacts(turn.From).String()
		}
		for _, call := range turn.ToolCalls {
			toolOf[call.ID] = call.Name
			turns[i].Calls = append(turns[i].Calls, shownCall{Name: call.Name, Arguments: readableArguments(call.Arguments)})
		}
	}
	e = &shownEpisode{Facts: episodeFacts(setup, ran).String(), Writes: markWrites(turns, transcript, planned)}
	markLost(turns, transcript, planned, ran)

	rest := ran.Attempts
	for i := len(planned.Messages); i < len(transcript); i++ {
		if from := transcript[i].From; from != nil {
			at := slices.Index(rest, from)
			e.Turns, rest = append(e.Turns, outsideDialogue(c, rest[:at])...), rest[at+1:]
		}
		e.Turns = append(e.Turns, turns[i])
	}
	e.Turns = append(e.Turns, outsideDialogue(c, rest)...)

	var tools []string
	for _, tool := range planned.Episode.Tools {
		tools = append(tools, tool.Name)
	}
	e.Tools = firstFew(tools)
	if context := planned.Episode.Context; context.Policy != "" {
		e.Policy = string(context.Policy) + " past " + text.Thousands(context.Chars) + " characters"
	}
	if done := ran.Done; done != nil {
		e.Answer, e.State, e.Note, e.Error = done.Text, done.State, done.Note, done.Error
	}
	return turns[:len(planned.Messages)], e
}

// outsideDialogue shows attempts that added nothing to the transcript: failures, summaries and the
// simulated user's last word.
func outsideDialogue(c *chunk, attempts []*evidence.AttemptRun) (shown []shownTurn) {
	for _, try := range attempts {
		turn := shownTurn{Role: string(try.Purpose), Lines: c.store(textOf(try)), Facts: attemptFacts(try).String()}
		if class := classOf(try); class != evidence.ClassResponse {
			turn.Role, turn.Of = "failure", string(class)
		}
		shown = append(shown, turn)
	}
	return shown
}
