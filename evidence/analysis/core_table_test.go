package analysis

import (
	"fmt"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// stated is a score that no design has: the number from 10 to 20 that a reply states, if it does.
type stated struct{ adapter }

func (stated) score() score { return score{name: "size", scale: Range{10, 20}, unit: "case"} }

func (stated) read(_ *table, run evidence.BlockRun, into *row) []Gap {
	for column, job := range run.Jobs {
		if value, err := strconv.ParseFloat(job.Response().Text, 64); err == nil {
			into.values[column] = value
		} else {
			into.usable = false
		}
	}
	return nil
}

var _ = Describe("the table of any bounded score", func() {
	It("gives its means, contrasts, hypotheses and warnings in the score's own range", func() {
		t := newTable(stated{}, evidence.Design{Conditions: []string{"a", "b"}, Analysis: evidence.Analysis{Contrasts: []evidence.Contrast{{A: "a", B: "b"}}}}, "")
		saying := func(text string) evidence.JobRun {
			return evidence.JobRun{Attempts: []*evidence.AttemptRun{{Result: &evidence.Result{Reply: evidence.Reply{Class: evidence.ClassResponse, Text: text}}}}}
		}
		for i, b := range []string{"20", "20", "20", "20", "20", "20", "20", "20", "20", "none"} {
			t.add(evidence.BlockRun{Block: evidence.Block{Case: evidence.Case{ID: fmt.Sprint(i)}}, Jobs: []evidence.JobRun{saying("12"), saying(b)}})
		}
		t.finish()

		Expect(t.contrasts).To(ConsistOf(And(HaveField("Cases", 9), HaveField("Difference", HaveValue(Equal(8.0))), HaveField("Conclusion", Higher))))
		Expect(t.incompleteBlocks(audit.Blocks{Complete: 10})).To(ConsistOf(HaveField("Message", ContainSubstring("from +7.00 to +8.00"))))
		Expect(t.exceeds("b", "a", -2)).To(HaveField("Refuted", true))
		// Wilson's interval for 9 of 9 starts at 9 / (9 + 1.96²).
		Expect(t.reaches("b", 17)).To(And(HaveField("Shown", false), HaveField("Reason", ContainSubstring("filled against it, it is 19.00 over 10 cases (95% interval 15.96 to"))))
		Expect(t.reaches("b", 15)).To(Equal(Answer{Shown: true, Reason: "size under b is 20.00 over 9 cases (95% interval 17.01 to 20.00)"}))
		Expect(t.saturation(t.contrasted([]*float64{new(19.5), new(20.0)}), "top: NAMES", "")).To(ConsistOf(Warning{"ceiling", "top: a and b"}))
		Expect(t.saturation(t.contrasted([]*float64{new(19.4), new(20.0)}), "top: NAMES", "")).To(BeEmpty())
	})
})
