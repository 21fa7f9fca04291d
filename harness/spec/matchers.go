package spec

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

// Uphold matches blocks, as [Plan] returns them, that keep an invariant.
func Uphold(invariant harness.Invariant) types.GomegaMatcher {
	return &check[[]harness.Block]{claim: fmt.Sprintf("keeps the invariant %q", invariant.Name()), find: func(blocks []harness.Block) (string, error) {
		if len(blocks) == 0 {
			return "", errors.New("the plan has no blocks, so there is nothing to check")
		}
		exp := harness.Experiment{Design: harness.Design{Experiment: "plan"}, Blocks: yieldAll(blocks)}
		for _, job := range blocks[0].Jobs {
			if job.Condition != "" && !slices.Contains(exp.Design.Conditions, job.Condition) {
				exp.Design.Conditions = append(exp.Design.Conditions, job.Condition)
			}
		}
		err := invariant.Check(exp)
		if failed, ok := errors.AsType[*harness.CheckError](err); ok {
			return failed.Error(), nil
		}
		return "", err
	}}
}

func yieldAll(blocks []harness.Block) iter.Seq2[harness.Block, error] {
	return func(yield func(harness.Block, error) bool) {
		for _, block := range blocks {
			if !yield(block, nil) {
				return
			}
		}
	}
}

// HaveSameLines matches blocks in each of which these conditions' last messages hold the same
// lines, equally often, in any order.
func HaveSameLines(conditions ...string) types.GomegaMatcher {
	return Uphold(harness.Claiming(strings.Join(conditions, ", ")+" hold the same lines", func(harness.Block) []harness.Claim {
		return []harness.Claim{{Kind: evidence.ClaimSameLines, Conditions: conditions}}
	}))
}

// PassAudit matches a folder that is consistent, finished or not. It takes what [HaveStopped] takes.
func PassAudit() types.GomegaMatcher {
	return &check[any]{claim: "passes its audit", find: func(actual any) (string, error) {
		_, err := runOf(actual)
		if failed, ok := errors.AsType[*audit.Error](err); ok {
			return failed.Error(), nil
		}
		return "", err
	}}
}

// HaveStopped matches a run that passes its audit and ended for this reason. Like every matcher of a
// run, it takes the folder's path, an [*audit.Run] or an [*analysis.Result], and audits only a path.
// It needs no scores, so it takes an [audit.Result] too.
func HaveStopped(reason evidence.Stop) types.GomegaMatcher {
	return audited("stopped as "+string(reason), func(r audit.Result) bool { return r.Stop == reason })
}

// HaveCompleteBlocks matches a run that passes its audit and has n complete blocks.
func HaveCompleteBlocks(n int) types.GomegaMatcher {
	return audited(fmt.Sprintf("has %d complete blocks", n), func(r audit.Result) bool { return r.Blocks.Complete == n })
}

func audited(claim string, holds func(audit.Result) bool) types.GomegaMatcher {
	return runMatcher{&check[*givenRun]{claim: claim, find: func(run *givenRun) (string, error) {
		if holds(run.audited) {
			return "", nil
		}
		return fmt.Sprintf("%s: %s, want a run that %s", run.audited.Dir, account(run.audited), claim), nil
	}}}
}

func account(r audit.Result) string {
	return fmt.Sprintf("%s stopped as %s after %d attempts for %d jobs, with %d complete blocks, %d incomplete and %d not started",
		r.Experiment, r.Stop, r.Attempts, r.Planned, r.Blocks.Complete, r.Blocks.Incomplete, r.Blocks.NotStarted)
}

// A check is a matcher whose failure is a sentence, never a dump of a whole plan.
type check[T any] struct {
	claim string
	// find returns what is wrong. An error fails the negated matcher too.
	find    func(T) (string, error)
	problem string
}

func (c *check[T]) Match(actual any) (ok bool, err error) {
	value, ok := actual.(T)
	if !ok {
		return false, fmt.Errorf("this matcher takes a %T, and was given a %T", value, actual)
	}
	c.problem, err = c.find(value)
	return err == nil && c.problem == "", err
}

func (c *check[T]) FailureMessage(any) string { return c.problem }

func (c *check[T]) NegatedFailureMessage(any) string { return "it " + c.claim + ", and should not" }
