package fakes

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/labspec/labspec/harness"
)

var ratingScale = regexp.MustCompile(`(?m)^Rate the output from (\S+) to (\S+), in answer to the question`)

// answerRating plays the judge of one reply. It cannot weigh the question, so it goes by length, as
// a real judge is told not to: ten words or more get the top of the scale.
func answerRating(messages []harness.Message) (string, bool) {
	if len(messages) < 2 {
		return "", false
	}
	scale := ratingScale.FindStringSubmatch(messages[0].Content)
	sections := fencedSections(messages[len(messages)-1].Content)
	reply, shown := sections["REPLY"]
	if !shown {
		reply, shown = sections["TRANSCRIPT"]
	}
	if scale == nil || !shown {
		return "", false
	}
	low, lowErr := strconv.ParseFloat(scale[1], 64)
	high, highErr := strconv.ParseFloat(scale[2], 64)
	rating := min(high, low+(high-low)*float64(len(strings.Fields(reply)))/10)
	return fmt.Sprintf(`{"score": %v, "note": "Simulated: this rates only the length."}`, rating), lowErr == nil && highErr == nil
}
