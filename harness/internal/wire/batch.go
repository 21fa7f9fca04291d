package wire

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
)

// BatchItem returns a request's body as a batch holds it, on one line.
func (a *API) BatchItem(id string, body []byte) ([]byte, error) {
	item := object("custom_id", id)
	if a.Name == evidence.APIAnthropic {
		item = item.with("params", verbatim(body))
	} else {
		item = item.with("method", http.MethodPost).with("url", "/v1"+a.Path).with("body", verbatim(body))
	}
	line := item.json()
	err := line.Compact(jsontext.PreserveRawStrings(true)) // a user's schema may have line breaks
	return line, err
}

// ReadBatchResult reads a line of a batch's results. The id is empty if the line is no result. requestOf returns
// the request of an id.
func (a *API) ReadBatchResult(
	line []byte, requestOf func(id string) evidence.Request, keys secret.Keys,
) (id string, reply evidence.Reply) {
	item := parsed(line)
	id = item.text("custom_id")
	got, whyNot := resultOf(item)
	if got.Status == 0 {
		reply.Class = evidence.ClassTransportError
		whyNot.record(&reply, "the batch did not run the request", keys)
	} else {
		got.Request = requestOf(id)
		reply = a.Read(got, keys)
	}
	if got.Status/100 != 2 { // both vendors bill only what succeeded
		reply.Usage = evidence.Usage{Input: new(int64), Output: new(int64)}
	}
	return id, reply
}

// resultOf returns the response that a request would have had by itself, or why it has none.
func resultOf(item node) (got Response, whyNot fault) {
	result := item.get("result") // Anthropic's
	switch result.text("type") {
	case "":
		status := orZero(countOf(item.get("response", "status_code")))
		return Response{Status: int(status), Body: item.get("response", "body").raw}, faultIn(item.get("error"), 1)
	case "succeeded":
		return Response{Status: http.StatusOK, Body: result.get("message").raw}, whyNot
	case "errored":
		status := cmp.Or(faultIn(result.get("error"), 1).status, http.StatusInternalServerError)
		return Response{Status: status, Body: result.get("error").raw}, whyNot
	}
	return got, fault{code: result.text("type")}
}

// ReadBatchError reads the refusal of a call that makes, lists or fetches batches.
func ReadBatchError(got Response, keys secret.Keys) evidence.Reply {
	reply := readHTTPError(got, got.Body, keys)
	// Whatever it says of a filter or a window, it is not the outcome of one prompt.
	reply.Class, reply.Status, reply.Finish, reply.Overflow = evidence.ClassHTTPError, got.Status, "", false
	return reply
}

// ReadBatchFailure reads the errors of a batch that OpenAI has failed as a whole.
func ReadBatchFailure(errors []byte, keys secret.Keys) evidence.Reply {
	f := faultIn(parsed(errors).get("data"), 1)
	reply := evidence.Reply{Class: evidence.ClassProtocolError, InnerStatus: f.cause(0).stopsAs}
	f.record(&reply, "the provider failed the whole batch", keys)
	return reply
}
