package report_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"strings"

	"github.com/go-json-experiment/json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
)

// explorer reads the page's data as page.js does.
type explorer struct {
	Blocks []struct {
		Jobs [][2]string
	}
	Attempts []struct {
		Chunk, Prompt int
		Text          string
	}
	Packed [][]byte
	Last   chunk
}

type chunk struct {
	Lines   []string
	Prompts [][]struct{ Lines []int }
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	text, _, _ = strings.Cut(text, end)
	return text
}

func explorerIn(page string) (e explorer) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(between(page, `id="data">`, "</script>")), &e, json.MatchCaseInsensitiveNames(true))).To(Succeed())
	return e
}

func (e explorer) lastMessage(attempt int) string {
	GinkgoHelper()
	at, from := e.Attempts[attempt], e.Last
	if at.Chunk < len(e.Packed) {
		unzipped, err := gzip.NewReader(bytes.NewReader(e.Packed[at.Chunk]))
		Expect(err).NotTo(HaveOccurred())
		from = chunk{}
		Expect(json.UnmarshalRead(unzipped, &from, json.MatchCaseInsensitiveNames(true))).To(Succeed())
	}
	var lines []string
	for _, number := range from.Prompts[at.Prompt][len(from.Prompts[at.Prompt])-1].Lines {
		lines = append(lines, from.Lines[number])
	}
	return strings.Join(lines, "\n")
}

var _ = Describe("the HTML report", func() {
	It("loads nothing, allows only its own script, and draws each rate with its interval", func() {
		page := written(run(quiz("records", "q1", "q2"), fakes.Script(fakes.Say("yes"), fakes.Say("no"), fakes.Status(429))), report.HTML)
		Expect(page).NotTo(MatchRegexp(`(src|href)=|url\(|@import|https?:`))
		sum := sha256.Sum256([]byte(between(page, "<script>", "</script>")))
		Expect(html.UnescapeString(page)).To(And(ContainSubstring("default-src 'none'"), ContainSubstring("'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")))
		Expect(page).To(inOrder(`class="interval" x1="20.65%" x2="100.00%"`, `cx="100.00%"`, `class="interval" x1="0.00%" x2="79.35%"`))
		Expect(explorerIn(page).Blocks).To(HaveExactElements(
			HaveField("Jobs", [][2]string{{"a", "correct"}, {"b", "incorrect"}}),
			HaveField("Jobs", [][2]string{{"a", "http_error"}, {"b", "not_run"}}),
		))
	})

	It("holds every long prompt exactly, in a small part of their size", func() {
		var material strings.Builder
		for line := range 2000 {
			fmt.Fprintf(&material, "Record %d says that the project was handed over, with its papers, on the agreed day.\n", line)
		}
		page := written(run(quiz(material.String(), numbered(9)...), fakes.Always("yes")), report.HTML)
		Expect(len(page)).To(BeNumerically("<", 18*material.Len()/8))
		e := explorerIn(page)
		Expect(e.Packed).NotTo(BeEmpty())
		for attempt := range 18 {
			Expect(e.lastMessage(attempt)).To(Equal(fmt.Sprintf("%s\nq%d under %c", &material, attempt/2+1, 'a'+attempt%2)), "attempt %d", attempt+1)
		}
	})

	It("shows a judge's prompt as it was sent, with the outputs in it", func() {
		judge := fakes.Script().Then(fakes.Simulated())
		e := explorerIn(written(run(blindab.Example(), judge), report.HTML))
		sent := judge.Requests()[2].Messages
		Expect(e.lastMessage(2)).To(And(Equal(sent[len(sent)-1].Content), ContainSubstring(e.Attempts[0].Text)))
	})
})
