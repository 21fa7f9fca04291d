package relay

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing/iotest"

	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// Client returns a client whose calls are steps of an episode, and go to its roles whatever address they name.
func Client(model Model) *http.Client {
	return clientOf(model, func(error) {}, toRole)
}

// DirectClient is [Client] for calls that go to their own address and model. It calls fail when one gets no reply.
func DirectClient(model Model, fail func(error)) *http.Client {
	return clientOf(model, fail, toOwnAddress)
}

// A router says where a call goes, given its base URL and its credentials.
type router func(call *wire.Call, base url.URL, credentials http.Header)

func clientOf(model Model, fail func(error), route router) *http.Client {
	calls := &stepper{episode: context.Background(), fail: fail, model: model}
	return &http.Client{Transport: &inProcess{stepper: calls, route: route}}
}

// inProcess serves calls without a socket.
type inProcess struct {
	*stepper
	history wire.History
	route   router
}

func toRole(call *wire.Call, _ url.URL, _ http.Header) {
	if call.Request.Target == nil { // a call for embeddings has its model there
		call.Request.Named = call.Request.Model
	}
}

func toOwnAddress(call *wire.Call, base url.URL, credentials http.Header) {
	route := wire.Route{BaseURL: base.String(), Credentials: credentials}
	base.RawQuery = ""
	// At Azure the address picks the model, whatever the body says.
	if _, name, found := strings.Cut(base.Path, "/deployments/"); found && name != call.Request.Model {
		call.Request.Rest = strings.TrimSpace(call.Request.Rest + " deployment " + name)
	}
	call.Direct(route, base.String())
}

// RoundTrip answers what it cannot serve with the status 400, which no client sends again.
func (t *inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	call, body, err := t.read(r)
	if err != nil {
		t.fail(err)
		return refusal(r, err), nil
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var answer wire.Answer
	stepped := make(chan error, 1)
	go func() { // the step is paid for, so it goes on if the caller gives up
		answer, err = t.step(r, call, body)
		stepped <- err
	}()
	select {
	case err := <-stepped:
		if err != nil && r.Context().Err() != nil {
			return nil, r.Context().Err()
		}
		if err != nil {
			return refusal(r, err), nil
		}
		t.history.Keep(body, answer)
		return response(r, http.StatusOK, call.ContentType(), bytes.NewReader(answer.Body(streamPiece))), nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (t *inProcess) read(r *http.Request) (_ *wire.Call, body []byte, err error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	secret.RememberRequest(r.Header, r.URL)
	api := wire.AtPath(r.URL.Path)
	if r.Method != http.MethodPost || api == nil || r.Body == nil {
		return nil, nil, fmt.Errorf("%s %+.100q is no call of a model, so it was not sent. This client serves POST "+
			"to %s; give other requests a client of their own", r.Method, secret.Held().Redact(r.URL.Path), served)
	}
	if body, err = readBody(nil, r); err != nil {
		return nil, nil, err
	}
	body = t.history.Fill(body)
	header, credentials := maps.Clone(r.Header), http.Header{}
	for name, values := range r.Header {
		if secret.IsKeyHeader(name) || name == "Openai-Organization" || name == "Openai-Project" {
			credentials[name] = values
			delete(header, name)
		}
	}
	call, err := api.ReadCall(header, body)
	if err != nil {
		return nil, nil, err
	}
	base := *r.URL
	base.User = nil // net/http has made a header of it
	base.Path, base.RawPath = strings.TrimSuffix(base.Path, api.Path), strings.TrimSuffix(base.RawPath, api.Path)
	t.route(call, base, credentials)
	return call, body, call.Unrecordable
}

// refusal also ends its body with the cause as an error, since OpenAI's library prints only the status of a whole one.
func refusal(r *http.Request, why error) *http.Response {
	why = fmt.Errorf("labspec: %w", why)
	body := bytes.NewReader(wire.ErrorBody("invalid_request_error", why.Error()))
	return response(r, http.StatusBadRequest, "application/json", io.MultiReader(body, iotest.ErrReader(why)))
}

func response(r *http.Request, status int, contentType string, body io.Reader) *http.Response {
	return &http.Response{
		StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{"Content-Type": {contentType}},
		Body:   io.NopCloser(body), ContentLength: -1,
		Request: r,
	}
}
