package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// batches is what the two vendors' forms of a [harness.Batcher] share.
type batches struct {
	sender
	// endpoint is a function for the reason that sender gives.
	endpoint func() *endpoint
}

var _, _ harness.Batcher = anthropicBatches{}, openAIBatches{}

func withBatches(s sender, e *endpoint) harness.Transport {
	b := batches{s, func() *endpoint { return e }}
	if e.api.Name == evidence.APIAnthropic {
		return anthropicBatches{b}
	}
	return openAIBatches{b}
}

// checkBatchAPI refuses the known providers that copy a vendor's API, but not its batches. Groq copies both.
func (b batches) checkBatchAPI() error {
	host := parsed(b.target.BaseURL).Host
	for address := range providerKeys {
		if host == parsed(address).Host && host != "api.groq.com" {
			return fmt.Errorf("%s has no batch API of OpenAI's or Anthropic's form", host)
		}
	}
	return nil
}

// A marker is journalled before its batch is submitted.
type marker struct {
	// File is the upload at OpenAI. Newest is Anthropic's latest batch before this one, if it has any.
	File   string `json:"file,omitempty"`
	Newest string `json:"newest,omitempty"`
	// The dialect is that of the requests, against which a later process may have to read their refusals.
	dialect
}

func (b batches) newMarker() marker { return marker{dialect: b.endpoint().dialect.get()} }

func markerOf(batch evidence.Batch) (m marker) {
	_ = json.Unmarshal([]byte(batch.Marker), &m) // without one, a batch is still known by its name
	return m
}

func (m marker) String() string {
	data, _ := json.Marshal(m) // its texts came from JSON
	return string(data)
}

func requestID(batch evidence.Batch, i int) string { return batch.Name + "-" + strconv.Itoa(i) }

// requestIndex returns -1 for an id that is not of the batch.
func requestIndex(batch evidence.Batch, id string) int {
	i, err := strconv.Atoi(id[strings.LastIndexByte(id, '-')+1:])
	if err != nil || i >= batch.Count || id != requestID(batch, i) {
		return -1
	}
	return i
}

func (b batches) item(id string, request harness.Request, spoken dialect) ([]byte, error) {
	target := b.target
	target.Stream = false
	_, body, err := b.endpoint().encode(target, request, spoken)
	if err != nil {
		return nil, err
	}
	return b.endpoint().api.BatchItem(id, body)
}

func (b batches) BatchBytes(request harness.Request) int64 {
	// The dialect may yet take a longer name for the output limit.
	const idAndSlack = 128
	item, _ := b.item("", request, b.endpoint().dialect.get()) // the error comes again as the batch is prepared
	return int64(len(item)) + idAndSlack
}

// writeItems holds one request's body at a time.
func (b batches) writeItems(w io.Writer, batch evidence.Batch, all []harness.Request, d dialect, between string) error {
	for i, request := range all {
		item, err := b.item(requestID(batch, i), request, d)
		if err != nil {
			return &harness.BatchRefusal{Reply: unsent("not sent: " + err.Error())}
		}
		if i < len(all)-1 {
			item = append(item, between...)
		}
		if _, err := w.Write(item); err != nil {
			return err
		}
	}
	return nil
}

// results gathers the replies of a batch that has ended. They come in any order.
type results struct {
	endpoint *endpoint
	batch    evidence.Batch
	requests []harness.Request
	replies  []harness.Reply
}

func (b batches) newResults(batch evidence.Batch, requests []harness.Request) results {
	return results{b.endpoint(), batch, requests, make([]harness.Reply, len(requests))}
}

func (r results) read(body io.Reader) error {
	requestOf := func(id string) harness.Request {
		return r.requests[max(requestIndex(r.batch, id), 0)] // the result of any other id is dropped
	}
	lines := resultLines(body)
	for lines.Scan() {
		id, reply := r.endpoint.api.ReadBatchResult(lines.Bytes(), requestOf, r.endpoint.keys)
		if i := requestIndex(r.batch, id); i >= 0 && r.replies[i].Class != evidence.ClassResponse {
			r.replies[i] = reply
		}
	}
	return lines.Err()
}

var errTornResults = errors.New("the results end in the middle of a line")

// resultLines fails on a download that was cut short, since the rest of it has been paid for.
func resultLines(body io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 8*maxReply)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		used, line, err := bufio.ScanLines(data, atEnd)
		if len(line) > 0 && data[used-1] != '\n' && !jsontext.Value(line).IsValid() {
			return 0, nil, errTornResults
		}
		return used, line, err
	})
	return lines
}

// finish returns a reply for each request. One without a result ran or not, and so may be billed, unless the batch
// was cut short.
func (r results) finish(cutShort bool) []harness.Reply {
	const missing = "the batch ended without a result for the request"
	spoken := markerOf(r.batch).dialect
	for i, reply := range r.replies {
		switch {
		case reply.Class != "":
			r.replies[i] = r.endpoint.interpret(reply, r.requests[i].MaxTokens, spoken.fit(r.requests[i]), spoken)
		case cutShort:
			r.replies[i] = unsent(missing)
		default:
			r.replies[i] = harness.Reply{Class: evidence.ClassTransportError, Error: missing}
		}
	}
	return r.replies
}

// A batchPage is one of a list of batches, newest first.
type batchPage[T any] struct {
	Data    []T    `json:"data"`
	HasMore bool   `json:"has_more"`
	LastID  string `json:"last_id"`
}

// listBatches calls visit until it returns false. cursor is the parameter that names a page's start.
func listBatches[T any](ctx context.Context, c batchCall, cursor string, visit func(T) bool) error {
	for {
		var page batchPage[T]
		if err := c.decode(ctx, &page); err != nil {
			return err
		}
		for _, batch := range page.Data {
			if !visit(batch) {
				return nil
			}
		}
		query := c.url.Query()
		switch {
		case !page.HasMore:
			return nil
		case page.LastID == "" || page.LastID == query.Get(cursor):
			return errors.New("the server's list of batches does not move on to its next page")
		}
		c = c.with(cursor, page.LastID)
	}
}
