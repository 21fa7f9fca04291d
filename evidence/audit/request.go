package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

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

// requestHash rebuilds a request from the plan and the recorded outputs. If the request cannot be
// encoded it returns the reason, which matches no recorded hash.
func requestHash(setup evidence.Setup, job evidence.Job, outputs map[string]string) string {
	request := evidence.Request{Role: job.Role, Model: setup.Targets[job.Role].Model, Params: setup.Design.Protocol.Params}
	deviated := evidence.Params{Temperature: setup.Deviations.Temperature, MaxTokens: setup.Deviations.MaxTokens}
	for _, override := range []evidence.Params{deviated, job.Params} {
		if override.Temperature != nil {
			request.Temperature = override.Temperature
		}
		if override.MaxTokens != 0 {
			request.MaxTokens = override.MaxTokens
		}
		if override.ExtraBody != nil {
			request.ExtraBody = override.ExtraBody
		}
	}
	for _, m := range job.Messages {
		request.Messages = append(request.Messages, evidence.Message{Role: m.Role, Content: content(m, outputs)})
	}
	hash, err := request.Hash()
	if err != nil {
		return err.Error()
	}
	return hash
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
