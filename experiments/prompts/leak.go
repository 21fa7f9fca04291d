package prompts

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/labspec/labspec/harness/input"
)

// A leakFinder looks for expected answers in the templates' own words. The fields of a case are
// not searched: a passage may hold the answer to its question.
type leakFinder struct {
	*study
	wordings []*wording
	// seen counts the cases with an answer to give away.
	seen int
}

// A wording is what a condition says to every case, and what has been found in it.
type wording struct {
	condition
	// instructions is text without the earlier turns.
	text, instructions string
	// named holds the answers that the text names, so it is no larger than the text.
	named map[string]bool
	// omits is set by an answer that it does not name, and unlisted by one that is in no list.
	omits, unlisted bool
	// hints are leaks unless the text names all the labels; copies are leaks in any event.
	hints, copies findings
}

// fieldMark stands where a field would be, so that no match spans one.
const fieldMark = "\x00"

func newLeakFinder(s *study) *leakFinder {
	finder := &leakFinder{study: s}
	for _, c := range s.conditions {
		var all, instructions []string
		for i, m := range c.messages {
			text := plain(strings.Join(m.literals, fieldMark))
			if all = append(all, text); m.role == "system" || i == len(c.messages)-1 {
				instructions = append(instructions, text)
			}
		}
		finder.wordings = append(finder.wordings, &wording{
			condition: c, text: strings.Join(all, "\n"), instructions: strings.Join(instructions, "\n"), named: map[string]bool{},
		})
	}
	return finder
}

// plain sets case and spacing aside, line by line.
func plain(text string) string {
	lines := strings.Split(norm.NFC.String(strings.ToLower(strings.TrimSpace(text))), "\n")
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	return strings.Join(lines, "\n")
}

func (f *leakFinder) see(c input.Case) {
	var answers []string
	for _, answer := range f.score.answers(c) {
		// Punctuation alone cannot be told from a template's own.
		if answer = plain(answer); strings.ContainsFunc(answer, isWordRune) {
			answers = append(answers, answer)
		}
	}
	if len(answers) == 0 {
		return
	}
	f.seen++
	for _, w := range f.wordings {
		found := w.find(answers)
		declared := slices.ContainsFunc(answers, func(answer string) bool { return slices.Contains(f.labels, answer) })
		if found.answer == "" {
			w.omits = true
			continue
		}
		w.named[found.answer], w.unlisted = true, w.unlisted || !found.listed
		if w.copiesCase(c) {
			w.copies.add("%s: condition %s has this case and its expected answer %q in a template, which leaks it; take worked examples from outside the cases", f.cases.title(c), w.name, c.Expected)
		} else if found.telling && !declared {
			w.hints.add("%s: its expected answer %q leaks into a template of condition %s; reword the template, or list the answer under labels if naming it gives nothing away", f.cases.title(c), c.Expected, w.name)
		}
	}
}

// fewLabels is how many answers, each of one case only, still pass for a classifier's labels.
const fewLabels = 3

func (f *leakFinder) findings() findings {
	var all findings
	for _, w := range f.wordings {
		if slices.Contains(w.fields, "expected") {
			all.add("%s uses {{expected}}, which leaks every answer; remove it", w.using("expected"))
		}
		all.merge(w.copies)
		// Naming every answer tells no case from another, unless it is a key with one for each.
		labels := len(w.named) > 1 && (len(w.named) < f.seen || (len(w.named) <= fewLabels && !keyWords.MatchString(w.text)))
		if w.omits || (w.unlisted && !labels) {
			all.merge(w.hints)
		}
	}
	return all
}

// shortestCopy keeps a word or a short phrase from counting as a copy of a case.
const shortestCopy = 12

// copiesCase says that the templates hold the longest field that they take from the case.
func (w *wording) copiesCase(c input.Case) bool {
	longest := ""
	for _, field := range w.fields {
		if field != "expected" && len(c.Fields[field]) > len(longest) {
			longest = c.Fields[field]
		}
	}
	return len(longest) >= shortestCopy && len(longest) <= len(w.text) && plain(longest) != plain(c.Expected) && strings.Contains(w.text, plain(longest))
}

// A mention is an answer that the text has as a whole word.
type mention struct {
	answer string
	// telling is false if the word only serves the sentence, as 3 does in "at most 3 words".
	telling bool
	// listed says that it is offered as one choice among others.
	listed bool
}

var (
	choices  = regexp.MustCompile(`\bor\b|\bone of\b|\b(label|categor|class|option|choose|choice|possible|valid|allowed)|[/|、或]|还是|^[-*•] `)
	keyWords = regexp.MustCompile(`\b(hints?|answers|answer key|solutions?)\b`)
	cue      = regexp.MustCompile(`(\b(is|be|say|answer|reply|output|write|always|it's|with)|[:=]) ?$`)
	nextWord = regexp.MustCompile(`^( \(\pL[^()]*\))? (\pL{2,}|to \d)`)
	rangeEnd = regexp.MustCompile(`\d( \([^()]*\))? (to|and) $`)
	itemMark = regexp.MustCompile(`^[.)] `)
	heading  = regexp.MustCompile(`\b(step|rule|part|example|question|task|prompt|template|variant|version|condition) #?$`)
	count    = regexp.MustCompile(`^(\d+|one|two|three|four|five|six|seven|eight|nine|ten)$`)
	unit     = regexp.MustCompile(`^ (\pL+ )?(word|sentence|line|paragraph|letter|character|token|digit|number|decimal|step|bullet|item)s?\b`)
	fallback = regexp.MustCompile(`^(unknown|unsure|unclear|unanswerable|none|null|n/a|other|no answer|not (found|sure|stated|known)|i (do not|don['’]t) know)\.?$`)
	told     = regexp.MustCompile(`\b(answer is|hint:?) $`)
	proviso  = regexp.MustCompile(`\b(if|when|unless|otherwise|else|or)\b`)

	opposites = map[string]string{"yes": "no", "no": "yes", "true": "false", "false": "true"}
)

func (w *wording) find(answers []string) (found mention) {
	for _, answer := range answers {
		for before, after := range wholeWords(w.text, answer) {
			found.answer = answer
			found.telling = found.telling || (!incidental(before, answer, after) && !w.commonplace(before, answer, after))
			found.listed = found.listed || (before == "" && strings.HasPrefix(after, ":")) || choices.MatchString(sentenceAround(before, after))
			if found.telling && found.listed {
				return found
			}
		}
	}
	return found
}

// commonplace recognizes what a template would say whatever the cases were: both sides of a yes or
// a no, the reply to fall back on, or a digit or a letter in a worked example.
func (w *wording) commonplace(before, answer, after string) bool {
	if opposite, polar := opposites[answer]; polar && hasWord(w.text, opposite) && !told.MatchString(before) {
		return true
	}
	if fallback.MatchString(answer) && proviso.MatchString(sentenceAround(before, after)) {
		return true
	}
	return len(answer) <= shortAnswer && !hasWord(w.instructions, answer)
}

func hasWord(text, word string) bool {
	for range wholeWords(text, word) {
		return true
	}
	return false
}

func sentenceAround(before, after string) string {
	after, _, _ = strings.Cut(after, ". ")
	if end := max(strings.LastIndex(before, ". "), strings.LastIndex(before, "? ")); end >= 0 {
		before = before[end+2:]
	}
	return before + fieldMark + after
}

// shortAnswer is the length up to which an answer turns up in a template by chance.
const shortAnswer = 2

// incidental recognizes a number or a very short answer as a count, a heading or the end of a range.
func incidental(before, answer, after string) bool {
	switch {
	case told.MatchString(before) && answer != "a" && !strings.HasPrefix(after, " of "):
		return false
	case count.MatchString(answer) && (unit.MatchString(after) || rangeEnd.MatchString(before)):
		return true
	case answer == "one": // a pronoun too
		return !cue.MatchString(before) || strings.HasPrefix(after, " of ")
	case len(answer) > shortAnswer:
		return false
	case heading.MatchString(before), strings.HasPrefix(after, ":"), before == "" && itemMark.MatchString(after):
		return true
	}
	return nextWord.MatchString(after) && !strings.HasPrefix(after, " is ") && (answer == "a" || !cue.MatchString(before))
}

// wholeWords yields the rest of the line on each side of every place where text has word.
func wholeWords(text, word string) iter.Seq2[string, string] {
	first, size := utf8.DecodeRuneInString(word)
	last, _ := utf8.DecodeLastRuneInString(word)
	return func(yield func(before, after string) bool) {
		for at := 0; ; at += size {
			next := strings.Index(text[at:], word)
			if next < 0 {
				return
			}
			at += next
			before, after := text[:at], text[at+len(word):]
			left, n := utf8.DecodeLastRuneInString(before)
			farLeft, _ := utf8.DecodeLastRuneInString(before[:at-n])
			right, n := utf8.DecodeRuneInString(after)
			farRight, _ := utf8.DecodeRuneInString(after[n:])
			// One ideograph among others is part of a word, unless it follows "is".
			inWord := size == len(word) && unspaced(first) && (unspaced(right) || (unspaced(left) && !strings.ContainsRune("是为", left)))
			if inWord || joins(first, left, farLeft) || joins(last, right, farRight) {
				continue
			}
			after, _, _ = strings.Cut(after, "\n")
			if !yield(before[strings.LastIndexByte(before, '\n')+1:], after) {
				return
			}
		}
	}
}

// joins says that a word goes on past its edge, into next and then beyond.
func joins(edge, next, beyond rune) bool {
	spaced := func(r rune) bool { return isWordRune(r) && !unspaced(r) }
	switch {
	case !spaced(edge):
		return false
	case strings.ContainsRune("-_'’", next):
		return spaced(beyond)
	case strings.ContainsRune(".,:/", next):
		return unicode.IsDigit(edge) && unicode.IsDigit(beyond)
	}
	return spaced(next)
}

func isWordRune(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// unspaced is true of scripts that put no spaces between words.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
