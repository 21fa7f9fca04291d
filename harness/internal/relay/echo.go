package relay

import (
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// echoes finds the recorded reply that a program sends back as an assistant's turn. The two can differ:
// clients parse arguments and spell them anew, and the record lacks what a design marks as reasoning.
type echoes struct{ recorded sync.Map }

// expect notes that the program was told one message, where the record has another.
func (e *echoes) expect(told, recorded evidence.Message) {
	for _, key := range []string{keyOf(told, false), keyOf(told, true)} {
		e.recorded.LoadOrStore(key, recorded)
	}
}

func (e *echoes) restore(messages []evidence.Message) {
	for i, m := range messages {
		if m.Role != "assistant" {
			continue
		}
		asWritten := keyOf(m, false)
		value, found := e.recorded.Load(asWritten)
		if !found {
			value, found = e.recorded.Load(keyOf(m, true))
		}
		if found {
			recorded := value.(evidence.Message)
			e.recorded.LoadOrStore(asWritten, value) // later calls repeat it
			messages[i].Content, messages[i].ToolCalls = recorded.Content, recorded.ToolCalls
		}
	}
}

// keyOf identifies a turn by the spelling of its arguments, or else by their meaning.
func keyOf(m evidence.Message, byMeaning bool) string {
	parts := []string{strconv.FormatBool(byMeaning), m.Content}
	for _, call := range m.ToolCalls {
		form := jsontext.Value(call.Arguments)
		if byMeaning && form.Canonicalize(jsontext.CanonicalizeRawInts(false)) == nil {
			call.Arguments = string(form)
		}
		parts = append(parts, call.ID, call.Name, call.Arguments)
	}
	return strings.Join(parts, "\xff") // which UTF-8 never holds
}
