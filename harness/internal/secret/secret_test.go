package secret_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness/internal/secret"
)

func TestSecret(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "secret")
}

const key = "sk-test/SECRET+0123456789&z="

func eachByte(format string) string {
	var text strings.Builder
	for _, c := range []byte(key) {
		fmt.Fprintf(&text, format, c)
	}
	return text.String()
}

var _ = Describe("redaction", func() {
	// The second key shares a long start with the first.
	keys := secret.NewKeys("", key, key[:20]+"-and-another-ending")

	DescribeTable("finds a key", func(spelling string) {
		Expect(keys.Redact("a " + spelling + " b " + spelling)).To(Equal("a [REDACTED] b [REDACTED]"))
	},
		Entry("as it is", key),
		Entry("with JSON's escaped slash", strings.ReplaceAll(key, "/", `\/`)),
		Entry("in JSON escapes", eachByte(`\u%04X`)),
		Entry("in JSON inside JSON", eachByte(`\\u%04x`)),
		Entry("in Go escapes", eachByte(`\x%02x`)),
		Entry("in a URL", url.QueryEscape(key)),
		Entry("in a URL inside a URL", url.QueryEscape(url.QueryEscape(key))),
		Entry("in HTML numbers", eachByte("&#%d;")),
		Entry("in HTML names", strings.NewReplacer("&", "&amp;", "/", "&#x2F;").Replace(key)),
		Entry("in base64", base64.RawStdEncoding.EncodeToString([]byte(key))),
		Entry("cut short", key[:18]),
	)

	It("leaves other text exactly as it is", func() {
		text := "sk-test/SEC 100% \\u0073 &amp; \\ %7 &#; \xff 中文 \\"
		Expect(keys.Redact(text)).To(Equal(text))
	})

	It("takes the longer of two keys when one starts the other", func() {
		Expect(secret.NewKeys("sk-1234", "sk-1234567").Redact("sk-1234567 sk-1234")).To(Equal("[REDACTED] [REDACTED]"))
	})

	It("does not damage an answer for a placeholder, but hides one in an error", func() {
		placeholders := secret.NewKeys("1", "EMPTY", "ollama")
		Expect(placeholders.Redact("QX-7319 is EMPTY in ollama")).To(Equal("QX-7319 is EMPTY in ollama"))
		Expect(placeholders.Line("401: bad key ollama")).To(Equal("401: bad key [REDACTED]"))
	})

	It("makes one printable line, and sees through colour codes", func() {
		Expect(keys.Line("\ta\r\n\u202eb\x00\xff " + key[:9] + "\x1b[1m" + key[9:])).To(Equal(`a \u202eb\x00` + "\uFFFD [REDACTED]"))
	})

	It("shortens by characters", func() {
		Expect([]string{secret.Head("中文字", 2), secret.Head("中文", 2), secret.Tail("中文字", 2)}).To(Equal([]string{"中文...", "中文", "...文字"}))
	})
})
