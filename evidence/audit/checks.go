package audit

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
)

// firstFinding runs the output checks of docs/scoring.md in order. checks may be nil.
func firstFinding(reply evidence.Reply, checks *evidence.OutputChecks) *evidence.Finding {
	text := reply.Text
	found := func(check string, offset int) *evidence.Finding {
		before := text[:offset]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		return &evidence.Finding{Check: check, Line: 1 + strings.Count(before, "\n"), Column: 1 + column}
	}
	if !strings.ContainsFunc(text, isVisible) {
		return found("empty", 0)
	}
	if reply.Finish == evidence.FinishLength || reply.Finish == evidence.FinishFiltered || reply.Finish == evidence.FinishToolCall {
		return found("cut_off", len(text))
	}
	if at := strings.IndexRune(text, utf8.RuneError); at >= 0 {
		return found("invalid_text", at)
	}
	if at := strings.IndexAny(text, "\x1b\u009b\u009d"); at >= 0 {
		return found("escape_sequence", at)
	}
	if at := indexRemains(text); at >= 0 {
		return found("escape_sequence", at)
	}
	if at := indexControl(text); at >= 0 {
		return found("control_character", at)
	}
	if checks != nil {
		if at := indexNames(text, checks.Names); at >= 0 {
			return found("names_variant", at)
		}
	}
	return nil
}

func isVisible(r rune) bool {
	return !unicode.IsSpace(r) && !strings.ContainsRune("\u200b\u200c\u200d\u2060\ufeff", r)
}

var (
	remainShapes = regexp.MustCompile(
		`(?:\\(?:x1[bB]|0?33|u001[bB]|u\{1[bB]\}|[eE])|\^\[|␛|<ESC>|ESC)(?:\[(?:\??[0-9]+(?:[;:][0-9]*)*[A-Za-z]|[mHJK])|\][0-9]+;|\(B)|\\(?:x|u00)9[bB][0-9;?]+[A-Za-z]` +
			`|(\[[0-9]{1,3}(?:[;:][0-9]{0,3})*[A-HJKm])` +
			`|\[\?[0-9]{1,4}[hl]|\[m\[K|(?m:\[[mK]\r?$)|\][028];`)
	closedBracket = regexp.MustCompile(`\A(?:[^\[\]\n]*\]|[a-z]*, ?[0-9.]+ ?[a-z]*\))`)
)

// indexRemains returns -1 unless the text has too many remains of escape sequences.
func indexRemains(text string) int {
	if !strings.ContainsAny(text, `[]\(`) {
		return -1 // every shape has one of these
	}
	var all, unquoted []int
	backticks, counted := 0, 0
	for _, match := range remainShapes.FindAllStringSubmatchIndex(text, -1) {
		start, end, lostEscape := match[0], match[1], match[2] >= 0
		if lostEscape && closedBracket.MatchString(text[end:]) {
			continue
		}
		backticks, counted = backticks+strings.Count(text[counted:start], "`"), start
		if all = append(all, start); backticks%2 == 0 {
			unquoted = append(unquoted, start)
		}
	}
	switch {
	case len(unquoted) >= 2:
		return unquoted[0]
	case len(all) >= 5:
		return all[0]
	}
	return -1
}

func indexControl(text string) int {
	for at, r := range text {
		if unicode.IsControl(r) && r != '\t' && r != '\n' && !strings.HasPrefix(text[at:], "\r\n") {
			return at
		}
	}
	return -1
}

// indexNames returns the offset of the earliest name that stands as a whole word, or -1.
func indexNames(text string, names []string) int {
	if len(names) == 0 {
		return -1
	}
	plain, offsets := squeeze(text)
	earliest := len(plain)
	for _, name := range names {
		name, _ = squeeze(strings.TrimSpace(name))
		for at := 0; name != "" && at < earliest; at++ {
			next := strings.Index(plain[at:], name)
			if next < 0 {
				break
			}
			if at += next; !joinsWord(plain, at) && !joinsWord(plain, at+len(name)) {
				earliest = min(earliest, at)
			}
		}
	}
	if earliest == len(plain) {
		return -1
	}
	return offsets[earliest]
}

// squeeze folds text and makes each run of white space one space. offsets maps each byte of the
// result back to the text.
func squeeze(text string) (plain string, offsets []int) {
	out := make([]byte, 0, len(text))
	for at, r := range text {
		if unicode.IsSpace(r) {
			if r = ' '; len(out) > 0 && out[len(out)-1] == ' ' {
				continue
			}
		}
		for out = utf8.AppendRune(out, unicode.ToLower(unicode.ToUpper(r))); len(offsets) < len(out); {
			offsets = append(offsets, at)
		}
	}
	return string(out), offsets
}

// joinsWord says that the bytes on both sides of a cut belong to one word.
func joinsWord(text string, cut int) bool {
	return 0 < cut && cut < len(text) && isWordRune(rune(text[cut-1])) && isWordRune(rune(text[cut]))
}

func isWordRune(r rune) bool { return ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') }
