package wire

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

var errReported = errors.New("the reply reports an error")

// completion is a 2xx reply of any API, not yet cleaned.
type completion struct {
	model   string
	usage   evidence.Usage
	text    string
	hasText bool
	reason  string
	// nativeReason is the provider's, where a gateway gives its own.
	nativeReason string
	reasoning    bool
	refused      bool
	calls        []evidence.ToolCall
	carry        carry
	// carryOnlyWithTools marks a turn with no call. DeepSeek wants its reasoning too, while tools are offered.
	carryOnlyWithTools bool
}

// A block is an element of content that is a list.
type block struct {
	Type    string         `json:"type"`
	Text    jsontext.Value `json:"text"`
	Thought jsontext.Value `json:"thought"`
	ID      loose          `json:"id"`
	Name    loose          `json:"name"`
	Input   jsontext.Value `json:"input"`
	whole   jsontext.Value
}

// addBlocks reads content that is a list, or is absent. Only top-level text blocks are the answer.
func (c *completion) addBlocks(content jsontext.Value) ([]block, error) {
	if content == nil || content.Kind() == 'n' {
		return nil, nil
	}
	var list []jsontext.Value
	if json.Unmarshal(content, &list, lenientText) != nil {
		return nil, wrongType("content")
	}
	blocks := make([]block, len(list))
	var text strings.Builder
	for i, whole := range list {
		b := &blocks[i]
		if json.Unmarshal(whole, b, lenientText) != nil {
			return nil, wrongType("content")
		}
		b.whole = whole
		switch {
		case filled(b.Thought), strings.Contains(b.Type, "think"), strings.Contains(b.Type, "reasoning"):
			c.reasoning = true
		case b.Type == "":
			return nil, errors.New("a block of the reply's content has no type")
		case b.Type == "refusal":
			c.refused = true
		case b.Type != "text" && b.Type != "output_text":
		case b.Text.Kind() == '"':
			text.WriteString(unquote(b.Text))
			c.hasText = true
		case b.Text != nil && b.Text.Kind() != 'n':
			return nil, wrongType("text block")
		}
	}
	c.text += text.String()
	return blocks, nil
}

func (c *completion) addCall(id, name loose, arguments jsontext.Value) {
	c.calls = append(c.calls, evidence.ToolCall{ID: string(id), Name: string(name), Arguments: argumentText(arguments)})
}

// argumentText returns the text that a model wrote, whether the server sent it as a string or parsed it.
func argumentText(arguments jsontext.Value) string {
	switch arguments.Kind() {
	case 0, 'n':
		return ""
	case '"':
		return unquote(arguments)
	}
	return strings.ToValidUTF8(string(arguments), "\uFFFD")
}

// toolUse returns the calls without keys and reasoning, and whether there was reasoning in them.
func (c completion) toolUse(finish evidence.Finish, keys secret.Keys) (use *evidence.ToolUse, reasoned bool) {
	if len(c.calls) == 0 {
		return nil, false
	}
	clean := func(text string) string {
		if !jsontext.Value(text).IsValid(lenient) { // in JSON, a tag is a value
			var dropped bool
			text, dropped = reasoning.Drop(text)
			reasoned = reasoned || dropped
		}
		return keys.Redact(text)
	}
	use = &evidence.ToolUse{Calls: make([]evidence.ToolCall, len(c.calls))}
	for i, call := range c.calls {
		cut := finish == evidence.FinishLength && i == len(c.calls)-1
		if strings.TrimSpace(call.Arguments) == "" && !cut {
			call.Arguments = "{}"
		}
		use.Calls[i] = evidence.ToolCall{ID: keys.Redact(call.ID), Name: clean(call.Name), Arguments: clean(call.Arguments)}
	}
	return use, reasoned
}

// unquote decodes a JSON string that has passed the decoder.
func unquote(value jsontext.Value) string {
	text, _ := jsontext.AppendUnquote(nil, value) // it reports invalid UTF-8, and writes U+FFFD for it
	return string(text)
}

// loose is a string or a number as text. Any other value reads as empty.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	switch value := jsontext.Value(data); value.Kind() {
	case '"':
		*l = loose(unquote(value))
	case '0':
		*l = loose(value)
	}
	return nil
}
