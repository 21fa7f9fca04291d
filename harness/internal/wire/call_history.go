package wire

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// A span is where a body's list of messages is, without its brackets.
type span struct{ from, to int }

// Next is [ReadCall] for a call that probably repeats this one's messages, byte for byte, and adds to
// them. If so, those are not read again. The next call does not refer to body, and may take over this
// one's messages. The receiver may be nil.
func (c *Call) Next(api evidence.API, header http.Header, body []byte) (*Call, error) {
	if next := c.continued(api, header, body); next != nil {
		return next, nil
	}
	next, err := ReadCall(api, header, bytes.Clone(body))
	if err == nil {
		next.body = slices.Clip(next.body[:next.list.to]) // a system prompt may refer to the rest
	}
	return next, err
}

// continued is nil unless the body only adds to this call's messages.
func (c *Call) continued(api evidence.API, header http.Header, body []byte) *Call {
	// After the model's turn, further items could belong to it.
	if c == nil || c.api != api || c.list.from == c.list.to || c.Unrecordable != nil || c.Request.Messages[len(c.Request.Messages)-1].Role == "assistant" {
		return nil
	}
	rest, repeats := bytes.CutPrefix(body, c.body[:c.list.to])
	if !repeats || !bytes.HasPrefix(rest, []byte(",")) {
		return nil
	}
	next, err := ReadCall(api, header, slices.Concat(body[:c.list.from], rest[1:]))
	if err != nil || next.list.from == next.list.to {
		return nil
	}
	unlisted, added := next.Request.Messages[:next.unlisted], next.Request.Messages[next.unlisted:]
	known := slices.Replace(c.Request.Messages, 0, c.unlisted, unlisted...)
	next.Request.Messages, next.Repeated = append(known, added...), len(known)
	next.list.to += c.list.to + len(",") - c.list.from
	next.body = append(c.body[:c.list.to], body[c.list.to:next.list.to]...)
	return next
}

// listed returns the elements of the body's list of messages, and notes where it is.
func (c *Call) listed(all object, name string) []jsontext.Value {
	c.unlisted = len(c.Request.Messages)
	value := all.get(name)
	elements := listOf(value)
	if len(elements) > 0 {
		from := cap(c.body) - cap(value) // value is a part of body
		c.list = span{from + 1, from + len(value) - 1}
	}
	return elements
}
