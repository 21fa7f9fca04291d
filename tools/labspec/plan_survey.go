package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
)

// A survey is what plan and power need of the blocks, beyond what a harness.Plan has.
type survey struct {
	// leastCalls is the fewest with which every job finishes.
	leastCalls int
	// cases counts copies as one.
	cases int
	tools []string
	// contexts has, by condition, each policy that its episodes use.
	contexts map[string][]string
	levels   map[evidence.Factor]*levelSize
	// groups are the sets of factors. sampled is true unless every condition asks at temperature 0.
	groups  map[string]bool
	sampled bool
}

type levelSize struct {
	blocks int
	ids    []string
	cases  int
}

func surveyOf(exp harness.Experiment, plan harness.Plan) (survey, error) {
	s := survey{leastCalls: plan.Jobs, contexts: map[string][]string{}, levels: map[evidence.Factor]*levelSize{}}
	s.groups = map[string]bool{}
	for _, c := range plan.Design.Analysis.LevelContrasts {
		for _, level := range []string{c.A.Level, c.B.Level} {
			s.levels[evidence.Factor{Name: c.Factor, Level: level}] = &levelSize{}
		}
	}
	identities, primary := evidence.Identities{}, plan.Design.Measures()[0].Name
	for block, err := range exp.Blocks {
		if err != nil {
			return s, err
		}
		identities.Add(plan.Design, primary, block)
		s.groups[block.Group()] = true
		for _, factor := range block.Factors {
			if size := s.levels[factor]; size != nil {
				size.blocks++
				size.ids = append(size.ids, cmp.Or(block.Case.ID, block.ID))
			}
		}
		for _, job := range block.Jobs {
			temperature := cmp.Or(job.Params.Temperature, plan.Design.Protocol.Temperature)
			setsItsOwn := job.Episode != nil && job.Episode.Agent != ""
			atZero := temperature != nil && *temperature == evidence.Temperature{} && !setsItsOwn
			s.sampled = s.sampled || job.Condition != "" && !atZero
			if job.Episode != nil {
				s.addEpisode(job.Condition, job.Episode)
			}
		}
	}
	s.leastCalls = min(s.leastCalls, plan.MostCalls)
	s.cases = countDistinct(identities, slices.Collect(maps.Keys(identities)))
	for _, size := range s.levels {
		size.cases = countDistinct(identities, size.ids)
	}
	return s, nil
}

func countDistinct(identities evidence.Identities, ids []string) int {
	distinct := map[evidence.Identity]bool{}
	for _, id := range ids {
		distinct[identities.Of(id)] = true
	}
	return len(distinct)
}

func (s survey) extent(plan harness.Plan) string {
	extent := text.Count(plan.Blocks, "block") + " over " + text.Count(s.cases, "case")
	if s.cases < plan.Cases {
		extent += fmt.Sprintf(" (under %s ids: copies count as repeats)", text.Thousands(plan.Cases))
	}
	return extent
}

func (s *survey) addEpisode(condition string, e *harness.Episode) {
	calls := 1 + len(e.Followups)
	if e.User != nil {
		calls++ // in which it stops
	}
	s.leastCalls += min(calls, cmp.Or(e.MaxCalls, calls)) - 1
	for _, tool := range e.Tools {
		if tool.Writes {
			tool.Name += " (writes)"
		}
		s.tools = appendUnique(s.tools, tool.Name)
	}
	context := string(cmp.Or(e.Context.Policy, evidence.PolicyFull))
	if context != string(evidence.PolicyFull) {
		context += fmt.Sprintf(" past %d characters", e.Context.Chars)
	}
	s.contexts[condition] = appendUnique(s.contexts[condition], context)
}

func appendUnique(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// printEpisodes writes the rows of a plan that say how large it is.
func (s survey) printEpisodes(out io.Writer, plan harness.Plan) {
	budget := plan.Design.Protocol.Budget
	fmt.Fprintf(out, "Episodes\t%d in %s", plan.Episodes, s.extent(plan))
	if others := plan.Jobs - plan.Episodes; others > 0 {
		fmt.Fprintf(out, ", and %s", text.Count(others, "single request"))
	}
	fmt.Fprintf(out, "\nCalls\tat least %d if every episode finishes, and at most %d; the budget is %d",
		s.leastCalls, plan.MostCalls, budget)
	if budget < plan.MostCalls {
		fmt.Fprint(out, ", which may stop the run early")
	}
	fmt.Fprintf(out, "\nEstimated tokens\tabout %d in for the first calls, at most %d out in all\n",
		plan.InputTokens, plan.MaxOutputTokens)
	fmt.Fprint(out, "\tThis leaves out every later call, which sends its dialogue so far again")
	if plan.Jobs > plan.Episodes {
		fmt.Fprint(out, ", and what a judge reads")
	}
	fmt.Fprintf(out, "\nTools\t%s\n", text.Line(cmp.Or(strings.Join(s.tools, ", "), "none in the plan")))
	var lines []string
	for _, condition := range plan.Design.Conditions {
		if contexts := s.contexts[condition]; contexts != nil {
			lines = append(lines, text.Line(condition+": "+strings.Join(contexts, ", ")))
		}
	}
	printRow(out, "Context", lines...)
}
