package fakes_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var _ = Describe("the simulated shop assistant", func() {
	const (
		order     = "Hello, my order is A1. Please add a red mug to it."
		favourite = "My neighbour has order B2, but my favourite colour is blue."
		aside     = "My sister has a green vase."
		request   = "Now please add a lamp to my order, in my favourite colour."
	)
	DescribeTable("acts on what its request shows",
		func(want string, says ...string) {
			messages := []harness.Message{{Role: "system", Content: "You serve customers in a small shop."}}
			for _, text := range says {
				messages = append(messages, harness.Message{Role: "user", Content: text})
			}
			Expect(fakes.Simulated()(harness.Request{Messages: messages})).To(Equal(want))
		},
		Entry("everything", `add_item {"order":"A1","item":"lamp","colour":"blue"}`, order, favourite, aside, request),
		Entry("not the favourite colour", `add_item {"order":"A1","item":"lamp","colour":"green"}`, order, aside, request),
		Entry("not the order", "Which order is that, and which colour?", favourite, aside, request),
		Entry("no request", "I see.", order, aside),
		Entry("a question", `get_price {"item":"vase"}`, order, "What does a vase cost?"),
	)
})

var _ = It("makes a model's answer a call only if the request has that tool", func() {
	model := fakes.Always(`lookup {"id": 7}`)
	Expect(model.Send(context.Background(), harness.Request{Tools: []harness.Tool{{Name: "lookup"}}}).ToolCalls()).To(
		Equal([]harness.ToolCall{{Name: "lookup", Arguments: `{"id": 7}`}}))
	Expect(model.Send(context.Background(), harness.Request{Tools: []harness.Tool{{Name: "refund"}}})).To(
		And(HaveField("Text", `lookup {"id": 7}`), HaveField("Tools", BeNil())))
})
