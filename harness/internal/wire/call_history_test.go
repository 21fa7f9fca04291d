package wire_test

import (
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/wire"
)

var _ = Describe("a call that follows another", func() {
	It("is read as it would be alone, and does not refer to its body", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			api := rapid.SampledFrom([]evidence.API{openai, anthropic, evidence.APIResponses}).Draw(t, "api")
			list, system := "messages", "system"
			if api == evidence.APIResponses {
				list, system = "input", "instructions"
			}
			var messages []string
			var last *wire.Call
			for i := range 12 {
				if rapid.IntRange(0, 5).Draw(t, "cut") == 0 {
					messages = messages[:len(messages)/2]
				}
				messages = append(messages, fmt.Sprintf(`{"role":%q,"content":"%d"}`, rapid.SampledFrom([]string{"user", "user", "assistant"}).Draw(t, "role"), i))
				tail := rapid.SampledFrom([]string{"", fmt.Sprintf(`,%q:"S%d"`, system, i)}).Draw(t, "tail")
				body := fmt.Sprintf(`{"model":"m",%q:[%s]%s}`, list, strings.Join(messages, ","), tail)

				buffer := []byte(body)
				got, err := last.Next(api, nil, buffer)
				clear(buffer)
				want, _ := wire.ReadCall(api, nil, []byte(body))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want.Request, got.Request); diff != "" {
					t.Fatalf("%s (-alone +following):\n%s", body, diff)
				}
				last = got
			}
		})
	})
})
