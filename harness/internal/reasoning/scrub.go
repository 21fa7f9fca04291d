package reasoning

import (
	"regexp"
	"slices"
)

// sign matches a tag, however it is escaped, or the name of a quoted reasoning field.
// Its group is set for a closing tag.
var sign = regexp.MustCompile(`(?i)(?:<|\\u003c|&lt;|\[|◁)(\\*/)?(?:seed:)?(?:think|thinking|thought)(?:>|\\+u003e|&gt;|\]|▷)` +
	`|<\|channel\|>|\b(?:reasoning(?:_content|_details|_text)?|thinking(?:_blocks)?|thought|failed_generation)(?:\\*["']\s*:|=)`)

// Scrub cuts reasoning out of an error message, which may quote a completion. It knows the usual
// tags, and any more that are given.
func Scrub(message string, more ...Tag) string {
	pattern := sign
	for _, tag := range usable(more) {
		pattern = regexp.MustCompile(regexp.QuoteMeta(tag.Open) + "|(" + regexp.QuoteMeta(tag.Close) + ")|" + pattern.String())
	}
	signs := pattern.FindAllStringSubmatchIndex(message, -1)
	if signs == nil {
		return message
	}
	closes := func(sign []int) bool { return slices.Max(sign[2:]) >= 0 }
	var before, after string
	if first := signs[0]; !closes(first) {
		before = message[:first[0]]
	}
	if last := signs[len(signs)-1]; closes(last) {
		after = message[last[1]:]
	}
	return before + " [reasoning dropped] " + after
}
