package report_test

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func members(object string) map[string]jsontext.Value {
	GinkgoHelper()
	var parsed map[string]jsontext.Value
	Expect(json.Unmarshal([]byte(object), &parsed)).To(Succeed())
	return parsed
}

func inOrder(parts ...string) OmegaMatcher { return MatchRegexp("(?s)" + strings.Join(parts, ".*")) }

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

var _ = Describe("the report of a stopped run", Ordered, func() {
	var dir string
	BeforeAll(func() {
		first, limited := fakes.Say("yes"), fakes.Status(429)
		first.Usage, limited.RetryAfterMS = evidence.Usage{Input: new(int64(1200)), Output: new(int64(0))}, new(int64(3000))
		exp := quiz("records", numbered(4)...)
		exp.Design.Protocol.Resend = new(0)
		dir = run(exp, fakes.Script(first, fakes.Say("yeah"), fakes.Say(""),
			harness.Reply{Class: evidence.ClassTransportError, Error: "connection reset"}, limited))
	})

	It("gives the answer, then outcomes by group and condition, then what is missing, and the accounting last", func() {
		Expect(written(dir, report.Text)).To(inOrder(
			"^SIMULATED", "Nothing can be concluded",
			`60 lines +a +1/1 +100% +21% to 100%`, `60 lines +b +0/1 .* 1 incorrect \(1 near, 0 other\)`, `240 lines +a +0/0 +n/a`,
			`b - a +1 +-1.000`, "q2: b failed with transport_error: connection reset", "incomplete_blocks",
			"Attempts: 5. Stop: rate_limited", `8 planned = 3 responses \+ 2 failed \+ 0 unknown \+ 0 skipped \+ 3 not run`,
			"1 complete, 2 incomplete, 1 not started", "Tokens: 1,200 input"))
	})

	It("says that it is simulated and unfrozen before any result, in every format for people", func() {
		for _, format := range forPeople {
			Expect(written(dir, format)).To(inOrder("SIMULATED", "unfrozen", "Nothing can be concluded"), "%s", format)
		}
	})

	It("has a JSONL row for each attempt, with null for what is not known", func() {
		rows := strings.Split(strings.TrimSuffix(written(dir, report.JSONL), "\n"), "\n")
		Expect(rows).To(HaveLen(5))
		Expect(members(rows[0])).To(And(HaveKeyWithValue("job", BeEquivalentTo(`"q1/a"`)), HaveKeyWithValue("output_tokens", BeEquivalentTo("0"))))
		Expect(members(rows[2])).To(HaveKeyWithValue("text", BeEquivalentTo(`""`)))
		Expect(rows[3]).To(MatchJSON(`{"job": "q2/b", "block": "q2", "condition": "b", "class": "transport_error", "status": null, "text": null,
			"finish": null, "outcome": null, "input_tokens": null, "output_tokens": null, "retry_after_ms": null, "attempt": 4, "retry": 0,
			"case": "q2", "group": "240 lines", "role": "subject", "lure": null, "error": "connection reset", "simulated": true,
			"model": "labspec-simulated", "expected": "yes", "latency_ms": 0,
			"step": 1, "purpose": null, "tool_calls": null, "cached_tokens": null, "reasoning_tokens": null,
			"cost": null, "reused": false, "throttled": false, "backend": null, "doubt": null}`))
		Expect(rows[4]).To(And(ContainSubstring(`"status":429`), ContainSubstring(`"retry_after_ms":3000`)))
	})

	It("has the same rows and columns in CSV", func() {
		records, err := csv.NewReader(strings.NewReader(written(dir, report.CSV))).ReadAll()
		rows := strings.Split(written(dir, report.JSONL), "\n")
		Expect(records, err).To(HaveLen(6))
		for i, record := range records[1:] {
			row := members(rows[i])
			Expect(row).To(HaveLen(len(record)))
			for column, name := range records[0] {
				Expect(record[column]).To(Equal(strings.Trim(strings.TrimPrefix(string(row[name]), "null"), `"`)), name)
			}
		}
	})

	It("has warnings and contrasts at the top of its JSON, and no verdict", func() {
		top := members(written(dir, report.JSON))
		Expect(top).To(And(HaveKeyWithValue("simulated", BeEquivalentTo("true")), HaveKeyWithValue("warnings", ContainSubstring(`"code": "few_cases"`)), Not(HaveKey("verdict"))))
		rounded := regexp.MustCompile(`(\.\d{3})\d+`).ReplaceAllString(string(top["contrasts"]), "$1")
		Expect(rounded).To(MatchJSON(`[{"a": "a", "b": "b", "cases": 1, "difference": -1, "low": -1, "high": 1, "typical_low": -1, "typical_high": 1,
			"p": 1, "holm_p": 1, "conclusion": "too_few_cases", "possible": {"low": -0.75, "high": 0.5},
			"worst_fill": {"difference": 0.5, "low": -0.75, "high": 1, "p": 0.625}, "survives_missing": null}]`))
	})

	It("passes on a failure to write, and refuses a format that it does not know", func() {
		for _, format := range everyFormat {
			Expect(report.Write(fullDisk{}, dir, format)).To(MatchError("disk full"), "%s", format)
		}
		Expect(report.Write(io.Discard, dir, "pdf")).To(MatchError(ContainSubstring("use text, markdown")))
		Expect(writeCompared(io.Discard, dir, dir, report.JSONL)).To(MatchError(ContainSubstring("use text, markdown")))
	})

	It("shows both segments once it is resumed, and the block that spans them", func() {
		Expect(harness.Resume(context.Background(), dir, simulate(fakes.Always("yes")))).Error().NotTo(HaveOccurred())
		for _, format := range forPeople {
			Expect(written(dir, format)).To(inOrder(
				`segment 1 \(5 attempts, rate_limited\)`, `segment 2 \(3 attempts,\s+completed\)`, "span segments: q3"))
		}
	})

	It("is not written at all once the evidence is damaged", func() {
		Expect(os.Remove(filepath.Join(dir, "cases.jsonl"))).To(Succeed())
		for _, format := range everyFormat {
			var out strings.Builder
			Expect(report.Write(&out, dir, format)).To(MatchError(ContainSubstring("cases.jsonl")))
			Expect(out.String()).To(BeEmpty())
		}
	})
})

var _ = Describe("a report", func() {
	It("lists attempts in the order sent, also when blocks ran side by side", func() {
		exp := quiz("records", numbered(8)...)
		exp.Design.Protocol.Concurrency = 4
		attempt := 0
		for row := range strings.Lines(written(run(exp, fakes.Always("yes")), report.JSONL)) {
			attempt++
			Expect(row).To(ContainSubstring(`"attempt":%d,`, attempt))
		}
		Expect(attempt).To(Equal(16))
	})

	It("has these columns in CSV, in this order", func() {
		dir := run(quiz("Say yes.", "q1"), fakes.Script(fakes.Say("yes"), fakes.Say("=1+1")))
		Expect(strings.Split(written(dir, report.CSV), "\n")).To(HaveExactElements(
			"job,block,condition,class,status,text,finish,outcome,input_tokens,output_tokens,retry_after_ms,attempt,retry,case,group,role,lure,error,simulated,model,expected,latency_ms,step,purpose,tool_calls,cached_tokens,reasoning_tokens,cost,reused,throttled,backend,doubt",
			"q1/a,q1,a,response,200,yes,stop,correct,,,,1,0,q1,60 lines,subject,,,true,labspec-simulated,yes,0,1,,[],,,,false,false,,",
			"q1/b,q1,b,response,200,'=1+1,stop,incorrect,,,,2,0,q1,60 lines,subject,,,true,labspec-simulated,yes,0,1,,[],,,,false,false,,", ""))
	})

	It("of a design without a contrast opens with each condition's accuracy", func() {
		exp := quiz("records", numbered(4)...)
		exp.Design.Analysis = harness.Analysis{}
		Expect(written(run(exp, fakes.Script(fakes.Say("no")).Then(fakes.Always("yes"))), report.Markdown)).To(ContainSubstring(
			"Over 4 cases, accuracy is 0.75 under a (95% interval 0.30 to 0.95) and 1.00 under b (95% interval 0.51 to 1.00). The design plans no contrast"))
	})

	It("for one screen gives only the cause of a run that concludes nothing", func() {
		opened, err := audit.Open("../runs/format-3/cut-off")
		Expect(err).NotTo(HaveOccurred())
		result, err := analysis.Of(opened)
		Expect(result, err).To(HaveField("Warnings", ContainElements(HaveField("Code", "few_cases"), HaveField("Code", "floor"))))
		var out strings.Builder
		Expect(report.WriteSummary(&out, opened, result, false)).To(Succeed())
		Expect(out.String()).To(And(inOrder("raise max_tokens", "- cut_off: "), Not(MatchRegexp("few_cases|floor|min_complete|incomplete_blocks"))))
	})

	It("cuts long lists short in text, and says how much is left out", func() {
		text := written(run(quiz("records", numbered(15)...), fakes.Script()), report.Text)
		Expect(strings.Count(text, "failed with")).To(Equal(20))
		Expect(text).To(ContainSubstring("And 10 more"))
	})

	It("of a judged run has its tables and figures, and its verdict at the top of the JSON", func() {
		dir := run(blindab.New(blindab.Config{}), fakes.Simulated())
		for _, format := range forPeople {
			Expect(written(dir, format)).To(inOrder("Verdict under the screen rule", `Wins \d, ties \d, losses \d`, "sign test p", "win count: 6%",
				`agree on \d of 4`, "output length", "Scores by scenario", "user-service", "Scores by dimension", "format_compliance"))
		}
		Expect(written(dir, report.HTML)).To(ContainSubstring("Paired scores"))
		top := members(written(dir, report.JSON))
		for _, name := range []string{"verdict", "means", "ratio", "wins", "ties", "losses", "order_agreement"} {
			Expect(top).To(HaveKeyWithValue(name, Not(BeEquivalentTo("null"))))
		}
	})

	It("of a judged run names the scenario, the variant, the check and where", func() {
		dir := run(blindab.New(blindab.Config{}), fakes.Script(fakes.Say("fine\n \uFFFD")).Then(fakes.Simulated()))
		Expect(written(dir, report.Markdown)).To(MatchRegexp(`- order-processor: the output of (baseline|candidate) failed the check invalid_text at line 2, column 2`))
	})

	It("of a prepared folder says that nothing was sent", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "prepared")
		Expect(harness.Prepare(context.Background(), quiz("records", "q1"), dir)).Error().NotTo(HaveOccurred())
		for _, format := range append(forPeople, report.JSON) {
			Expect(written(dir, format)).To(ContainSubstring("Nothing has been sent"))
		}
		Expect(written(dir, report.JSONL)).To(BeEmpty())
	})

	It("of a test's recording says what that is, and has no accuracy", func() {
		recordings, err := filepath.Glob("../../experiments/service/testdata/labspec/*")
		Expect(recordings, err).NotTo(BeEmpty())
		for _, format := range forPeople {
			Expect(written(recordings[0], format)).To(And(
				inOrder("This recording holds 1 call", "Tokens: "), Not(MatchRegexp("Accuracy|Outcomes|95% interval"))), "%s", format)
		}
	})

	It("of any stored run has no word of the executor's before the accounting", func() {
		dirs, err := filepath.Glob("../runs/kinds/*/manifest.json")
		Expect(dirs, err).NotTo(BeEmpty())
		for _, manifest := range dirs {
			before, _, _ := strings.Cut(written(filepath.Dir(manifest), report.Text), "\nAccounting\n")
			before = regexp.MustCompile(`has\s+no\s+seal`).ReplaceAllString(before, "") // the audit's warning names a file so
			Expect(before).NotTo(MatchRegexp(`(?i)\b(block|job|attempt|segment|seal)s?\b`), manifest)
		}
	})

	It("of an analysis points to its own page", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "index.html"), nil, 0o644)).To(Succeed())
		empty := evidence.File{Name: "index.html", SHA256: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}
		Expect(evidence.WriteAnalysis(dir, "drift", evidence.Derivation{Simulated: true}, []evidence.File{empty})).To(Succeed())
		Expect(written(dir, report.Text)).To(And(HavePrefix("SIMULATED"), ContainSubstring(filepath.Join(dir, "index.html"))))
		Expect(report.Write(io.Discard, dir, report.CSV)).To(MatchError(ContainSubstring("index.html")))
	})

	It("of a comparison gives the same difference in every format", func() {
		exp := quiz("records", numbered(8)...)
		first, second := run(exp, fakes.Always("yes")), run(exp, fakes.Always("no"))
		for format, want := range map[report.Format]string{
			report.Text:     `(?s)^SIMULATED.*a +1.000 +0.000 +8 +-1.000 .* lower`,
			report.Markdown: `(?s)SIMULATED.*\| a \| 1.000 \| 0.000 \| 8 \| -1.000 \|`,
			report.HTML:     `(?s)SIMULATED.*cx="100.00%".*cx="0.00%".*>-1.000<`,
			report.JSON:     `(?s)"simulated": true.*"contrasts".*"difference": -1,.*"warnings"`,
			report.CSV:      `,8,1,0,-1,.*,lower,true`,
		} {
			var out strings.Builder
			Expect(writeCompared(&out, first, second, format)).To(Succeed())
			Expect(out.String()).To(MatchRegexp(want))
		}
	})
})

var _ = Describe("a report's title", func() {
	It("names each model once, with its roles if there are several", func() {
		Expect(written(run(quiz("records", "q1"), fakes.Always("yes")), report.Text)).To(ContainSubstring("run on labspec-simulated\n"))
		Expect(written(run(blindab.New(blindab.Config{}), fakes.Simulated()), report.Text)).To(ContainSubstring("run on labspec-simulated (subject and judge)\n"))
	})
})

var _ = It("a report counts the 429s that were waited out apart from retries and failures", func() {
	exp := quiz("records", "q1", "q2")
	exp.Design.Protocol.Retries = nil // the default ones
	script := fakes.Script(fakes.Say("yes"), fakes.Status(429), fakes.Status(429), fakes.Status(500))
	dir := run(exp, script.Then(fakes.Always("yes")))
	Expect(written(dir, report.Text)).To(inOrder(
		`Attempts: 7 \(retries: 1\)`, `4 responses \+ 0 failed`, "Paced by the rate limit: 2 attempts"))
	Expect(strings.Count(written(dir, report.JSONL), `"throttled":true`)).To(Equal(2))
})

var _ = It("a report says that the model allowed less output than was asked for", func() {
	lowered := fakes.Say("yes")
	lowered.MaxTokens = 4096
	dir := run(quiz("records", "q1"), fakes.Script(lowered, lowered))
	Expect(written(dir, report.Text)).To(ContainSubstring("as few as 4,096 tokens"))
})
