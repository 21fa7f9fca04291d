package parquet_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/parquet-go/parquet-go"

	"github.com/labspec/labspec/harness/input"
	_ "github.com/labspec/labspec/harness/input/parquet"
	"github.com/labspec/labspec/tools/slow"
)

func TestParquet(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "parquet")
}

func read(content []byte) (all []map[string]string, err error) {
	for c, err := range (input.Dir{FS: fstest.MapFS{"f": {Data: content}}}).CasesWith("f", input.CaseOptions{}) {
		if err != nil {
			return nil, err
		}
		all = append(all, c.Fields)
	}
	return all, nil
}

// saved returns a file that pyarrow wrote.
func saved(name string) []byte {
	content, err := os.ReadFile("testdata/" + name + ".parquet")
	Expect(err).NotTo(HaveOccurred())
	return content
}

const asJSON = `
{"id": 1, "q": "a \"x\"\n", "f": 1.0, "f32": 0.1, "b": true, "l": ["a", null], "ln": null, "s": {"text": ["x"], "n": 1e+16},
 "m": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": null}], "mp": {"k": 1, "j": 2}, "d": "2026-03-04",
 "t": "2026-03-04T05:06:07", "tm": "05:06:00", "dec": -1.10, "u": 18446744073709551615, "nul": null, "cat": "x"}
{"id": 2, "q": null, "f": 1e-05, "f32": null, "b": false, "l": [], "ln": [[1, 2], [], [3]], "s": null,
 "m": [], "mp": {}, "d": null, "t": null, "tm": null, "dec": null, "u": 0, "nul": null, "cat": "y"}`

var _ = Describe("a Parquet file", func() {
	DescribeTable("gives the cases of its JSON Lines",
		func(name string) {
			want, err := read([]byte(asJSON))
			Expect(err).NotTo(HaveOccurred())
			Expect(read(saved(name))).To(Equal(want))
		},
		Entry("with zstd, in two row groups", "zstd"),
		Entry("with snappy, and the old layouts of lists and timestamps", "snappy-legacy"),
	)

	It("is read without the row numbers of pandas", func() {
		Expect(read(saved("pandas"))).To(Equal([]map[string]string{
			{"id": "1", "q": "c", "expected": "3.0"}, {"id": "2", "q": "a", "expected": "1.0"}, {"id": "3", "q": "b", "expected": ""},
		}))
	})

	It("is refused if those are all that it has", func() {
		type index struct {
			N int64 `parquet:"__index_level_0__"`
		}
		var file bytes.Buffer
		Expect(parquet.Write(&file, []index{{1}})).To(Succeed())
		Expect(read(file.Bytes())).Error().To(MatchError(HavePrefix("f, row 1: the case is empty")))
	})

	It("is refused if it is cut short", func() {
		Expect(read(saved("zstd")[:3000])).Error().To(MatchError(ContainSubstring("Copy it again")))
	})

	It("may repeat one long prompt in every row", func() {
		slow.Only(GinkgoT())
		type row struct {
			Prompt string `parquet:"prompt,dict"`
		}
		var file bytes.Buffer
		Expect(parquet.Write(&file, slices.Repeat([]row{{strings.Repeat("Be kind. ", 4000)}}, 2200))).To(Succeed())
		Expect(read(file.Bytes())).To(HaveLen(2200))
	})

	It("is refused if it unpacks beyond the limit", func() {
		slow.Only(GinkgoT())
		Expect(read(saved("long-list"))).Error().To(MatchError(HavePrefix("f: the file unpacks beyond")))
		Expect(read(saved("shared-string"))).Error().To(MatchError(HavePrefix("f: the file unpacks beyond")))
	})
})
