package drift_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/experiments/drift"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/tools/slow"
)

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	Expect(w.Write([]byte(content))).To(Equal(len(content)))
	Expect(w.Close()).To(Succeed())
	return out.String()
}

func encoded(as encoding.Encoding, content string) string {
	out, err := as.NewEncoder().String(content)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func formatted(content string, options ...jsontext.Options) string {
	value := jsontext.Value(content)
	Expect(value.Format(append(options, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true))...)).To(Succeed())
	return string(value)
}

var _ = Describe("reading results", func() {
	tasks := task("é", cancel(1), cancel(2))
	first := simulation("é", 0, []string{`{"role":"assistant","content":"你好😀","usage":{"prompt_tokens":7}}`, calls(cancel(1)), calls(cancel(3))})
	second := simulation("é", 1, []string{calls(cancel(2))})
	plain := resultsFile("retail", tasks, first, second)
	dialogues := func(path string) []metric.Dialogue { return analyze(drift.Options{}, path).Results[0].Dialogues }

	DescribeTable("gives the same tables for a file",
		func(saved func() string) {
			want := dialogues(save(plain))
			Expect(want[0]).To(SatisfyAll(HaveField("Chars", 3), HaveField("PromptTokensMax", HaveValue(Equal(7))), HaveField("GDMean", about(0.25))))
			Expect(dialogues(save(saved()))).To(Equal(want))
		},
		Entry("with a byte-order mark and CRLF", func() string { return "\ufeff" + strings.ReplaceAll(formatted(plain), "\n", "\r\n") }),
		Entry("in UTF-16", func() string { return encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plain) }),
		Entry("in big-endian UTF-16", func() string { return encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plain) }),
		Entry("in ASCII with escapes", func() string { return strings.NewReplacer("é", `\u00e9`, "😀", `\ud83d\ude00`).Replace(plain) }),
		Entry("gzipped", func() string { return gzipped("\ufeff" + plain) }),
		Entry("with sorted keys", func() string { return formatted(plain, jsontext.ReorderRawObjects(true)) }),
		Entry("with the simulations first", func() string {
			return fmt.Sprintf(`{"simulations":%s,"tasks":[%s],"info":%s}`, list(first, second), tasks, info("retail"))
		}),
		Entry("with extra fields, NaN and Infinity", func() string {
			return strings.ReplaceAll(plain, `"role"`, `"cost":NaN,"extra":{"role":[Infinity,-Infinity]},"role"`)
		}),
		Entry("with a field twice, of which the last counts", func() string { return strings.ReplaceAll(plain, `"order_id"`, `"order_id":"#9","order_id"`) }),
		Entry("with half a surrogate pair", func() string { return strings.Replace(plain, "😀", `\ud83d`, 1) }),
		Entry("with content in parts", func() string { return strings.Replace(plain, `"你好😀"`, `[{"text":"你好"},{"text":"😀"}]`, 1) }),
		Entry("with usage spelled input_tokens", func() string { return strings.ReplaceAll(plain, "prompt_tokens", "input_tokens") }),
	)

	It("counts the characters of any string as the standard library does", func() {
		pieces := rapid.SampledFrom([]string{"a", "u", "é", "你", "😀", `\"`, `\\`, `\n`, `\/`, `\u00E9`, `\ud83d\ude00`, `\ud83d`, `\ude00`, "NaN"})
		rapid.Check(GinkgoTB(), func(t *rapid.T) {
			quoted := `"` + strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "") + `"`
			var want string
			g := NewWithT(t)
			g.Expect(json.Unmarshal([]byte(quoted), &want)).To(Succeed())
			g.Expect(dialogues(save(single("retail", nil, `{"role":"user","content":`+quoted+`}`)))[0].Chars).To(Equal(len([]rune(want))))
		})
	})

	It("reads the folder format, by its folder or its results.json, and notices a lost simulation", func() {
		dir := GinkgoT().TempDir()
		head := saveAs(filepath.Join(dir, "results.json"), fmt.Sprintf(`{"info":%s,"tasks":[%s],"simulation_index":[{},{},{}]}`, info("retail"), tasks))
		saveAs(filepath.Join(dir, "simulations", "a.json"), first)
		saveAs(filepath.Join(dir, "simulations", "b.json.gz"), gzipped(second))
		saveAs(filepath.Join(dir, "simulations", "._a.json"), "\x00\x05")
		Expect(dialogues(dir)).To(Equal(dialogues(save(plain))))
		Expect(analyze(drift.Options{}, head).Results[0].Warnings).To(warning("simulations_missing", "lists 3", "only 2"))
	})

	It("keeps inputs of one domain apart by name, and passes over what holds no dialogues", func() {
		dir := GinkgoT().TempDir()
		for name, content := range map[string]string{
			"a.json": plain, "retail_b.json.gz": gzipped(plain), "c/results.json": plain, "d.json": single("airline", nil, greeting),
			"empty.json": resultsFile("retail", ""), "notes.json": `{"tasks":["shop"]}`, "notes.txt": "?",
		} {
			saveAs(filepath.Join(dir, name), content)
		}
		analysis := analyze(drift.Options{}, dir, filepath.Join(dir, "a.json"))
		Expect(analysis.Results).To(HaveExactElements(HaveField("Name", "retail_a"), HaveField("Name", "retail_c"), HaveField("Name", "airline"), HaveField("Name", "retail_b")))
		Expect(analysis.Results[0].Dialogues).To(HaveLen(2))
		Expect(analysis.Warnings).To(SatisfyAll(warning("no_simulations", "empty.json"), warning("not_results", "notes.json")))
	})

	It("tells files of one name apart by their folders", func() {
		dir := GinkgoT().TempDir()
		analysis := analyze(drift.Options{}, saveAs(filepath.Join(dir, "old", "x.json"), plain), saveAs(filepath.Join(dir, "new", "x.json"), plain))
		Expect(analysis.Results).To(HaveExactElements(HaveField("Name", "retail_x_old"), HaveField("Name", "retail_x_new")))
	})

	It("gives results names that any file system takes", func() {
		var paths []string
		for _, domain := range []string{"[a]|b", "nul"} {
			paths = append(paths, save(single(domain, nil, greeting)))
		}
		Expect(analyze(drift.Options{WriteTools: save(`["lend"]`)}, paths...).Results).To(HaveExactElements(
			HaveField("Name", "a_b-0bc0611e"), HaveField("Name", "nul-99e62427")))
	})

	It("warns of a trial that occurs twice, and of a --domain that nothing needed", func() {
		analysis := analyze(drift.Options{Domain: "airline"}, save(resultsFile("retail", tasks, first, first)))
		Expect(analysis.Results[0].Warnings).To(warning("repeated_trials"))
		Expect(analysis.Warnings).To(warning("domain_unused"))
	})

	Describe("of the first τ-bench", func() {
		const gold = `"task":{"actions":[{"name":"cancel_reservation","kwargs":{"id":"A"}}]}`
		call := calls(`{"function":{"name":"cancel_reservation","arguments":"{\"id\": \"A\"}"}}`)
		file := list(
			`{"task_id":0,"trial":0,"reward":1.0,"info":{`+gold+`,"reward_info":{}},"traj":`+list(says("system", "abc"), call, says("user", "###STOP###"))+`}`,
			`{"task_id":0,"trial":1,"reward":0.0,"info":{`+gold+`,"reward_info":null},"traj":`+list(call, call)+`}`,
			`{"task_id":0,"trial":2,"reward":0.0,"info":{"error":"timeout"},"traj":[]}`)

		It("takes the gold from each record, and infers the endings", func() {
			r := resultOf(file, drift.Options{Domain: "airline"})
			Expect(r.Dialogues).To(HaveExactElements(
				SatisfyAll(HaveField("TaskID", "0"), HaveField("Chars", 13), HaveField("Termination", "user_stop"), HaveField("GDFinal", about(0))),
				SatisfyAll(HaveField("Termination", "max_steps"), HaveField("GDFinal", about(0.5))),
				SatisfyAll(HaveField("Termination", "error"), HaveField("Missed", HaveLen(1)))))
			Expect(r.PassK.Values[0]).To(about(1.0 / 3))
		})

		It("asks for the domain", func() {
			Expect(try(drift.Options{}, save(file))).Error().To(MatchError(ContainSubstring("Name it with --domain")))
		})
	})

	Describe("of another domain", func() {
		file := single("library", []string{action("lend", `{"a":1}`)}, calls(action("lend", `{"a":1}`)), calls(action("lend", `{"a":2}`)))

		It("is an error without its write tools", func() {
			Expect(try(drift.Options{}, save(file))).Error().To(MatchError(MatchRegexp(`unknown domain "library".*--write-tools`)))
		})

		DescribeTable("takes its write tools",
			func(tools string) {
				Expect(curve(resultOf(file, drift.Options{WriteTools: save(tools)}).Dialogues[0])).To(Equal("0 0.5"))
			},
			Entry("by side", "\ufeff"+`{"note":"ours","library":{"assistant":[],"user":["lend"]}}`),
			Entry("by domain", `{"library":["lend"]}`),
			Entry("as a bare list", `["lend"]`),
		)

		It("takes its wrappers", func() {
			tools := save(`{"library":{"assistant":["lend"],"wrappers":{"lend":"a"},"discoverable":{"assistant":{"read":["2"]}}}}`)
			Expect(curve(resultOf(file, drift.Options{WriteTools: tools, Match: drift.Semantic}).Dialogues[0])).To(Equal("0 0"))
		})

		It("refuses an empty list, and warns of one that matches nothing", func() {
			Expect(try(drift.Options{WriteTools: save(`{"library":{"writes":["lend"]}}`)}, save(file))).Error().To(MatchError(ContainSubstring("no write tools are listed")))
			Expect(resultOf(file, drift.Options{WriteTools: save(`["Lend"]`)}).Warnings).To(warning("no_writes"))
		})
	})

	DescribeTable("names the file and the cause",
		func(content func() string, cause string) {
			path := save(content())
			Expect(try(drift.Options{}, path)).Error().To(MatchError(SatisfyAll(ContainSubstring(path), MatchRegexp(cause))))
		},
		Entry("when it is empty", func() string { return "" }, "the file is empty"),
		Entry("when it is cut", func() string { return "{\n\"simulations\": [" }, `line 2, column 17 \(byte 18\): the file ends in the middle`),
		Entry("when its gzip is cut", func() string { z := gzipped(plain); return z[:len(z)-3] }, "cut short"),
		Entry("when its gzip is damaged", func() string { z := gzipped(plain); return z[:len(z)-8] + "12345678" }, "invalid checksum"),
		Entry("when it is malformed", func() string { return "{\n  \"info\": {},\n}" }, `line 2, column 13 .*invalid character ','.*Mend the JSON`),
		Entry("when a value has the wrong type", func() string { return strings.Replace(plain, "1.0", `"1"`, 1) }, "line 1, .*found a string, want a number"),
		Entry("when a count is not whole", func() string { return strings.Replace(plain, `"trial":0`, `"trial":0.5`, 1) }, "want a whole number"),
		Entry("when two are joined", func() string { return plain + "\n" + plain }, "line 2, column 1 .*one JSON value"),
		Entry("when it is in a legacy encoding", func() string { return strings.ReplaceAll(plain, "é", "\xe9") }, "not UTF-8"),
		Entry("when it is UTF-16 without a mark", func() string {
			return encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain)
		}, "Save the file as UTF-8"),
		Entry("when it is UTF-32", func() string {
			return encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), plain)
		}, "Save the file as UTF-8"),
		Entry("when it is a zip archive", func() string { return "PK\x03\x04..." }, "Unpack it"),
		Entry("when it is other JSON", func() string { return `[{"a":1}]` }, "not a results file"),
		Entry("when it has no simulations", func() string { return resultsFile("retail", tasks) }, "has no simulations"),
		Entry("when a simulation has no task", func() string { return resultsFile("retail", "", "{}") }, "no task_id"),
		Entry("when a role is unknown, which would lose steps", func() string { return single("retail", nil, says("Assistant", "Hi")) }, `the role "Assistant"`),
		Entry("when it is a voice run", func() string {
			return resultsFile("retail", "", `{"task_id":"t","messages":null,"ticks":[{}]}`)
		}, "Voice runs are not supported"),
	)

	It("refuses options that mean nothing", func() {
		for cause, options := range map[string]drift.Options{"window is -1": {Window: -1}, `match is "loose"`: {Match: "loose"}, "context window": {ContextWindow: -1}} {
			Expect(try(options, save(plain))).Error().To(MatchError(ContainSubstring(cause)))
		}
	})

	It("does not hold the text of the dialogues in memory", func() {
		slow.Only(GinkgoT())
		const size = 24 << 20
		path := save(single("retail", nil, slices.Repeat([]string{says("assistant", strings.Repeat("x", size/96))}, 96)...))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		Expect(dialogues(path)[0].Chars).To(Equal(size))
		runtime.ReadMemStats(&after)
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", size*2/3))
	})

	It("stops when it is cancelled", func() {
		ctx, stop := context.WithCancel(context.Background())
		stop()
		Expect(drift.Analyze(ctx, []string{save(plain)}, drift.Options{})).Error().To(MatchError(context.Canceled))
	})
})
