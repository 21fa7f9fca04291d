package labels

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/paired"
)

// Check sets the Labels of a run's analysis, and adds their warnings. Nothing else in it rests on them.
func Check(run *audit.Run, result *findings.Result, sheet FilledSheet) error {
	if _, err := judgedTable(result, ""); err != nil {
		return fmt.Errorf("%s: %w", run.Dir, err)
	}
	found, err := findReplies(run, result)
	if err != nil {
		return err
	}
	replies, err := match(run.Dir, found, sheet)
	if err != nil {
		return err
	}
	t := replies[0].table
	check := &findings.JudgeCheck{Sheet: sheet.Name, Score: t.Name, Replies: len(replies)}
	check.Agreement, check.Dimensions = agreeByRating(t, replies)
	cases, skipped := casesOf(t, firstLabels(t, found), replies), 0
	for column, condition := range t.Conditions {
		s := sampleOf(cases, func(values []float64) float64 { return values[column] })
		judged, _ := t.Level(t.Rows, condition)
		mean := findings.CorrectedMean{Condition: condition, Corrected: correct(t, s, judged, t.Scale)}
		check.Means = append(check.Means, mean)
		skipped = max(skipped, mean.Skipped)
	}
	for _, pair := range t.Planned {
		contrast := correctContrast(t, pair, cases)
		if t.OfShard() || t.Worthless() {
			contrast.Conclusion, contrast.SurvivesMissing = marks.Exploratory, nil
		}
		check.Contrasts = append(check.Contrasts, contrast)
		skipped = max(skipped, contrast.Skipped)
	}
	result.Labels = check

	result.WarnIf(skipped > 0, findings.Warning{Code: SkippedLabels, Count: skipped})
	result.WarnIf(len(t.PlannedLevels) > 0, findings.Warning{Code: UncorrectedLevels})
	return nil
}

// agreeByRating sets each of the judge's ratings against its label: all together, and by dimension if there are
// several.
func agreeByRating(t *marks.Table, replies []*labelledReply) (findings.Agreement, []findings.DimensionAgreement) {
	exactly := func(rating float64) float64 { return rating }
	var allLabels, allJudged []float64
	var byDimension []findings.DimensionAgreement
	dimensions := dimensionsOf(t)
	for d := range max(1, len(dimensions)) {
		var labels, judged []float64
		for _, reply := range replies {
			for _, ratings := range reply.ratings {
				labels = append(labels, reply.labels[d])
				judged = append(judged, ratings[d])
			}
		}
		allLabels = append(allLabels, labels...)
		allJudged = append(allJudged, judged...)
		if len(dimensions) > 1 {
			agreement := agree(labels, judged, exactly)
			byDimension = append(byDimension, findings.DimensionAgreement{ID: dimensions[d].ID, Agreement: agreement})
		}
	}
	return agree(allLabels, allJudged, exactly), byDimension
}

// agree takes two values to agree if they have one class.
func agree(labels, judged []float64, class func(float64) float64) findings.Agreement {
	share, kappa := paired.Kappa(marks.Map(labels, class), marks.Map(judged, class))
	a := findings.Agreement{
		Share: marks.Defined(share),
		Kappa: marks.Defined(kappa),
		Bias:  marks.Defined(marks.Mean(judged) - marks.Mean(labels)),
	}
	// Rounding would give a correlation to values that never vary.
	if len(labels) > 1 && slices.Min(labels) < slices.Max(labels) && slices.Min(judged) < slices.Max(judged) {
		a.Correlation = new(max(-1, min(1, stat.Correlation(labels, judged, nil))))
	}
	return a
}

// A labelledCase holds one block's values, by condition. Its labels are NaN where there is none.
type labelledCase struct {
	labels, judged []float64
	// byHand is false if no person gave any of the labels.
	byHand bool
}

// casesOf returns every judged case, in the order of the draw. A case is its drawn block, unless another has
// its labels, as it may once the run has been resumed.
func casesOf(t *marks.Table, labels [][]float64, replies []*labelledReply) []labelledCase {
	rowOf := map[int]int{}
	for _, reply := range replies {
		if t.Rows[reply.row].Usable {
			labels[reply.row][reply.column] = marks.Mean(reply.labels)
			rowOf[t.Rows[reply.row].Case] = reply.row
		}
	}
	drawn, inSample := drawRows(t), false
	cases := make([]labelledCase, len(drawn))
	for i, row := range slices.Backward(drawn) {
		labelled, byHand := rowOf[t.Rows[row].Case]
		if byHand {
			row, inSample = labelled, true
		}
		cases[i] = labelledCase{labels[row], t.Rows[row].Values, byHand}
		if !inSample { // the later cases that need no label would make it no random one
			cases[i].labels = slices.Repeat([]float64{math.NaN()}, len(t.Conditions))
		}
	}
	return cases
}

// A sample is one figure of each case. labels and judged are parallel.
type sample struct {
	labels, judged, unlabelled []float64
	// skipped is the number at the start of unlabelled that were drawn before the last label.
	skipped int
}

func sampleOf(cases []labelledCase, figure func(values []float64) float64) (s sample) {
	for _, c := range cases {
		label, judged := figure(c.labels), figure(c.judged)
		switch {
		case math.IsNaN(judged):
		case math.IsNaN(label):
			s.unlabelled = append(s.unlabelled, judged)
		default:
			s.labels = append(s.labels, label)
			s.judged = append(s.judged, judged)
			s.skipped = len(s.unlabelled)
		}
	}
	return s
}

// filledIn gives every skipped case this label.
func (s sample) filledIn(label float64) sample {
	return sample{
		labels:     slices.Concat(s.labels, slices.Repeat([]float64{label}, s.skipped)),
		judged:     slices.Concat(s.judged, s.unlabelled[:s.skipped]),
		unlabelled: s.unlabelled[s.skipped:],
	}
}

func correct(t *marks.Table, s sample, byJudge float64, limits marks.Range) findings.Corrected {
	c := findings.Corrected{
		Cases: len(s.labels) + len(s.unlabelled), Labelled: len(s.labels), Skipped: s.skipped,
		Judge: marks.Defined(t.Snap(byJudge)),
	}
	if c.Labelled > 0 {
		held := func(value float64) *float64 { return new(t.Snap(max(limits.Low, min(limits.High, value)))) }
		got := paired.CorrectJudge(s.labels, s.judged, s.unlabelled, t.Span(), t.IntervalAlpha())
		c.Labels, c.Lambda = held(marks.Mean(s.labels)), &got.Lambda
		c.Estimate, c.Low, c.High = held(got.Estimate), held(got.Low), held(got.High)
	}
	return c
}

func correctContrast(t *marks.Table, pair evidence.Contrast, cases []labelledCase) findings.CorrectedContrast {
	a, b, span := t.Column(pair.A), t.Column(pair.B), t.Span()
	difference := func(values []float64) float64 { return t.Snap(values[b] - values[a]) }
	rated := slices.DeleteFunc(slices.Clone(cases), func(c labelledCase) bool { return !c.byHand })
	s, byHand := sampleOf(cases, difference), sampleOf(rated, difference)
	sign := func(difference float64) float64 { return float64(cmp.Compare(difference, 0)) }
	c := findings.CorrectedContrast{
		A: pair.A, B: pair.B, Conclusion: marks.Inconclusive,
		Corrected: correct(t, s, marks.Mean(t.Differences(pair.A, pair.B)), marks.Range{Low: -span, High: span}),
		Agreement: agree(byHand.labels, byHand.judged, sign),
	}
	if c.Labelled < marks.CasesToClaim(t.Alpha, len(t.Planned)) {
		c.Conclusion = marks.TooFewCases
		return c
	}
	side, claim := 1.0, marks.Higher
	if *c.Estimate < 0 {
		side, claim = -1, marks.Lower
	}
	// clearance is how far the interval stays from 0, on the side of the estimate.
	clearance := func(s sample, alpha float64) float64 {
		got := paired.CorrectJudge(s.labels, s.judged, s.unlabelled, span, alpha)
		return min(side*got.Low, side*got.High)
	}
	divided := min(t.Alpha/float64(len(t.Planned)), t.IntervalAlpha())
	if clearance(s, divided) > 0 {
		// A block that the judge did not rate could take its difference from one end to the other.
		c.SurvivesMissing = new(clearance(s.filledIn(-side*span), divided) > 2*span*shareLeftOut(t))
		if *c.SurvivesMissing {
			c.Conclusion = claim
		}
	} else if clearance(s, t.IntervalAlpha()) > 0 {
		c.Conclusion = marks.Borderline
	}
	return c
}

// shareLeftOut is the mean over the planned cases of the share of their blocks that is not compared, or is
// in doubt.
func shareLeftOut(t *marks.Table) float64 {
	all := t.WholePlan()
	for i, r := range t.Rows {
		all[i].Values = []float64{1}
		if r.Usable && r.Doubts == nil {
			all[i].Values[0] = 0
		}
	}
	return marks.Mean(marks.CaseMeans(all, func(r marks.Row) float64 { return r.Values[0] }))
}
