package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/labspec/labspec/tools/bench/internal/workload"
)

// prompt is as long as one of position's at 60 lines.
var prompt = strings.Repeat("The hand-over code filed for project Toral Mekuna is NX-4000.\n", 65)

// A floor is the least that a durable harness can do: send, then append and sync one record.
type floor struct {
	url    string
	client *http.Client
	// journal is nil for the client of a relay, which keeps the record itself.
	journal *os.File
	key     string
}

// runFloor sends n requests: singly, or else in episodes of that many calls.
func runFloor(baseURL string, n, calls, concurrency int, path string) error {
	journal, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	f := floor{url: baseURL + "/chat/completions", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}, journal: journal}
	body := fmt.Appendf(nil, `{"model":"bench","temperature":0,"max_tokens":1024,"messages":[{"role":"user","content":%s}]}`, quote(prompt))
	job := func() error { return f.single(body) }
	if calls > 0 {
		n, job = n/calls, func() error { return f.episode(calls) }
	}

	var started atomic.Int64
	var workers sync.WaitGroup
	errs := make([]error, concurrency)
	for i := range concurrency {
		workers.Go(func() {
			for errs[i] == nil && started.Add(1) <= int64(n) {
				errs[i] = job()
			}
		})
	}
	workers.Wait()
	return errors.Join(append(errs, journal.Close())...)
}

func (f floor) single(body []byte) error {
	reply, err := f.send(body)
	return errors.Join(err, f.record(reply))
}

// episode keeps its history encoded, and so encodes each message once.
func (f floor) episode(calls int) error {
	const end = "]}"
	body := fmt.Appendf(nil, `{"model":"bench","temperature":0,"max_tokens":1024,`+
		`"tools":[{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}],`+
		`"messages":[{"role":"system","content":%s},{"role":"user","content":%s}`+end,
		quote(workload.Tool), quote(workload.Description), workload.Schema, quote(workload.System), quote(workload.Task))
	for range calls {
		reply, err := f.send(body)
		if err != nil {
			return err
		}
		call, err := readCall(reply)
		if err != nil {
			return err
		}
		history := len(body) - len(end)
		body = fmt.Appendf(body[:history], `,{"role":"assistant","tool_calls":[{"id":%[1]s,"type":"function","function":{"name":%s,"arguments":%s}}]},`+
			`{"role":"tool","tool_call_id":%[1]s,"content":%[4]s}`+end, quote(call.ID), quote(call.Function.Name), quote(call.Function.Arguments), quote(workload.Result))
		if err := f.record(body[history:]); err != nil {
			return err
		}
	}
	return nil
}

type call struct {
	ID       string
	Function struct{ Name, Arguments string }
}

func readCall(reply []byte) (call, error) {
	var completion struct {
		Choices [1]struct {
			Message struct {
				Calls [1]call `json:"tool_calls"`
			}
		}
	}
	err := json.Unmarshal(reply, &completion)
	return completion.Choices[0].Message.Calls[0], err
}

func (f floor) send(body []byte) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, f.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if f.key != "" {
		request.Header.Set("Authorization", "Bearer "+f.key)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(response.Body)
	return reply, errors.Join(err, response.Body.Close())
}

func (f floor) record(line []byte) error {
	if f.journal == nil {
		return nil
	}
	_, err := f.journal.Write(append(line, '\n'))
	return errors.Join(err, f.journal.Sync())
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
