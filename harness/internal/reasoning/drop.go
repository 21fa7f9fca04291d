// Package reasoning finds the reasoning that a server left in a model's text, so that it is neither
// stored nor scored.
package reasoning

import (
	"slices"
	"strings"
	"unicode"
)

// A Tag is a pair of marks that fence reasoning. One with an empty mark is ignored.
type Tag struct{ Open, Close string }

// known are how chat templates fence reasoning.
var known = []Tag{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}

// Drop removes the reasoning that leads a text, and keeps what follows it exactly. It knows the
// usual tags, and any more that are given.
func Drop(text string, more ...Tag) (answer string, dropped bool) {
	more = usable(more)
	tags := slices.Concat(more, known)
	if _, end := cutOpener(text, tags); end == "" {
		for _, tag := range append(more, known[0]) {
			if text, dropped = dropUnopened(text, tag); dropped {
				break
			}
		}
	}
	for {
		inside, end := cutOpener(text, tags)
		if end == "" {
			return text, dropped
		}
		_, text, _ = strings.Cut(inside, end) // nothing is left of a block that never closes
		dropped = true
	}
}

func usable(tags []Tag) []Tag {
	return slices.DeleteFunc(slices.Clone(tags), func(tag Tag) bool { return tag.Open == "" || tag.Close == "" })
}

// Leads reports whether text opens with reasoning.
func Leads(text string) bool {
	_, end := cutOpener(text, known)
	return end != ""
}

// cutOpener returns the text after a leading tag, and the tag that ends the block.
func cutOpener(text string, tags []Tag) (inside, end string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	for _, tag := range tags {
		if inside, ok := strings.CutPrefix(text, tag.Open); ok {
			return inside, tag.Close
		}
	}
	return "", ""
}

// dropUnopened handles templates that end the prompt with <think>, so that the text has only the
// closing tag. An answer that quotes the tag, or shows it in code, is left alone.
func dropUnopened(text string, tag Tag) (string, bool) {
	before, after, found := strings.Cut(text, tag.Close)
	if !found || strings.Contains(before, tag.Open) {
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
