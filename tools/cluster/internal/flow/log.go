package flow

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/labspec/labspec/evidence/text"
)

// A sparingLog shows each of the SDK's warnings once a minute. Every poller repeats them while a server is down.
type sparingLog struct {
	out  io.Writer
	mu   sync.Mutex
	said map[string]time.Time
}

func (*sparingLog) Debug(string, ...any)                 {}
func (*sparingLog) Info(string, ...any)                  {}
func (l *sparingLog) Error(message string, pairs ...any) { l.Warn(message, pairs...) }

func (l *sparingLog) Warn(message string, pairs ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.said[message]) < time.Minute {
		return
	}
	l.said[message] = time.Now()
	for _, value := range pairs {
		if err, is := value.(error); is {
			message += " " + err.Error()
		}
	}
	fmt.Fprintln(l.out, "warning from Temporal:", text.Line(message))
}
