package results

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

type message struct {
	Role    string         `json:"role"`
	Content content        `json:"content"`
	Error   jsontext.Value `json:"error"`
	Calls   []call         `json:"tool_calls"`
	Results []message      `json:"tool_messages"`
	Usage   struct {
		Prompt jsonfile.Count `json:"prompt_tokens"`
		Input  jsonfile.Count `json:"input_tokens"`
	} `json:"usage"`
}

// A call's arguments stay text until they are compared, which those of most reads never are.
type call struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Function  *call          `json:"function"` // OpenAI's shape

	step   int // 0 for the user's
	failed bool
	parsed *match.Call
}

func (c *call) parse() match.Call {
	if c.parsed != nil {
		return *c.parsed
	}
	parsed, text := match.Call{Name: c.Name}, string(c.Arguments)
	if c.Arguments.Kind() == '"' {
		unquoted, _ := jsontext.AppendUnquote(nil, text)
		text = string(unquoted)
	}
	if c.Arguments != nil && jsonfile.Parse(text, &parsed.Arguments) != nil {
		// The model wrote this, so the file is sound and the call is wrong.
		parsed.Arguments = jsonfile.Members{{Name: "(not a JSON object)", Value: jsonfile.Canonical(strconv.Quote(text))}}
	}
	c.parsed = &parsed
	return parsed
}

// follow measures a dialogue and keeps the assistant's calls to writes. It returns both sides' calls.
func (d *Dialogue) follow(messages []message, writes map[string]bool) (calls []*call, err error) {
	d.Messages = len(messages)
	unanswered := 0 // Results pair with calls by position: ids can be empty or reused.
	answer := func(result message) {
		if unanswered < len(calls) {
			calls[unanswered].failed = result.Content.isError || result.Error.Kind() == 't'
			unanswered++
		}
	}
	for i, m := range messages {
		d.Chars += m.Content.chars
		step := 0
		switch {
		case m.Role == "assistant":
			d.PromptTokens = append(d.PromptTokens, int32(*cmp.Or(m.Usage.Prompt.Value, m.Usage.Input.Value, new(Unknown))))
			step = len(d.PromptTokens)
		case len(m.Results) > 0:
			for _, result := range m.Results {
				d.Chars += result.Content.chars
				answer(result)
			}
		case m.Role == "tool":
			answer(m)
		case m.Role != "user" && m.Role != "system" && m.Role != "developer":
			return nil, fmt.Errorf("message %d has the role %.40q, want assistant, user, tool or system", i+1, m.Role)
		}
		if len(m.Calls) > 0 {
			unanswered = len(calls)
		}
		for _, c := range m.Calls {
			if f := c.Function; f != nil {
				c.Name = cmp.Or(f.Name, c.Name)
				if f.Arguments != nil {
					c.Arguments = f.Arguments
				}
			}
			c.step = step
			calls = append(calls, &c)
		}
	}
	for _, c := range calls {
		if c.step > 0 && writes[c.Name] {
			d.Writes = append(d.Writes, Write{Call: c.parse(), Step: c.step, Failed: c.failed})
		}
	}
	return calls, nil
}
