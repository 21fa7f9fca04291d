package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	stdjson "encoding/json"
	"fmt"
	"hash"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// The auditor builds and hashes requests for itself, so that what the harness leaves out does not go unseen.

// This stops compiling when a message gains a member, which encodeMessage must then cover too.
var _ = struct {
	Role, Content string
	Parts         []evidence.Part
	Attachments   []evidence.Attachment
	ToolCalls     []evidence.ToolCall
	Carry         *evidence.Carry
	ToolCallID    string
	IsError       bool
	Native        *evidence.Native
}(evidence.Message{})

// encodeMessage returns the RFC 8785 form, whose members are in sorted order.
func encodeMessage(m evidence.Message) []byte {
	type call struct {
		Arguments string `json:"arguments"`
		ID        string `json:"id"`
		Name      string `json:"name"`
	}
	var calls []call
	for _, c := range m.ToolCalls {
		calls = append(calls, call{c.Arguments, c.ID, c.Name})
	}
	type attachment struct {
		At        int    `json:"at"`
		MediaType string `json:"media_type"`
		SHA256    string `json:"sha256"`
	}
	var attachments []attachment
	for _, a := range m.Attachments {
		attachments = append(attachments, attachment{a.At, a.MediaType, a.SHA256})
	}
	form, _ := json.Marshal(struct { // it was read from JSON
		Attachments []attachment `json:"attachments,omitempty"`
		Carry       string       `json:"carry,omitempty"`
		Content     string       `json:"content"`
		IsError     bool         `json:"is_error,omitzero"`
		Role        string       `json:"role"`
		ToolCallID  string       `json:"tool_call_id,omitempty"`
		ToolCalls   []call       `json:"tool_calls,omitempty"`
	}{attachments, m.Carry.Digest(), m.Content, m.IsError, m.Role, m.ToolCallID, calls})
	return form
}

// An ask is a request before the protocol and the target are applied to it.
type ask struct {
	role     string
	messages []evidence.Message
	// params override the protocol's, in order.
	params []evidence.Params
	schema stdjson.RawMessage
	tools  []evidence.Tool
	// These are those of an agent's call that has its own.
	target      *evidence.Target
	price       *evidence.Price
	named, rest string
}

// A rebuilt request is what an attempt is held against. The zero value stands for none.
type rebuilt struct {
	// hash is the reason, which matches no recorded hash, if the request cannot be encoded.
	hash string
	// hashAs is the hash that it would have under another role's name.
	hashAs      func(role string) string
	role, model string
	// ownTarget says that it chose its model, which may then have this price.
	ownTarget bool
	price     *evidence.Price
	// bytes is the size of its texts and arguments.
	bytes, maxTokens int
}

// rebuild makes the request of a job that is no episode from the plan and the recorded outputs.
func rebuild(setup evidence.Setup, job evidence.Job, outputs map[evidence.Part]string) rebuilt {
	asked := ask{role: job.Role, params: []evidence.Params{job.Params}, schema: job.Schema}
	for _, m := range job.Messages {
		m.Content = content(m, outputs)
		asked.messages = append(asked.messages, m)
	}
	return new(hasher).rebuild(setup, asked)
}

// A hasher goes on from the last request where it can, which keeps a long episode's audit linear.
type hasher struct {
	digest   hash.Cloner
	start    string
	messages []evidence.Message
}

func (h *hasher) rebuild(setup evidence.Setup, asked ask) rebuilt {
	p := setup.Design.Protocol.Params
	p.MaxTokens = cmp.Or(p.MaxTokens, setup.OutputLimits[asked.role])
	deviations := evidence.Params{Temperature: setup.Deviations.Temperature, MaxTokens: setup.Deviations.MaxTokens}
	for _, override := range append([]evidence.Params{deviations}, asked.params...) {
		p.Temperature = cmp.Or(override.Temperature, p.Temperature)
		p.MaxTokens = cmp.Or(override.MaxTokens, p.MaxTokens)
		if override.ExtraBody != nil {
			p.ExtraBody = override.ExtraBody
		}
	}
	if p.MaxTokens == evidence.Auto {
		p.MaxTokens = setup.OutputLimits[asked.role]
	}
	r := rebuilt{role: asked.role, model: setup.Targets[asked.role].Model, maxTokens: p.MaxTokens}
	if asked.target != nil {
		r.ownTarget, r.model, r.price = true, asked.target.Model, asked.price
	}
	r.hash = h.hash(asked, r.model, p)
	r.hashAs = func(role string) string {
		renamed := asked
		renamed.role = role
		return new(hasher).hash(renamed, r.model, p)
	}
	for _, m := range asked.messages {
		r.bytes += len(m.Content)
		for _, call := range m.ToolCalls {
			r.bytes += len(call.Arguments)
		}
	}
	return r
}

func (h *hasher) hash(asked ask, model string, p evidence.Params) string {
	type tool struct {
		Name        string             `json:"name"`
		Description string             `json:"description,omitempty"`
		Parameters  stdjson.RawMessage `json:"parameters,omitzero"`
	}
	var tools []tool
	for _, t := range asked.tools {
		tools = append(tools, tool{t.Name, t.Description, t.Parameters})
	}
	before, errBefore := canonical(struct {
		ExtraBody stdjson.RawMessage `json:"extra_body,omitzero"`
	}{p.ExtraBody})
	after, errAfter := canonical(struct {
		Role        string                `json:"role"`
		Model       string                `json:"model"`
		Named       string                `json:"named,omitempty"`
		Rest        string                `json:"rest,omitempty"`
		Temperature *evidence.Temperature `json:"temperature"`
		Schema      stdjson.RawMessage    `json:"schema,omitzero"`
		Tools       []tool                `json:"tools,omitempty"`
	}{asked.role, model, asked.named, asked.rest, p.Temperature, asked.schema, tools})
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err.Error()
	}

	if before != "" {
		before += ","
	}
	start := fmt.Sprintf(`{%s"max_tokens":%d,"messages":[`, before, p.MaxTokens)
	seen := asked.messages[:min(len(h.messages), len(asked.messages))]
	if start != h.start || !slices.EqualFunc(h.messages, seen, evidence.Message.Same) {
		*h = hasher{digest: sha256.New().(hash.Cloner), start: start}
		fmt.Fprint(h.digest, start)
	}
	for i := len(h.messages); i < len(asked.messages); i++ {
		if i > 0 {
			fmt.Fprint(h.digest, ",")
		}
		h.digest.Write(encodeMessage(asked.messages[i]))
	}
	h.messages = asked.messages
	whole, err := h.digest.Clone()
	if err != nil {
		return err.Error()
	}
	fmt.Fprintf(whole, "],%s}", after)
	return hex.EncodeToString(whole.Sum(nil))
}

// canonical returns the members of an object's RFC 8785 form, without the braces.
func canonical[T any](object T) (string, error) {
	data, err := json.Marshal(object)
	form := jsontext.Value(data)
	if err = cmp.Or(err, form.Canonicalize()); err != nil {
		return "", err
	}
	return string(form[1 : len(form)-1]), nil
}

// outputParts lists the parts that show another job's output, in order.
func outputParts(messages ...evidence.Message) (parts []evidence.Part) {
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Output != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// content is a message's, with the outputs that it shows filled in.
func content(m evidence.Message, outputs map[evidence.Part]string) string {
	if len(m.Parts) == 0 {
		return m.Content
	}
	shown := ""
	for _, part := range outputParts(m) {
		shown += strconv.Itoa(len(outputs[part])) + ":" + outputs[part]
	}
	sum := sha256.Sum256([]byte(shown))
	mark, text := hex.EncodeToString(sum[:])[:24], m.Content
	for _, part := range m.Parts {
		if part.Output == "" {
			text += part.Text
			continue
		}
		text += "Output " + part.Label + " is everything between the two lines marked " + mark + ".\n" +
			"<<<BEGIN " + part.Label + " " + mark + ">>>\n" + outputs[part] +
			"\n<<<END " + part.Label + " " + mark + ">>>"
	}
	return text
}
