package wire

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tmaxmax/go-sse"

	"github.com/labspec/labspec/evidence"
)

var errNoEnd = errors.New("the reply's stream stops before its end")

// A joiner adds up a stream's events to the reply that its API would have sent at once.
type joiner interface {
	// add takes an event's data, and reports whether it is the last.
	add(data []byte) (last bool, err error)
	// joined returns what has arrived, and whether that is all.
	joined() (reply wholeReply, whole bool)
	// native returns a whole reply, after joined, with the members that labspec does not read.
	native(events [][]byte) object
}

// A Stream is a reply that came as server-sent events.
type Stream struct {
	// Ended is set once an event has settled the reply, for good or ill.
	Ended bool

	events [][]byte
	joiner joiner
	err    error
	// last is the event that ended the stream, which may describe an error.
	last []byte
}

// ReadStream reads events up to the last one, or as far as it can. The caller limits body's size
// and time, and knows why it could not be read.
func ReadStream(api evidence.API, body io.Reader, maxEvent int) *Stream {
	s := &Stream{joiner: codecs[api].newJoiner()}
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		data := bytes.TrimSpace([]byte(event.Data))
		if err != nil || len(data) == 0 || event.Type == "ping" {
			continue
		}
		s.events = append(s.events, data)
		last, err := s.joiner.add(data)
		if event.Type == "error" {
			err = errReported
		}
		if last || err != nil {
			s.Ended, s.err, s.last = true, err, data
			break
		}
	}
	return s
}

// completion keeps the model and the usage of a stream that failed, but nothing of its half answer.
func (s *Stream) completion() (completion, error) {
	reply, whole := s.joiner.joined()
	c, err := reply.completion()
	switch {
	case s.err != nil:
		return completion{model: c.model, usage: c.usage}, s.err
	case !whole:
		return completion{model: c.model, usage: c.usage}, errNoEnd
	}
	return c, err
}

// fragments joins JSON strings without decoding them, since a character may be split between two.
type fragments []byte

func (f *fragments) add(value jsontext.Value) {
	if value.Kind() != '"' {
		return
	}
	if len(*f) == 0 {
		*f = append(*f, value...)
		return
	}
	*f = append((*f)[:len(*f)-1], value[1:]...)
}

// value is the joined string, or nil if there was none.
func (f fragments) value() jsontext.Value { return jsontext.Value(f) }

func quote(text string) jsontext.Value {
	value, _ := jsontext.AppendQuote(nil, text) // it reports invalid UTF-8, and writes U+FFFD for it
	return value
}
