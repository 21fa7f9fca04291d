package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// A matcher reads an answer once, and returns the test of whether it meets an expectation or a lure.
// It returns nil for an answer that is not of the form that the kind asks for.
type matcher func(s evidence.Scoring, answer string) func(want string) bool

// byMatching makes a kind of score that is right when the answer meets one of the expectations.
func byMatching(match matcher) func(evidence.Scoring, subject) evidence.Mark {
	return func(s evidence.Scoring, in subject) evidence.Mark {
		if in.Text == "" {
			return evidence.FormatError.Mark()
		}
		meets := match(s, in.Text)
		if meets == nil {
			return evidence.FormatError.Mark()
		}
		if slices.ContainsFunc(expectations(s), meets) {
			return evidence.Correct.Mark()
		}
		return markWrong(s, meets)
	}
}

// markWrong names the first lure that the reply gave, if any.
func markWrong(s evidence.Scoring, gave func(answer string) bool) evidence.Mark {
	mark := evidence.Incorrect.Mark()
	if i := slices.IndexFunc(s.Lures, func(lure evidence.Lure) bool { return gave(lure.Answer) }); i >= 0 {
		mark.Lure = s.Lures[i].Label
	}
	return mark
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

func matchExact(s evidence.Scoring, answer string) func(string) bool {
	return func(want string) bool { return equal(answer, want, s.IgnoreCase) }
}

func matchContains(s evidence.Scoring, answer string) func(string) bool {
	form := func(text string) string {
		if s.Whole {
			return spaced(canonical(text, s.IgnoreCase))
		}
		return canonical(text, s.IgnoreCase)
	}
	answer = form(answer)
	return func(want string) bool { return strings.Contains(answer, form(want)) }
}

func matchRegexp(_ evidence.Scoring, answer string) func(string) bool {
	return func(pattern string) bool {
		re, err := compile(pattern)
		return err == nil && re.MatchString(answer)
	}
}

// markCode is exact for an answer of a set shape, which the model may decline to give.
func markCode(s evidence.Scoring, in subject) evidence.Mark {
	abstained := in.Text != "" && equal(in.Text, s.Abstain, false)
	switch {
	case abstained && s.Expected == "":
		return evidence.CorrectAbstention.Mark()
	case abstained:
		return evidence.Abstention.Mark()
	case !isCode(s.Pattern, in.Text):
		return evidence.FormatError.Mark()
	}
	return byMatching(matchExact)(s, in)
}

func checkCode(s evidence.Scoring) error {
	if s.Abstain != "" && strings.TrimSpace(s.Abstain) == "" {
		return errors.New("abstain is blank; give the word with which the model declines")
	}
	if s.Expected == "" && s.Abstain == "" {
		return errors.New("no reply could be right; give expected, or abstain if declining is right")
	}
	return checkAnswers(s, func(answer string) error {
		if equal(answer, s.Abstain, false) {
			return errors.New("it is the word for abstaining; leave it out")
		}
		if !isCode(s.Pattern, answer) {
			return fmt.Errorf("pattern %q does not match the whole of it; correct one of the two", s.Pattern)
		}
		return nil
	})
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
