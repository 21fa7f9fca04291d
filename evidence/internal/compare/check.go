package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Check says whether the new run of a [Comparison] is worse than the old.
type Check struct {
	Score  string  `json:"score"`
	Margin float64 `json:"margin"`
	Result Result  `json:"result"`
	Reason string  `json:"reason"`

	// Obstacle is set if the result is [Undecided].
	Obstacle Obstacle `json:"-"`
	// Conditions are those that regressed, or might have.
	Conditions []string `json:"-"`
	// Missing and Doubts say which replies are in the way, for [RepliesCouldUndo] and [RepliesCouldHide]. The doubts
	// are those of one run: the new one's could undo a regression, and the old one's could hide one.
	Missing bool             `json:"-"`
	Doubts  []marks.Doubtful `json:"-"`
	// RuledOut is true if every interval lies within the margin, even at the worst.
	RuledOut bool `json:"-"`
}

// A Result is the outcome of a [Check].
type Result string

// The results.
const (
	// Regression means that under some condition the new run is shown to be worse, by more than the margin, however
	// the missing and doubtful replies and the unpaired cases might have gone.
	Regression Result = "regression"
	// NoRegression means that none is shown, however they might have gone. It is no proof of equality.
	NoRegression Result = "no_regression"
	Undecided    Result = "undecided"
)

// An Obstacle is what leaves a check undecided.
type Obstacle int

// The obstacles.
const (
	NoSharedCase Obstacle = iota + 1
	// RepliesCouldUndo a regression that the others show, and RepliesCouldHide one that they do not. They are
	// missing or doubtful.
	RepliesCouldUndo
	RepliesCouldHide
	// UnpairedCouldUndo and UnpairedCouldHide say the same of the old run's cases that were changed or removed.
	UnpairedCouldUndo
	UnpairedCouldHide
	// LookCouldHide one in the cases that it left out.
	LookCouldHide
	// UnfitRun falls short of its protocol.
	UnfitRun
	// WorthlessRun had its prompts cut, or its replies.
	WorthlessRun
	// CouldNotFail means that even the worst score in every shared case would show no regression.
	CouldNotFail
)

// check takes the first score's table for each pair of conditions.
func (c *Comparison) check(tables []*marks.Table, margin float64) (*Check, error) {
	s := c.Scores[0].New.Score
	if !(margin >= 0 && margin < s.Span()) {
		return nil, fmt.Errorf("the margin is %g, and %s runs from %g to %g; give the drop that you can accept "+
			"in its units, such as %.3g", margin, s.Name, s.Scale.Low, s.Scale.High, 0.03*s.Span())
	}
	regressed := func(family []marks.Contrast) (conditions []string) {
		for _, contrast := range family {
			if contrast.Shown() && s.Snap(s.Gain(*contrast.Difference)+margin) < 0 {
				conditions = append(conditions, contrast.Condition)
			}
		}
		return conditions
	}
	withUnpaired := c.extended(tables, c.Pairing.unpaired)
	withUntaken := c.extended(withUnpaired, c.Pairing.untaken)
	worstOfAll := c.supposing(withUntaken, atWorst)
	var (
		seen         = regressed(c.supposing(tables, asScored))
		couldRegress = regressed(c.supposing(tables, allLost))
		pairedAtBest = regressed(c.supposing(tables, atBest))
		// The cases before a look are a random sample, so those after it cannot undo what they show.
		allAtBest       = regressed(c.supposing(withUnpaired, atBest))
		pairedAtWorst   = regressed(c.supposing(tables, atWorst))
		unpairedAtWorst = regressed(c.supposing(withUnpaired, atWorst))
		allAtWorst      = regressed(worstOfAll)
	)

	check := &Check{Score: s.Name, Margin: margin, Result: Undecided}
	check.RuledOut = !slices.ContainsFunc(worstOfAll, func(contrast marks.Contrast) bool {
		tooFew := contrast.Conclusion == marks.TooFewCases
		return tooFew || min(s.Gain(*contrast.Low), s.Gain(*contrast.High)) < -margin
	})
	switch {
	case c.Worthless() != nil:
		check.Obstacle = WorthlessRun
	case len(c.Pairing.Blocks) == 0:
		check.Obstacle = NoSharedCase
	case len(allAtBest) > 0:
		check.Result, check.Conditions = Regression, allAtBest
	case len(pairedAtBest) > 0:
		check.Obstacle, check.Conditions = UnpairedCouldUndo, pairedAtBest
	case len(seen) > 0:
		check.Obstacle, check.Conditions = RepliesCouldUndo, seen
		c.findRepliesInTheWay(check, tables, 1)
	case len(pairedAtWorst) > 0:
		check.Obstacle, check.Conditions = RepliesCouldHide, pairedAtWorst
		c.findRepliesInTheWay(check, tables, 0)
	case c.Unfit() != nil:
		check.Obstacle = UnfitRun
	case len(unpairedAtWorst) > 0:
		check.Obstacle, check.Conditions = UnpairedCouldHide, unpairedAtWorst
	case len(allAtWorst) > 0:
		check.Obstacle, check.Conditions = LookCouldHide, allAtWorst
	case len(couldRegress) == 0 && !check.RuledOut:
		check.Obstacle = CouldNotFail
	default:
		check.Result = NoRegression
	}
	return check, nil
}

// findRepliesInTheWay looks under the check's conditions. It takes the doubts of one run, the old being 0.
func (c *Comparison) findRepliesInTheWay(check *Check, tables []*marks.Table, run int) {
	for i, t := range tables {
		condition := c.Pairing.Conditions[i]
		if !slices.Contains(check.Conditions, condition.New) {
			continue
		}
		lacksValue := func(r marks.Row) bool { return !r.Usable && !r.Void }
		check.Missing = check.Missing || slices.ContainsFunc(t.Rows, lacksValue)
		check.Doubts = append(check.Doubts, c.doubtsOf(c.Scores[0], condition, run)...)
	}
}

// Unfit says how one of the runs falls short of its protocol, or is nil.
func (c *Comparison) Unfit() *marks.Unfit {
	return cmp.Or(c.Scores[0].Old.Unfit, c.Scores[0].New.Unfit)
}

// extended returns copies of the tables with more cases, each of which one run or both lack.
func (c *Comparison) extended(tables []*marks.Table, cases []caseRows) (longer []*marks.Table) {
	unknown := entry{value: math.NaN()}
	for i, t := range tables {
		s, condition := c.Scores[0], c.Pairing.Conditions[i]
		before, after := sideOf(s.Old, condition.Old), sideOf(s.New, condition.New)
		rows, number := slices.Clone(t.Rows), 0
		for _, r := range rows {
			number = max(number, r.Case)
		}
		for _, lacking := range cases {
			number++
			for _, row := range lacking.old {
				rows = append(rows, pairedRow(number, before.at(row), unknown))
			}
			for _, row := range lacking.new {
				rows = append(rows, pairedRow(number, unknown, after.at(row)))
			}
			if lacking.old == nil && lacking.new == nil {
				rows = append(rows, pairedRow(number, unknown, unknown))
			}
		}
		copied := *t
		copied.Rows = rows
		longer = append(longer, &copied)
	}
	return longer
}

// A supposition gives, for each case, the new run's value minus the old one's.
type supposition func(t *marks.Table) []float64

func asScored(t *marks.Table) []float64 { return t.Differences(t.Conditions[0], t.Conditions[1]) }

// atBest and atWorst settle each missing or doubtful value for the new run, and against it.
func atBest(t *marks.Table) []float64 {
	return t.DifferencesAgainst(-t.BetterSide(), t.Conditions[0], t.Conditions[1])
}

func atWorst(t *marks.Table) []float64 {
	return t.DifferencesAgainst(t.BetterSide(), t.Conditions[0], t.Conditions[1])
}

// allLost gives the new run the worst score in every case.
func allLost(t *marks.Table) []float64 {
	worst := t.Scale.Low + t.Scale.High - t.Best()
	return marks.Map(marks.CaseMeans(t.WholePlan(), func(r marks.Row) float64 { return worst - r.Values[0] }), t.Snap)
}

// supposing concludes under each condition.
func (c *Comparison) supposing(tables []*marks.Table, differences supposition) []marks.Contrast {
	var family []marks.Contrast
	for i, t := range tables {
		contrast := t.Measure(c.Runs[0].Name, c.Runs[1].Name, differences(t))
		contrast.Condition = c.Pairing.Conditions[i].New
		family = append(family, contrast)
	}
	tables[0].Conclude(family)
	return family
}
