package choice_test

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness/spec"
)

func TestChoice(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "choice")
}

var experiment = prompts.Load("labspec.yaml")

var _ = spec.Offline(experiment)

var _ = It("is the example of docs/spending.md, and chooses as is shown there", func() {
	Expect(spec.Simulate(experiment, fakes.Simulated())).To(spec.HaveChoice("steps"))

	guide, err := os.ReadFile("../../../docs/spending.md")
	Expect(err).NotTo(HaveOccurred())
	shown := regexp.MustCompile("(?s)## Choose the cheapest.*?```yaml\r?\n(.*?)```").FindSubmatch(guide)[1]
	Expect(os.ReadFile("labspec.yaml")).To(ContainSubstring(string(shown)))
})
