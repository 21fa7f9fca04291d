package prompts_test

import (
	_ "embed"
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// reports holds small inputs that were written after public bug reports against other tools.
//
//go:embed testdata/reports.json
var reports []byte

type report struct {
	Name   string
	Files  map[string]string
	Config json.RawMessage
	// Replies holds the reply to a prompt that has the key in it.
	Replies map[string]string
	Correct []bool
	// OrSays is what the plan must say if it does not read the cases as Correct has them.
	OrSays string `json:"or_says"`
}

func (r report) reply(request harness.Request) string {
	var prompt []string
	for _, m := range request.Messages {
		prompt = append(prompt, m.Content)
	}
	for key, reply := range r.Replies {
		if strings.Contains(strings.Join(prompt, "\n"), key) {
			return reply
		}
	}
	return "The prompt is none that I know."
}

var _ = Describe("an input that other tools have misread", func() {
	var all []report
	Expect(json.Unmarshal(reports, &all)).To(Succeed())
	Expect(all).NotTo(BeEmpty())

	for _, r := range all {
		It("is scored rightly, or spoken of: "+r.Name, func() {
			var files []string
			for name, text := range r.Files {
				files = append(files, name, text)
			}
			exp := load(string(r.Config), files...)
			plan, err := harness.Inspect(exp)
			said := strings.Join(plan.Warnings, "\n")
			if err != nil {
				said = err.Error()
			}
			if r.OrSays != "" && strings.Contains(said, r.OrSays) {
				return
			}
			Expect(err).NotTo(HaveOccurred())
			var correct []bool
			for _, marks := range marksOf(exp, fakes.Model(r.reply)) {
				correct = append(correct, marks["plain score"] == 1)
			}
			Expect(correct).To(Equal(r.Correct), said)
		})
	}
})
