package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// saturated is the share of the scale, at either end, in which a difference has no room to show.
const saturated = 0.05 + tolerance

func warn(code, format string, args ...any) Warning {
	return Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}

func fewCases(cases int, noun string, alpha float64, contrasts int) []Warning {
	needed := casesToClaim(alpha, contrasts)
	if cases >= needed {
		return nil
	}
	level := fmt.Sprintf("at the %g level", alpha)
	if contrasts > 1 {
		level += fmt.Sprintf(" over %d contrasts", contrasts)
	}
	return []Warning{warn("few_cases", "With %s no difference can be shown %s, however large: that takes at least %d. Repeats of a %s do not count as more.",
		text.Count(cases, noun), level, needed, noun)}
}

// rivals are means that a run sets out to tell apart, under a name for them. One that is not defined
// is nil.
type rivals struct {
	name  string
	means []*float64
}

// saturation warns of rivals that are all at one end of the scale. In the two messages, NAMES stands
// for their names.
func (s score) saturation(list []rivals, ceiling, floor string) []Warning {
	var warnings []Warning
	for _, end := range []struct {
		code, message string
		at            float64
	}{{"ceiling", ceiling, s.scale.High}, {"floor", floor, s.scale.Low}} {
		away := func(mean *float64) bool { return mean == nil || math.Abs(*mean-end.at) > saturated*s.span() }
		var there []string
		for _, r := range list {
			if !slices.ContainsFunc(r.means, away) && !slices.Contains(there, r.name) {
				there = append(there, r.name)
			}
		}
		if len(there) > 0 {
			warnings = append(warnings, Warning{end.code, strings.Replace(end.message, "NAMES", listed(there), 1)})
		}
	}
	return warnings
}

// contrasted gives each condition the rivals that the design plans for it, since a control is meant
// to differ. With no plan, all are rivals. means are in the order of the conditions.
func (t *table) contrasted(means []*float64) []rivals {
	var list []rivals
	pairs := t.plannedPairs()
	for _, condition := range t.conditions {
		if len(pairs) == 0 {
			list = append(list, rivals{condition, means})
		}
		for _, pair := range pairs {
			if a, b := t.column(pair.A), t.column(pair.B); min(a, b) >= 0 && (pair.A == condition || pair.B == condition) {
				list = append(list, rivals{condition, []*float64{means[a], means[b]}})
			}
		}
	}
	return list
}

func (t *table) incompleteBlocks(blocks audit.Blocks) []Warning {
	missing := t.blocksLeftOut()
	if missing == 0 || t.onlyLacksWrites() {
		return nil
	}
	blocks.NotStarted -= blocks.Spared
	causes := fmt.Sprintf("%d incomplete, %d not started", blocks.Incomplete, blocks.NotStarted)
	if t.declared {
		causes = fmt.Sprintf("%d without a value of %s under every condition, %d not started", missing-blocks.NotStarted, t.id, blocks.NotStarted)
	} else if others := missing - blocks.Incomplete - blocks.NotStarted; others > 0 {
		// To the audit, a response that gives no value is a response like any other.
		causes += fmt.Sprintf(", %d complete but in an excluded %s", others, t.unit)
	}
	return []Warning{warn("incomplete_blocks", "The comparison leaves out %d of %s (%s).%s",
		missing, text.Count(len(t.rows), "block"), causes, eitherWay(t.contrasts))}
}

func (t *table) unevenMissing() []Warning {
	worst, total := concentrated(t.unmarked, t.conditions)
	if worst == "" {
		return nil
	}
	return []Warning{warn("uneven_missing", "Replies without a value of %s are concentrated in one condition: %s has %d of %d. The blocks that remain may flatter it.",
		t.id, worst, t.unmarked[worst], total)}
}

func eitherWay(contrasts []Contrast) string {
	var ranges []string
	for _, c := range contrasts {
		if c.Possible != nil {
			ranges = append(ranges, fmt.Sprintf("from %s to %s for %s", signed(c.Possible.Low), signed(c.Possible.High), c.name()))
		}
	}
	if len(ranges) == 0 {
		return ""
	}
	words := " Had the missing responses gone either way, the difference could be " + listed(ranges) + "."
	if slices.ContainsFunc(contrasts, Contrast.withdrawn) {
		words += " They stand in the way of a conclusion, so " + fillTheGaps + "."
	}
	return words
}
