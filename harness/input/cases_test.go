package input_test

import (
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness/input"
)

func readCases(name, content string) (cases []input.Case, err error) {
	for c, err := range holding(name, content).Cases(name) {
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func readFields(name, content string) (fields []map[string]string, err error) {
	cases, err := readCases(name, content)
	for _, c := range cases {
		fields = append(fields, c.Fields)
	}
	return fields, err
}

const (
	firstRow       = `007,"Say ""hi"", café;` + "\n  twice\",1.10\n"
	secondRow      = "b,5\" or\t6?,\n"
	cleanCSV       = "id,the_question,expected\n" + firstRow + secondRow
	firstJSON      = `{"id":"007","the_question":"Say \"hi\", café;\n  twice","expected":1.10}`
	secondJSON     = `{"id":"b","the_question":"5\" or\t6?","expected":null}`
	cleanJSONL     = firstJSON + "\n" + secondJSON + "\n"
	cleanYAMLCases = "- id: 007\n  The Question: |\n    Say \"hi\", café;\n      twice\n  expected: 1.10\n- id: b\n  the_question: \"5\\\" or\\t6?\"\n  expected:\n"
	cleanJSON      = "[\n" + firstJSON + ",\n" + secondJSON + "\n]"
)

func separatedBy(s string) string {
	return strings.ReplaceAll(`id§the_question§expected`+"\n"+`007§"Say ""hi"", café;`+"\n  twice\"§1.10\nb§\"5\"\" or\t6?\"§\n", "§", s)
}

var _ = Describe("a file of cases", func() {
	DescribeTable("tells a case named Total from a row of totals",
		func(row string, totals bool) {
			_, err := readCases("c.csv", "id,q,expected\na,1 + 1,2\n"+row)
			Expect(err != nil).To(Equal(totals), "%v", err)
		},
		Entry("when it asks a sum", "Total,2+2,4", false),
		Entry("when it asks in words", "total,How many?,4", false),
		Entry("when it holds amounts", `Total:,"$1,200.50",-4 %`, true),
	)

	DescribeTable("gives the same cases, in any encoding and with any line ends",
		func(name, content string) {
			for how, save := range savings {
				Expect(readFields(name, save(content))).To(Equal([]map[string]string{
					{"id": "007", "the_question": "Say \"hi\", café;\n  twice", "expected": "1.10"},
					{"id": "b", "the_question": "5\" or\t6?", "expected": ""},
				}), how)
			}
		},
		Entry("as CSV", "c.csv", cleanCSV),
		Entry("as TSV", "c.tsv", separatedBy("\t")),
		Entry("as JSON Lines", "c.jsonl", cleanJSONL),
		Entry("as JSON", "c.json", cleanJSON),
		Entry("as YAML", "c.yml", cleanYAMLCases),
		Entry("as YAML under a key, with an alias", "c.yaml", "---\nbase: &b {expected: ~}\ntests:\n"+strings.Replace(cleanYAMLCases, "expected:\n", "<<: *b\n", 1)+"---\n"),
		Entry("as JSON under a key", "c.json", `{"id":"set","tags":["a"],"data":`+cleanJSON+`,"by":{"x":[{}]}}`),
		Entry("as JSON Lines named .json", "c.json", cleanJSONL),
		Entry("as JSON named .jsonl", "c.jsonl", cleanJSON),
		Entry("as JSON Lines named .txt", "c.txt", cleanJSONL),
		Entry("as Excel's Unicode text", "c.txt", separatedBy("\t")),
		Entry("with semicolons", "c.CSV", separatedBy(";")),
		Entry("with bars", "c.csv", separatedBy("|")),
		Entry("with a sep= line", "c.csv", "sep=^\n"+separatedBy("^")),
		Entry("with spaces before cells", "c.csv", " "+separatedBy(", \u00A0 ")),
		Entry("with spaces inside the quotes", "c.csv", strings.Replace(cleanCSV, `,"Say`, `," Say`, 1)),
		Entry("with a header in words and capitals", "c.csv", "ID ,\"The\nQuestion\", Expected\n"+firstRow+secondRow),
		Entry("with blank rows", "c.csv", "\n \nid,the_question,expected\n\n"+firstRow+",,\n \t\n"+secondRow+"\n,,,,\n"),
		Entry("with no last line end", "c.csv", strings.TrimSuffix(cleanCSV, "\n")),
		Entry("with empty columns at the end", "c.csv", "id,the_question,expected,,\n"+firstRow+"b,5\" or\t6?,,,,\n"),
		Entry("with a title", "c.csv", "[Draft] \"Cases\" by id\nFriday, 25 Dec, 2026\n\"open\n,,\n"+cleanCSV),
		Entry("with a title in another separator", "c.csv", "Cases, v2, final, really\n"+separatedBy(";")),
		Entry("with row numbers from pandas", "c.csv", ",id,the_question,expected\n0,"+firstRow+"1,"+secondRow),
		Entry("joined from two files", "c.csv", "id,the_question,expected\n"+firstRow+bom+"ID,the_question,expected\n"+secondRow),
		Entry("with keys in another order and case, padded", "c.jsonl", "\n"+`{"Expected":"1.10 ","The Question":"Say \"hi\", caf\u00e9;\r\n  twice\n"," ID":"007"}`+"\n\n"+secondJSON),
	)

	DescribeTable("says on which line each case starts",
		func(name, content string, first, second int) {
			Expect(readCases(name, crlf(content))).To(HaveExactElements(
				And(HaveField("ID", "007"), HaveField("Expected", "1.10"), HaveField("Line", first)),
				And(HaveField("ID", "b"), HaveField("Expected", ""), HaveField("Line", second)),
			))
		},
		Entry("in a table", "c.csv", "Title\n\n"+cleanCSV, 4, 6),
		Entry("in JSON Lines", "c.jsonl", "\n"+firstJSON+"\n\n"+secondJSON, 2, 4),
		Entry("in JSON", "c.json", "{\n\"cases\":\n"+cleanJSON+"}", 4, 5),
	)

	DescribeTable("keeps a value as it was typed",
		func(name, content, want string) {
			Expect(readFields(name, content)).To(Equal([]map[string]string{{"id": "1", "v": want}}))
		},
		Entry("a long JSON number", "c.json", `{"id":1,"v":12345678901234567890.0e0}`, "12345678901234567890.0e0"),
		Entry("a JSON bool", "c.json", `[{"id":1,"v":false}]`, "false"),
		Entry("nested JSON, compact and in key order", "c.jsonl", `{"id":1,"v": [ {"b": 1.10, "a": "\u00e9"} ]}`, `[{"a":"é","b":1.10}]`),
		Entry("a decimal comma", "c.csv", "id;v\n1;1,5\n", "1,5"),
		Entry("speech in TSV that quotes nothing", "c.tsv", "id\tv\n1\t\"Hi,\" she said\n", `"Hi," she said`),
		Entry("a cell of several lines with a space before its quotes", "c.csv",
			"id,v\n1, \"a\"\"\n\"\"\nb\"\n", "a\"\n\"\nb"),
		Entry("a stray quote at the end of the file", "c.csv", "id,v\n1,5\"", `5"`),
		Entry("an empty input", "c.csv", "id,v\n1,\n", ""),
		Entry("a cell longer than the buffers", "c.csv", "id,v\n1,"+strings.Repeat("ab", 100_000), strings.Repeat("ab", 100_000)),
	)

	DescribeTable("is refused with the line and the remedy",
		func(name, content string, line int, parts ...string) {
			where := name
			if line > 0 {
				where = fmt.Sprintf("%s, line %d", name, line)
			}
			Expect(readCases(name, content)).Error().To(say(where, parts...))
		},
		Entry("in a legacy encoding", "c.csv", "id,q\n1,a\n2,caf\xE9\n", 3, "CSV UTF-8"),
		Entry("in a legacy encoding after a stray quote", "c.csv", "id,q\n1,5\" caf\xE9\n", 2, "CSV UTF-8"),
		Entry("with a legacy header", "c.csv", "id,r\xE9ponse\n1,a\n", 1, "CSV UTF-8"),
		Entry("as legacy JSON", "c.json", "[{\"id\":\n\"caf\xE9\"}]", 2, "as UTF-8"),
		Entry("as a workbook", "c.xlsx", "PK\x03\x04\x14\x00", 0, ".xlsx", "CSV UTF-8"),
		Entry("as an old workbook", "c.xls", "\xD0\xCF\x11\xE0\xA1", 1, "not text", "CSV UTF-8"),
		Entry("inside a code fence", "c.csv", "\n```csv\nid,q\n1,a\n```\n", 0, "code fence"),
		Entry("when empty", "c.csv", "", 0, "no cases"),
		Entry("when blank", "c.csv", "\n,,\n ", 0, "no cases"),
		Entry("with just a header", "c.csv", "id,q\n", 0, "no cases"),
		Entry("with an empty array", "c.json", `{"cases":[]}`, 0, "no list of cases"),
		Entry("with no id column", "c.csv", "Title\nname;q\na;b\n", 2, "no column is named id", `"name", "q"`),
		Entry("when id is only a language code", "c.csv", "lang,text\nen,hello\nid,halo\nfr,salut\n", 1, "no column is named id"),
		Entry("with an empty id", "c.csv", "id,q\n1,a\n ,b\n", 3, "empty id"),
		Entry("with a note under the table", "c.csv", "id,q,expected\n1,a,b\nSource: us,,\n", 3, "nothing but an id"),
		Entry("with a row of totals", "c.csv", "id,q,expected\ntotal,What is the total?,4\nTotal,,4\n", 3, "totals"),
		Entry("with a column twice", "c.csv", "id,Q,q \n1,a,b\n", 1, `columns 2 and 3 are both named "q"`),
		Entry("with a short row", "c.csv", "id,q,expected\n1,a\n", 2, "2 of the 3 columns"),
		Entry("with a long row", "c.csv", "id,q\n1,a, b\n", 2, `"b" is in column 3`, "double quotes"),
		Entry("with a column that has no name", "c.csv", ",id\nx,1\n", 2, "name the column"),
		Entry("with a quote that never closes", "c.csv", "id,q\n1,\"a\n2,b\n", 2, "never closes"),
		Entry("with such a quote in the header", "c.csv", "id,\"q\n1,a\n", 1, "never closes"),
		Entry("with quotes that are not doubled", "c.csv", "id,q\n"+`1,"say \"hi\" now"`, 2, "double each quote"),
		Entry("with a space after a closing quote", "c.csv", "id,q\n1,\"a\" \n2,\"b\"\n", 2, "space beside"),
		Entry("with a space before a quote in TSV", "c.tsv", "id\tq\n1\t \"a\"\n", 2, "space beside"),
		Entry("with no id key", "c.jsonl", `{"id":1}`+"\n"+`{"name":1}`, 2, "no key named id", `"name"`),
		Entry("with an empty object", "c.jsonl", `{}`, 1, "the case is empty"),
		Entry("with a list for an id", "c.jsonl", `{"id":[1]}`, 1, "text or a number"),
		Entry("with a key twice", "c.json", "[{\"id\":1,\n\"ID\":2}]", 1, `two keys named "id"`),
		Entry("with a nested key twice", "c.jsonl", `{"id":1,"v":{"a":1,"a":2}}`, 1, "duplicate"),
		Entry("with a case that is no object", "c.json", "[{\"id\":1},\n\"two\"]", 2, `"two" is not a case`),
		Entry("with two arrays", "c.json", "{\"train\":[{\"id\":1}],\n\"test\":[{\"id\":2}]}", 0, `"test", "train"`),
		Entry("when cut short", "c.json", "[{\"id\":1},\n{\"id\":\"2\n", 2, "double quotes"),
		Entry("with no closing bracket", "c.json", "[{\"id\":1},\n{\"id\":2}\n\n", 4, "unexpected EOF"),
		Entry("with a comma too many", "c.json", "[\n{\"id\":1},\n]", 2, "Check the commas"),
		Entry("with a comment", "c.jsonl", "{\"id\":1}\n// two\n", 2, "no comments"),
		Entry("with Python's quotes", "c.jsonl", "{'id': 1}", 1, "double quotes"),
		Entry("with a bare 007", "c.jsonl", `{"id": 007}`, 1, "double quotes"),
		Entry("with too many columns", "c.csv", "id"+strings.Repeat(",", 20_000)+"q\n", 1, "1 to 20000"),
		Entry("nested too deeply", "c.jsonl", `{"id":1,"v":`+strings.Repeat("[", 100_000), 1, "max depth"),
	)

	It("refuses a case beyond the limit of size without reading on", func() {
		huge := strings.Repeat("abcdefg ", 3<<20)
		for name, start := range map[string]string{"c.csv": "id,q\n1,\"", "c.jsonl": "\n{\"id\":1,\"q\":\""} {
			files := &metered{FS: holding(name, start+huge).FS}
			var last error
			for _, last = range (input.Dir{FS: files}).Cases(name) {
			}
			Expect(last).To(say(name+", line 2", "limit of 16 MiB"))
			Expect(files.read).To(BeNumerically("<", 17<<20))
		}
	})

	It("refuses a row of millions of cells without reading on, but not a cell of many commas", func() {
		commas := strings.Repeat(",", 4<<20)
		files := &metered{FS: holding("c.csv", "id,q\n1"+commas).FS}
		var last error
		for _, last = range (input.Dir{FS: files}).Cases("c.csv") {
		}
		Expect(last).To(say("c.csv, line 2", "a million separators"))
		Expect(files.read).To(BeNumerically("<", 2<<20))
		Expect(readCases("c.csv", "id,q\n1"+commas[:1<<19]+`5"`+commas)).Error().To(say("c.csv, line 2", "separators"))
		Expect(readCases("c.csv", "id,q\n1,\""+commas[:1<<19]+`"`)).To(HaveLen(1))
	})

	DescribeTable("is streamed, can be ranged over again and is closed each time",
		func(name, start, row string) {
			files := &metered{FS: holding(name, start+strings.Repeat(row, 2000)).FS}
			cases := input.Dir{FS: files}.Cases(name)
			for _, err := range cases {
				Expect(err).NotTo(HaveOccurred())
				break
			}
			Expect(files.read).To(BeNumerically("<", 300<<10))
			Expect(files.open).To(BeZero())
			count := 0
			for c, err := range cases {
				Expect(err).NotTo(HaveOccurred())
				Expect(c.Line).To(Equal(count + 2))
				count++
			}
			Expect(count).To(Equal(2000))
			Expect(files.open).To(BeZero())
		},
		Entry("as CSV", "c.csv", "id,q\n", "1,"+strings.Repeat("x", 1000)+"\n"),
		Entry("as JSON Lines", "c.json", "\n", `{"id":1,"q":"`+strings.Repeat("x", 1000)+"\"}\n"),
	)

	It("yields nothing after an error", func() {
		var errs []error
		for _, err := range holding("c.csv", "id,q\n1,a\n2\n3,c\n").Cases("c.csv") {
			errs = append(errs, err)
		}
		Expect(errs).To(HaveExactElements(Succeed(), say("c.csv, line 3")))
	})

	It("cannot be a pipe, which gives its content only once", func() {
		var last error
		for _, last = range (input.Dir{FS: fstest.MapFS{"p": {Mode: fs.ModeNamedPipe}}}).Cases("p") {
		}
		Expect(last).To(say("p", "Save them to a file"))
	})
})

var _ = DescribeTable("a column's name is normalised",
	func(header, want string) { Expect(input.FieldName(header)).To(Equal(want)) },
	Entry("for case and padding", bom+" Question\u00A0", "question"),
	Entry("between words", "Source \n Date", "source_date"),
	Entry("for accents typed in two parts", "RE\u0301PONSE", "réponse"),
)

// metered counts the bytes read and the files left open.
type metered struct {
	fs.FS
	read, open int
}

func (m *metered) Open(name string) (fs.File, error) {
	file, err := m.FS.Open(name)
	if err != nil {
		return nil, err
	}
	m.open++
	return meteredFile{file, m}, nil
}

type meteredFile struct {
	fs.File
	meter *metered
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.(io.ReaderAt).ReadAt(p, offset)
	f.meter.read += n
	return n, err
}

func (f meteredFile) Close() error {
	f.meter.open--
	return f.File.Close()
}

var _ = It("refuses a case with more fields than a table may have columns", func() {
	var object strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&object, `"k%d": 1, `, i)
	}
	_, err := readWith("c.jsonl", "{"+object.String()+`"id": "a"}`, input.CaseOptions{})
	Expect(err).To(MatchError(ContainSubstring("line 1: the case has 20001 fields, over the limit of 20000")))
})
