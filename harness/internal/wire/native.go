package wire

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// divider joins the two halves of a native form, and cannot occur in JSON. A request's halves are its
// headers, and the members of its body that are neither messages nor the transport's to write.
const divider = "\x00"

// ownHeaders are credentials, or describe one connection or one sending of a body.
var ownHeaders = []string{
	"Authorization", "Proxy-Authorization", "Cookie", "Openai-Organization", "Openai-Project",
	"Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Host", "Expect",
	"Accept", "Accept-Encoding", "Content-Type", "Content-Length", "Content-Encoding", "Idempotency-Key", "X-Idempotency-Key",
}

func passedOn(header http.Header) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if !slices.Contains(ownHeaders, name) && !strings.HasSuffix(name, "Api-Key") {
			kept[name] = values
		}
	}
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		kept.Del(strings.TrimSpace(name))
	}
	return kept
}

// Header returns the headers of an outside program's request that are passed on.
func Header(native *evidence.Native) http.Header {
	header := http.Header{}
	data, _, _ := bytes.Cut(native.Data, []byte(divider))
	_ = json.Unmarshal(data, &header) // ReadCall wrote it
	return header
}

// nativeMembers returns a program's own members, and those of extra_body that it did not set.
func nativeMembers(target evidence.Target, request evidence.Request) jsontext.Value {
	_, data, _ := bytes.Cut(request.Native.Data, []byte(divider))
	own := objectOf(data)
	for _, m := range objectOf(jsontext.Value(request.ExtraBody)) {
		if own.get(m.name) == nil {
			own = own.with(m.name, m.value)
		}
	}
	return own.without(target.TokenField).value()
}

func (w *writer) verbatim(data []byte) {
	w.next("")
	w.body = append(w.body, data...)
}

func writeNativeChat(w *writer, target evidence.Target, request evidence.Request) {
	w.set("messages", "[")
	w.history("native chat", request.Messages, func(message evidence.Message) {
		if message.Native == nil {
			writeChatMessage(w, message)
		} else {
			w.verbatim(message.Native.Data)
		}
	})
	w.raw("]")
	w.chatSettings(target, request)
}

func writeNativeAnthropic(w *writer, target evidence.Target, request evidence.Request) {
	messages := request.Messages
	if first := messages[0]; first.Role == "system" && first.Native != nil && jsontext.Value(first.Native.Data).Kind() != '{' {
		w.set("system", string(first.Native.Data))
		messages = messages[1:]
	}
	w.set("messages", "[")
	if len(messages) > 0 && messages[0].Role == "assistant" {
		w.next(`{"role":"user","content":"` + filler + `"}`)
	}
	turns := anthropicTurns{writer: w, asBlocks: true, begun: true}
	for _, message := range messages {
		if message.Native == nil {
			turns.add(message)
			continue
		}
		head, blocks, isPiece := bytes.Cut(message.Native.Data, []byte(divider))
		switch {
		case !isPiece:
			turns.close()
			w.verbatim(head)
			continue
		case len(head) > 0:
			turns.close()
			w.next("{")
			w.members(head)
			w.next(`"content":[`)
			w.openRole = "user"
		default:
			turns.startBlock("user")
		}
		w.body = append(w.body, blocks...)
	}
	turns.close()
	w.raw("]")
	w.settings(target, request)
}

func writeNativeResponses(w *writer, target evidence.Target, request evidence.Request) {
	messages := request.Messages
	isText := func(m evidence.Message) bool { return m.Native != nil && jsontext.Value(m.Native.Data).Kind() == '"' }
	if messages[0].Role == "system" && isText(messages[0]) {
		w.set("instructions", string(messages[0].Native.Data))
		messages = messages[1:]
	}
	w.settings(target, request)
	if len(messages) == 1 && isText(messages[0]) {
		w.set("input", string(messages[0].Native.Data))
		return
	}
	w.set("input", "[")
	var turn []byte
	for _, message := range messages {
		switch {
		case message.Native != nil && !isText(message):
			if w.verbatim(message.Native.Data); message.Role == "assistant" {
				turn = message.Native.Data
			}
		case message.Role == "tool":
			writeResponsesOutput(w, cmp.Or(callType(turn, message.ToolCallID), "function_call"), message)
		default:
			writeResponsesMessage(w, message.Role, message.Content)
		}
	}
	w.raw("]")
}

// callType finds a call among a turn's items, since its result's type is named after its own.
func callType(turn []byte, id string) string {
	for _, whole := range listOf(list(turn)) {
		if item := objectOf(whole); item.text("call_id") == id {
			return item.text("type")
		}
	}
	return ""
}
