package wire

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// writeResponses writes a request for the Responses API. The server is asked to keep nothing, so
// every request holds the whole history.
func writeResponses(w *writer, target evidence.Target, request evidence.Request) {
	messages := request.Messages
	if len(messages) > 1 && messages[0].Role == "system" {
		w.field("instructions")
		w.text("", messages[0].Content)
		messages = messages[1:]
	}
	w.set("input", "[")
	w.history("responses", messages, func(message evidence.Message) {
		switch message.Role {
		case "assistant":
			for p := range w.parts(evidence.APIResponses, message) {
				writeResponsesPart(w, p)
			}
		case "tool":
			writeResponsesOutput(w, "function_call", message)
		default:
			writeResponsesMessage(w, message.Role, message.Content)
		}
	})
	w.raw("]")
	if len(request.Tools) > 0 {
		w.set("tools", "[")
		for _, tool := range request.Tools {
			// Unless it is told not to, this API makes a schema strict, and so every parameter required.
			w.next(`{"type":"function","strict":false,`)
			w.tool(tool, `,"parameters":`)
			w.raw("}")
		}
		w.raw("]")
		// OpenAI's own servers send it unasked.
		if !strings.HasSuffix(target.BaseURL, "api.openai.com/v1") {
			w.suggest("include", `["reasoning.encrypted_content"]`)
		}
	}
	if len(request.Schema) > 0 {
		w.format("text", func() { w.openAIFormat(request.Schema) })
	}
	w.settings(target, request)
	w.set("store", "false")
}

func writeResponsesMessage(w *writer, role, text string) {
	w.next("")
	w.text(`{"type":"message","role":`, role)
	w.text(`,"content":`, text)
	w.raw("}")
}

func writeResponsesOutput(w *writer, callType string, message evidence.Message) {
	w.next("")
	w.text(`{"type":`, callType+"_output")
	w.text(`,"call_id":`, message.ToolCallID)
	w.text(`,"output":`, message.Content)
	w.raw("}")
}

func writeResponsesPart(w *writer, p part) {
	switch {
	case p.kind == textPart && p.object == nil:
		writeResponsesMessage(w, "assistant", p.text)
		return
	case p.kind == textPart: // in the form that can have an id, by which reasoning is tied to it
		w.next(`{"type":"message","role":"assistant",`)
		w.text(`"content":[{"type":"output_text","annotations":[],"text":`, p.text)
		w.raw("}]")
	case p.kind == callPart:
		w.next("")
		w.text(`{"type":"function_call","call_id":`, p.call.ID)
		w.text(`,"name":`, p.call.Name)
		w.text(`,"arguments":`, p.call.Arguments)
	default:
		w.next("{")
	}
	w.members(p.object)
	w.raw("}")
}

type responsesReply struct {
	Type       loose            `json:"type"`
	Model      string           `json:"model"`
	Status     loose            `json:"status"`
	Error      jsontext.Value   `json:"error"`
	Choices    jsontext.Value   `json:"choices"`
	Output     []jsontext.Value `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         count        `json:"input_tokens"`
		Output        count        `json:"output_tokens"`
		Total         count        `json:"total_tokens"`
		InputDetails  usageDetails `json:"input_tokens_details"`
		OutputDetails usageDetails `json:"output_tokens_details"`
	} `json:"usage"`
}

type responsesItem struct {
	itemLabels
	Type      string         `json:"type"`
	Content   jsontext.Value `json:"content"`
	Encrypted jsontext.Value `json:"encrypted_content"`
	CallID    loose          `json:"call_id"`
	Name      loose          `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`
}

// itemLabels are the members of a message or a call that only a carry can bring back.
type itemLabels struct {
	ID     loose `json:"id,omitzero"`
	Status loose `json:"status,omitzero"`
	Phase  loose `json:"phase,omitzero"`
}

func (r responsesReply) completion() (completion, error) {
	u := r.Usage
	c := completion{model: r.Model, reason: string(r.Status), usage: evidence.Usage{
		Input: u.Input.n, Output: u.Output.n, Total: u.Total.n,
		Cached: u.InputDetails.Cached.n, CacheWrite: u.InputDetails.CacheWrite.n, Reasoning: u.OutputDetails.Reasoning.n,
	}}
	if r.Status == "incomplete" {
		c.reason = cmp.Or(r.Incomplete.Reason, c.reason)
	}
	switch {
	case isError(r.Error) || r.Type == "error":
		return c, errReported
	case r.Output == nil && (filled(r.Choices) || r.Type == "message"):
		return c, ErrOtherAPI
	case r.Output == nil && r.Status != "incomplete":
		return c, errors.New("the reply has no output")
	}
	err := c.addItems(r.Output)
	return c, err
}

func (c *completion) addItems(output []jsontext.Value) error {
	items := make([]responsesItem, len(output))
	for i := range items {
		if json.Unmarshal(output[i], &items[i], lenientText) != nil {
			return wrongType("output")
		}
		switch item := &items[i]; {
		case item.Type == "custom_tool_call": // it has free text, which is recorded as one argument
			item.Type, item.Arguments = "function_call", object{{"input", item.Input}}.value()
		case item.Content.Kind() == '"' && (item.Type == "" || item.Type == "message"): // as a program may send it back
			item.Type, item.Content = "message", list(typed("output_text").with("text", item.Content).value())
		case item.Type == "":
			item.Type = "message"
		}
	}
	calls := slices.ContainsFunc(items, func(item responsesItem) bool { return item.Type == "function_call" })

	var turn, waiting carry // reasoning is refused without the item that it led to, so it waits for one
	phased := false
	place := func(p part) { turn, waiting = append(append(turn, waiting...), p), nil }
	for i, item := range items {
		phased = phased || item.Phase != ""
		switch {
		case item.Type == "reasoning":
			// Without its content, an item names something that the server has not kept.
			if c.reasoning = true; filled(item.Encrypted) || calls && filled(item.Content) {
				waiting = append(waiting, part{kind: keptPart, object: output[i]})
			}
		case item.Type == "function_call":
			c.addCall(item.CallID, item.Name, item.Arguments)
			place(part{kind: callPart, object: jsonOf(item.itemLabels)})
		case item.Type == "message" && item.Phase == "commentary":
			place(part{kind: keptPart, object: output[i]})
		case item.Type == "message":
			before := len(c.text)
			if _, err := c.addBlocks(item.Content); err != nil {
				return err
			}
			place(part{kind: textPart, text: c.text[before:], object: jsonOf(item.itemLabels)})
		}
	}
	if phased || turn.has(keptPart) {
		c.carry = turn
	}
	return nil
}

// A responsesJoiner waits for the last event, which holds the whole reply.
type responsesJoiner struct {
	reply responsesReply
	done  []jsontext.Value
	ended bool
}

func (j *responsesJoiner) add(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var event struct {
		Type     loose           `json:"type"`
		Error    jsontext.Value  `json:"error"`
		Choices  jsontext.Value  `json:"choices"`
		Item     jsontext.Value  `json:"item"`
		Response *responsesReply `json:"response"`
	}
	if err := decode(data, &event); err != nil {
		return false, err
	}
	if event.Response != nil {
		j.reply = *event.Response
	}
	switch {
	case event.Type == "error" || event.Type == "response.failed" || isError(event.Error):
		return false, errReported
	case event.Type == "message_start" || event.Choices != nil:
		return false, ErrOtherAPI
	case event.Type == "response.output_item.done" && event.Item != nil:
		j.done = append(j.done, event.Item)
	case event.Type == "response.completed" || event.Type == "response.incomplete":
		j.ended = event.Response != nil
		return true, nil
	}
	return false, nil
}

// joined prefers the items as they were when done, if all were. Encrypted reasoning is promised whole
// only there, and some gateways do not repeat the items at the end.
func (j *responsesJoiner) joined() (wholeReply, bool) {
	if len(j.done) > 0 && len(j.done) >= len(j.reply.Output) {
		j.reply.Output = j.done
	}
	return j.reply, j.ended
}
