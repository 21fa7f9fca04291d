package wire_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/draft"
	"github.com/labspec/labspec/harness/internal/wire"
)

var _ = Describe("a body that is written over the last one", func() {
	apis := []evidence.API{openai, anthropic, evidence.APIResponses}
	text := rapid.SampledFrom([]string{"", "a", "b", "\"é\n", strings.Repeat("long ", 300)})
	anyMessage := rapid.Custom(func(t *rapid.T) evidence.Message {
		m := evidence.Message{Role: rapid.SampledFrom([]string{"system", "user", "assistant", "tool"}).Draw(t, "role"), Content: text.Draw(t, "content")}
		switch rapid.IntRange(0, 7).Draw(t, "more") {
		case 0:
			m.ToolCalls = []evidence.ToolCall{{ID: "1", Name: "f", Arguments: text.Draw(t, "arguments")}}
		case 1:
			m.Carry = &evidence.Carry{Data: fmt.Appendf(nil, "%s\nkept {\"k\":%q}\n", rapid.SampledFrom(apis).Draw(t, "api"), text.Draw(t, "kept"))}
		case 2:
			m.Native = &evidence.Native{Data: fmt.Appendf(nil, `{"own":%q}`, text.Draw(t, "own"))}
		}
		return m
	})

	It("is the same as a new one, whatever changed between them", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			var d draft.Draft
			target := evidence.Target{API: rapid.SampledFrom(apis).Draw(t, "api"), TokenField: "limit"}
			r := evidence.Request{Messages: []evidence.Message{anyMessage.Draw(t, "first")}}
			for range 30 {
				at := rapid.IntRange(0, len(r.Messages)-1).Draw(t, "at")
				sent := &r
				switch rapid.IntRange(0, 15).Draw(t, "change") {
				case 0:
					r.Messages[at] = anyMessage.Draw(t, "edited")
				case 1:
					r.Messages = r.Messages[:at+1]
				case 2:
					r.Model = text.Draw(t, "model")
				case 3:
					r.Tools = make([]evidence.Tool, 1-len(r.Tools))
				case 4:
					target.API, r.Native = rapid.SampledFrom(apis).Draw(t, "api"), nil
				case 5:
					r.Native = &evidence.Native{API: target.API}
				case 6:
					for i := range r.Messages[at].ToolCalls {
						r.Messages[at].ToolCalls[i].ID += "x"
					}
				case 7:
					r.Messages[at].Carry, r.Messages[at].Native = nil, nil
				case 8:
					sent = &evidence.Request{Model: r.Model, Messages: append(slices.Clip(r.Messages), evidence.Message{Role: "user", Content: "\xff"})}
					_ = wire.Rewrite(&d, target, *sent) // it must be refused the second time too
				default:
					r.Messages = append(r.Messages, anyMessage.Draw(t, "added"))
				}
				want, refusal := wire.Body(target, *sent)
				if err := wire.Rewrite(&d, target, *sent); fmt.Sprint(err) != fmt.Sprint(refusal) || err == nil && string(d.Body) != string(want) {
					t.Fatalf("got %s (%v), want %s (%v)", d.Body, err, want, refusal)
				}
			}
		})
	})

	for _, api := range apis {
		It("does not encode its earlier messages again in "+string(api), func() {
			var d draft.Draft
			target := evidence.Target{API: api, TokenField: "limit"}
			r := evidence.Request{Messages: []evidence.Message{{Role: "user", Content: "first"}}}
			Expect(wire.Rewrite(&d, target, r)).To(Succeed())
			copy(d.Body[strings.Index(string(d.Body), "first"):], "FIRST")

			r.Messages = append(r.Messages, evidence.Message{Role: "assistant", Content: strings.Repeat("second", 500)})
			Expect(wire.Rewrite(&d, target, r)).To(Succeed())
			Expect(string(d.Body)).To(ContainSubstring("FIRST"))
		})
	}
})
