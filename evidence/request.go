package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	stdjson "encoding/json"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Request is what a transport is asked to send.
type Request struct {
	Role  string
	Model string
	// Messages have Content only: outputs of earlier jobs are already filled in.
	Messages []Message
	// Params has Temperature and MaxTokens set.
	Params
	// Tools are those that the model may call.
	Tools []Tool
	// Schema, if set, is the JSON Schema that the provider is asked to hold the reply to.
	Schema stdjson.RawMessage
	// ConnectTimeout is not part of the hash. The whole request's limit is the context's deadline.
	ConnectTimeout Duration
}

// Request builds the request of a job. outputs holds, by job name, the text of the earlier jobs
// that its messages refer to.
func (s Setup) Request(job Job, outputs map[string]string) Request {
	p := s.Protocol()
	request := Request{
		Role:     job.Role,
		Model:    s.Targets[job.Role].Model,
		Messages: make([]Message, len(job.Messages)),
		Params: Params{
			Temperature: cmp.Or(job.Params.Temperature, p.Temperature, new(Temperature)),
			MaxTokens:   cmp.Or(job.Params.MaxTokens, p.MaxTokens),
			ExtraBody:   p.ExtraBody,
		},
		ConnectTimeout: p.ConnectTimeout,
	}
	if job.Params.ExtraBody != nil {
		request.ExtraBody = job.Params.ExtraBody
	}
	for i, m := range job.Messages {
		request.Messages[i] = Message{Role: m.Role, Content: m.Content + fill(m.Parts, outputs)}
	}
	return request
}

// fill joins parts, fencing each output with a mark that is a hash of all the outputs shown. To
// close its fence or pose as another, an output would have to contain its own hash.
func fill(parts []Part, outputs map[string]string) string {
	if len(parts) == 0 {
		return ""
	}
	digest := sha256.New()
	for _, part := range parts {
		if part.Output != "" {
			fmt.Fprintf(digest, "%d:%s", len(outputs[part.Output]), outputs[part.Output])
		}
	}
	mark := hex.EncodeToString(digest.Sum(nil)[:12])

	var text strings.Builder
	for _, part := range parts {
		if part.Output == "" {
			text.WriteString(part.Text)
			continue
		}
		fmt.Fprintf(&text, "Output %[1]s is everything between the two lines marked %[2]s.\n<<<BEGIN %[1]s %[2]s>>>\n%[3]s\n<<<END %[1]s %[2]s>>>",
			part.Label, mark, outputs[part.Output])
	}
	return text.String()
}

// Hash identifies the request: the SHA-256 of its RFC 8785 form. It fails on text that is not
// UTF-8 and on an ExtraBody that is not JSON.
func (r Request) Hash() (string, error) {
	// The fields are in sorted order, which spares parsing the prompts again to canonicalize them.
	type message struct {
		Content string `json:"content"`
		Role    string `json:"role"`
	}
	form := struct {
		ExtraBody   jsontext.Value `json:"extra_body,omitzero"`
		MaxTokens   int            `json:"max_tokens"`
		Messages    []message      `json:"messages"`
		Model       string         `json:"model"`
		Role        string         `json:"role"`
		Temperature *Temperature   `json:"temperature"`
	}{nil, r.MaxTokens, make([]message, len(r.Messages)), r.Model, r.Role, r.Temperature}
	for i, m := range r.Messages {
		form.Messages[i] = message{m.Content, m.Role}
	}
	if r.ExtraBody != nil {
		form.ExtraBody = jsontext.Value(r.ExtraBody).Clone()
		if err := form.ExtraBody.Canonicalize(); err != nil {
			return "", fmt.Errorf("extra_body: %w", err)
		}
	}
	digest := sha256.New()
	if err := json.MarshalWrite(digest, &form); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}
