package scan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

func TestScan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scanner")
}

func Example() {
	fmt.Println(scan.Of([]byte(`{"b": [1.0, NaN], "a": "\u00e9"}`)).Canonical())
	// Output: {"a":"é","b":[1,NaN]}
}

const sample = `{"a": [1, -2.5e+3, 0.0, true, false, null, {}, []],
	"text that is long enough for the fast path": "\"q\" \\ \u00e9 \ud83d\ude00 \ud83d 你好, and on and on"}`

// FuzzScanner holds the scanner to the standard library's verdict, whole and a byte at a time.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{sample, `01`, `1.`, `-`, `1e`, `[1,]`, `{"a"1}`, `"\x"`, `"\u12"`, "\"\t\"", `nul`, `[] []`, "\x00", `{"a":1,"a":2}`} {
		f.Add([]byte(seed))
	}
	pythonOnly := regexp.MustCompile(`NaN|Infinity`)
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, dripped, skipped := scan.Of(data), scan.New(iotest.OneByteReader(bytes.NewReader(data))), scan.Of(data)
		if a, b := whole.Canonical(), dripped.Canonical(); a != b && whole.Err() == nil {
			t.Fatalf("whole %q, a byte at a time %q", a, b)
		}
		skipped.Skip()
		for _, s := range []*scan.Scanner{whole, dripped, skipped} {
			if s.End(); fmt.Sprint(s.Err()) != fmt.Sprint(whole.Err()) {
				t.Fatalf("got %v and %v", s.Err(), whole.Err())
			}
		}
		if valid := json.Valid(data) && utf8.Valid(data); len(data) < 2000 && !pythonOnly.Match(data) && valid != (whole.Err() == nil) {
			t.Fatalf("valid is %t, but the error is %v", valid, whole.Err())
		}
	})
}

var _ = Describe("the scanner", func() {
	It("decodes and counts any string as the standard library does, wherever its reads end", func() {
		pieces := rapid.SampledFrom([]string{"a", "twelve chars", "é", "你", "😀", `\"`, `\\`, `\n`, `\/`, `\u00E9`, `\ud83d\ude00`, `\ud83d`, `\ude00`, "\x7f", "#"})
		rapid.Check(GinkgoTB(), func(t *rapid.T) {
			quoted := `"` + strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(t, "pieces"), "") + `"`
			var want string
			g := NewWithT(t)
			g.Expect(json.Unmarshal([]byte(quoted), &want)).To(Succeed())
			for _, s := range []*scan.Scanner{scan.Of([]byte(quoted + quoted)), scan.New(iotest.OneByteReader(strings.NewReader(quoted + quoted)))} {
				g.Expect(s.Length()).To(Equal(utf8.RuneCountInString(want)))
				g.Expect(string(s.Text())).To(Equal(want))
			}
		})
	})

	It("reports a cut at any byte as a cut", func() {
		for end := range len(sample) {
			s := scan.Of([]byte(sample[:end]))
			s.Skip()
			Expect(s.Err()).To(MatchError(ContainSubstring("cut short")), sample[:end])
		}
	})

	It("keeps a value and its place across many buffers", func() {
		long := strings.Repeat("é\\n", 100_000)
		s := scan.New(strings.NewReader(strings.Repeat("\n", 100_000) + `"` + long + `" ?`))
		Expect(s.Raw()).To(HaveLen(400_002))
		s.End()
		Expect(s.Err()).To(MatchError(HavePrefix("line 100001, column 400004 (byte 500003): found '?'")))
	})

	It("refuses nesting that would exhaust the stack", func() {
		s := scan.Of(bytes.Repeat([]byte("["), 1_000_000))
		s.Skip()
		Expect(s.Err()).To(MatchError(ContainSubstring("nested")))
	})
})
