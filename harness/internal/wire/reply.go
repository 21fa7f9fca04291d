package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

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

var errReported = errors.New("the reply reports an error")

// A Response is what arrived over HTTP.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Cut is set when Body is only the start of an error's body.
	Cut bool
	// Stream is what ReadStream made of Body, if a stream was asked for.
	Stream *Stream
	// Request is what it answers. If that is an outside program's, the program gets the reply as it came.
	Request evidence.Request
}

// Read classifies a response. Nothing in the result holds a key, and only its Carry and Native hold reasoning.
func (a *API) Read(response Response, keys secret.Keys) evidence.Reply {
	body := bytes.TrimSpace(bytes.TrimPrefix(response.Body, []byte("\uFEFF")))
	if response.Status/100 != 2 {
		return readHTTPError(response, body, keys)
	}
	if a == Embeddings {
		return readVectors(response, body, keys)
	}

	var c completion
	var err error
	// A server may answer at once, as with an error, although it was asked for a stream.
	if s := response.Stream; s != nil && (s.last != nil || isEventStream(body)) {
		c, body, err = s.completion, s.last, s.err
	} else {
		whole, problem := a.decode(body)
		err = cmp.Or(problem, a.readReply(&c, whole))
	}
	if earlier := pausedParts(response.Request.Previous); earlier != nil && err == nil {
		err = a.joinPaused(&c, earlier)
	}
	reply := Receipt(response)
	reply.ServedModel, reply.Backend = servedName(c.model, keys), servedName(c.backend, keys)
	reply.Usage, reply.Reasoning = consistent(c.usage), c.reasoned
	if err == nil && c.reason == pausedTurn && a.Name == evidence.APIAnthropic {
		reply.Class, reply.Error = evidence.ClassProtocolError, `the server paused the model's turn ("pause_turn")`
		reply.Again, reply.Carry = true, pausedLayout(c.whole).stored(a.Name, keys)
		return reply
	}
	if err == nil {
		reply.Finish, err = c.finish(keys)
	}
	if err != nil {
		c.calls = nil
		c.fill(&reply, keys) // the failure may yet be an outcome, which keeps its text
		reply.Class, reply.Error = evidence.ClassProtocolError, err.Error()
		f := innerFault(&reply, c, body, keys)
		return settle(reply, f, response.Header)
	}

	if c.reason == schemaFailed { // the provider says to use none of it
		c.text, c.calls, c.carry = "", nil, nil
		reply.Error, reply.ErrorCode = "the model's output did not match the schema", schemaFailed
	}
	c.fill(&reply, keys)
	reply.Class, reply.Overflow = evidence.ClassResponse, c.overflowed()
	if len(response.Request.Tools) > 0 || !c.carryOnlyWithTools {
		reply.Carry = c.carry.stored(a.Name, keys)
	}
	if response.Request.Native != nil {
		// A stream is kept whole: a key may be split between events, and the program has its own choice of streaming.
		whole := jsontext.Value(keys.Redact(string(c.whole.json())))
		if whole.IsValid(lenientText) { // unless redaction cut into an escape
			reply.Native = &evidence.Native{API: a.Name, Data: whole}
			_, inline := reasoning.Drop(c.text)
			reply.Extra = extraOf(parsed(whole), reply, inline, response.Request)
		}
	}
	return reply
}

func readHTTPError(response Response, body []byte, keys secret.Keys) evidence.Reply {
	reply := Receipt(response)
	reply.Class = evidence.ClassHTTPError
	f := findFault(body)
	if f.message == "" && !response.Cut { // the cut may have split a key
		f.message = pageSummary(body)
	}
	status := fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status))
	f.record(&reply, strings.TrimSpace(status), keys)
	return settle(reply, f, response.Header)
}

// innerFault finds and records the error that a 2xx reports, in its body or as its finish reason.
func innerFault(reply *evidence.Reply, c completion, body []byte, keys secret.Keys) fault {
	f := findFault(body)
	if f.found() {
		reply.InnerStatus = f.status
		f.record(reply, fmt.Sprintf("error inside HTTP %d", reply.Status), keys)
	}
	if _, usual := finishOf(c.reason); !usual {
		f.names = append(f.names, c.reason, c.nativeReason)
	}
	return f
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
	addBodyLimit(&reply, f.limit, header)
	return WithWait(reply, header)
}

// servedName is a model's name as the words in it. A resumed run compares it with the stored one,
// so this spelling cannot change.
func servedName(model string, keys secret.Keys) string {
	words := strings.FieldsFunc(keys.Redact(model), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return secret.Head(strings.Join(words, " "), maxModel)
}

// Receipt returns a reply that has only the status, the rate limits, and the hash and length of the body.
func Receipt(response Response) evidence.Reply {
	sum := fmt.Sprintf("%x", sha256.Sum256(response.Body))
	return evidence.Reply{
		Status: response.Status, Limits: readLimits(response.Header),
		BodySHA256: sum, BodyBytes: int64(len(response.Body)),
	}
}

// decode reads exactly one JSON object, and returns it even if it reports an error or belongs to another API. The
// parser's own errors quote the body, so none is passed on.
func (a *API) decode(body []byte) (node, error) {
	reply, err := parse(body, lenientText)
	recognises := func(api *API) bool { return api.codec.recognises(reply) }
	switch {
	case len(body) == 0:
		return node{}, errors.New("the reply is empty")
	case body[0] == '<' && !reasoning.Leads(string(body[:min(len(body), 64)])):
		return node{}, ErrWebPage
	case isEventStream(body):
		return node{}, errors.New("the reply is an event stream, although the request says stream: false")
	case body[0] != '{':
		return node{}, errors.New("the reply is not a JSON object")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return node{}, errors.New("the reply's JSON has a field twice")
	case err != nil:
		const problem = "the reply is not exactly one JSON value: it is cut short, malformed or followed by more"
		return node{}, errors.New(problem)
	case isError(reply.get("error")) || reply.text("type") == "error" || reply.text("object") == "error":
		return reply, errReported
	case a != Embeddings && !recognises(a) && slices.ContainsFunc(APIs, recognises):
		return reply, ErrOtherAPI
	}
	return reply, nil
}
