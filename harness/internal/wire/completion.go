package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

// completion is a 2xx reply of any API, not yet cleaned.
type completion struct {
	// whole is the reply as an outside program gets it.
	whole   node
	model   string
	backend string
	usage   evidence.Usage
	text    string
	hasText bool
	reason  string
	// nativeReason is the provider's, where a gateway gives its own.
	nativeReason string
	reasoned     bool
	refused      bool
	calls        []evidence.ToolCall
	carry        layout
	// carryOnlyWithTools marks a turn with no call. DeepSeek wants its reasoning too, while tools are offered.
	carryOnlyWithTools bool
}

// readReply reads what it can even with an error, since the tokens were still spent.
func (a *API) readReply(c *completion, reply node) error {
	usage, err := a.usage.read(reply.get("usage"))
	if err := cmp.Or(reply.expect('"', "model"), reply.expect('{', "usage"), err); err != nil {
		return err
	}
	usage.Billed, usage.Surcharge = billed(reply), surcharge(reply)
	a.usage.addCompactions(&usage, reply.get("usage"))
	c.whole, c.model, c.backend, c.usage = reply, reply.text("model"), reply.text("provider"), usage
	return a.codec.readReply(c, reply)
}

// addContent reads a message's content: a string, or a list in which only top-level text blocks are the answer.
func (c *completion) addContent(message node) error {
	content := message.get("content")
	if content.kind == '"' {
		c.text, c.hasText = c.text+content.String(), true
		return nil
	}
	if err := message.expect('[', "content"); err != nil {
		return err
	}
	var text strings.Builder
	for _, block := range content.items() {
		kind := block.text("type")
		switch {
		case block.expect('"', "type") != nil:
			return wrongType("content")
		case block.get("thought").isFilled(), strings.Contains(kind, "think"), strings.Contains(kind, "reasoning"):
			c.reasoned = true
		case kind == "":
			return errors.New("a block of the reply's content has no type")
		case kind == "refusal":
			c.refused = true
		case kind != "text" && kind != "output_text":
		case block.expect('"', "text") != nil:
			return wrongType("text block")
		case block.get("text").isSet():
			text.WriteString(block.text("text"))
			c.hasText = true
		}
	}
	c.text += text.String()
	return nil
}

func (c *completion) addCall(id, name string, arguments node) {
	c.calls = append(c.calls, evidence.ToolCall{ID: id, Name: name, Arguments: argumentText(arguments)})
}

// argumentText returns the text that a model wrote, whether the server sent it as a string or parsed it.
func argumentText(arguments node) string {
	if !arguments.isSet() || arguments.kind == '"' {
		return arguments.String()
	}
	return strings.ToValidUTF8(string(arguments.asWritten()), "\uFFFD")
}

// fill gives a reply the text and the calls, without keys and reasoning. Its Finish is already set.
func (c completion) fill(reply *evidence.Reply, keys secret.Keys) {
	clean := func(text string) string {
		text, dropped := reasoning.Drop(text)
		reply.Reasoning = reply.Reasoning || dropped
		return keys.Redact(text)
	}
	reply.Text = clean(c.text)
	var calls []evidence.ToolCall
	for i, call := range c.calls {
		cut := reply.Finish == evidence.FinishLength && i == len(c.calls)-1
		if !cut {
			call.Arguments = orEmptyObject(call.Arguments)
		}
		call.ID = keys.Redact(call.ID)
		call.Name, call.Arguments = clean(call.Name), clean(call.Arguments)
		calls = append(calls, call)
	}
	if calls != nil {
		reply.Tools = &evidence.ToolUse{Calls: calls}
	}
}

// orEmptyObject says what blank arguments mean.
func orEmptyObject(arguments string) string {
	if strings.TrimSpace(arguments) == "" {
		return "{}"
	}
	return arguments
}

// message is the view of a turn that a program sends back. It is made as a reply is, so that it matches the record.
func (c completion) message() evidence.Message {
	var reply evidence.Reply
	c.fill(&reply, secret.Keys{})
	return reply.Message()
}

const (
	contextFull  = "model_context_window_exceeded"
	schemaFailed = "schema_enforcement_failed"
)

// finishes lists the reasons for which a model, and not its server, ends a turn.
var finishes = map[evidence.Finish][]string{
	evidence.FinishStop: {
		"stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed", "finished", "normal",
		schemaFailed,
	},
	evidence.FinishLength: {"length", "max_tokens", "max_output_tokens", "model_length", contextFull},
	evidence.FinishFiltered: {
		"content_filter", "content_filtered", "refusal", "safety", "recitation", "prohibited_content", "blocklist",
		"spii", "sensitive", "guardrail_intervened",
	},
	evidence.FinishToolCall: {"tool_calls", "tool_call", "function_call", "tool_use"},
}

func finishOf(reason string) (_ evidence.Finish, known bool) {
	name, _, _ := strings.Cut(strings.ToLower(reason), ":") // Gemini sends "content_filter: OTHER"
	for finish, reasons := range finishes {
		if slices.Contains(reasons, name) {
			return finish, true
		}
	}
	return "", reason == ""
}

// overflowed reports whether the turn ended because the context was full, and not at the output limit.
func (c completion) overflowed() bool {
	return slices.ContainsFunc([]string{contextFull, "model_length"}, func(reason string) bool {
		return strings.EqualFold(reason, c.reason) || strings.EqualFold(reason, c.nativeReason)
	})
}

// finish fails on a reason that is not listed: half an answer must not be scored as the model's.
func (c completion) finish(keys secret.Keys) (evidence.Finish, error) {
	finish, known := finishOf(c.reason)
	switch {
	case !known:
		reason := excerpt(c.reason, maxCode, keys)
		return "", fmt.Errorf("the model did not finish its turn: the reason given is %q", reason)
	case c.refused:
		return evidence.FinishFiltered, nil
	case len(c.calls) > 0 && (finish == "" || finish == evidence.FinishStop):
		return evidence.FinishToolCall, nil
	case finish == "" && !c.hasText:
		return "", errors.New("the reply has neither text nor a finish reason")
	}
	return finish, nil
}
