package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func batcherAt(api evidence.API, address string) harness.Batcher {
	GinkgoHelper()
	sender, err := FromEnv(env{
		"LABSPEC_API": string(api), "LABSPEC_BASE_URL": address, "LABSPEC_MODEL": "m", "LABSPEC_API_KEY": testKey,
		"LABSPEC_STREAM": "1",
	}.get)(harness.Role{Name: evidence.RoleSubject})
	Expect(err).NotTo(HaveOccurred())
	return sender.(harness.Batcher)
}

// A sentBatch is one that a spec takes through its steps.
type sentBatch struct {
	harness.Batcher
	evidence.Batch
	requests []harness.Request
}

func prepared(by harness.Batcher, name string, count int) (b sentBatch) {
	GinkgoHelper()
	b.Batcher, b.Batch = by, evidence.Batch{Name: name, Role: evidence.RoleSubject, First: 1, Count: count}
	for i := range count {
		b.requests = append(b.requests, ask(fmt.Sprint("question ", i)))
		b.requests[i].Schema = []byte("{\n\"type\": \"object\"\n}")
	}
	var err error
	b.Marker, err = b.PrepareBatch(context.Background(), b.Batch, b.requests)
	Expect(err).NotTo(HaveOccurred())
	return b
}

func (b sentBatch) submitted() sentBatch {
	GinkgoHelper()
	var err error
	b.ID, err = b.SubmitBatch(context.Background(), b.Batch, b.requests)
	Expect(err).NotTo(HaveOccurred())
	return b
}

func (b sentBatch) collect() (harness.BatchState, error) {
	return b.CollectBatch(context.Background(), b.Batch, b.requests)
}

func (b sentBatch) replies() []harness.Reply {
	GinkgoHelper()
	state, err := b.collect()
	Expect(err).NotTo(HaveOccurred())
	Expect(state.Replies).To(HaveLen(b.Count))
	return state.Replies
}

// found is "unsettled" while that cannot be told.
func (b sentBatch) found() string {
	GinkgoHelper()
	b.ID = ""
	id, settled, err := b.FindBatch(context.Background(), b.Batch)
	Expect(err).NotTo(HaveOccurred())
	if !settled {
		return "unsettled"
	}
	return id
}

func refusalIn(err error) *harness.BatchRefusal {
	refusal, _ := errors.AsType[*harness.BatchRefusal](err)
	return refusal
}

var echo = fakes.Model(func(r harness.Request) string { return r.Messages[0].Content })

func batchServer(model harness.Transport) *fakes.Server {
	provider := fakes.NewServer(model)
	DeferCleanup(provider.Close)
	return provider
}

// editing stands before a provider, and changes the bodies of its replies.
func editing(provider *fakes.Server, edit func(path, body string) string) *server {
	forward := httputil.NewSingleHostReverseProxy(parsed(strings.TrimSuffix(provider.URL, "/v1")))
	return serve(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		_, _ = io.WriteString(w, edit(r.URL.Path, reply.Body.String()))
	})
}

func isResults(path string) bool {
	return strings.HasSuffix(path, "/content") || strings.HasSuffix(path, "/results")
}

var _ = DescribeTableSubtree("A batch", func(api evidence.API) {
	It("gives each request its own reply, although the results are out of order", func() {
		provider := batchServer(echo)
		provider.Batches.Polls = 1
		b := prepared(batcherAt(api, provider.URL), "one", 12).submitted()
		Expect(b.collect()).To(HaveField("Replies", BeNil()))
		for i, reply := range b.replies() {
			Expect(reply.Text).To(Equal(fmt.Sprint("question ", i)))
			Expect(*reply.Usage.Output).To(BeEquivalentTo(3))
		}
	})

	It("keeps the replies beside a request that failed, which costs nothing", func() {
		provider := batchServer(fakes.Script(fakes.Say("a"), fakes.Status(400), fakes.Status(500)))
		replies := prepared(batcherAt(api, provider.URL), "one", 3).submitted().replies()
		Expect(replies).To(HaveExactElements(HaveField("Text", "a"), HaveField("Status", 400), HaveField("Status", 500)))
		Expect(*replies[2].Usage.Output).To(BeZero())
	})

	DescribeTable("keeps what had run", func(status string) {
		provider := batchServer(echo)
		provider.Batches.Endings = []fakes.BatchEnding{{Status: status, Answered: 1}}
		state, err := prepared(batcherAt(api, provider.URL), "one", 2).submitted().collect()
		Expect(err).NotTo(HaveOccurred())
		Expect(state.Cancelled).To(Equal(status == "cancelled"))
		Expect(state.Replies[0].Text).To(Equal("question 0"))
		Expect(state.Replies[1].Class).To(Equal(evidence.ClassTransportError))
		Expect(state.Replies[1].Error).To(HavePrefix("the batch did not run the request: "))
		Expect(*state.Replies[1].Usage.Input).To(BeZero())
	}, Entry("when it expires", "expired"), Entry("when it is cancelled", "cancelled"))

	It("says so when it is over a quota", func() {
		provider := batchServer(echo)
		provider.Batches.MostRequests = 1
		b := prepared(batcherAt(api, provider.URL), "one", 2)
		var err error
		if b.ID, err = b.SubmitBatch(context.Background(), b.Batch, b.requests); err == nil {
			_, err = b.collect()
		}
		Expect(refusalIn(err)).To(HaveField("TooLarge", true))
	})

	It("is found again on a later page, among others of its size, and only if it was submitted", func() {
		provider := batchServer(echo)
		provider.Batches.PageSize = 2
		by := batcherAt(api, provider.URL)
		prepared(by, "earlier", 2).submitted()
		lost, unsent := prepared(by, "lost", 2).submitted(), prepared(by, "unsent", 2)
		for i := range 5 {
			prepared(by, fmt.Sprint("lost", i), 2).submitted()
		}
		Expect(lost.found()).To(Equal(lost.ID))
		Expect(unsent.found()).To(BeEmpty())
	})

	It("is asked for again if its results are cut short, and never takes a missing one as free", func() {
		provider, edit := batchServer(echo), make(chan func(string) string, 2)
		edit <- func(body string) string { return body[:len(body)-9] }
		edit <- func(body string) string { return "\r\nnot JSON\n" + body[strings.Index(body, "\n"):] }
		gateway := editing(provider, func(path, body string) string {
			if isResults(path) {
				return (<-edit)(body)
			}
			return body
		})
		b := prepared(batcherAt(api, gateway.URL+"/v1"), "one", 2).submitted()
		_, err := b.collect()
		Expect(err).To(MatchError(errTornResults))
		replies := b.replies()
		Expect(replies[0].Text).To(Equal("question 0"))
		Expect(replies[1]).To(HaveField("Class", evidence.ClassTransportError))
		Expect(replies[1].Usage).To(BeZero())
	})

	It("follows up a refused output limit, in a process that did not send it", func() {
		refusal := fakes.Status(400)
		refusal.Error = "max_tokens must be at most 32"
		provider := batchServer(fakes.Script(refusal, refusal))
		b := prepared(batcherAt(api, provider.URL), "one", 2).submitted()
		b.Batcher = batcherAt(api, provider.URL)
		for range 2 {
			Expect(b.replies()).To(HaveEach(And(HaveField("Again", true), HaveField("MaxTokens", 32))))
		}
	})

	DescribeTable("tells a plain no from trouble that may pass", func(status int, body, refusal string) {
		s := serve(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
		_, err := batcherAt(api, s.URL+"/v1").PrepareBatch(context.Background(), evidence.Batch{Name: "one"}, nil)
		Expect(err).To(MatchError(And(ContainSubstring(refusal), Not(ContainSubstring(testKey)))))
		Expect(refusalIn(err) != nil).To(Equal(refusal != ""))
	},
		Entry(nil, 404, "", "no batch API, so run without --batch"),
		Entry(nil, 200, "<html>", "no batch API, so run without --batch"),
		Entry(nil, 401, `{"error":{"message":"bad `+testKey+`"}}`, "check LABSPEC_API_KEY"),
		Entry(nil, 429, `{"error":{"code":"insufficient_quota"}}`, "add credit"),
		Entry(nil, 429, "", ""),
		Entry(nil, 503, "", ""),
	)

	It("states its length, and a bound on it beforehand", func() {
		gateway := editing(batchServer(echo), func(_, body string) string { return body })
		b := prepared(batcherAt(api, gateway.URL+"/v1"), strings.Repeat("n", 32), 100).submitted()
		for _, call := range gateway.seen {
			Expect(len(call.body)).To(BeNumerically("<", 100*b.BatchBytes(b.requests[0])))
			Expect(call.body == "" || call.header.Get("Content-Length") != "").To(BeTrue())
		}
	})

	It("is cancelled by a command that holds no key, whatever a folder says its id is", func() {
		command := batcherAt(api, "http://127.0.0.1:1/v1").HowToCancel(evidence.Batch{ID: "../$(x)'"})
		Expect(command).To(ContainSubstring("/batches/%2E%2E%2F$%28x%29%27/cancel'"))
		Expect(command).To(And(ContainSubstring("$LABSPEC_API_KEY"), Not(ContainSubstring(testKey))))
	})
}, Entry("of Chat Completions", evidence.APIOpenAI), Entry("of Responses", evidence.APIResponses),
	Entry("of Messages", evidence.APIAnthropic))

var _ = Describe("A batch", func() {
	It("that OpenAI fails as a whole has the reason", func() {
		provider := batchServer(echo)
		provider.Batches.Endings = []fakes.BatchEnding{{Status: "failed"}}
		_, err := prepared(batcherAt(evidence.APIOpenAI, provider.URL), "one", 2).submitted().collect()
		Expect(refusalIn(err)).To(And(HaveField("Failed", true), HaveField("TooLarge", false)))
		Expect(err).To(MatchError(ContainSubstring("did not pass validation")))
	})

	It("at Anthropic cannot be told from another of its size until that has ended", func() {
		provider := batchServer(echo)
		provider.Batches.Polls = 1
		lost := prepared(batcherAt(evidence.APIAnthropic, provider.URL), "lost", 2).submitted()
		Expect([]string{lost.found(), lost.found()}).To(Equal([]string{"unsettled", lost.ID}))
	})

	It("sends no key to a results_url at another address", func() {
		elsewhere := serve(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"custom_id":"one-0","result":{"type":"expired"}}`)
		})
		own := serve(func(w http.ResponseWriter, r *http.Request) {
			if isResults(r.URL.Path) {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprintf(w, `{"id":"b","processing_status":"ended","results_url":"%s/v1/r"}`, elsewhere.URL)
		})
		replies := prepared(batcherAt(evidence.APIAnthropic, own.URL+"/v1"), "one", 1).submitted().replies()
		Expect(replies[0].Error).To(HaveSuffix("expired"))
		Expect(fmt.Sprint(own.seen)).To(ContainSubstring(testKey))
		Expect(fmt.Sprint(elsewhere.seen)).To(And(ContainSubstring("/v1/r"), Not(ContainSubstring(testKey))))
	})

	It("is refused for a provider that is known to have no such API", func() {
		_, _, err := batcherAt(evidence.APIOpenAI, "https://openrouter.ai/api/v1").BatchLimits() // which sends nothing
		Expect(err).To(MatchError(HavePrefix("openrouter.ai has no batch API")))
	})
})

var _ = It("joins a turn that was paused in one batch to its end in the next", func() {
	provider := editing(batchServer(fakes.Script(fakes.Say("It is "), fakes.Say("4"))), func(_, body string) string {
		if strings.Contains(body, "It is ") {
			return strings.Replace(body, "end_turn", "pause_turn", 1)
		}
		return body
	})
	batcher := batcherAt(evidence.APIAnthropic, provider.URL+"/v1")
	paused := prepared(batcher, "one", 1).submitted().replies()[0]
	Expect(paused.Again).To(BeTrue())

	next := prepared(batcher, "two", 1)
	next.requests[0].Previous = &paused
	Expect(next.submitted().replies()[0].Text).To(Equal("It is 4"))
})
