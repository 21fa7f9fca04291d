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
// them. If so, those are not read again. The receiver may be nil.
func (c *Call) Next(api evidence.API, header http.Header, body []byte) (*Call, error) {
	// After the model's turn, further items could belong to it.
	if c == nil || c.api != api || c.list.from == c.list.to || c.Unrecordable != nil || c.Request.Messages[len(c.Request.Messages)-1].Role == "assistant" {
		return ReadCall(api, header, body)
	}
	rest, repeats := bytes.CutPrefix(body, c.body[:c.list.to])
	if !repeats || !bytes.HasPrefix(rest, []byte(",")) {
		return ReadCall(api, header, body)
	}
	next, err := ReadCall(api, header, slices.Concat(body[:c.list.from], rest[1:]))
	if err != nil || next.list.from == next.list.to {
		return ReadCall(api, header, body)
	}
	known := c.Request.Messages[c.unlisted:]
	next.Request.Messages = slices.Insert(next.Request.Messages, next.unlisted, known...)
	next.body, next.Repeated = body, next.unlisted+len(known)
	next.list.to += len(body) - len(rest) + 1 - c.list.from
	return next, nil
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
