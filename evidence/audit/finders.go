package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// A finder is a rule of extraction. It returns "" where it finds nothing.
type finder func(text string) string

func finderOf(e evidence.Extraction) (finder, error) {
	var find finder
	switch e.Kind {
	case evidence.ExtractLastNumber:
		find = finalNumber
	case evidence.ExtractBoxed:
		find = boxContent
	case evidence.ExtractChoice:
		find = func(text string) string { return cmp.Or(chosenLetter(boxContent(text)), chosenLetter(text)) }
	case evidence.ExtractJSON:
		find = jsonInProse
	case evidence.ExtractLastLine:
		find = func(text string) (last string) {
			for line := range strings.Lines(text) {
				last = line
			}
			return last
		}
	case evidence.ExtractPattern:
		pattern, err := compiledPattern(e.Pattern, false)
		if err != nil {
			return nil, err
		}
		find = func(text string) (last string) {
			for _, groups := range pattern.FindAllStringSubmatch(text, -1) {
				if last = groups[0]; len(groups) > 1 {
					last = groups[1]
				}
			}
			return last
		}
	default:
		return nil, fmt.Errorf("there is no extraction %q", e.Kind)
	}
	return func(text string) string { return strings.TrimSpace(find(strings.TrimSpace(text))) }, nil
}

var (
	finalBox  = regexp.MustCompile(`(?s)\A.*\\(?:boxed|fbox)`)
	fontGroup = regexp.MustCompile(`\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox)\{([^{}]*)\}`)
)

func dropFonts(text string) string { return fontGroup.ReplaceAllString(text, "${1}") }

func boxContent(text string) string {
	upToBox := finalBox.FindString(text)
	content, opens := strings.CutPrefix(strings.TrimLeft(text[len(upToBox):], " "), "{")
	if upToBox == "" || !opens {
		return ""
	}
	inner, hidden := 0, false
	for at, r := range content {
		switch {
		case hidden:
		case r == '}' && inner == 0:
			return dropFonts(content[:at])
		case r == '}':
			inner--
		case r == '{':
			inner++
		}
		hidden = !hidden && r == '\\'
	}
	return ""
}

// jsonPiece matches a bracket, a string as far as it goes, or a run of what else JSON may have.
var jsonPiece = regexp.MustCompile(`\A(?:[\[\]{}]|"(?:[^"\\\n]|\\.)*(?:(")|\\?)|[ \t\r\n:,0-9+.Eaeflnrstu-]+)`)

func jsonInProse(text string) string {
	if value := jsonOfReply(text); value != nil {
		return string(value)
	}
	var lastQuoted, last string
	for at := 0; at < len(text); {
		if text[at] != '{' && text[at] != '[' {
			at++
			continue
		}
		start, open := at, 1
		for at++; open > 0; {
			piece := jsonPiece.FindStringSubmatch(text[at:])
			if piece == nil {
				break
			}
			if at += len(piece[0]); piece[0][0] == '"' && piece[1] == "" {
				break
			}
			switch piece[0] {
			case "{", "[":
				open++
			case "}", "]":
				open--
			}
		}
		if stretch := text[start:at]; open == 0 && jsontext.Value(stretch).IsValid() {
			if last = stretch; strings.Contains(stretch, `"`) {
				lastQuoted = stretch
			}
		}
	}
	return cmp.Or(lastQuoted, last)
}
