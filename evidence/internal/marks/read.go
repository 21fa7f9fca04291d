package marks

import (
	"cmp"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
)

// Add appends a block's row. It is usable if the block was started and has no gap.
func (t *Table) Add(run evidence.BlockRun) {
	t.identities.Add(t.Design, t.Name, run.Block)
	r := Row{
		Case:   t.Cases.Number(run.Block.Case.ID),
		Group:  t.Groups.Number(run.Block.Group()),
		Values: t.noValues(),
		Costs:  t.costsIn(run),
	}
	if r.Group == len(t.Factors) {
		t.Factors = append(t.Factors, run.Block.Factors)
		t.groupCells = append(t.groupCells, t.emptyCells(t.groupName(r.Group)))
	}
	for i, job := range run.Block.Jobs {
		t.learnKind(job)
		if column := t.Column(job.Condition); column >= 0 {
			r.Values[column] = Mean(Map(t.MarksOf(run, i), func(m evidence.Mark) float64 { return *m.Value }))
			r.Doubts = withValue(r.Doubts, len(r.Values), column, t.Design.Doubt(run, i, t.Name))
			r.Dropped = withValue(r.Dropped, len(r.Values), column, run.Jobs[i].Dropped)
		}
	}
	t.boundHalfJudged(run, &r)
	if t.Named && !slices.ContainsFunc(run.Block.Jobs, t.gives) {
		r.Void, r.Exempt = true, true
	} else if Started(run) {
		gaps := t.gapsIn(run)
		t.Gaps = append(t.Gaps, gaps...)
		r.Usable = len(gaps) == 0
		r.Void = len(gaps) == len(t.Conditions)-r.droppedCount() && !slices.ContainsFunc(gaps, Gap.isFailure)
	}
	if t.Pair != nil {
		r.Usable = r.Usable && !math.IsNaN(t.Under(t.Pair.Candidate)(r)-t.Under(t.Pair.Baseline)(r))
		if !r.Usable {
			r.Values, r.Doubts = t.noValues(), nil // those of one order alone would carry the judge's bias
		}
	}
	if r.Usable && !t.Numeric {
		t.countOutcomes(run, r)
	}
	t.Rows = append(t.Rows, r)
}

// withValue sets one of so many values. They stay nil while all are zero, as they are in most rows.
func withValue[T comparable](values []T, size, column int, value T) []T {
	if value == *new(T) {
		return values
	}
	if values == nil {
		values = make([]T, size)
	}
	values[column] = value
	return values
}

// boundHalfJudged takes back a share of wins that lacks a judging, since one order alone carries the judge's bias. The
// judgings that it has still bound it.
func (t *Table) boundHalfJudged(run evidence.BlockRun, r *Row) {
	if !t.Preference {
		return
	}
	for i, job := range run.Block.Jobs {
		column, planned := t.Column(job.Condition), 0.0
		for judge, other := range run.Block.Jobs {
			shows := func(part evidence.Part) bool { return part.Output == job.Name }
			if column >= 0 && t.gives(other) && !run.Jobs[judge].Dropped && slices.ContainsFunc(other.Shown(), shows) {
				planned++
			}
		}
		rated := float64(len(t.MarksOf(run, i)))
		if rated == 0 || rated >= planned {
			continue
		}
		if r.Bounds == nil {
			r.Bounds = slices.Repeat([]Range{t.Scale}, len(r.Values))
		}
		wins := r.Values[column] * rated
		r.Values[column], r.Bounds[column] = math.NaN(), Range{wins / planned, (wins + planned - rated) / planned}
	}
}

// MarksOf returns the marks that give a job a value of this score. Those of a rubric come one from each reply that
// rates both variants, since a judge of one alone compares nothing.
func (t *Table) MarksOf(run evidence.BlockRun, job int) (list []evidence.Mark) {
	for _, ran := range run.Jobs {
		at := t.placeIn(ran.Marks(), run.Block.Jobs[job].Name)
		if at >= 0 && (t.Pair == nil || t.Variants(run.Block, ran) != nil) {
			list = append(list, ran.Marks()[at])
		}
	}
	return list
}

// Variants returns the places, among the marks that a reply gave, of those for the Pair's baseline and candidate. It
// is nil unless the reply rates both.
func (t *Table) Variants(block evidence.Block, ran evidence.JobRun) []int {
	places := Map([]string{t.Pair.Baseline, t.Pair.Candidate}, func(variant string) int {
		return t.placeIn(ran.Marks(), block.Jobs[JobUnder(block, variant)].Name)
	})
	if slices.Contains(places, -1) {
		return nil
	}
	return places
}

func (t *Table) placeIn(given []evidence.Mark, job string) int {
	return slices.IndexFunc(given, func(m evidence.Mark) bool {
		return m.Job == job && m.Score == t.Name && m.Value != nil
	})
}

func (t *Table) noValues() []float64 { return slices.Repeat([]float64{math.NaN()}, len(t.Conditions)) }

func (t *Table) learnKind(job evidence.Job) {
	if job.Condition != "" && !slices.Contains(t.Subjects, job.Role) {
		t.Subjects = append(t.Subjects, job.Role)
	}
	scoring, gives := t.givenBy(job)
	if !gives {
		return
	}
	kind := score.Traits(scoring.Kind)
	t.Kind = scoring.Kind
	t.Numeric = t.Numeric || !kind.RightOrWrong
	t.Preference = t.Preference || scoring.Kind == evidence.ScorePreference
	t.LowerIsBetter = t.LowerIsBetter || kind.LowerIsBetter
	if kind.Source == score.FromJudge {
		t.Judge = job.Role
	}
}

// givenBy returns the way in which a job's reply gives this score, to the job itself or to others.
func (t *Table) givenBy(job evidence.Job) (_ evidence.Scoring, gives bool) {
	for _, given := range t.Design.Scorings(job) {
		if given.Measure.Name == t.Name {
			return given.Scoring, true
		}
	}
	return evidence.Scoring{}, false
}

func (t *Table) gives(job evidence.Job) bool {
	_, gives := job.Scores[t.Name]
	return gives
}

// Scoring returns the way in which a job gets this score, from its own reply or from a judge's.
func (t *Table) Scoring(block evidence.Block, job int) evidence.Scoring {
	_, scoring := t.Design.ScoringJob(block, job, t.Name)
	return scoring
}

// Finish follows the last row.
func (t *Table) Finish() {
	t.joinCopies()
	t.leaveOutBrokenCases()
	t.Contrasts = t.TestPlanned()
}

// leaveOutBrokenCases excludes a judged pair's case if any of its blocks is left out.
func (t *Table) leaveOutBrokenCases() {
	if t.Pair == nil {
		return
	}
	broken := make([]bool, len(t.Cases.List))
	for _, r := range t.Rows {
		broken[r.Case] = broken[r.Case] || !r.Usable
	}
	for i, r := range t.Rows {
		t.Rows[i].Usable = !broken[r.Case]
	}
}

// Begun reports whether anything was sent for a job, or it is an episode that ended before its first call.
func Begun(job evidence.JobRun) bool { return len(job.Attempts) > 0 || job.Done != nil }

// Started reports whether any of a block's jobs was begun.
func Started(run evidence.BlockRun) bool { return slices.ContainsFunc(run.Jobs, Begun) }

// JobNamed returns the place in a block of the job with this name, or -1.
func JobNamed(block evidence.Block, name string) int {
	return slices.IndexFunc(block.Jobs, func(job evidence.Job) bool { return job.Name == name })
}

// JobUnder returns the place in a block of the job with this condition, or -1.
func JobUnder(block evidence.Block, condition string) int {
	return slices.IndexFunc(block.Jobs, func(job evidence.Job) bool { return job.Condition == condition })
}

// ConditionOf returns a job's condition, or that of the one job that it judges.
func ConditionOf(block evidence.Block, job evidence.Job) string {
	if job.Judges != "" {
		return block.Jobs[JobNamed(block, job.Judges)].Condition
	}
	return job.Condition
}

// The causes of a [Gap] that are not words of the journal.
const (
	NotRun     = "not_run"
	Unfinished = "unfinished"
	ScoreError = "score_error"
	// NoValue is no failure: the score had nothing to measure, as drift in an episode that made no write.
	NoValue = "no_write"
)

// A Gap is a job that kept its block out of the comparison.
type Gap struct {
	Block     string `json:"block"`
	Case      string `json:"case"`
	Job       string `json:"job"`
	Condition string `json:"condition,omitempty"`
	// Cause is the class of a failed attempt, the outcome of a response that could not be used, the ending of an
	// episode that is not scored, [NotRun], [ScoreError] or [NoValue].
	Cause   string            `json:"cause"`
	Finding *evidence.Finding `json:"finding,omitzero"`
	// Message is left for package wording, which takes it from the fields above and below.
	Message string `json:"message"`

	// Row is the block's in the table.
	Row     int  `json:"-"`
	Episode bool `json:"-"`
	Calls   int  `json:"-"`
	// Last is the reply to the last of the Calls, if one was recorded.
	Last *evidence.Reply `json:"-"`
	// Error is that of an episode or a metric.
	Error string `json:"-"`
	// Replied is true if the condition's own job has a response.
	Replied bool `json:"-"`
}

func (g Gap) isFailure() bool { return g.Cause != NoValue }

// gapsIn lists causes only: a skipped job is the effect of one, and the jobs that a stop left unsent are one cause
// between them.
func (t *Table) gapsIn(run evidence.BlockRun) (gaps []Gap) {
	for i, job := range run.Block.Jobs {
		if _, gives := t.givenBy(job); !gives && job.Condition == "" || run.Jobs[i].Dropped {
			continue
		}
		for run.Jobs[i].Skip != nil {
			i = JobNamed(run.Block, run.Jobs[i].Skip.Needs)
		}
		gap := t.gapAt(run, i)
		explains := func(other Gap) bool {
			return other.Job == gap.Job || other.Job == job.Judges || other.Cause == NotRun && gap.Cause == NotRun
		}
		if gap.Cause != "" && !slices.ContainsFunc(gaps, explains) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// gapAt has no Cause if what the job came to can be used.
func (t *Table) gapAt(run evidence.BlockRun, i int) Gap {
	job, ran := run.Block.Jobs[i], run.Jobs[i]
	gap := Gap{
		Row:       len(t.Rows),
		Block:     run.Block.ID,
		Case:      run.Block.Case.ID,
		Job:       job.Name,
		Condition: ConditionOf(run.Block, job),
		Episode:   job.Episode != nil,
		Calls:     len(ran.Attempts),
		Replied:   job.Judges != "" || ran.Response() != nil,
	}
	if gap.Calls > 0 && ran.Attempts[gap.Calls-1].Result != nil {
		gap.Last = &ran.Attempts[gap.Calls-1].Result.Reply
	}
	if ran.Done != nil {
		gap.Error = ran.Done.Error
	}
	_, gives := t.givenBy(job)
	switch {
	case !Begun(ran):
		gap.Cause = NotRun
	case ran.Response() == nil && (gap.Episode || gap.Last == nil):
		gap.Cause = string(ran.Ending())
	case ran.Response() == nil:
		gap.Cause = string(gap.Last.Class)
	case gives:
		gap.Cause, gap.Error = t.whyNoValue(ran.Marks())
	case ran.Finding() != nil:
		gap.Cause, gap.Finding = string(evidence.FailedCheck), ran.Finding()
	}
	return gap
}

// whyNoValue takes the marks that a reply gave. The cause is empty if this score has its value.
func (t *Table) whyNoValue(given []evidence.Mark) (cause, metricError string) {
	i := slices.IndexFunc(given, func(m evidence.Mark) bool { return m.Score == t.Name })
	switch {
	case i < 0:
		return NotRun, ""
	case given[i].Value != nil:
		return "", ""
	case given[i].Error != "":
		return ScoreError, given[i].Error
	}
	return cmp.Or(string(given[i].Outcome), NoValue), ""
}

// OnlyLacksByNature is true if blocks are left out, and for no other reason than [NoValue].
func (t *Table) OnlyLacksByNature() bool {
	blocks := map[string]bool{}
	for _, gap := range t.Gaps {
		blocks[gap.Block] = true
	}
	return len(blocks) > 0 && len(blocks) == t.BlocksLeftOut() && !slices.ContainsFunc(t.Gaps, Gap.isFailure)
}
