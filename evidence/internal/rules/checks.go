package rules

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
)

// checkOutput returns the first output check that fails, or nil.
func checkOutput(text string, finish evidence.Finish, names []string) *evidence.Finding {
	if isEmpty(text) {
		return finding("empty", text, 0)
	}
	switch finish {
	case evidence.FinishLength, evidence.FinishFiltered, evidence.FinishToolCall:
		return finding("cut_off", text, len(text))
	}
	// IndexRune finds bytes that are not UTF-8 as well as U+FFFD itself.
	if at := strings.IndexRune(text, utf8.RuneError); at >= 0 {
		return finding("invalid_text", text, at)
	}
	if at := indexEscape(text); at >= 0 {
		return finding("escape_sequence", text, at)
	}
	if at := indexControl(text); at >= 0 {
		return finding("control_character", text, at)
	}
	if at := indexName(text, names); at >= 0 {
		return finding("names_variant", text, at)
	}
	return nil
}

func finding(check, text string, offset int) *evidence.Finding {
	before := text[:offset]
	return &evidence.Finding{
		Check:  check,
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
	}
}

func invisible(r rune) bool {
	return unicode.IsSpace(r) || ('\u200b' <= r && r <= '\u200d') || r == '\u2060' || r == '\ufeff'
}

const (
	spelledEscape = `(?:\\(?:x1[bB]|0?33|u001[bB]|u\{1[bB]\}|[eE])|\^\[|␛|<ESC>|ESC)` +
		`(?:\[(?:\??[0-9]+(?:[;:][0-9]*)*[A-Za-z]|[mHJK])|\][0-9]+;|\(B)|\\(?:x|u00)9[bB][0-9;?]+[A-Za-z]`
	lostEscape      = `(\[[0-9]{1,3}(?:[;:][0-9]{0,3})*[A-HJKm])`
	otherLostEscape = `\[\?[0-9]{1,4}[hl]|\[m\[K|(?m:\[[mK]\r?$)|\][028];`

	// Colouring takes a code and its reset, so one remain alone is a mention. A review of terminal
	// code may show that pair twice: as found, and as mended.
	maxUnquotedRemains = 1
	maxRemains         = 4
)

var (
	escapeRemains = regexp.MustCompile(spelledEscape + "|" + lostEscape + "|" + otherLostEscape)
	closedBracket = regexp.MustCompile(`\A(?:[^\[\]\n]*\]|[a-z]*, ?[0-9.]+ ?[a-z]*\))`)
)

func indexEscape(text string) int {
	if at := strings.IndexAny(text, "\x1b\u009b\u009d"); at >= 0 {
		return at
	}
	var all, unquoted []int
	backticks, counted := 0, 0
	for _, match := range escapeRemains.FindAllStringSubmatchIndex(text, -1) {
		start, end, lost := match[0], match[1], match[2] >= 0
		if lost && closedBracket.MatchString(text[end:]) {
			continue
		}
		backticks, counted = backticks+strings.Count(text[counted:start], "`"), start
		all = append(all, start)
		if backticks%2 == 0 {
			unquoted = append(unquoted, start)
		}
		if len(unquoted) > maxUnquotedRemains {
			return unquoted[0]
		}
	}
	if len(all) > maxRemains {
		return all[0]
	}
	return -1
}

func indexControl(text string) int {
	for i, r := range text {
		if unicode.IsControl(r) && r != '\t' && r != '\n' && !strings.HasPrefix(text[i:], "\r\n") {
			return i
		}
	}
	return -1
}

// indexName returns the offset in text of the earliest name, or -1.
func indexName(text string, names []string) int {
	flat, origin := flatten(text)
	first := -1
	for _, name := range names {
		name, _ = flatten(strings.TrimSpace(name))
		if at := indexWord(flat, name); at >= 0 && (first < 0 || origin[at] < first) {
			first = origin[at]
		}
	}
	return first
}

// flatten folds text and makes each run of white space one space. origin maps each byte of the
// result to its offset in text.
func flatten(text string) (flat string, origin []int) {
	var out []byte
	for i, r := range text {
		if unicode.IsSpace(r) {
			if len(out) > 0 && out[len(out)-1] == ' ' {
				continue
			}
			r = ' '
		}
		for out = utf8.AppendRune(out, fold(r)); len(origin) < len(out); {
			origin = append(origin, i)
		}
	}
	return string(out), origin
}

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

func indexWord(text, word string) int {
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		if start := from + i; !insideWord(text, start) && !insideWord(text, start+len(word)) {
			return start
		}
		from += i + 1
	}
	return -1
}

// insideWord knows ASCII words only, so that a name is found in scripts that use no spaces.
func insideWord(text string, offset int) bool {
	alphanumeric := func(c byte) bool { return ('a' <= c && c <= 'z') || ('0' <= c && c <= '9') }
	return offset > 0 && offset < len(text) && alphanumeric(text[offset-1]) && alphanumeric(text[offset])
}
