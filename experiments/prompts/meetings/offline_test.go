package meetings_test

import (
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/spec"
)

func TestMeetings(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "meetings")
}

var experiment = prompts.Load("labspec.yaml")

var _ = spec.Offline(experiment)

var _ = It("takes the right day, and neither another day, a list of days nor an echo of the message", func() {
	blocks := spec.Plan(experiment)
	Expect(blocks).To(HaveLen(24))
	for c, err := range (input.Dir{}).Cases("cases.csv") {
		Expect(err).NotTo(HaveOccurred())
		job := blocks[0].Jobs[0]
		blocks = blocks[1:]
		isRight := regexp.MustCompile(job.Score.Pattern).MatchString
		for _, day := range []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday"} {
			Expect(isRight(day)).To(Equal(day == c.Expected), "%s: %s", c.ID, day)
			Expect(isRight("The meeting is on "+day+".")).To(Equal(day == c.Expected), "%s: %s", c.ID, day)
			Expect([]string{day + " or " + c.Expected, c.Expected + " or " + day}).NotTo(ContainElement(Satisfy(isRight)))
		}
		Expect([]string{c.Fields["message"], job.Messages[len(job.Messages)-1].Content}).NotTo(ContainElement(Satisfy(isRight)))
	}
	Expect(blocks).To(BeEmpty())
})
