// Package relay turns a client library's HTTP calls into steps of an episode, and the replies into its answers. It
// serves an outside program on loopback, and Go code in process.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

const (
	// RolesPath starts the address of a role that is not the job's.
	RolesPath = "/roles/"
	maxBody   = 32 << 20
	// streamPiece keeps an event within the line that any client reads.
	streamPiece = 4096
)

var served = wire.List(func(api *wire.API) string { return api.Path }) + " or " + wire.Embeddings.Path

// A Relay serves one program's HTTP calls.
type Relay struct {
	stepper
	token string
	keys  secret.Keys
	// refusal is the last one, which may explain why the program failed.
	refusal atomic.Pointer[string]
}

// New returns a relay for the calls that bear the token. It calls fail when the episode cannot make a step.
func New(episode context.Context, fail func(error), token string, model Model) *Relay {
	keys := secret.Held().With(token)
	return &Relay{stepper: stepper{episode: episode, fail: fail, model: model}, token: token, keys: keys}
}

// Refusal says why the last call that was refused was, and is empty if none was.
func (p *Relay) Refusal() string { return *cmp.Or(p.refusal.Load(), new("")) }

func (p *Relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.admits(r) {
		const remedy = "send the value of OPENAI_API_KEY or ANTHROPIC_API_KEY as the key"
		p.refuse(w, http.StatusUnauthorized, "the call lacks this job's token; "+remedy)
		return
	}
	role, path := splitPath(r.URL)
	if name, ok := strings.CutPrefix(path, "/models"); ok && r.Method == http.MethodGet {
		sendModels(w, strings.TrimPrefix(name, "/"))
		return
	}
	api, onlyCounts := wire.AtPath(path), path == "/messages/count_tokens"
	if r.Method != http.MethodPost || api == nil && !onlyCounts {
		p.refuse(w, http.StatusNotFound, fmt.Sprintf("%s %+.100q is not served; POST to %s", r.Method, path, served))
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		p.refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	}
	if onlyCounts {
		send(w, http.StatusOK, "application/json", fmt.Appendf(nil, `{"input_tokens":%d}`, (len(body)+3)/4))
		return
	}

	call, err := p.read(role, api, r.Header, body)
	if err != nil {
		p.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	call.KeepQuery(r.URL.Query())
	stop := keepWaiting(w, call)
	answer, err := p.step(r, call, body)
	begun := stop()
	switch {
	case err != nil && begun:
		panic(http.ErrAbortHandler) // the status has gone, so only a cut connection can say that it failed
	case err != nil:
		sendError(w, http.StatusBadRequest, "invalid_request_error", "labspec: "+err.Error())
	case begun:
		_, _ = w.Write(answer.Body(streamPiece)) // a client that has gone will say so itself
	default:
		send(w, http.StatusOK, call.ContentType(), answer.Body(streamPiece))
	}
}

// keepWaiting sends padding every second, so that a client does not time out while the run waits for a rate limit, a
// retry or a long reply. Its stop function reports whether any was sent.
func keepWaiting(w http.ResponseWriter, call *wire.Call) (stop func() (begun bool)) {
	done, sent := make(chan struct{}), make(chan bool)
	go func() {
		ticker, begun := time.NewTicker(time.Second), false
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				w.Header().Set("Content-Type", call.ContentType())
				_, _ = io.WriteString(w, call.Padding()) // the request's context shows a client that has gone
				_ = http.NewResponseController(w).Flush()
				begun = true
			case <-done:
				sent <- begun
				return
			}
		}
	}()
	return func() bool {
		close(done)
		return <-sent
	}
}

// admits takes the token in the header of any API's key, or in Azure's.
func (p *Relay) admits(r *http.Request) bool {
	_, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	keys := []string{bearer, r.Header.Get("Api-Key")}
	for _, api := range wire.APIs {
		keys = append(keys, r.Header.Get(api.KeyHeader))
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		return subtle.ConstantTimeCompare([]byte(key), []byte(p.token)) == 1
	})
}

// splitPath leaves out /v1, which some clients add to a base URL and others expect in it.
func splitPath(address *url.URL) (role, path string) {
	path = address.EscapedPath()
	if rest, ok := strings.CutPrefix(path, RolesPath); ok {
		role, _, _ = strings.Cut(rest, "/")
		path = rest[len(role):]
		role, _ = url.PathUnescape(role) // EscapedPath is valid
	}
	for strings.HasPrefix(path, "/v1/") {
		path = path[len("/v1"):]
	}
	return role, path
}

// read takes the token and other secrets out of a call, since a program's tools may have printed them.
func (p *Relay) read(role string, api *wire.API, header http.Header, body []byte) (*wire.Call, error) {
	header = maps.Clone(header)
	maps.DeleteFunc(header, func(_ string, values []string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, p.token) })
	})
	call, err := api.ReadCall(header, []byte(p.keys.Redact(string(body))))
	if err != nil {
		return nil, err
	}
	call.Request.Role = role
	return call, call.Unrecordable
}

func (p *Relay) refuse(w http.ResponseWriter, status int, why string) {
	p.refusal.Store(&why)
	sendError(w, status, "invalid_request_error", "labspec: "+why)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, maxBody)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, fmt.Errorf("the request is over the limit of %d MiB", maxBody>>20)
	}
	return body.Bytes(), nil // one that was cut short is refused as JSON
}

// sendModels answers in OpenAI's and Anthropic's forms at once. Every name exists, and leads to the role's model.
func sendModels(w http.ResponseWriter, name string) {
	const form = `{"id":%s,"object":"model","type":"model","display_name":%[1]s,"owned_by":"labspec",` +
		`"created":0,"created_at":"1970-01-01T00:00:00Z"}`
	body := fmt.Appendf(nil, `{"object":"list","has_more":false,"data":[`+form+`]}`, `"labspec"`)
	if name != "" {
		id, _ := json.Marshal(name) // an escaped path is ASCII
		body = fmt.Appendf(nil, form, id)
	}
	send(w, http.StatusOK, "application/json", body)
}

func sendError(w http.ResponseWriter, status int, code, message string) {
	send(w, status, "application/json", wire.ErrorBody(code, message))
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone will say so itself
}
