package transport

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/transport/internal/wire"
)

func FuzzOpenAIReply(f *testing.F)    { fuzzReply(f, evidence.APIOpenAI) }
func FuzzAnthropicReply(f *testing.F) { fuzzReply(f, evidence.APIAnthropic) }

func fuzzReply(f *testing.F, api evidence.API) {
	for _, c := range append(samples("replies.json"), samples("failures.json")...) {
		f.Add(uint16(c.Status), c.Headers["Retry-After"], []byte(c.Body))
	}
	f.Add(uint16(200), "1.5", []byte("event: error\ndata: {\"error\":{\"type\":\"rate_limit_error\",\"message\":\"\\ud800"+testKey+"\"}}\n\n"))
	f.Add(uint16(422), "", []byte(`{"detail":[{"msg":"<think>a</think> b"}]}`))
	keys := secret.NewKeys(testKey)

	f.Fuzz(func(t *testing.T, status uint16, retryAfter string, body []byte) {
		reply := wire.Read(api, wire.Response{Status: int(status), Header: http.Header{"Retry-After": {retryAfter}}, Body: body}, keys)
		line, err := json.Marshal(reply)
		check := func(ok bool, problem string) {
			if !ok {
				t.Errorf("%s: %+v", problem, reply)
			}
		}
		response := reply.Class == evidence.ClassResponse
		check(err == nil, "the reply cannot be stored")
		check(!strings.Contains(string(line), testKey), "the key is stored")
		outcome := response && reply.Error != ""
		check(outcome || (status/100 != 2) == (reply.Class == evidence.ClassHTTPError), "the class contradicts the status")
		check(response || reply.Error != "", "a failure has no error")
		check(!outcome || reply.Finish != "" && reply.Finish != evidence.FinishStop, "an error passes for a finished answer")
		check(!response || reply.InnerStatus == 0 && (reply.Status == 0 || reply.Status/100 == 2), "a response has an error's status")
		check(response || reply.Text == "" && reply.Finish == "", "a failure has an answer")
		check(!strings.HasPrefix(strings.TrimSpace(reply.Text), "<think>"), "reasoning is stored")
		check(len(reply.Error) < 1200, "the error is long")
		for _, field := range []string{reply.Error, reply.ErrorCode, reply.ServedModel} {
			check(!strings.ContainsAny(field, "\n\r\x1b\x00"), "a field is not one printable line")
		}
		for _, n := range []*int64{reply.Usage.Input, reply.Usage.Output, reply.Usage.Total, reply.RetryAfterMS} {
			check(n == nil || *n >= 0 && *n < 1<<40, "a number is out of range")
		}
	})
}
