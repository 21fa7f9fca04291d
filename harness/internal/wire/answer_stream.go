package wire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// An eventWriter cuts a whole reply into the events that add up to it, with the members that labspec does not know.
type eventWriter struct {
	body      []byte
	piece     int
	wantUsage bool
}

func (e *eventWriter) send(event object) {
	if name := event.text("type"); name != "" {
		e.body = fmt.Appendf(e.body, "event: %s\n", name)
	}
	data := event.value()
	_ = data.Compact(lenientText) // an event is one line, and its parts were valid
	e.body = fmt.Appendf(e.body, "data: %s\n\n", []byte(data))
}

func (e *eventWriter) pieces(text string) []jsontext.Value {
	var all []jsontext.Value
	for piece := range slices.Chunk([]rune(text), e.piece) {
		all = append(all, quote(string(piece)))
	}
	return all
}

func writeChatEvents(e *eventWriter, reply object) {
	chunk := reply.without("usage", "type").withText("object", "chat.completion.chunk")
	choice := objectOf(listOf(reply.get("choices"))[0])
	send := func(delta object) {
		e.send(chunk.with("choices", list(object{{"index", zero}, {"delta", delta.value()}, {"finish_reason", nil}}.value())))
	}

	message := choice.object("message")
	opening, text := message.without("tool_calls").withText("role", "assistant"), message.text("content")
	if text != "" {
		opening = opening.withText("content", "")
	}
	send(opening)
	for _, piece := range e.pieces(text) {
		send(object{{"content", piece}})
	}
	for i, whole := range listOf(message.get("tool_calls")) {
		call, index := objectOf(whole), jsonOf(i)
		function := call.object("function")
		send(object{{"tool_calls", list(call.with("index", index).with("function", function.withText("arguments", "").value()).value())}})
		for _, piece := range e.pieces(argumentText(function.get("arguments"))) {
			send(object{{"tool_calls", list(object{{"index", index}, {"function", object{{"arguments", piece}}.value()}}.value())}})
		}
	}
	last := choice.without("message").with("index", zero).with("delta", object{}.value()).withText("finish_reason", cmp.Or(choice.text("finish_reason"), "stop"))
	e.send(chunk.with("choices", list(last.value())))
	if usage := reply.get("usage"); e.wantUsage && usage != nil {
		e.send(chunk.with("choices", emptyList).with("usage", usage))
	}
	e.body = append(e.body, "data: [DONE]\n\n"...)
}

func writeAnthropicEvents(e *eventWriter, reply object) {
	opening := reply.with("content", emptyList).with("stop_reason", nil).with("stop_sequence", nil)
	e.send(typed("message_start").with("message", opening.with("usage", reply.object("usage").with("output_tokens", zero).value()).value()))
	for i, whole := range listOf(reply.get("content")) {
		b, index := objectOf(whole), jsonOf(i)
		var deltas []object
		grow := func(kind, name, text string) {
			for _, piece := range e.pieces(text) {
				deltas = append(deltas, typed(kind).with(name, piece))
			}
		}
		switch kind := b.text("type"); {
		case kind == "text" || kind == "thinking":
			grow(kind+"_delta", kind, b.text(kind))
			if b = b.withText(kind, ""); b.get("signature") != nil { // clients do not join a signature's pieces
				deltas, b = append(deltas, typed("signature_delta").with("signature", b.get("signature"))), b.withText("signature", "")
			}
		case b.get("input") != nil:
			grow("input_json_delta", "partial_json", argumentText(b.get("input")))
			b = b.with("input", object{}.value())
		}
		e.send(typed("content_block_start").with("index", index).with("content_block", b.value()))
		for _, delta := range deltas {
			e.send(typed("content_block_delta").with("index", index).with("delta", delta.value()))
		}
		e.send(typed("content_block_stop").with("index", index))
	}
	ending := object{{"stop_reason", quote(cmp.Or(reply.text("stop_reason"), "end_turn"))}, {"stop_sequence", reply.get("stop_sequence")}}
	e.send(typed("message_delta").with("delta", ending.value()).with("usage", reply.object("usage").value()))
	e.send(typed("message_stop"))
}

func writeResponsesEvents(e *eventWriter, reply object) {
	sent := 0
	send := func(kind string, members object) {
		e.send(typed("response."+kind).with("sequence_number", jsonOf(sent)).withAll(members))
		sent++
	}
	grow := func(kind, name string, at object, text string) {
		for _, piece := range e.pieces(text) {
			send(kind+".delta", at.with("delta", piece))
		}
		send(kind+".done", at.withText(name, text))
	}

	opening := object{{"response", reply.withText("status", "in_progress").with("output", emptyList).without("usage", "incomplete_details").value()}}
	send("created", opening)
	send("in_progress", opening)
	for i, whole := range listOf(reply.get("output")) {
		item, place := objectOf(whole), object{{"output_index", jsonOf(i)}}
		at := place.with("item_id", item.get("id"))
		switch item.text("type") {
		case "message":
			send("output_item.added", place.with("item", item.withText("status", "in_progress").with("content", emptyList).value()))
			for n, content := range listOf(item.get("content")) {
				part, at := objectOf(content), at.with("content_index", jsonOf(n))
				if part.text("type") == "output_text" {
					send("content_part.added", at.with("part", part.withText("text", "").value()))
					grow("output_text", "text", at.with("logprobs", emptyList), part.text("text"))
				} else {
					send("content_part.added", at.with("part", content))
				}
				send("content_part.done", at.with("part", content))
			}
		case "function_call":
			send("output_item.added", place.with("item", item.withText("status", "in_progress").withText("arguments", "").value()))
			grow("function_call_arguments", "arguments", at.with("name", item.get("name")), argumentText(item.get("arguments")))
		default:
			send("output_item.added", place.with("item", whole))
		}
		send("output_item.done", place.with("item", whole))
	}
	send(cmp.Or(reply.text("status"), "completed"), object{{"response", reply.value()}})
}
