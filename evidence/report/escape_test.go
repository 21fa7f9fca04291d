package report_test

import (
	"encoding/csv"
	"strings"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("text from a folder", Ordered, func() {
	const (
		markup = `</script><img src=x> [a](b) | *c* _d_ @team http://e`
		codes  = "\x1b[2J\u009b\u202e\x7f"
	)
	var dir string
	BeforeAll(func() {
		exp := quiz(markup+codes, markup, "q2")
		dir = run(exp, fakes.Script(fakes.Say(markup+codes+"\r\n"), harness.Reply{Class: evidence.ClassProtocolError, Error: codes}, fakes.Say("yes"), fakes.Say("中文")))
	})

	It("never carries a terminal or direction code into any format", func() {
		for _, format := range everyFormat {
			Expect(strings.ContainsAny(written(dir, format), "\x1b\u009b\u202e\x7f")).To(BeFalse(), "%s", format)
		}
		Expect(written(dir, report.Text)).To(ContainSubstring(`\x1b[2J\u009b\u202e\x7f`))
	})

	It("comes back exactly from JSONL", func() {
		var row struct {
			Text string `json:"text"`
		}
		first, _, _ := strings.Cut(written(dir, report.JSONL), "\n")
		Expect(json.Unmarshal([]byte(first), &row)).To(Succeed())
		Expect(row.Text).To(Equal(markup + codes + "\r\n"))
	})

	It("is not markup, a link or a mention in Markdown", func() {
		Expect(written(dir, report.Markdown)).To(ContainSubstring(`&lt;/script&gt;&lt;img src=x&gt; \[a\](b) \| \*c\* \_d\_ @&#8288;team http:&#8288;//e`))
	})

	It("is not markup in HTML, and cannot end a script", func() {
		page := written(dir, report.HTML)
		Expect(page).NotTo(ContainSubstring("<img"))
		Expect(strings.Count(page, "</script")).To(Equal(2))
		Expect(blocksIn(page)[0].Jobs[0].Tries[0].Text).To(HavePrefix(markup))
	})

	It("is not a formula in CSV, though a negative number stays a number", func() {
		replies := []string{"=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t1", "-2.5", "a=b"}
		var script []harness.Reply
		for _, reply := range replies {
			script = append(script, fakes.Say(reply))
		}
		records, err := csv.NewReader(strings.NewReader(written(run(quiz("records", "=id", "q2", "q3", "q4"), fakes.Script(script...)), report.CSV))).ReadAll()
		Expect(err).NotTo(HaveOccurred())
		var texts []string
		for _, record := range records[1:] {
			texts = append(texts, record[5])
		}
		Expect(texts).To(Equal([]string{"'=1+1", "'+1", "'-1+2", "'@SUM(A1)", "' =1", "'\t1", "-2.5", "a=b"}))
		Expect(records[1][:2]).To(Equal([]string{"'=id/a", "'=id"}))
	})
})
