package transport

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("a service", func() {
	const hostile = "a\"b\n../c?d=e&f#g {{system}} ${LABSPEC_OLD_TOKEN}"
	roleOf := func(name string, service evidence.Service) harness.Role {
		return harness.Role{Name: name, Models: map[string]harness.ModelEntry{name: {HTTP: &service, Version: "v1"}}}
	}
	send := func(service evidence.Service, request harness.Request) harness.Reply {
		GinkgoHelper()
		transport, err := FromEnv(env{"LABSPEC_OLD_TOKEN": testKey}.get)(roleOf("old", service))
		Expect(err).NotTo(HaveOccurred())
		Expect(transport.Target().Version).To(Equal("v1"))
		request.Role = "old"
		return transport.Send(context.Background(), request)
	}

	It("keeps a user's text as text, and its secret out of the reply", func() {
		s := serve(answering(200, `{"result": {"text": "<think>so</think>Lima"}, "echo": "`+testKey+`"}`))
		request := ask(hostile)
		request.ExtraBody = []byte(`{"k": 9}`)
		reply := send(evidence.Service{
			URL: s.URL + "/ask/{{prompt}}?q={{ prompt }}", Answer: "result.text",
			Body:    []byte(`{"q": "Q: {{prompt}}", "k": 3, "chat": "{{messages}}"}`),
			Headers: map[string]string{"Authorization": "Bearer ${LABSPEC_OLD_TOKEN}"},
		}, request)
		Expect(reply.Text).To(Equal("Lima"))
		Expect([]byte(reply.Extra)).To(MatchJSON(`{"result": {"text": "Lima"}, "echo": "[REDACTED]"}`))

		const inJSON = `a\"b\n../c?d=e&f#g {{system}} ${LABSPEC_OLD_TOKEN}`
		const inURL = "a%22b%0A%2E%2E%2Fc%3Fd%3De%26f%23g%20%7B%7Bsystem%7D%7D%20%24%7BLABSPEC_OLD_TOKEN%7D"
		got := s.requests()[0]
		Expect(got.uri).To(Equal("/ask/" + inURL + "?q=" + inURL))
		Expect(got.body).To(MatchJSON(`{"q": "Q: ` + inJSON + `", "k": 9, "chat": [{"role": "user", "content": "` + inJSON + `"}]}`))
		Expect(got.header.Get("Authorization")).To(Equal("Bearer " + testKey))
	})

	It("keeps a text within its step of a path that has a space or an accent", func() {
		s := serve(answering(200, "ok"))
		send(evidence.Service{URL: s.URL + "/mi búsqueda/{{prompt}}?a=b c"}, ask("../x"))
		Expect(s.requests()[0].uri).To(Equal("/mi%20b%C3%BAsqueda/%2E%2E%2Fx?a=b%20c"))
	})

	It("loses no system message, and picks members of a prompt that is JSON", func() {
		s := serve(func(w http.ResponseWriter, r *http.Request) { answering(200, r.Method)(w, r) })
		request := ask(`{"lang": "es"}`)
		request.Messages = append([]harness.Message{{Role: "system", Content: "S"}}, request.Messages...)
		Expect(send(evidence.Service{URL: s.URL + "?q={{prompt}}"}, request).Text).To(Equal("GET"))
		Expect(send(evidence.Service{URL: s.URL, Body: []byte(`["{{system}}", "{{prompt.lang}}"]`)}, request).Text).To(Equal("POST"))
		Expect(s.requests()[0].uri).To(HavePrefix("/?q=S%0A%0A%7B"))
		Expect(s.requests()[1].body).To(Equal(`["S","es"]`))
	})

	DescribeTable("classes a reply", func(status int, body string, class evidence.Class, problem string) {
		s := serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "2")
			answering(status, body)(w, r)
		})
		reply := send(evidence.Service{URL: s.URL + "?q={{prompt}}", Answer: "$.a[0].b"}, ask("hi"))
		Expect(reply.Class).To(Equal(class))
		Expect(reply.Error).To(ContainSubstring(problem))
		Expect(reply.Text).To(BeEmpty())
		Expect(reply.RetryAfterMS != nil).To(Equal(class != evidence.ClassResponse))
	},
		Entry("null is an empty answer", 200, `{"a": [{"b": null}]}`, evidence.ClassResponse, ""),
		Entry("a wrong path", 200, `{"a": [{"c": 1, "d": 2}]}`, evidence.ClassProtocolError, "in place of b it has c, d"),
		Entry("an error inside", 200, `{"error": "index offline"}`, evidence.ClassProtocolError, "index offline"),
		Entry("no JSON", 200, "fine", evidence.ClassProtocolError, "leave out answer"),
		Entry("a rate limit", 429, "slow down", evidence.ClassHTTPError, "429"),
		Entry("a refused key", 401, "bad "+testKey[:3], evidence.ClassHTTPError, "${LABSPEC_OLD_API_KEY}"),
		Entry("a redirect", 307, "", evidence.ClassHTTPError, "models.old.http.url"),
	)

	DescribeTable("is refused before anything is sent", func(role, path, header, problem string) {
		s := serve(answering(200, "ok"))
		service := evidence.Service{URL: s.URL + path, Headers: map[string]string{"X-Api-Key": header}}
		variables := env{"LABSPEC_API_KEY": testKey, "OPENAI_API_KEY": testKey, "LABSPEC_OLD_TOKEN": testKey}
		_, err := FromEnv(variables.get)(roleOf(role, service))
		Expect(err).To(MatchError(ContainSubstring(problem)))
		Expect(err.Error()).NotTo(ContainSubstring(testKey))
	},
		Entry(nil, "old", "/{{prompt}}", "${OPENAI_API_KEY}", "not the role's own"),
		Entry(nil, "subject", "/{{prompt}}", "$LABSPEC_API_KEY", "not the role's own"),
		Entry(nil, "api", "/{{prompt}}", "${LABSPEC_API_KEY}", "not the role's own"),
		Entry(nil, "old", "/{{prompt}}", testKey, "would store its secret"),
		Entry(nil, "old", "/{{prompt}}", "{{prompt}}", "has a placeholder"),
		Entry(nil, "old", "/{{prompt}}", "${LABSPEC_OLD_OTHER}", "needs LABSPEC_OLD_OTHER"),
		Entry(nil, "old", "/{{prompt}}?token=abc", "${LABSPEC_OLD_TOKEN}", "holds a key"),
		Entry(nil, "old", "/#{{prompt}}", "${LABSPEC_OLD_TOKEN}", "outside its path"),
		Entry(nil, "old", "/{{question}}", "${LABSPEC_OLD_TOKEN}", "has {{question}}"),
		Entry(nil, "old", "/", "${LABSPEC_OLD_TOKEN}", "the same request for every case"),
	)

	It("does not lend its secret to the judge", func() {
		s := serve(answering(200, goodBody))
		judge := roleOf("subject", evidence.Service{Headers: map[string]string{"X-Key": "${LABSPEC_SUBJECT_API_KEY}"}})
		judge.Name, judge.Models["judge"] = "judge", harness.ModelEntry{Model: "demo"}
		transport, err := FromEnv(env{"LABSPEC_SUBJECT_API_KEY": testKey, "OPENAI_BASE_URL": s.URL}.get)(judge)
		Expect(err).NotTo(HaveOccurred())
		Expect(transport.Send(context.Background(), ask("hi")).Text).To(Equal("QX-7319"))
		Expect(s.requests()[0].header).NotTo(HaveKey("Authorization"))
	})

	It("gives way to a model that the role's own variables name, which does not get its secret", func() {
		s := serve(answering(200, goodBody))
		service := evidence.Service{URL: s.URL + "/{{prompt}}", Headers: map[string]string{"X-Key": "${LABSPEC_OLD_API_KEY}"}}
		variables := env{"LABSPEC_MODEL": "subjects", "LABSPEC_BASE_URL": s.URL, "LABSPEC_OLD_API_KEY": testKey}
		Expect(FromEnv(variables.get)(roleOf("old", service))).To(HaveField("Target().API", evidence.APIHTTP))
		Expect(FromEnv(variables.get)(roleOf("subject", evidence.Service{URL: service.URL}))).
			To(HaveField("Target().API", evidence.APIHTTP))

		variables["LABSPEC_OLD_MODEL"] = "demo"
		transport, err := FromEnv(variables.get)(roleOf("old", service))
		Expect(transport, err).To(HaveField("Target().Model", "demo"))
		Expect(transport.Send(context.Background(), ask("hi")).Text).To(Equal("QX-7319"))
		Expect(s.requests()[0].header).NotTo(Or(HaveKey("Authorization"), HaveKey("X-Key")))
	})

	It("is not resumed under another version", func() {
		role := roleOf("old", evidence.Service{URL: serve(answering(200, "ok")).URL + "/{{prompt}}"})
		transport, err := FromEnv(env{"LABSPEC_OLD_VERSION": "v2"}.get)(role)
		Expect(err).NotTo(HaveOccurred())
		stored := map[string]harness.Target{"old": transport.Target()}
		Expect(ForResume(env{}.get, stored)(role)).To(HaveField("Target().Version", "v2"))
		Expect(ForResume(env{"LABSPEC_OLD_VERSION": "v3"}.get, stored)(role)).Error().To(MatchError(ContainSubstring(`the version "v2"`)))
	})
})
