package wire_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

func streamed(api evidence.API, events ...string) evidence.Reply {
	body := "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"
	stream := wire.Named(api).ReadStream(strings.NewReader(body), 1<<20)
	return wire.Named(api).Read(wire.Response{Status: 200, Body: []byte(body), Stream: stream}, secret.NewKeys(key))
}

// chunks streams a Chat reply with these deltas.
func chunks(reason string, deltas ...string) evidence.Reply {
	GinkgoHelper()
	var events []string
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	reply := streamed(openai, append(events, `{"choices":[{"finish_reason":"`+reason+`"}]}`, "[DONE]")...)
	Expect(reply.Class).To(Equal(evidence.ClassResponse), reply.Error)
	return reply
}

func piece(labels, name, arguments string) string {
	return fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, labels, name, arguments)
}

func output(items string) string { return `{"status":"completed","output":[` + items + `]}` }

func calls(reply evidence.Reply) string { return fmt.Sprint(reply.ToolCalls()) }

var _ = DescribeTable("a Chat stream's pieces make calls",
	func(want string, pieces ...string) { Expect(calls(chunks("tool_calls", pieces...))).To(Equal(want)) },
	Entry("when they are interleaved", "[{a f {1}} {b g {2}}]",
		piece(`"index":0,"id":"a",`, "f", "{"), piece(`"index":1,"id":"b",`, "g", "{"), piece(`"index":0,`, "", "1}"), piece(`"index":1,`, "", "2}")),
	Entry("when the index is always 0", "[{a f {1} {b f {2}}]", piece(`"index":0,"id":"a",`, "f", "{1"), piece(`"index":0,"id":"b",`, "f", "{"), piece(`"index":0,`, "", "2}")),
	Entry("when later ones have neither index nor id", "[{a f {1}}]", piece(`"id":"a",`, "f", "{"), piece("", "", "1}")),
	Entry("when none has either", "[{ f {}} { f {}}]", piece(`"id":"",`, "f", "{}"), piece(`"id":"",`, "f", "{}")),
	Entry("when ids are repeated", "[{a f {}} {a f {}} {a g {}}]", piece(`"id":"a",`, "f", "{}"), piece(`"id":"a",`, "f", "{}"), piece(`"index":2,"id":"a",`, "g", "{}")),
	Entry("when each repeats the id and the name", "[{a f {}}]", piece(`"index":0,"id":"a",`, "f", "{"), piece(`"index":0,"id":"a",`, "f", "}"), piece(`"index":0,"id":"a",`, "f", "")),
	Entry("when each has an id of its own", "[{a f {}}]", piece(`"index":0,"id":"a",`, "f", "{"), piece(`"index":0,"id":"b",`, "", "}")),
	Entry("with blank arguments", "[{a f {}}]", piece(`"id":"a",`, "f", " ")),
	Entry("with arguments as an object", `[{a f {"b": 1}}]`, `{"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"b": 1}}}]}`),
	Entry("in the older form", "[{ f {1}}]", `{"function_call":{"name":"f","arguments":"{"}}`, `{"function_call":{"arguments":"1}"}}`),
	Entry("without a key that they split", `[{[REDACTED] [REDACTED] {"k":"[REDACTED]"}}]`,
		piece(`"id":"`+key+`",`, key[:9], `{"k":"`+key[:9]), piece("", key[9:], key[9:]+`"}`)),
	Entry("without reasoning that they split", "[{a f {}}]", piece(`"id":"a",`, "<think>PRIVATE</think>f", "<thi"), piece("", "", "nk>PRIVATE</think>{}")),
	Entry("with tags that are a value", `[{a f {"html":"x\n</think>\ny"}}]`, piece(`"id":"a",`, "f", `{"html":"x\n</think>\ny"}`)),
)

var _ = Describe("a stream", func() {
	It("is joined before its text is decoded and cleaned", func() {
		reply := chunks("stop", `{"content":"<thi"}`, `{"content":"nk>PRIVATE</think>\ud83d"}`, `{"content":"\ude00 `+key[:9]+`"}`, `{"content":"`+key[9:]+`"}`)
		Expect(reply).To(SatisfyAll(HaveField("Text", "😀 [REDACTED]"), HaveField("Reasoning", true), HaveField("Carry", BeNil())))
	})

	It("may have blocks for content, or a refusal", func() {
		Expect(chunks("stop", `{"content":[{"type":"thinking","thinking":[]}]}`, `{"content":[{"type":"text","text":"A"}]}`, `{"content":"B"}`)).
			To(SatisfyAll(HaveField("Text", "AB"), HaveField("Reasoning", true)))
		Expect(chunks("stop", `{"refusal":"No"}`, `{"refusal":null}`).Finish).To(Equal(evidence.FinishFiltered))
	})

	It("does not make up arguments for a call that was cut before them", func() {
		Expect(calls(chunks("length", piece(`"id":"a",`, "f", ""), piece(`"id":"b",`, "g", "")))).To(Equal("[{a f {}} {b g }]"))
		for reason, want := range map[string]string{"tool_use": "[{a f {}}]", "max_tokens": "[{a f }]"} {
			Expect(calls(streamed(anthropic, `{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
				`{"type":"new_kind","delta":7}`, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, `{"type":"message_stop"}`))).To(Equal(want))
		}
	})

	It("need not repeat its items at the end", func() {
		Expect(calls(streamed(responses, `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"f"}}`,
			`{"type":"response.completed","response":`+output("")+`}`))).To(Equal("[{a f {}}]"))
	})

	DescribeTable("fails", func(api evidence.API, want string, events ...string) {
		Expect(streamed(api, events...)).To(SatisfyAll(HaveField("Class", evidence.ClassProtocolError), HaveField("Error", ContainSubstring(want)), HaveField("Text", "")))
	},
		Entry("with no finish reason", openai, "before its end", `{"choices":[{"delta":{"content":"A"}}]}`, "[DONE]"),
		Entry("with nothing after it", openai, "before its end", `{"choices":[{"delta":{"content":"A"},"finish_reason":"stop"}]}`),
		Entry("with an error after it", openai, "gone", `{"choices":[{"delta":{"content":"A"},"finish_reason":"stop"}]}`, `{"error":"gone"}`, "[DONE]"),
		Entry("with a damaged event", openai, "malformed", `{"choices":[{"delta":{"content":"A`, `{"choices":[{"finish_reason":"stop"}]}`, "[DONE]"),
		Entry("with no event", openai, "before its end", ""),
		Entry("with no stop reason", anthropic, "before its end", `{"type":"content_block_start","content_block":{"type":"text","text":"A"}}`, `{"type":"message_stop"}`),
		Entry("with a lost block", anthropic, "never started", `{"type":"content_block_delta","delta":{"text":"A"}}`),
		Entry("with a piece that is not text", anthropic, "wrong type",
			`{"type":"content_block_start","content_block":{"type":"tool_use"}}`,
			`{"type":"content_block_delta","delta":{"partial_json":7}}`),
		Entry("with a lost piece", anthropic, "wrong type",
			`{"type":"content_block_start","content_block":{"type":"text"}}`, `{"type":"content_block_delta"}`),
		Entry("with an error in a completed reply", responses, "reports an error",
			`{"type":"response.completed","response":{"status":"completed","output":[],"error":{"code":"x"}}}`),
		Entry("with [DONE] for its end", responses, "before its end", `{"type":"response.output_text.delta","delta":"A"}`, "[DONE]"),
	)
})

var _ = DescribeTable("a reply of the Responses API",
	func(body string, class evidence.Class, finish evidence.Finish) {
		Expect(read(responses, 200, body)).To(SatisfyAll(HaveField("Class", class), HaveField("Finish", finish)))
	},
	Entry("may refuse", output(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), evidence.ClassResponse, evidence.FinishFiltered),
	Entry("may be filtered", `{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}`, evidence.ClassResponse, evidence.FinishFiltered),
	Entry("may be cut inside a call", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"function_call"}]}`, evidence.ClassResponse, evidence.FinishLength),
	Entry("is no answer while it is queued", `{"status":"queued","output":[]}`, evidence.ClassProtocolError, evidence.Finish("")),
	Entry("nor when incomplete for no reason", `{"status":"incomplete","output":[]}`, evidence.ClassProtocolError, evidence.Finish("")),
	Entry("nor without output", `{"status":"completed"}`, evidence.ClassProtocolError, evidence.Finish("")),
)

var _ = Describe("a carry", func() {
	const call = `"tool_calls":[{"id":"a","function":{"name":"f"}}]`

	DescribeTable("is left out", func(api evidence.API, body string) {
		Expect(read(api, 200, body)).To(SatisfyAll(HaveField("Class", evidence.ClassResponse), HaveField("Carry", BeNil())))
	},
		Entry("of an answer", openai, choice(`"stop"`, `{"content":"A","reasoning_content":"PRIVATE","reasoning_details":[{}]}`)),
		Entry("of a call with empty reasoning", openai, choice(`"stop"`, `{"reasoning_content":"","reasoning_details":[],`+call+`}`)),
		Entry("of Claude's answer", anthropic, message(`"end_turn"`, `[{"type":"thinking","thinking":"PRIVATE"},{"type":"text","text":"A"}]`)),
		Entry("of reasoning that is only summarised", responses, output(`{"type":"reasoning","id":"r","summary":[{}]},{"type":"function_call"}`)),
		Entry("of reasoning that led to nothing", responses, output(`{"type":"reasoning","encrypted_content":"PRIVATE"}`)),
	)

	It("has DeepSeek's reasoning for every turn while tools are offered, even if it is empty", func() {
		body := adding(`"usage":{"prompt_cache_hit_tokens":0}`, choice(`"stop"`, `{"content":"A","reasoning_content":""}`))
		reply := wire.Named(openai).Read(wire.Response{Status: 200, Body: []byte(body), Request: evidence.Request{Tools: []evidence.Tool{{}}}}, secret.Keys{})
		Expect(history(openai, reply.Message())).To(Equal(`[{"role":"assistant","content":"A","reasoning_content":""}]`))
	})

	It("holds no key", func() {
		reply := chunks("tool_calls", `{"reasoning_content":"is `+key[:9]+`"}`, `{"reasoning_content":"`+key[9:]+`",`+call+`}`)
		Expect(history(openai, reply.Message())).To(ContainSubstring(`"reasoning_content":"is [REDACTED]"`))
	})

	It("has OpenRouter's details joined", func() {
		detail := func(members string) string { return `{"reasoning_details":[{` + members + `}]}` }
		reply := chunks("tool_calls", detail(`"type":"reasoning.text","index":0,"text":"A","signature":null`), detail(`"type":"reasoning.text","index":0,"text":"B"`),
			detail(`"type":"reasoning.text","index":0,"signature":"S"`), detail(`"type":"reasoning.encrypted","data":"X"`), detail(`"type":"reasoning.encrypted","data":"Y"`), "{"+call+"}")
		Expect(history(openai, reply.Message())).To(ContainSubstring(`"reasoning_details":[{"index":0,"signature":"S","text":"AB","type":"reasoning.text"},` +
			`{"data":"X","type":"reasoning.encrypted"},{"data":"Y","type":"reasoning.encrypted"}]`))
	})

	It("puts a signature back by position, whatever the ids have become", func() {
		turn := chunks("stop", piece("", "f", "{}"), piece(`"extra_content":{"s":1},`, "g", "{}")).Message()
		turn.ToolCalls[0].ID, turn.ToolCalls[1].ID = "1", "2"
		Expect(history(openai, turn)).To(ContainSubstring(`"{}"}},{"id":"2","type":"function","function":{"name":"g","arguments":"{}"},"extra_content":{"s":1}}]`))
	})

	It("keeps the order of interleaved blocks, with the text that was recorded", func() {
		blocks := `[{"type":"thinking","thinking":"1"},{"type":"text","text":"é"},{"type":"tool_use","id":"a","name":"f","input":{}},` +
			`{"type":"thinking","thinking":"2"},{"type":"text","text":"B"},{"type":"tool_use","id":"b","name":"f","input":{}}]`
		turn := read(anthropic, 200, message(`"tool_use"`, strings.ReplaceAll(blocks, ",", ",\n"))).Message()
		Expect(history(anthropic, user("Hi"), turn)).To(HaveSuffix(blocks + "}]"))
		turn.Content = "€ longer"
		Expect(history(anthropic, user("Hi"), turn)).To(HaveSuffix(strings.NewReplacer("é", "€", "B", " longer").Replace(blocks) + "}]"))
	})
})

var _ = Describe("an overflow", func() {
	saying := func(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

	DescribeTable("is recognised in an error, which stays one", func(body string) {
		Expect(read(openai, 400, body)).To(SatisfyAll(HaveField("Overflow", true), HaveField("Class", evidence.ClassHTTPError)))
	},
		Entry("of OpenAI", `{"error":{"code":"context_length_exceeded"}}`),
		Entry("of Anthropic, with the output limit", saying("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000")),
		Entry("of vLLM", `{"object":"error","message":"This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."}`),
		Entry("of Gemini", "["+saying("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).")+"]"),
		Entry("of Bedrock", `{"message":"Input is too long for requested model."}`),
		Entry("of Groq", saying("Please reduce the length of the messages or completion.")),
		Entry("of xAI", `{"error":"This model's maximum prompt length is 131072 but the request contains 140000 tokens."}`),
		Entry("of SGLang", saying("The input (9000 tokens) is longer than the model's context length (8192 tokens).")),
		Entry("that OpenRouter passes on", fmt.Sprintf(`{"error":{"message":"Provider returned error","metadata":{"raw":%q}}}`, saying("prompt is too long"))),
	)

	DescribeTable("is not seen", func(status int, body string) { Expect(read(openai, status, body).Overflow).To(BeFalse()) },
		Entry("in a rate limit", 429, saying("Too many tokens per minute. Reduce the length of the messages.")),
		Entry("in a quoted prompt", 400, saying(`bad role, "input": "my prompt is too long"`)),
		Entry("in an output limit that is too high", 400, saying("max_tokens is too large: 99999. This model supports at most 16384 completion tokens.")),
		Entry("at the output limit", 200, choice(`"length"`, `{"content":"the prompt is too long"}`)),
	)

	DescribeTable("is recognised in a stream", func(event string) {
		Expect(streamed(responses, `{"type":"response.created","response":{}}`, event)).
			To(SatisfyAll(HaveField("Overflow", true), HaveField("ErrorCode", "context_length_exceeded")))
	},
		Entry("as a flat error", `{"type":"error","code":"context_length_exceeded","message":"No."}`),
		Entry("as a nested one", `{"type":"error","error":{"code":"context_length_exceeded"}}`),
		Entry("as a failed response", `{"type":"response.failed","response":{"status":"failed","error":{"code":"context_length_exceeded"}}}`),
	)

	It("is recognised in a reply", func() {
		for _, reply := range []evidence.Reply{read(anthropic, 200, message(`"model_context_window_exceeded"`, "[]")), chunks("model_length")} {
			Expect(reply).To(SatisfyAll(HaveField("Overflow", true), HaveField("Finish", evidence.FinishLength)))
		}
	})
})

var _ = DescribeTable("a part of the usage is unknown, and the answer kept,",
	func(details string) {
		reply := read(openai, 200, adding(`"usage":{"prompt_tokens":10,"completion_tokens":5,`+details+`}`, good))
		Expect(reply.Text).To(Equal("A"))
		Expect(reply.Usage).To(Equal(evidence.Usage{Input: new(int64(10)), Output: new(int64(5))}))
	},
	Entry("when it has the wrong type", `"prompt_tokens_details":[],"completion_tokens_details":{"reasoning_tokens":"3"}`),
	Entry("when it does not fit in the whole", `"prompt_tokens_details":{"cached_tokens":6,"cache_write_tokens":6},"completion_tokens_details":{"reasoning_tokens":6}`),
)
