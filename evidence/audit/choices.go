package audit

import (
	"regexp"
	"slices"
	"strings"
)

var (
	statedChoice    = regexp.MustCompile(`(?i:\banswer(?: [a-z]+){0,5}? (?:is|be)\b|\b(?:option|choice) is\b|\banswer ?[:=>\n]|\bI (?:choose|pick|select)\b|\bactually,? it(?: is|'s)|答案[是为:])[:\s]*(?i:option |choice )?[(\[']?([A-Za-z])\b`)
	loneChoice      = regexp.MustCompile(`(?m)^[ #]*(?i:(?:(?:final|correct) )?answer (?:[-—] )?)?[(\[]?([A-Za-z])[)\]]?[.。]? *$`)
	endorsedChoice  = regexp.MustCompile(`(?m)(?:^|[.,:;] |(?i:\b(?:so|thus|hence|therefore|think|believe|option|choice) ))[(\[]?([A-Z])[)\]]? is (?:the |my )?(?:answer|correct|right(?: answer|[.,]|$)|(?:best|final) (?:answer|choice|option))`)
	labelledChoice  = regexp.MustCompile(`(?m)^ *[(\[]?([A-Z])[)\].:] +[^a-z ]`)
	mentionedChoice = regexp.MustCompile(`(?m)(?:^|\B[(\[]|: ?|[是选]|(?i:\b(?:is|be|it's|option|choice|answer) ))([A-Z])(?:[)\].,:。]|$| (?:is|because|-) )`)

	latexCommand = regexp.MustCompile(`\\[A-Za-z]*`)
	ornaments    = strings.NewReplacer("\r", "", "*", "", "_", "", "`", "", "$", "", `"`, "", "“", "", "”", "", "{", "", "}", "", "’", "'")
	// These two are matched from the letter on.
	letterShape  = regexp.MustCompile(`\A(?:[a-z](?:[)\]]|\.?(?m:$))|[AI] (?:because|since|is|or|and)\b)`)
	wordShape    = regexp.MustCompile(`\A(?:[a-z]|[AI] [a-z]|.['-][A-Za-z])`)
	deniedChoice = regexp.MustCompile(`\A[)\]]? is(?: not|n't) the (?:correct |right )?answer`)
	otherChoice  = regexp.MustCompile(`\A[)\]]? ?(?:or|and|[,/]) ?[(\[]?[A-Z]`)
)

// chosenLetter returns "" if the text picks no one option.
func chosenLetter(text string) string {
	text = strings.TrimSpace(ornaments.Replace(latexCommand.ReplaceAllString(narrowed(text), "")))
	isLetter := func(at int) bool {
		denied := strings.HasSuffix(text[:at], "not ") || strings.HasSuffix(text[:at], "not (") || deniedChoice.MatchString(text[at+1:])
		return !denied && !startsWithWordChar(text[at+1:]) && (letterShape.MatchString(text[at:]) || !wordShape.MatchString(text[at:]))
	}
	for i, pattern := range []*regexp.Regexp{statedChoice, loneChoice, endorsedChoice, labelledChoice, mentionedChoice} {
		var letters []byte
		end := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if isLetter(match[2]) {
				letters, end = append(letters, text[match[2]]), match[3]
			}
		}
		if distinct := len(slices.Compact(letters)); distinct == 0 || distinct > 1 && i >= 2 {
			continue
		}
		if hedge := otherChoice.FindString(text[end:]); hedge != "" && isLetter(end+len(hedge)-1) {
			return ""
		}
		return strings.ToUpper(text[end-1 : end])
	}
	return ""
}
