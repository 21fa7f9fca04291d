package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/text"
)

// mostNamed is the number of items that a sentence names before it counts the rest.
const mostNamed = 6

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

// andP follows an interval, and is empty where there is no p.
func andP(p *float64) string {
	if p == nil {
		return ""
	}
	return ", " + pInWords(*p)
}

func intervalInWords(low, high, alpha float64) string {
	return fmt.Sprintf("%.4g%% interval %s to %s", 100*(1-alpha), signed(low), signed(high))
}

// name tells a contrast from the others of its family.
func (c Contrast) name() string {
	if c.ofRuns() {
		return c.Condition
	}
	return c.B + " minus " + c.A + c.scope()
}

func (c Contrast) ofRuns() bool { return c.Condition != "" && c.Factor == "" }

// scope follows the names of a contrast's two sides.
func (c Contrast) scope() string {
	switch {
	case c.Factor != "":
		return " " + c.Factor + " under " + c.Condition
	case c.Condition != "":
		return " under " + c.Condition
	case c.Group != "":
		return " at " + c.Group
	}
	return ""
}

// inWords states a contrast that has enough cases, with its figures.
func (c Contrast) inWords(alpha float64, adjusted bool) string {
	p := andP(c.HolmP)
	if adjusted {
		p = strings.Replace(p, ", p", ", adjusted p", 1)
	}
	form := "%s is not shown to differ from %s"
	switch {
	case c.withdrawn():
		form = "%s is not shown to differ from %s: the difference in the complete blocks"
	case c.Conclusion == Higher:
		form = "%s scores higher than %s"
	case c.Conclusion == Lower:
		form = "%s scores lower than %s"
	case c.Conclusion == Borderline && *c.HolmP <= alpha:
		form = "%s against %s is borderline: the test reaches the level, but the interval includes 0"
	case c.Conclusion == Borderline:
		form = "%s against %s is borderline: the interval leaves out 0, but the test does not reach the level"
	}
	subject := c.B
	if c.Factor != "" {
		subject += " " + c.Factor
	}
	words := fmt.Sprintf(form, subject, c.A+c.scope()) + fmt.Sprintf(" (%s, %s%s)", signed(*c.Difference), intervalInWords(*c.Low, *c.High, alpha), p)
	if c.withdrawn() {
		words += " does not survive the missing data, which filled against it give " + c.WorstFill.inWords(alpha)
	}
	return words
}

func (r Retest) inWords(alpha float64) string {
	return fmt.Sprintf("%s (%s%s)", signed(r.Difference), intervalInWords(r.Low, r.High, alpha), andP(r.P))
}

func concludeInWords(family []Contrast, cases int, alpha float64) string {
	switch needed := casesToClaim(alpha, len(family)); {
	case cases == 0:
		return "Nothing can be concluded: there is no complete block to compare."
	case len(family) == 0:
		return "The design plans no contrast, so these results describe the run and claim nothing."
	case cases < needed && !slices.ContainsFunc(family, Contrast.shown):
		return fmt.Sprintf("Nothing can be concluded from %s: showing any difference takes at least %d.", text.Count(cases, "case"), needed)
	}
	// A sentence has room for the figures of two contrasts. A larger family is named by conclusion.
	brief := len(family) > 2
	// Those between levels answer another question than those between conditions, and have their own room.
	briefLevels := len(slices.DeleteFunc(slices.Clone(family), func(c Contrast) bool { return c.Factor == "" })) > 2
	var clauses []string
	for _, kind := range []struct {
		conclusion Conclusion
		form       string
	}{
		{Lower, "the difference is below 0 for %s"},
		{Higher, "the difference is above 0 for %s"},
		{Borderline, "the test and the interval disagree for %s"},
		{Inconclusive, "no difference is shown for %s"},
		{TooFewCases, "there are too few scored cases for %s"},
	} {
		var named []string
		for _, c := range family {
			switch {
			case c.Conclusion != kind.conclusion:
			case (!brief || c.Factor != "" && !briefLevels) && c.Conclusion != TooFewCases:
				clauses = append(clauses, c.inWords(alpha, len(family) > 1))
			case c.Conclusion == Lower || c.Conclusion == Higher:
				named = append(named, fmt.Sprintf("%s (%s)", c.name(), signed(*c.Difference)))
			case c.withdrawn():
				named = append(named, c.name()+" (it does not survive the missing data)")
			default:
				named = append(named, c.name())
			}
		}
		if len(named) > 0 {
			clauses = append(clauses, fmt.Sprintf(kind.form, listed(named)))
		}
	}
	runs := ""
	if first := family[0]; brief && first.ofRuns() {
		runs = fmt.Sprintf(", taking %s minus %s", first.B, first.A)
	}
	return fmt.Sprintf("Over %s%s, %s.", text.Count(cases, "case"), runs, strings.Join(clauses, "; "))
}
