package reasoning_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness/internal/reasoning"
)

func TestReasoning(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "reasoning")
}

var scratch = reasoning.Tag{Open: "<scratch>", Close: "</scratch>"}

func ExampleDrop() {
	fmt.Println(reasoning.Drop("<scratch>2 and 2</scratch>4", scratch))
	// Output: 4 true
}

var _ = DescribeTable("reasoning in the text",
	func(text, want string) {
		answer, dropped := reasoning.Drop(text, scratch, reasoning.Tag{})
		Expect(answer).To(Equal(want))
		Expect(dropped).To(Equal(text != want))
	},
	Entry("is dropped after white space", "\n <think>a</think>\nB ", "\nB "),
	Entry("is dropped when it never closes", "<think>a", ""),
	Entry("is dropped when the template opened it", "a\n</think>\n\nB", "\n\nB"),
	Entry("is dropped when it has a stray backtick", "a ` b</think>B", "B"),
	Entry("is dropped twice in a row", "<think>a</think>\n<think>b</think>B", "B"),
	Entry("is dropped in other templates' tags", "[THINK]a[/THINK]<thought>b</thought>B", "B"),
	Entry("is dropped when the template opened a config's tag", "a</scratch>B", "B"),
	Entry("ends at the first closing tag", "<think>a</think>B </think> C", "B </think> C"),
	Entry("is not a block later in the answer", "Use <think>a</think> tags", "Use <think>a</think> tags"),
	Entry("is not a quoted tag", `It splits on "</think>" here`, `It splits on "</think>" here`),
	Entry("is not a tag in a code span", "See `split(</think>)` here", "See `split(</think>)` here"),
	Entry("is not a tag in a code block", "```\n</think>\n```", "```\n</think>\n```"),
)

var _ = DescribeTable("an error message loses",
	func(message, want string) { Expect(reasoning.Scrub(message, scratch)).To(Equal(want)) },
	Entry("a config's block", "got <scratch>a</scratch> instead", "got  [reasoning dropped]  instead"),
	Entry("what a config's closing tag ends", "a</scratch>failed", " [reasoning dropped] failed"),
)
