package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// mostNamed is the number of items that a sentence names before it counts the rest.
const mostNamed = 6

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// listed joins items as "a, b and c".
func listed(items []string) string {
	if len(items) > mostNamed+1 {
		items = append(items[:mostNamed:mostNamed], fmt.Sprint(len(items)-mostNamed, " more"))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func excerpt(text string) string {
	const most = 120
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}

// decimal keeps two places, and more where they would round a value to 0.
func decimal(value float64) string {
	if value != 0 && math.Abs(value) < 0.01 {
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

func signed(value float64) string {
	if value > 0 {
		return "+" + decimal(value)
	}
	return decimal(value)
}

func percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "under 1%"
	case share < 1 && share >= 0.995:
		return "over 99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func pInWords(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", p)
}

func intervalInWords(low, high, alpha float64) string {
	return fmt.Sprintf("%.4g%% interval %s to %s", 100*(1-alpha), signed(low), signed(high))
}

func (c Contrast) name() string {
	if c.Condition != "" {
		return fmt.Sprintf("%s minus %s under %s", c.B, c.A, c.Condition)
	}
	return c.B + " minus " + c.A
}

// inWords states a contrast that has enough cases.
func (c Contrast) inWords(alpha float64) string {
	pair := func(relation string) string {
		if c.Condition != "" {
			return fmt.Sprintf("%s %s %s under %s", c.B, relation, c.A, c.Condition)
		}
		return fmt.Sprintf("%s %s %s", c.B, relation, c.A)
	}
	p := pInWords(*c.HolmP)
	if *c.HolmP != *c.P {
		p = "adjusted " + p
	}
	figures := fmt.Sprintf("(%s, %s, %s)", signed(*c.Difference), intervalInWords(*c.Low, *c.High, alpha), p)
	switch {
	case c.Conclusion == Higher:
		return pair("scores higher than") + " " + figures
	case c.Conclusion == Lower:
		return pair("scores lower than") + " " + figures
	case c.Conclusion == Borderline && *c.HolmP <= alpha:
		return pair("against") + " is borderline: the test reaches the level, but the interval includes 0 " + figures
	case c.Conclusion == Borderline:
		return pair("against") + " is borderline: the interval leaves out 0, but the test does not reach the level " + figures
	}
	return pair("is not shown to differ from") + " " + figures
}

func concludeInWords(family []Contrast, cases int, alpha float64) string {
	switch needed := casesToClaim(alpha, len(family)); {
	case cases == 0:
		return "Nothing can be concluded: there is no complete block to compare."
	case len(family) == 0:
		return "The design plans no contrast, so these results describe the run and claim nothing."
	case cases < needed:
		return fmt.Sprintf("Nothing can be concluded from %s: showing any difference takes at least %d.", counted(cases, "case"), needed)
	}
	// Findings come first, since a long family is cut short.
	var clauses []string
	for _, conclusion := range []Conclusion{Lower, Higher, Borderline, Inconclusive, TooFewCases} {
		for _, c := range family {
			switch c.Conclusion {
			case TooFewCases:
				if conclusion == TooFewCases {
					clauses = append(clauses, c.name()+" has too few scored cases")
				}
			case conclusion:
				clauses = append(clauses, c.inWords(alpha))
			}
		}
	}
	if more := len(clauses) - mostNamed; more > 0 {
		clauses = append(clauses[:mostNamed], "the table has "+counted(more, "more contrast"))
	}
	return fmt.Sprintf("Over %s, %s.", counted(cases, "case"), strings.Join(clauses, "; "))
}
