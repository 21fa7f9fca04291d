package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// saturated is the share of the scale, at either end, in which a difference has no room to show.
const saturated = 0.05 + tolerance

func warn(code, format string, args ...any) Warning {
	return Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}

// provenanceWarnings says what the folder is, and passes on the audit's other warnings.
func provenanceWarnings(p Provenance, audited audit.Result) []Warning {
	var list []Warning
	switch {
	case p.ReplayOf != "":
		list = append(list, warn("simulated", "SIMULATED: this run serves recorded replies again, so they are not new results."),
			warn("replay", "This is a replay of the replies recorded in run %s.", p.ReplayOf))
	case p.Simulated && p.Kind == evidence.KindLive:
		list = append(list, warn("simulated_model", "SIMULATED: the endpoint answered as %s, so these results are not a real model's.", evidence.SimulatedModel))
	case p.Simulated:
		list = append(list, warn("simulated", "SIMULATED: these results come from a simulation and say nothing about any real model."))
	}
	if deviations := p.Deviations.String(); deviations != "" {
		list = append(list, warn("deviations", "This run has deviations from the design's protocol: %s.", deviations))
	}
	if !p.Frozen && p.Kind != evidence.KindAnalysis {
		list = append(list, warn("unfrozen", "The design is unfrozen, so nothing shows that it was fixed before any results were seen."))
	}
	for _, warning := range audited.Warnings {
		code, message, _ := strings.Cut(warning, ":")
		if !slices.Contains([]string{"simulated", "simulated_model", "replay", "deviations", "unfrozen"}, code) {
			list = append(list, Warning{Code: code, Message: strings.TrimSpace(message)})
		}
	}
	return list
}

func (r *Result) fewCases(judging *ratings) []Warning {
	if judging == nil {
		return fewCases(r.Cases, "case", r.Alpha, len(r.Contrasts))
	}
	list := fewCases(r.Cases, "scenario", r.Alpha, len(r.Contrasts))
	if len(list) > 0 && judging.screens() {
		list[0].Message += fmt.Sprintf(" The screen rule gives a verdict from %d scenarios up, but it is a heuristic and not a test.", leastScreened)
	}
	return list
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

// saturation looks at the conditions that are contrasted, since a control is meant to differ.
func saturation(cells []Cell, planned []evidence.Contrast) []Warning {
	var list []Warning
	within := func(low, high float64) []string {
		var there []string
		for _, cell := range cells {
			if cell.Rate != nil && *cell.Rate >= low && *cell.Rate <= high {
				there = append(there, cell.Condition)
			}
		}
		if len(planned) == 0 && len(there) == len(cells) {
			return there
		}
		return slices.DeleteFunc(slices.Clone(there), func(condition string) bool {
			return !slices.ContainsFunc(planned, func(pair evidence.Contrast) bool {
				return (pair.A == condition || pair.B == condition) && slices.Contains(there, pair.A) && slices.Contains(there, pair.B)
			})
		})
	}
	if top := within(1-saturated, 1); len(top) > 0 {
		list = append(list, warn("ceiling", "Accuracy is at the ceiling (95%% or more) under %s. The task is too easy to tell conditions apart, which does not show that they are equal.", listed(top)))
	}
	if bottom := within(0, saturated); len(bottom) > 0 {
		list = append(list, warn("floor", "Accuracy is at the floor (5%% or less) under %s. The task is too hard to tell conditions apart, or the replies are not in the form that is scored.", listed(bottom)))
	}
	var unscored []string
	for _, cell := range cells {
		if cell.Responses == 0 && len(cell.Outcomes) > 0 {
			unscored = append(unscored, cell.Condition)
		}
	}
	if len(unscored) > 0 {
		list = append(list, warn("unscored", "There is no accuracy under %s: the jobs have no expected answer, and the design has no judging.", listed(unscored)))
	}
	return list
}

func (r *Result) incompleteBlocks() []Warning {
	blocks, missing := r.Audit.Blocks, 0
	for _, row := range r.table.rows {
		if !row.usable {
			missing++
		}
	}
	if missing == 0 {
		return nil
	}
	causes := fmt.Sprintf("%d incomplete, %d not started", blocks.Incomplete, blocks.NotStarted)
	// To the audit, a judge's refusal is a response like any other.
	if others := missing - blocks.Incomplete - blocks.NotStarted; others > 0 {
		causes += fmt.Sprintf(", %d complete but in an excluded scenario", others)
	}
	return []Warning{warn("incomplete_blocks", "The comparison leaves out %d of %s (%s).%s",
		missing, text.Count(len(r.table.rows), "block"), causes, eitherWay(r.Contrasts))}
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
	return " Had the missing responses gone either way, the difference could be " + listed(ranges) + "."
}
