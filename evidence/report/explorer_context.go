package report

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/policy"
	"github.com/labspec/labspec/evidence/text"
)

// markLost applies the context policy at each step of the model, as the executor did, and notes in the
// turns what it took away. A note has the same size however much that was.
func markLost(turns []shownTurn, transcript []evidence.Turn, planned evidence.Job, ran evidence.JobRun) {
	context := planned.Episode.Context
	if context.Policy == "" {
		return
	}
	// A policy does not read the id, so it can carry each message's place through.
	messages := make([]evidence.Message, len(transcript))
	for i, turn := range transcript {
		messages[i] = turn.Message
		messages[i].ToolCallID = strconv.Itoa(i)
	}
	var summary *evidence.AttemptRun
	var given *evidence.Given
	rest := ran.Attempts
	for i, turn := range transcript {
		if turn.From == nil || turn.Role != "assistant" || turn.Aside != "" {
			continue
		}
		for ; len(rest) > 0 && rest[0].N <= turn.From.N; rest = rest[1:] {
			if given = cmp.Or(rest[0].Given, given); rest[0].Purpose == evidence.PurposeSummary {
				summary = rest[0] // a step's last attempt is its response
			}
		}
		asked, opening := messages[:i], len(planned.Messages)
		if given != nil {
			asked, opening = nil, 0
			for _, span := range given.Use {
				asked = append(asked, messages[span[0]:span[1]]...)
			}
		}
		var shown []evidence.Message
		verb := "dropped"
		if context.Policy == evidence.PolicySummarize {
			shown, _ = policy.Summarized(context, asked, opening, summary, true)
			verb = "summarized"
		} else if shown, _ = policy.Shorten(context, asked, opening); context.Policy == evidence.PolicyMaskResults {
			verb = "masked"
		}
		lost := lostFrom(asked, shown)
		for _, at := range lost {
			if turns[at].Lost == "" {
				turns[at].Lost = fmt.Sprintf("%s from step %d", verb, turn.From.Step)
			}
		}
		switch n := len(lost); {
		case n == 1:
			turns[i].Unseen = fmt.Sprintf("message %d %s", lost[0]+1, verb)
		case n > 1:
			turns[i].Unseen = fmt.Sprintf("%s %s, from %d to %d", text.Count(n, "message"), verb, lost[0]+1, lost[n-1]+1)
		}
	}
}

// lostFrom returns the places of the messages that are not shown as they were. A policy keeps their order.
func lostFrom(asked, shown []evidence.Message) (places []int) {
	for _, m := range asked {
		if len(shown) > 0 && shown[0].ToolCallID == "" {
			shown = shown[1:] // a summary
		}
		kept := len(shown) > 0 && shown[0].ToolCallID == m.ToolCallID
		if !kept || shown[0].Content != m.Content {
			place, _ := strconv.Atoi(m.ToolCallID)
			places = append(places, place)
		}
		if kept {
			shown = shown[1:]
		}
	}
	return places
}
