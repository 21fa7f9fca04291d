package wire

import (
	"bytes"
	"cmp"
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
}

// completion is a 2xx reply of either API, not yet cleaned.
type completion struct {
	model     string
	usage     evidence.Usage
	text      string
	hasText   bool
	reason    string
	reasoning bool
	refused   bool
	toolCall  bool
}

// Read classifies a response. Nothing in the result holds a key or reasoning text.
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
		reply.RetryAfterMS = cmp.Or(RetryAfter(response.Header), f.retryAfterMS)
		return reply
	}

	parse := parseOpenAI
	if api == evidence.APIAnthropic {
		parse = parseAnthropic
	}
	c, err := parse(body)
	text, dropped := reasoning.Drop(c.text)
	reply.ServedModel = servedName(c.model, keys)
	reply.Usage, reply.Reasoning = c.usage, c.reasoning || dropped
	if err == nil {
		reply.Finish, err = c.finish(keys)
	}
	if err == nil {
		reply.Class, reply.Text = evidence.ClassResponse, keys.Redact(text)
		return reply
	}

	reply.Class, reply.Error = evidence.ClassProtocolError, err.Error()
	f := findFault(body)
	if f.found() {
		reply.InnerStatus = f.status
		f.record(&reply, fmt.Sprintf("error inside HTTP %d", response.Status), keys)
	}
	reply.RetryAfterMS = cmp.Or(RetryAfter(response.Header), f.retryAfterMS)
	return reply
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

// finishes lists the reasons for which a model, and not its server, ends a turn.
var finishes = map[string]evidence.Finish{
	"stop": evidence.FinishStop, "end_turn": evidence.FinishStop, "stop_sequence": evidence.FinishStop,
	"eos": evidence.FinishStop, "eos_token": evidence.FinishStop, "end": evidence.FinishStop,
	"complete": evidence.FinishStop, "completed": evidence.FinishStop, "finished": evidence.FinishStop,
	"normal": evidence.FinishStop,

	"length": evidence.FinishLength, "max_tokens": evidence.FinishLength, "max_output_tokens": evidence.FinishLength,
	"model_length": evidence.FinishLength, "model_context_window_exceeded": evidence.FinishLength,

	"content_filter": evidence.FinishFiltered, "content_filtered": evidence.FinishFiltered,
	"refusal": evidence.FinishFiltered, "safety": evidence.FinishFiltered, "recitation": evidence.FinishFiltered,
	"prohibited_content": evidence.FinishFiltered, "blocklist": evidence.FinishFiltered, "spii": evidence.FinishFiltered,
	"sensitive": evidence.FinishFiltered, "guardrail_intervened": evidence.FinishFiltered,

	"tool_calls": evidence.FinishToolCall, "tool_call": evidence.FinishToolCall,
	"function_call": evidence.FinishToolCall, "tool_use": evidence.FinishToolCall,
}

func finishOf(reason string) (evidence.Finish, bool) {
	name, _, _ := strings.Cut(reason, ":") // Gemini sends "content_filter: OTHER"
	finish, known := finishes[strings.ToLower(name)]
	return finish, known || reason == ""
}

// finish fails on a reason that is not listed: half an answer must not be scored as the model's.
func (c completion) finish(keys secret.Keys) (evidence.Finish, error) {
	finish, known := finishOf(c.reason)
	switch {
	case !known:
		return "", fmt.Errorf("the model did not finish its turn: the reason given is %q", excerpt(c.reason, maxCode, keys))
	case c.refused:
		return evidence.FinishFiltered, nil
	case c.toolCall && (finish == "" || finish == evidence.FinishStop):
		return evidence.FinishToolCall, nil
	case finish == "" && !c.hasText:
		return "", errors.New("the reply has neither text nor a finish reason")
	}
	return finish, nil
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
