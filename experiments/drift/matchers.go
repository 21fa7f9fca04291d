package drift

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence/text"
)

// slack keeps rounding from failing a figure that equals its limit.
const slack = 1e-12

// HaveMeanGDAtMost succeeds if the mean of GD_mean is at most limit in every result. Like the other
// matchers it takes an *Analysis or a Result, and gives an error when there is nothing to judge.
func HaveMeanGDAtMost(limit float64) types.GomegaMatcher {
	return &gate{claim: fmt.Sprintf("to have a mean GD of at most %v", limit), judge: func(r Result) (bool, string, error) {
		if r.Overall.GDMean == nil {
			return false, "", errors.New("mean GD is undefined, because no write was scored")
		}
		var worst *task
		for _, t := range tasksOf(r.Dialogues) {
			if worst == nil || worseFirst(t.gd.value(), worst.gd.value()) < 0 {
				worst = t
			}
		}
		finding := "mean GD is " + r.Overall.gd()
		if worst != nil {
			finding += fmt.Sprintf("; the worst task is %q, with %s", worst.id, worst.about())
		}
		return *r.Overall.GDMean <= limit+slack, finding, nil
	}}
}

// AgreeWithActionChecks succeeds if our official match gives every verdict in action_checks.
func AgreeWithActionChecks() types.GomegaMatcher {
	return &gate{claim: "to agree with action_checks", judge: func(r Result) (bool, string, error) {
		c := r.CrossCheck
		if r.origin != nil {
			return false, "", errors.New("a run has no action_checks to agree with. Its audit has checked its scores")
		}
		if c.Checks == 0 {
			return false, "", errors.New("the file has no action_checks to agree with")
		}
		var finding strings.Builder
		fmt.Fprintf(&finding, "%s in %s", text.Count(len(c.Disagreements), "disagreement"), text.Count(c.Checks, "check"))
		for _, d := range c.Disagreements {
			fmt.Fprintf(&finding, "\n    task %q, trial %s, action %q (%s): action_match is %t, ours is %t",
				d.TaskID, cmp.Or(intCell(d.Trial), "?"), d.ActionID, text.Line(d.Tool), d.MatchedInFile, !d.MatchedInFile)
		}
		return len(c.Disagreements) == 0, finding.String(), nil
	}}
}

// HavePassKAtLeast succeeds if pass^k is at least limit in every result.
func HavePassKAtLeast(k int, limit float64) types.GomegaMatcher {
	return &gate{claim: fmt.Sprintf("to have a pass^%d of at least %v", k, limit), judge: func(r Result) (bool, string, error) {
		if k < 1 || k > len(r.PassK.Values) {
			return false, "", fmt.Errorf("pass^%d is undefined: k runs from 1 to the fewest scored trials of a task, which is %d", k, len(r.PassK.Values))
		}
		value := r.PassK.Values[k-1]
		return value >= limit-slack, fmt.Sprintf("pass^%d is %.3f over %s", k, value, text.Count(r.PassK.Tasks, "task")), nil
	}}
}

// A gate holds each result to a claim. Its messages give findings, not a dump of every step.
type gate struct {
	claim    string
	judge    func(Result) (holds bool, finding string, err error)
	findings map[bool]string
}

func (g *gate) Match(actual any) (bool, error) {
	var all []Result
	switch actual := actual.(type) {
	case *Analysis:
		all = or(actual, Analysis{}).Results
	case Result:
		all = []Result{actual}
	default:
		return false, fmt.Errorf("got a %T, want a *drift.Analysis or a drift.Result", actual)
	}
	if len(all) == 0 {
		return false, errors.New("the analysis has no results")
	}
	g.findings = map[bool]string{}
	for _, r := range all {
		holds, finding, err := g.judge(r)
		if err != nil {
			return false, fmt.Errorf("%s: %w", r.Name, err)
		}
		g.findings[holds] += "\n  " + r.Name + ": " + finding
	}
	return g.findings[false] == "", nil
}

func (g *gate) FailureMessage(any) string {
	return "Expected the results " + g.claim + ", but" + g.findings[false]
}

func (g *gate) NegatedFailureMessage(any) string {
	return "Expected the results not " + g.claim + ", but" + g.findings[true]
}
