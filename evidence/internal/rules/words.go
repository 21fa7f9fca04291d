package rules

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// unspaced holds the scripts in which no space marks the end of a word. Korean has spaces, but joins
// its particles to the word before them.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
	{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}}}, // Both kana use it, so it has no script.
}

// inWord reports whether r makes one word with its like.
func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsNumber(r)) && (r < utf8.RuneSelf || !unicode.In(r, unspaced...))
}

// spaced returns the words of a text with one space before, between and after them, so that one such
// text contains another only as whole words.
func spaced(text string) string {
	text = narrow(text)
	var out strings.Builder
	const (
		gap = iota
		word
		symbol
	)
	previous := gap
	begin := func(kind int) {
		if kind != word || previous != word {
			out.WriteByte(' ')
		}
		previous = kind
	}
	writeProse := func(prose string) {
		for _, r := range prose {
			switch {
			case unicode.IsSpace(r):
				previous = gap
				continue
			case inWord(r):
				begin(word)
			case !unicode.IsMark(r) || previous == gap:
				begin(symbol)
			}
			out.WriteRune(r)
		}
	}
	done := 0
	for n := range numerals(text) {
		writeProse(text[done:n.start])
		begin(word)
		out.WriteString(n.spelling())
		done = n.end
	}
	writeProse(text[done:])
	out.WriteByte(' ')
	return out.String()
}
