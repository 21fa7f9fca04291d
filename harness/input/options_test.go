package input_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness/input"
)

type (
	options = input.CaseOptions
	fields  = map[string]string
)

func readWith(name, content string, opts options) (cases []input.Case, err error) {
	for c, err := range holding(name, content).CasesWith(name, opts) {
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func fieldsWith(name, content string, opts options) (all []fields, err error) {
	cases, err := readWith(name, content, opts)
	for _, c := range cases {
		all = append(all, c.Fields)
	}
	return all, err
}

var headless = options{Columns: []string{"q", "Answer"}, Expected: "answer"}

var _ = Describe("a file of cases as it was published", func() {
	DescribeTable("is numbered if it has no ids, and read by the config's names",
		func(name, content string, opts options) {
			Expect(readWith(name, content, opts)).To(HaveExactElements(
				And(HaveField("ID", "1"), HaveField("Expected", "Oslo"), HaveField("Fields", HaveKeyWithValue("q", "Norway?"))),
				And(HaveField("ID", "2"), HaveField("Expected", "id"), HaveField("Fields", HaveKeyWithValue("expected", "id"))),
			))
		},
		Entry("as JSON Lines", "c.jsonl", `{"q":"Norway?","answer":"Oslo"}`+"\n\n"+`{"q":"Code?","answer":"id"}`, options{Expected: "Answer"}),
		Entry("with nested fields", "c.json", `{"examples":[{"q":"Norway?","m":{"N":1,"a":[" Oslo"]}},{"q":"Code?","m":{"N":2,"a":["id"]}}]}`, options{ID: "m.n", Expected: "m.a.0"}),
		Entry("with semicolons in a cell", "c.csv", "q,expected,notes\nNorway?,Oslo,north\nCode?,id,a; b; c; d; e\n", options{}),
		Entry("under a title", "c.csv", "Cases, v2\n\nq;answer\nNorway?;Oslo\nCode?;id\n", options{Expected: "answer"}),
		Entry("with another id", "c.csv", "Title\nid,n,q,expected\nx,1,Norway?,Oslo\nx,2,Code?,id\n", options{ID: "N"}),
		Entry("with no header", "c.csv", "Norway?,Oslo\nCode?,id\n", headless),
		Entry("with no header, and semicolons", "c.csv", "\nNorway?;Oslo;\nCode, or not?;id;\n", headless),
		Entry("with a header that the columns repeat", "c.csv", "Q,answer\nNorway?,Oslo\nCode?,id\n", headless),
	)

	It("needs neither an id nor an expected answer", func() {
		Expect(fieldsWith("c.tsv", "The Prompt\tn\nHi, you\t1\n", options{})).To(Equal([]fields{{"id": "1", "the_prompt": "Hi, you", "n": "1"}}))
	})

	DescribeTable("keeps white space on request, and otherwise tells of lost indentation",
		func(name, content string) {
			Expect(readWith(name, content, options{KeepSpace: true})).To(HaveExactElements(And(
				HaveField("Fields", fields{"id": "a", "code": "  x\n  y\n", "expected": " 5"}), HaveField("Unindented", BeEmpty()))))
			Expect(readWith(name, content, options{})).To(HaveExactElements(And(
				HaveField("Fields", fields{"id": "a", "code": "x\n  y", "expected": "5"}), HaveField("Unindented", []string{"code"}))))
			Expect(readWith(name, content, options{KeepIndent: true})).To(HaveExactElements(And(
				HaveField("Fields", fields{"id": "a", "code": "  x\n  y", "expected": "5"}), HaveField("Unindented", BeEmpty()))))
		},
		Entry("in JSON", "c.jsonl", `{"id":" a","code":"  x\n  y\n","expected":" 5"}`),
		Entry("in a table", "c.csv", "id,code,expected\n a, \"  x\n  y\n\", 5\n"),
	)

	Describe("in part", func() {
		hundred := "q\n" + strings.Repeat("x\n", 100)
		ids := func(opts options) (ids []string) {
			cases, err := readWith("c.csv", hundred, opts)
			Expect(err).NotTo(HaveOccurred())
			for _, c := range cases {
				ids = append(ids, c.ID)
			}
			return ids
		}

		It("gives the first cases, and reads no further", func() {
			Expect(readWith("c.csv", "id,q\n1,a\n2,b\n3\n", options{Limit: 2})).To(HaveLen(2))
		})

		It("gives the sample that SHA-256 of the seed and the id decides, in the file's order", func() {
			Expect(ids(options{Sample: 5, Seed: 7})).To(Equal([]string{"4", "7", "71", "77", "89"}))
		})

		It("gives a larger sample that contains the smaller one, up to the whole file", func() {
			for size := 1; size <= 101; size += 10 {
				Expect(ids(options{Sample: size + 10})).To(And(HaveLen(min(size+10, 100)), ContainElements(ids(options{Sample: size}))))
			}
		})
	})

	DescribeTable("is refused rather than misread",
		func(name, content string, opts options, line int, parts ...string) {
			where := name
			if line > 0 {
				where = fmt.Sprintf("%s, line %d", name, line)
			}
			Expect(readWith(name, content, opts)).Error().To(say(where, parts...))
		},
		Entry("without the named id", "c.csv", "n,q\n1,a\n", options{ID: "task"}, 1, "task", `"n", "q"`),
		Entry("without the named answer", "c.csv", "n,q\n1,a\n", options{Expected: "gold"}, 1, "gold", `"n", "q"`),
		Entry("without it in one case", "c.jsonl", `{"g":[1]}`+"\n"+`{"g":[],"q":1}`, options{Expected: "g.0"}, 2, "g.0", `"g", "q"`),
		Entry("with an id on later cases only", "c.jsonl", `{"q":1}`+"\n"+`{"id":1}`, options{}, 2, "every case"),
		Entry("with an id on earlier cases only", "c.jsonl", `{"id":1}`+"\n"+`{"q":1}`, options{}, 2, "every case"),
		Entry("with a column under each key", "c.json", `{"q":{"0":"a","1":"b"}}`, options{}, 0, "records"),
		Entry("with no header", "c.csv", "Capital of Norway?,Oslo\nCapital of Peru?,Lima\n", options{}, 1, `"columns"`),
		Entry("with no header, and numbers", "c.csv", "two,2\nsix,6\n", options{}, 1, `"columns"`),
		Entry("with a title and no name to find", "c.csv", "Capitals,\nq,a\nPeru?,Lima\n", options{}, 2, "title"),
		Entry("with a title and no header", "c.csv", "Capitals,,\nPeru?,Lima,x\n", options{Columns: []string{"q", "a", "n"}}, 1, "title"),
		Entry("with a note and no ids", "c.csv", "q,a,n\nPeru?,Lima,x\n,,\nSource: us,,\n", options{}, 4, "note"),
		Entry("with a header beside columns", "c.csv", "q,gold\nPeru?,Lima\n", headless, 1, "looks like a header"),
		Entry("with a header that shares one name with columns", "c.csv", "prompt,answer\nPeru?,Lima\n", headless, 1, "looks like a header"),
		Entry("with two likely separators", "c.csv", "1,5;2\n2,5;3\n", headless, 1, "sep=;"),
		Entry("with columns for JSON", "c.jsonl", `{"q":1}`, headless, 0, `Remove "columns"`),
		Entry("with a sheet for text", "c.csv", "q\na\n", options{Sheet: "a"}, 0, `Remove "sheet"`),
		Entry("with a limit and a sample", "c.csv", "q\na\n", options{Limit: 1, Sample: 1}, 0, "Keep one"),
		Entry("with stray quotes in TSV", "c.tsv", "id\tq\texpected\n1\t\"Start\tA\n2\tplain\tB\n3\tA disk of 5\"\tC\n", options{}, 2, "whole row"),
		Entry("with stray quotes in CSV", "c.csv", "id,q,expected\nq9,\"Start,A\n\nq10,A disk of 5\",C\n", options{}, 2, "whole row"),
		Entry("with stray quotes and no ids", "c.csv", "q,expected\n\"Start,A\nA disk of 5\",C\n", options{}, 2, "whole row"),
		Entry("as a Markdown table", "c.md", "| id | q |\n|---|:-:|\n| 1 | a |\n", options{}, 2, "Markdown"),
		Entry("as a Markdown table with a short rule", "c.md", "q | a\n- | -\nx | y\n", options{}, 2, "Markdown"),
		Entry("joined in another order", "c.csv", "id,q,expected\n1,a,b\n\nid,expected,q\n2,c,d\n", options{}, 4, "second header"),
		Entry("joined in another order, with no ids", "c.csv", "q,a\nx,y\na,q\ny,x\n", options{}, 3, "second header"),
		Entry("joined with a padded header in capitals", "c.csv", "q,a\nx,y\n   A   ,   Q   \ny,x\n", options{}, 3, "second header"),
		Entry("joined with another column", "c.csv", "id,q,expected\n1,a,b\nid,prompt,expected\n2,c,d\n", options{}, 3, "second header"),
	)

	DescribeTable("is read where it only resembles a fault",
		func(content string) { Expect(readWith("c.csv", content, options{})).To(HaveLen(1)) },
		Entry("with a comma on each line of a cell", "id,q,expected\n1,\"Dear Sir, hello\nBest, me\",A\n"),
		Entry("with the same and no ids", "q,expected\n\"Dear Sir, hello\nBest wishes\",A\n"),
		Entry("with a table in a cell", "id,q,expected\n1,\"a,b\n2,c\n3,d\",A\n"),
		Entry("with options that are named as their columns", "q,A,B,C,expected\nWhich?,A,B,C,B\n"),
		Entry("with values that are named as columns", "id,lang,text,type\n5,id,halo,text\n"),
	)
})
