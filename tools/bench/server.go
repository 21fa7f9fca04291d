package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

const (
	replyStart = `{"id":"1","object":"chat.completion","created":1,"model":"labspec-simulated","choices":[{"index":0,`
	replyEnd   = `}],"usage":{"prompt_tokens":1000,"completion_tokens":6,"total_tokens":1006}}`
	answer     = replyStart + `"finish_reason":"stop","message":{"role":"assistant","content":"QX-7319"}` + replyEnd
	toolCall   = replyStart + `"finish_reason":"tool_calls","message":{"role":"assistant","content":null,"tool_calls":` +
		`[{"id":"call_%024[1]d","type":"function","function":{"name":"lookup","arguments":"{\"order\":\"A%[1]d\"}"}}]}` + replyEnd
)

// A server answers at URL, and calls a tool at toolURL. It parses nothing, so that it takes as little
// as it can of the cores that it shares.
type server struct {
	*httptest.Server
	toolURL string
	// lastSize is the latest request's, in bytes.
	received, lastSize atomic.Int64
}

func newServer() *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		s.lastSize.Store(size)
		n := s.received.Add(1)
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/tools/v1/chat/completions" {
			fmt.Fprintf(w, toolCall, n)
		} else {
			_, _ = io.WriteString(w, answer)
		}
	}))
	s.toolURL = s.URL + "/tools/v1"
	s.URL += "/v1"
	return s
}
