package wire

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// A span is where a body's list of messages is, without its brackets, and its member's name.
type span struct {
	name     string
	from, to int
}

// Next is [ReadCall] for a call that probably repeats this one, byte for byte, with more
// messages. If so, only those are read. The next call does not refer to body, and may take over this
// one's messages. The receiver may be nil.
func (c *Call) Next(api evidence.API, header http.Header, body []byte) (*Call, error) {
	if next := c.continued(api, header, body); next != nil {
		return next, nil
	}
	next, err := ReadCall(api, header, bytes.Clone(body))
	if err == nil {
		next.body, next.tail = slices.Clip(next.body[:next.list.to]), next.body[next.list.to:]
	}
	return next, err
}

// continued is nil unless the body only adds to this call's messages.
func (c *Call) continued(api evidence.API, header http.Header, body []byte) *Call {
	// After the model's turn, further items could belong to it.
	if c == nil || c.api != api || c.list.from == c.list.to || c.Unrecordable != nil || c.Request.Messages[len(c.Request.Messages)-1].Role == "assistant" {
		return nil
	}
	added, begins := bytes.CutPrefix(body, c.body)
	added, ends := bytes.CutSuffix(added, c.tail)
	if !begins || !ends || !bytes.HasPrefix(added, []byte(",")) {
		return nil
	}
	more := &Call{api: api, body: list(added[1:])}
	if !jsontext.Value(more.body).IsValid(lenientText) {
		return nil
	}
	if codecs[api].readMessages(more, object{{c.list.name, more.body}}); more.list.from == more.list.to {
		return nil
	}
	next := *c
	next.Request.Messages, next.Repeated = append(c.Request.Messages, more.Request.Messages...), len(c.Request.Messages)
	next.body, next.list.to, next.Unrecordable = append(roomFor(c.body, len(added)), added...), c.list.to+len(added), more.Unrecordable
	next.passOn(header)
	return &next
}

// listed returns the elements of the body's list of messages, and notes where it is.
func (c *Call) listed(all object, name string) []jsontext.Value {
	value := all.get(name)
	elements := listOf(value)
	if len(elements) > 0 {
		from := cap(c.body) - cap(value) // value is a part of body
		c.list = span{name, from + 1, from + len(value) - 1}
	}
	return elements
}
