package reasoning_test

import (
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
	Entry("is dropped between Granite's phrases", "Here is my thought process: a\nHere's my response: B", " B"),
	Entry("is dropped past a tag that it mentions", "a </think> tag, hmm.\n</think>B", "B"),
	Entry("is dropped when spaces surround the tag", "So it is four. </think> four", " four"),
	Entry("leaves the answer's own tags", "<think>a</think><answer>B</answer>", "<answer>B</answer>"),
	Entry("is not one of those phrases alone", "Here's my response: B", "Here's my response: B"),
	Entry("is not the word analysis", "analysis shows B", "analysis shows B"),
	Entry("is not a tag in a sentence", "The </think> tag ends it, as does </scratch>.", "The </think> tag ends it, as does </scratch>."),
	Entry("is not a tag in a JSON string", `{"a": "\"x.</think>Y"}`, `{"a": "\"x.</think>Y"}`),
	Entry("is not a tag in a quotation", `It wrote "x.</think>Y" once`, `It wrote "x.</think>Y" once`),
	Entry("is not a quoted tag", `It splits on "</think>" here`, `It splits on "</think>" here`),
	Entry("is not a tag in a code span", "See `split(</think>)` here", "See `split(</think>)` here"),
	Entry("is not a tag in a code block", "```\n</think>\n```", "```\n</think>\n```"),
)

var _ = DescribeTable("an error message loses",
	func(message, want string) { Expect(reasoning.Scrub(message, scratch)).To(Equal(want)) },
	Entry("a config's block", "got <scratch>a</scratch> instead", "got  [reasoning dropped]  instead"),
	Entry("what a config's closing tag ends", "a</scratch>failed", " [reasoning dropped] failed"),
)

var _ = DescribeTable("a model's own format is dropped: whole, cut short, opened by the template, and in an error",
	func(open, closing, end string) {
		for text, want := range map[string]string{
			open + "PRIVATE." + closing + "4" + end: "4",
			open + "PRIVATE.":                       "",
			"PRIVATE." + closing + "4" + end:        "4",
		} {
			answer, dropped := reasoning.Drop(text)
			Expect(answer).To(Equal(want), text)
			Expect(dropped).To(BeTrue())
		}
		Expect(reasoning.Scrub("got " + open + "PRIVATE." + closing + "4")).To(MatchRegexp(`^got [^P]*\[reasoning dropped\] 4$`))
	},
	Entry("Seed", "<seed:think>", "</seed:think>", ""),
	Entry("MiniMax", "<mm:think>", "</mm:think>", ""),
	Entry("Hunyuan", "<think:opensource>", "</think:opensource>", ""),
	Entry("K2 Horizon", "<ifm|think_faster>", "</ifm|think_faster>", ""),
	Entry("Mistral", "[THINK]", "[/THINK]", ""),
	Entry("Kimi VL", "◁think▷", "◁/think▷", ""),
	Entry("Gemma", "<|channel>thought\n", "<channel|>", ""),
	Entry("Apertus", "<|inner_prefix|>", "<|inner_suffix|>", ""),
	Entry("Solar", "<|think:start|>", "<|think:end|>", ""),
	Entry("PLaMo", "<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", ""),
	Entry("Pangu", "[unused16]", "[unused17]", ""),
	Entry("gpt-oss", "<|start|>assistant<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
	Entry("gpt-oss without its tokens", "analysisWe ", "assistantfinal", ""),
	Entry("Muse", " to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
	Entry("Kimi K3", "<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>", "<|close|>response<|sep|><|close|>message<|sep|>"),
	Entry("Cohere", "<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
	Entry("Inkling", "<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>", "<|end_message|><|message_model|><|content_thinking|>PRIVATE"),
)
