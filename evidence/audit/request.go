package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// needsOf lists the jobs whose outputs a job reads, in the order shown.
func needsOf(job evidence.Job) []string {
	var names []string
	for _, m := range job.Messages {
		for _, part := range m.Parts {
			if part.Output != "" {
				names = append(names, part.Output)
			}
		}
	}
	return names
}

// A request is what the request hash covers, with its members in RFC 8785's order. The auditor has a
// form of its own, so that what the harness leaves out of its hash does not go unseen.
type request struct {
	ExtraBody   jsontext.Value        `json:"extra_body,omitzero"`
	MaxTokens   int                   `json:"max_tokens"`
	Messages    []sentMessage         `json:"messages"`
	Model       string                `json:"model"`
	Role        string                `json:"role"`
	Temperature *evidence.Temperature `json:"temperature"`
}

type sentMessage struct {
	Content string `json:"content"`
	Role    string `json:"role"`
}

// This stops compiling when a message gains a member, which sentMessage must then cover too.
var _ = struct {
	Role, Content string
	Parts         []evidence.Part
	ToolCalls     []evidence.ToolCall
	Carry         *evidence.Carry
	ToolCallID    string
	IsError       bool
}(evidence.Message{})

// requestHash rebuilds a request from the plan and the recorded outputs. If the request cannot be
// encoded it returns the reason, which matches no recorded hash.
func requestHash(setup evidence.Setup, job evidence.Job, outputs map[string]string) string {
	r := request{Role: job.Role, Model: setup.Targets[job.Role].Model}
	deviated := evidence.Params{Temperature: setup.Deviations.Temperature, MaxTokens: setup.Deviations.MaxTokens}
	for _, override := range []evidence.Params{setup.Design.Protocol.Params, deviated, job.Params} {
		r.Temperature, r.MaxTokens = cmp.Or(override.Temperature, r.Temperature), cmp.Or(override.MaxTokens, r.MaxTokens)
		if override.ExtraBody != nil {
			r.ExtraBody = jsontext.Value(override.ExtraBody).Clone()
		}
	}
	for _, m := range job.Messages {
		r.Messages = append(r.Messages, sentMessage{content(m, outputs), m.Role})
	}
	if r.ExtraBody != nil {
		if err := r.ExtraBody.Canonicalize(); err != nil {
			return err.Error()
		}
	}
	digest := sha256.New()
	if err := json.MarshalWrite(digest, &r); err != nil {
		return err.Error()
	}
	return hex.EncodeToString(digest.Sum(nil))
}

func content(m evidence.Message, outputs map[string]string) string {
	if len(m.Parts) == 0 {
		return m.Content
	}
	shown := ""
	for _, name := range needsOf(evidence.Job{Messages: []evidence.Message{m}}) {
		shown += strconv.Itoa(len(outputs[name])) + ":" + outputs[name]
	}
	sum := sha256.Sum256([]byte(shown))
	mark, text := hex.EncodeToString(sum[:])[:24], m.Content
	for _, part := range m.Parts {
		if part.Output == "" {
			text += part.Text
			continue
		}
		text += "Output " + part.Label + " is everything between the two lines marked " + mark + ".\n" +
			"<<<BEGIN " + part.Label + " " + mark + ">>>\n" + outputs[part.Output] + "\n<<<END " + part.Label + " " + mark + ">>>"
	}
	return text
}
