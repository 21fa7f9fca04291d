package wire

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// chat is OpenAI's Chat Completions, in the dialects of the many servers that copy it.
type chat struct{}

var chatUsage = usageFields{
	input: "prompt_tokens", output: "completion_tokens", total: "total_tokens",
	cached: "prompt_tokens_details.cached_tokens", cacheWrite: "prompt_tokens_details.cache_write_tokens",
	reasoning: "completion_tokens_details.reasoning_tokens",
}

// Requests

func (chat) request(r outgoing) node {
	messages := make([]node, 0, len(r.turns))
	for _, t := range withResultsFiles(r.turns) {
		messages = append(messages, t.mark.on(chatMessage(t), "content", "text"))
	}
	var tools []node
	for _, tool := range r.tools {
		tools = append(tools, typed("function").with("function", describeTool(emptyObject, tool, "parameters")))
	}
	body := object("messages", messages).withFilled("tools", tools)
	if r.schema.isSet() {
		format := typed("json_schema").with("json_schema", describeSchema(emptyObject, r.schema))
		body = body.with("response_format", format)
	}
	if r.target.Stream {
		body = body.with("stream_options", object("include_usage", true))
	}
	return body
}

func chatMessage(t turn) node {
	if t.native != nil {
		return verbatim(t.native)
	}
	message := object("role", t.Role)
	if t.Role == "tool" {
		message.set("tool_call_id", t.ToolCallID)
	}
	if t.Content == "" && len(t.ToolCalls) > 0 {
		message.set("content", nil)
	} else {
		message.set("content", t.content("text", chatFile))
	}
	var calls []node
	var kept node
	for _, p := range t.parts {
		switch p.kind {
		case keptPart:
			kept = p.members
		case callPart:
			call := chatCall{id: p.call.ID, name: p.call.Name, arguments: nodeOf(p.call.Arguments)}
			calls = append(calls, call.node().merge(p.members, replaced))
		}
	}
	if calls != nil {
		message.set("tool_calls", calls)
	}
	return message.merge(kept, replaced)
}

// A chatCall is a whole call, or a stream's piece of one.
type chatCall struct {
	index, id, name string
	// extra has Gemini's signature.
	arguments, extra node
}

func (c chatCall) node() node {
	function := object("name", c.name)
	function.set("arguments", c.arguments)
	call := object("id", c.id)
	call.set("type", "function")
	call.set("function", function)
	return call.withFilled("extra_content", c.extra)
}

// Replies

// reasoningFields are the members of a message in which servers put reasoning.
var reasoningFields = []string{
	"reasoning", "reasoning_content", "reasoning_details", "reasoning_text", "thinking", "thinking_blocks",
}

func (chat) recognises(reply node) bool { return reply.get("choices").isFilled() }

func (chat) readReply(c *completion, reply node) error {
	choice := reply.get("choices").first()
	err := cmp.Or(reply.expect('[', "choices"), choice.expect('{', "message"), choice.expect('"', "finish_reason"))
	if err != nil {
		return err
	}
	c.reason, c.nativeReason = choice.text("finish_reason"), choice.text("native_finish_reason")
	message := choice.get("message")
	err = c.addChatMessage(message)

	deepSeekCached := countOf(reply.get("usage", "prompt_cache_hit_tokens"))
	c.usage.Cached = cmp.Or(c.usage.Cached, deepSeekCached)
	c.carry, c.carryOnlyWithTools = chatCarry(message, deepSeekCached != nil), len(c.calls) == 0
	finish, _ := finishOf(c.reason)
	switch {
	case choice.kind == 0:
		return errors.New("the reply has no choice")
	case isError(choice.get("error")):
		return errReported
	case !message.isSet() && finish != evidence.FinishFiltered && finish != evidence.FinishLength:
		return errors.New("the reply's choice has no message")
	}
	return err
}

func (c *completion) addChatMessage(message node) error {
	has := func(name string) bool { return message.get(name).isFilled() }
	c.refused = c.refused || has("refusal")
	c.reasoned = c.reasoned || slices.ContainsFunc(reasoningFields, has)
	calls, err := readChatCalls(message)
	for _, call := range calls {
		c.addCall(call.id, call.name, call.arguments)
	}
	return cmp.Or(c.addContent(message), err)
}

// readChatCalls also reads the single function_call of older servers.
func readChatCalls(message node) (calls []chatCall, err error) {
	written := message.get("tool_calls").items()
	if message.get("tool_calls").isFilled() {
		err = message.expect('[', "tool_calls")
	} else if function := message.get("function_call"); slices.ContainsFunc(function.members(), node.isFilled) {
		written = []node{object("function", function)}
	}
	for _, call := range written {
		err = cmp.Or(err, call.expect('{', "function"))
		calls = append(calls, chatCall{
			index: call.text("index"), id: call.text("id"), name: call.text("function", "name"),
			arguments: call.get("function", "arguments"), extra: call.get("extra_content"),
		})
	}
	return calls, err
}

func chatCarry(message node, fromDeepSeek bool) layout {
	var carry layout
	calls, _ := readChatCalls(message) // addChatMessage reports the error
	for _, call := range calls {
		carry = append(carry, part{kind: callPart, members: emptyObject.withFilled("extra_content", call.extra)})
	}
	var kept node
	// DeepSeek wants even empty reasoning back. From others that only means "none".
	if text := message.get("reasoning_content"); text.isFilled() || fromDeepSeek && text.kind == '"' {
		kept = object("reasoning_content", text)
	}
	if len(calls) > 0 {
		kept = kept.withFilled("reasoning_details", message.get("reasoning_details"))
	}
	if len(calls) > 0 && !kept.isSet() { // as vLLM and Ollama name it. Others send it beside the fields above
		kept = kept.withFilled("reasoning", message.get("reasoning"))
	}
	switch {
	case kept.isSet():
		return append(carry, part{kind: keptPart, members: kept})
	case slices.ContainsFunc(calls, func(call chatCall) bool { return call.extra.isFilled() }):
		return carry
	}
	return nil
}

// join does without doneMark, which some servers leave out, once the usage has come: nothing follows that.
func (chat) join(s *Stream) (node, error) {
	var reply, choice, logprobs node
	message := chatJoiner{members: object("content", nil)}
	for chunk := range s.events {
		piece := chunk.get("choices").first()
		reply = reply.merge(chunk.without("choices", "obfuscation"), updated)
		choice = choice.merge(piece.without("delta"), updated)
		logprobs = logprobs.merge(piece.get("logprobs"), continued)
		if isError(piece.get("error")) {
			return reply, errReported
		}
		err := cmp.Or(chunk.expect('[', "choices"), piece.expect('{', "delta"), message.add(s, piece.get("delta")))
		if err != nil {
			return reply, err
		}
	}
	choice = choice.with("message", message.node()).withFilled("logprobs", logprobs)
	reply = reply.with("object", "chat.completion").with("choices", []node{choice})
	counted := reply.get("usage", "completion_tokens").isSet()
	if !choice.get("finish_reason").isFilled() || !s.Ended && !counted {
		return reply, errNoEnd
	}
	return reply, nil
}

// A chatJoiner adds up deltas to a message.
type chatJoiner struct {
	members node
	// details are OpenRouter's. Their text comes in pieces, and their signature after those.
	details []node
	calls   []*chatCall
}

func (j *chatJoiner) node() node {
	var calls []node
	for _, call := range j.calls {
		calls = append(calls, call.node())
	}
	message := j.members.with("role", "assistant")
	return message.withFilled("reasoning_details", j.details).withFilled("tool_calls", calls)
}

func (j *chatJoiner) add(s *Stream, delta node) error {
	if content := delta.get("content"); content.isSet() && content.kind != '"' {
		var blocks completion // of which only the text is joined
		if err := blocks.addContent(delta); err != nil {
			return err
		}
		s.refused, s.reasoned = s.refused || blocks.refused, s.reasoned || blocks.reasoned
		delta = delta.without("content")
		if blocks.hasText {
			delta = delta.with("content", blocks.text)
		}
	}
	j.members = j.members.merge(delta.without("role", "tool_calls", "function_call", "reasoning_details"), continued)

	details := delta.get("reasoning_details")
	if err := delta.expect('[', "reasoning_details"); err != nil && details.isFilled() {
		return err
	}
	for _, piece := range details.items() {
		j.addDetail(piece)
	}
	calls, err := readChatCalls(delta)
	for _, piece := range calls {
		j.addCall(piece)
	}
	return err
}

func (j *chatJoiner) addDetail(piece node) {
	last := len(j.details) - 1
	same := func(name string) bool { return bytes.Equal(j.details[last].get(name).raw, piece.get(name).raw) }
	if last < 0 || !same("type") || !same("index") || j.details[last].get("data").isFilled() {
		j.details, last = append(j.details, emptyObject), last+1
	}
	j.details[last] = j.details[last].merge(piece, func(was, now node) node {
		switch {
		case now.name == "text" || now.name == "summary":
			return continued(was, now)
		case was.isFilled():
			return was
		}
		return now
	}).sorted()
}

func (j *chatJoiner) addCall(piece chatCall) {
	call := j.callOf(piece)
	if call == nil || piece.follows(*call) {
		call = &chatCall{index: piece.index}
		j.calls = append(j.calls, call)
	}
	call.id = cmp.Or(call.id, piece.id)
	if piece.name != call.name { // some servers repeat it in every piece
		call.name += piece.name
	}
	if piece.arguments.kind != '"' {
		piece.arguments = nodeOf(argumentText(piece.arguments))
	}
	call.arguments = continued(call.arguments, piece.arguments)
	if piece.extra.isFilled() {
		call.extra = piece.extra
	}
}

// callOf returns the last call with a piece's index, or else its id. Some servers give no index, or always 0, and
// some give empty or repeated ids, so neither alone can tell whether the piece continues it.
func (j *chatJoiner) callOf(piece chatCall) *chatCall {
	for _, call := range slices.Backward(j.calls) {
		matchesID := piece.id == "" || piece.id == call.id
		if piece.index == "" && matchesID || piece.index != "" && piece.index == call.index {
			return call
		}
	}
	return nil
}

// follows reports whether a piece starts the call after this one.
func (c chatCall) follows(call chatCall) bool {
	otherID := c.id != "" && call.id != "" && c.id != call.id
	onlyRepeats := c.id != "" && c.id == call.id && c.name == call.name && !c.arguments.isFilled()
	return c.name != "" && (otherID || !onlyRepeats && call.closed())
}

// closed reports whether the arguments are a whole object, which nothing can continue.
func (c chatCall) closed() bool {
	if !bytes.HasSuffix(c.arguments.asWritten(), []byte(`}"`)) {
		return false
	}
	_, isObject := parseObject([]byte(c.arguments.String()))
	return isObject
}

// Outside programs

func (chat) readMessages(c *Call, body node) node {
	for _, message := range body.get("messages").items() {
		role := message.text("role")
		if role == "assistant" {
			c.add(viewOfTurn((*completion).addChatMessage, message, message), message)
			continue
		}
		view := viewOf(role, message.get("content"))
		view.ToolCallID = message.text("tool_call_id")
		c.add(view, message)
	}
	return body.without("messages")
}

var chatReasons = map[evidence.Finish]string{
	evidence.FinishStop: "stop", evidence.FinishLength: "length",
	evidence.FinishFiltered: "content_filter", evidence.FinishToolCall: "tool_calls",
}

func (chat) reply(c *Call, reply evidence.Reply, t turn) node {
	choice := object("index", 0).with("message", chatMessage(t)).with("finish_reason", stopReason(reply, chatReasons))
	head := object("id", c.idFor("chatcmpl-", reply, 0)).with("object", "chat.completion").with("created", 0)
	return head.with("choices", []node{choice})
}

func (chat) split(e *eventWriter, reply node) {
	choice := reply.get("choices").first()
	chunk := reply.without("choices", "usage", "type").with("object", "chat.completion.chunk")
	send := func(choice, delta node) {
		e.send(chunk.with("choices", []node{choice.with("index", 0).with("delta", delta)}))
	}
	unfinished := object("finish_reason", nil)
	sendCall := func(index int, call, function node) {
		send(unfinished, object("tool_calls", []node{call.with("index", index).with("function", function)}))
	}

	message := choice.get("message")
	opening := message.without("tool_calls").with("role", "assistant")
	if message.text("content") != "" {
		opening = opening.with("content", "")
	}
	send(unfinished, opening)
	for _, piece := range e.pieces(message.text("content")) {
		send(unfinished, object("content", piece))
	}
	for i, call := range message.get("tool_calls").items() {
		function := call.get("function")
		sendCall(i, call, function.with("arguments", ""))
		for _, piece := range e.pieces(argumentText(function.get("arguments"))) {
			sendCall(i, emptyObject, object("arguments", piece))
		}
	}
	send(choice.without("message").with("finish_reason", cmp.Or(choice.text("finish_reason"), "stop")), emptyObject)
	if usage := reply.get("usage"); e.wantUsage && usage.isSet() {
		e.send(chunk.with("choices", emptyList).with("usage", usage))
	}
	e.send(verbatim([]byte(doneMark)))
}
