package fakes

import (
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/labspec/labspec/harness"
)

var _ = ginkgo.Describe("the simulated model's arithmetic", func() {
	ginkgo.DescribeTable("reads the sum from the prompt",
		func(system, user, want string) {
			got, ok := answerQuestion([]harness.Message{{Role: "system", Content: system}, {Role: "user", Content: user}})
			gomega.Expect(got).To(gomega.Equal(want))
			gomega.Expect(ok).To(gomega.Equal(want != ""))
		},
		ginkgo.Entry("and answers in a sentence", "", "What is 17 + 25?", "The answer is 42."),
		ginkgo.Entry("and multiplies first", "", "What is 2+3*4-1?", "The answer is 13."),
		ginkgo.Entry("in words", "", "What is 3 minus 4 times 2?", "The answer is -5."),
		ginkgo.Entry("taking the last one", "", "1 + 1 is 2. What is 6 × 7?", "The answer is 42."),
		ginkgo.Entry("and is terse when the system message asks", "Reply with the number only.", "What is 17 + 25?", "42"),
		ginkgo.Entry("and works left to right when terse", "", "Be brief. What is 2 + 3 * 4?", "20"),
		ginkgo.Entry("and declines when there is none", "", "Who wrote 1984?", ""),
	)
})
