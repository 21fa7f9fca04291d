package rules

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

func markFields(s evidence.Scoring, in subject) evidence.Mark {
	items, right := fieldItems(s, in.Text), 0.0
	for _, item := range items {
		if item.Right {
			right++
		}
	}
	return withItems(evidence.Mark{Value: new(right / float64(max(len(items), 1)))}, items)
}

// fieldItems has one for each expected field. Those of an inner object count apart, under their dotted paths.
func fieldItems(s evidence.Scoring, reply string) (items []Item) {
	answer := findJSON(reply)
	var walk func(path string, want, got jsontext.Value)
	walk = func(path string, want, got jsontext.Value) {
		wanted, given := members(want), members(got)
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			if len(members(wanted[name])) > 0 {
				walk(path+name+".", wanted[name], given[name])
			} else {
				right := answer.Kind() == '{' && sameValue(s, wanted[name], given[name])
				items = append(items, Item{path + name, right})
			}
		}
	}
	walk("", replyJSON(s.Expected), answer)
	return items
}

// sameValue takes a member that is left out as null, and a number in quotes as that number.
func sameValue(s evidence.Scoring, want, got jsontext.Value) bool {
	switch {
	case want.Kind() == 'n' || got.Kind() == 'n' || got == nil:
		return want.Kind() == 'n' && (got.Kind() == 'n' || got == nil)
	case want.Kind() == '{':
		given := members(got)
		for name, member := range members(want) {
			if !sameValue(s, member, given[name]) {
				return false
			}
		}
		return given != nil
	case want.Kind() == '[':
		same := func(want, got jsontext.Value) bool { return sameValue(s, want, got) }
		return got.Kind() == '[' && slices.EqualFunc(elementsOf(want), elementsOf(got), same)
	}
	wanted, given := scalarText(want), scalarText(got)
	// The code "007" is no JSON number, and so is not 7.
	areNumbers := (want.Kind() == '0' || got.Kind() == '0') && jsontext.Value(wanted).IsValid()
	return equal(wanted, given, s.IgnoreCase) ||
		areNumbers && within(parseNumber(given), parseNumber(wanted), s.Tolerance)
}

func validateFieldsObject(s evidence.Scoring) error {
	if len(members(replyJSON(s.Expected))) == 0 {
		return errors.New(`the expected answer is not a JSON object with fields; write it like {"total": 12.5}`)
	}
	return checkTolerance(s)
}
