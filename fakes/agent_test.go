package fakes_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("the simulated model, given any tools", func() {
	tools := []harness.Tool{{Name: "search"}, {Name: "book_room", Parameters: json.RawMessage(
		`{"properties": {"room": {"type": "string"}, "nights": {"type": "integer"}, "bed": {"enum": ["twin", "double"]}}}`)}}
	answer := func(messages ...harness.Message) string {
		return fakes.Simulated()(harness.Request{Messages: messages, Tools: tools})
	}
	user := func(text string) harness.Message { return harness.Message{Role: "user", Content: text} }

	It("calls the one that the user names, with the last reference that it is shown", func() {
		Expect(answer(user("Is B12 free?"), user("Book it."))).To(Equal(`book_room {"bed":"twin","nights":1,"room":"B12"}`))
		Expect(answer(user("Book it."))).To(ContainSubstring(`"room":"unknown"`))
	})

	It("calls the first if none is named, and then answers with its result", func() {
		Expect(answer(user("Hello."))).To(Equal("search {}"))
		called := harness.Message{Role: "assistant", ToolCalls: []harness.ToolCall{{Name: "search"}}}
		Expect(answer(user("Hello."), called, harness.Message{Role: "tool", Content: "2 + 2"})).To(Equal("The result is: 2 + 2"))
	})
})
