package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// A dialect is one dialogue in an API: a question, a turn that reasons and calls a tool, and the result.
type dialect struct {
	api  evidence.API
	path string
	// body has places for the messages and for further members.
	body, question, reply string
	// echo is the reply as a client sends it back, with its arguments spelled anew.
	echo, result, masked string
	limit                string
}

const (
	image  = `{"type":"image","data":"AAAA"}`
	schema = `{"type":"object","properties":{"z":{},"a":{}}}`
)

var dialects = []dialect{{
	api: evidence.APIOpenAI, path: "/chat/completions", limit: "max_tokens",
	body: `{"messages":[{"role":"developer","content":"Be brief."},%s],%s"tools":[{"type":"function","function":{"name":"f","parameters":` + schema + `}}],` +
		`"response_format":{"type":"json_schema","json_schema":{"name":"r","schema":` + schema + `}}}`,
	question: `{"role":"user","name":"kept","content":[{"type":"text","text":"Look"},` + image + `]}`,
	reply: `{"id":"c1","model":"m","novel":1,"choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":"<think>PRIVATE</think>On it, ` + realKey + `",` +
		`"reasoning_content":"PRIVATE","tool_calls":[{"id":"t1","type":"function","function":{"name":"f","arguments":"{\"z\":\"é\",\"a\":1}"}}]}}],"usage":{"prompt_tokens":9,"completion_tokens":5}}`,
	echo: `{"role":"assistant","content":"<think>PRIVATE</think>On it, [REDACTED]","reasoning_content":"PRIVATE",` +
		`"tool_calls":[{"id":"t1","name":"f","type":"function","function":{"name":"f","arguments":"{\"a\": 1.0, \"z\": \"\\u00e9\"}"}}]}`,
	result: `{"role":"tool","tool_call_id":"t1","content":"long","novel":2},{"role":"user","content":"More"}`,
	masked: `{"role":"tool","tool_call_id":"t1","content":"gone"},{"role":"user","content":"More"}`,
}, {
	api: evidence.APIAnthropic, path: "/messages", limit: "max_tokens",
	body: `{"messages":[%s],%s"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"tools":[{"name":"f","input_schema":` + schema + `}],` +
		`"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}}`,
	question: `{"role":"user","content":[{"type":"text","text":"Look"},` + image + `]}`,
	reply: `{"id":"m1","type":"message","role":"assistant","model":"m","novel":1,"content":[{"type":"thinking","thinking":"PRIVATE","signature":"sig"},{"type":"text","text":"On it, ` + realKey + `"},` +
		`{"type":"tool_use","id":"t1","name":"f","input":{"z":"é","a":1}}],"stop_reason":"tool_use","stop_sequence":null,"usage":{"input_tokens":9,"output_tokens":5}}`,
	echo: `{"role":"assistant","content":[{"type":"thinking","thinking":"PRIVATE","signature":"sig"},{"type":"text","text":"On it, [REDACTED]"},` +
		`{"type":"tool_use","id":"t1","name":"f","input":{"a": 1, "z": "\u00e9"}}]}`,
	result: `{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"text","text":"long"}],"novel":2},{"type":"text","text":"More"}]}`,
	masked: `{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"gone"},{"type":"text","text":"More"}]}`,
}, {
	api: evidence.APIResponses, path: "/responses", limit: "max_output_tokens",
	body: `{"instructions":"Be brief.","input":[%s],%s"tools":[{"type":"function","name":"f","parameters":` + schema + `}],` +
		`"text":{"format":{"type":"json_schema","name":"r","schema":` + schema + `}}}`,
	question: `{"role":"user","content":[{"type":"input_text","text":"Look"},` + image + `]}`,
	reply: `{"id":"r1","object":"response","model":"m","novel":1,"status":"completed","output":[{"type":"reasoning","id":"rs","encrypted_content":"PRIVATE"},` +
		`{"type":"message","id":"m1","role":"assistant","content":[{"type":"output_text","text":"On it, ` + realKey + `"}]},` +
		`{"type":"function_call","id":"fc","call_id":"t1","name":"f","arguments":"{\"z\":\"é\",\"a\":1}"}],"usage":{"input_tokens":9,"output_tokens":5}}`,
	echo: `{"type":"reasoning","id":"rs","encrypted_content":"PRIVATE"},{"role":"assistant","content":"On it, [REDACTED]"},` +
		`{"type":"function_call","call_id":"t1","name":"f","arguments":"{\"a\": 1, \"z\": \"é\"}"}`,
	result: `{"type":"function_call_output","call_id":"t1","output":"long","novel":2},{"role":"user","content":"More"}`,
	masked: `{"type":"function_call_output","call_id":"t1","output":"gone"},{"role":"user","content":"More"}`,
}}

func (d dialect) request(members string, messages ...string) string {
	return fmt.Sprintf(d.body, strings.Join(messages, ","), members)
}

func (d dialect) asking(stream bool) string {
	return d.request(fmt.Sprintf(`"stream":%t,"stream_options":{"include_usage":true},`, stream), d.question)
}

// served is the dialect's reply as a server sends it.
func (d dialect) served(stream bool) string {
	call, err := wire.Named(d.api).ReadCall(nil, []byte(d.asking(stream)))
	Expect(err).NotTo(HaveOccurred())
	body := call.Answer(harness.Reply{Native: &evidence.Native{API: d.api, Data: []byte(d.reply)}}).Body(5)
	return string(body)
}

// read is what labspec's own client makes of an answer.
func (d dialect) read(body string, stream bool) harness.Reply {
	response := wire.Response{Status: http.StatusOK, Body: []byte(body), Request: harness.Request{
		Tools: []harness.Tool{{}}, Native: &evidence.Native{},
	}}
	if stream {
		response.Stream = wire.Named(d.api).ReadStream(strings.NewReader(body), 1<<20)
		Expect(response.Stream.Ended).To(BeTrue())
	}
	return wire.Named(d.api).Read(response, secret.Keys{})
}

func view(messages []harness.Message) []harness.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Native, messages[i].Carry = nil, nil
	}
	return messages
}

var _ = Describe("a program's call", func() {
	for _, d := range dialects {
		Context("in the "+string(d.api)+" API", func() {
			var (
				asked   []harness.Request
				replies []harness.Reply
			)
			// through stands for the executor, which may change the request.
			through := func(u *upstream, change func(*harness.Request)) client {
				asked, replies = nil, nil
				return serve(func(ctx context.Context, r harness.Request) (harness.Reply, error) {
					asked = append(asked, r)
					r.Model, r.MaxTokens, r.Messages = "", 77, slices.Clone(r.Messages)
					change(&r)
					replies = append(replies, u.Send(ctx, r))
					return replies[len(replies)-1], nil
				})
			}
			unchanged := func(*harness.Request) {}
			sent := fmt.Sprintf(`"model":"role-model","stream":false,%q:77,`, d.limit)

			It("has a faithful view, and goes on as it was written, but for the model, the limit and the credentials", func() {
				u := newUpstream(d.api, false, d.reply)
				c := through(u, unchanged)
				const own = `"seed":12345678901234567891,"metadata":{"user_id":"u1"},"prompt_cache_key":"k",`
				c.ok(d.path, d.request(own+`"model":"theirs","max_completion_tokens":9000,`, d.question, d.echo, d.result),
					"Anthropic-Beta", "b1", "User-Agent", "agent/1", "Cookie", "c", "X-Copy", c.Token, "Connection", "X-Hop", "X-Hop", "1")

				Expect(u.body).To(MatchJSON(d.request(own+sent, d.question, d.echo, d.result)))
				unspaced := strings.NewReplacer(" ", "")
				Expect(unspaced.Replace(u.body)).To(ContainSubstring(unspaced.Replace(d.echo)))
				Expect(u.body).To(And(ContainSubstring(schema), ContainSubstring("12345678901234567891")))
				Expect(u.header).To(And(HaveKeyWithValue("Anthropic-Beta", []string{"b1"}), HaveKeyWithValue("User-Agent", []string{"agent/1"}), Not(HaveKey("Cookie")), Not(HaveKey("X-Hop"))))
				Expect(fmt.Sprint(u.header)).To(And(ContainSubstring(realKey), Not(ContainSubstring(c.Token))))

				r := asked[0]
				Expect(r.Params).To(Equal(harness.Params{MaxTokens: 9000, Temperature: &harness.Temperature{Omit: true}, ExtraBody: []byte(`{"seed":12345678901234567000}`)}))
				Expect(r.Tools).To(Equal([]harness.Tool{{Name: "f", Parameters: []byte(schema)}}))
				Expect(string(r.Schema)).To(Equal(schema))
				Expect(view(r.Messages)).To(HaveExactElements(
					harness.Message{Role: "system", Content: "Be brief."},
					HaveField("Content", MatchRegexp(`^Look\n\n\[image sha256:[0-9a-f]{64}\]$`)),
					HaveField("Content", "On it, [REDACTED]"),
					harness.Message{Role: "tool", ToolCallID: "t1", Content: "long"},
					harness.Message{Role: "user", Content: "More"}))
			})

			It("goes on without what the context policy masked or dropped", func() {
				u := newUpstream(d.api, false, d.reply)
				through(u, func(r *harness.Request) { r.Messages[3].Content, r.Messages[3].Native = "gone", nil }).ok(d.path, d.request("", d.question, d.echo, d.result))
				Expect(u.body).To(MatchJSON(d.request(sent, d.question, d.echo, d.masked)))

				through(u, func(r *harness.Request) { r.Messages = slices.Delete(r.Messages, 2, 4) }).ok(d.path, d.request("", d.question, d.echo, d.result))
				Expect(u.body).To(And(ContainSubstring(d.question), ContainSubstring("More"), Not(ContainSubstring("t1"))))
				Expect(u.body).To(MatchJSON(u.body))
			})

			for _, ways := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
				fromServer, toProgram := ways[0], ways[1]
				It(fmt.Sprintf("gets the server's reply without the key, and its echo is the recorded turn (streams: %v)", ways), func() {
					c := through(newUpstream(d.api, fromServer, d.served(fromServer)), unchanged)
					got := d.read(c.ok(d.path, d.asking(toProgram)), toProgram)
					Expect(got.Class).To(Equal(evidence.ClassResponse), got.Error)
					Expect(view([]harness.Message{got.Message()})).To(Equal(view([]harness.Message{replies[0].Message()})))
					Expect(got.Usage.Output).To(HaveValue(BeEquivalentTo(5)))
					Expect(string(got.Native.Data)).To(And(ContainSubstring(`"novel":1`), ContainSubstring("PRIVATE"), ContainSubstring("On it, [REDACTED]")))

					c.ok(d.path, d.request("", d.question, d.echo, d.result))
					Expect(view(asked[1].Messages[2:3])).To(Equal(view([]harness.Message{replies[0].Message()})))
				})
			}

			for _, stream := range []bool{false, true} {
				It(fmt.Sprintf("gets a recorded reply with its reasoning, and echoes it to the same view (stream: %t)", stream), func() {
					recorded := d.read(strings.ReplaceAll(d.reply, realKey, secret.Mark), false)
					recorded.Native = nil
					var last harness.Request
					c := serve(func(_ context.Context, r harness.Request) (harness.Reply, error) { last = r; return recorded, nil })
					got := d.read(c.ok(d.path, d.asking(stream)), stream)
					Expect(view([]harness.Message{got.Message()})).To(Equal(view([]harness.Message{recorded.Message()})))
					Expect(got).To(And(HaveField("Usage", recorded.Usage), HaveField("Finish", evidence.FinishToolCall)))
					Expect(string(got.Carry.Data)).To(ContainSubstring("PRIVATE"))

					c.ok(d.path, d.request("", d.question, d.echo, d.result))
					Expect(view(last.Messages[2:3])).To(Equal(view([]harness.Message{recorded.Message()})))
				})
			}
		})
	}

	It("keeps the free text of a custom tool through the record", func() {
		d, item := dialects[2], `{"type":"custom_tool_call","call_id":"t1","name":"patch","input":"*** Begin"}`
		recorded := d.read(`{"status":"completed","output":[`+item+`]}`, false)
		recorded.Native = nil
		c := serve(func(context.Context, harness.Request) (harness.Reply, error) { return recorded, nil })
		Expect(c.ok(d.path, `{"input":"Fix it","tools":[{"type":"custom","name":"patch"}]}`)).To(And(ContainSubstring(`"custom_tool_call"`), ContainSubstring(`"input":"*** Begin"`)))
	})
})
