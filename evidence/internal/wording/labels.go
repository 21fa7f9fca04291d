package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/labels"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// FillLabelWarnings writes the messages of the warnings about a sheet or its labels, and leaves the others.
func FillLabelWarnings(warnings []findings.Warning) {
	for i, w := range warnings {
		warnings[i].Message = cmp.Or(w.Message, labelWarning(w))
	}
}

func labelWarning(w findings.Warning) string {
	switch w.Code {
	case labels.NotBlind:
		return "The judge is shown other words under each condition. " +
			"The sheet shows them too, so they may give the conditions away."
	case labels.FewLabels:
		return fmt.Sprintf("Nothing will be concluded from so few labels: that takes at least %d cases.", w.Count)
	case labels.SkippedLabels:
		return "Labels are missing for " + text.Count(w.Count, "case") + " drawn before the last that has them. " +
			"If the hard ones were skipped, the corrected figures are biased; " +
			"fill in the sheet from the top, without gaps."
	case labels.UncorrectedLevels:
		return "The labels correct the contrasts between conditions, and not those between levels."
	}
	return w.Code
}

// FillLabels adds the sentences of a result's Labels to those that [Fill] wrote.
func FillLabels(r *findings.Result) {
	check := r.Labels
	score, _ := r.Score(check.Score) // the labels were matched to it
	check.Conclusion = agreement(check, score.Table.Score)
	var clauses []string
	for _, c := range check.Contrasts[:min(len(check.Contrasts), mostNamed)] {
		clauses = append(clauses, correctedContrast(c, r.Alpha))
	}
	if more := len(check.Contrasts) - mostNamed; more > 0 {
		clauses = append(clauses, "the table has "+text.Count(more, "more contrast"))
	}
	if len(clauses) > 0 {
		check.Conclusion += " Corrected for the judge's bias, " + strings.Join(clauses, "; ") + "."
		check.Conclusion += direction(score.Table.Score)
	}
	r.Conclusion += " " + check.Conclusion
	FillLabelWarnings(r.Warnings)
}

func agreement(check *findings.JudgeCheck, s marks.Score) string {
	if check.Share == nil {
		return "The judge rated none of the labelled replies."
	}
	kappa := "kappa is undefined, since neither varies"
	if check.Kappa != nil {
		kappa = "kappa " + decimal(*check.Kappa)
	}
	replies := text.Thousands(check.Replies) + " replies"
	if check.Replies == 1 {
		replies = "1 reply"
	}
	return fmt.Sprintf("Against the labels of %s, the judge%s gives the same rating %s of the time (%s).",
		replies, when(s.Named, " of "+s.Name), Percent(*check.Share), kappa)
}

func correctedContrast(c findings.CorrectedContrast, alpha float64) string {
	form := "%s is not shown to differ from %s (%s)"
	switch {
	case c.Conclusion == marks.TooFewCases:
		labelled := text.Count(c.Labelled, "labelled case")
		return fmt.Sprintf("nothing is concluded about %s and %s from only %s", c.B, c.A, labelled)
	case c.Conclusion == marks.Exploratory:
		form = "nothing is concluded about %s and %s from this run (%s)"
	case c.Conclusion == marks.Higher || c.Conclusion == marks.Lower:
		form = "%s scores " + string(c.Conclusion) + " than %s (%s)"
	case c.Conclusion == marks.Borderline:
		form += ", once the other contrasts are allowed for"
	case c.SurvivesMissing != nil:
		form += ", since skipped labels or missing ratings could undo that"
	}
	figures := fmt.Sprintf("%s, %s, where the judge gives %s",
		signed(*c.Estimate), Interval(*c.Low, *c.High, alpha), signed(*c.Judge))
	return fmt.Sprintf(form, c.B, c.A, figures)
}
