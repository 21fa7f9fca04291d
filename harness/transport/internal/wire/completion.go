package wire

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

var errReported = errors.New("the reply reports an error")

type openAIReply struct {
	Object  loose          `json:"object"`
	Type    loose          `json:"type"`
	Model   string         `json:"model"`
	Error   jsontext.Value `json:"error"`
	Choices []struct {
		FinishReason string         `json:"finish_reason"`
		NativeReason loose          `json:"native_finish_reason"`
		Error        jsontext.Value `json:"error"`
		Message      *openAIMessage `json:"message"`
	} `json:"choices"`
	Usage struct {
		Prompt     count `json:"prompt_tokens"`
		Completion count `json:"completion_tokens"`
		Total      count `json:"total_tokens"`
	} `json:"usage"`
}

type openAIMessage struct {
	Content          jsontext.Value `json:"content"`
	Refusal          jsontext.Value `json:"refusal"`
	ToolCalls        jsontext.Value `json:"tool_calls"`
	FunctionCall     jsontext.Value `json:"function_call"`
	Reasoning        jsontext.Value `json:"reasoning"`
	ReasoningContent jsontext.Value `json:"reasoning_content"`
	ReasoningDetails jsontext.Value `json:"reasoning_details"`
	ReasoningText    jsontext.Value `json:"reasoning_text"`
	Thinking         jsontext.Value `json:"thinking"`
	ThinkingBlocks   jsontext.Value `json:"thinking_blocks"`
}

// parseOpenAI returns what it could read even with an error, since the tokens were still spent.
func parseOpenAI(body []byte) (completion, error) {
	var r openAIReply
	if err := decode(body, &r); err != nil {
		return completion{}, err
	}
	c := completion{model: r.Model, usage: evidence.Usage{Input: r.Usage.Prompt.n, Output: r.Usage.Completion.n, Total: r.Usage.Total.n}}
	switch {
	case isError(r.Error) || r.Object == "error" || r.Type == "error":
		return c, errReported
	case len(r.Choices) == 0 && (r.Type == "message" || r.Object == "response"):
		return c, ErrOtherAPI
	case len(r.Choices) == 0:
		return c, errors.New("the reply has no choice")
	}

	choice := r.Choices[0]
	c.reason, c.nativeReason = choice.FinishReason, string(choice.NativeReason)
	var err error
	if m := choice.Message; m != nil {
		c.refused = filled(m.Refusal)
		c.toolCall = filled(m.ToolCalls) || hasFilledMember(m.FunctionCall)
		c.reasoning = filled(m.Reasoning) || filled(m.ReasoningContent) || filled(m.ReasoningDetails) ||
			filled(m.ReasoningText) || filled(m.Thinking) || filled(m.ThinkingBlocks)
		if m.Content.Kind() == '"' {
			c.text, c.hasText = unquote(m.Content), true
		} else {
			err = c.addBlocks(m.Content)
		}
	} else if finish, _ := finishOf(c.reason); finish != evidence.FinishFiltered && finish != evidence.FinishLength {
		err = errors.New("the reply's choice has no message")
	}
	if isError(choice.Error) {
		return c, errReported
	}
	return c, err
}

type anthropicReply struct {
	Type       loose          `json:"type"`
	Model      string         `json:"model"`
	Error      jsontext.Value `json:"error"`
	Choices    jsontext.Value `json:"choices"`
	Content    jsontext.Value `json:"content"`
	StopReason string         `json:"stop_reason"`
	Usage      struct {
		Input         count `json:"input_tokens"`
		CacheCreation count `json:"cache_creation_input_tokens"`
		CacheRead     count `json:"cache_read_input_tokens"`
		Output        count `json:"output_tokens"`
	} `json:"usage"`
}

func parseAnthropic(body []byte) (completion, error) {
	var r anthropicReply
	if err := decode(body, &r); err != nil {
		return completion{}, err
	}
	c := completion{model: r.Model, reason: r.StopReason}
	c.usage = evidence.Usage{Input: r.Usage.Input.plus(r.Usage.CacheCreation).plus(r.Usage.CacheRead).n, Output: r.Usage.Output.n}
	switch {
	case isError(r.Error) || r.Type == "error":
		return c, errReported
	case r.Content == nil && filled(r.Choices):
		return c, ErrOtherAPI
	}
	err := c.addBlocks(r.Content)
	return c, err
}

// addBlocks reads content that is a list, or is absent. Only top-level text blocks are the answer.
func (c *completion) addBlocks(content jsontext.Value) error {
	if content == nil || content.Kind() == 'n' {
		return nil
	}
	var blocks []struct {
		Type    string         `json:"type"`
		Text    jsontext.Value `json:"text"`
		Thought jsontext.Value `json:"thought"`
	}
	if json.Unmarshal(content, &blocks, lenientText) != nil {
		return wrongType("content")
	}
	var text strings.Builder
	for _, block := range blocks {
		switch {
		case filled(block.Thought), strings.Contains(block.Type, "think"), strings.Contains(block.Type, "reasoning"):
			c.reasoning = true
		case block.Type == "":
			return errors.New("a block of the reply's content has no type")
		case block.Type == "refusal":
			c.refused = true
		case block.Type != "text" && block.Type != "output_text":
		case block.Text.Kind() == '"':
			text.WriteString(unquote(block.Text))
			c.hasText = true
		case block.Text != nil && block.Text.Kind() != 'n':
			return wrongType("text block")
		}
	}
	c.text = text.String()
	return nil
}

// unquote decodes a JSON string that has passed the decoder.
func unquote(value jsontext.Value) string {
	text, _ := jsontext.AppendUnquote(nil, value) // it reports invalid UTF-8, and writes U+FFFD for it
	return string(text)
}

// maxCount is far above any context window, and keeps a run's totals exact as JSON numbers.
const maxCount = math.MaxInt32

// A count is a number of tokens. One that cannot be true is unknown, and the answer is kept.
type count struct {
	n          *int64
	impossible bool
}

func (c *count) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case 'n':
	case '0':
		value, err := strconv.ParseFloat(string(data), 64)
		if c.impossible = err != nil || value < 0 || value > maxCount || value != math.Trunc(value); !c.impossible {
			c.n = new(int64(value))
		}
	default:
		return errors.New("not a number")
	}
	return nil
}

// plus adds a part that may be absent.
func (c count) plus(part count) count {
	if c.n == nil || part.impossible {
		return count{}
	}
	return count{n: new(*c.n + *cmp.Or(part.n, new(int64)))}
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
