package transport

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// maxEmbeddings takes a thousand vectors of 3,072 numbers.
const maxEmbeddings = 80 << 20

// An endpoint is a model behind one of the HTTP APIs.
type endpoint struct {
	*httpClient
	target harness.Target
	api    *wire.API
	// keyHint says what to do about a 401, if the settings know.
	keyHint string
	// keyName is the variable that gave the key, if one did.
	keyName string
	dialect sharedDialect
}

func newEndpoint(target harness.Target, key string, keys secret.Keys) *endpoint {
	e := &endpoint{httpClient: newHTTPClient(target.BaseURL, keys), target: target, api: wire.Named(target.API)}
	e.dialect.now = dialect{TokenField: target.TokenField, Caching: cachingAt(target)}
	for name, value := range e.api.Headers {
		e.defaultHeader.Set(name, value)
	}
	if target.Stream {
		e.header.Set("Accept", "text/event-stream, application/json")
	}
	if key != "" {
		e.header.Set(e.keyHeader(key))
	}
	return e
}

// keyHeader returns the header that carries a key.
func (e *endpoint) keyHeader(key string) (name, value string) {
	name = cmp.Or(e.target.KeyHeader, e.api.KeyHeader)
	if name == "authorization" {
		return name, "Bearer " + key
	}
	return name, key
}

// CachesPrompts has a run say what later requests will repeat, where the provider can be told.
func (s sender) CachesPrompts() bool { return cachingAt(s.target) != wire.NoCaching }

func cachingAt(target harness.Target) wire.Caching {
	return wire.CachingAt(target, isLoopback(target.BaseURL))
}

func (e *endpoint) send(ctx context.Context, request harness.Request) harness.Reply {
	if wire.IsEmbedding(request) {
		return e.embed(ctx, request)
	}
	spoken := e.dialect.get()
	sent, body, err := e.encode(e.target, request, spoken)
	if err != nil {
		return unsent("not sent: " + err.Error())
	}
	return e.interpret(e.post(ctx, e.api, sent, body), request.MaxTokens, sent, spoken)
}

// embed has no dialect to learn, and the role's model and API are not what it could have wrong.
func (e *endpoint) embed(ctx context.Context, request harness.Request) harness.Reply {
	body, err := wire.Embeddings.Body(e.target, request, wire.NoCaching)
	if err != nil {
		return unsent("not sent: " + err.Error())
	}
	reply := e.post(ctx, wire.Embeddings, request, body)
	if reply.Status == http.StatusNotFound || reply.Status == http.StatusNotImplemented {
		hint := fmt.Sprintf("the embeddings of %.80q were asked for at %s", request.Target.Model, e.target.BaseURL)
		reply.Error = withHint(reply.Error, e.keys.Redact(hint))
	}
	return reply
}

// post sends a body to an API's path under the base URL.
func (e *endpoint) post(ctx context.Context, api *wire.API, request harness.Request, body []byte) harness.Reply {
	address := parsed(e.target.BaseURL)
	address.Path, address.RawPath = address.Path+api.Path, address.EscapedPath()+api.Path
	address.RawQuery = strings.Trim(address.RawQuery+"&"+wire.PassedWith(request).Query, "&")
	call := httpCall{method: http.MethodPost, url: address, body: body, mostBytes: maxReply, read: api.Read}
	if api == wire.Embeddings {
		call.mostBytes = maxEmbeddings
	} else if e.target.Stream {
		call.stream = api
	}
	return e.exchange(ctx, request, call)
}

// encode returns a request as a dialect has it, and its body.
func (e *endpoint) encode(target harness.Target, r harness.Request, spoken dialect) (harness.Request, []byte, error) {
	target.TokenField, r = spoken.TokenField, spoken.fit(r)
	body, err := e.api.Body(target, r, spoken.Caching)
	if r.SchemaOptional && err != nil { // extra_body may set a format of its own
		r.Schema = nil
		body, err = e.api.Body(target, r, spoken.Caching)
	}
	return r, body, err
}

// interpret learns from the reply to a request as it was sent, and adds a hint. asked is the design's output limit.
func (e *endpoint) interpret(reply harness.Reply, asked int, request harness.Request, spoken dialect) harness.Reply {
	if request.MaxTokens < asked {
		reply.MaxTokens = request.MaxTokens
	}
	if isRejection(reply) {
		e.dialect.learn(&reply, spoken, request.MaxTokens)
	}
	if request.SchemaOptional && request.Schema != nil {
		e.dialect.learnOfSchemas(&reply)
	}
	if reply.Again && reply.Carry == nil && request.Previous != nil {
		reply.Carry = request.Previous.Carry // a paused turn still has to go on
	}
	if reply.Class == evidence.ClassHTTPError || reply.Class == evidence.ClassProtocolError {
		reply.Error = withHint(reply.Error, e.hint(reply, request))
	}
	return reply
}
