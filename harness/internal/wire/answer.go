package wire

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// An Answer is a response in the API of a call.
type Answer struct {
	call  *Call
	whole jsontext.Value
}

// Answer returns the server's own reply, or writes one that was recorded or simulated.
func (c *Call) Answer(reply evidence.Reply) Answer {
	if reply.Native != nil && reply.Native.API == c.api {
		return Answer{c, reply.Native.Data}
	}
	reply.ServedModel = cmp.Or(reply.ServedModel, c.Request.Model)
	if reply.Finish == "" && reply.Tools != nil {
		reply.Finish = evidence.FinishToolCall
	}
	return Answer{c, codecs[c.api].writeReply(c, reply).value()}
}

// Message is the view that the answer has when the program sends it back unchanged.
func (a Answer) Message() evidence.Message {
	c, _ := codecs[a.call.api].readReply(a.whole) // it is a response, so it can be read
	return c.message()
}

// Body returns the answer as the call asked for it. A stream's text comes in pieces of so many characters.
func (a Answer) Body(piece int) (contentType string, body []byte) {
	if !a.call.stream {
		return "application/json", a.whole
	}
	events := eventWriter{piece: piece, wantUsage: a.call.wantUsage}
	codecs[a.call.api].writeEvents(&events, objectOf(a.whole))
	return "text/event-stream", events.body
}

// ErrorBody returns an error in a form that the clients of every API read.
func ErrorBody(code, message string) []byte {
	inner := object{}.withText("message", message)
	if code != "" {
		inner = inner.withText("type", code).withText("code", code)
	}
	return typed("error").with("error", inner.value()).value()
}

var (
	zero      = jsontext.Value("0")
	emptyList = list()
)

func newID(prefix string) jsontext.Value { return quote(prefix + rand.Text()) }

// withCount leaves out a count that is unknown.
func (o object) withCount(name string, n *int64) object {
	if n == nil {
		return o
	}
	return o.with(name, jsonOf(*n))
}

// withFilled leaves out an object that is empty.
func (o object) withFilled(name string, inner object) object {
	if len(inner) == 0 {
		return o
	}
	return o.with(name, inner.value())
}

// openAIUsage takes the API's words for input and output.
func openAIUsage(u evidence.Usage, input, output string) object {
	return object{}.withCount(input, u.Input).withCount(output, u.Output).withCount("total_tokens", u.Total).
		withFilled(input+"_details", object{}.withCount("cached_tokens", u.Cached).withCount("cache_write_tokens", u.CacheWrite)).
		withFilled(output+"_details", object{}.withCount("reasoning_tokens", u.Reasoning))
}

func stopReason(reply evidence.Reply, reasons map[evidence.Finish]string) string {
	if reply.Overflow {
		return "model_context_window_exceeded"
	}
	return cmp.Or(reasons[reply.Finish], reasons[evidence.FinishStop])
}

var (
	chatReasons = map[evidence.Finish]string{
		evidence.FinishStop: "stop", evidence.FinishLength: "length", evidence.FinishFiltered: "content_filter", evidence.FinishToolCall: "tool_calls",
	}
	anthropicReasons = map[evidence.Finish]string{
		evidence.FinishStop: "end_turn", evidence.FinishLength: "max_tokens", evidence.FinishFiltered: "refusal", evidence.FinishToolCall: "tool_use",
	}
	incompleteReasons = map[evidence.Finish]string{evidence.FinishLength: "max_output_tokens", evidence.FinishFiltered: "content_filter"}
)

func writeChatReply(_ *Call, reply evidence.Reply) object {
	w := writer{body: []byte("[")}
	writeChatMessage(&w, reply.Message())
	choice := object{{"index", zero}, {"message", w.body[1:]}, {"finish_reason", quote(stopReason(reply, chatReasons))}}
	return object{
		{"id", newID("chatcmpl-")}, {"object", quote("chat.completion")}, {"created", zero},
		{"model", quote(reply.ServedModel)}, {"choices", list(choice.value())},
	}.withFilled("usage", openAIUsage(reply.Usage, "prompt_tokens", "completion_tokens"))
}

func writeAnthropicReply(_ *Call, reply evidence.Reply) object {
	var blocks []jsontext.Value
	for p := range new(writer).parts(evidence.APIAnthropic, reply.Message()) {
		switch p.kind {
		case textPart:
			p.object = typed("text").withText("text", p.text).value()
		case callPart:
			p.object = typed("tool_use").withText("id", p.call.ID).withText("name", p.call.Name).with("input", inputOf(p.call.Arguments)).value()
		}
		blocks = append(blocks, p.object)
	}
	// This API's clients need both counts, and its input leaves out what was cached.
	u, known := reply.Usage, func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	usage := object{{"input_tokens", jsonOf(known(u.Input) - known(u.Cached) - known(u.CacheWrite))}, {"output_tokens", jsonOf(known(u.Output))}}.
		withCount("cache_read_input_tokens", u.Cached).withCount("cache_creation_input_tokens", u.CacheWrite).
		withFilled("cache_creation", object{}.withCount("ephemeral_1h_input_tokens", u.CacheWriteLong)).
		withFilled("output_tokens_details", object{}.withCount("thinking_tokens", u.Reasoning))
	return object{
		{"id", newID("msg_")}, {"type", quote("message")}, {"role", quote("assistant")}, {"model", quote(reply.ServedModel)},
		{"content", list(blocks...)}, {"stop_reason", quote(stopReason(reply, anthropicReasons))}, {"stop_sequence", nil}, {"usage", usage.value()},
	}
}

func writeResponsesReply(c *Call, reply evidence.Reply) object {
	var items []jsontext.Value
	for p := range new(writer).parts(evidence.APIResponses, reply.Message()) {
		var item object
		switch {
		case p.kind == textPart:
			text := typed("output_text").withText("text", p.text).with("annotations", emptyList)
			item = typed("message").with("id", newID("msg_")).withText("status", "completed").withText("role", "assistant").with("content", list(text.value()))
		case p.kind == callPart && slices.Contains(c.customTools, p.call.Name):
			item = typed("custom_tool_call").with("id", newID("ctc_")).with("input", objectOf(inputOf(p.call.Arguments)).get("input"))
		case p.kind == callPart:
			item = typed("function_call").with("id", newID("fc_")).withText("arguments", p.call.Arguments)
		}
		if p.kind == callPart {
			item = item.withText("status", "completed").withText("call_id", p.call.ID).withText("name", p.call.Name)
		}
		items = append(items, item.withAll(objectOf(p.object)).value())
	}
	whole := object{
		{"id", newID("resp_")}, {"object", quote("response")}, {"created_at", zero}, {"model", quote(reply.ServedModel)},
		{"status", quote("completed")}, {"output", list(items...)},
		{"tools", emptyList}, {"tool_choice", quote("auto")}, {"parallel_tool_calls", jsonOf(true)},
	}.withFilled("usage", openAIUsage(reply.Usage, "input_tokens", "output_tokens"))
	if reason := stopReason(reply, incompleteReasons); reason != "" {
		return whole.withText("status", "incomplete").with("incomplete_details", object{}.withText("reason", reason).value())
	}
	return whole
}
