package service_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

// TestDocs holds the guide's examples, and the README's first, to the tests that run here.
func TestDocs(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	code := read("route_test.go") + read("compare_test.go") + read("own_test.go")
	for page, most := range map[string]int{"../../docs/go-code.md": -1, "../../README.md": 1} {
		blocks := goBlock.FindAllStringSubmatch(read(page), most)
		if len(blocks) == 0 {
			t.Errorf("%s has no Go example", page)
		}
		for _, block := range blocks {
			if !strings.Contains(code, block[1]) {
				t.Errorf("%s shows code that no test here has:\n%s", page, block[1])
			}
		}
	}
}
