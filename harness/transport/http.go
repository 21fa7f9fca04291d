package transport

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

const (
	// maxIdle is below the shortest common keep-alive limit of servers, two seconds. Writing to a
	// connection that the server has dropped would cost an attempt.
	maxIdle = time.Second
	// maxIdleConnections is well above the 1,024 requests that a run may have in flight.
	maxIdleConnections = 4096
	// An error's status says enough, so its body gets little time and room: a run should stop on
	// a 429 at once.
	errorBodyWait = 2 * time.Second
	maxErrorBody  = 1 << 20
	// After a stream's last event, the body is read to its end so that the connection can be used
	// again. Some servers leave it open.
	streamEndWait = 100 * time.Millisecond

	defaultConnectTimeout = 10 * time.Second
)

var errConnectTimeout = errors.New("connect timeout")

// An httpClient makes single requests to one server, within limits of time and size.
type httpClient struct {
	host string
	// An outside program's headers may replace defaultHeader, but not header, which has the key and the content's type.
	defaultHeader, header http.Header
	keys                  secret.Keys
	// pool is used without an http.Client, which would follow redirects.
	pool          *http.Transport
	errorBodyWait time.Duration
	// unpooled replaces pool if a reused connection fails before any has worked. Some servers hang up
	// after each reply without saying so, and every reuse would risk an attempt.
	unpooled   atomic.Pointer[http.Transport]
	reuseWorks atomic.Bool
}

func newHTTPClient(address string, keys secret.Keys) *httpClient {
	hideSurplusBytes()
	pool := &http.Transport{
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        maxIdle,
		MaxIdleConnsPerHost:    maxIdleConnections,
		MaxResponseHeaderBytes: 256 << 10,
	}
	if !isLoopback(address) {
		pool.Proxy = http.ProxyFromEnvironment
	}
	return &httpClient{
		host: parsed(address).Host, keys: keys, pool: pool, errorBodyWait: errorBodyWait,
		defaultHeader: http.Header{"User-Agent": {"labspec"}},
		header:        http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
	}
}

// An httpCall is one request, and how to read its reply.
type httpCall struct {
	method    string
	url       *url.URL
	body      []byte
	mostBytes int
	// stream is the API whose events the request asks for, if it does.
	stream *wire.API
	read   func(wire.Response, secret.Keys) harness.Reply
}

// unsent is the failure of a request that reached no server, and so is known to have cost nothing.
func unsent(why string) harness.Reply {
	nothing := evidence.Usage{Input: new(int64), Output: new(int64)}
	return harness.Reply{Class: evidence.ClassTransportError, Error: why, Usage: nothing}
}

func (c *httpClient) exchange(parent context.Context, request harness.Request, call httpCall) harness.Reply {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	response, connected, err := c.roundTrip(ctx, cancel, request, call)
	if err != nil && !connected {
		return unsent(c.explain(parent, err, request))
	}
	if err != nil {
		return harness.Reply{Class: evidence.ClassTransportError, Error: c.explain(parent, err, request)}
	}
	defer func() { _ = response.Body.Close() }()

	got := wire.Response{Status: response.StatusCode, Header: response.Header, Request: request}
	err = c.readBody(&got, call, response.Body, func() { cancel(nil) })
	if got.Status/100 != 2 || !got.Cut {
		return call.read(got, c.keys)
	}
	reply := wire.Receipt(got)
	reply.Class = evidence.ClassProtocolError
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case len(got.Body) > call.mostBytes:
		reply.Error = overLimit("the reply", call.mostBytes)
	case corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum):
		reply.Error = "the reply's gzip encoding is damaged"
	default:
		reply.Class, reply.Error = evidence.ClassTransportError, c.explain(parent, err, request)
	}
	return wire.WithWait(reply, got.Header)
}

// readBody takes a response's body, within the limits.
func (c *httpClient) readBody(got *wire.Response, call httpCall, body io.Reader, cancel func()) error {
	ok, limit := got.Status/100 == 2, call.mostBytes
	if got.Status == http.StatusSwitchingProtocols { // whose body no context ends
		return nil
	}
	if !ok {
		limit = maxErrorBody
		defer time.AfterFunc(c.errorBodyWait, cancel).Stop()
	}
	var data bytes.Buffer
	body = io.TeeReader(io.LimitReader(body, int64(limit)+1), &data)
	if ok && call.stream != nil {
		got.Stream = call.stream.ReadStream(body, limit+1)
	}
	ended := got.Stream != nil && got.Stream.Ended
	if ended {
		defer time.AfterFunc(streamEndWait, cancel).Stop()
	}
	_, err := io.Copy(io.Discard, body) // a body repeats the error that cut a stream short
	got.Body, got.Cut = data.Bytes(), err != nil && !ended || data.Len() > limit
	return err
}

func (c *httpClient) headerFor(request harness.Request) http.Header {
	header := maps.Clone(c.defaultHeader)
	maps.Copy(header, wire.PassedWith(request).Header)
	maps.Copy(header, c.header)
	return header
}

// roundTrip makes the one request, and returns once its headers have been answered.
func (c *httpClient) roundTrip(
	ctx context.Context, cancel context.CancelCauseFunc, request harness.Request, call httpCall,
) (_ *http.Response, wasConnected bool, _ error) {
	// One limit covers the name lookup, the dial, a proxy's tunnel and the TLS handshake.
	var connected, reused atomic.Bool
	limit := time.AfterFunc(connectTimeout(request), func() { cancel(errConnectTimeout) })
	defer limit.Stop()
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) {
		limit.Stop()
		reused.Store(conn.Reused)
		connected.Store(true)
	}}

	// With no GetBody, net/http cannot send the body a second time, as it would over HTTP/2.
	post := http.Request{
		Method:        call.method,
		URL:           call.url,
		Header:        c.headerFor(request),
		Body:          io.NopCloser(bytes.NewReader(call.body)),
		ContentLength: int64(len(call.body)),
	}
	pool := cmp.Or(c.unpooled.Load(), c.pool)
	response, err := pool.RoundTrip(post.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil && ctx.Err() != nil {
		if !connected.Load() {
			pool.CloseIdleConnections() // also ends the dial, which outlives its request
		}
		return nil, connected.Load(), context.Cause(ctx)
	}
	if err == nil && reused.Load() {
		c.reuseWorks.Store(true)
	}
	if reused.Load() && !c.reuseWorks.Load() {
		unpooled := c.pool.Clone()
		unpooled.DisableKeepAlives = true
		c.unpooled.CompareAndSwap(nil, unpooled)
	}
	return response, connected.Load(), err
}

func connectTimeout(request harness.Request) time.Duration {
	return cmp.Or(time.Duration(request.ConnectTimeout), defaultConnectTimeout)
}

// hideSurplusBytes drops one message of net/http and passes every other. When a reply is longer
// than its Content-Length, net/http quotes the surplus through the standard logger, and the surplus
// may hold a key or reasoning text. It has no setting for this.
var hideSurplusBytes = sync.OnceFunc(func() { log.SetOutput(surplusFilter{log.Writer()}) })

type surplusFilter struct{ io.Writer }

func (f surplusFilter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response received")) {
		return len(line), nil
	}
	return f.Writer.Write(line)
}
