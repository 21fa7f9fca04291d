package wire_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

func TestWire(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "wire")
}

const (
	key       = "sk-test-SECRET-0123456789"
	openai    = evidence.APIOpenAI
	anthropic = evidence.APIAnthropic
)

// read also checks that nothing marked as private is kept.
func read(api evidence.API, status int, body string) evidence.Reply {
	GinkgoHelper()
	reply := wire.Named(api).Read(wire.Response{Status: status, Body: []byte(body)}, secret.NewKeys(key))
	Expect(strings.ToUpper(fmt.Sprintf("%+v", reply))).NotTo(MatchRegexp("SECRET|PRIVATE"))
	return reply
}

func choice(reason, message string) string {
	return `{"choices":[{"finish_reason":` + reason + `,"message":` + message + `}]}`
}

func message(reason, content string) string {
	return `{"type":"message","stop_reason":` + reason + `,"content":` + content + `}`
}

func adding(members, body string) string { return "{" + members + "," + body[1:] }

var good = choice(`"stop"`, `{"content":"A"}`)

var _ = DescribeTable("a 200 is a response",
	func(api evidence.API, body, text string, finish evidence.Finish, reasoning bool) {
		reply := read(api, 200, body)
		Expect(reply.Class).To(Equal(evidence.ClassResponse), reply.Error)
		Expect(reply.Text).To(Equal(text))
		Expect(reply.Finish).To(Equal(finish))
		Expect(reply.Reasoning).To(Equal(reasoning))
	},
	Entry("after a byte order mark", openai, "\uFEFF"+good+"\n", "A", evidence.FinishStop, false),
	Entry("with an error whose fields are all empty", openai, adding(`"error":{"message":"","code":null}`, good), "A", evidence.FinishStop, false),
	Entry("with invalid UTF-8 and a lone surrogate", openai, choice(`"stop"`, "{\"content\":\"a\xffb\\ud83dc\\ud83d\\ude00\"}"), "a\uFFFDb\uFFFDc😀", evidence.FinishStop, false),
	Entry("with them in a block", anthropic, message(`"end_turn"`, "[{\"type\":\"text\",\"text\":\"\\udc00\xff\"}]"), "\uFFFD\uFFFD", evidence.FinishStop, false),
	Entry("with empty reasoning, refusal and tool fields", openai, choice(`"eos"`, `{"content":"A","reasoning":"","refusal":"","tool_calls":[ ],"function_call":{"name":""}}`), "A", evidence.FinishStop, false),
	Entry("with reasoning that is an object", openai, choice(`"STOP"`, `{"content":"A","reasoning":{"text":"PRIVATE"}}`), "A", evidence.FinishStop, true),
	Entry("with a part marked as a thought", openai, choice(`"stop"`, `{"content":[{"type":"text","thought":true,"text":"PRIVATE"},{"type":"reasoning","text":"PRIVATE"},{"type":"text","text":"A"}]}`), "A", evidence.FinishStop, true),
	Entry("with a refusal as a part", openai, choice(`"stop"`, `{"content":[{"type":"refusal","refusal":"No."}]}`), "", evidence.FinishFiltered, false),
	Entry("with a tool call that says stop", openai, choice(`"stop"`, `{"tool_calls":[{"id":"1"}]}`), "", evidence.FinishToolCall, false),
	Entry("filtered, with no message at all", openai, `{"choices":[{"finish_reason":"content_filter: OTHER"}]}`, "", evidence.FinishFiltered, false),
	Entry("with the key escaped and split between blocks", anthropic, message(`"stop_sequence"`, `[{"type":"text","text":"\u0073k-test-SEC"},{"type":"text","text":"RET-0123456789"}]`), "[REDACTED]", evidence.FinishStop, false),
	Entry("with the key for a model's name", openai, adding(`"model":"`+key+`"`, good), "A", evidence.FinishStop, false),
	Entry("at the end of the context window", anthropic, message(`"model_context_window_exceeded"`, `[{"type":"text","text":"<think>PRIVATE"}]`), "", evidence.FinishLength, true),
	Entry("with null content and a reason", anthropic, message(`"refusal"`, "null"), "", evidence.FinishFiltered, false),
)

var _ = DescribeTable("a 200 is a protocol error",
	func(api evidence.API, body, want string) {
		reply := read(api, 200, body)
		Expect(reply.Class).To(Equal(evidence.ClassProtocolError))
		Expect(reply.Error).To(ContainSubstring(want))
		Expect(reply.Text).To(BeEmpty())
		Expect(reply.InnerStatus).To(BeZero())
	},
	Entry("when it is blank", openai, " \n", "empty"),
	Entry("when it is null", openai, "null", "not a JSON object"),
	Entry("when it is a list", openai, "["+good+"]", "not a JSON object"),
	Entry("when it is bare text", openai, "<think>PRIVATE", "not a JSON object"),
	Entry("with a second value", openai, good+good, "not exactly one"),
	Entry("with a field twice", openai, choice(`"stop"`, `{"content":"A","PRIVATE":1,"PRIVATE":2}`), "a field twice"),
	Entry("with a field in capitals", openai, strings.Replace(good, "choices", "Choices", 1), "no choice"),
	Entry("when it is a stream", openai, ": wait\n\ndata: "+choice("null", `{"reasoning":"PRIVATE"}`)+"\n\ndata: [DONE]", "event stream"),
	Entry("when it is a stream's chunk", openai, `{"choices":[{"finish_reason":"stop","delta":{"content":"A"}}]}`, "no message"),
	Entry("with a null choice", openai, `{"choices":[null]}`, "no message"),
	Entry("with text for a message", openai, choice(`"stop"`, `"PRIVATE"`), "message has the wrong type"),
	Entry("with an object for content", openai, choice(`"stop"`, `{"content":{"text":"PRIVATE"}}`), "wrong type"),
	Entry("with a number for a block's text", anthropic, message(`"end_turn"`, `[{"type":"text","text":7319}]`), "wrong type"),
	Entry("with a block of no type", anthropic, message(`"end_turn"`, `[{"text":"PRIVATE"}]`), "no type"),
	Entry("with text for Anthropic's blocks", anthropic, message(`"end_turn"`, `"A"`), "wrong type"),
	Entry("with text for a count", openai, adding(`"usage":{"prompt_tokens":"12"}`, good), "/usage/prompt_tokens has the wrong type"),
	Entry("with neither text nor a reason", openai, choice("null", `{"content":null,"reasoning":"PRIVATE"}`), "neither"),
	Entry("with an empty object", anthropic, "{}", "neither"),
	Entry("when the server aborted", openai, choice(`"abort"`, `{"content":"A"}`), `"abort"`),
	Entry("with the key for a reason", openai, choice(`"`+key+`"`, `{"content":"A"}`), `"[REDACTED]"`),
	Entry("in the other API's format", anthropic, good, "another API"),
	Entry("with an error beside a good choice", openai, adding(`"error":"upstream died"`, good), "error inside HTTP 200: upstream died"),
	Entry("with an error of an unknown shape", openai, adding(`"error":{"why":"PRIVATE"}`, good), "reports an error"),
	Entry("with a vendor's own error number", openai, `{"error":{"code":1302,"message":"busy"}}`, "busy"),
)

var _ = DescribeTable("an error inside a 200 keeps its status",
	func(body string, status int, code string) {
		for _, api := range []evidence.API{openai, anthropic} {
			reply := read(api, 200, body)
			Expect(reply.Class).To(Equal(evidence.ClassProtocolError))
			Expect(reply.InnerStatus).To(Equal(status))
			Expect(reply.ErrorCode).To(Equal(code))
		}
	},
	Entry("as a number", `{"error":{"code":402}}`, 402, "402"),
	Entry("as a numeric string", `{"error":{"code":"401","type":"api_error"}}`, 401, "api_error"),
	Entry("beside the error", `{"error":"Slow down","status":429}`, 429, "429"),
	Entry("with no wrapper", `{"object":"error","code":403,"message":"no"}`, 403, "403"),
	Entry("in a choice", `{"choices":[{"error":{"code":429},"message":{"content":"A"}}]}`, 429, "429"),
	Entry("in a list", `[{"error":{"status":"RESOURCE_EXHAUSTED"}}]`, 429, "RESOURCE_EXHAUSTED"),
	Entry("in a stream", "event: error\ndata: {\"error\":{\"code\":429}}\n\n", 429, "429"),
	Entry("before a second value", `{"error":{"code":429}} {}`, 429, "429"),
	Entry("as rate_limit_error", `{"type":"error","error":{"type":"rate_limit_error"}}`, 429, "rate_limit_error"),
	Entry("as authentication_error", `{"type":"error","error":{"type":"authentication_error"}}`, 401, "authentication_error"),
	Entry("as permission_error", `{"type":"error","error":{"type":"permission_error"}}`, 403, "permission_error"),
	Entry("as billing_error", `{"type":"error","error":{"type":"billing_error"}}`, 402, "billing_error"),
	Entry("as insufficient_quota", `{"error":{"code":null,"type":"insufficient_quota"}}`, 402, "insufficient_quota"),
	Entry("as a code that is more exact than the type", `{"error":{"code":"invalid_api_key","type":"invalid_request_error"}}`, 401, "invalid_api_key"),
	Entry("as a bare name", `{"error":"Unauthorized"}`, 401, "Unauthorized"),
	Entry("with the key for a code", `{"error":{"code":"`+key+`","status":401}}`, 401, "[REDACTED]"),
)

var _ = DescribeTable("an HTTP error keeps a short, clean message",
	func(body, want string) {
		Expect(read(openai, 500, body).Error).To(Equal("HTTP 500 Internal Server Error" + want))
	},
	Entry("from a page's title", "<html><TITLE>Bad &amp; worse</TITLE>PRIVATE", ": Bad & worse"),
	Entry("from FastAPI's detail, without the input", `{"detail":[{"type":"missing","msg":"Field required","input":"PRIVATE"}]}`, ": Field required"),
	Entry("on one line", `{"error":{"message":"a\n\u001b[2Jb\u0007"}}`, `: a b\x07`),
	Entry("redacted before it is shortened", strings.Repeat("x", 228)+key+"tail", ": "+strings.Repeat("x", 228)+"[REDACTED]ta..."),
	Entry("without other fields", `{"error":{"message":"failed","failed_generation":"PRIVATE","metadata":{"raw":"PRIVATE"}}}`, ": failed"),
	Entry("without a completion", choice(`"stop"`, `{"content":"PRIVATE"}`), ""),
	Entry("without cut JSON", `{"error":{"x":"PRIVATE`, ""),
	Entry("without a think block", `{"error":{"message":"got <think>PRIVATE</think> instead"}}`, ": got [reasoning dropped] instead"),
	Entry("without what a closing tag ends", `{"error":{"message":"PRIVATE</think> failed"}}`, ": [reasoning dropped] failed"),
	Entry("without quoted reasoning", `{"error":{"message":"upstream sent {\"reasoning_content\":\"PRIVATE\"}"}}`, `: upstream sent {" [reasoning dropped]`),
	Entry("that may speak of reasoning", `{"error":{"message":"reasoning models take no 'thinking' field"}}`, ": reasoning models take no 'thinking' field"),
)

var _ = Describe("usage", func() {
	DescribeTable("is unknown, and the answer kept, where a count is", func(count string) {
		reply := read(openai, 200, adding(`"usage":{"prompt_tokens":`+count+`,"completion_tokens":6.0,"total_tokens":1e3}`, good))
		Expect(reply.Text).To(Equal("A"))
		Expect(reply.Usage).To(Equal(evidence.Usage{Output: new(int64(6)), Total: new(int64(1000))}))
	}, Entry("null", "null"), Entry("negative", "-1"), Entry("fractional", "2.5"), Entry("huge", "9223372036854775807"), Entry("infinite", "1e999"))

	DescribeTable("has no Anthropic input", func(usage string) {
		Expect(read(anthropic, 200, adding(`"usage":`+usage, message(`"end_turn"`, "[]"))).Usage).To(BeZero())
	},
		Entry("when only the cache is counted", `{"cache_read_input_tokens":5}`),
		Entry("when a part cannot be true", `{"input_tokens":9,"cache_read_input_tokens":-5}`),
	)
})

var _ = DescribeTable("Retry-After",
	func(value, millis string, want int) {
		const now = "Wed, 30 Sep 2026 05:00:00 GMT"
		header := http.Header{"Retry-After": {value}, "Retry-After-Ms": {millis}, "Date": {now}}
		got := wire.WithWait(evidence.Reply{}, header).RetryAfterMS
		if want < 0 {
			Expect(got).To(BeNil())
		} else {
			Expect(got).To(HaveValue(BeEquivalentTo(want)))
		}
	},
	Entry("may be zero", "0", "", 0),
	Entry("may have a fraction", "1.1", "", 1100),
	Entry("is rounded up to a millisecond", "9", "0.2", 1),
	Entry("is read when the milliseconds are nonsense", "2", "soon", 2000),
	Entry("is zero for a past date", "Wed, 30 Sep 2026 04:00:00 GMT", "", 0),
	Entry("may be a date in an old format", "Wed Sep 30 05:00:09 2026", "", 9000),
	Entry("is at most a year", strings.Repeat("9", 400), "", 31_536_000_000),
	Entry("is at most a year as a date", "Fri, 31 Dec 9999 23:59:59 GMT", "", 31_536_000_000),
	Entry("is ignored when it is NaN", "NaN", "Inf", -1),
	Entry("is ignored when it has an exponent or a sign", "1e3", "+5", -1),
)
