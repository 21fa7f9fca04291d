package prompts_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

// picture is a PNG that a fake can tell by its width.
func picture(width int) string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1)))
	return file.String()
}

// measuring answers with the width of the first image that it is shown.
var measuring = fakes.Model(func(r harness.Request) string {
	for _, m := range r.Messages {
		for _, a := range m.Attachments {
			return fmt.Sprint(a.Width)
		}
	}
	return "0"
})

var _ = Describe("attach", func() {
	const (
		config = "cases: c.jsonl\nconditions: [{name: blind, user: 'Wide?'}, {name: shown, attach: [scan], user: 'Wide?'}]\n"
		onDisk = `{"scan":"seven.png","expected":"7"}`
	)
	encoded := base64.StdEncoding.EncodeToString([]byte(picture(7)))
	with := func(config, cases string) harness.Experiment {
		return load(config, "c.jsonl", cases, "seven.png", picture(7), "cut.png", picture(7)[:40])
	}
	var out string
	BeforeEach(func() { out = filepath.Join(GinkgoT().TempDir(), "run") })
	runOn := func(exp harness.Experiment, api evidence.API, model harness.Transport) (*fakes.Server, error) {
		server := fakes.NewServer(model)
		DeferCleanup(server.Close)
		endpoint, err := transport.New(harness.Target{API: api, BaseURL: server.URL, Model: "m"}, "")
		Expect(err).NotTo(HaveOccurred())
		_, err = harness.Run(context.Background(), exp, out, harness.Options{Transports: harness.Use(endpoint)})
		return server, err
	}

	DescribeTable("sends the guide's receipts, stores each once, and audits them", func(api evidence.API) {
		page, err := os.ReadFile("../../docs/prompts.md")
		Expect(err).NotTo(HaveOccurred())
		shown := regexp.MustCompile("(?s)## Send images and PDFs.*?```yaml\r?\n(.*?)```").FindSubmatch(page)[1]
		Expect(os.ReadFile("receipts/labspec.yaml")).To(ContainSubstring(string(shown)))
		script := fakes.Script().Then(measuring)
		Expect(runOn(prompts.Load("receipts/labspec.yaml"), api, script)).Error().NotTo(HaveOccurred())
		Expect(script.Requests()).To(And(HaveLen(24), HaveEach(WithTransform(measuring, Equal("384")))))
		Expect(audit.Folder(out, audit.Options{}).Problems).To(BeEmpty())

		stored, _ := filepath.Glob(filepath.Join(out, evidence.AttachmentsDir, "*"))
		Expect(stored).To(HaveLen(12))
		Expect(os.Remove(stored[0])).To(Succeed())
		Expect(os.WriteFile(stored[0], []byte(picture(1)), 0o644)).To(Succeed())
		Expect(audit.Folder(out, audit.Options{}).Problems).To(ContainElement(ContainSubstring("has changed")))
	}, Entry(nil, evidence.APIOpenAI), Entry(nil, evidence.APIResponses), Entry(nil, evidence.APIAnthropic))

	DescribeTable("gives one design for an image as", func(value string) {
		exp := with(config, `{"scan":`+strings.ReplaceAll(value, "BYTES", encoded)+`,"expected":"7"}`)
		Expect(inspect(exp).DesignHash).To(Equal(inspect(with(config, onDisk)).DesignHash))
		Expect(marksOf(exp, measuring)).To(HaveExactElements(HaveKeyWithValue("shown score", 1.0)))
	},
		Entry("a Windows path", `".\\seven.png"`), Entry("promptfoo's path", `"file://seven.png"`),
		Entry("a list", `["seven.png"]`), Entry("base64", `"BYTES"`), Entry("a data URL", `"data:image/png;base64,BYTES"`),
		Entry("Hugging Face's bytes", `{"bytes":"BYTES","path":"gone.png"}`),
		Entry("Hugging Face's path", `{"bytes":null,"path":"seven.png"}`),
	)

	DescribeTable("puts the file in the question", func(condition string, place, count int) {
		const chat = `{"scan":"seven.png","expected":"7","chat":[{"role":"user","content":"Wide?"},{"role":"assistant","content":"It is"}]}`
		messages := blocksOf(with("cases: c.jsonl\nconditions: [{name: a, attach: scan, "+condition+"}]", chat))[0].Jobs[0].Messages
		Expect(messages).To(HaveLen(count))
		Expect(messages[place].Attachments).To(HaveLen(1))
	},
		Entry("before a reply that the case begins", "messages: chat", 0, 2),
		Entry("and not in a worked example", "turns: [{user: 'Tall?', assistant: 'One'}]", 2, 3),
	)

	It("finds a file whose name spells its accents apart", func() {
		exp := load(config, "c.jsonl", `{"scan":"caf\u00e9.png","expected":"7"}`, "cafe\u0301.png", picture(7))
		Expect(inspect(exp).DesignHash).To(Equal(inspect(with(config, onDisk)).DesignHash))
	})

	It("is refused for a program, which would never get it", func() {
		_, err := harness.Inspect(with(config+"program: [cat]", onDisk))
		Expect(err).To(MatchError(ContainSubstring("a program gets only text")))
	})

	It("gives another design for other bytes at the same path", func() {
		other := load(config, "c.jsonl", onDisk, "seven.png", picture(8))
		Expect(inspect(other).DesignHash).NotTo(Equal(inspect(with(config, onDisk)).DesignHash))
	})

	DescribeTable("refuses", func(scan, want string) {
		_, err := harness.Inspect(with(config, `{`+scan+`"expected":"7"}`))
		Expect(err).To(MatchError(And(ContainSubstring("line 1"), ContainSubstring(want))))
	},
		Entry("a missing file", `"scan":"gone.png",`, "is missing"),
		Entry("a damaged file", `"scan":"cut.png",`, "is damaged"),
		Entry("a file that is no image", `"scan":"labspec.yaml",`, "is no PNG"),
		Entry("a path out of the folder", `"scan":"../seven.png",`, "is outside"),
		Entry("an address", `"scan":"http://127.0.0.1:0/a.png",`, "download it"),
		Entry("a case with no file", `"scan":"",`, "it has no file in scan"),
		Entry("a case without the field", ``, "no field {{scan}}"),
	)

	It("follows no link out of the folder", func() {
		exp, elsewhere := with(config, `{"scan":"link.png","expected":"7"}`), filepath.Join(GinkgoT().TempDir(), "a.png")
		Expect(os.WriteFile(elsewhere, []byte(picture(7)), 0o644)).To(Succeed())
		if os.Symlink(elsewhere, filepath.Join(exp.Origin.Dir, "link.png")) != nil {
			Skip("this system has no links")
		}
		Expect(harness.Inspect(exp)).Error().To(MatchError(ContainSubstring("is outside")))
	})

	It("sends nothing if the API would refuse one image", func() {
		exp := load(config, "c.jsonl", onDisk+"\n"+`{"scan":"b.png","expected":"1"}`, "seven.png", picture(7), "b.png", picture(8001))
		server, err := runOn(exp, evidence.APIAnthropic, measuring)
		Expect(err).To(MatchError(ContainSubstring("block 2 (2), job shown has an image of 8001 by 1 pixels")))
		Expect(server.Received()).To(BeZero())
	})

	It("finds two conditions that attach the same image from two fields", func() {
		const twice = "cases: c.jsonl\nconditions: [{name: a, attach: [a]}, {name: b, attach: [b]}]"
		Expect(broken(with(twice, `{"a":"seven.png","b":"seven.png","expected":"7"}`))).To(ContainSubstring("are identical"))
	})

	It("keeps the copies of an image in one split, whatever their paths", func() {
		var files, cases []string
		for i := range 40 {
			files = append(files, fmt.Sprint(i, ".png"), picture(1+i/2))
			cases = append(cases, fmt.Sprintf(`{"scan":"%d.png","expected":"%d"}`, i, 1+i/2))
		}
		copies := map[string]int{}
		for _, block := range blocksOf(load(config+"holdout: 0.5", append(files, "c.jsonl", strings.Join(cases, "\n"))...)) {
			copies[block.Case.Expected]++
		}
		Expect(copies).To(And(HaveEach(2), Not(HaveLen(20))))
	})

	It("is suggested where a template would send only the path", func() {
		const wrong = "cases: c.jsonl\nconditions: [{name: a, user: 'Read {{scan}}'}]"
		Expect(warned(with(wrong, onDisk))).To(ContainSubstring("write attach: [scan]"))
	})

	DescribeTable("shows a judge the image, and neither its path nor its bytes as text", func(config, cases string, want int) {
		script := fakes.Script().Then(fakes.Simulated())
		marksOf(with("cases: c.jsonl\n"+config, strings.ReplaceAll(cases, "BYTES", encoded)), script)
		asked := script.Requests()[len(script.Requests())-1]
		Expect(asked.Role).To(Equal("judge"))
		Expect(asked.Messages[1].Attachments).To(HaveLen(want))
		Expect(asked.Messages[1].Content).NotTo(Or(ContainSubstring("seven"), ContainSubstring(encoded)))
		Expect(strings.Count(asked.Messages[1].Content, "[attached file 1]")).To(Equal(want))
	},
		Entry("by default", config[15:]+"score: {kind: judge, asks: 'Good?', max: 3}", onDisk, 1),
		Entry("of pairs", config[15:]+"score: {kind: preference, asks: 'Better?'}", onDisk, 1),
		Entry("unless shows leaves it out", config[15:]+"score: {kind: judge, asks: 'Good?', max: 3, shows: []}", onDisk, 0),
		Entry("that no condition has", "conditions: [{name: a, user: 'Hi'}]\nscore: {kind: judge, asks: 'Good?', max: 3, attach: [scan]}", onDisk, 1),
		Entry("beside a recorded reply", "conditions: [{name: a, recorded: out, attach: [scan]}]\nscore: {kind: judge, asks: 'Good?', max: 3}",
			`{"scan":"seven.png","out":"A line."}`, 1),
		Entry("from a chat", "conditions: [{name: a, messages: chat}]\nscore: {kind: judge, asks: 'Good?', max: 3}",
			`{"chat":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,BYTES"}}]}]}`, 1),
	)
})
