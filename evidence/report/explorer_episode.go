package report

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

func listedEpisode(design evidence.Design, run evidence.BlockRun, job int) listedAttempt {
	planned, ran := run.Block.Jobs[job], run.Jobs[job]
	entry := listedAttempt{Ending: "unfinished"}
	if len(ran.Attempts) > 0 {
		entry.N = ran.Attempts[0].N
	}
	if done := ran.Done; done != nil {
		entry.Ending, entry.Text = string(done.Ending), cmp.Or(done.Text, done.Error)
	}
	if entry.State = entry.Ending; ran.Response() != nil {
		entry.State = cmp.Or(string(outcomeOf(design, run, job).Outcome), entry.Ending)
	}
	var tools []string
	for _, tool := range planned.Episode.Tools {
		tools = append(tools, tool.Name)
	}
	list, context := jobFacts(run.Block, planned), planned.Episode.Context
	list.note(len(tools) > 0, "tools %s", firstFew(tools))
	list.note(true, "%s", text.Count(len(ran.Attempts), "call"))
	list.note(context.Policy != "", "context %s past %s characters, so the model may have seen less than is shown here", context.Policy, text.Thousands(context.Chars))
	entry.Facts = list.String()
	return entry
}

// transcriptOf is an episode's whole dialogue, with the steps that are no part of it in their places.
func transcriptOf(run evidence.BlockRun, job int) (shown []shownTurn) {
	ran := run.Jobs[job]
	rest, toolOf := ran.Attempts, map[string]string{}
	for _, turn := range run.Transcript(job) {
		piece := shownTurn{role: turn.Role, text: turn.Content}
		switch {
		case turn.From != nil:
			at := slices.Index(rest, turn.From)
			shown, rest = append(shown, outsideDialogue(rest[:at])...), rest[at+1:]
			piece.note = attemptFacts(turn.From, evidence.Score{}).String()
		case turn.Role == "tool" && turn.IsError:
			piece.role = "error from " + cmp.Or(toolOf[turn.ToolCallID], "a tool")
		case turn.Role == "tool":
			piece.role = "result of " + cmp.Or(toolOf[turn.ToolCallID], "a tool")
		}
		if turn.Aside != "" {
			piece.role += " (aside with the role " + turn.Aside + ")"
		}
		shown = append(shown, piece)
		for _, call := range turn.ToolCalls {
			toolOf[call.ID] = call.Name
			shown = append(shown, shownTurn{role: "call of " + call.Name, text: call.Arguments})
		}
	}
	shown = append(shown, outsideDialogue(rest)...)
	if ran.Done == nil {
		return append(shown, shownTurn{role: "unfinished", note: "the run stopped here"})
	}
	closing := []shownTurn{{role: "final state", text: ran.Done.State}}
	if run.Block.Jobs[job].Episode.Agent != "" {
		closing = append(closing, shownTurn{role: "answer of the agent", text: ran.Done.Text}, shownTurn{role: "note of the agent", text: ran.Done.Note})
	}
	shown = append(shown, slices.DeleteFunc(closing, func(t shownTurn) bool { return t.text == "" })...)
	return append(shown, shownTurn{role: "ended as " + string(ran.Done.Ending), text: ran.Done.Error})
}

// outsideDialogue shows attempts that added nothing to the transcript.
func outsideDialogue(attempts []*evidence.AttemptRun) (shown []shownTurn) {
	for _, try := range attempts {
		piece := shownTurn{note: attemptFacts(try, evidence.Score{}).String()}
		switch result := try.Result; {
		case result == nil:
			piece.role = "failure (no result was recorded)"
		case result.Class != evidence.ClassResponse:
			piece.role, piece.text = "failure ("+string(result.Class)+")", result.Error
		default: // a summary, or the simulated user's last word
			piece.role, piece.text = string(try.Purpose), result.Text
		}
		shown = append(shown, piece)
	}
	return shown
}
