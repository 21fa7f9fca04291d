package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/gate"
)

var errGateShut = errors.New("the request was held back")

// A gatedSender speaks plain HTTP, where a connection carries one request at a time. Over TLS it may
// carry many, and holding back one would break the others.
type gatedSender struct {
	sender
	sendBehind func(context.Context, *gate.Gate, harness.Request) harness.Reply
}

// SendBehind is Send, but writes no byte unless the gate opens.
func (s gatedSender) SendBehind(ctx context.Context, g *gate.Gate, request harness.Request) harness.Reply {
	return s.sendBehind(ctx, g, request)
}

// A gatedConn writes nothing while its request's gate is shut.
type gatedConn struct {
	net.Conn
	// gate stays set, so one that never opened stops every later write too.
	gate atomic.Pointer[gate.Gate]
}

func dialGated(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &gatedConn{Conn: conn}, nil
}

func (c *gatedConn) Write(p []byte) (int, error) {
	if g := c.gate.Load(); g != nil && !g.Opens() {
		return 0, errGateShut
	}
	return c.Conn.Write(p)
}

// ReadFrom sends the rest of a long body in one write, where net/http would copy it 32 KiB at a time.
func (c *gatedConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		r = limited.R // the limit is the body's own length
	}
	return io.Copy(struct{ io.Writer }{c}, r)
}
