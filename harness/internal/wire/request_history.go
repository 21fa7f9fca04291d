package wire

import (
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/draft"
)

// history writes the elements of the list of messages, in a form that has this name. Those that the
// last body began with are still in the buffer, if what comes before them is as long as it was.
func (w *writer) history(form string, messages []evidence.Message, write func(evidence.Message)) {
	h := w.last
	if h.Form == form && h.From == len(w.body) && len(h.Messages) <= len(messages) && slices.EqualFunc(h.Messages, messages[:len(h.Messages)], writtenAlike) {
		w.body, w.openRole = w.body[:h.To], h.OpenRole
	} else {
		h = draft.History{Form: form, From: len(w.body), Messages: h.Messages[:0]}
	}
	added := messages[len(h.Messages):]
	w.body, h.Messages = roomFor(w.body, sizeOf(added)), slices.Grow(h.Messages, len(added))
	for _, message := range added {
		write(message)
		message.ToolCalls = slices.Clone(message.ToolCalls)
		h.Messages = append(h.Messages, message)
	}
	h.To, h.OpenRole = len(w.body), w.openRole
	w.written = h
}

func writtenAlike(a, b evidence.Message) bool {
	return a.Native == b.Native && a.Carry == b.Carry && a.Same(b)
}

// sizeOf leaves room for the syntax, for the usual share of escapes and for the members that follow.
func sizeOf(messages []evidence.Message) int {
	size := 256
	for _, message := range messages {
		size += 64 + len(message.Content)
	}
	return size + size/8
}

// roomFor doubles a full buffer. Append adds only a quarter, and so copies a long history many times over.
func roomFor(buffer []byte, more int) []byte {
	if len(buffer)+more <= cap(buffer) {
		return buffer
	}
	return slices.Grow(buffer, len(buffer)+more)
}
