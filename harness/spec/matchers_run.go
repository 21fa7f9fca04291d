package spec

import (
	"errors"
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
)

// A givenRun is a run that has passed its audit, in whichever form a matcher was given it.
type givenRun struct {
	audited audit.Result
	// Either may be nil.
	opened *audit.Run
	result *analysis.Result
	// score is the one that is asked about, or empty for the primary one.
	score string
}

func runOf(actual any) (*givenRun, error) {
	switch given := actual.(type) {
	case *givenRun:
		return given, nil
	case string:
		opened, err := audit.Open(given)
		if err != nil {
			return nil, err
		}
		return runOf(opened)
	case *audit.Run:
		if given != nil {
			return &givenRun{audited: given.Audit, opened: given}, nil
		}
	case *analysis.Result:
		if given != nil {
			return &givenRun{audited: given.Audit, result: given}, given.Audit.Err()
		}
	case audit.Result:
		return &givenRun{audited: given}, given.Err()
	}
	return nil, fmt.Errorf("give the folder of a run as a string, or what audit.Open or analysis.Folder returns for it, not this %T", actual)
}

// analysed returns the run's analysis, and the score that is asked about.
func (r *givenRun) analysed() (_ *analysis.Result, _ *analysis.Score, err error) {
	if r.result == nil && r.opened == nil {
		return nil, nil, errors.New("an audit.Result holds no scores; give the run's folder, or what analysis.Folder returns for it")
	}
	if r.result == nil {
		if r.result, err = analysis.Of(r.opened); err != nil {
			return nil, nil, err
		}
	}
	score, err := r.result.Score(r.score)
	return r.result, score, err
}

// A runMatcher gives its matcher a *givenRun.
type runMatcher struct{ types.GomegaMatcher }

func (m runMatcher) Match(actual any) (bool, error) {
	run, err := runOf(actual)
	if err != nil {
		return false, err
	}
	return m.GomegaMatcher.Match(run)
}

// OnScore puts a matcher's question to the named score, in place of the primary one. The matcher is
// one of this package's, or several joined by And, Or or Not.
//
//	Expect(dir).To(spec.OnScore("tone", spec.ShowNoWorse("terse", "plain", 0.3)))
//
// If the run has no such score, it fails under To and NotTo.
func OnScore(name string, matcher types.GomegaMatcher) types.GomegaMatcher {
	return runMatcher{onScore{matcher, name}}
}

type onScore struct {
	types.GomegaMatcher
	name string
}

func (m onScore) Match(actual any) (bool, error) {
	if m.name == "" {
		return false, errors.New("OnScore was given no name; name a score, or leave it out for the primary one")
	}
	run := *actual.(*givenRun) // from runMatcher
	run.score = m.name
	if _, _, err := run.analysed(); err != nil {
		return false, err
	}
	return m.GomegaMatcher.Match(&run)
}
