package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// An overlap is a score from the counts of what a reply gave, what was expected, and what the two share.
type overlap func(shared, given, expected float64) float64

func precision(shared, given, _ float64) float64 { return shared / given }
func recall(shared, _, expected float64) float64 { return shared / expected }
func f1(shared, given, expected float64) float64 { return 2 * shared / (given + expected) }

// byOverlap makes a kind of score that compares words, or the items of an expected list. The best expectation counts.
func byOverlap(measure overlap) func(evidence.Scoring, subject) evidence.Mark {
	return func(s evidence.Scoring, in subject) evidence.Mark {
		best := 0.0
		for _, text := range expectations(s) {
			expected, isList := jsonItems(jsontext.Value(text))
			var given []string
			if isList {
				given = listItems(in.Text)
			} else {
				expected, given = contentWords(text), contentWords(in.Text)
			}
			if shared := countShared(given, expected); shared > 0 {
				best = max(best, measure(float64(shared), float64(len(given)), float64(len(expected))))
			} else if len(expected) == 0 && len(given) == 0 && in.Text != "" {
				best = 1
			}
		}
		return evidence.Mark{Value: &best}
	}
}

func countShared(given, expected []string) (shared int) {
	left := map[string]int{}
	for _, item := range expected {
		left[item]++
	}
	for _, item := range given {
		if left[item] > 0 {
			left[item]--
			shared++
		}
	}
	return shared
}

// contentWords leaves out punctuation and the English articles, as SQuAD's F1 does.
func contentWords(text string) []string {
	words := slices.DeleteFunc(strings.Fields(spaced(canonical(text, true))), func(word string) bool {
		return !hasWord(word)
	})
	if len(words) == 1 {
		return words // it may be the choice A
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "a" || word == "an" || word == "the" })
}

func jsonItems(value jsontext.Value) (items []string, isList bool) {
	elements := elementsOf(value)
	for _, element := range elements {
		items = append(items, scalarText(element))
	}
	return distinctItems(items), elements != nil
}

var (
	lineBullet    = regexp.MustCompile(`(?m)^ *(?:[-*•]|\d+[.)]) +(.*)`)
	itemSeparator = regexp.MustCompile(`[,;] +(?:and )?|[\n;、]`)
	introduction  = regexp.MustCompile(`\A[^,\n]*:\s`)
)

// listItems reads a reply's JSON list, or else its bullets, or else what its lines and commas part.
func listItems(reply string) []string {
	if items, isList := jsonItems(findJSON(reply)); isList {
		return items
	}
	var items []string
	for _, bullet := range lineBullet.FindAllStringSubmatch(reply, -1) {
		items = append(items, bullet[1])
	}
	if items != nil {
		return distinctItems(items)
	}
	reply = introduction.ReplaceAllString(narrow(reply), "")
	if !strings.Contains(reply, ", ") {
		reply = strings.ReplaceAll(reply, ",", ", ")
	}
	if at := strings.LastIndex(reply, " and "); at > strings.LastIndexAny(reply, ",\n") {
		reply = reply[:at] + "," + reply[at:]
	}
	return distinctItems(itemSeparator.Split(reply, -1))
}

func distinctItems(items []string) []string {
	for i, item := range items {
		items[i] = plainText(item)
	}
	slices.Sort(items)
	return slices.DeleteFunc(slices.Compact(items), func(item string) bool { return item == "" })
}
