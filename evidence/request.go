package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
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
	Schema json.RawMessage
	Native *Native
	// Target is set by a call that chooses its own API and model: any under APIClient, and otherwise one of
	// APIEmbeddings, which goes to its role's address. Only its model is part of the hash.
	Target *Target
	// Named is the model that Go code asked for. A role of the job that has that model gets the call. Otherwise the
	// job's own does, and the name is part of the hash.
	Named string
	// Rest stands, in the hash, for what else the model is shown of a program's call, such as the reasoning that it
	// sends back. It holds only names and digests.
	Rest string
	// ConnectTimeout is not part of the hash. The whole request's limit is the context's deadline.
	ConnectTimeout Duration
	// The rest are no part of it either. Repeated is for the provider's prompt cache.
	Repeated Prefix
	// SchemaOptional is set for a judge, whose instructions give the form too. A transport may then leave Schema out.
	SchemaOptional bool
	// Previous is the latest reply to this request that was marked Again, if any.
	Previous *Reply
	// Rewritten counts the leading messages that were written under a history which a context policy has since changed.
	Rewritten int
}

// A Prefix is the start of a request that later ones are expected to repeat, and so is worth writing to a provider's
// prompt cache. It has the tools, so many whole messages, and so many bytes of the next one's content. The zero value
// says that nothing will be read again.
type Prefix struct {
	Messages, Bytes int
	// Whole is set in a dialogue, whose next request has all of this one. The other two may be set as well, for
	// the part that is in the cache already, or that other jobs share.
	Whole bool
}

// Request builds the request of a job, or of an episode's first step. outputs are those of [BlockRun.Outputs].
func (s Setup) Request(job Job, outputs map[string]string) Request {
	p := s.Protocol()
	ofRole := Params{Temperature: new(Temperature), MaxTokens: s.OutputLimits[job.Role]}
	request := Request{
		Role:           job.Role,
		Model:          s.Targets[job.Role].Model,
		Messages:       make([]Message, len(job.Messages)),
		Params:         job.Params.Over(p.Params).Over(ofRole),
		Schema:         job.Schema,
		SchemaOptional: job.Schema != nil && (job.Judges != "" || job.JudgesPair()),
		ConnectTimeout: p.ConnectTimeout,
	}
	if request.MaxTokens == Auto {
		request.MaxTokens = ofRole.MaxTokens
	}
	if job.Episode != nil {
		request.Tools = job.Episode.Tools
	}
	for i, m := range job.Messages {
		content := m.Content + fill(m.Parts, outputs)
		request.Messages[i] = Message{Role: m.Role, Content: content, Attachments: m.Attachments}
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
			fmt.Fprintf(digest, "%d:%s", len(outputs[part.Key()]), outputs[part.Key()])
		}
	}
	mark := hex.EncodeToString(digest.Sum(nil)[:12])

	var text strings.Builder
	for _, part := range parts {
		if part.Output == "" {
			text.WriteString(part.Text)
			continue
		}
		fmt.Fprintf(&text, "Output %s is everything between the two lines marked %s.\n", part.Label, mark)
		fmt.Fprintf(&text, "<<<BEGIN %[1]s %[2]s>>>\n%[3]s\n<<<END %[1]s %[2]s>>>",
			part.Label, mark, outputs[part.Key()])
	}
	return text.String()
}
