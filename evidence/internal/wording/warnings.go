package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

func warning(w findings.Warning, r *findings.Result) string {
	switch w.Code {
	case findings.Simulated:
		if r.ReplayOf != "" {
			return "SIMULATED: this run serves recorded replies again, so they are not new results."
		}
		return "SIMULATED: these results come from a simulation and say nothing about any real model."
	case findings.SimulatedModel:
		return "SIMULATED: the endpoint answered as " + evidence.SimulatedModel +
			", so these results are not a real model's."
	case findings.Replay:
		return "This is a replay of the replies recorded in run " + r.ReplayOf + "."
	case findings.Deviations:
		return "This run has deviations from the design's protocol: " + r.Deviations.String() + "."
	case findings.Recorded, findings.NoMember, findings.Split:
		return originWarning(w, r)
	case findings.Unfrozen:
		return "A draft: the design is unfrozen, so freeze it before you make a claim."
	}
	return resultWarning(w, r, r.Scores[0].Table)
}

// resultWarning takes the table of the primary score.
func resultWarning(w findings.Warning, r *findings.Result, t *marks.Table) string {
	forScore := when(w.Score.Named, " for "+w.Score.Name)
	switch w.Code {
	case findings.FewCases:
		screen := fmt.Sprintf(" The screen rule gives a verdict from %d scenarios up, "+
			"but it is a heuristic and not a test.", judged.LeastScreened)
		screens := r.Judged != nil && r.Rule == evidence.RuleScreen
		return fewCases(r.Cases, unit(t.Score), len(r.Contrasts), r.Alpha) + when(screens, screen)
	case findings.Copies:
		return fmt.Sprintf("Copies, which differ only in their ids, count as repeats: %s of the %s ids, "+
			"which leaves %s.", text.Thousands(w.Count), text.Thousands(w.Total),
			text.Count(w.Total-w.Count, "distinct "+unit(t.Score)))
	case findings.MinComplete:
		return "Too much is missing: " + Unfit(r.Shortfall) + "."
	case findings.IncompleteBlocks:
		left, unstarted := t.BlocksLeftOut(), r.Audit.Blocks.NotStarted-r.Audit.Blocks.Spared
		return fmt.Sprintf("The comparison leaves out %d of %s (%d with a gap%s, %d not started).%s",
			left, text.Count(len(t.Rows), "trial"), left-unstarted, when(t.Pair != nil, " in their scenario"),
			unstarted, eitherWay(t.Contrasts))
	case findings.Unscored:
		return "There is no accuracy under " + Listed(w.Names) +
			": the cases have no expected answer, and the design has no judging."
	case findings.Excluded:
		first := r.Excluded[0]
		return fmt.Sprintf("%d of %s excluded, where the protocol allows %d. The first is %s: %s.", len(r.Excluded),
			text.Count(len(t.Cases.List), "scenario"), t.Pair.MaxExcluded, first.Scenario, first.Reasons[0])
	case findings.Outliers:
		var list []string
		for _, s := range r.Scenarios {
			for _, variant := range s.Outliers {
				list = append(list, variant+" in "+s.ID)
			}
		}
		return "Outlying scores, which still count: " + Listed(list) + ". Read those outputs."
	case findings.OrderBias:
		if r.Judged == nil {
			return orderBias(r.Scores[0].Ranking.Orders)
		}
		return orderBias(r.Orders)
	case findings.Ceiling, findings.Floor:
		remedy := "Read some replies: the cases may be too hard, or the answers in a form that is not scored."
		if (w.Code == findings.Ceiling) != t.LowerIsBetter {
			remedy = "Use harder cases, or a stricter score."
		}
		return fmt.Sprintf("The primary score is within 5%% of the %s of its scale under %s. That leaves no room to "+
			"tell conditions apart, and does not show that they are equal. %s", w.Code, Listed(w.Names), remedy)
	case findings.UnevenFailures, findings.UnevenMissing:
		lost := cmp.Or(when(w.Score.Name != "", "Replies without a value of "+w.Score.Name), "Failures")
		return fmt.Sprintf("%s are concentrated in one condition: %s has %d of %d. "+
			"The trials that remain may flatter it.", lost, w.Names[0], w.Count, w.Total)
	case findings.Truncated:
		short := fmt.Sprintf(" report %.0f, and those of about %.0f bytes", w.Short.Tokens, w.Long.Bytes)
		cause := "The server may not count them, or may be cutting prompts short; check its context size."
		if w.ShowsCutPrompts() {
			cause = "The server is cutting prompts short, so nothing is concluded."
		}
		return fmt.Sprintf("The %s's input tokens do not grow with the prompt: prompts of about %.0f bytes%s report "+
			"only %.0f. %s",
			w.Names[0], cmp.Or(w.Short.Bytes, w.Long.Bytes), when(w.Short.Bytes > 0, short), w.Long.Tokens, cause)
	case findings.BackendChanged:
		from := func(name string) string { return fmt.Sprintf("%d from %s", w.Counts[name], name) }
		backends := Listed(marks.Map(slices.Sorted(maps.Keys(w.Counts)), from))
		return fmt.Sprintf("The %s's replies came from more than one backend: %s. Their builds of a model may differ; "+
			"to keep to one, name it in extra_body.", w.Names[0], backends)
	case findings.Undelivered:
		return fmt.Sprintf("No text that sets the files of %s apart reached the model, so nothing is concluded from "+
			"that contrast. To have a skill opened, name it in the task.", Listed(w.Names))
	case findings.CutOff:
		return fmt.Sprintf("The token limit, max_tokens, cut off %s (%s).",
			text.Count(w.Total, "response"), countsUnder(w.Counts))
	case findings.AnswerForm:
		form := marks.Doubtful{Doubt: evidence.DoubtForm, Score: w.Score.Name, Kind: w.Score.Kind}
		return fmt.Sprintf("The score fails %s%s for form alone (%s). %s", text.Count(w.Total, "response"), forScore,
			countsUnder(w.Counts), settle(form))
	case findings.Echo:
		return fmt.Sprintf("An echo of the prompt, with no answer beside it, is %s of the %s scored right%s, "+
			"such as in trial %s. Ask for the answer in a set form, and score that with extract or exact.",
			text.Thousands(w.Count), text.Count(w.Total, "response"), forScore, w.Block)
	}
	return w.Code
}

func countsUnder(counts map[string]int) string {
	under := func(name string) string { return fmt.Sprintf("%d under %s", counts[name], name) }
	return Listed(marks.Map(slices.Sorted(maps.Keys(counts)), under))
}

func fewCases(cases int, unit string, contrasts int, alpha float64) string {
	family := when(contrasts > 1, fmt.Sprintf(" over %d contrasts", contrasts))
	return fmt.Sprintf("With %s no difference can be shown at the %g level%s, however large: that takes at least %d. "+
		"Repeats of a %s do not count as more.",
		text.Count(cases, unit), alpha, family, marks.CasesToClaim(alpha, contrasts), unit)
}

// eitherWay follows a sentence that says what is missing.
func eitherWay(contrasts []marks.Contrast) string {
	var ranges []string
	for _, c := range contrasts {
		if p := c.Possible; p != nil {
			ranges = append(ranges, fmt.Sprintf("from %s to %s for %s", signed(p.Low), signed(p.High), contrastName(c)))
		}
	}
	if len(ranges) == 0 {
		return ""
	}
	withdrawn := slices.ContainsFunc(contrasts, marks.Contrast.Withdrawn)
	return " Had the missing responses gone either way, the difference could be " + Listed(ranges) + "." +
		when(withdrawn, " They stand in the way of a conclusion, so "+fillTheGaps+".")
}

func orderBias(j judged.Orders) string {
	words := fmt.Sprintf("The judge seems swayed by order: the output shown first scores %s on average against the "+
		"one shown second (%s).", signed(*j.OrderBias), pValue(j.OrderP))
	if j.OrdersCompared == 0 {
		return words + " Each pair was judged in one order only; judge both to cancel the bias."
	}
	return fmt.Sprintf("%s The two orders agree on %d of %d. Scores average both, which cancels a constant bias.",
		words, j.OrdersAgree, j.OrdersCompared)
}

func gap(g marks.Gap, s marks.Score) string {
	switch {
	case g.Cause == marks.NotRun && g.Calls == 0:
		return "the run stopped before " + g.Job + " was sent"
	case g.Cause == marks.NotRun:
		return "the run stopped before the reply of " + g.Job + " was scored"
	case g.Cause == marks.NoValue:
		return noun(s) + " had nothing to measure in what " + g.Job + " did"
	case g.Cause == marks.ScoreError:
		return fmt.Sprintf("the metric failed on %s: %s", g.Job, excerpt(g.Error))
	case g.Finding != nil:
		at := when(g.Finding.Line > 0, fmt.Sprintf(" at line %d, column %d", g.Finding.Line, g.Finding.Column))
		return fmt.Sprintf("the output of %s failed the check %s%s", cmp.Or(g.Condition, g.Job), g.Finding.Check, at)
	case g.Cause == marks.Unfinished:
		return unfinishedEpisode(g)
	case g.Episode:
		return fmt.Sprintf("the episode of %s ended as %s after %s: %s",
			g.Job, g.Cause, text.Count(g.Calls, "call"), bothEnds(g.Error))
	case g.Last == nil:
		return g.Job + " was sent, but the run ended before its result was recorded"
	case g.Last.Class != evidence.ClassResponse:
		return g.Job + " failed with " + failure(g.Last)
	}
	return "the judge (" + g.Job + ") " + unrated(g, s)
}

func unfinishedEpisode(g marks.Gap) string {
	words := fmt.Sprintf("the episode of %s is unfinished: the run stopped after %s of it",
		g.Job, text.Count(g.Calls, "call"))
	if g.Last == nil {
		return words + ", with the last in flight"
	}
	return words + when(g.Last.Class != evidence.ClassResponse, ", and the last failed with "+failure(g.Last))
}

func failure(reply *evidence.Reply) string {
	status := cmp.Or(reply.InnerStatus, reply.Status)
	unsaid := status != 0 && !strings.HasPrefix(reply.Error, fmt.Sprint("HTTP ", status))
	words := string(reply.Class) + when(unsaid, fmt.Sprint(" ", status))
	return words + when(reply.Error != "", ": "+excerpt(reply.Error))
}

// unrated says what a judge did in place of giving a rating.
func unrated(g marks.Gap, s marks.Score) string {
	if g.Cause == string(evidence.Refused) {
		// The gaps of other scores are listed by message, and so leave out the judge's own words.
		return "refused" + when(s.Pair != nil, ": "+excerpt(g.Last.Text))
	}
	words := fmt.Sprintf(`gave no rating from %g to %g: "%s"`, s.Scale.Low, s.Scale.High, excerpt(g.Last.Text))
	if s.Pair != nil || s.Preference {
		words = "does not rate both outputs on every dimension, in range"
	}
	return words + when(g.Last.Finish == evidence.FinishLength, "; it was cut off at the token limit")
}

func exclusion(e judged.Exclusion, s marks.Score) (reasons []string) {
	for _, g := range e.Gaps {
		reasons = append(reasons, gap(g, s)+when(g.Block != g.Case, " (trial "+g.Block+")"))
	}
	if e.Unstarted > 0 {
		reasons = append(reasons, "the run stopped with "+text.Count(e.Unstarted, "trial")+" of it not started")
	} else if len(e.Gaps) == 0 {
		reasons = append(reasons, "it has a trial in which no judge rates both variants")
	}
	return reasons
}
