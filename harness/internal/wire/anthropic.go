package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// filler is a user's turn that says as little as the API allows. It stands for an empty one, and
// before a history with tools that was trimmed to start with the assistant.
const filler = "..."

// writeAnthropic writes a request for the Messages API.
func writeAnthropic(w *writer, target evidence.Target, request evidence.Request) {
	turns, form := anthropicTurns{writer: w}, "anthropic texts"
	if usesTools(request) {
		turns.asBlocks, form = true, "anthropic blocks"
	}
	w.set("messages", "[")
	w.history(form, request.Messages, func(message evidence.Message) {
		if message.Role != "system" {
			turns.add(message)
		}
	})
	turns.close()
	w.raw("]")
	var system []string
	for _, message := range request.Messages {
		if message.Role == "system" {
			system = append(system, message.Content)
		}
	}
	if system != nil {
		w.field("system")
		w.text("", strings.Join(system, "\n\n"))
	}
	if len(request.Tools) > 0 {
		w.set("tools", "[")
		for _, tool := range request.Tools {
			w.next("{")
			w.tool(tool, `,"input_schema":`)
			w.raw("}")
		}
		w.raw("]")
	}
	if len(request.Schema) > 0 {
		w.format("output_config", func() { w.schema(`"schema":`, request.Schema) })
	}
	w.settings(target, request)
}

// anthropicTurns writes messages. With tools they are lists of blocks, and neighbours of one side
// share a list, since all of a turn's results must be in the next message.
type anthropicTurns struct {
	*writer
	asBlocks bool
	// begun is set where the caller sees to it that the history does not start with the assistant.
	begun bool
}

func (t *anthropicTurns) add(message evidence.Message) {
	switch {
	case !t.asBlocks && message.Role == "assistant" && message.Content == "": // the API refuses it
	case !t.asBlocks:
		t.next("")
		t.text(`{"role":`, message.Role)
		t.text(`,"content":`, cmp.Or(message.Content, filler))
		t.raw("}")
	case message.Role == "tool":
		t.startBlock("user")
		t.text(`{"type":"tool_result","tool_use_id":`, message.ToolCallID)
		t.text(`,"content":`, message.Content)
		if message.IsError {
			t.raw(`,"is_error":true`)
		}
		t.raw("}")
	case message.Role == "assistant":
		for p := range t.parts(evidence.APIAnthropic, message) {
			t.addPart(p)
		}
	case strings.TrimSpace(message.Content) == "":
		t.addText(message.Role, filler)
	default:
		t.addText(message.Role, message.Content)
	}
}

func (t *anthropicTurns) addPart(p part) {
	switch p.kind {
	case keptPart:
		t.startBlock("assistant")
		t.body = append(t.body, p.object...)
	case textPart:
		if strings.TrimSpace(p.text) != "" { // the API refuses a blank block
			t.addText("assistant", p.text)
		}
	case callPart:
		t.startBlock("assistant")
		t.text(`{"type":"tool_use","id":`, p.call.ID)
		t.text(`,"name":`, p.call.Name)
		t.raw(`,"input":`)
		start := len(t.body)
		if t.raw(p.call.Arguments); !isObject(t.body[start:]) {
			// The API takes only an object, so the model's text goes inside one.
			t.body = t.body[:start]
			t.text(`{"INVALID_JSON":`, p.call.Arguments)
			t.raw("}")
		}
		t.raw("}")
	}
}

func (t *anthropicTurns) addText(role, text string) {
	t.startBlock(role)
	t.text(`{"type":"text","text":`, text)
	t.raw("}")
}

func (t *anthropicTurns) startBlock(role string) {
	if !t.begun && t.openRole == "" && role == "assistant" {
		t.next(`{"role":"user","content":"` + filler + `"}`)
	}
	if t.openRole != role {
		t.close()
		t.next("")
		t.text(`{"role":`, role)
		t.raw(`,"content":[`)
		t.openRole = role
	}
	t.next("")
}

func (t *anthropicTurns) close() {
	if t.openRole != "" {
		t.raw("]}")
	}
	t.openRole = ""
}

type anthropicReply struct {
	Type       loose          `json:"type"`
	Object     loose          `json:"object"`
	Model      string         `json:"model"`
	Error      jsontext.Value `json:"error"`
	Choices    jsontext.Value `json:"choices"`
	Content    jsontext.Value `json:"content"`
	StopReason string         `json:"stop_reason"`
	Usage      anthropicUsage `json:"usage"`
}

type anthropicUsage struct {
	Input         count        `json:"input_tokens"`
	CacheCreation count        `json:"cache_creation_input_tokens"`
	CacheRead     count        `json:"cache_read_input_tokens"`
	Output        count        `json:"output_tokens"`
	Lifetimes     usageDetails `json:"cache_creation"`
	OutputDetails usageDetails `json:"output_tokens_details"`
}

func (r anthropicReply) completion() (completion, error) {
	u := r.Usage
	c := completion{model: r.Model, reason: r.StopReason, usage: evidence.Usage{
		Input: u.Input.plus(u.CacheCreation).plus(u.CacheRead).n, Output: u.Output.n,
		Cached: u.CacheRead.n, CacheWrite: u.CacheCreation.n, CacheWriteLong: u.Lifetimes.Hour.n, Reasoning: u.OutputDetails.Thinking.n,
	}}
	switch {
	case isError(r.Error) || r.Type == "error":
		return c, errReported
	case r.Content == nil && (filled(r.Choices) || r.Object == "response"):
		return c, ErrOtherAPI
	}
	blocks, err := c.addBlocks(r.Content)
	var turn carry
	for _, b := range blocks {
		switch b.Type {
		case "thinking", "redacted_thinking":
			turn = append(turn, part{kind: keptPart, object: b.whole})
		case "text":
			turn = append(turn, part{kind: textPart, text: unquote(b.Text)})
		case "tool_use":
			c.addCall(b.ID, b.Name, b.Input)
			turn = append(turn, part{kind: callPart})
		}
	}
	if turn.has(keptPart) && turn.has(callPart) {
		c.carry = turn
	}
	return c, err
}

// An anthropicJoiner adds up a message's events.
type anthropicJoiner struct {
	reply   anthropicReply
	blocks  []*joinedBlock
	byIndex map[int]*joinedBlock
	stopped bool
}

type joinedBlock struct {
	members map[string]jsontext.Value
	// growing has the members that deltas add to.
	growing   map[string]*fragments
	citations []jsontext.Value
}

type anthropicEvent struct {
	Type    loose                     `json:"type"`
	Error   jsontext.Value            `json:"error"`
	Choices jsontext.Value            `json:"choices"`
	Message jsontext.Value            `json:"message"`
	Index   int                       `json:"index"`
	Block   map[string]jsontext.Value `json:"content_block"`
	Delta   jsontext.Value            `json:"delta"`
	Usage   jsontext.Value            `json:"usage"`
}

type anthropicDelta struct {
	Text       jsontext.Value `json:"text"`
	Thinking   jsontext.Value `json:"thinking"`
	Signature  jsontext.Value `json:"signature"`
	Input      jsontext.Value `json:"partial_json"`
	Citation   jsontext.Value `json:"citation"`
	StopReason string         `json:"stop_reason"`
}

func (j *anthropicJoiner) add(data []byte) (bool, error) {
	var event anthropicEvent
	if err := decode(data, &event); err != nil {
		return false, err
	}
	switch {
	case event.Type == "error" || isError(event.Error):
		return false, errReported
	case event.Type == "response.created" || event.Choices != nil:
		return false, ErrOtherAPI
	}

	var delta anthropicDelta
	switch event.Type {
	case "message_start":
		err := decode(event.Message, &j.reply)
		j.reply.Usage.Output = count{} // it has only begun to count
		return false, err
	case "content_block_start":
		j.startBlock(event.Index, event.Block)
	case "content_block_delta":
		if err := decode(event.Delta, &delta); err != nil {
			return false, err
		}
		return false, j.addDelta(event.Index, delta)
	case "message_delta":
		if filled(event.Usage) && json.Unmarshal(event.Usage, &j.reply.Usage, lenientText) != nil { // over the earlier counts
			return false, wrongType("usage")
		}
		err := decode(event.Delta, &delta)
		j.reply.StopReason = cmp.Or(delta.StopReason, j.reply.StopReason)
		return false, err
	case "message_stop":
		j.stopped = true
	}
	return j.stopped, nil
}

func (j *anthropicJoiner) startBlock(index int, members map[string]jsontext.Value) {
	if j.byIndex == nil {
		j.byIndex = map[int]*joinedBlock{}
	}
	if members != nil {
		j.byIndex[index] = &joinedBlock{members: members, growing: map[string]*fragments{}}
		j.blocks = append(j.blocks, j.byIndex[index])
	}
}

func (j *anthropicJoiner) addDelta(index int, delta anthropicDelta) error {
	b := j.byIndex[index]
	if b == nil {
		return errors.New("the reply's stream adds to a block that it never started")
	}
	if delta.Citation != nil {
		b.citations = append(b.citations, delta.Citation)
	}
	b.grow("text", delta.Text)
	b.grow("thinking", delta.Thinking)
	b.grow("signature", delta.Signature)
	b.grow("input", delta.Input) // as text, in place of the empty object that the block starts with
	return nil
}

func (b *joinedBlock) grow(name string, more jsontext.Value) {
	if !filled(more) {
		return
	}
	if b.growing[name] == nil {
		b.growing[name] = &fragments{}
		b.growing[name].add(b.members[name])
	}
	b.growing[name].add(more)
	b.members[name] = b.growing[name].value()
}

func (j *anthropicJoiner) joined() (wholeReply, bool) {
	blocks := make([]map[string]jsontext.Value, len(j.blocks))
	for i, b := range j.blocks {
		if blocks[i] = b.members; b.members["input"] != nil && !filled(b.members["input"]) {
			b.members["input"] = quote("") // the limit may have cut the call before its first fragment
		}
	}
	j.reply.Content = jsonOf(blocks)
	return j.reply, j.stopped && j.reply.StopReason != ""
}
