package fakes

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// A Server is an OpenAI-compatible endpoint on loopback. It needs no key.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	server   *httptest.Server
	received atomic.Int64
}

// NewServer serves a fake, such as a [Model] or a [Script]. An HTTP error is sent with its status,
// and any other failure as a 502. Close the server when done.
func NewServer(fake harness.Transport) *Server {
	s := &Server{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			respond(w, Status(http.StatusNotFound))
			return
		}
		s.received.Add(1)
		var body struct {
			Model    string            `json:"model"`
			Messages []harness.Message `json:"messages"`
		}
		if err := json.UnmarshalRead(r.Body, &body); err != nil || len(body.Messages) == 0 {
			respond(w, Status(http.StatusBadRequest))
			return
		}
		respond(w, fake.Send(r.Context(), harness.Request{Model: body.Model, Messages: body.Messages}))
	}))
	s.URL = s.server.URL + "/v1"
	return s
}

// Received returns the number of completion requests so far.
func (s *Server) Received() int { return int(s.received.Load()) }

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

type completion struct {
	Model   string   `json:"model,omitempty"`
	Choices []choice `json:"choices,omitempty"`
	Usage   struct {
		Input  *int64 `json:"prompt_tokens,omitzero"`
		Output *int64 `json:"completion_tokens,omitzero"`
		Total  *int64 `json:"total_tokens,omitzero"`
	} `json:"usage,omitzero"`
	Error struct {
		Message string `json:"message"`
	} `json:"error,omitzero"`
}

type choice struct {
	Message harness.Message `json:"message"`
	Finish  string          `json:"finish_reason,omitempty"`
}

var finishReasons = map[evidence.Finish]string{
	evidence.FinishStop: "stop", evidence.FinishLength: "length", evidence.FinishFiltered: "content_filter", evidence.FinishToolCall: "tool_calls",
}

func respond(w http.ResponseWriter, reply harness.Reply) {
	var body completion
	w.Header().Set("Content-Type", "application/json")
	switch reply.Class {
	case evidence.ClassResponse:
		body.Model = evidence.SimulatedModel
		body.Choices = []choice{{harness.Message{Role: "assistant", Content: reply.Text}, finishReasons[reply.Finish]}}
		body.Usage.Input, body.Usage.Output, body.Usage.Total = reply.Usage.Input, reply.Usage.Output, reply.Usage.Total
	case evidence.ClassHTTPError:
		if reply.RetryAfterMS != nil {
			w.Header().Set("Retry-After-Ms", strconv.FormatInt(*reply.RetryAfterMS, 10))
		}
		w.WriteHeader(reply.Status)
	default:
		w.WriteHeader(http.StatusBadGateway)
	}
	body.Error.Message = reply.Error
	_ = json.MarshalWrite(w, &body) // the client has gone, and will record that itself
}
