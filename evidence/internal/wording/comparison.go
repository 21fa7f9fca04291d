package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/internal/compare"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// FillComparison writes a comparison's sentences into it, and puts the runs' own warnings before its others.
func FillComparison(c *compare.Comparison) {
	for i, w := range c.Warnings {
		c.Warnings[i].Message = comparisonWarning(w, c)
	}
	c.Warnings = append(runWarnings(c.Runs), c.Warnings...)
	c.Conclusion = Conclusion(c.Contrasts, c.Cases, c.Alpha) + direction(c.Scores[0].New.Score)
	if len(c.Pairing.Blocks) == 0 {
		c.Conclusion = "Nothing can be concluded: the runs share no case."
	}
	if run := c.Worthless(); run != nil {
		c.Conclusion = "Nothing can be concluded: in " + run.Name + ", " + Unfit(run.Result.Scores[0].Table.Unfit) + "."
	}
	if c.Check != nil {
		c.Check.Reason = checkReason(c)
		withoutRepeat := strings.Replace(c.Conclusion, inTheWay(c.Check.Doubts), "", 1)
		c.Conclusion = withoutRepeat + " " + c.Check.Reason
	}
}

// runWarnings says once what holds of both runs, and otherwise names the run.
func runWarnings(runs [2]compare.Run) (list []findings.Warning) {
	Fill(runs[0].Result)
	Fill(runs[1].Result)
	for i, run := range runs {
		for _, w := range run.OwnWarnings() {
			same := func(other findings.Warning) bool { return other.Message == w.Message }
			if !slices.ContainsFunc(runs[1-i].Result.Warnings, same) {
				w.Message = "In " + run.Name + ": " + w.Message
			} else if i == 1 {
				continue
			}
			list = append(list, w)
		}
	}
	return list
}

func comparisonWarning(w findings.Warning, c *compare.Comparison) string {
	names := w.Names
	switch w.Code {
	case findings.FewCases:
		return fewCases(c.Cases, "case", len(c.Contrasts), c.Alpha)
	case findings.Ceiling, findings.Floor:
		return fmt.Sprintf("Both runs are at the %s under %s, which does not show that they are equal.",
			w.Code, Listed(names))
	case findings.IncompleteBlocks:
		return fmt.Sprintf("In %d of %s, one run or both lack a value of %s. "+
			"Such a trial is left out under the conditions that lack it.%s",
			w.Count, text.Count(w.Total, "trial"), noun(c.Scores[0].New.Score), eitherWay(c.Contrasts))
	case compare.RenamedCondition:
		return fmt.Sprintf("The condition %s is taken to be %s under a new name. "+
			"To pair them otherwise, give --condition OLD=NEW.", names[1], names[0])
	case compare.UnpairedConditions:
		return "Conditions that only one run has are not compared: " + Listed(names) +
			". To pair two, give --condition OLD=NEW."
	case compare.RenamedScore:
		return fmt.Sprintf("The score %s is taken to be %s under a new name.", names[1], names[0])
	case compare.DifferentPrimary:
		return fmt.Sprintf("The primary score is %s in %s and %s in %s. The conclusion rests on the first; "+
			"--score names another.", names[0], c.Runs[0].Name, names[1], c.Runs[1].Name)
	case compare.UnpairedScores:
		return "Scores that only one run has, or whose scale changed, are not compared: " + Listed(names) + "."
	case compare.DifferentScoring:
		return "The runs give " + names[0] + " by different rules, " +
			"so a difference may be the rules' and not the replies'."
	case compare.DifferentJudges:
		return "The runs have different judges (" + Listed(names) + "), " +
			"so a difference may be the judges' and not the outputs'."
	case compare.DifferentBackends:
		return fmt.Sprintf("The %s's backend changed from %s to %s, so a difference may be the backends'.",
			names[2], names[0], names[1])
	case compare.ChangedCases:
		return fmt.Sprintf("The comparison leaves out %s whose id may stand for another question or expected "+
			"answer: %s.%s", text.Count(len(names), "case"), Listed(names), identityAdvice(names, c))
	case compare.UncheckedCases:
		return fmt.Sprintf("The runs cannot show that the question is the same in %s, paired by id and by what "+
			"could be compared: %s.%s", text.Count(len(names), "case"), Listed(names), identityAdvice(names, c))
	case compare.SameRun:
		return "The two folders hold the same run."
	}
	return w.Code
}

func identityAdvice(ids []string, c *compare.Comparison) string {
	_, err := strconv.Atoi(ids[0])
	return when(err == nil, " If the ids are row numbers, give the cases ids of their own.") +
		when(c.Pairing.WithoutFields, " One run or both lack the hashes of their cases' fields. To add them, run that "+
			"config again with --reuse RUN, which sends nothing twice; in Go, set Block.Fields.")
}

func checkReason(c *compare.Comparison) string {
	const undecided, vacuous = "The check is undecided", "The check could not have failed, so it does not pass"
	const sameCases = "Run the old design on the new cases, with --reuse OLD_RUN, and compare with that run."
	check, under := c.Check, Listed(c.Check.Conditions)
	left := len(c.Pairing.Changed) + len(c.Pairing.Removed)
	unpaired := "the " + text.Count(left, "changed or removed case")
	switch check.Obstacle {
	case compare.WorthlessRun:
		return undecided + ", since " + c.Worthless().Name + " concludes nothing."
	case compare.NoSharedCase:
		return vacuous + ". Keep some cases as they were, or run the old design on the new ones."
	case compare.CouldNotFail:
		return vacuous + ": even the worst score in every shared case would not show a regression. " +
			"Add cases that the old run does well on."
	case compare.RepliesCouldUndo:
		replies, remedy := repliesInTheWay(c)
		return undecided + ": the scores show a regression under " + under + ", but " + replies + " could undo it." +
			remedy
	case compare.RepliesCouldHide:
		replies, remedy := repliesInTheWay(c)
		return undecided + ": " + replies + " could hide a regression under " + under + "." + remedy
	case compare.UnpairedCouldUndo:
		return undecided + ": the paired cases show a regression under " + under + ", but " + unpaired +
			" could undo it. " + sameCases
	case compare.UnpairedCouldHide:
		return undecided + ": " + unpaired + " could hide a regression under " + under + ". " + sameCases
	case compare.LookCouldHide:
		return fmt.Sprintf("%s: a look left out %s, which could hide a regression under %s. Take looks out of the "+
			"design of each run that stopped early, and run it again with --reuse RUN, which pays only for the rest.",
			undecided, text.Count(c.Pairing.Untaken, "case"), under)
	case compare.UnfitRun:
		return undecided + ", since a run falls short of its protocol: " + Unfit(c.Unfit()) + ". " + completion(c)
	}
	if check.Result == compare.Regression {
		return fmt.Sprintf("This is a regression: %s is shown to be worse under %s, by more than the margin of %g.",
			c.Runs[1].Name, under, check.Margin)
	}
	return fmt.Sprintf("No regression of more than %g is shown.", check.Margin) +
		when(!check.RuledOut, " Nor is one ruled out: that takes an interval within the margin.") +
		when(left > 0, " That holds even at the worst score in "+unpaired+".")
}

// repliesInTheWay names those that leave the check undecided, and says what settles them.
func repliesInTheWay(c *compare.Comparison) (replies, remedy string) {
	var kinds []string
	if c.Check.Missing {
		kinds, remedy = append(kinds, "missing"), " "+completion(c)
	}
	if c.Check.Doubts != nil {
		kinds, remedy = append(kinds, "doubtful"), remedy+inTheWay(c.Check.Doubts)
	}
	return "the " + strings.Join(kinds, " and ") + " replies", remedy
}

// completion says how to get the values that the runs lack.
func completion(c *compare.Comparison) string {
	var runs []string
	for i, t := range []*marks.Table{c.Scores[0].Old, c.Scores[0].New} {
		if t.OfShard() {
			return "Merge the shards with labspec merge, and compare the merged run."
		}
		if len(t.Kept()) < len(t.Conditions) {
			return c.Runs[i].Name + " dropped conditions, so run the design that you check without looks."
		}
		if t.BlocksLeftOut() > 0 && !t.OnlyLacksByNature() {
			runs = append(runs, c.Runs[i].Name)
		}
	}
	if len(runs) == 0 {
		return "The score had nothing to measure in some trials, so check one that every trial has, with --score."
	}
	return "Fill the gaps of " + strings.Join(runs, " and ") + ": run that config again, with --reuse RUN."
}
