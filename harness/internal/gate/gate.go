// Package gate lets a request be made ready while its attempt is synced. The executor decides the gate,
// and the transport writes no byte of the request unless it opens.
package gate

import (
	"sync"
	"time"
)

// A Gate is decided once: it opens, or stays shut for good.
type Gate struct {
	deadline time.Time
	once     sync.Once
	decided  chan struct{}
	open     bool
}

// New returns a gate that stays shut unless it is opened within patience.
func New(patience time.Duration) *Gate {
	return &Gate{deadline: time.Now().Add(patience), decided: make(chan struct{})}
}

// Decide does nothing to a gate that is already decided.
func (g *Gate) Decide(open bool) {
	g.once.Do(func() {
		g.open = open && time.Now().Before(g.deadline)
		close(g.decided)
	})
}

// Opens waits for the decision.
func (g *Gate) Opens() bool {
	select {
	case <-g.decided:
		return g.open // without the cost of a timer
	default:
	}
	select {
	case <-g.decided:
	case <-time.After(time.Until(g.deadline)):
		g.Decide(false)
	}
	return g.open
}
