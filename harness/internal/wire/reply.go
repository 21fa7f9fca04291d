package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

// The most characters of a server's text that are kept.
const (
	maxMessage = 240
	maxCode    = 64
	maxModel   = 240
)

// Reasons that callers add a remedy to.
var (
	ErrWebPage  = errors.New("the reply is a web page, not JSON")
	ErrOtherAPI = errors.New("the reply is in another API's format")
)

// A Response is what arrived over HTTP.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Cut is set when Body is only the start of an error's body.
	Cut bool
	// Stream is what ReadStream made of Body, if a stream was asked for.
	Stream *Stream
	// OfferedTools says that the request had tools.
	OfferedTools bool
	// Native says that the request was an outside program's, which gets the reply as it came.
	Native bool
}

// Read classifies a response. Nothing in the result holds a key, and only its Carry holds reasoning.
func Read(api evidence.API, response Response, keys secret.Keys) evidence.Reply {
	reply := Receipt(response)
	body := bytes.TrimSpace(bytes.TrimPrefix(response.Body, []byte("\uFEFF")))
	if response.Status/100 != 2 {
		reply.Class = evidence.ClassHTTPError
		f := findFault(body)
		if f.message == "" && !response.Cut { // the cut may have split a key
			f.message = pageSummary(body)
		}
		f.record(&reply, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status))), keys)
		return settle(reply, f, response.Header)
	}

	var c completion
	var err error
	// A server may answer at once, as with an error, although it was asked for a stream.
	s := response.Stream
	streamed := s != nil && (len(s.events) > 0 || isEventStream(body))
	if streamed {
		c, err = s.completion()
		body = s.last
	} else {
		c, err = codecs[api].readReply(body)
	}
	text, dropped := reasoning.Drop(c.text)
	reply.ServedModel, reply.Text = servedName(c.model, keys), keys.Redact(text)
	reply.Usage, reply.Reasoning = consistent(c.usage), c.reasoning || dropped
	if err == nil {
		reply.Finish, err = c.finish(keys)
	}
	if err == nil {
		reply.Class, reply.Overflow = evidence.ClassResponse, c.overflowed()
		reply.Tools, dropped = c.toolUse(reply.Finish, keys)
		reply.Reasoning = reply.Reasoning || dropped
		if response.OfferedTools || !c.carryOnlyWithTools {
			reply.Carry = c.carry.seal(api, keys)
		}
		if response.Native {
			if streamed {
				body = s.joiner.native(s.events).value()
			}
			reply.Native = nativeReply(api, body, keys)
		}
		return reply
	}

	reply.Class, reply.Error = evidence.ClassProtocolError, err.Error()
	f := findFault(body)
	if f.found() {
		reply.InnerStatus = f.status
		f.record(&reply, fmt.Sprintf("error inside HTTP %d", response.Status), keys)
	}
	if _, usual := finishOf(c.reason); !usual {
		f.names = append(f.names, c.reason, c.nativeReason)
	}
	return settle(reply, f, response.Header)
}

// settle reads a failure by its cause. A filter or the model's own failure is an outcome of the
// prompt, so it becomes a response and stays in the denominator.
func settle(reply evidence.Reply, f fault, header http.Header) evidence.Reply {
	c := f.cause(reply.Status)
	if c.finish != "" {
		if reply.Class == evidence.ClassHTTPError {
			reply.Status = 0 // a response has no other status than 2xx, and Error keeps this one
		}
		reply.Class, reply.Finish, reply.InnerStatus = evidence.ClassResponse, c.finish, 0
		return reply
	}
	if c.stopsAs != 0 && c.stopsAs != reply.Status {
		reply.InnerStatus = c.stopsAs
	}
	reply.Text, reply.RetryAfterMS, reply.Overflow = "", f.retryAfterMS, c.overflow
	return WithWait(reply, header)
}

// servedName is a model's name as the words in it. A resumed run compares it with the stored one,
// so this spelling cannot change.
func servedName(model string, keys secret.Keys) string {
	words := strings.FieldsFunc(keys.Redact(model), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return secret.Head(strings.Join(words, " "), maxModel)
}

// Receipt returns a reply that has only the status, and the hash and length of the body.
func Receipt(response Response) evidence.Reply {
	sum := sha256.Sum256(response.Body)
	return evidence.Reply{Status: response.Status, BodySHA256: hex.EncodeToString(sum[:]), BodyBytes: int64(len(response.Body))}
}

// Invalid UTF-8 and lone surrogates become U+FFFD, which the output checks then see.
var lenientText = jsontext.AllowInvalidUTF8(true)

// decode reads exactly one JSON object. The decoder's own errors quote the body, so none is passed on.
func decode(body []byte, into any) error {
	switch {
	case len(body) == 0:
		return errors.New("the reply is empty")
	case body[0] == '<' && !reasoning.Leads(string(body[:min(len(body), 64)])):
		return ErrWebPage
	case isEventStream(body):
		return errors.New("the reply is an event stream, although the request says stream: false")
	case body[0] != '{':
		return errors.New("the reply is not a JSON object")
	}
	err := json.Unmarshal(body, into, lenientText)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return wrongType(string(wrong.JSONPointer)) // it names only fields that we declared
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return errors.New("the reply's JSON has a field twice")
	}
	return errors.New("the reply is not exactly one JSON value: it is cut short, malformed or followed by more")
}

func wrongType(field string) error { return fmt.Errorf("the reply's %s has the wrong type", field) }

func isEventStream(body []byte) bool {
	return bytes.HasPrefix(body, []byte("data:")) || bytes.HasPrefix(body, []byte("event:")) || bytes.HasPrefix(body, []byte(":"))
}

// filled reports whether a value says anything. Gateways send null, "", [] or {} for "none".
func filled(value jsontext.Value) bool {
	switch value.Kind() {
	case '"':
		return len(value) > 2
	case '[', '{':
		return len(bytes.TrimSpace(value[1:len(value)-1])) > 0
	case '0':
		return string(value) != "0"
	}
	return value.Kind() == 't'
}
