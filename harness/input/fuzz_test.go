package input_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/labspec/labspec/harness/input"
)

func FuzzText(f *testing.F) {
	for _, save := range savings {
		f.Add(save("café\n🙂\n"))
	}
	f.Add("\xFF\xFE\x3D\xD8")
	f.Fuzz(func(t *testing.T, content string) {
		text, err := holding("f", content).Text("f")
		if err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, bom)) {
			t.Errorf("%q was read as %q, which is not clean text", content, text)
		}
	})
}

func FuzzCases(f *testing.F) {
	for _, seed := range []string{cleanCSV, cleanJSONL, cleanJSON, "sep=;\nTitle\n" + separatedBy(";"), separatedBy("\t"), `{"a":[{"id":1,"v":{"b":[]}}]}`,
		cleanYAMLCases, gzipped(cleanCSV), "Title\nq,expected\na,b\n", "a;1,5\nb;2,5\n", "|q|\n|-|\n", "id\tq\n1\t\"a\n2\tb\"\n", "- &a [*a]\n---\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"f.csv", "f.tsv", "f.json", "f.jsonl", "f.yaml"} {
			for _, opts := range []options{{ID: "id"}, {}, headless, {Expected: "v.0", Sample: 1, KeepSpace: true}} {
				cases, err := readWith(name, content, opts)
				if err == nil && len(cases) == 0 || err != nil && !strings.HasPrefix(err.Error(), name) {
					t.Errorf("%s gave %d cases and the error %v", name, len(cases), err)
				}
				for _, c := range cases {
					if c.ID == "" || c.Line < 1 {
						t.Errorf("%s gave the case %+v", name, c)
					}
				}
			}
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{`["a",1]`, `['a\'', None]`, "['a' 'b']", `[{"role":"user","content":[{"text":"a"}]}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if _, err := with(value).List("v"); err == nil && !input.IsList(value) {
			t.Errorf("%q was read as a list, but IsList denies it", value)
		}
		if _, err := with(value).Messages("v"); err == nil && !input.IsMessages(value) {
			t.Errorf("%q was read as messages, but IsMessages denies it", value)
		}
	})
}

// FuzzFormatsAgree writes one value with the standard encoders.
func FuzzFormatsAgree(f *testing.F) {
	for _, seed := range []string{"007", " a,\"b\";\t\r\n c ", `"`, "\r", `"a" b`, "\"a\"\tb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
			t.Skip("not text")
		}
		line, err := json.Marshal(map[string]string{"id": "1", "v": value})
		if err != nil {
			t.Fatal(err)
		}
		want, err := readFields("f.jsonl", string(line))
		if err != nil {
			t.Fatal(err)
		}
		for _, separator := range ",;\t" {
			var table strings.Builder
			writer := csv.NewWriter(&table)
			writer.Comma = separator
			if err := writer.WriteAll([][]string{{"v", "id"}, {value, "1"}}); err != nil {
				t.Fatal(err)
			}
			got, err := readFields("f.csv", table.String())
			if err != nil && strings.Contains(err.Error(), "whole row") && strings.ContainsRune(value, separator) {
				continue // These bytes are also rows with two stray quotes.
			}
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Errorf("%q: error %v (-JSON +table):\n%s", table.String(), err, diff)
			}
		}
	})
}

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{cleanYAML, cleanJSONConfig, aliasBomb(), "? a\n: !!str &b\n", "extra: {<<: [&a {b: 1}, *a]}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"f.yaml", "f.json"} {
			c, err := readConfig(name, content)
			if err != nil && !strings.HasPrefix(err.Error(), name) {
				t.Errorf("the error does not name the file: %v", err)
			}
			if err == nil && c.Extra != nil && !json.Valid(c.Extra) {
				t.Errorf("extra is not JSON: %s", c.Extra)
			}
		}
	})
}
