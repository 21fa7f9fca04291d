package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

// A Call is a request that an outside program made.
type Call struct {
	// Request is the view: what labspec can read of the call, without reasoning. Its Native members hold the rest.
	Request evidence.Request
	// Unrecordable, if set, says why the call would escape the metering or the record.
	Unrecordable error
	// Repeated is how many of the messages may have been taken from an earlier call.
	Repeated int

	api  evidence.API
	body []byte
	list span
	// tail is what follows the list's elements, once Next has cut body there.
	tail []byte
	// passed and header have the members and the headers that go to the server as they are.
	passed            jsontext.Value
	header            http.Header
	stream, wantUsage bool
	// customTools take free text in place of arguments.
	customTools []string
}

var (
	limitFields = []string{"max_completion_tokens", "max_output_tokens", "max_tokens"}
	// transportFields are those that the transport writes itself.
	transportFields = append([]string{"model", "temperature", "stream", "stream_options"}, limitFields...)
	// labelFields do not reach the model, and often change each time that a program starts.
	labelFields = []string{"metadata", "client_metadata", "user", "safety_identifier", "prompt_cache_key"}
)

// ReadCall reads a request. The call refers to body, which must not change.
func ReadCall(api evidence.API, header http.Header, body []byte) (*Call, error) {
	if !jsontext.Value(body).IsValid(lenientText) || jsontext.Value(body).Kind() != '{' {
		return nil, errors.New("the body is not one JSON object with unique names; send it uncompressed")
	}
	all := objectOf(body)
	c := &Call{api: api, body: body, stream: filled(all.get("stream")), wantUsage: filled(all.object("stream_options").get("include_usage"))}
	r := &c.Request
	r.Model = all.text("model")
	rest := codecs[api].readMessages(c, all).without(transportFields...)
	if len(r.Messages) == 0 {
		return nil, errors.New("the request has no messages")
	}
	if err := c.readSettings(all); err != nil {
		return nil, err
	}
	c.readTools(rest.get("tools"))
	if n := all.text("n"); n != "" && n != "1" {
		c.Unrecordable = errors.New("n is not 1, and a step records one reply; make a call for each")
	}
	if extra := c.readSchema(rest).without(labelFields...).without("tools", "n", "system", "messages"); len(extra) > 0 {
		form := extra.value()
		if err := form.Canonicalize(lenientText); err != nil {
			return nil, fmt.Errorf("the request's settings cannot be stored: %w", err)
		}
		r.ExtraBody = []byte(form)
	}
	c.passed = rest.value()
	c.passOn(header)
	return c, nil
}

// passOn makes the request's native form, unless it has one with these headers.
func (c *Call) passOn(header http.Header) {
	if header = passedOn(header); c.Request.Native == nil || !maps.EqualFunc(header, c.header, slices.Equal) {
		c.header, c.Request.Native = header, c.native(slices.Concat(jsonOf(header), []byte(divider), c.passed))
	}
}

func (c *Call) readSettings(all object) error {
	c.Request.Temperature = &evidence.Temperature{Omit: true}
	if value := all.get("temperature"); value != nil && c.Request.Temperature.UnmarshalText(value) != nil {
		return errors.New("temperature is not a number of 0 or more")
	}
	for _, field := range limitFields {
		if value := all.get(field); value != nil {
			limit, err := strconv.ParseFloat(string(value), 64)
			if err != nil {
				return fmt.Errorf("%s is not a number", field)
			}
			// Some servers take -1 for no limit, which leaves the design's.
			c.Request.MaxTokens = cmp.Or(c.Request.MaxTokens, int(min(max(limit, 0), maxCount)))
		}
	}
	return nil
}

func (c *Call) readTools(tools jsontext.Value) {
	for _, whole := range listOf(tools) {
		o := objectOf(whole)
		kind := o.text("type")
		if inner := o.object(kind); inner != nil { // as in Chat Completions
			o = inner
		}
		tool := evidence.Tool{Name: cmp.Or(o.text("name"), kind), Description: o.text("description")}
		if tool.Parameters = schemaOf(o.get("parameters")); tool.Parameters == nil {
			tool.Parameters = schemaOf(o.get("input_schema"))
		}
		if tool.Parameters == nil && kind != "function" {
			tool.Description = strings.TrimSpace(tool.Description + " " + placeholder(whole))
			if kind == "custom" {
				c.customTools = append(c.customTools, tool.Name)
			}
		}
		c.Request.Tools = append(c.Request.Tools, tool)
	}
}

// readSchema returns the members that it did not use.
func (c *Call) readSchema(rest object) object {
	if c.Request.Schema = schemaOf(rest.object("response_format").object("json_schema").get("schema")); c.Request.Schema != nil {
		return rest.without("response_format")
	}
	for _, field := range []string{"output_config", "text"} {
		settings := rest.object(field)
		if c.Request.Schema = schemaOf(settings.object("format").get("schema")); c.Request.Schema == nil {
			continue
		}
		if len(settings) == 1 {
			return rest.without(field)
		}
		return rest.with(field, settings.without("format").value())
	}
	return rest
}

// schemaOf returns an object as the journal would spell it, or nil for any other value.
func schemaOf(value jsontext.Value) []byte {
	if value = value.Clone(); value.Kind() != '{' || value.Format(lenientText) != nil {
		return nil
	}
	return value
}

func (c *Call) native(data []byte) *evidence.Native { return &evidence.Native{API: c.api, Data: data} }

func (c *Call) add(message evidence.Message, native []byte) {
	message.Native = c.native(native)
	c.Request.Messages = append(c.Request.Messages, message)
}

// said is the view of a message that is not the model's.
func said(role string, content jsontext.Value) evidence.Message {
	switch role {
	case "developer":
		role = "system"
	case "function":
		role = "tool"
	}
	return evidence.Message{Role: role, Content: contentText(content)}
}

func contentText(content jsontext.Value) string {
	switch content.Kind() {
	case 0:
		return ""
	case '"':
		return unquote(content)
	case '[':
		var texts []string
		for _, part := range listOf(content) {
			texts = append(texts, contentText(part))
		}
		return strings.Join(texts, "\n\n")
	}
	if part := objectOf(content); strings.HasSuffix(part.text("type"), "text") {
		return part.text("text")
	}
	return placeholder(content)
}

// placeholder stands for an image or another part that is not text. Programs move their cache marks
// from call to call, so those are not hashed.
func placeholder(part jsontext.Value) string {
	o, form := objectOf(part), part.Clone()
	if o != nil {
		form = o.without("cache_control").value()
	}
	_ = form.Canonicalize(lenientText) // if it cannot be, it is hashed as it is
	return fmt.Sprintf("[%s sha256:%x]", cmp.Or(o.text("type"), "part"), sha256.Sum256(form))
}

// message is the view of the model's turn. It is made as a reply's is, so that an echo matches the record.
func (c completion) message() evidence.Message {
	var reply evidence.Reply
	reply.Text, _ = reasoning.Drop(c.text)
	reply.Tools, _ = c.toolUse("", secret.Keys{})
	return reply.Message()
}

func readChatMessages(c *Call, all object) object {
	for _, whole := range c.listed(all, "messages") {
		m := objectOf(whole)
		if role := m.text("role"); role != "assistant" {
			message := said(role, m.get("content"))
			message.ToolCallID = m.text("tool_call_id")
			c.add(message, whole)
			continue
		}
		var turn completion
		echo := chatMessage{Content: m.get("content"), ToolCalls: m.get("tool_calls"), FunctionCall: m.get("function_call")}
		c.addTurn(&turn, echo.addTo(&turn, false), whole)
	}
	return all.without("messages")
}

// addTurn adds a turn of the model's. Whether one that labspec cannot read is valid is for the server to say.
func (c *Call) addTurn(turn *completion, unreadable error, native []byte) {
	if unreadable != nil {
		*turn = completion{text: placeholder(native)}
	}
	c.add(turn.message(), native)
}

func readAnthropicMessages(c *Call, all object) object {
	if system := all.get("system"); system != nil {
		c.add(said("system", system), system)
	}
	for _, whole := range c.listed(all, "messages") {
		m := objectOf(whole)
		role, content := m.text("role"), m.get("content")
		switch {
		case role == "assistant" && content.Kind() == '"':
			c.addTurn(&completion{text: unquote(content)}, nil, whole)
		case role == "assistant":
			turn, err := anthropicReply{Content: content}.completion()
			c.addTurn(&turn, err, whole)
		case content.Kind() == '[' && bytes.Contains(content, []byte(`"tool_result"`)):
			c.addResults(m)
		default:
			c.add(said(role, content), whole)
		}
	}
	return all.without("system", "messages")
}

// addResults splits a message of the Messages API, since a context policy treats each result by itself.
// A piece's native form is the message's other members if it is the first, a divider, and its blocks.
func (c *Call) addResults(m object) {
	head := m.without("content").value()
	add := func(message evidence.Message, blocks ...jsontext.Value) {
		c.add(message, slices.Concat(head, []byte(divider), commaJoined(blocks)))
		head = nil
	}
	var others []jsontext.Value
	flush := func() {
		if len(others) > 0 {
			add(said(m.text("role"), list(others...)), others...)
		}
		others = nil
	}
	for _, whole := range listOf(m.get("content")) {
		b := objectOf(whole)
		if b.text("type") != "tool_result" {
			others = append(others, whole)
			continue
		}
		flush()
		result := said("tool", b.get("content"))
		result.ToolCallID, result.IsError = b.text("tool_use_id"), filled(b.get("is_error"))
		add(result, whole)
	}
	flush()
}

// readResponsesMessages makes one turn of the model's neighbouring items. Its native form has them all, with commas.
func readResponsesMessages(c *Call, all object) object {
	for _, field := range []string{"previous_response_id", "conversation", "prompt"} {
		if filled(all.get(field)) {
			c.Unrecordable = fmt.Errorf("%s names text that the server keeps, which the record would lack; send the whole history in input", field)
		}
	}
	if filled(all.get("background")) {
		c.Unrecordable = errors.New("a reply in the background cannot be metered; leave background out")
	}
	if instructions := all.get("instructions"); instructions.Kind() == '"' {
		c.add(said("system", instructions), instructions)
		all = all.without("instructions")
	}
	if input := all.get("input"); input.Kind() == '"' {
		c.add(said("user", input), input)
	}
	var items []jsontext.Value
	flush := func() {
		if len(items) > 0 {
			var turn completion
			c.addTurn(&turn, turn.addItems(items), commaJoined(items))
		}
		items = nil
	}
	for _, whole := range c.listed(all, "input") {
		item := objectOf(whole)
		switch kind, role := item.text("type"), item.text("role"); {
		case kind == "item_reference" || kind == "" && role == "":
			c.Unrecordable = errors.New("an item refers to text that the server keeps, which the record would lack; send the item itself")
		case strings.HasSuffix(kind, "_output"):
			flush()
			result := said("tool", item.get("output"))
			result.ToolCallID = item.text("call_id")
			c.add(result, whole)
		case role == "" || role == "assistant":
			items = append(items, whole)
		default:
			flush()
			c.add(said(role, item.get("content")), whole)
		}
	}
	flush()
	return all.without("input")
}
