package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/wire"
)

// A transfer may be of 256 MB, over a slow line.
const (
	batchCallLimit     = 2 * time.Minute
	batchTransferLimit = time.Hour
)

var (
	errNoBatchAPI = errors.New("the reply is not that of a batch API")

	passingStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	missingStatuses = []int{
		http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusNotImplemented,
	}
)

// A batchCall is one request to a batch API.
type batchCall struct {
	endpoint *endpoint
	role     string
	url      url.URL
	// write makes a POST of it. It is called twice, and must write the same.
	write       func(io.Writer) error
	contentType string
}

// call is to a path under the role's own address. Each id takes the place of a %s in it.
func (b batches) call(batch evidence.Batch, path string, ids ...string) batchCall {
	c := batchCall{endpoint: b.endpoint(), role: batch.Role, url: *parsed(b.target.BaseURL)}
	escaped := path
	for _, id := range ids { // which a stranger's folder may have given
		path = strings.Replace(path, "%s", id, 1)
		escaped = strings.Replace(escaped, "%s", strings.ReplaceAll(url.PathEscape(id), ".", "%2E"), 1)
	}
	c.url.Path, c.url.RawPath = c.url.Path+path, c.url.EscapedPath()+escaped
	return c
}

func (c batchCall) with(parameter, value string) batchCall {
	query := c.url.Query()
	query.Set(parameter, value)
	c.url.RawQuery = query.Encode()
	return c
}

// decode reads the reply's JSON.
func (c batchCall) decode(ctx context.Context, into any) error {
	limit := batchCallLimit
	if c.write != nil {
		limit = batchTransferLimit
	}
	return c.do(ctx, limit, func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, maxReply))
		if err == nil && json.Unmarshal(data, into) != nil { // whose error would quote the reply
			return errNoBatchAPI
		}
		return err
	})
}

// create returns the id of what a POST has made.
func (c batchCall) create(ctx context.Context) (string, error) {
	var made struct {
		ID string `json:"id"`
	}
	err := c.decode(ctx, &made)
	if err == nil && made.ID == "" {
		err = errNoBatchAPI
	}
	return made.ID, err
}

func (c batchCall) do(parent context.Context, limit time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	// On a new connection, with no GetBody, a request is never sent twice.
	request := &http.Request{Method: http.MethodGet, URL: &c.url, Header: c.header(), Close: true}
	if c.write != nil {
		var size byteCount // not every gateway takes a body of unknown length
		if err := c.write(&size); err != nil {
			return err
		}
		request.Method, request.ContentLength, request.Body = http.MethodPost, int64(size), piped(c.write)
	}
	response, err := c.endpoint.pool.RoundTrip(request.WithContext(ctx))
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode/100 != 2 {
			return c.refusal(response, cancel)
		}
		err = read(response.Body)
	}
	switch {
	case err == nil, errors.Is(err, errNoBatchAPI), errors.Is(err, errTornResults):
		return err
	case parent.Err() == nil && ctx.Err() != nil:
		return fmt.Errorf("%s did not finish its answer within %s", c.url.Host, evidence.Duration(limit))
	}
	return errors.New(c.endpoint.explain(parent, err, harness.Request{Role: c.role}))
}

// header has the key only for the role's own address.
func (c batchCall) header() http.Header {
	own := parsed(c.endpoint.target.BaseURL)
	if c.url.Scheme != own.Scheme || c.url.Host != own.Host || !strings.HasPrefix(c.url.Path, own.Path+"/") {
		return http.Header{"User-Agent": {"labspec"}}
	}
	header := c.endpoint.headerFor(harness.Request{})
	header.Set("Accept", "*/*")
	header.Set("Content-Type", cmp.Or(c.contentType, "application/json"))
	return header
}

// refusal is a plain error for a status that may pass.
func (c batchCall) refusal(response *http.Response, cancel func()) error {
	got := wire.Response{Status: response.StatusCode, Header: response.Header}
	_ = c.endpoint.readBody(&got, httpCall{}, response.Body, cancel) // the status says enough
	reply := wire.ReadBatchError(got, c.endpoint.keys)
	status := cmp.Or(reply.InnerStatus, reply.Status)
	switch {
	case slices.Contains(missingStatuses, status):
		return &harness.BatchRefusal{Reply: reply}
	case slices.Contains(passingStatuses, status), status >= http.StatusInternalServerError:
		return errors.New(reply.Error)
	}
	tooLarge := status == http.StatusRequestEntityTooLarge || exceedsQueue(reply)
	reply.Error = withHint(reply.Error, c.endpoint.hint(reply, harness.Request{Role: c.role}))
	return &harness.BatchRefusal{Reply: reply, TooLarge: tooLarge}
}

var namesBatchLimit = regexp.MustCompile(
	`(token|request)_limit_exceeded|too_many_tasks|enqueued|(batch|file).{0,40}(too large|too many|exceed)`)

// exceedsQueue reports whether a smaller batch may be taken.
func exceedsQueue(reply harness.Reply) bool {
	return namesBatchLimit.MatchString(plainWords(reply.ErrorCode + " " + reply.Error))
}

// isMissing reports whether the server has nothing at a call's path.
func isMissing(err error) bool {
	refusal, refused := errors.AsType[*harness.BatchRefusal](err)
	return refused && slices.Contains(missingStatuses, refusal.Reply.Status)
}

// ifMissing adds a remedy to the error of a path at which the server has nothing.
func ifMissing(err error, remedy string) error {
	if refusal, _ := errors.AsType[*harness.BatchRefusal](err); isMissing(err) {
		refusal.Reply.Error = withHint(refusal.Reply.Error, remedy)
	}
	return err
}

// atFirstCall explains the error of a batch's first call, which shows whether the server has the API.
func atFirstCall(err error) error {
	if errors.Is(err, errNoBatchAPI) {
		return &harness.BatchRefusal{Reply: unsent(withHint(err.Error(), noBatchAPI))}
	}
	return ifMissing(err, noBatchAPI)
}

// The remedies for a path at which the server has nothing.
const (
	noBatchAPI = "this server seems to have no batch API, so run without --batch"
	lostBatch  = "a batch is seen only with a key of the account that made it, and its results are kept for about " +
		"a month. If they are gone, start a new run that reuses this one, with --ignore-missing"
)

// howToCancel lists the batches, for one whose id is not known yet.
func (b batches) howToCancel(batch evidence.Batch, path string) string {
	if batch.ID == "" {
		return b.call(batch, path).curl(http.MethodGet)
	}
	return b.call(batch, path+"/%s/cancel", batch.ID).curl(http.MethodPost)
}

// curl is a command that makes the call. It names a variable in place of the key.
func (c batchCall) curl(method string) string {
	api := c.endpoint.api
	name, key := c.endpoint.keyHeader("$" + cmp.Or(c.endpoint.keyName, "API_KEY"))
	command := fmt.Sprintf(`curl -X %s %s -H "%s: %s"`, method, text.ShellWord(c.url.String()), name, key)
	for _, name := range slices.Sorted(maps.Keys(api.Headers)) {
		command += fmt.Sprintf(` -H "%s: %s"`, name, api.Headers[name])
	}
	return command
}

func writeText(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}

type byteCount int64

func (n *byteCount) Write(data []byte) (int, error) {
	*n += byteCount(len(data))
	return len(data), nil
}

// piped returns what write writes, which ends when the reader is closed.
func piped(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		writer.CloseWithError(cmp.Or(write(buffered), buffered.Flush()))
	}()
	return reader
}
