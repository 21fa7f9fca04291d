package prompts_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	runreport "github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

// resultIn runs exp into dir, and analyses it.
func resultIn(dir string, exp harness.Experiment, opts harness.Options) *analysis.Result {
	GinkgoHelper()
	Expect(harness.Run(context.Background(), exp, dir, opts)).Error().NotTo(HaveOccurred())
	result, err := analysis.Folder(dir)
	Expect(err).NotTo(HaveOccurred())
	return result
}

func newRunDir() string { return filepath.Join(GinkgoT().TempDir(), "run") }

func refusalOf(exp harness.Experiment) error {
	_, err := harness.Inspect(exp)
	return err
}

func warningWithCode(code string) OmegaMatcher { return ContainElement(HaveField("Code", code)) }

var _ = Describe("recorded replies", func() {
	const both = "cases: c.csv\nconditions: [{name: v1, recorded: v1}, {name: v2, recorded: v2}]\n"
	rows := func(header string, n int, row string) string {
		for i := range n {
			header += "\n" + strings.ReplaceAll(row, "#", fmt.Sprint(i))
		}
		return header
	}

	It("get a verdict with no transport, in which an empty reply is wrong and no cost is known", func() {
		exp := load(both, "c.csv", rows("note,expected,v1,v2", 12, "n#,yes,,<think>no</think>yes"))
		r := resultIn(newRunDir(), exp, harness.Options{})
		Expect(r.Kind).To(Equal(evidence.KindRecorded))
		Expect(r.Warnings).To(warningWithCode("recorded"))
		Expect(r.Cases).To(Equal(12), "rows with the same replies are no copies")
		Expect(*r.Contrasts[0].Difference).To(Equal(1.0))
		Expect(r.Contrasts[0].Shown()).To(BeTrue())
		Expect(r.PerJob[0]).To(And(HaveField("Cost", BeNil()), HaveField("MedianLatencyMS", BeNil())))
		Expect(os.ReadFile(filepath.Join(r.Audit.Dir, "plan.jsonl"))).NotTo(ContainSubstring("think"))
	})

	It("have a row each, with their outcome, though none is an attempt", func() {
		dir := newRunDir()
		resultIn(dir, load(both+"score: checks", "c.csv", "An export\n\nquestion,v1,v2,__expected\nWhy?,no,yes,yes"), harness.Options{})
		var rows strings.Builder
		Expect(runreport.Write(&rows, dir, runreport.CSV)).To(Succeed())
		Expect(rows.String()).To(And(ContainSubstring("1/v1,1,v1,response,,no,,incorrect"), ContainSubstring("1/v2,1,v2,response,,yes,,correct")))
	})

	It("count as repeats where a log has one question many times", func() {
		exp := load(both, "c.csv", rows("question,expected,v1,v2", 12, "Why?,yes,no #,yes"))
		Expect(resultIn(newRunDir(), exp, harness.Options{}).Cases).To(Equal(1))
	})

	It("are shown to a judge with the question, and nothing else of the log", func() {
		const judged = both + "score: {kind: judge, asks: Good?, max: 3}"
		block := blocksOf(load(judged, "c.csv", "user_query,email,v1,v2,v3\nWhy?,a@example.com,A,B,third reply"))[0]
		Expect(block.Jobs[2].Messages[1].Parts[0].Text).To(ContainSubstring("Why?"))
		Expect(fmt.Sprint(block)).NotTo(MatchRegexp("example.com|third reply"))
		Expect(refusalOf(load(judged, "c.csv", "pregunta,v1,v2\nWhy?,A,B"))).To(MatchError(ContainSubstring("shows: [pregunta]")))
	})

	It("stand once beside a live condition under several variants", func() {
		exp := load(`cases: c.csv
conditions: [{name: old, recorded: v1}, {name: new, user: "{{question}}"}]
across: [{name: cold, temperature: 0}, {name: warm, temperature: 1}]`, "c.csv", "question,expected,v1\nWhy?,yes,no")
		Expect(exp.Design.Analysis.Contrasts).To(Equal([]harness.Contrast{
			{A: "old", B: "new-cold"}, {A: "old", B: "new-warm"}, {A: "new-cold", B: "new-warm"},
		}))
		Expect(inspect(exp).MostCalls).To(Equal(2))
		Expect(marksOf(exp, fakes.Always("yes"))).To(ConsistOf(map[string]float64{"old score": 0, "new-cold score": 1, "new-warm score": 1}))
	})

	DescribeTable("are refused", func(conditions, problem string) {
		exp := load("cases: c.csv\nconditions: "+conditions, "c.csv", "question,expected,v1\nWhy?,yes,no")
		Expect(refusalOf(exp)).To(MatchError(ContainSubstring(problem)))
	},
		Entry(nil, "[{name: a, recorded: v9}]", "line 2: case 1: it has no field v9"),
		Entry(nil, "[{name: a, recorded: v1, temperature: 1}]", "no model is asked"),
		Entry(nil, "[{name: a, recorded: v1}, {name: b, recorded: V1}]", "both take their replies from v1"),
	)
})

var _ = Describe("a case's checks", func() {
	const config = "cases: c.jsonl\nconditions: [{name: a, recorded: reply}]\nscore: checks"
	withChecks := func(fields string) harness.Experiment {
		return load(config, "c.jsonl", `{"question": "Where?", "city": "Lima", "reply": "It is Lima.", `+fields+"}")
	}

	DescribeTable("must all pass", func(fields, rating string, want float64) {
		Expect(marksOf(withChecks(fields), fakes.Always(`{"score": `+rating+`}`))).To(ConsistOf(HaveKeyWithValue("a score", want)))
	},
		Entry(nil, `"expected": "contains: Lima"`, "0", 1.0),
		Entry(nil, `"expected": ["contains: Lima", "not-regex: ^It"]`, "1", 0.0),
		Entry(nil, `"expected": "['icontains: lima', 'not-is-json']"`, "0", 1.0),
		Entry(nil, `"expected": [{"type": "contains-all", "value": ["It", "Lima"]}, {"type": "not-is-json"}]`, "0", 1.0),
		Entry(nil, `"__expected1": "contains: {{city}}", "__expected2": "", "expected": "a variable"`, "0", 1.0),
		Entry(nil, `"__expected1": "contains: Lima", "__expected2": "contains: Quito"`, "1", 0.0),
		Entry(nil, `"__expected": "[\"It is Lima.\"]"`, "1", 0.0),
		Entry(nil, `"expected": ["llm-rubric: is short", "contains: Lima"]`, "1", 1.0),
		Entry(nil, `"expected": ["llm-rubric: is short", "contains: Lima"]`, "0", 0.0),
		Entry(nil, `"expected": ["llm-rubric: is short", "contains: Quito"]`, "1", 0.0),
	)

	It("need a judge only for a rubric, which it is shown without the other checks", func() {
		Expect(inspect(withChecks(`"expected": "is-json"`)).Roles).To(BeEmpty())
		judge := blocksOf(withChecks(`"expected": ["not-llm-rubric: is rude", "contains: Quito"]`))[0].Jobs[1]
		Expect(fmt.Sprint(judge.Messages)).To(And(ContainSubstring("not meet this description: is rude"), Not(ContainSubstring("Quito"))))
	})

	DescribeTable("are refused", func(fields, problem string) {
		Expect(refusalOf(withChecks(fields))).To(MatchError(ContainSubstring(problem)))
	},
		Entry(nil, `"__expected": "similar(0.8): Lima"`, "similar is not a check"),
		Entry(nil, `"expected": [{"type": "javascript", "value": "true"}]`, "javascript is not a check"),
		Entry(nil, `"__expected": "file://check.py"`, "a check in a file"),
		Entry(nil, `"expected": "regex: ("`, "not an RE2 expression"),
		Entry(nil, `"tests": "is-json"`, "nothing in a field named expected"),
	)

	It("leave out of a score the cases that lack its field, and count none as missing", func() {
		exp := load("cases: c.csv\nconditions: [{name: a, recorded: reply}]\n"+
			"scores: {right: answer, form: {kind: checks, expected: form}, unit: {kind: contains, expected: unit}}",
			"c.csv", "question,reply,expected,form,unit\nHow far?,5 km,5,,km\nHow many?,7,7,is-json,\nHow old?,9,8,,")
		r := resultIn(newRunDir(), exp, harness.Options{})
		Expect(r.Scores).To(HaveExactElements(HaveField("Cases", 3), HaveField("Cases", 1), HaveField("Cases", 1)))
		Expect(r.Scores).To(HaveEach(HaveField("Missing", HaveKeyWithValue("a", 0))))
	})
})

var _ = It("sends code with the indentation of its first line", func() {
	exp := load("cases: c.jsonl\n"+`conditions: [{name: a, user: "{{code}}"}]`,
		"c.jsonl", `{"code": "\n    if x:\n        y()\n", "expected": "y"}`)
	Expect(blocksOf(exp)[0].Jobs[0].Messages[0].Content).To(Equal("    if x:\n        y()"))
	Expect(warned(exp)).To(BeEmpty())
})

var _ = Describe("a holdout", func() {
	const held = "cases: c.csv\nholdout: 0.3\n"
	table := func(header, row string, from, to int) string {
		for i := from; i < to; i++ {
			header += "\n" + strings.ReplaceAll(row, "#", fmt.Sprint(i))
		}
		return header
	}
	sums := table("question,expected", "Sum #?,#", 0, 200)
	questions := func(exp harness.Experiment, split evidence.Split) (all []string) {
		for _, block := range blocksOf(exp.OfSplit(split)) {
			all = append(all, block.Fields["question"])
		}
		return all
	}

	It("gives each case one split, and dev by default", func() {
		exp := load(held+twoConditions, "c.csv", sums)
		dev, test := questions(exp, ""), questions(exp, evidence.SplitTest)
		Expect(len(dev) + len(test)).To(Equal(200))
		Expect(len(test)).To(BeNumerically("~", 60, 20))
		Expect(dev).NotTo(ContainElement(BeElementOf(test)))
	})

	It("moves no case for new rows, ids, columns, answers, wording or conditions", func() {
		test := questions(load(held+twoConditions, "c.csv", sums), evidence.SplitTest)
		later := load(held+`conditions: [{name: a, user: "Say: {{question}}"}, {name: b, user: "{{hint}} {{question}}"}]`,
			"c.csv", table("id,hint,question,expected", "x#,h#,Sum #?,1#", -50, 200)+table("", "copy#,other,Sum #?,#", 0, 200))
		Expect(questions(later, evidence.SplitTest)).To(ContainElements(test))
		Expect(questions(later, evidence.SplitDev)).NotTo(ContainElement(BeElementOf(test)))
	})

	DescribeTable("moves no case when the first condition takes another field, after", func(use func(harness.Experiment)) {
		const first = held + `conditions: [{name: a, recorded: reply, user: "{{question}}"}]`
		exp := load(first, "c.csv", table("question,hint,expected,reply", "Sum #?,h#,#,#", 0, 40))
		test := questions(exp, evidence.SplitTest)
		use(exp)
		config := filepath.Join(exp.Origin.Dir, "labspec.yaml")
		edited := "version: 2\n" + strings.Replace(first, "{{question}}", "{{hint}} {{question}}", 1)
		Expect(os.WriteFile(config, []byte(edited), 0o644)).To(Succeed())
		Expect(questions(prompts.Load(config), evidence.SplitTest)).To(Equal(test))
	},
		Entry("a run", func(exp harness.Experiment) {
			resultIn(filepath.Join(exp.Origin.Dir, "runs", "001"), exp, harness.Options{})
		}),
		Entry("freezing", func(exp harness.Experiment) { Expect(harness.Freeze(exp)).Error().NotTo(HaveOccurred()) }),
	)

	It("keeps the split of the first run of its own cases, whatever else has run beside it", func() {
		const asking = `conditions: [{name: a, recorded: reply, user: "{{hint}} {{question}}"}]`
		const header = "question,hint,expected,reply"
		first := load(held+strings.Replace(asking, "{{hint}} ", "", 1),
			"c.csv", table(header, "Sum #?,h#,#,#", 0, 40), "other.csv", table(header, "Other #?,o#,#,#", 0, 40))
		beside := func(config string) harness.Experiment {
			path := filepath.Join(first.Origin.Dir, "another.yaml")
			Expect(os.WriteFile(path, []byte(config+asking), 0o644)).To(Succeed())
			return prompts.Load(path)
		}
		run := func(name string, exp harness.Experiment) {
			resultIn(filepath.Join(first.Origin.Dir, "runs", name), exp, harness.Options{})
		}
		test := questions(first, evidence.SplitTest)
		run("001", beside("cases: other.csv\nholdout: 0.3\n"))
		run("002", first)
		byHint := beside("cases: c.csv\nholdout: {share: 0.3, by: [hint]}\n")
		Expect(warned(byHint)).To(ContainSubstring("write holdout: {share: 0.3, by: [question]}"))
		run("003", byHint)
		Expect(questions(beside("name: mine\n"+held), evidence.SplitTest)).To(Equal(test))
	})

	It("moves no case of a log when a live condition joins the recorded one", func() {
		log := table("question,context,expected,reply", "Sum #?,Notes #,#,#", 0, 40)
		const recorded = held + "conditions:\n- {name: a, recorded: reply}\n"
		alone := questions(load(recorded, "c.csv", log), evidence.SplitTest)
		joined := load(recorded+`- {name: b, user: "{{question}}"}`, "c.csv", log)
		Expect(questions(joined, evidence.SplitTest)).To(Equal(alone))
	})

	It("is frozen for both splits at once", func() {
		exp := load(held+twoConditions, "c.csv", sums)
		Expect(harness.Freeze(exp)).Error().NotTo(HaveOccurred())
		Expect(inspect(exp.OfSplit(evidence.SplitTest)).Frozen).To(BeTrue())
		question := questions(exp, evidence.SplitTest)[0]
		edited := strings.Replace(sums, question+",", question+",9", 1)
		Expect(os.WriteFile(filepath.Join(exp.Origin.Dir, "c.csv"), []byte(edited), 0o644)).To(Succeed())
		again := prompts.Load(filepath.Join(exp.Origin.Dir, "labspec.yaml"))
		Expect(broken(again)).To(ContainSubstring("test_hash"))
		Expect(broken(again.OfSplit(evidence.SplitTest))).To(ContainSubstring("test_hash"))
	})

	It("counts the earlier runs that used the test cases, with one from before it", func() {
		const logged = "conditions: [{name: a, recorded: reply}]"
		log, parent := table("question,expected,reply", "Sum #?,#,#", 0, 20), GinkgoT().TempDir()
		exp := load(held+logged, "c.csv", log)
		earlier := func(name string, exp harness.Experiment) []string {
			return resultIn(filepath.Join(parent, name), exp, harness.Options{}).Holdout.EarlierTestRuns
		}
		Expect(earlier("1", exp)).To(BeEmpty())
		Expect(earlier("2", exp.OfSplit(evidence.SplitTest))).To(BeEmpty())
		resultIn(filepath.Join(parent, "3"), load("cases: c.csv\n"+logged, "c.csv", log), harness.Options{})
		Expect(earlier("4", exp)).To(Equal([]string{"2", "3"}))
		Expect(earlier("5", exp.OfSplit(evidence.SplitTest))).To(Equal([]string{"2", "3"}))
	})

	DescribeTable("is refused", func(holdout string, split evidence.Split, problem string) {
		exp := load("cases: c.csv\n"+twoConditions+holdout, "c.csv", sums)
		Expect(refusalOf(exp.OfSplit(split))).To(MatchError(ContainSubstring(problem)))
	},
		Entry(nil, "", evidence.SplitTest, "there is no holdout"),
		Entry(nil, "holdout: 0.5", evidence.Split("train"), "want dev or test"),
		Entry(nil, "holdout: 50", evidence.SplitDev, "above 0 and below 1"),
		Entry(nil, "holdout: 0.000001", evidence.SplitTest, "none of the 200 cases"),
		Entry(nil, "holdout: {share: 0.5, by: shop}", evidence.SplitDev, "no field {{shop}}"),
	)
})

var _ = Describe("a service", func() {
	var received atomic.Int32
	var address string
	BeforeEach(func() {
		received.Store(0)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			received.Add(1)
			_, _ = fmt.Fprint(w, `{"text": "Lima", "sources": [{"id": "a", "text": "An atlas"}]}`)
		}))
		DeferCleanup(server.Close)
		address = server.URL
	})
	served := func(version, scores string) harness.Experiment {
		return load(`cases: c.jsonl
models: {subject: {http: {url: "`+address+`", body: {q: "{{prompt}}"}, answer: text}, version: `+version+`}}
conditions: [{name: a, user: "{{question}}"}]
`+scores, "c.jsonl", `{"question": "Where?", "expected": "Lima", "relevant": ["a", "b"]}`)
	}
	options := func(reuse ...string) harness.Options {
		variables := map[string]string{"LABSPEC_BASE_URL": address + "/no-model", "LABSPEC_MODEL": "left-set"}
		return harness.Options{Transports: transport.FromEnv(func(name string) string { return variables[name] }), Reuse: reuse}
	}

	It("has the other fields of its reply scored, with a warning for one that it never gives", func() {
		r := resultIn(newRunDir(), served("v1", `scores:
  found: {kind: recall, from: sources.id, expected: relevant}
  typo: {kind: recall, from: sources.name, expected: relevant}`), options())
		Expect(*r.Scores[0].Means["a"]).To(Equal(0.5))
		Expect(r.Warnings).To(ContainElement(HaveField("Message", ContainSubstring("has anything at sources.name"))))
		Expect(r.Warnings).NotTo(ContainElement(HaveField("Message", ContainSubstring("sources.id"))))
	})

	It("shows a judge its sources beside its answer", func() {
		judge, opts := fakes.Script(fakes.Say(`{"score": 1}`)), options()
		service := opts.Transports
		opts.Transports = func(role harness.Role) (harness.Transport, error) {
			if role.Name == evidence.RoleJudge {
				return judge, nil
			}
			return service(role)
		}
		resultIn(newRunDir(), served("v1", "score: {kind: judge, from: sources.text, asks: Faithful?, max: 1}"), opts)
		Expect(judge.Requests()[0].Messages[1].Content).To(And(ContainSubstring("Lima"), ContainSubstring("An atlas")))
	})

	It("has its replies reused under the same version only", func() {
		first := newRunDir()
		resultIn(first, served("v1", ""), options())
		Expect(resultIn(newRunDir(), served("v1", ""), options(first)).Audit.Reused).To(Equal(1))
		Expect(harness.Run(context.Background(), served("v2", ""), newRunDir(), options(first))).Error().To(MatchError(ContainSubstring(`version "v2"`)))
		Expect(received.Load()).To(BeEquivalentTo(1))
	})

	It("is the only kind of role whose fields a score may read", func() {
		exp := load("cases: c.csv\n"+twoConditions+"score: {kind: recall, from: sources}", "c.csv", "question,expected\nWhy?,a")
		Expect(refusalOf(exp)).To(MatchError(ContainSubstring("condition plain is no single request to a service")))
	})
})
