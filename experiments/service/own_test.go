package service_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

func lastWord(expected, reply string) bool {
	return strings.HasSuffix(strings.TrimRight(reply, ".\n"), " "+expected)
}

var labelled = harness.EachBlock("every ticket has a queue", func(block harness.Block) error {
	if block.Case.Expected == "unknown" {
		return errors.New("it has no queue")
	}
	return nil
})

var guesser = harness.Func("guesser", func(context.Context, harness.Request) (string, error) {
	return "Send it to billing.", nil
})

func TestGuesser(t *testing.T) {
	run := spec.Simulate(prompts.New(prompts.Config{
		CasesFile:  "tickets.csv",
		Conditions: []prompts.Condition{{Name: "plain", User: "{{ticket}}"}},
		Score:      prompts.Score{Name: "last-word", Func: lastWord},
		Invariants: []harness.Invariant{labelled},
	}), guesser)
	gomega.NewWithT(t).Expect(run).To(spec.HaveMean("plain", ">", 0.3))
}
