package transport

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/draft"
	"github.com/labspec/labspec/harness/internal/gate"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

const (
	// maxIdle is below the shortest common keep-alive limit of servers, two seconds. Writing to a
	// connection that the server has dropped would cost an attempt.
	maxIdle = time.Second
	// An error's status says enough, so its body gets little time and room: a run should stop on
	// a 429 at once.
	errorBodyWait = 2 * time.Second
	maxErrorBody  = 1 << 20
	// After a stream's last event, the body is read to its end so that the connection can be used
	// again. Some servers leave it open.
	streamEndWait = 100 * time.Millisecond

	defaultConnectTimeout = evidence.Duration(10 * time.Second)
)

var errConnectTimeout = errors.New("connect timeout")

// A requestBody is written over by a later request, because an episode's are large and nearly the same.
type requestBody struct {
	*draft.Draft
	// lent is set while net/http may read it, which it can after a server has answered.
	lent atomic.Bool
}

// An endpoint is an HTTP target.
type endpoint struct {
	target harness.Target
	url    *url.URL
	header http.Header
	keys   secret.Keys
	// pool is used without an http.Client, which would follow redirects.
	pool          *http.Transport
	errorBodyWait time.Duration
	// unpooled replaces pool once a reused connection has failed. Some servers hang up after each
	// reply without saying so, and every reuse would risk an attempt.
	unpooled atomic.Pointer[http.Transport]
}

func newEndpoint(target harness.Target, key string, keys secret.Keys) *endpoint {
	hideSurplusBytes()
	api := httpAPIs[target.API]
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"labspec"}}
	if target.Stream {
		header.Set("Accept", "text/event-stream, application/json")
	}
	if target.API == evidence.APIAnthropic {
		header.Set("anthropic-version", "2023-06-01")
	}
	switch name := cmp.Or(target.KeyHeader, api.keyHeader); {
	case key == "":
	case name == "authorization":
		header.Set(name, "Bearer "+key)
	default:
		header.Set(name, key)
	}

	pool := &http.Transport{
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        maxIdle,
		MaxIdleConnsPerHost:    4096,
		MaxResponseHeaderBytes: 256 << 10,
		WriteBufferSize:        32 << 10, // most requests then take one write
	}
	if !isLoopback(target.BaseURL) {
		pool.Proxy = http.ProxyFromEnvironment
	}
	address := parsed(target.BaseURL)
	address.RawPath = address.EscapedPath() + api.path
	address.Path += api.path
	e := &endpoint{target: target, url: address, header: header, keys: keys, pool: pool, errorBodyWait: errorBodyWait}
	if e.plain() {
		pool.DialContext = dialGated
	}
	return e
}

// plain reports whether requests go straight to the server, without TLS or a proxy.
func (e *endpoint) plain() bool { return e.url.Scheme == "http" && e.pool.Proxy == nil }

func (e *endpoint) transport() harness.Transport {
	if e.plain() {
		return gatedSender{sender{e.target, e.send}, e.sendBehind}
	}
	return sender{e.target, e.send}
}

func (e *endpoint) send(ctx context.Context, request harness.Request) harness.Reply {
	return e.sendBehind(ctx, nil, request)
}

// sendBehind takes a gate only if the endpoint is plain.
func (e *endpoint) sendBehind(parent context.Context, g *gate.Gate, request harness.Request) harness.Reply {
	last, release := draft.Take(parent)
	body := &requestBody{Draft: last}
	defer func() {
		if !body.lent.Load() {
			release()
		}
	}()
	if err := wire.Rewrite(body.Draft, e.target, request); err != nil {
		return harness.Reply{Class: evidence.ClassTransportError, Error: "not sent: " + err.Error()}
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	response, err := e.post(ctx, cancel, g, e.headerFor(request), body, time.Duration(cmp.Or(request.ConnectTimeout, defaultConnectTimeout)))
	if err != nil {
		return harness.Reply{Class: evidence.ClassTransportError, Error: e.explain(parent, err, request)}
	}
	defer func() { _ = response.Body.Close() }()

	ok, limit := response.StatusCode/100 == 2, int64(maxReply)
	if !ok {
		limit = maxErrorBody
		defer time.AfterFunc(e.errorBodyWait, func() { cancel(nil) }).Stop()
	}
	got := wire.Response{Status: response.StatusCode, Header: response.Header, OfferedTools: len(request.Tools) > 0, Native: request.Native != nil}
	switch {
	case ok && e.target.Stream:
		got.Stream, got.Body, err = e.readStream(io.LimitReader(response.Body, limit+1), cancel)
	case response.StatusCode != http.StatusSwitchingProtocols: // whose body no context ends
		got.Body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	}
	if got.Cut = err != nil || int64(len(got.Body)) > limit; ok && got.Cut {
		return e.unfinished(parent, got, err, request)
	}

	reply := wire.Read(e.target.API, got, e.keys)
	if reply.Class != evidence.ClassResponse {
		reply.Error = withHint(reply.Error, e.hint(reply, request))
	}
	return reply
}

// headerFor adds an outside program's headers to ours. It may name itself and the API's version.
func (e *endpoint) headerFor(request harness.Request) http.Header {
	if request.Native == nil {
		return e.header
	}
	header := wire.Header(request.Native)
	for name, values := range e.header {
		if header[name] == nil || name != "User-Agent" && name != "Anthropic-Version" {
			header[name] = values
		}
	}
	return header
}

// readStream returns a stream and its bytes. What goes wrong after the last event is no error.
func (e *endpoint) readStream(body io.Reader, cancel context.CancelCauseFunc) (*wire.Stream, []byte, error) {
	read := &recorder{from: body}
	stream := wire.ReadStream(e.target.API, read, maxReply+1)
	if !stream.Ended {
		return stream, read.data, read.err
	}
	defer time.AfterFunc(streamEndWait, func() { cancel(nil) }).Stop()
	_, _ = io.Copy(io.Discard, read)
	return stream, read.data, nil
}

// A recorder keeps what is read through it, and the error that cut it short.
type recorder struct {
	from io.Reader
	data []byte
	err  error
}

func (r *recorder) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.data = append(r.data, p[:n]...)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// post makes the one request, and returns once its headers have been answered.
func (e *endpoint) post(ctx context.Context, cancel context.CancelCauseFunc, g *gate.Gate, header http.Header, body *requestBody, connectTimeout time.Duration) (*http.Response, error) {
	// One limit covers the name lookup, the dial, a proxy's tunnel and the TLS handshake.
	var connected, reused atomic.Bool
	limit := time.AfterFunc(connectTimeout, func() { cancel(errConnectTimeout) })
	defer limit.Stop()
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) {
		if e.plain() {
			conn.Conn.(*gatedConn).gate.Store(g)
		}
		limit.Stop()
		reused.Store(conn.Reused)
		connected.Store(true)
	}}
	body.lent.Store(true)
	trace.WroteRequest = func(wrote httptrace.WroteRequestInfo) { body.lent.Store(wrote.Err != nil) }

	// With no GetBody, net/http cannot send the body a second time, as it would over HTTP/2.
	request := http.Request{
		Method:        http.MethodPost,
		URL:           e.url,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body.Body)),
		ContentLength: int64(len(body.Body)),
	}
	pool := cmp.Or(e.unpooled.Load(), e.pool)
	response, err := pool.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil && ctx.Err() != nil {
		if !connected.Load() {
			pool.CloseIdleConnections() // also ends the dial, which outlives its request
		}
		return nil, context.Cause(ctx)
	}
	if err != nil && reused.Load() && (g == nil || g.Opens()) {
		unpooled := e.pool.Clone()
		unpooled.DisableKeepAlives = true
		e.unpooled.CompareAndSwap(nil, unpooled)
	}
	return response, err
}

// unfinished describes a 2xx whose body could not be read to its end.
func (e *endpoint) unfinished(ctx context.Context, got wire.Response, err error, request harness.Request) harness.Reply {
	reply := wire.Receipt(got)
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case len(got.Body) > maxReply:
		reply.Class, reply.Error = evidence.ClassProtocolError, overLimit("the reply")
	case corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum):
		reply.Class, reply.Error = evidence.ClassProtocolError, "the reply's gzip encoding is damaged"
	default:
		reply.Class, reply.Error = evidence.ClassTransportError, e.explain(ctx, err, request)
	}
	return wire.WithWait(reply, got.Header)
}
