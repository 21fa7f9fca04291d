package tau2_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/drift"
	"github.com/labspec/labspec/experiments/tau2"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

var (
	right     = fakes.Call("create_task", `{"user_id":"u2","title":"Tea"}`)
	wrong     = fakes.Call("create_task", `{"title":"Coffee"}`)
	read      = fakes.Call("get_users", `{}`)
	malformed = fakes.Call("create_task", `{"title`)
	bye       = fakes.Say("Done.")
	tooLarge  = harness.Reply{Class: fakes.Status(400).Class, Status: 400, Error: "too long", Overflow: true}
)

var _ = Describe("a trial", func() {
	It("meters the agent, the user and the judge, and keeps only what scoring and drift need", func() {
		dir := castOf(right, bye).run(mock("tea"))
		Expect(dir).To(spec.HaveMean("full", ">=", 1))
		job := jobsOf(dir)[0]
		var roles []string
		for _, attempt := range job.Attempts {
			roles = append(roles, attempt.Role)
		}
		Expect(roles).To(Equal([]string{"user", "", "", "user", "judge"}))
		Expect(job.Done.State).To(MatchJSON(`{"reward": 1, "termination": "user_stop", "total_chars": 49,
			"agent": "llm_agent", "gold": [
			{"name": "get_users", "requestor": "assistant", "arguments": {}},
			{"name": "create_task", "requestor": "assistant",
				"arguments": {"title": "Tea", "user_id": "u1"}, "compare_args": ["title"]},
			{"name": "dismiss_notification", "requestor": "user", "arguments": {}}]}`))
	})

	DescribeTable("scores 0, and stays in the denominator", func(ending evidence.Ending, replies ...harness.Reply) {
		config := mock("tea")
		config.MaxCalls = 5
		dir := castOf(replies...).run(config)
		Expect(dir).To(spec.HaveEnded("full", "tea", ending))
		Expect(dir).To(spec.HaveCompleteBlocks(1))
		Expect(dir).To(spec.HaveMean("full", "<=", 0))
	},
		Entry("if the agent errs", evidence.EndingFinished, wrong, bye),
		Entry("if its model's window overflows", evidence.EndingOverflow, right, tooLarge),
		Entry("if it writes a malformed call", evidence.EndingMalformedCall, right, malformed),
		Entry("if it says nothing", evidence.EndingFinished, right, fakes.Say("")),
		Entry("if it never stops", evidence.EndingMaxCalls, right, read, read, read),
	)

	DescribeTable("fails, without a score", func(task, role string, model harness.Transport, why string) {
		config, models := mock(task), castOf(right, bye)
		models[role] = model
		if task == "hang" {
			config.Protocol.Timeout = evidence.Duration(2 * time.Second)
		}
		done := jobsOf(models.run(config))[0].Done
		Expect(done.Ending).To(Equal(evidence.EndingFailed))
		Expect(done.Marks).To(BeEmpty())
		Expect(done.Error + done.Note).To(ContainSubstring(why))
	},
		Entry("if τ²-bench raises an exception", "crash", "", nil, "KeyError"),
		Entry("if it hangs", "hang", "", nil, "raise protocol.timeout"),
		Entry("if it does not know the task", "unknown", "", nil, "no such task"),
		Entry("if the simulated user says nothing", "tea", "user", fakes.Always(""), "the message is empty"),
		Entry("if the judge says nothing", "tea", "judge", fakes.Always(""), "the message is empty"),
	)

	It("tells an empty reply from a fault in a role of the condition's own", func() {
		config, models := mock("tea"), castOf()
		config.Conditions, models["large"] = []tau2.Condition{{Name: "large", Role: "large"}}, fakes.Always("")
		Expect(jobsOf(models.run(config))[0].Done.Text).To(Equal("agent_error"))
	})

	It("blames the model for blank arguments, which only τ²-bench refuses", func() {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"choices": [{"finish_reason": "tool_calls", "message": {"role": "assistant",
				"tool_calls": [{"id": "1", "type": "function",
					"function": {"name": "get_users", "arguments": ""}}]}}]}`)
		}))
		defer server.Close()
		models := castOf()
		models["subject"] = over(evidence.APIOpenAI, server.URL)
		config := mock("tea")
		config.Seed = new(uint64(1)) // so that τ²-bench gets the server's own reply
		dir := models.run(config)
		Expect(dir).To(spec.HaveMean("full", "<=", 0))
		Expect(jobsOf(dir)[0].Done.Note).To(ContainSubstring("blank arguments"))
	})

	It("sends nothing if there is no tau2 on the PATH", func(ctx SpecContext) {
		GinkgoT().Setenv("PATH", GinkgoT().TempDir())
		models := fakes.Script()
		dir := filepath.Join(GinkgoT().TempDir(), "run")
		_, err := harness.Run(ctx, tau2.New(mock("tea")), dir, harness.Options{Transports: harness.Use(models)})
		Expect(err).To(MatchError(ContainSubstring("there is no tau2 on the PATH")))
		Expect(models.Requests()).To(BeEmpty())
	})

	It("is resumed without paying twice", func(ctx SpecContext) {
		stopped, stop := context.WithCancel(ctx)
		defer stop()
		models := castOf(right, bye)
		interrupted := models.options()
		interrupted.Progress = func(harness.Progress) { stop() }
		exp, dir := tau2.New(mock("tea")), filepath.Join(GinkgoT().TempDir(), "run")
		Expect(harness.Run(stopped, exp, dir, interrupted)).Error().NotTo(HaveOccurred())
		Expect(jobsOf(dir)[0].Done).To(BeNil())

		Expect(harness.Resume(ctx, dir, models.options().With(exp))).Error().NotTo(HaveOccurred())
		Expect(dir).To(spec.HaveMean("full", ">=", 1))
		Expect(jobsOf(dir)[0].Attempts).To(HaveLen(5))
	})
})

var _ = Describe("the conditions", func() {
	It("share a seed that changes with the repeat, and vary the agent's model or what it is shown", func() {
		config, models := mock("tea"), castOf()
		config.Protocol.Concurrency = 1 // the scripts answer in order
		config.Repeats, config.Conditions = 2, []tau2.Condition{
			{Name: "large", Role: "large"},
			{Name: "trimmed", Context: evidence.ContextPolicy{Policy: evidence.PolicyDropOldest, Chars: 1}},
		}
		large, subject := fakes.Script(right, bye, right, bye), fakes.Script(wrong, bye, wrong, bye)
		user := fakes.Script().Then(models["user"])
		models["large"], models["subject"], models["user"] = large, subject, user
		dir := models.run(config)
		Expect(dir).To(SatisfyAll(spec.HaveMean("large", ">=", 1), spec.HaveMean("trimmed", "<=", 0)))
		Expect(large.Requests()[1].Messages).To(HaveLen(5))
		Expect(subject.Requests()[1].Messages).To(HaveLen(3))
		Expect(user.Requests()).To(HaveLen(8))
		for i, request := range user.Requests() {
			Expect(request.Messages[0].Content).To(HaveSuffix(fmt.Sprint("Seed ", 300+i/4)))
		}
	})
})

var _ = Describe("drift on a run", func() {
	analyze := func(path string, options drift.Options) drift.Result {
		GinkgoHelper()
		analysis, err := drift.Analyze(GinkgoT().Context(), []string{path}, options)
		Expect(err).NotTo(HaveOccurred())
		return analysis.Results[0]
	}

	DescribeTable("equals drift on τ²-bench's own results file", func(options drift.Options, gd float64) {
		config, copies := mock("tea"), GinkgoT().TempDir()
		config.Args = []string{"--copy-to", copies}
		ours := analyze(castOf(read, wrong, right, bye).run(config), options).Dialogues[0]
		Expect(ours.GDFinal).To(HaveValue(Equal(gd)))
		Expect(ours.RunSteps).To(Equal([]int{0, 2, 3, 4, 5})) // The greeting is no call, and the user's is the first.
		ours.RunSteps = nil
		ours.Case, ours.PromptTokensMax, ours.PromptTokensSum = "", nil, nil // The stand-in's file has none.
		theirs := analyze(filepath.Join(copies, "results.json"), options).Dialogues[0]
		Expect(ours).To(BeComparableTo(theirs, cmpopts.IgnoreUnexported(theirs)))
	},
		Entry("by default", drift.Options{}, 0.5),
		Entry("without failed calls", drift.Options{SkipFailed: true}, 0.0),
	)

	It("keeps the steps of a dialogue that overflowed, which τ²-bench drops", func() {
		result := analyze(castOf(wrong, tooLarge).run(mock("tea")), drift.Options{})
		Expect(result.Domain).To(Equal("mock"))
		d := result.Dialogues[0]
		Expect(d.Termination).To(Equal("context_window_exceeded"))
		Expect(d.Steps).To(HaveExactElements(BeZero(), And(HaveField("Writes", 1), HaveField("Misaligned", 1))))
		Expect(d.Missed).To(Equal([]string{"create_task"}))
		Expect(d.Chars).To(Equal(len([]rune("Hello." + "Téa, please." + "Error: no such title"))))
		Expect(result.PassK.Values).To(Equal([]float64{0}))
	})

	It("counts in a dialogue's length the result that the policy overflow never sent", func() {
		config := mock("tea")
		small := evidence.ContextPolicy{Policy: evidence.PolicyOverflow, Chars: 30}
		config.Conditions = []tau2.Condition{{Name: "small", Context: small}}
		d := analyze(castOf(wrong).run(config), drift.Options{}).Dialogues[0]
		Expect(d.Termination).To(Equal("context_window_exceeded"))
		Expect(d.Chars).To(Equal(len([]rune("Hello." + "Téa, please." + "Error: no such title"))))
	})

	It("counts no call of a malformed reply", func() {
		dir := castOf(right, malformed).run(mock("tea"))
		d := analyze(dir, drift.Options{}).Dialogues[0]
		Expect(d.Termination).To(Equal("agent_error"))
		Expect(d.GDFinal).To(HaveValue(BeZero()))
	})

	It("asks for the write tools of another domain, and takes them", func(ctx SpecContext) {
		dir := castOf(read, right, bye).run(tau2.Config{Version: 100, Domain: "cafe", Tasks: []string{"tea"}})
		_, err := drift.Analyze(ctx, []string{dir}, drift.Options{})
		Expect(err).To(MatchError(ContainSubstring("--write-tools")))
		tools := filepath.Join(GinkgoT().TempDir(), "tools.json")
		Expect(os.WriteFile(tools, []byte(`{"cafe": ["get_users", "create_task"]}`), 0o600)).To(Succeed())
		Expect(analyze(dir, drift.Options{WriteTools: tools}).Dialogues[0].Aligned).To(Equal(2))
	})
})
