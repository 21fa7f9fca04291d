package transport

import (
	"bytes"
	"io"
	"log"
	"sync"
)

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
