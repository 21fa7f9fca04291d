package wire_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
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
			var tail string
			for i := range 12 {
				if rapid.IntRange(0, 5).Draw(t, "cut") == 0 {
					messages = messages[:len(messages)/2]
				}
				messages = append(messages, fmt.Sprintf(`{"role":%q,"content":"%d"}`, rapid.SampledFrom([]string{"user", "user", "assistant"}).Draw(t, "role"), i))
				tail = rapid.SampledFrom([]string{"", fmt.Sprintf(`,%q:"S%d"`, system, i), tail, tail, tail}).Draw(t, "tail")
				body := fmt.Sprintf(`{"model":"m",%q:[%s]%s}`, list, strings.Join(messages, ","), tail)

				buffer, header := []byte(body), http.Header{"X-Turn": {fmt.Sprint(i / 3)}}
				got, err := last.Next(api, header, buffer)
				clear(buffer)
				want, _ := wire.ReadCall(api, header, []byte(body))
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

	const head, tail = `{"input":[{"role":"user","content":"1"}`, `],"model":"m"}`
	following := func(added string) (*wire.Call, error) {
		first, err := (*wire.Call)(nil).Next(evidence.APIResponses, nil, []byte(head+tail))
		Expect(err).NotTo(HaveOccurred())
		return first.Next(evidence.APIResponses, nil, []byte(head+added+tail))
	}

	It("reads only the messages that it adds", func() {
		Expect(following(`,{"role":"user","content":"2"}`)).To(And(HaveField("Repeated", 1), HaveField("Request.Messages", HaveLen(2))))
	})

	DescribeTable("hides nothing among them that would escape the record", func(added, why string) {
		Expect(following(added)).To(HaveField("Unrecordable", MatchError(ContainSubstring(why))))
	},
		Entry("an item", `,{"type":"item_reference","id":"x"}`, "an item refers"),
		Entry("a setting", `,{"role":"user","content":"2"}],"n":2,"include":[`, "n is not 1"))

	DescribeTable("is refused if they are not JSON", func(added string) {
		Expect(following(added)).Error().To(MatchError(ContainSubstring("not one JSON object")))
	}, Entry("a stray comma", ","), Entry("a name twice", `,{"role":"user","role":"user"}`))
})
