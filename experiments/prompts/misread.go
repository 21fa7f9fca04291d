package prompts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/input"
)

// doubtMessages warns of a field that reaches the model in another form than its writer had in mind.
// These are only warnings, since someone may mean each of them.
func (s *study) doubtMessages(c input.Case, found *findings) {
	for _, asked := range s.conditions {
		for _, m := range asked.messages {
			if m.role == roleChat {
				continue
			}
			for field := range m.Fields(c) {
				if value := valueOf(c, field); input.IsList(value) && input.IsMessages(value) {
					found.doubt(c, "chat "+field, "%s: {{%s}} holds chat messages, which condition %s sends as one text; to send them as a chat, write messages: %[2]s",
						s.cases.title(c), field, asked.name)
				}
				if slices.Contains(c.Unindented, field) {
					found.doubt(c, "indent "+field, "%s: the first line of {{%s}} loses its indentation; to keep it, set keep_space: true", s.cases.title(c), field)
				}
			}
			if m.isJSON && !jsontext.Value(m.Render(c)).IsValid() {
				found.doubt(c, "json "+asked.name, "%s: %s of condition %s is JSON, and this case's text breaks it; to escape a field, write {{json name}}",
					s.cases.title(c), m.title(), asked.name)
			}
		}
	}
}

// doubtScores warns of an expected answer that a score would not hold replies against as it was meant.
func (s *study) doubtScores(c input.Case, found *findings) {
	for _, scorer := range s.scorers {
		if doubt := scorer.listDoubt(c); doubt != "" {
			found.doubt(c, "list "+scorer.name, "%s: %s", s.cases.title(c), doubt)
		}
		if value, wrong := scorer.wrongAtBoundary(c); wrong {
			found.doubt(c, "boundary "+scorer.name, `%s: \b in the score's pattern goes wrong for %q. It finds 7 in -7 and 7.5, and never $40 or София; `+
				"use {kind: contains, whole: true}, or {kind: number, extract: last_number}", s.cases.title(c), value)
		}
	}
}

func (s scorer) listDoubt(c input.Case) string {
	expected := valueOf(c, s.answerField)
	comparesIt := s.Kind != evidence.ScoreJudge && s.Kind != evidence.ScoreJSONSchema && !isFunction(s.Kind) && !isOfCalls(s.Kind) && s.Kind != kindCommand &&
		(s.Pattern == "" || slices.Contains(slices.Collect(s.pattern.Fields(c)), "expected"))
	switch {
	case !comparesIt:
	case s.Kind == evidence.ScoreJSONField && strings.HasPrefix(expected, "{") && jsontext.Value(expected).IsValid():
		return "its expected answer is a JSON object, and json_field compares one value; name that value, as in expected: " + s.answerField + "." + s.Field
	case !input.IsList(expected):
	case s.Kind == evidence.ScoreExact && s.Extract.Kind == evidence.ExtractJSON: // the list is the answer
	case !s.takesList():
		return "its expected answer is a list, which " + string(s.Kind) + " takes as one text; to accept any entry, use the kind one_of, or contains with any: true"
	case !s.named && !jsontext.Value(expected).IsValid():
		return "its expected answer is a list but not JSON, so one_of takes it as one text; to read it as Python prints lists, add any: true to the score"
	}
	return ""
}

var (
	asciiWord = regexp.MustCompile(`^\w`)
	asciiEnd  = regexp.MustCompile(`\w$`)
	figure    = regexp.MustCompile(`^[\d.,]+$`)
)

// wrongAtBoundary finds a value beside \b, which knows only ASCII words, and no signs or decimals.
func (s scorer) wrongAtBoundary(c input.Case) (value string, wrong bool) {
	i := 0
	for field := range s.pattern.Fields(c) {
		before, after := strings.HasSuffix(s.pattern.Literals[i], `\b`), strings.HasPrefix(s.pattern.Literals[i+1], `\b`)
		value = s.patternValue(c, field)
		if (before || after) && figure.MatchString(value) || before && !asciiWord.MatchString(value) || after && !asciiEnd.MatchString(value) {
			return value, true
		}
		i++
	}
	return "", false
}
