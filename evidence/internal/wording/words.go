// Package wording puts findings into sentences: the conclusion of a run, its warnings and gaps, the answer to a
// hypothesis, and a forecast of power. It decides nothing.
//
// Strings from a folder pass through as they are. Whoever shows a sentence makes it safe for its format.
package wording

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// mostNamed is the number of items that a sentence names before it counts the rest.
const mostNamed = 6

const fillTheGaps = "run it again to fill the gaps"

// Listed joins items as "a, b and c".
func Listed(items []string) string {
	if len(items) > mostNamed+1 {
		items = append(items[:mostNamed:mostNamed], fmt.Sprint(len(items)-mostNamed, " more"))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// excerpt is the start of a text, on one line.
func excerpt(s string) string {
	const most = 120
	runes := []rune(strings.Join(strings.Fields(s), " "))
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}

// bothEnds shortens a long text in the middle, since an answer tends to come last.
func bothEnds(s string) string {
	const kept = 300
	if runes := []rune(s); len(runes) > 2*kept {
		return string(runes[:kept]) + " ... " + string(runes[len(runes)-kept:])
	}
	return s
}

// when returns the words if they hold, and otherwise nothing.
func when(holds bool, words string) string {
	if holds {
		return words
	}
	return ""
}

// decimal keeps two places, and more where they would round a value to 0.
func decimal(value float64) string {
	if value != 0 && math.Abs(value) < 0.01 {
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

// signed is [decimal] for a difference.
func signed(value float64) string { return when(value > 0, "+") + decimal(value) }

// Percent never rounds a share to all or nothing.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share < 1 && share >= 0.995:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func pValue(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", p)
}

// andP follows an interval, and is empty where there is no p.
func andP(p *float64) string {
	if p == nil {
		return ""
	}
	return ", " + pValue(*p)
}

// Interval gives, for example, "95% interval -0.10 to +0.30".
func Interval(low, high, alpha float64) string { return intervalOf(low, high, alpha, signed) }

func intervalOf(low, high, alpha float64, format func(float64) string) string {
	return fmt.Sprintf("%.4g%% interval %s to %s", 100*(1-alpha), format(low), format(high))
}

// noun is the word for a score's mean in a sentence.
func noun(s marks.Score) string {
	switch {
	case s.Named:
		return s.Name
	case s.Numeric:
		return "rating"
	}
	return "accuracy"
}

// unit is the word for a score's cases.
func unit(s marks.Score) string {
	if s.Pair != nil {
		return "scenario"
	}
	return "case"
}

// direction follows a conclusion in which "higher" could be taken for "better".
func direction(s marks.Score) string {
	return when(s.LowerIsBetter, fmt.Sprintf(" For %s, lower is better.", s.Name))
}

// Unfit says how a run falls short of its protocol, and is empty if it does not.
func Unfit(u *marks.Unfit) string {
	switch {
	case u == nil:
		return ""
	case u.Worthless == evidence.StopPromptCut:
		return "the server cut prompts short, so the model did not see what the design sent; " +
			"raise the server's context size, and start a new run"
	case u.Worthless == evidence.StopCutOff:
		return "the model spent its output limit before it answered; raise max_tokens, and start a new run"
	case u.Worthless == evidence.StopUndelivered:
		return "no text that sets the conditions' files apart reached the model; install them where the agent looks, " +
			"name the skill in the task so that it is opened, or list those that are only run in not_for_model"
	case u.Shard.Of > 0:
		return fmt.Sprintf("this is only shard %s", u.Shard)
	case u.Excluded > 0:
		return fmt.Sprintf("the run has %s and the protocol allows %d",
			text.Count(u.Excluded, "excluded scenario"), u.MaxExcluded)
	}
	return fmt.Sprintf("the share of complete trials is %d of %d, and min_complete is %g",
		u.Complete, u.Blocks, u.MinComplete)
}
