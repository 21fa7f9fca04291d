package jsonfile

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestJSONFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "JSON files")
}

func ExampleParse() {
	var value Canonical
	err := Parse(`{"b": [1.0, NaN, -Infinity, "NaN"], "a": 1, "a": "\u00e9"}`, &value)
	fmt.Println(value, err)
	// Output: {"a":"é","b":[1,NaN,-Infinity,"NaN"]} <nil>
}

const sample = `{"a": [1, -2.5e+3, 0.0, true, false, null, {}, []],
	"text": "\"q\" \\ \u00e9 \ud83d\ude00 \ud83d 你好, and on and on"}`

func decode(document string) (value Canonical, err error) {
	if _, err := Decode(context.Background(), "f", strings.NewReader(document), &value); err != nil {
		return "", err
	}
	return value, nil
}

// FuzzDecode holds a file to the standard library's verdict, and its canonical form to itself.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{sample, `01`, `1.`, `-`, `1e`, `[1,]`, `{"a"1}`, `"\x"`, `"\u12"`, "\"\t\"", `nul`, `[] []`, "\"\xe9\"", `{"a":1,"a":2}`, `[NaN]`} {
		f.Add(seed)
	}
	beyondJSON := regexp.MustCompile(`NaN|Infinity|\x00|^\x{feff}|^\x{fffd}|^\x1f`)
	f.Fuzz(func(t *testing.T, document string) {
		value, err := decode(document)
		if valid := json.Valid([]byte(document)) && utf8.ValidString(document); !beyondJSON.MatchString(document) && valid != (err == nil) {
			t.Fatalf("valid is %t, but the error is %v", valid, err)
		}
		if again, _ := decode(string(value)); err == nil && again != value {
			t.Fatalf("%s became %s", value, again)
		}
	})
}

// A pipe cannot be read twice.
type pipe struct{ io.Reader }

func (pipe) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

var _ = Describe("a JSON file", func() {
	It("has its bare words read, and its strings left alone, wherever a chunk ends", func() {
		const tail = `"\\",NaN,"\", NaN, 你\\\"",-Infinity,Infinity,"Infinity"]`
		for before := range len(tail) + 4 {
			value, err := decode(`["` + strings.Repeat("x", chunkSize-before) + `",` + tail)
			Expect(err).NotTo(HaveOccurred())
			Expect(string(value[len(value)-len(tail):])).To(Equal(tail))
		}
	})

	It("is malformed when a bare word is part of something else", func() {
		for _, document := range []string{`[1NaN]`, `[NaN1]`, `[-NaN]`, `[1.Infinity]`, `[Inf]`, `{NaN:1}`} {
			Expect(decode(document)).Error().To(MatchError(ContainSubstring("Mend the JSON")), document)
		}
	})

	It("is reported as cut, at any byte", func() {
		for end := 1; end < len(sample); end++ {
			Expect(decode(sample[:end])).Error().To(MatchError(ContainSubstring("(byte %d): the file ends in the middle", end)), sample[:end])
		}
	})

	It("has its errors placed, after many chunks and bare words", func() {
		before := "[" + strings.Repeat("NaN,\n", 300_000) + `"` + strings.Repeat("é\\n", 300_000)
		Expect(decode(before + `" ?`)).Error().To(MatchError(HavePrefix("f: line 300001, column 1200004 (byte 2700004): invalid character '?'")))
		Expect(decode(before + "\xe9 \"]")).Error().To(MatchError(HavePrefix("f: line 300001, column 1200002 (byte 2700002): the text is not UTF-8")))
	})

	It("has only the byte of an error named when it is a pipe", func() {
		Expect(Decode(context.Background(), "f", pipe{strings.NewReader("[\n?]")}, new(Canonical))).Error().To(MatchError(HavePrefix("f: byte 2: invalid character")))
	})

	It("is refused when its nesting would exhaust the stack", func() {
		Expect(decode(strings.Repeat("[", 1_000_000))).Error().To(MatchError(ContainSubstring("exceeded max depth")))
	})
})
