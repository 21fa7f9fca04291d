// Package policy applies a context policy: for the executor, which sends what is left, and for the report,
// which shows what was dropped. The auditor has its own version.
package policy

import (
	"slices"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
)

// These are part of the format: the auditor rebuilds requests with them.
const (
	maskedResult  = "[result omitted]"
	summaryLeadIn = "Summary of the earlier conversation:\n"
)

// Shorten applies a policy that needs no model. fits is false only under PolicyOverflow.
func Shorten(c evidence.ContextPolicy, messages []evidence.Message, opening int) (shown []evidence.Message, fits bool) {
	if c.Policy == "" || Size(messages) <= c.Chars {
		return messages, true
	}
	switch c.Policy {
	case evidence.PolicyOverflow:
		return nil, false
	case evidence.PolicyMaskResults:
		return masked(messages, c.Chars), true
	}
	head := headOf(messages, opening)
	if c.Policy == evidence.PolicyDropOldest {
		head = slices.IndexFunc(append(slices.Clip(messages), evidence.Message{}), func(m evidence.Message) bool { return m.Role != "system" })
	}
	return slices.Concat(messages[:head], messages[newest(messages, head, c.Chars-Size(messages[:head])):]), true
}

// Size is the number of code points in the texts and the arguments.
func Size(messages []evidence.Message) (size int) {
	for _, m := range messages {
		size += utf8.RuneCountInString(m.Content)
		for _, call := range m.ToolCalls {
			size += utf8.RuneCountInString(call.Arguments)
		}
	}
	return size
}

// headOf is the length of what states the task: the job's opening messages, and the first user message.
func headOf(messages []evidence.Message, opening int) int {
	return max(opening, 1+slices.IndexFunc(messages, func(m evidence.Message) bool { return m.Role == "user" }))
}

// newest returns where the newest turns start that fit in room. It goes back no further than from, and
// always keeps one turn. A turn is a message with the tool results that follow it.
func newest(messages []evidence.Message, from, room int) int {
	start := len(messages)
	for i := len(messages) - 1; i >= from; i-- {
		if room -= Size(messages[i : i+1]); messages[i].Role == "tool" {
			continue
		}
		if room < 0 && start < len(messages) {
			break
		}
		start = i
	}
	if start == len(messages) {
		return from // an agent's request may have results with no call before them
	}
	return start
}

func masked(messages []evidence.Message, limit int) []evidence.Message {
	shown, size := slices.Clone(messages), Size(messages)
	for i := range newest(messages, 0, -1) {
		if saved := Size(shown[i:i+1]) - len(maskedResult); size > limit && shown[i].Role == "tool" && saved > 0 {
			shown[i].Content, shown[i].Native, size = maskedResult, nil, size-saved
		}
	}
	return shown
}

// Summarized returns what the model is shown under PolicySummarize. If covers is not 0, a summary is due
// first, and the messages are those to summarize: the transcript up to there, after the last summary.
func Summarized(c evidence.ContextPolicy, messages []evidence.Message, opening int, last *evidence.AttemptRun, fresh bool) (_ []evidence.Message, covers int) {
	head := headOf(messages, opening)
	from, summary := head, []evidence.Message(nil)
	if last != nil {
		from, summary = last.Covers, []evidence.Message{{Role: "user", Content: summaryLeadIn + last.Result.Text}}
	}
	shown := slices.Concat(messages[:head], summary, messages[from:])
	if fresh || Size(shown) <= c.Chars {
		return shown, 0
	}
	// Keeping half of the room leaves the other half for the summary, and for some turns before the next.
	if covers = newest(messages, from, (c.Chars-Size(messages[:head]))/2); covers == from {
		return shown, 0
	}
	return slices.Concat(summary, messages[from:covers]), covers
}
