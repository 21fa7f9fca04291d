package proxy

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/harness"
)

// echoes finds the recorded reply that a program sends back as an assistant's turn. The two can differ:
// clients parse arguments and spell them anew, and the record lacks what a design marks as reasoning.
type echoes map[string]harness.Message

// expect notes that the program was told one message, where the record has another.
func (e echoes) expect(told, recorded harness.Message) {
	for _, key := range []string{spelling(told), meaning(told)} {
		if _, seen := e[key]; !seen {
			e[key] = recorded
		}
	}
}

func (e echoes) restore(messages []harness.Message) {
	for i, m := range messages {
		if m.Role != "assistant" {
			continue
		}
		key := spelling(m)
		recorded, found := e[key]
		if !found {
			recorded, found = e[meaning(m)]
		}
		if found {
			e[key] = recorded // later calls repeat this spelling
			messages[i].Content, messages[i].ToolCalls = recorded.Content, recorded.ToolCalls
		}
	}
}

func spelling(m harness.Message) string {
	return keyOf("spelling", m, func(arguments string) string { return arguments })
}

func meaning(m harness.Message) string {
	return keyOf("meaning", m, func(arguments string) string {
		form := jsontext.Value(arguments)
		if form.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
			return arguments
		}
		return string(form)
	})
}

func keyOf(kind string, m harness.Message, spell func(string) string) string {
	parts := []string{kind, m.Content}
	for _, call := range m.ToolCalls {
		parts = append(parts, call.ID, call.Name, spell(call.Arguments))
	}
	return strings.Join(parts, "\xff") // which UTF-8 never holds
}
