package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/paired"
	"github.com/labspec/labspec/evidence/text"
)

// A JudgeCheck holds a judge against labels for a sample of the replies that it rated.
type JudgeCheck struct {
	Sheet      string `json:"sheet"`
	Score      string `json:"score"`
	Conclusion string `json:"conclusion"`
	// Replies counts those that have a label.
	Replies int `json:"replies"`
	// Agreement sets each of the judge's ratings against its label. Dimensions does so for each of a
	// rubric's, if it has several.
	Agreement
	Dimensions []DimensionAgreement `json:"dimensions,omitempty"`
	// Means are by condition, and Contrasts are the planned ones between conditions.
	Means     []CorrectedMean     `json:"means"`
	Contrasts []CorrectedContrast `json:"contrasts"`
}

// Agreement says how far a judge and the labels go together.
type Agreement struct {
	// Share is that of the items on which they agree, and Kappa is Cohen's.
	Share *float64 `json:"agreement"`
	Kappa *float64 `json:"kappa"`
	// Correlation is Pearson's.
	Correlation *float64 `json:"correlation"`
	// Bias is the mean of the judge's value minus the label.
	Bias *float64 `json:"bias"`
}

// A DimensionAgreement is that on one dimension of a rubric.
type DimensionAgreement struct {
	ID string `json:"id"`
	Agreement
}

// Corrected is a figure as the judge gives it, and as labels for every case would.
type Corrected struct {
	// Labelled counts those of the judged Cases that have the labels which the figure needs. Skipped
	// counts the others that were drawn before the last of them.
	Cases    int `json:"cases"`
	Labelled int `json:"labelled"`
	Skipped  int `json:"skipped"`
	// Judge is over all the cases, and Labels over the labelled ones.
	Judge  *float64 `json:"judge"`
	Labels *float64 `json:"labels"`
	// Estimate, Low, High and Lambda are those of [paired.CorrectJudge], held to the scale.
	Estimate *float64 `json:"corrected"`
	Low      *float64 `json:"low"`
	High     *float64 `json:"high"`
	Lambda   *float64 `json:"lambda"`
}

// A CorrectedMean is that of one condition.
type CorrectedMean struct {
	Condition string `json:"condition"`
	Corrected
}

// A CorrectedContrast is B minus A.
type CorrectedContrast struct {
	A string `json:"a"`
	B string `json:"b"`
	Corrected
	// Agreement's Share and Kappa are about which of the two replies is ahead, or neither.
	Agreement
	// Conclusion is [Higher] or [Lower] if the interval excludes 0 at a level that is divided among the
	// contrasts, and [Borderline] if only Low to High does.
	Conclusion Conclusion `json:"conclusion"`
	// SurvivesMissing is false if that is so only without the skipped cases and the blocks that the judge
	// did not rate. The conclusion is then [Inconclusive]. It is nil where no difference is shown.
	SurvivesMissing *bool `json:"survives_missing"`
}

// WithLabels is [Of], with the result's Labels set, and its conclusion and warnings extended by theirs.
// Nothing else in it rests on the labels.
func WithLabels(run *audit.Run, labels FilledSheet) (*Result, error) {
	m := newLabelMatcher(run, labels)
	result, err := Of(run, m.add)
	if err != nil {
		return nil, err
	}
	t, err := result.judgedTable(m.score)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run.Dir, err)
	}
	if err := m.finish(run.Dir); err != nil {
		return nil, err
	}
	check, cases := &JudgeCheck{Sheet: labels.Name, Score: t.id, Replies: len(m.replies)}, m.cases(t)
	check.agree(t.adapter.(judgedAdapter).dimensions(), m.replies)
	for i, condition := range t.conditions {
		s := sampleOf(cases, func(values []float64) float64 { return values[i] })
		level, _ := t.level(t.rows, condition)
		check.Means = append(check.Means, CorrectedMean{condition, t.corrected(s, level, t.scale)})
	}
	for _, pair := range t.planned {
		contrast := t.correctContrast(pair, cases)
		if t.ofShard {
			contrast.Conclusion, contrast.SurvivesMissing = Exploratory, nil
		}
		check.Contrasts = append(check.Contrasts, contrast)
	}
	check.Conclusion = check.inWords(t)
	result.Labels, result.Conclusion = check, result.Conclusion+" "+check.Conclusion
	result.Warnings = append(result.Warnings, check.warnings(t, run.Audit.Stop)...)
	return result, nil
}

// agreementOf compares the values as class sorts them.
func agreementOf(labels, judged []float64, class func(float64) float64) Agreement {
	share, kappa := paired.Kappa(mapped(labels, class), mapped(judged, class))
	a := Agreement{Share: defined(share), Kappa: defined(kappa), Bias: defined(mean(judged) - mean(labels))}
	// Rounding would give a correlation to values that never vary.
	if len(labels) > 1 && slices.Min(labels) < slices.Max(labels) && slices.Min(judged) < slices.Max(judged) {
		a.Correlation = new(max(-1, min(1, stat.Correlation(labels, judged, nil))))
	}
	return a
}

func (c *JudgeCheck) agree(dimensions []string, replies []labelledReply) {
	exactly := func(rating float64) float64 { return rating }
	var allLabels, allJudged []float64
	for d, id := range dimensions {
		var labels, judged []float64
		for _, reply := range replies {
			for _, ratings := range reply.judgements {
				labels, judged = append(labels, reply.labels[d]), append(judged, ratings[d])
			}
		}
		if allLabels, allJudged = append(allLabels, labels...), append(allJudged, judged...); len(dimensions) > 1 {
			c.Dimensions = append(c.Dimensions, DimensionAgreement{id, agreementOf(labels, judged, exactly)})
		}
	}
	c.Agreement = agreementOf(allLabels, allJudged, exactly)
}

// A sample is one figure of each case. labels and judged are parallel.
type sample struct {
	labels, judged, unlabelled []float64
	// skipped is the number at the start of unlabelled that were drawn before the last label.
	skipped int
}

func sampleOf(cases []labelledCase, figure func(values []float64) float64) (s sample) {
	for _, c := range cases {
		switch label, judged := figure(c.labels), figure(c.judged); {
		case math.IsNaN(judged):
		case math.IsNaN(label):
			s.unlabelled = append(s.unlabelled, judged)
		default:
			s.labels, s.judged, s.skipped = append(s.labels, label), append(s.judged, judged), len(s.unlabelled)
		}
	}
	return s
}

// filledIn gives every skipped case this label.
func (s sample) filledIn(label float64) sample {
	return sample{
		labels: slices.Concat(s.labels, slices.Repeat([]float64{label}, s.skipped)),
		judged: slices.Concat(s.judged, s.unlabelled[:s.skipped]), unlabelled: s.unlabelled[s.skipped:],
	}
}

func (t *table) correction(s sample, alpha float64) paired.Correction {
	return paired.CorrectJudge(s.labels, s.judged, s.unlabelled, t.span(), alpha)
}

func (t *table) corrected(s sample, byJudge float64, limits Range) Corrected {
	c := Corrected{Cases: len(s.labels) + len(s.unlabelled), Labelled: len(s.labels), Skipped: s.skipped, Judge: defined(t.snap(byJudge))}
	if c.Labelled > 0 {
		held := func(value float64) *float64 { return new(t.snap(max(limits.Low, min(limits.High, value)))) }
		got := t.correction(s, t.alpha)
		c.Labels, c.Estimate, c.Low, c.High, c.Lambda = held(mean(s.labels)), held(got.Estimate), held(got.Low), held(got.High), &got.Lambda
	}
	return c
}

func (t *table) correctContrast(pair evidence.Contrast, cases []labelledCase) CorrectedContrast {
	a, b := t.column(pair.A), t.column(pair.B)
	s := sampleOf(cases, func(values []float64) float64 { return t.snap(values[b] - values[a]) })
	c := CorrectedContrast{
		A: pair.A, B: pair.B, Conclusion: Inconclusive,
		Corrected: t.corrected(s, mean(t.differences(t.rows, pair.A, pair.B)), Range{-t.span(), t.span()}),
		Agreement: agreementOf(s.labels, s.judged, func(difference float64) float64 { return float64(cmp.Compare(difference, 0)) }),
	}
	if c.Labelled < casesToClaim(t.alpha, len(t.planned)) {
		c.Conclusion = TooFewCases
		return c
	}
	side, claim := 1.0, Higher
	if *c.Estimate < 0 {
		side, claim = -1, Lower
	}
	// clearance is how far the interval stays from 0, on the side of the estimate.
	clearance := func(s sample, alpha float64) float64 {
		got := t.correction(s, alpha)
		return min(side*got.Low, side*got.High)
	}
	if divided := t.alpha / float64(len(t.planned)); clearance(s, divided) > 0 {
		// A block that the judge did not rate could take its difference from one end to the other.
		c.SurvivesMissing = new(clearance(s.filledIn(-side*t.span()), divided) > 2*t.span()*t.shareLeftOut())
		if *c.SurvivesMissing {
			c.Conclusion = claim
		}
	} else if clearance(s, t.alpha) > 0 {
		c.Conclusion = Borderline
	}
	return c
}

// shareLeftOut is the mean over the planned cases of the share of their blocks that is not compared.
func (t *table) shareLeftOut() float64 {
	all := t.wholePlan()
	for i, r := range t.rows {
		if all[i].values = []float64{1}; r.usable {
			all[i].values[0] = 0
		}
	}
	return mean(caseMeans(all, func(r row) float64 { return r.values[0] }))
}

func (c *JudgeCheck) inWords(t *table) string {
	words := "The judge rated none of the labelled replies."
	if c.Share != nil {
		kappa := "kappa is undefined, since neither varies"
		if c.Kappa != nil {
			kappa = "kappa " + decimal(*c.Kappa)
		}
		judge := "the judge"
		if t.id != singleScore {
			judge += " of " + t.id
		}
		words = fmt.Sprintf("Against the labels of %s, %s gives the same rating %s of the time (%s).", replies(c.Replies), judge, percent(*c.Share), kappa)
	}
	var clauses []string
	for _, contrast := range c.Contrasts[:min(len(c.Contrasts), mostNamed)] {
		clauses = append(clauses, contrast.inWords(t.alpha))
	}
	if more := len(c.Contrasts) - mostNamed; more > 0 {
		clauses = append(clauses, "the table has "+text.Count(more, "more contrast"))
	}
	if len(clauses) == 0 {
		return words
	}
	return words + " Corrected for the judge's bias, " + strings.Join(clauses, "; ") + "." + t.direction()
}

func replies(n int) string {
	if n == 1 {
		return "1 reply"
	}
	return text.Thousands(n) + " replies"
}

func (c CorrectedContrast) inWords(alpha float64) string {
	form := "%s is not shown to differ from %s (%s)"
	switch {
	case c.Conclusion == TooFewCases:
		return fmt.Sprintf("nothing is concluded about %s and %s from only %s", c.B, c.A, text.Count(c.Labelled, "labelled case"))
	case c.Conclusion == Exploratory:
		form = "nothing is concluded about %s and %s from one shard (%s)"
	case c.Conclusion == Higher:
		form = "%s scores higher than %s (%s)"
	case c.Conclusion == Lower:
		form = "%s scores lower than %s (%s)"
	case c.Conclusion == Borderline:
		form += ", once the other contrasts are allowed for"
	case c.SurvivesMissing != nil:
		form += ", since skipped labels or missing ratings could undo that"
	}
	return fmt.Sprintf(form, c.B, c.A, fmt.Sprintf("%s, %s, where the judge gives %s", signed(*c.Estimate), intervalInWords(*c.Low, *c.High, alpha), signed(*c.Judge)))
}

func (c *JudgeCheck) warnings(t *table, stop evidence.Stop) (list []Warning) {
	skipped := 0
	for _, m := range c.Means {
		skipped = max(skipped, m.Skipped)
	}
	for _, contrast := range c.Contrasts {
		skipped = max(skipped, contrast.Skipped)
	}
	if skipped > 0 {
		list = append(list, warn("skipped_labels", "Labels are missing for %s drawn before the last that has them. If the hard ones were skipped, the corrected figures are biased; fill in the sheet from the top, without gaps.",
			text.Count(skipped, "case")))
	}
	if stop == evidence.StopDecided || stop == evidence.StopFutile {
		list = append(list, warn("after_look", "The run stopped at a look, which the corrected interval does not allow for."))
	}
	if len(t.plannedLevels) > 0 {
		list = append(list, warn("uncorrected_levels", "The labels correct the contrasts between conditions, and not those between levels."))
	}
	return list
}
