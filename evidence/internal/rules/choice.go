package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// choiceRules are tried in order, from the surest way to give a letter to the least sure. Where a
// reply may revise itself the last letter wins; elsewhere two different letters are no answer.
var choiceRules = []struct {
	pattern  *regexp.Regexp
	lastWins bool
}{
	{regexp.MustCompile(`(?i:\banswers?(?: [a-z]+){0,5}? (?:is|are|be)\b|\b(?:option|choice)s? (?:is|are)\b|` +
		`\banswers? ?[:=>\n]|\bI(?:'d| would|'ll| will)? (?:choose|pick|select|say|go with)\b|` +
		`\bactually,? it(?: is|'s)|答案[是为:])[:\s]*(?i:options? |choices? )?[(\[']?([A-Za-z])`), true},
	{regexp.MustCompile(`(?i:\b(?:so|thus|hence|therefore),? )[(\[]?([A-Z])[)\]]?\.?\z`), true},
	{regexp.MustCompile(`(?m)^[ #]*(?i:(?:(?:final|correct) )?answer (?:[-—] )?)?` +
		`[(\[]?([A-Za-z])(?:[)\]]?(?:,? and |,? or |[,;&/、 ]*)[(\[]?[A-Z])*[)\]]?[.。]? *$`), true},
	{regexp.MustCompile(`(?m)(?:^|[.,:;] |(?i:\b(?:so|thus|hence|therefore|think|believe|options?|choices?) ))` +
		`[(\[]?([A-Z])(?:[)\]]?(?:,? and |, )[(\[]?[A-Z])*[)\]]? (?:is|are) (?:the |my )?` +
		`(?:answer|correct|right(?: answer|[.,]|$)|(?:best|final) (?:answer|choice|option))`), false},
	{regexp.MustCompile(`(?m)^ *[(\[]?([A-Z])[)\].:] +[^a-z ]`), false},
	{regexp.MustCompile(`(?m)(?:^|\B[(\[]|: ?|[是选]|(?i:\b(?:is|be|it's|option|choice|answer|but|so|either),? ))` +
		`([A-Z])(?:[)\].,:。]|$| (?:is|because|or|-) )`), false},
}

var (
	decoration   = regexp.MustCompile("\\\\[A-Za-z]+|[\\\\*_`$\"“”{}\r]")
	capitals     = regexp.MustCompile(`\A[A-J]{2,}\b`)
	joinedOn     = regexp.MustCompile(`\A(?:['-][A-Za-z]|\.[A-Za-z]\.| ?[=+^])`)
	closesLetter = regexp.MustCompile(`\A(?:[)\]]|\.?(?:\n|\z))`)
	nextWord     = regexp.MustCompile(`\A [A-Za-z]`)
	afterLetter  = regexp.MustCompile(`\A (?:because|since|is|or|and|[A-Z])\b`)
	nextLetter   = regexp.MustCompile(`\A[)\]]?(?:,? \(?(or)(?: maybe| perhaps| possibly)? | ?([/或]) ?|` +
		`,? and | ?[,;&+、和] ?| )(?i:option )?[(\[]?([A-Z])`)
	finalLetter = regexp.MustCompile(` [A-Z]\.?\z`)
	ownClause   = regexp.MustCompile(`\A[)\]]? (?:is|was|would|does|has)\b`)
	// optionText finds the letter that follows an option's own words, as in "E. coli (B)".
	optionText = regexp.MustCompile(`\A(?:\. [a-z]| \w)[\w ]{0,30}\((?i:option )?([A-Z])\)\.?(?:\n|\z)`)
)

// A pick is the letters that a reply gives, in alphabetical order.
type pick struct {
	letters string
	// unsure says that it gives them as alternatives or as a guess, or in several places that differ.
	unsure bool
}

// String is empty unless the reply is sure.
func (p pick) String() string {
	if p.unsure {
		return ""
	}
	return strings.Join(strings.Split(p.letters, ""), ", ")
}

// choice returns the options that a reply picks.
func choice(text string) pick {
	box, _ := lastBoxes(text)
	return cmp.Or(boxedChoice(box), pickedLetters(text))
}

func boxedChoice(box string) pick {
	box = strings.ReplaceAll(withoutFonts(box), `\ `, " ")
	if latexCommand.MatchString(box) && !strings.HasPrefix(box, "(") {
		return pick{}
	}
	return pickedLetters(box)
}

func pickedLetters(text string) pick {
	text = strings.TrimSpace(decoration.ReplaceAllString(narrow(text), ""))
	var several pick
	for i, rule := range choiceRules {
		if i == len(choiceRules)-1 && several.unsure {
			text = choiceRules[i-1].pattern.ReplaceAllString(text, "") // a list of the options mentions none
		}
		var last pick
		differ, all := false, ""
		for _, match := range rule.pattern.FindAllStringSubmatchIndex(text, -1) {
			if got := lettersAt(text, match[2]); got.letters != "" {
				differ = differ || last.letters != "" && got != last
				last, all = got, sortedLetters(all+got.letters)
			}
		}
		switch {
		case last.letters != "" && (rule.lastWins || !differ):
			return last
		case differ:
			several = pick{letters: all, unsure: true}
		}
	}
	// A letter that only ends the reply may be an answer in another language, or the C of vitamin C.
	if at := finalLetter.FindStringIndex(tail(text)); at != nil {
		letter := len(text) - len(tail(text)) + at[0] + 1
		several = cmp.Or(several, pick{letters: lettersAt(text, letter).letters, unsure: true})
	}
	if several.letters == "" {
		return pick{}
	}
	return several
}

func sortedLetters(letters string) string {
	return string(slices.Compact(slices.Sorted(slices.Values([]byte(letters)))))
}

// lettersAt reads the letter at an offset, and those that are listed with it.
func lettersAt(text string, at int) pick {
	if run := capitals.FindString(head(text[at:])); run != "" && run == sortedLetters(run) {
		if closesLetter.MatchString(head(text[at+len(run):])) {
			return pick{letters: run}
		}
	}
	after := head(text[at+1:])
	if match := optionText.FindStringSubmatchIndex(after); match != nil && !reason.MatchString(after[:match[1]]) {
		at += 1 + match[2]
	}
	if !namesOption(text, at) {
		return pick{}
	}
	got := pick{letters: strings.ToUpper(text[at : at+1])}
	got.unsure = orBefore.MatchString(tail(text[:at])) || onlyPossible(text[:at], text[at+1:])
	for range 'Z' - 'A' {
		match := nextLetter.FindStringSubmatchIndex(head(text[at+1:]))
		if match == nil {
			break
		}
		at += 1 + match[6]
		isAlternative := match[2] >= 0 || match[4] >= 0
		if !namesOption(text, at) || !isAlternative && ownClause.MatchString(head(text[at+1:])) {
			break
		}
		got.letters += text[at : at+1]
		got.unsure = got.unsure || isAlternative
	}
	got.letters = sortedLetters(got.letters)
	return got
}

// namesOption tells the letter of an option from a word of one letter, or the start of a longer one.
func namesOption(text string, at int) bool {
	letter, after := rune(text[at]), head(text[at+1:])
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case inWord(next), inWord(lastRune(text[:at])), joinedOn.MatchString(after), ruledOut(text[:at], after):
		return false
	case unicode.IsLower(letter):
		return closesLetter.MatchString(after)
	case letter == 'A', letter == 'I':
		return !nextWord.MatchString(after) || afterLetter.MatchString(after)
	}
	return true
}

// A choiceForm is the expected letters, in alphabetical order.
type choiceForm string

var onlyLetters = regexp.MustCompile(`\A[(\["' ]*(?:[A-Z](?:(?:[,;&、"'() ]|and)+[A-Z])*|[a-h]|[A-F]{2,})[)\]"'. ]*\z`)

// expectedLetters returns "" for an expected answer that is anything but a choice, or several in alphabetical order.
func expectedLetters(expected string) string {
	expected = withoutFonts(expected)
	if !onlyLetters.MatchString(expected) {
		return ""
	}
	runs := strings.FieldsFunc(strings.ReplaceAll(expected, "and", " "), isNoLetter)
	letters := strings.ToUpper(strings.Join(runs, ""))
	if letters != sortedLetters(letters) {
		return ""
	}
	return letters
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

func (f choiceForm) compare(got pick) reading {
	switch {
	case got.letters == "":
		return reading{}
	case got.letters == string(f) && !got.unsure:
		return reading{right, got.String()}
	case got.unsure && strings.Contains(got.letters, string(f)):
		return reading{unclear, ""}
	}
	return reading{wrong, got.String()}
}

func (f choiceForm) marked(p passage) reading {
	if p.boxed {
		return f.compare(boxedChoice(p.text))
	}
	text := strings.TrimLeft(decoration.ReplaceAllString(p.text, ""), " (['")
	if text == "" || isNoLetter(rune(text[0])) || p.opens && !p.unfinished {
		return reading{}
	}
	return f.compare(lettersAt(text, 0))
}

func (f choiceForm) unmarked(reply string) reading {
	got := f.compare(pickedLetters(reply))
	if got.verdict == right || got.verdict == wrong {
		return got
	}
	return readBold(f, reply, got)
}
