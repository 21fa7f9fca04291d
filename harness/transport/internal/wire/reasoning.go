package wire

import (
	"regexp"
	"strings"
	"unicode"
)

// reasoningTags are how chat templates fence reasoning that a server left in the text.
var reasoningTags = []struct{ open, end string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}

// DropReasoning removes the reasoning that leads a text, and keeps what follows it exactly.
func DropReasoning(text string) (answer string, dropped bool) {
	if !startsWithReasoning(text) {
		text, dropped = dropUnopened(text)
	}
	for {
		inside, end := cutOpener(text)
		if end == "" {
			return text, dropped
		}
		_, text, _ = strings.Cut(inside, end) // nothing is left of a block that never closes
		dropped = true
	}
}

func startsWithReasoning(text string) bool {
	_, end := cutOpener(text)
	return end != ""
}

// cutOpener returns the text after a leading tag, and the tag that ends the block.
func cutOpener(text string) (inside, end string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	for _, tag := range reasoningTags {
		if inside, ok := strings.CutPrefix(text, tag.open); ok {
			return inside, tag.end
		}
	}
	return "", ""
}

// dropUnopened handles templates that end the prompt with <think>, so that the text has only the
// closing tag. An answer that quotes the tag, or shows it in code, is left alone.
func dropUnopened(text string) (string, bool) {
	before, after, found := strings.Cut(text, "</think>")
	if !found || strings.Contains(before, "<think>") {
		return text, false
	}
	quoted := before != "" && after != "" && before[len(before)-1] == after[0] && strings.IndexByte("`\"'", after[0]) >= 0
	line := before[strings.LastIndexByte(before, '\n')+1:]
	restOfLine, _, _ := strings.Cut(after, "\n")
	inSpan := strings.Count(line, "`")%2 == 1 && strings.Count(restOfLine, "`")%2 == 1
	inFence := strings.Count(before, "```")%2 == 1 && strings.Count(after, "```")%2 == 1
	if quoted || inSpan || inFence {
		return text, false
	}
	return after, true
}

// reasoningSign matches a tag, however it is escaped, or the name of a quoted reasoning field.
// Its group is set for a closing tag.
var reasoningSign = regexp.MustCompile(`(?i)(?:<|\\u003c|&lt;|\[|◁)(\\*/)?(?:seed:)?(?:think|thinking|thought)(?:>|\\+u003e|&gt;|\]|▷)` +
	`|<\|channel\|>|\b(?:reasoning(?:_content|_details|_text)?|thinking(?:_blocks)?|thought|failed_generation)(?:\\*["']\s*:|=)`)

// WithoutReasoning cuts reasoning out of an error message, which may quote a completion.
func WithoutReasoning(message string) string {
	signs := reasoningSign.FindAllStringSubmatchIndex(message, -1)
	if signs == nil {
		return message
	}
	var before, after string
	if first := signs[0]; first[2] < 0 {
		before = message[:first[0]]
	}
	if last := signs[len(signs)-1]; last[2] >= 0 {
		after = message[last[1]:]
	}
	return before + " [reasoning dropped] " + after
}
