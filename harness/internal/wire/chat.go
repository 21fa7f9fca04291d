package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// writeChat writes a request for Chat Completions.
func writeChat(w *writer, target evidence.Target, request evidence.Request) {
	w.set("messages", "[")
	w.history("chat", request.Messages, func(message evidence.Message) { writeChatMessage(w, message) })
	w.raw("]")
	if len(request.Tools) > 0 {
		w.set("tools", "[")
		for _, tool := range request.Tools {
			w.next(`{"type":"function","function":{`)
			w.tool(tool, `,"parameters":`)
			w.raw("}}")
		}
		w.raw("]")
	}
	if len(request.Schema) > 0 {
		w.set("response_format", `{"type":"json_schema","json_schema":{`)
		w.openAIFormat(request.Schema)
		w.raw("}}")
	}
	w.chatSettings(target, request)
}

func (w *writer) chatSettings(target evidence.Target, request evidence.Request) {
	w.settings(target, request)
	if target.Stream {
		w.suggest("stream_options", `{"include_usage":true}`)
	}
}

func writeChatMessage(w *writer, message evidence.Message) {
	w.next("")
	w.text(`{"role":`, message.Role)
	if message.Role == "tool" {
		w.text(`,"tool_call_id":`, message.ToolCallID)
	}
	if message.Content == "" && len(message.ToolCalls) > 0 {
		w.raw(`,"content":null`)
	} else {
		w.text(`,"content":`, message.Content)
	}
	var reasoning jsontext.Value
	calls := 0
	for p := range w.parts(evidence.APIOpenAI, message) {
		switch p.kind {
		case keptPart:
			reasoning = p.object
		case callPart:
			if calls++; calls == 1 {
				w.raw(`,"tool_calls":[`)
			}
			w.next("")
			w.text(`{"id":`, p.call.ID)
			w.text(`,"type":"function","function":{"name":`, p.call.Name)
			w.text(`,"arguments":`, p.call.Arguments)
			w.raw("}")
			w.members(p.object)
			w.raw("}")
		}
	}
	if calls > 0 {
		w.raw("]")
	}
	w.members(reasoning)
	w.raw("}")
}

// A chatReply is a whole reply, or a chunk of a stream.
type chatReply struct {
	Object  loose          `json:"object"`
	Type    loose          `json:"type"`
	Model   string         `json:"model"`
	Error   jsontext.Value `json:"error"`
	Choices []chatChoice   `json:"choices"`
	Usage   chatUsage      `json:"usage"`
}

type chatUsage struct {
	Prompt            count        `json:"prompt_tokens"`
	Completion        count        `json:"completion_tokens"`
	Total             count        `json:"total_tokens"`
	PromptDetails     usageDetails `json:"prompt_tokens_details"`
	CompletionDetails usageDetails `json:"completion_tokens_details"`
	DeepSeekCached    detail       `json:"prompt_cache_hit_tokens"`
}

type chatChoice struct {
	FinishReason string         `json:"finish_reason"`
	NativeReason loose          `json:"native_finish_reason"`
	Error        jsontext.Value `json:"error"`
	Message      *chatMessage   `json:"message"`
	Delta        jsontext.Value `json:"delta"`
}

type chatMessage struct {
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

type chatCall struct {
	Index    loose `json:"index,omitzero"`
	ID       loose `json:"id"`
	Function struct {
		Name      loose          `json:"name"`
		Arguments jsontext.Value `json:"arguments,omitzero"`
	} `json:"function"`
	// Extra has Gemini's signature.
	Extra jsontext.Value `json:"extra_content,omitzero"`
}

func (r chatReply) reportsError() bool {
	return isError(r.Error) || r.Object == "error" || r.Type == "error"
}

func (r chatReply) completion() (completion, error) {
	u := r.Usage
	c := completion{model: r.Model, usage: evidence.Usage{
		Input: u.Prompt.n, Output: u.Completion.n, Total: u.Total.n,
		Cached: cmp.Or(u.PromptDetails.Cached.n, u.DeepSeekCached.n), CacheWrite: u.PromptDetails.CacheWrite.n,
		Reasoning: u.CompletionDetails.Reasoning.n,
	}}
	switch {
	case r.reportsError():
		return c, errReported
	case len(r.Choices) == 0 && (r.Type == "message" || r.Object == "response"):
		return c, ErrOtherAPI
	case len(r.Choices) == 0:
		return c, errors.New("the reply has no choice")
	}

	choice := r.Choices[0]
	c.reason, c.nativeReason = choice.FinishReason, string(choice.NativeReason)
	var err error
	if choice.Message != nil {
		err = choice.Message.addTo(&c, u.DeepSeekCached.n != nil)
	} else if finish, _ := finishOf(c.reason); finish != evidence.FinishFiltered && finish != evidence.FinishLength {
		err = errors.New("the reply's choice has no message")
	}
	if isError(choice.Error) {
		return c, errReported
	}
	return c, err
}

func (m *chatMessage) addTo(c *completion, fromDeepSeek bool) error {
	c.refused, c.reasoning = filled(m.Refusal), m.reasons()
	if m.Content.Kind() == '"' {
		c.text, c.hasText = unquote(m.Content), true
	} else if _, err := c.addBlocks(m.Content); err != nil {
		return err
	}
	calls, err := m.calls()
	if err != nil {
		return err
	}

	var turn carry
	signed := false
	for _, call := range calls {
		c.addCall(call.ID, call.Function.Name, call.Function.Arguments)
		place := part{kind: callPart}
		if filled(call.Extra) {
			place.object, signed = jsonOf(map[string]jsontext.Value{"extra_content": call.Extra}), true
		}
		turn = append(turn, place)
	}
	reasoning := map[string]jsontext.Value{}
	// DeepSeek wants even empty reasoning back. From others that only means "none".
	if filled(m.ReasoningContent) || fromDeepSeek && m.ReasoningContent.Kind() == '"' {
		reasoning["reasoning_content"] = m.ReasoningContent
	}
	if filled(m.ReasoningDetails) && len(calls) > 0 {
		reasoning["reasoning_details"] = m.ReasoningDetails
	}
	if len(reasoning) > 0 {
		turn = append(turn, part{kind: keptPart, object: jsonOf(reasoning)})
	}
	if signed || len(reasoning) > 0 {
		c.carry, c.carryOnlyWithTools = turn, len(calls) == 0
	}
	return nil
}

func (m *chatMessage) reasons() bool {
	return filled(m.Reasoning) || filled(m.ReasoningContent) || filled(m.ReasoningDetails) ||
		filled(m.ReasoningText) || filled(m.Thinking) || filled(m.ThinkingBlocks)
}

// calls also reads the single function_call of older servers.
func (m *chatMessage) calls() ([]chatCall, error) {
	var calls []chatCall
	var err error
	switch {
	case filled(m.ToolCalls):
		err = json.Unmarshal(m.ToolCalls, &calls, lenientText)
	case hasFilledMember(m.FunctionCall):
		calls = make([]chatCall, 1)
		err = json.Unmarshal(m.FunctionCall, &calls[0].Function, lenientText)
	}
	if err != nil {
		return nil, wrongType("tool_calls")
	}
	return calls, nil
}

// A chatJoiner adds up chunks.
type chatJoiner struct {
	reply                     chatReply
	choice                    chatChoice
	done                      bool
	refused, reasoned         bool
	content, reasoningContent fragments
	details                   []*reasoningDetail
	calls                     []*joinedCall
	byIndex, byID             map[loose]*joinedCall
}

type joinedCall struct {
	chatCall
	arguments fragments
}

// A reasoningDetail is one of OpenRouter's. Its text comes in fragments, and its signature after them.
type reasoningDetail struct {
	members       map[string]jsontext.Value
	text, summary fragments
}

func newChatJoiner() *chatJoiner {
	return &chatJoiner{byIndex: map[loose]*joinedCall{}, byID: map[loose]*joinedCall{}}
}

func (j *chatJoiner) add(data []byte) (bool, error) {
	if j.done = string(data) == "[DONE]"; j.done {
		return true, nil
	}
	var chunk chatReply
	if err := decode(data, &chunk); err != nil {
		return false, err
	}
	j.reply.Model = cmp.Or(chunk.Model, j.reply.Model)
	j.reply.Usage = cmp.Or(chunk.Usage, j.reply.Usage)
	switch {
	case chunk.reportsError() || len(chunk.Choices) > 0 && isError(chunk.Choices[0].Error):
		return false, errReported
	case chunk.Type == "message_start" || chunk.Type == "response.created":
		return false, ErrOtherAPI
	case len(chunk.Choices) == 0:
		return false, nil
	}
	choice := chunk.Choices[0]
	j.choice.FinishReason = cmp.Or(choice.FinishReason, j.choice.FinishReason)
	j.choice.NativeReason = cmp.Or(choice.NativeReason, j.choice.NativeReason)
	if choice.Delta == nil {
		return false, nil
	}
	var delta chatMessage
	if json.Unmarshal(choice.Delta, &delta, lenientText) != nil {
		return false, wrongType("delta")
	}
	return false, j.addDelta(&delta)
}

func (j *chatJoiner) addDelta(delta *chatMessage) error {
	var blocks completion
	if delta.Content.Kind() != '"' {
		if _, err := blocks.addBlocks(delta.Content); err != nil {
			return err
		}
		if blocks.hasText {
			delta.Content = quote(blocks.text)
		}
	}
	j.content.add(delta.Content)
	j.reasoningContent.add(delta.ReasoningContent)
	j.refused = j.refused || blocks.refused || filled(delta.Refusal)
	j.reasoned = j.reasoned || blocks.reasoning || delta.reasons()

	var details []map[string]jsontext.Value
	if filled(delta.ReasoningDetails) && json.Unmarshal(delta.ReasoningDetails, &details, lenientText) != nil {
		return wrongType("reasoning_details")
	}
	for _, detail := range details {
		j.addDetail(detail)
	}
	pieces, err := delta.calls()
	for _, piece := range pieces {
		j.addCall(piece)
	}
	return err
}

func (j *chatJoiner) addDetail(piece map[string]jsontext.Value) {
	var d *reasoningDetail
	if len(j.details) > 0 {
		d = j.details[len(j.details)-1]
	}
	same := func(name string) bool { return string(d.members[name]) == string(piece[name]) }
	if d == nil || !same("type") || !same("index") || filled(d.members["data"]) {
		d = &reasoningDetail{members: map[string]jsontext.Value{}}
		j.details = append(j.details, d)
	}
	for name, value := range piece {
		if !filled(d.members[name]) {
			d.members[name] = value
		}
	}
	for name, text := range map[string]*fragments{"text": &d.text, "summary": &d.summary} {
		if text.add(piece[name]); len(*text) > 0 {
			d.members[name] = text.value()
		}
	}
}

func (j *chatJoiner) addCall(piece chatCall) {
	call := j.continuedBy(piece)
	if call == nil {
		call = &joinedCall{}
		j.calls = append(j.calls, call)
	}
	call.ID = cmp.Or(call.ID, piece.ID)
	j.byIndex[piece.Index], j.byID[call.ID] = call, call
	if piece.Function.Name != call.Function.Name { // some servers repeat it in every piece
		call.Function.Name += piece.Function.Name
	}
	if arguments := piece.Function.Arguments; arguments.Kind() == '"' {
		call.arguments.add(arguments)
	} else {
		call.arguments.add(quote(argumentText(arguments)))
	}
	if filled(piece.Extra) {
		call.Extra = piece.Extra
	}
}

// continuedBy returns the call to which a piece belongs, or nil if it starts one. Some servers give
// no index, or always 0, and some give empty or repeated ids, so neither alone can tell.
func (j *chatJoiner) continuedBy(piece chatCall) *joinedCall {
	var call *joinedCall
	switch {
	case piece.Index != "":
		call = j.byIndex[piece.Index]
	case piece.ID != "":
		call = j.byID[piece.ID]
	case len(j.calls) > 0:
		call = j.calls[len(j.calls)-1]
	}
	if call == nil || piece.Function.Name == "" {
		return call
	}
	newID := piece.ID != "" && call.ID != "" && piece.ID != call.ID
	echo := piece.ID == call.ID && piece.Function.Name == call.Function.Name && piece.ID != "" && !filled(piece.Function.Arguments)
	if newID || !echo && call.closed() {
		return nil
	}
	return call
}

// closed reports whether the arguments are a whole object, which nothing can continue.
func (c *joinedCall) closed() bool {
	return strings.HasSuffix(string(c.arguments[max(len(c.arguments)-2, 0):]), `}"`) && isObject(jsontext.Value(unquote(c.arguments.value())))
}

// joined does without [DONE], which some servers leave out, once the usage has come: nothing follows that.
func (j *chatJoiner) joined() (wholeReply, bool) {
	message := chatMessage{Content: j.content.value(), ReasoningContent: j.reasoningContent.value()}
	message.Refusal, message.Reasoning = jsonOf(j.refused), jsonOf(j.reasoned)
	calls := make([]chatCall, len(j.calls))
	for i, call := range j.calls {
		calls[i] = call.chatCall
		calls[i].Function.Arguments = call.arguments.value()
	}
	details := make([]map[string]jsontext.Value, len(j.details))
	for i, detail := range j.details {
		details[i] = detail.members
	}
	message.ToolCalls, message.ReasoningDetails = jsonOf(calls), jsonOf(details)

	j.choice.Message = &message
	j.reply.Choices = []chatChoice{j.choice}
	return j.reply, j.choice.FinishReason != "" && (j.done || j.reply.Usage.Completion.n != nil)
}
