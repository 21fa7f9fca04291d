package wire

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
)

// nativeReply keeps a reply whole, even if it was streamed: a key may be split between events, and the
// program has its own choice of streaming. It returns nil if redaction cut into an escape.
func nativeReply(api evidence.API, whole []byte, keys secret.Keys) *evidence.Native {
	data := jsontext.Value(keys.Redact(string(whole)))
	if data.Compact(lenientText) != nil {
		return nil
	}
	return &evidence.Native{API: api, Data: data}
}

// grown adds a delta to an object: its strings and lists continue those that are there.
func (o object) grown(delta object) object {
	for _, m := range delta {
		before, value := o.get(m.name), m.value
		switch {
		case before.Kind() != value.Kind():
		case value.Kind() == '"':
			value = slices.Concat(before[:len(before)-1], value[1:])
		case value.Kind() == '[' && !filled(value):
			value = before
		case value.Kind() == '[' && filled(before):
			value = slices.Concat(before[:len(before)-1], []byte(","), value[1:])
		}
		o = o.withAll(object{{m.name, value}})
	}
	return o
}

func (j *chatJoiner) native(events [][]byte) object {
	var reply, choice, message, logprobs object
	for _, event := range events {
		chunk := objectOf(event)
		reply = reply.withAll(chunk.without("choices", "obfuscation"))
		if choices := listOf(chunk.get("choices")); len(choices) > 0 {
			first := objectOf(choices[0])
			choice, logprobs = choice.withAll(first.without("delta")), logprobs.grown(first.object("logprobs"))
			message = message.grown(first.object("delta").without("role", "content", "tool_calls", "function_call", "reasoning_content", "reasoning_details"))
		}
	}
	joined := j.choice.Message
	message = message.withText("role", "assistant").with("content", joined.Content)
	if joined.ReasoningContent != nil {
		message = message.with("reasoning_content", joined.ReasoningContent)
	}
	if filled(joined.ReasoningDetails) {
		message = message.with("reasoning_details", joined.ReasoningDetails)
	}
	if calls := listOf(joined.ToolCalls); len(calls) > 0 {
		for i, call := range calls {
			calls[i] = objectOf(call).without("index").withText("type", "function").value()
		}
		message = message.with("tool_calls", list(calls...))
	}
	if logprobs != nil {
		choice = choice.with("logprobs", logprobs.value())
	}
	choice = choice.withText("finish_reason", j.choice.FinishReason).with("message", message.value())
	return reply.withText("object", "chat.completion").withText("model", j.reply.Model).with("choices", list(choice.value()))
}

func (j *anthropicJoiner) native(events [][]byte) object {
	var reply object
	for _, data := range events {
		switch event := objectOf(data); event.text("type") {
		case "message_start":
			reply = event.object("message")
		case "message_delta":
			usage := reply.object("usage").withAll(event.object("usage"))
			reply = reply.withAll(event.without("type", "delta")).withAll(event.object("delta")).with("usage", usage.value())
		}
	}
	blocks := make([]jsontext.Value, len(j.blocks))
	for i, joined := range j.blocks {
		b := objectOf(jsonOf(joined.members))
		if input := b.get("input"); input.Kind() == '"' {
			b = b.with("input", inputOf(unquote(input)))
		}
		if joined.citations != nil {
			b = b.with("citations", list(joined.citations...))
		}
		blocks[i] = b.value()
	}
	return reply.with("content", list(blocks...))
}

// inputOf returns arguments as the Messages API has them. It takes only an object, so other text goes inside one.
func inputOf(arguments string) jsontext.Value {
	switch input := jsontext.Value(bytes.TrimSpace([]byte(arguments))); {
	case len(input) == 0:
		return object{}.value()
	case isObject(input):
		return input
	}
	return object{}.withText("INVALID_JSON", arguments).value()
}

func (j *responsesJoiner) native(events [][]byte) object {
	return objectOf(events[len(events)-1]).object("response").with("output", list(j.reply.Output...))
}
