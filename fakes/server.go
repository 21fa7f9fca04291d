package fakes

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// A Server is an OpenAI-compatible endpoint on loopback. It needs no key. It passes on messages,
// tools and a reply's schema, and streams when asked. It does not model reasoning, and Chat
// Completions cannot say that a tool's result is an error.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	server   *httptest.Server
	received atomic.Int64
}

// NewServer serves a fake, such as a [Model] or a [Script]. An HTTP error is sent with its status,
// another failure that is an overflow as a 400, and the rest as a 502. Close the server when done.
func NewServer(fake harness.Transport) *Server {
	s := &Server{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			sendFailure(w, Status(http.StatusNotFound))
			return
		}
		s.received.Add(1)
		var body chatRequest
		if err := json.UnmarshalRead(r.Body, &body); err != nil || len(body.Messages) == 0 {
			sendFailure(w, Status(http.StatusBadRequest))
			return
		}
		switch reply := fake.Send(r.Context(), body.request()); {
		case reply.Class != evidence.ClassResponse:
			sendFailure(w, reply)
		case body.Stream:
			sendStream(w, completionOf(reply), body.StreamOptions.IncludeUsage)
		default:
			sendJSON(w, http.StatusOK, completionOf(reply))
		}
	}))
	s.URL = s.server.URL + "/v1"
	return s
}

// Received returns the number of completion requests so far.
func (s *Server) Received() int { return int(s.received.Load()) }

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

type chatRequest struct {
	Model    string        `json:"model"`
	Messages []chatMessage `json:"messages"`
	Tools    []struct {
		Function evidence.Tool `json:"function"`
	} `json:"tools"`
	Format struct {
		JSONSchema struct {
			Schema stdjson.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatMessage struct {
	Role       string     `json:"role,omitempty"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	Index    *int         `json:"index,omitzero"`
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

func (r chatRequest) request() harness.Request {
	request := harness.Request{Model: r.Model, Messages: make([]harness.Message, len(r.Messages)), Schema: r.Format.JSONSchema.Schema}
	for i, m := range r.Messages {
		message := harness.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls, evidence.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		request.Messages[i] = message
	}
	for _, tool := range r.Tools {
		request.Tools = append(request.Tools, tool.Function)
	}
	return request
}

type completion struct {
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   usage    `json:"usage,omitzero"`
}

type choice struct {
	Index   int          `json:"index"`
	Message *chatMessage `json:"message,omitzero"`
	Delta   *chatMessage `json:"delta,omitzero"`
	Finish  string       `json:"finish_reason,omitempty"`
}

type usage struct {
	Input         *int64       `json:"prompt_tokens,omitzero"`
	Output        *int64       `json:"completion_tokens,omitzero"`
	Total         *int64       `json:"total_tokens,omitzero"`
	InputDetails  usageDetails `json:"prompt_tokens_details,omitzero"`
	OutputDetails usageDetails `json:"completion_tokens_details,omitzero"`
}

type usageDetails struct {
	Cached     *int64 `json:"cached_tokens,omitzero"`
	CacheWrite *int64 `json:"cache_write_tokens,omitzero"`
	Reasoning  *int64 `json:"reasoning_tokens,omitzero"`
}

var finishReasons = map[evidence.Finish]string{
	evidence.FinishStop: "stop", evidence.FinishLength: "length", evidence.FinishFiltered: "content_filter", evidence.FinishToolCall: "tool_calls",
}

func completionOf(reply harness.Reply) completion {
	answer := choice{Message: &chatMessage{Role: "assistant", Content: reply.Text}, Finish: finishReasons[reply.Finish]}
	if reply.Overflow {
		answer.Finish = "model_context_window_exceeded"
	}
	for _, call := range reply.ToolCalls() {
		answer.Message.ToolCalls = append(answer.Message.ToolCalls, chatCall{ID: call.ID, Type: "function", Function: chatFunction{call.Name, call.Arguments}})
	}
	u := reply.Usage
	return completion{evidence.SimulatedModel, []choice{answer},
		usage{u.Input, u.Output, u.Total, usageDetails{Cached: u.Cached, CacheWrite: u.CacheWrite}, usageDetails{Reasoning: u.Reasoning}}}
}

// sendStream sends the text and each call's arguments in small pieces, as a real server would.
func sendStream(w http.ResponseWriter, whole completion, withUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(chunk completion) {
		chunk.Model = whole.Model
		data, _ := json.Marshal(chunk) // text that is not UTF-8 has become U+FFFD in pieces
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	sendDelta := func(delta chatMessage) { send(completion{Choices: []choice{{Delta: &delta}}}) }

	answer := whole.Choices[0]
	sendDelta(chatMessage{Role: "assistant"})
	for _, piece := range pieces(answer.Message.Content) {
		sendDelta(chatMessage{Content: piece})
	}
	for i, call := range answer.Message.ToolCalls {
		sendDelta(chatMessage{ToolCalls: []chatCall{{Index: &i, ID: call.ID, Type: call.Type, Function: chatFunction{Name: call.Function.Name}}}})
		for _, piece := range pieces(call.Function.Arguments) {
			sendDelta(chatMessage{ToolCalls: []chatCall{{Index: &i, Function: chatFunction{Arguments: piece}}}})
		}
	}
	send(completion{Choices: []choice{{Delta: &chatMessage{}, Finish: cmp.Or(answer.Finish, "stop")}}})
	if withUsage {
		send(completion{Usage: whole.Usage})
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func pieces(text string) []string {
	var all []string
	for piece := range slices.Chunk([]rune(text), 16) {
		all = append(all, string(piece))
	}
	return all
}

func sendFailure(w http.ResponseWriter, reply harness.Reply) {
	var body struct {
		Error struct {
			Message string `json:"message"`
			Code    string `json:"code,omitempty"`
		} `json:"error,omitzero"`
	}
	body.Error.Message = reply.Error
	status := http.StatusBadGateway
	if reply.Overflow {
		status, body.Error.Code = http.StatusBadRequest, "context_length_exceeded"
	}
	if reply.Class == evidence.ClassHTTPError {
		status = reply.Status
		if reply.RetryAfterMS != nil {
			w.Header().Set("Retry-After-Ms", strconv.FormatInt(*reply.RetryAfterMS, 10))
		}
	}
	sendJSON(w, status, body)
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // the client has gone, and will record that itself
}
