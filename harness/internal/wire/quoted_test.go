package wire_test

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/wire"
)

var _ = Describe("a dialogue's body", func() {
	body := func(text string) (string, error) {
		data, err := wire.Body(evidence.Target{API: openai, Model: "m", TokenField: "max_tokens"},
			evidence.Request{Messages: []evidence.Message{{Role: "assistant", Content: text}}})
		return string(data), err
	}

	It("has the same bytes whether a text is new, remembered or forgotten", func() {
		for _, n := range []int{0, 0, 1, 2, 3, 4, 0, 5, 6, 7, 8, 9, 1} { // 2 MiB each, with the quote
			text := fmt.Sprint(n, "\"é\n", strings.Repeat("x", 1<<20))
			quoted, _ := jsontext.AppendQuote(nil, text)
			got, err := body(text)
			Expect(strings.Contains(got, `"content":`+string(quoted)+"}"), err).To(BeTrue())
		}
	})

	It("is refused every time for a text that is not UTF-8", func() {
		for range 2 {
			_, err := body(strings.Repeat("\xff", 100))
			Expect(err).To(MatchError(ContainSubstring("UTF-8")))
		}
	})
})
