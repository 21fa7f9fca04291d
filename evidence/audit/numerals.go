package audit

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var asciiForms = func() map[rune]rune {
	forms := map[rune]rune{0x2212: '-', 0x2013: '-', 0x066B: '.', 0x066C: ','}
	for r := '!'; r <= '~'; r++ {
		forms[r+0xFEE0] = r
	}
	digits := slices.Clone(unicode.Nd.R32)
	for _, span := range unicode.Nd.R16 {
		digits = append(digits, unicode.Range32{Lo: uint32(span.Lo), Hi: uint32(span.Hi)})
	}
	for _, span := range digits {
		for r := span.Lo; r <= span.Hi; r++ {
			forms[rune(r)] = '0' + rune(r-span.Lo)%10
		}
	}
	return forms
}()

func narrowed(text string) string {
	return strings.Map(func(r rune) rune {
		if form, has := asciiForms[r]; has {
			return form
		}
		return r
	}, text)
}

func isWordChar(r rune) bool {
	return r != 0x30FC && unicode.In(r, unicode.L, unicode.N) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

func startsWithWordChar(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isWordChar(r)
}

// endsInWordOr reports whether text ends in a word character or one of others.
func endsInWordOr(text, others string) bool {
	r, _ := utf8.DecodeLastRuneInString(text)
	return isWordChar(r) || strings.ContainsRune(others, r)
}

var (
	// numeralShape has groups for a sign with its currency, a point and the digits. Whether the first two
	// belong to the numeral depends on what is before them.
	numeralShape = regexp.MustCompile(`(-(?:\\?\p{Sc})?)?(\.)?([0-9]+(?:(?:[.,/:\x{A0}\x{2009}\x{202F}]|\{,\}|,\\!|\\,|\}\{|\^\{?-?|[eE][+-]?)[0-9]+)*)`)
	plainJoiners = strings.NewReplacer("{,}", ",", `,\!`, ",", `\,`, ",", "\u00a0", ",", "\u2009", ",", "\u202f", ",", "}{", "/", "{", "", "E", "e", "+", "")
	thousands    = regexp.MustCompile(`\A[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?\z`)
)

// nextNumeral finds the first numeral at or after an offset of a narrowed text. spelled is empty if
// there is none.
func nextNumeral(text string, from int) (spelled string, start, end int) {
	match := numeralShape.FindStringSubmatchIndex(text[from:])
	if match == nil {
		return "", len(text), len(text)
	}
	start, end = from+match[6], from+match[7]
	spelled = plainJoiners.Replace(text[start:end])
	if match[4] >= 0 && !endsInWordOr(text[:start-1], ".") {
		spelled, start = "."+spelled, start-1
	}
	if thousands.MatchString(spelled) {
		spelled = strings.ReplaceAll(spelled, ",", "")
	}
	if match[2] >= 0 && !endsInWordOr(text[:from+match[2]], ")]%") {
		spelled, start = "-"+spelled, from+match[2]
	}
	return spelled, start, end
}

// quantities lists the numerals that are no exponents.
func quantities(text string) (all []string) {
	text = narrowed(text)
	for spelled, start, end := nextNumeral(text, 0); spelled != ""; spelled, start, end = nextNumeral(text, end) {
		if !strings.HasSuffix(text[:start], "^") && !strings.HasSuffix(text[:start], "^{") {
			all = append(all, spelled)
		}
	}
	return all
}

func shortestForm(spelled string) string {
	digits, negative := strings.CutPrefix(spelled, "-")
	if strings.ContainsAny(digits, ",/:^e") || strings.Count(digits, ".") > 1 {
		return spelled
	}
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if digits = strings.TrimLeft(digits, "0"); digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	if negative && digits != "0" {
		return "-" + digits
	}
	return digits
}

func finalNumber(text string) string {
	if all := quantities(text); len(all) > 0 {
		return shortestForm(all[len(all)-1])
	}
	return ""
}

// asciiWord takes in an apostrophe before it, so that the t of "isn't" is not alone.
var asciiWord = regexp.MustCompile(`['’]?[A-Za-z]+`)

func onlyNumber(answer string) string {
	sides := strings.Split(answer, "=")
	for _, word := range asciiWord.FindAllString(sides[len(sides)-1], -1) {
		if len(word) == 1 && strings.Contains("bijknrtxyz", word) {
			return ""
		}
	}
	for _, command := range latexCommand.FindAllString(answer, -1) {
		begins := func(name string) bool { return strings.HasPrefix(command[1:], name) }
		if command != `\` && !slices.ContainsFunc([]string{"text", "math", "mbox", "boxed", "fbox", "circ", "approx"}, begins) {
			return ""
		}
	}
	if all := quantities(answer); len(all) == 1 && !strings.ContainsAny(answer, "√π") {
		return shortestForm(all[0])
	}
	return ""
}

// wordLines puts each word of a text on a line of its own, after an empty one.
func wordLines(text string) string {
	text = narrowed(text)
	var lines []byte
	// open says that a word ends here, and growing that it is one of word characters.
	var open, growing bool
	spelled, start, end := nextNumeral(text, 0)
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		piece, wordy := text[at:at+size], isWordChar(r)
		if at == start {
			piece, wordy, size = spelled, true, end-start
			spelled, start, end = nextNumeral(text, end)
		}
		switch at += size; {
		case unicode.IsSpace(r):
			open, growing = false, false
		case growing && wordy, open && unicode.Is(unicode.M, r):
			lines = append(lines, piece...)
		default:
			lines = append(append(lines, '\n'), piece...)
			open, growing = true, wordy
		}
	}
	return string(lines) + "\n"
}
