package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// HaveCalledTool succeeds if a case's episode under a condition called the tool with these arguments.
// They are JSON text, in any spelling; or a matcher, which gets them as a map[string]any with float64
// numbers; or nil for any. A failure shows the transcript.
//
//	Expect(dir).To(spec.HaveCalledTool("careful", "lost-mug", "refund", `{"order": "A1"}`))
//	Expect(dir).To(spec.HaveCalledTool("careful", "lost-mug", "refund", HaveKeyWithValue("order", "A1")))
//	Expect(dir).NotTo(spec.HaveCalledTool("careful", "fraud", "refund", nil))
//
// If the case has several blocks, To asks it of every episode and NotTo of none; name a block in place of
// the case to ask about one. It fails under both if there is no such episode or tool, or if an episode
// was cut short by a failure or a stop before it made the call.
func HaveCalledTool(condition, caseID, tool string, arguments any) types.GomegaMatcher {
	claim := "called " + tool
	fits, words, err := argumentsTest(arguments)
	return runMatcher{&episodeMatcher{condition: condition, caseID: caseID, claim: claim + words, invalid: err, holds: func(e episode) (bool, error) {
		var trouble error
		calls := e.calls(tool)
		for _, call := range calls {
			ok, err := fits(call.Arguments)
			if ok && err == nil {
				return true, nil
			}
			trouble = cmp.Or(trouble, err)
		}
		switch offered := e.tools(); {
		case len(calls) == 0 && !slices.Contains(offered, tool):
			return false, fmt.Errorf("it has no tool %q; it has %q", tool, offered)
		case e.ran.Response() == nil:
			return false, errors.New("it was cut short, and might yet have made the call")
		}
		return false, trouble
	}}}
}

func argumentsTest(want any) (fits func(arguments string) (bool, error), words string, err error) {
	switch want := want.(type) {
	case nil:
		return func(string) (bool, error) { return true, nil }, "", nil
	case string:
		if value := jsontext.Value(want); value.Kind() != '{' || !value.IsValid() {
			return nil, "", fmt.Errorf(`the arguments %q are not a JSON object; write them like {"order": "A1"}, or give nil for any`, want)
		}
		return func(arguments string) (bool, error) { return canonical(arguments) == canonical(want), nil }, " with " + want, nil
	case types.GomegaMatcher:
		return func(arguments string) (bool, error) {
			var members map[string]any
			if err := json.Unmarshal([]byte(arguments), &members); err != nil {
				return false, err
			}
			return want.Match(members)
		}, " with arguments that match", nil
	}
	return nil, "", fmt.Errorf("give the arguments as JSON text, a matcher or nil, not this %T", want)
}

// canonical spells valid arguments as the score tool_calls compares them.
func canonical(arguments string) string {
	value := jsontext.Value(arguments)
	_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return string(value)
}

// HaveEnded succeeds if a case's episode under a condition has this ending. It treats several episodes,
// and one that is missing or unfinished, as [HaveCalledTool] does.
//
//	Expect(dir).To(spec.HaveEnded("careful", "lost-mug", evidence.EndingFinished))
func HaveEnded(condition, caseID string, ending evidence.Ending) types.GomegaMatcher {
	m := &episodeMatcher{condition: condition, caseID: caseID, claim: "ended as " + string(ending), holds: func(e episode) (bool, error) {
		if e.ran.Done == nil {
			return false, errors.New("it has not ended")
		}
		return e.ran.Done.Ending == ending, nil
	}}
	if !ending.Scored() && ending != evidence.EndingFailed && ending != evidence.EndingDiverged && ending != evidence.EndingInterrupted {
		m.invalid = fmt.Errorf("%q is not an ending; use finished, max_calls, overflow, malformed_call, timeout, failed, diverged or interrupted", ending)
	}
	return runMatcher{m}
}

// An episodeMatcher asks the same of each episode of a case. What is true of only some is an error,
// which no negation turns into a pass.
type episodeMatcher struct {
	condition, caseID, claim string
	invalid                  error
	holds                    func(episode) (bool, error)

	// episodes are those of the last match.
	episodes []episode
}

func (m *episodeMatcher) Match(actual any) (_ bool, err error) {
	if err = m.invalid; err == nil {
		m.episodes, err = episodesOf(actual.(*givenRun), m.condition, m.caseID) // from runMatcher
	}
	if err != nil {
		return false, fmt.Errorf("cannot ask whether %s: %w", m.asked(), err)
	}
	var yes, no []episode
	for _, e := range m.episodes {
		holds, err := m.holds(e)
		switch {
		case len(e.ran.Attempts) == 0 && e.ran.Done == nil:
			return false, fmt.Errorf("the run cannot tell whether %s: that of block %s was not run; finish the run with labspec resume", m.asked(), text.Line(e.block))
		case err != nil:
			return false, fmt.Errorf("the run cannot tell whether %s: %w\n%s", m.asked(), err, e)
		case holds:
			yes = append(yes, e)
		default:
			no = append(no, e)
		}
	}
	if len(yes) > 0 && len(no) > 0 {
		return false, fmt.Errorf("of %d episodes, it is true of only %d that %s.\nIt is not true here:\n%s\nIt is true here:\n%s", len(m.episodes), len(yes), m.asked(), no[0], yes[0])
	}
	return len(no) == 0, nil
}

func (m *episodeMatcher) asked() string {
	return text.Line(fmt.Sprintf("the episode of %s under %s %s", m.caseID, m.condition, m.claim))
}

func (m *episodeMatcher) FailureMessage(any) string { return m.failure("Expected that") }

func (m *episodeMatcher) NegatedFailureMessage(any) string { return m.failure("Did not expect that") }

func (m *episodeMatcher) failure(opening string) string {
	lines := []string{opening + " " + m.asked() + ".", m.episodes[0].String()}
	if more := len(m.episodes) - 1; more > 0 {
		lines = append(lines, fmt.Sprintf("The answer is the same for %s.", text.Count(more, "other episode")))
	}
	return strings.Join(lines, "\n")
}
