// Package draft keeps a conversation's last request body, so that the next one encodes only the messages
// that it adds. The executor knows the conversation and the transport knows the body, so they meet in a context.
package draft

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/labspec/labspec/evidence"
)

// A Draft is a request's body. The zero value is empty.
type Draft struct {
	Body    []byte
	History History
}

// A History is the part of a body that holds its messages, Body[From:To].
type History struct {
	// Form names the way in which the messages are written.
	Form     string
	Messages []evidence.Message
	From, To int
	// OpenRole is that of the last message, if further ones may be added to it.
	OpenRole string
}

// A Slot holds a conversation's draft between its requests. The zero value is ready.
type Slot struct{ draft atomic.Pointer[Draft] }

type slotKey struct{}

// In returns a context for one of the conversation's requests.
func (s *Slot) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, slotKey{}, s)
}

// spare has the drafts of requests that are in no conversation, for the sake of their buffers.
var spare = sync.Pool{New: func() any { return new(Draft) }}

// Take returns a draft that no one else has. Call release only once nothing can read its Body.
func Take(ctx context.Context) (d *Draft, release func()) {
	slot, found := ctx.Value(slotKey{}).(*Slot)
	if !found {
		d = spare.Get().(*Draft)
		return d, func() { d.History = History{}; spare.Put(d) }
	}
	if d = slot.draft.Swap(nil); d == nil {
		d = new(Draft)
	}
	return d, func() { slot.draft.Store(d) }
}
