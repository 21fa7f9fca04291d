package jsonfile

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/tools/slow"
)

func TestJSONFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "JSON files")
}

func ExampleCanonical() {
	fmt.Println(Canonical(jsontext.Value(`{"b": [1.0, 9007199254740993], "a": "\u00e9"}`)))
	// Output: {"a":"é","b":[1,9007199254740993]}
}

const sample = `{"a": [1, -2.5e+3, 0.0, true, false, null, {}, []],
	"text": "\"q\" \\ \u00e9 \ud83d\ude00 \ud83d 你好, and on and on"}`

func decodeIn(dir, document string) (jsontext.Value, error) {
	var value jsontext.Value
	path := filepath.Join(dir, "f")
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		return nil, err
	}
	if _, err := Read(context.Background(), path, &value); err != nil {
		return nil, err
	}
	return Canonical(value), nil
}

func decode(document string) (jsontext.Value, error) { return decodeIn(GinkgoT().TempDir(), document) }

// FuzzDecode holds a file to the standard library's verdict, and its canonical form to itself.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{sample, `01`, `1.`, `-`, `1e`, `[1,]`, `{"a"1}`, `"\x"`, `"\u12"`, "\"\t\"", `nul`, `[] []`, "\"\xe9\"", `{"a":1,"a":2}`, `[NaN]`} {
		f.Add(seed)
	}
	beyondJSON := regexp.MustCompile(`NaN|Infinity|\x00|^\x{feff}|^\x{fffd}|^\x1f`)
	f.Fuzz(func(t *testing.T, document string) {
		value, err := decodeIn(t.TempDir(), document)
		if valid := json.Valid([]byte(document)) && utf8.ValidString(document); !beyondJSON.MatchString(document) && valid != (err == nil) {
			t.Fatalf("valid is %t, but the error is %v", valid, err)
		}
		if again, _ := decodeIn(t.TempDir(), string(value)); err == nil && string(again) != string(value) {
			t.Fatalf("%s became %s", value, again)
		}
	})
}

// A pipe cannot be read twice.
type pipe struct{}

func (pipe) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

var _ = Describe("a JSON file", func() {
	It("has its bare words read, and its strings left alone, wherever a chunk ends", func() {
		slow.Only(GinkgoT())
		const tail = `"\\",NaN,"\", NaN, 你\\\"",-Infinity,Infinity,"Infinity"]`
		for before := range len(tail) + 4 {
			value, err := decode(`["` + strings.Repeat("x", chunkSize-before) + `",` + tail)
			Expect(err).NotTo(HaveOccurred())
			Expect(string(value)).To(HaveSuffix(strings.ReplaceAll(`"\\",?,"\", NaN, 你\\\"",?,?,"Infinity"]`, "?", notFinite)))
		}
	})

	It("is malformed when a bare word is part of something else", func() {
		for _, document := range []string{`[1NaN]`, `[NaN1]`, `[-NaN]`, `[1.Infinity]`, `[Inf]`} {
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
		Expect(decode(before + `" ?`)).Error().To(MatchError(ContainSubstring("f: line 300001, column 1200004 (byte 2700004): invalid character '?'")))
		Expect(decode(before + "\xe9 \"]")).Error().To(MatchError(ContainSubstring("f: line 300001, column 1200002 (byte 2700002): the text is not UTF-8")))
	})

	It("has only the byte of an error named when it is a pipe", func() {
		in := jsontext.NewDecoder(strings.NewReader("[\n?]"))
		err := decodeOne(in, new(jsontext.Value))
		Expect(explain(err, in, pipe{})).To(MatchError(HavePrefix("byte 2: invalid character")))
	})

	It("is refused when its nesting would exhaust the stack", func() {
		Expect(decode(strings.Repeat("[", 1_000_000))).Error().To(MatchError(ContainSubstring("exceeded max depth")))
	})
})
