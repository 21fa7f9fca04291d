package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// A verdict is what a reply, or a part of it, says of an expected answer. A greater one is closer to right.
type verdict int

const (
	// absent is no answer of the expected form.
	absent verdict = iota
	wrong
	// unclear holds the expected answer, but not plainly as the only one.
	unclear
	right
)

// A reading is a verdict, with the answer that it rests on.
type reading struct {
	verdict verdict
	given   string
}

// A form is an expected answer as a number, a choice, mathematics or text, which knows how to find its like.
type form interface {
	// marked reads a passage that the reply marks as its answer.
	marked(passage) reading
	// unmarked reads a reply in which no box or label gave an answer.
	unmarked(reply string) reading
}

func formOf(expected string, tolerance float64) form {
	if letters := expectedLetters(expected); letters != "" {
		return choiceForm(letters)
	}
	if number, ok := expectedNumber(expected, tolerance); ok {
		return number
	}
	if isMathematics(expected) {
		return mathForm(plainMath(expected))
	}
	return textForm(plainText(expected))
}

// finalAnswer returns the answer that a worked solution marks, or else all of the text.
func finalAnswer(expected string) string {
	expected = strings.TrimSpace(expected)
	passages := markedPassages(expected)
	if len(passages) > 0 && (passages[0].boxed || passages[0].unfinished) {
		return strings.TrimSpace(passages[0].text)
	}
	return expected
}

// readReply compares a reply with one expected answer.
func readReply(reply, expected string, tolerance float64, cutOff bool) reading {
	reply, expected = strings.TrimSpace(narrow(reply)), narrow(expected)
	if reply == "" {
		return reading{}
	}
	if reply == strings.TrimSpace(expected) || sameJSON(reply, expected) {
		return reading{right, reply}
	}
	if !quoteMarks.MatchString(expected) {
		reply = quoteMarks.ReplaceAllString(reply, "")
	}
	want := formOf(finalAnswer(expected), tolerance)
	for _, p := range markedPassages(reply) {
		if cutOff && p.unfinished {
			return reading{}
		}
		if got := want.marked(p); got.verdict != absent {
			return got
		}
	}
	// A limit of a few tokens is a way to ask for one word. Any longer reply that it ended was in mid-thought.
	if cutOff && strings.ContainsAny(reply, " \n") {
		return reading{}
	}
	got := want.unmarked(reply)
	if endsUndecided.MatchString(reply[max(0, len(reply)-2*nearby):]) {
		got.verdict = min(got.verdict, unclear)
	}
	return got
}

// endsUndecided finds a last sentence that declines to answer.
var endsUndecided = regexp.MustCompile(`(?i)\bI (?:do|can)(?:n't|'t| ?not) (?:know|tell|say|decide|finish)[^.\n]*\.?\z`)

// readBold prefers what is bold to the reading of the reply's end. Bold passages that differ are steps on the way.
func readBold(want form, reply string, end reading) reading {
	var bold reading
	for _, text := range boldPassages(reply) {
		got := want.marked(passage{text: text})
		if got.verdict != absent && bold.verdict != absent && got != bold {
			return end
		}
		bold = cmp.Or(bold, got)
	}
	if bold.verdict == wrong && end.verdict == right {
		bold.verdict = unclear
	}
	return cmp.Or(bold, end)
}

// bestReading is that of the expected answer to which the reply comes closest.
func bestReading(s evidence.Scoring, reply string, cutOff bool) reading {
	var readings []reading
	for _, expected := range expectations(s) {
		readings = append(readings, readReply(reply, expected, s.Tolerance, cutOff))
	}
	return slices.MaxFunc(readings, func(a, b reading) int { return cmp.Compare(a.verdict, b.verdict) })
}

func markAnswer(s evidence.Scoring, in subject) evidence.Mark {
	cutOff := in.cutOff() && !s.State
	switch bestReading(s, in.Text, cutOff).verdict {
	case right:
		return evidence.Correct.Mark()
	case absent:
		return evidence.FormatError.Mark()
	case unclear:
		mark := evidence.Incorrect.Mark()
		mark.Doubt = evidence.DoubtAmbiguous
		return mark
	}
	gave := func(lure string) bool { return readReply(in.Text, lure, s.Tolerance, cutOff).verdict == right }
	return markWrong(s, gave)
}
