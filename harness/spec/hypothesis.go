package spec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

// ShowNoWorse succeeds if the run in a folder shows that candidate scores no more than margin below
// baseline: the interval of their difference lies above -margin. The margin is a share of right
// answers, or in the score's own units. It asks about the primary score, unless it is inside [OnScore].
// For a score on which lower is better, it asks that candidate be no more than margin above baseline.
//
//	Expect(dir).To(spec.ShowNoWorse("candidate", "baseline", 0.05))
//
// It fails as "worse" when the interval lies below the margin. When the run cannot tell, it fails
// as "too few cases" and gives the number needed. Like the other hypothesis matchers, it then fails
// under NotTo as well: a lack of evidence proves neither side. So it does if the answer would not
// survive the missing data, or if the design does not plan the contrast.
func ShowNoWorse(candidate, baseline string, margin float64) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:                fmt.Sprintf("%s is no worse than %g below %s", candidate, margin, baseline),
		claimIfLowerIsBetter: fmt.Sprintf("%s is no worse than %g above %s", candidate, margin, baseline),
		refuted:              "it is worse",
		ask: func(_ *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			if !(margin > 0) {
				return analysis.Answer{}, fmt.Errorf("the margin is %g; give the loss that you can accept as a number above 0, or use ShowBetter", margin)
			}
			return gainExceeds(score, candidate, baseline, -margin)
		},
	}}
}

// ShowBetter succeeds if the run in a folder shows that candidate scores higher than baseline, or
// lower where that is better, as its report would conclude. It fails as [ShowNoWorse] does.
func ShowBetter(candidate, baseline string) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:   fmt.Sprintf("%s is better than %s", candidate, baseline),
		refuted: "it is worse",
		ask: func(_ *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			return gainExceeds(score, candidate, baseline, 0)
		},
	}}
}

// gainExceeds answers whether candidate is better than baseline by more than bound.
func gainExceeds(score *analysis.Score, candidate, baseline string, bound float64) (analysis.Answer, error) {
	if score.LowerIsBetter {
		return score.Exceeds(candidate, baseline, bound)
	}
	return score.Exceeds(baseline, candidate, bound)
}

// ShowAccuracyAbove succeeds if the interval of a condition's accuracy, in the run in a folder, lies
// above rate. For a score that is a number, that is its mean. It fails as [ShowNoWorse] does.
func ShowAccuracyAbove(condition string, rate float64) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:                  fmt.Sprintf("accuracy under %s is above %g", condition, rate),
		refuted:                "it is worse",
		claimIfLowerIsBetter:   fmt.Sprintf("the mean under %s is above %g", condition, rate),
		refutedIfLowerIsBetter: "it is below",
		ask: func(_ *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			return score.Reaches(condition, rate)
		},
	}}
}

// HaveVerdict succeeds if the judged run in a folder has this verdict under its frozen rule. A run
// with insufficient evidence neither has nor lacks the other two: it fails under To and NotTo.
func HaveVerdict(want analysis.Verdict) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:   fmt.Sprintf("the verdict is %s", want),
		refuted: "it is not",
		ask: func(result *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			switch {
			case want != analysis.Adopt && want != analysis.Reject && want != analysis.InsufficientEvidence:
				return analysis.Answer{}, fmt.Errorf("%q is not a verdict; use adopt, reject or insufficient_evidence", want)
			case result.Judged == nil:
				return analysis.Answer{}, errors.New("the folder holds no judged run, so it has no verdict; use ShowBetter or ShowNoWorse")
			case !score.Primary:
				return analysis.Answer{}, fmt.Errorf("the verdict rests on the rubric, and %s has none; use ShowBetter or ShowNoWorse", score.Name)
			}
			return analysis.Answer{
				Shown:   result.Verdict == want,
				Refuted: result.Verdict != want && result.Verdict != analysis.InsufficientEvidence,
				Reason:  result.Conclusion,
			}, nil
		},
	}}
}

// HaveMean succeeds if a condition's mean is >=, >, <= or < bound. It makes no allowance for chance,
// which suits a gate on a fixed set of cases.
//
//	Expect(dir).To(spec.HaveMean("terse", ">=", 0.9))
//
// If the blocks that were left out could change the answer, it fails under To and NotTo.
func HaveMean(condition, comparator string, bound float64) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:   fmt.Sprintf("the mean under %s is %s %g", condition, comparator, bound),
		refuted: "it is not",
		ask: func(_ *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			return score.Meets(condition, comparator, bound)
		},
	}}
}

// PassCase succeeds if every reply to a case under a condition is right, or for a score that is a
// number, at the better end of its range. Its failure shows the reply and the expected answer.
//
//	Expect(dir).To(spec.PassCase("terse", "refund-17"))
//
// If a reply has no score and no other is wrong, it fails under To and NotTo.
func PassCase(condition, caseID string) types.GomegaMatcher {
	return runMatcher{&claimMatcher{
		claim:   fmt.Sprintf("%s passes the case %s", condition, caseID),
		refuted: "it does not",
		ask: func(_ *analysis.Result, score *analysis.Score) (analysis.Answer, error) {
			return score.Passes(condition, caseID)
		},
	}}
}

// A claimMatcher has three outcomes where Gomega has two. It returns the third as an error, which
// no negation turns into a pass.
type claimMatcher struct {
	claim, refuted string
	// These are set where the words depend on the score's direction.
	claimIfLowerIsBetter, refutedIfLowerIsBetter string

	ask func(*analysis.Result, *analysis.Score) (analysis.Answer, error)

	// asked, found and details are those of the last match.
	asked, found, details string
}

func (m *claimMatcher) Match(actual any) (bool, error) {
	run := actual.(*givenRun) // from runMatcher
	result, score, err := run.analysed()
	if m.asked, m.found = m.claim, m.refuted; err == nil && score.LowerIsBetter {
		m.asked, m.found = cmp.Or(m.claimIfLowerIsBetter, m.claim), cmp.Or(m.refutedIfLowerIsBetter, m.refuted)
	}
	if run.score != "" {
		m.asked += " on " + run.score
	}
	var answer analysis.Answer
	if err == nil {
		answer, err = m.ask(result, score)
	}
	if err != nil {
		return false, fmt.Errorf("cannot ask whether %s: %w", m.asked, err)
	}
	m.details = "  " + text.Line(answer.Reason)
	for _, warning := range result.Warnings {
		m.details += "\n  warning " + text.Line(warning.Code+": "+warning.Message)
	}
	m.details += "\nFor the full report, run: labspec report " + text.ShellWord(run.audited.Dir)
	if !answer.Shown && !answer.Refuted {
		return false, fmt.Errorf("the run cannot tell whether %s:\n%s", m.asked, m.details)
	}
	return answer.Shown, nil
}

func (m *claimMatcher) FailureMessage(any) string {
	return fmt.Sprintf("Expected the run to show that %s, but %s:\n%s", m.asked, m.found, m.details)
}

func (m *claimMatcher) NegatedFailureMessage(any) string {
	return fmt.Sprintf("Expected the run to refute that %s, but it shows that:\n%s", m.asked, m.details)
}
