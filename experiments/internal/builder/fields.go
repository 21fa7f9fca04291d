package builder

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness/input"
)

// checkFields refuses a case that cannot fill the templates, and warns of a field that would be read in another way
// than its writer had in mind.
func (p *planner) checkFields(cases iter.Seq[input.Case], found *findings) {
	p.checkEachScoreApplies(cases, found)
	p.checkSomeAnswerFits(cases, found)
	p.checkWritesAreKnown(cases, found)
	p.warnOfOtherSplits(cases, found)
	for c := range cases {
		p.checkPromptfooColumns(c, found)
		if len(p.scorersOf(c)) == 0 {
			found.warn(c, "no score applies to it, so its replies are kept and not scored")
		}
		err := requireFields(c, p.factors, "the key factors")
		for _, t := range p.episodeTemplates {
			err = cmp.Or(err, requireFields(c, t.fields(c), t.name), t.checkLists(c))
		}
		for _, asked := range p.conditions {
			err = cmp.Or(err, asked.checkFields(c))
			asked.warnOfFields(c, found)
			asked.warnOfFiles(c, p.episodes != nil, found)
		}
		if err != nil {
			found.fail(c, "%v", err)
		}
		for _, s := range p.scorers {
			if warning := s.shapeWarning(c); warning != "" {
				found.warn(c, "%s", warning)
			}
			if s.wrongAtBoundary(c) {
				found.warn(c, `\b in the score's pattern goes wrong for it. It finds 7 in -7 and 7.5, and never $40 `+
					"or София; use {kind: contains, whole: true}, or {kind: number, extract: last_number}")
			}
		}
	}
}

func (c condition) checkFields(from input.Case) error {
	used, inText := c.fields(from), c.textFields(from)
	if err := requireFields(from, c.attach, "the key attach of condition "+c.name); err != nil {
		return err
	}
	if c.attach != nil && !anyFilled(from, used) {
		return fmt.Errorf("it has no file in %s, so condition %s asks nothing about it; give one, or remove the case",
			c.attach[0], c.name)
	}
	for _, m := range c.messages {
		fields := m.fields(from)
		if err := cmp.Or(requireFields(from, fields, m.title), m.checkLists(from)); err != nil {
			return err
		}
		asksNothing := len(fields) > 0 && !anyFilled(from, used)
		if asksNothing || m.role != "system" && m.blankFor(from) {
			return fmt.Errorf("it leaves {{%s}} empty, so %s asks nothing about it; fill it in, or remove the case",
				fields[0], m.title)
		}
		if len(inText) > 0 {
			continue
		}
		for _, after := range strings.Split(m.text, "{")[1:] {
			name, _, _ := strings.Cut(after, "}")
			if _, has := from.Field(name); has {
				return fmt.Errorf("it never reaches the model, because %s has the wrong braces; write {{%s}}",
					m.title, input.FieldName(name))
			}
		}
	}
	return nil
}

func (c condition) warnOfFields(from input.Case, found *findings) {
	for _, m := range c.messages {
		if m.role == roleChat {
			continue
		}
		for _, field := range m.fields(from) {
			if value := valueOf(from, field); input.IsList(value) && input.IsMessages(value) {
				found.warn(from, "{{%s}} holds chat messages, which a template sends as one text; "+
					"to send them as a chat, write messages: %[1]s", field)
			}
			if slices.Contains(from.Unindented, field) {
				found.warn(from, "the first line of {{%s}} loses its indentation; to keep it, set keep_space: true",
					field)
			}
		}
		if m.isJSON && !jsontext.Value(m.render(from)).IsValid() {
			found.warn(from, "%s is JSON, and this case's text breaks it; to escape a field, write {{json name}}",
				m.title)
		}
	}
}

// checkSomeAnswerFits refuses a score that would misread every case's expected answer, and so fail every reply. A
// design of the first edition only gets the warning, since it may have been frozen so.
func (p *planner) checkSomeAnswerFits(cases iter.Seq[input.Case], found *findings) {
	if !p.defaults.RefusesGuesses {
		return
	}
	misreading := slices.DeleteFunc(slices.Clone(p.scorers), func(s scorer) bool { return s.Strict })
	var last input.Case
	for last = range cases {
		misreading = slices.DeleteFunc(misreading, func(s scorer) bool { return s.shapeWarning(last) == "" })
		if len(misreading) == 0 {
			return
		}
	}
	for _, s := range misreading {
		found.fail(last, "as in every case, %s. If a reply must spell it so, add strict: true", s.shapeWarning(last))
	}
}

// shapeWarning is for an expected answer that is a list or an object, and would be compared as one text.
func (s scorer) shapeWarning(c input.Case) string {
	if s.traits.Source != score.FromText || s.isChecks() || !s.readsExpected(c) {
		return ""
	}
	expected := valueOf(c, s.answerField)
	comparesJSON := s.Kind == evidence.ScoreExact && s.Extract.Kind == evidence.ExtractJSON
	isTuple := s.Kind == evidence.ScoreAnswer && tuple.MatchString(expected)
	listIsTheAnswer := comparesJSON || s.comparesItems() || isTuple
	switch {
	case s.Field != "" && strings.HasPrefix(expected, "{") && jsontext.Value(expected).IsValid():
		return "its expected answer is a JSON object, and " + string(s.Kind) + " compares one value; " +
			"name that value, as in expected: " + s.answerField + "." + s.Field
	case !input.IsList(expected) || listIsTheAnswer:
		return ""
	case !s.takesList():
		return "its expected answer is a list, which " + string(s.Kind) + " takes as one text; " +
			"to accept any entry, add any: true, or use the kind one_of"
	case s.jsonListsOnly && isPythonList(expected):
		return "its expected answer is a list but not JSON, so one_of takes it as one text; " +
			"to read it as Python prints lists, add any: true to the score"
	}
	return ""
}

var (
	startsWithASCIIWord = regexp.MustCompile(`^\w`)
	endsWithASCIIWord   = regexp.MustCompile(`\w$`)
	// tuple is an interval, a vector or several choices, which answer reads as one.
	tuple   = regexp.MustCompile(`^\[(?:[-\d., ]+|(?:["'][A-Z]["'],? ?)+)\]$`)
	numeral = regexp.MustCompile(`^[\d.,]+$`)
)

// wrongAtBoundary finds a value beside \b, which knows only ASCII words, and no signs or decimals.
func (s scorer) wrongAtBoundary(c input.Case) bool {
	for i, field := range s.pattern.fields(c) {
		value := s.patternValue(c, field)
		badStart := numeral.MatchString(value) || !startsWithASCIIWord.MatchString(value)
		badEnd := numeral.MatchString(value) || !endsWithASCIIWord.MatchString(value)
		before, after := s.pattern.literals[i], s.pattern.literals[i+1]
		if badStart && strings.HasSuffix(before, `\b`) || badEnd && strings.HasPrefix(after, `\b`) {
			return true
		}
	}
	return false
}
