package proxy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

const (
	rolesPath   = "/roles/"
	tokenPrefix = "sk-"
	maxBody     = 32 << 20
	// streamPiece keeps an event within the line that any client reads.
	streamPiece = 4096
)

// buffers are used again, because each of a program's calls brings its whole history.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A relay turns one program's HTTP calls into steps of its episode.
type relay struct {
	// episode, and not a client's connection, limits a step: it is paid for whether or not the client waits.
	episode context.Context
	fail    context.CancelCauseFunc
	token   string
	model   harness.Model
	// refusal is the last one, which may explain why the program failed.
	refusal atomic.Pointer[string]

	// turn is held for a step, so that a client's retry waits for the try that it gave up on.
	turn   sync.Mutex
	echoes echoes
	// latest has each role's last call.
	latest map[string]*wire.Call
	// unclaimed has the answers whose client had hung up, by the hash of their call.
	unclaimed map[[sha256.Size]byte][]wire.Answer
}

func newRelay(episode context.Context, fail context.CancelCauseFunc, token string, model harness.Model) *relay {
	return &relay{episode: episode, fail: fail, token: token, model: model, echoes: echoes{}, latest: map[string]*wire.Call{}, unclaimed: map[[sha256.Size]byte][]wire.Answer{}}
}

func (p *relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.admits(r) {
		p.refuse(w, http.StatusUnauthorized, "the call lacks this job's token; send the value of OPENAI_API_KEY or ANTHROPIC_API_KEY as the key")
		return
	}
	role, path := splitPath(r.URL)
	api, post := wire.APIOf(path), r.Method == http.MethodPost
	if name, ok := strings.CutPrefix(path, "/models"); ok && r.Method == http.MethodGet {
		sendModels(w, strings.TrimPrefix(name, "/"))
		return
	}
	if !post || api == "" && path != "/messages/count_tokens" {
		p.refuse(w, http.StatusNotFound, fmt.Sprintf("%s %+.100q is not served; POST to /chat/completions, /messages or /responses", r.Method, path))
		return
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	body, err := readBody(w, r, buffer)
	if err != nil {
		p.refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	}
	if api == "" {
		send(w, http.StatusOK, "application/json", fmt.Appendf(nil, `{"input_tokens":%d}`, (len(body)+3)/4))
		return
	}

	answer, err := p.step(r, role, api, body)
	if err != nil {
		sendError(w, http.StatusBadRequest, "invalid_request_error", "labspec: "+err.Error())
		return
	}
	contentType, data := answer.Body(streamPiece)
	send(w, http.StatusOK, contentType, data)
}

func (p *relay) admits(r *http.Request) bool {
	_, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return slices.ContainsFunc([]string{bearer, r.Header.Get("X-Api-Key"), r.Header.Get("Api-Key")}, func(key string) bool {
		return subtle.ConstantTimeCompare([]byte(key), []byte(p.token)) == 1
	})
}

// splitPath leaves out /v1, which some clients add to a base URL and others expect in it.
func splitPath(address *url.URL) (role, path string) {
	path = address.EscapedPath()
	if rest, ok := strings.CutPrefix(path, rolesPath); ok {
		role, _, _ = strings.Cut(rest, "/")
		path = rest[len(role):]
		role, _ = url.PathUnescape(role) // EscapedPath is valid
	}
	for strings.HasPrefix(path, "/v1/") {
		path = path[len("/v1"):]
	}
	return role, path
}

// read takes the token out of a call: a program that shows its environment to the model must not put it in the record.
func (p *relay) read(role string, api evidence.API, header http.Header, body []byte) (*wire.Call, error) {
	// The token's random part starts with a rarer letter than its prefix, so it is much quicker to look for.
	if bytes.Contains(body, []byte(strings.TrimPrefix(p.token, tokenPrefix))) {
		body = bytes.ReplaceAll(body, []byte(p.token), []byte(secret.Mark))
	}
	header = maps.Clone(header)
	maps.DeleteFunc(header, func(_ string, values []string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, p.token) })
	})
	call, err := p.latest[role].Next(api, header, body)
	if err != nil {
		return nil, err
	}
	p.echoes.restore(call.Request.Messages[call.Repeated:])
	p.latest[role], call.Request.Role = call, role
	return call, call.Unrecordable
}

func (p *relay) step(r *http.Request, role string, api evidence.API, body []byte) (wire.Answer, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	call, err := p.read(role, api, r.Header, body)
	if err != nil {
		p.refusal.Store(new(err.Error()))
		return wire.Answer{}, err
	}
	if err := r.Context().Err(); err != nil {
		return wire.Answer{}, err
	}
	key := sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(append([]byte(r.URL.Path), body...)) })
	if len(p.unclaimed) > 0 && len(p.unclaimed[key()]) > 0 {
		waiting := p.unclaimed[key()]
		p.unclaimed[key()] = waiting[1:]
		return waiting[0], nil
	}

	reply, err := p.model(p.episode, call.Request)
	if err != nil {
		p.fail(err)
		return wire.Answer{}, err
	}
	answer := call.Answer(reply)
	p.echoes.expect(answer.Message(), reply.Message())
	if r.Context().Err() != nil {
		p.unclaimed[key()] = append(p.unclaimed[key()], answer)
	}
	return answer, nil
}

func (p *relay) refuse(w http.ResponseWriter, status int, why string) {
	p.refusal.Store(&why)
	sendError(w, status, "invalid_request_error", "labspec: "+why)
}

func readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer) ([]byte, error) {
	tooLarge := fmt.Errorf("the request is over the limit of %d MiB", maxBody>>20)
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	body.Reset()
	body.Grow(int(r.ContentLength) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	return body.Bytes(), nil // one that was cut short is refused as JSON
}

// sendModels answers in OpenAI's and Anthropic's forms at once. Every name exists, since each leads to the role's model.
func sendModels(w http.ResponseWriter, name string) {
	const form = `{"id":%s,"object":"model","type":"model","display_name":%[1]s,"owned_by":"labspec","created":0,"created_at":"1970-01-01T00:00:00Z"}`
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
