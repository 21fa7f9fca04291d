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
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// shownParts lists the parts that show another job's output, in order.
func shownParts(job evidence.Job) (parts []evidence.Part) {
	for _, m := range job.Messages {
		for _, part := range m.Parts {
			if part.Output != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// A line is a message, with what is worked out once however many requests show it.
type line struct {
	evidence.Message
	// aside is the role of an agent's call that was not to the model under test.
	aside string
	size  int
	form  []byte
}

// This stops compiling when a message gains a member, which the line's form must then cover too.
var _ = struct {
	Role, Content string
	Parts         []evidence.Part
	ToolCalls     []evidence.ToolCall
	Carry         *evidence.Carry
	ToolCallID    string
	IsError       bool
	Native        *evidence.Native
}(evidence.Message{})

func (l *line) chars() int {
	if l.size == 0 {
		l.size = utf8.RuneCountInString(l.Content)
		for _, call := range l.ToolCalls {
			l.size += utf8.RuneCountInString(call.Arguments)
		}
	}
	return l.size
}

// encoded is the message's RFC 8785 form. The auditor spells that out for itself, so that what the
// harness leaves out of its hash does not go unseen.
func (l *line) encoded() []byte {
	if l.form != nil {
		return l.form
	}
	out := append(make([]byte, 0, len(l.Content)+len(l.Content)/16+64), '{')
	put := func(syntax, text string) { out, _ = jsontext.AppendQuote(append(out, syntax...), text) } // it was read from JSON
	if carry := carryOf(l.Carry); carry != "" {
		put(`"carry":`, carry)
		out = append(out, ',')
	}
	if put(`"content":`, l.Content); l.IsError {
		out = append(out, `,"is_error":true`...)
	}
	if put(`,"role":`, l.Role); l.ToolCallID != "" {
		put(`,"tool_call_id":`, l.ToolCallID)
	}
	before := `,"tool_calls":[`
	for _, call := range l.ToolCalls {
		put(before+`{"arguments":`, call.Arguments)
		put(`,"id":`, call.ID)
		put(`,"name":`, call.Name)
		before = "},"
	}
	if len(l.ToolCalls) > 0 {
		out = append(out, "}]"...)
	}
	l.form = append(out, '}')
	return l.form
}

func carryOf(c *evidence.Carry) string {
	if c == nil {
		return ""
	}
	return c.SHA256
}

// An ask is a request before the protocol and the target are applied to it.
type ask struct {
	role  string
	lines []*line
	// params override the protocol's, in order.
	params []evidence.Params
	schema stdjson.RawMessage
	tools  []evidence.Tool
}

// A rebuilt request is what an attempt is held against. The zero value stands for none.
type rebuilt struct {
	// hash is the reason, which matches no recorded hash, if the request cannot be encoded.
	hash string
	role string
	// bytes is the size of its texts and arguments.
	bytes, maxTokens int
}

// rebuild makes the request of a job that is no episode from the plan and the recorded outputs.
func rebuild(setup evidence.Setup, job evidence.Job, outputs map[evidence.Part]string) rebuilt {
	asked := ask{role: job.Role, params: []evidence.Params{job.Params}, schema: job.Schema}
	for _, m := range job.Messages {
		m.Content = content(m, outputs)
		asked.lines = append(asked.lines, &line{Message: m})
	}
	return new(hasher).rebuild(setup, asked)
}

// A hasher goes on from the last request where it can, which keeps a long episode's audit linear.
type hasher struct {
	digest hash.Cloner
	start  string
	lines  []*line
}

func (h *hasher) rebuild(setup evidence.Setup, asked ask) rebuilt {
	p := setup.Design.Protocol.Params
	for _, override := range append([]evidence.Params{{Temperature: setup.Deviations.Temperature, MaxTokens: setup.Deviations.MaxTokens}}, asked.params...) {
		p.Temperature, p.MaxTokens = cmp.Or(override.Temperature, p.Temperature), cmp.Or(override.MaxTokens, p.MaxTokens)
		if override.ExtraBody != nil {
			p.ExtraBody = override.ExtraBody
		}
	}
	r := rebuilt{hash: h.hash(asked, setup.Targets[asked.role].Model, p), role: asked.role, maxTokens: p.MaxTokens}
	for _, l := range asked.lines {
		r.bytes += len(l.Content)
		for _, call := range l.ToolCalls {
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
		Temperature *evidence.Temperature `json:"temperature"`
		Schema      stdjson.RawMessage    `json:"schema,omitzero"`
		Tools       []tool                `json:"tools,omitempty"`
	}{asked.role, model, p.Temperature, asked.schema, tools})
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err.Error()
	}

	if before != "" {
		before += ","
	}
	start := fmt.Sprintf(`{%s"max_tokens":%d,"messages":[`, before, p.MaxTokens)
	if start != h.start || len(asked.lines) < len(h.lines) || !slices.Equal(h.lines, asked.lines[:len(h.lines)]) {
		*h = hasher{digest: sha256.New().(hash.Cloner), start: start}
		fmt.Fprint(h.digest, start)
	}
	for i := len(h.lines); i < len(asked.lines); i++ {
		h.digest.Write([]byte(",")[:min(i, 1)])
		h.digest.Write(asked.lines[i].encoded())
	}
	h.lines = asked.lines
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

func content(m evidence.Message, outputs map[evidence.Part]string) string {
	if len(m.Parts) == 0 {
		return m.Content
	}
	shown := ""
	for _, part := range shownParts(evidence.Job{Messages: []evidence.Message{m}}) {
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
			"<<<BEGIN " + part.Label + " " + mark + ">>>\n" + outputs[part] + "\n<<<END " + part.Label + " " + mark + ">>>"
	}
	return text
}
