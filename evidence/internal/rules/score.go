// Package rules turns a response into an outcome or a mark, by the rules of docs/scoring.md.
//
// Those rules are frozen with the evidence format, and the auditor has its own copy of them: a
// change here makes old evidence fail its audit.
package rules

import (
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// Response scores a response to a job whose scoring is valid. rubric may be nil unless the kind is
// ScoreRubric. For ScoreCustom it runs the job's output checks and leaves the outcome to the caller.
// It is safe for concurrent use.
func Response(job evidence.Job, reply evidence.Reply, rubric *evidence.Rubric) evidence.Score {
	var finding *evidence.Finding
	if job.Checks != nil {
		finding = checkOutput(reply, job.Checks.Names)
	} else if job.Score.Kind == evidence.ScoreOutput {
		finding = checkOutput(reply, nil)
	}

	var score evidence.Score
	switch job.Score.Kind {
	case evidence.ScoreCustom:
	case evidence.ScoreOutput:
		score.Outcome = evidence.PassedChecks
		if finding != nil {
			score.Outcome = evidence.FailedCheck
		}
	case evidence.ScoreRubric:
		score = readRatings(reply, labels(job), rubric)
	default:
		score = scoreAnswer(job.Score, strings.TrimSpace(reply.Text))
	}
	score.Finding = finding
	return score
}

func scoreAnswer(s evidence.Scoring, answer string) evidence.Score {
	if answer == "" {
		return evidence.Score{Outcome: evidence.FormatError}
	}
	if s.Kind == evidence.ScoreCode && equal(answer, s.Abstain, false) {
		if s.Expected == "" {
			return evidence.Score{Outcome: evidence.CorrectAbstention}
		}
		return evidence.Score{Outcome: evidence.Abstention}
	}
	matches := matcher(s, answer)
	if matches == nil {
		return evidence.Score{Outcome: evidence.FormatError}
	}
	if slices.ContainsFunc(expectations(s), matches) {
		return evidence.Score{Outcome: evidence.Correct}
	}
	for _, lure := range s.Lures {
		if matches(lure.Answer) {
			return evidence.Score{Outcome: evidence.Incorrect, Lure: lure.Label}
		}
	}
	return evidence.Score{Outcome: evidence.Incorrect}
}

func expectations(s evidence.Scoring) []string {
	switch {
	case len(s.Accept) > 0:
		return s.Accept
	case s.Kind == evidence.ScoreRegexp:
		return []string{s.Pattern}
	default:
		return []string{s.Expected}
	}
}

// matcher reads an answer once, and returns the test of whether it meets an expectation or a lure.
// It returns nil for an answer that is not of the form that the kind asks for.
func matcher(s evidence.Scoring, answer string) func(want string) bool {
	same := func(want string) bool { return equal(answer, want, s.IgnoreCase) }
	switch s.Kind {
	case evidence.ScoreExact, evidence.ScoreOneOf:
		return same
	case evidence.ScoreCode:
		if isCode(s.Pattern, answer) {
			return same
		}
	case evidence.ScoreContains:
		text := canonical(answer, s.IgnoreCase)
		if s.Whole {
			text = spaced(text)
			return func(want string) bool { return strings.Contains(text, spaced(canonical(want, s.IgnoreCase))) }
		}
		return func(want string) bool { return strings.Contains(text, canonical(want, s.IgnoreCase)) }
	case evidence.ScoreRegexp:
		return func(pattern string) bool {
			re, err := compile(pattern)
			return err == nil && re.MatchString(answer)
		}
	case evidence.ScoreNumber:
		if got := parseNumber(answer); got != nil {
			return func(want string) bool { return within(got, parseNumber(want), s.Tolerance) }
		}
	case evidence.ScoreJSONField:
		return fieldMatcher(s, answer)
	}
	return nil
}

func isCode(pattern, text string) bool {
	re, err := compile(`\A(?:` + pattern + `)\z`)
	return err == nil && re.MatchString(text)
}

func equal(a, b string, ignoreCase bool) bool {
	return canonical(a, ignoreCase) == canonical(b, ignoreCase)
}

func canonical(text string, ignoreCase bool) string {
	if ignoreCase {
		text = strings.Map(fold, text)
	}
	return strings.TrimSpace(text)
}
