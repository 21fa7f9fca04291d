package spec

import (
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// RegressFrom succeeds if the run in a folder is shown to be worse than the one in oldDir, by more than
// margin. It is labspec compare --by-case --fail-if-worse, so the designs may differ. It asks about the
// old run's primary score, unless it is inside [OnScore].
//
//	Expect(dir).NotTo(spec.RegressFrom("testdata/main", 0.03))
//
// The failure lists the cases that broke. If the answer hangs on missing replies, or the runs share too
// few cases for any regression to show, it fails under To and NotTo.
func RegressFrom(oldDir string, margin float64) types.GomegaMatcher {
	return runMatcher{&regressionMatcher{oldDir: oldDir, margin: margin}}
}

type regressionMatcher struct {
	oldDir string
	margin float64
	// details are those of the last match.
	details string
}

func (m *regressionMatcher) Match(actual any) (bool, error) {
	run := actual.(*givenRun) // from runMatcher
	c, err := m.compare(run)
	if err != nil {
		return false, fmt.Errorf("cannot compare the run with %s: %w", m.oldDir, err)
	}
	const mostListed = 10
	m.details = "  " + text.Line(c.Conclusion)
	for _, broken := range c.Broke[:min(mostListed, len(c.Broke))] {
		m.details += "\n  " + text.Line(fmt.Sprintf("%s broke under %s: %.3g to %.3g", broken.Case, broken.Condition, broken.Old, broken.New))
	}
	if more := len(c.Broke) - mostListed; more > 0 {
		m.details += fmt.Sprintf("\n  and %d more", more)
	}
	for _, warning := range c.Warnings {
		m.details += "\n  warning " + text.Line(warning.Code+": "+warning.Message)
	}
	m.details += fmt.Sprintf("\nFor the full report, run: labspec compare %s %s --by-case", text.ShellWord(m.oldDir), text.ShellWord(run.audited.Dir))
	if c.Check.Result == analysis.Undecided {
		return false, fmt.Errorf("the runs cannot tell whether there is a regression:\n%s", m.details)
	}
	return c.Check.Result == analysis.Regression, nil
}

func (m *regressionMatcher) compare(run *givenRun) (*analysis.Comparison, error) {
	before, err := audit.Open(m.oldDir)
	if err == nil && run.opened == nil {
		run.opened, err = audit.Open(run.audited.Dir)
	}
	if err != nil {
		return nil, err
	}
	return analysis.CompareRuns(before, run.opened, analysis.CompareOptions{ByCase: true, Score: run.score, Margin: &m.margin})
}

func (m *regressionMatcher) FailureMessage(any) string {
	return fmt.Sprintf("Expected a regression from %s, but none is shown:\n%s", m.oldDir, m.details)
}

func (m *regressionMatcher) NegatedFailureMessage(any) string {
	return fmt.Sprintf("Expected no regression from %s, but there is one:\n%s", m.oldDir, m.details)
}
