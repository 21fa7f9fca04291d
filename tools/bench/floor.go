package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// prompt is as long as one of position's at 60 lines.
var prompt = strings.Repeat("The hand-over code filed for project Toral Mekuna is NX-4000.\n", 65)

type server struct {
	*httptest.Server
	received atomic.Int64
}

// newServer parses nothing, so that it takes as little as it can of the cores that it shares.
func newServer() *server {
	const reply = `{"id":"1","object":"chat.completion","created":1,"model":"labspec-simulated","choices":[{"index":0,"finish_reason":"stop",` +
		`"message":{"role":"assistant","content":"QX-7319"}}],"usage":{"prompt_tokens":1000,"completion_tokens":6,"total_tokens":1006}}`
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.received.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}))
	s.URL += "/v1"
	return s
}

// floor is the least that a durable harness can do: send, then append and sync one record.
func floor(baseURL string, n, concurrency int, path string) error {
	journal, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	body, err := json.Marshal(prompt)
	if err != nil {
		return err
	}
	body = fmt.Appendf(nil, `{"model":"bench","temperature":0,"max_tokens":1024,"messages":[{"role":"user","content":%s}]}`, body)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}
	send := func() error {
		response, err := client.Post(baseURL+"/chat/completions", "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		reply, readErr := io.ReadAll(response.Body)
		_, writeErr := journal.Write(append(reply, '\n'))
		return errors.Join(readErr, response.Body.Close(), writeErr, journal.Sync())
	}

	var started atomic.Int64
	var workers sync.WaitGroup
	errs := make([]error, concurrency)
	for i := range concurrency {
		workers.Go(func() {
			for errs[i] == nil && started.Add(1) <= int64(n) {
				errs[i] = send()
			}
		})
	}
	workers.Wait()
	return errors.Join(append(errs, journal.Close())...)
}
