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

// A request is what the request hash covers. The auditor has a form of its own, and takes messages
// whole: if the harness left something out of its hash, the two would differ.
type request struct {
	Role        string                `json:"role"`
	Model       string                `json:"model"`
	Messages    []sentMessage         `json:"messages"`
	Temperature *evidence.Temperature `json:"temperature"`
	MaxTokens   int                   `json:"max_tokens"`
	ExtraBody   jsontext.Value        `json:"extra_body,omitzero"`
}

type sentMessage struct {
	evidence.Message
	// Content has the parts filled in, and is written even if empty.
	Content string `json:"content"`
}

// requestHash rebuilds a request from the plan and the recorded outputs. If the request cannot be
// encoded it returns the reason, which matches no recorded hash.
func requestHash(setup evidence.Setup, job evidence.Job, outputs map[string]string) string {
	r := request{Role: job.Role, Model: setup.Targets[job.Role].Model}
	deviated := evidence.Params{Temperature: setup.Deviations.Temperature, MaxTokens: setup.Deviations.MaxTokens}
	for _, override := range []evidence.Params{setup.Design.Protocol.Params, deviated, job.Params} {
		r.Temperature, r.MaxTokens = cmp.Or(override.Temperature, r.Temperature), cmp.Or(override.MaxTokens, r.MaxTokens)
		if override.ExtraBody != nil {
			r.ExtraBody = jsontext.Value(override.ExtraBody)
		}
	}
	for _, m := range job.Messages {
		sent := sentMessage{m, content(m, outputs)}
		sent.Parts = nil
		r.Messages = append(r.Messages, sent)
	}
	data, err := json.Marshal(&r)
	form := jsontext.Value(data)
	if err = cmp.Or(err, form.Canonicalize(jsontext.CanonicalizeRawInts(false))); err != nil {
		return err.Error()
	}
	sum := sha256.Sum256(form)
	return hex.EncodeToString(sum[:])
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
