package wire

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

// A Call is a request that an outside program made.
type Call struct {
	// Request is the view: what labspec can read of the call, without reasoning. Its Native members hold the rest.
	// The view is hashed, so a resume relies on its spelling.
	Request evidence.Request
	// Unrecordable, if set, says why the call would escape the metering or the record.
	Unrecordable error

	api               *API
	stream, wantUsage bool
	// limitField is the member in which it gives its output limit, if it does.
	limitField string
	// oneInput is set for embeddings whose input is no list of inputs.
	oneInput bool
	offered  map[string]offeredTool
	unviewed unviewed
}

// An offeredTool is what a call of it must say, beyond its name.
type offeredTool struct {
	// custom is set if it takes free text in place of arguments.
	custom    bool
	namespace string
}

var (
	// limitFields has the TokenField and OpenAITokenField of every API.
	limitFields = []string{"max_completion_tokens", "max_output_tokens", "max_tokens"}
	// transportFields are those that the transport writes itself, beside the output limit.
	transportFields = []string{"model", "temperature", "stream", "stream_options"}
	toolFields      = []string{"type", "name", "description", "parameters", "input_schema"}
	// trackingFields do not reach the model, and often change each time that a program starts.
	trackingFields = []string{"metadata", "client_metadata", "user", "safety_identifier", "prompt_cache_key"}
)

// ReadCall reads a request. The call shares data's memory.
func (a *API) ReadCall(header http.Header, data []byte) (*Call, error) {
	body, err := parse(data, lenientText)
	if err != nil || body.kind != '{' {
		return nil, errors.New("the body is not one JSON object with unique names; send it uncompressed")
	}
	c := &Call{api: a, stream: body.get("stream").isFilled()}
	c.offered, c.unviewed.names = map[string]offeredTool{}, map[string]bool{}
	c.wantUsage = body.get("stream_options", "include_usage").isFilled()
	c.Request.Model = body.text("model")
	if a == Embeddings {
		body = readInputs(c, body)
	} else {
		body = a.codec.readMessages(c, body)
	}
	if len(c.Request.Messages) == 0 {
		return nil, errors.New("the request has no messages")
	}
	if err := c.readSettings(body); err != nil {
		return nil, err
	}
	c.readTools(body.get("tools"), "")
	if n := body.text("n"); n != "" && n != "1" {
		c.Unrecordable = errors.New("n is not 1, and a step records one reply; make a call for each")
	}

	// The native form has what goes to the server as the program wrote it, beside the messages.
	passed := body.without(transportFields...).without(limitFields...)
	headers, _ := json.Marshal(passedOn(header), lenientText) // strings always encode
	native := object("Header", verbatim(headers)).with("Members", passed).withFilled("OneInput", c.oneInput)
	native = native.withFilled("Limit", c.Request.MaxTokens)
	c.Request.Native = &evidence.Native{API: a.Name, Data: native.json()}
	c.unviewed.addPropertyOrder(passed)
	extra := c.readSchema(passed).without(trackingFields...).without("tools", "n")
	for _, name := range []string{"system", "messages"} { // another API's, which no extra_body may have
		c.unviewed.add(0, name, extra.get(name))
		extra = extra.without(name)
	}
	if extra.isFilled() {
		c.Request.ExtraBody = canonical(extra)
	}
	c.unviewed.addHeaders(header)
	c.Request.Rest = c.unviewed.String()
	return c, nil
}

func (c *Call) readSettings(body node) error {
	c.Request.Temperature = &evidence.Temperature{Omit: true}
	if value := body.get("temperature"); value.isSet() && c.Request.Temperature.UnmarshalText(value.raw) != nil {
		return errors.New("temperature is not a number of 0 or more")
	}
	for _, field := range limitFields {
		if !body.get(field).isSet() {
			continue
		}
		limit, err := strconv.ParseFloat(string(body.get(field).raw), 64)
		if err != nil {
			return fmt.Errorf("%s is not a number", field)
		}
		c.limitField = field
		// Some servers take -1 for no limit, which leaves the design's.
		c.Request.MaxTokens = cmp.Or(c.Request.MaxTokens, int(min(max(limit, 0), maxCount)))
	}
	return nil
}

func (c *Call) readTools(tools node, namespace string) {
	for _, tool := range tools.items() {
		c.readTool(tool, namespace)
		c.readTools(tool.get("tools"), tool.text("name"))
	}
}

func (c *Call) readTool(whole node, namespace string) {
	described, kind := whole, whole.text("type")
	if inner := whole.get(kind); len(inner.members()) > 0 { // as in Chat Completions
		described = inner
	}
	tool := evidence.Tool{Name: cmp.Or(described.text("name"), kind), Description: described.text("description")}
	tool.Parameters = schemaOf(described.get("parameters"))
	if tool.Parameters == nil {
		tool.Parameters = schemaOf(described.get("input_schema"))
	}
	if tool.Parameters == nil && kind != "function" {
		tool.Description = strings.TrimSpace(tool.Description + " " + placeholder(whole))
	} else {
		c.unviewed.addMembers(len(c.Request.Tools), described.without(toolFields...))
		c.unviewed.addMembers(len(c.Request.Tools), whole.without(toolFields...).without(kind))
	}
	c.offered[tool.Name] = offeredTool{custom: kind == "custom", namespace: namespace}
	c.Request.Tools = append(c.Request.Tools, tool)
}

// readSchema returns the members that it did not use.
func (c *Call) readSchema(body node) node {
	c.Request.Schema = schemaOf(body.get("response_format", "json_schema", "schema"))
	if c.Request.Schema != nil {
		c.unviewed.addMembers(0, body.get("response_format", "json_schema").without("schema"))
		return body.without("response_format")
	}
	for _, field := range []string{"output_config", "text"} {
		c.Request.Schema = schemaOf(body.get(field, "format", "schema"))
		if c.Request.Schema != nil {
			c.unviewed.addMembers(0, body.get(field, "format").without("type", "schema"))
			return body.without(field).withFilled(field, body.get(field).without("format"))
		}
	}
	return body
}

// schemaOf returns an object as the journal would spell it, or nil for any other value.
func schemaOf(value node) []byte {
	schema := value.json()
	if value.kind != '{' || schema.Format(lenientText) != nil {
		return nil
	}
	return schema
}

// canonical returns the one spelling of a value, for hashing.
func canonical(value node) []byte {
	form := value.json()
	_ = form.Canonicalize(lenientText) // if it cannot be, it is hashed as it is
	return form
}

// add takes a message's view, and the form in which the codec will get it back as a turn's native.
func (c *Call) add(view evidence.Message, native node) {
	view.Native = &evidence.Native{API: c.api.Name, Data: native.asWritten()}
	native.name = ""
	c.unviewed.addMessage(len(c.Request.Messages), native)
	c.Request.Messages = append(c.Request.Messages, view)
}

// leading returns the nodes up to the first that does not belong with them.
func leading(nodes []node, belongs func(node) bool) []node {
	n := 0
	for n < len(nodes) && belongs(nodes[n]) {
		n++
	}
	return nodes[:n]
}

// viewOf is the view of a message that is not the model's.
func viewOf(role string, content node) evidence.Message {
	switch role {
	case "developer":
		role = "system"
	case "function":
		role = "tool"
	}
	view := evidence.Message{Role: role}
	if content.isSet() {
		view.Content, view.Attachments = viewOfContent(content)
	}
	return view
}

// viewOfTurn reads a turn of the model's as a reply is read. If it cannot, the view is a placeholder for standIn:
// whether the turn is valid is for the server to say.
func viewOfTurn(read func(*completion, node) error, turn, standIn node) evidence.Message {
	var c completion
	if read(&c, turn) != nil {
		c = completion{text: placeholder(standIn)}
	}
	return c.message()
}

func contentText(content node) string {
	switch {
	case content.kind == '"':
		return content.String()
	case content.kind == '[':
		var texts []string
		for _, part := range content.items() {
			texts = append(texts, contentText(part))
		}
		return strings.Join(texts, "\n\n")
	case strings.HasSuffix(content.text("type"), "text"):
		return content.text("text")
	}
	return placeholder(content)
}

// placeholder stands for a part that is neither text nor an attachment. Programs move their cache marks
// from call to call, so those are not hashed.
func placeholder(part node) string {
	if part.kind == '{' {
		part = part.without("cache_control")
	}
	return fmt.Sprintf("[%s sha256:%x]", cmp.Or(part.text("type"), "part"), sha256.Sum256(canonical(part)))
}
