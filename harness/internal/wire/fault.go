package wire

import (
	"bytes"
	"cmp"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

// A fault is an error that a server reported in a body, not yet cleaned.
type fault struct {
	message string
	code    string
	// passedOn is the message of the provider behind a gateway. It is never stored.
	passedOn string
	// names are all the codes, types and reasons that it gives.
	names        []string
	status       int
	retryAfterMS *int64
}

func (f fault) found() bool { return f.message != "" || f.code != "" || f.status != 0 }

func (f fault) record(reply *evidence.Reply, what string, keys secret.Keys) {
	reply.ErrorCode = excerpt(f.code, maxCode, keys)
	reply.Error = what
	if detail := cmp.Or(excerpt(f.message, maxMessage, keys), reply.ErrorCode); detail != "" {
		reply.Error += ": " + detail
	}
}

// excerpt is the one way by which a server's own words reach an error.
func excerpt(text string, limit int, keys secret.Keys) string {
	return secret.Head(keys.Line(reasoning.Scrub(text)), limit)
}

// envelope has the fields in which servers describe errors, at the top or under "error".
type envelope struct {
	Error      jsontext.Value `json:"error"`
	Choices    jsontext.Value `json:"choices"`
	Response   jsontext.Value `json:"response"`
	Detail     jsontext.Value `json:"detail"`
	Details    jsontext.Value `json:"details"`
	Message    jsontext.Value `json:"message"`
	Msg        loose          `json:"msg"`
	Code       loose          `json:"code"`
	Type       loose          `json:"type"`
	Status     loose          `json:"status"`
	StatusCode loose          `json:"status_code"`
	AzureCode  loose          `json:"statusCode"`
	// MiniMax reports errors in base_resp, and OpenRouter passes on its provider's in metadata.
	BaseResp   jsontext.Value `json:"base_resp"`
	StatusMsg  loose          `json:"status_msg"`
	Metadata   jsontext.Value `json:"metadata"`
	InnerError jsontext.Value `json:"innererror"`
}

// An error is worth reading from a body that would not do as an answer.
var lenient = json.JoinOptions(lenientText, jsontext.AllowDuplicateNames(true))

// findFault reads the error in a body's first JSON value, or in an event of a stream.
func findFault(body []byte) fault {
	if !isEventStream(body) {
		value, _ := jsontext.NewDecoder(bytes.NewBuffer(body), lenient).ReadValue()
		return faultIn(value, 0)
	}
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && bytes.Contains(data, []byte(`"error"`)) {
			if f := faultIn(bytes.TrimSpace(data), 0); f.found() {
				return f
			}
		}
	}
	return fault{}
}

func faultIn(value jsontext.Value, depth int) fault {
	if depth > 3 {
		return fault{}
	}
	if value.Kind() == '[' {
		return faultIn(first(value), depth+1)
	}
	var e envelope
	if value.Kind() != '{' || json.Unmarshal(value, &e, lenient) != nil {
		return fault{}
	}
	if e.Type == "response.failed" {
		return faultIn(e.Response, depth+1)
	}
	if filled(e.Choices) && !isError(e.Error) {
		var choice envelope
		_ = json.Unmarshal(first(e.Choices), &choice, lenient) // without a choice there is no error in one
		e = envelope{Error: choice.Error}
	}

	var message loose
	_ = message.UnmarshalJSON(e.Message) // it never fails
	f := fault{message: string(cmp.Or(message, e.Msg, e.StatusMsg)), retryAfterMS: retryDelay(e.Details)}
	labels := []loose{e.Code, e.Status, e.StatusCode, e.AzureCode, e.Type}
	for _, nested := range []jsontext.Value{e.Detail, e.Error} {
		if nested.Kind() == '"' {
			text := unquote(nested)
			f.message = cmp.Or(f.message, text)
			if namedStatuses[strings.ToLower(text)] != 0 {
				labels = append(labels, loose(text))
			}
		}
	}
	f.code, f.status = readLabels(labels)
	for _, label := range labels {
		f.names = append(f.names, string(label))
	}
	for _, more := range []jsontext.Value{e.Details, e.InnerError, e.Metadata} {
		names, passedOn := detailsIn(more, depth)
		f.names, f.passedOn = append(f.names, names...), cmp.Or(passedOn, f.passedOn)
	}
	for _, nested := range []jsontext.Value{e.BaseResp, e.Message, e.Detail, e.Error} {
		inner := faultIn(nested, depth+1)
		f.message, f.code, f.status = cmp.Or(inner.message, f.message), cmp.Or(inner.code, f.code), cmp.Or(inner.status, f.status)
		f.names, f.retryAfterMS = append(f.names, inner.names...), cmp.Or(inner.retryAfterMS, f.retryAfterMS)
		f.passedOn = cmp.Or(inner.passedOn, f.passedOn)
	}
	if depth == 0 && f.message == "" && f.status == 0 && !isError(e.Error) {
		return fault{} // a "type" or "status" alone is no sign of an error
	}
	return f
}

// detailsIn returns the names that an error's further details give it, and the message that they
// pass on. They tell its cause, and are never stored.
func detailsIn(details jsontext.Value, depth int) (names []string, passedOn string) {
	if details.Kind() == '[' {
		details = first(details)
	}
	var d struct {
		Code      loose `json:"code"`
		ErrorCode loose `json:"error_code"`
		ErrorType loose `json:"error_type"`
		Reason    loose `json:"reason"`
		Raw       loose `json:"raw"`
	}
	if json.Unmarshal(details, &d, lenient) != nil {
		return nil, ""
	}
	raw := faultIn(jsontext.Value(d.Raw), depth+1)
	return append(raw.names, string(d.Code), string(d.ErrorCode), string(d.ErrorType), string(d.Reason)), raw.message
}

// first returns a list's first element, or nil.
func first(list jsontext.Value) jsontext.Value {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list), lenient)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return nil
	}
	value, _ := decoder.ReadValue()
	return value
}

// readLabels picks an error's name and status from its code, status and type, in that order.
// A status given as a number wins over one that a name implies.
func readLabels(labels []loose) (code string, status int) {
	var number string
	var implied int
	for _, label := range labels {
		if n, err := strconv.ParseFloat(strings.TrimSpace(string(label)), 64); err == nil {
			number = cmp.Or(number, string(label))
			if n >= 400 && n <= 599 {
				status = cmp.Or(status, int(n))
			}
		} else if label != "error" {
			code = cmp.Or(code, string(label))
			implied = cmp.Or(implied, namedStatuses[strings.ToLower(string(label))])
		}
	}
	return cmp.Or(code, number), cmp.Or(status, implied)
}

// namedStatuses gives the status with which each kind of error usually comes.
var namedStatuses = map[string]int{
	"authentication_error": 401, "authenticationerror": 401, "invalid_api_key": 401, "api_key_invalid": 401,
	"unauthenticated": 401, "unauthorized": 401,

	"billing_error": 402, "payment_required": 402, "insufficient_balance": 402, "insufficient_credits": 402,
	"billing_hard_limit_reached": 402, "billing_not_active": 402, "insufficient_quota": 402,

	"permission_error": 403, "permission_denied": 403, "permissiondeniederror": 403, "forbidden": 403,

	"rate_limit_error": 429, "ratelimiterror": 429, "rate_limit_exceeded": 429, "rate_limited": 429, "rate_limit": 429,
	"too_many_requests": 429, "quota_exceeded": 429, "resource_exhausted": 429,

	"invalid_request_error": 400, "invalid_argument": 400, "not_found_error": 404, "request_too_large": 413,
	"api_error": 500, "server_error": 500, "internal": 500, "unavailable": 503, "timeout_error": 504,
	"overloaded_error": 529,
}

// isError reports whether an "error" member reports one. Some gateways send it with every field empty.
func isError(value jsontext.Value) bool {
	if value.Kind() == '{' {
		return hasFilledMember(value)
	}
	return filled(value)
}

func hasFilledMember(object jsontext.Value) bool {
	var members map[string]jsontext.Value
	if object.Kind() != '{' || json.Unmarshal(object, &members, lenient) != nil {
		return false
	}
	for _, member := range members {
		if filled(member) {
			return true
		}
	}
	return false
}

var pageTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)

// pageSummary describes an error body that is not JSON: a page's title, or plain text. Whatever
// may be a piece of a completion gives nothing.
func pageSummary(body []byte) string {
	if match := pageTitle.FindSubmatch(body); match != nil && body[0] == '<' {
		return html.UnescapeString(string(match[1]))
	}
	if bytes.ContainsAny(body, "{[<") || isEventStream(body) || !utf8.Valid(body) || slices.Contains(body, 0) {
		return ""
	}
	return string(body)
}
