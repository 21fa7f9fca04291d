package evidence_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
)

// addMembers gathers the JSON names in a type, and in all that it holds.
func addMembers(t reflect.Type, owners map[string]string, seen map[reflect.Type]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || seen[t] {
		return
	}
	seen[t] = true
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || name == "" && !field.Anonymous {
			continue
		}
		if name != "" {
			owners[name] = t.Name()
		}
		addMembers(field.Type, owners, seen)
	}
}

var _ = It("has every stored member in the format's specification", func() {
	var code []string
	for _, page := range []string{"README", "episodes", "scoring"} {
		text, err := os.ReadFile("../docs/format/" + page + ".md")
		Expect(err).NotTo(HaveOccurred())
		code = append(code, regexp.MustCompile("`[^`\n]+`").FindAllString(string(text), -1)...)
	}
	named := regexp.MustCompile(`\w+`).FindAllString(strings.Join(code, " "), -1)

	owners, seen := map[string]string{}, map[reflect.Type]bool{}
	for _, stored := range []reflect.Type{
		reflect.TypeFor[evidence.Manifest](), reflect.TypeFor[evidence.Setup](), reflect.TypeFor[evidence.Block](),
		reflect.TypeFor[evidence.StoredCase](), reflect.TypeFor[evidence.Record](), reflect.TypeFor[evidence.Outline](),
	} {
		addMembers(stored, owners, seen)
	}
	Expect(owners).To(HaveKey("request_hash"))
	for _, name := range named {
		delete(owners, name)
	}
	Expect(owners).To(BeEmpty(), "describe these in docs/format")
})
