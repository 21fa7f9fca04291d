package results

import (
	"fmt"
	"strconv"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

// A call's arguments stay text until they are compared, which those of most reads never are.
type call struct {
	Write    // Step is 0 for the user's.
	from, to int
}

type message struct {
	role         string
	chars        int
	promptTokens int
	failed       bool
	parts        []message // tool_messages
}

// messages reads a dialogue and returns the role that spoke last.
func (p *parser) messages(d *Dialogue) (lastRole string) {
	d.Messages, d.Chars, d.PromptTokens, p.calls = 0, 0, nil, p.calls[:0]
	unanswered := 0 // Results pair with calls by position: ids can be empty or reused.
	answer := func(result message) {
		if unanswered < len(p.calls) {
			p.calls[unanswered].Failed = result.failed
			unanswered++
		}
	}
	for range p.List() {
		first := len(p.calls)
		m := p.message()
		d.Messages++
		d.Chars += m.chars
		if len(p.calls) > first {
			unanswered = first
		}
		switch lastRole = m.role; {
		case m.role == "assistant":
			d.PromptTokens = append(d.PromptTokens, int32(m.promptTokens))
			for i := first; i < len(p.calls); i++ {
				p.calls[i].Step = len(d.PromptTokens)
			}
		case len(m.parts) > 0:
			for _, part := range m.parts {
				d.Chars += part.chars
				answer(part)
			}
		case m.role == "tool":
			answer(m)
		case m.role != "user" && m.role != "system" && m.role != "developer":
			p.Fail(fmt.Errorf("the message that ends here has the role %.40q, want assistant, user, tool or system", m.role))
		}
	}
	return lastRole
}

func (p *parser) message() (m message) {
	m.promptTokens = Unknown
	for field := range p.Object() {
		switch string(field) {
		case "role":
			m.role = p.name()
		case "content":
			m.failed = p.StartsWith("Error") || m.failed
			m.chars = p.content()
		case "error":
			m.failed = p.Peek() == 't' || m.failed
			p.Skip()
		case "usage":
			m.promptTokens = p.promptTokens()
		case "tool_calls":
			for range p.List() {
				var c call
				if p.call(&c); c.Name == "" {
					c.Name = "(no name)"
				}
				p.calls = append(p.calls, c)
			}
		case "tool_messages":
			for range p.List() {
				m.parts = append(m.parts, p.message())
			}
		default:
			p.Skip()
		}
	}
	return m
}

// content counts a string, or the text in an OpenAI message's list of parts.
func (p *parser) content() (chars int) {
	if p.Peek() != '[' {
		return p.Length()
	}
	for range p.List() {
		p.Field("text", func() { chars += p.Length() })
	}
	return chars
}

func (p *parser) promptTokens() int {
	tokens := Unknown
	for field := range p.Object() {
		preferred := string(field) == "prompt_tokens"
		if !preferred && string(field) != "input_tokens" {
			p.Skip()
		} else if n, ok := p.Count(); ok && (preferred || tokens == Unknown) {
			tokens = n
		}
	}
	return tokens
}

func (p *parser) call(c *call) {
	for field := range p.Object() {
		switch string(field) {
		case "name":
			c.Name = p.name()
		case "arguments":
			c.from = len(p.arguments)
			p.arguments = append(p.arguments, p.Raw()...)
			c.to = len(p.arguments)
		case "function": // OpenAI's shape
			p.call(c)
		default:
			p.Skip()
		}
	}
}

func (p *parser) decode(c *call) match.Call {
	if c.Arguments != nil || c.from == c.to {
		return c.Call
	}
	text := p.arguments[c.from:c.to]
	if text[0] == '"' {
		text = scan.Of(text).Text()
	}
	s := p.inner.Reset(text)
	c.Arguments = s.Members()
	if s.End(); s.Err() != nil {
		// The model wrote this, so the file is sound and the call is wrong.
		c.Arguments = []scan.Member{{Name: "(not a JSON object)", Value: strconv.Quote(string(text))}}
	}
	return c.Call
}

func (p *parser) assistantWrites() (writes []Write) {
	for i := range p.calls {
		if c := &p.calls[i]; c.Step > 0 && p.writes[c.Name] {
			p.decode(c)
			writes = append(writes, c.Write)
		}
	}
	return writes
}
