package evidence

import (
	"cmp"
	"slices"
)

// A Measure declares a named, bounded score. Every job that has a condition gets a value of it, a [Mark], from its
// own reply or from that of a job that judges it.
type Measure struct {
	Name string `json:"name"`
	// Min and Max default to 0 and 1, which a score that is right or wrong must keep.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// LowerIsBetter is true of a score such as drift.
	LowerIsBetter bool `json:"lower_is_better,omitzero"`
}

// A Mark is one value of one score, for one job.
type Mark struct {
	// Job gets the mark. It is another than the job whose reply gave it, if that is a judge.
	Job   string `json:"job"`
	Score string `json:"score"`
	// Value is nil for a missing score, which is not a zero: a judge refused, or a function failed.
	Value *float64 `json:"value,omitzero"`
	// Outcome is empty for a score that is only a number.
	Outcome Outcome `json:"outcome,omitempty"`
	// Doubt, if set, says why the reply may deserve the best value in place of the one that it has. A conclusion must
	// hold either way.
	Doubt Doubt `json:"doubt,omitempty"`
	// Lure is the label of the wrong answer given, if it is one of the scoring's lures.
	Lure string `json:"lure,omitempty"`
	// Label is the name under which a judge of several outputs saw this one.
	Label string `json:"label,omitempty"`
	// Dimensions are a rubric's ratings, in its order. Value is their mean.
	Dimensions []float64 `json:"dimensions,omitempty"`
	// Error is that of a ScoreMetric without a value.
	Error string `json:"error,omitempty"`
	// Note is what a ScoreMetric had to report, such as why a test command failed.
	Note string `json:"note,omitempty"`
}

// A Doubt is a reason not to trust a mark that is below the best.
type Doubt string

// The doubts.
const (
	// DoubtCutOff is that of a reply which the output limit ended.
	DoubtCutOff Doubt = "cut_off"
	// DoubtAmbiguous is that of a reply which gives the expected answer, but not plainly or not alone.
	DoubtAmbiguous Doubt = "ambiguous"
	// DoubtForm is that of a reply which the design's score fails, and [ScoreAnswer] would pass.
	DoubtForm Doubt = "form"
)

// WithDimensions returns the mark with a rubric's ratings, and their mean as its value.
func (m Mark) WithDimensions(ratings []float64) Mark {
	if len(ratings) == 0 {
		return m
	}
	sum := 0.0
	for _, rating := range ratings {
		sum += rating
	}
	m.Dimensions, m.Value = ratings, new(sum/float64(len(ratings)))
	return m
}

// An Outcome is the scored meaning of a response.
type Outcome string

// The outcomes of a job with an expected answer.
const (
	Correct           Outcome = "correct"
	Incorrect         Outcome = "incorrect"
	Abstention        Outcome = "abstention"
	CorrectAbstention Outcome = "correct_abstention"
	// FormatError is also the outcome of a judge's reply that is neither ratings nor a refusal.
	FormatError Outcome = "format_error"
)

// The outcomes of an output that others read, and of a judge.
const (
	PassedChecks Outcome = "passed_checks"
	FailedCheck  Outcome = "failed_check"
	Rated        Outcome = "rated"
	Refused      Outcome = "refused"
)

// Mark returns the outcome as the mark of a score that is right or wrong: 1 or 0.
func (o Outcome) Mark() Mark {
	if o == Correct || o == CorrectAbstention {
		return Mark{Value: new(1.0), Outcome: o}
	}
	return Mark{Value: new(0.0), Outcome: o}
}

// A Finding is an output check that failed, and where.
type Finding struct {
	// Check is empty, cut_off, invalid_text, escape_sequence, control_character or names_variant.
	Check string `json:"check"`
	// Line and Column count lines and code points from 1.
	Line   int `json:"line"`
	Column int `json:"column"`
}

// A NamedScoring is a score, and the way in which a reply gives it.
type NamedScoring struct {
	Measure Measure
	Scoring Scoring
}

// A plan can spell a score in three ways: Job.Score, Job.Scores, and a rubric. Design hashes cover the spelling, so
// it stays on disk. Measures and Scorings turn all three into named scores, and all other code reads those.

// unnamedScore is the name of a score that the design does not name.
const unnamedScore = "score"

// Measures returns the design's scores, the primary one first. There is at least one.
func (d Design) Measures() []Measure {
	if d.Analysis.Judging != nil {
		return append([]Measure{d.rubricMeasure()}, d.Scores...)
	}
	if len(d.Scores) == 0 {
		return []Measure{{Name: unnamedScore, Max: 1}}
	}
	return d.Scores
}

func (d Design) rubricMeasure() Measure {
	rubric := d.Analysis.Judging.Rubric
	measure := Measure{Name: unnamedScore, Min: rubric.Min, Max: rubric.Max}
	if slices.ContainsFunc(d.Scores, func(m Measure) bool { return m.Name == unnamedScore }) {
		measure.Name = "rubric score" // no declared name has a space
	}
	return measure
}

// Scorings returns the scores that a job's reply gives, in the order of [Design.Measures].
func (d Design) Scorings(job Job) []NamedScoring {
	var all []NamedScoring
	judged := d.Analysis.Judging != nil
	switch kind := job.Score.Kind; {
	case kind == "" || kind == ScoreOutput:
	case judged && kind == ScoreRubric:
		all = append(all, NamedScoring{d.rubricMeasure(), job.Score})
	case judged: // recorded, but no part of the verdict
		all = append(all, NamedScoring{Measure{Name: "answer", Max: 1}, job.Score})
	default:
		all = append(all, NamedScoring{Measure{Name: unnamedScore, Max: 1}, job.Score})
	}
	for _, measure := range d.Scores {
		if scoring, gives := job.Scores[measure.Name]; gives {
			all = append(all, NamedScoring{measure, scoring})
		}
	}
	return all
}

// ScoringJob returns the first of a block's jobs whose reply gives this job the named score, and how. If none does, it
// returns the job itself and the zero Scoring.
func (d Design) ScoringJob(block Block, job int, name string) (giver int, scoring Scoring) {
	for i, other := range block.Jobs {
		for _, given := range d.Scorings(other) {
			if given.Measure.Name == name && other.Rates(given.Scoring, block.Jobs[job].Name) {
				return i, given.Scoring
			}
		}
	}
	return job, Scoring{}
}

// Rates reports whether one of the job's scorings gives a mark to the named job.
func (j Job) Rates(s Scoring, name string) bool {
	if s.Kind == ScoreRubric || s.Kind == ScorePreference {
		return slices.ContainsFunc(j.Shown(), func(p Part) bool { return p.Output == name })
	}
	return cmp.Or(j.Judges, j.Name) == name
}

// JudgesPair reports whether the job sets two outputs side by side.
func (j Job) JudgesPair() bool {
	for _, s := range j.Scores {
		if s.Kind == ScorePreference {
			return true
		}
	}
	return j.Score.Kind == ScoreRubric
}

// Shown returns the outputs of earlier jobs that this one shows, in order: one part for each output and label.
func (j Job) Shown() []Part {
	var shown []Part
	for _, message := range j.Messages {
		for _, part := range message.Parts {
			output := Part{Output: part.Output, Label: part.Label}
			if part.Output != "" && !slices.Contains(shown, output) {
				shown = append(shown, output)
			}
		}
	}
	return shown
}

// Marks returns those that the job's reply gave, to itself or to the jobs that it judges.
func (j JobRun) Marks() []Mark {
	if j.Done == nil || j.Dropped {
		return nil
	}
	return j.Done.Marks
}

// Finding returns the first of the job's output checks that failed, or nil.
func (j JobRun) Finding() *Finding {
	if j.Done == nil {
		return nil
	}
	return j.Done.Finding
}

// Mark returns a job's score of this name, whether it is its own or a judge's. From several judges it is the mean of
// those that gave a value. A score that was never made is the zero Mark, and so missing.
func (b BlockRun) Mark(job int, name string) Mark {
	var found Mark
	sum, values := 0.0, 0
	for i, ran := range b.Jobs {
		marks, giver := ran.Marks(), b.Block.Jobs[i]
		unrated := !ran.Dropped && (len(marks) == 0 || marks[0].Value == nil)
		if s := giver.Scores[name]; unrated && s.Kind == ScorePreference && giver.Rates(s, b.Block.Jobs[job].Name) {
			return Mark{} // one order without the other would show the judge's taste for a position
		}
		if len(marks) == 1 && marks[0].Label != "" {
			continue // a judge of a pair that was shown only one side
		}
		for _, mark := range marks {
			if mark.Job != b.Block.Jobs[job].Name || mark.Score != name {
				continue
			}
			if values == 0 {
				found = mark
			}
			if mark.Value != nil {
				sum += *mark.Value
				values++
			}
		}
	}
	if values > 1 {
		mean := sum / float64(values)
		return Mark{Job: found.Job, Score: name, Value: &mean, Outcome: found.Outcome}
	}
	return found
}

// Doubt returns the doubt about a job's mark of the named score, whether that is its own or a judge's.
func (d Design) Doubt(run BlockRun, job int, name string) Doubt {
	mark := run.Mark(job, name)
	if mark.Doubt != "" || !run.Jobs[job].cutOff() {
		return mark.Doubt
	}
	return d.DoubtOfCutOff(run.Block, job, mark)
}

// DoubtOfCutOff returns the doubt about a mark that was given to a job whose reply was cut off. A judge does not see
// how a reply ended, so its marks have none stored.
func (d Design) DoubtOfCutOff(block Block, job int, mark Mark) Doubt {
	giver, scoring := d.ScoringJob(block, job, mark.Score)
	if giver == job || scoring.Strict || mark.Value == nil {
		return mark.Doubt
	}
	for _, measure := range d.Measures() {
		if measure.Name == mark.Score && *mark.Value == measure.best() {
			return ""
		}
	}
	return DoubtCutOff
}

func (m Measure) best() float64 {
	if m.LowerIsBetter {
		return m.Min
	}
	return m.Max
}

// CutOff reports whether the output limit ended a reply. A higher limit would not help one that filled the context.
func (r Reply) CutOff() bool { return r.Finish == FinishLength && !r.Overflow }

// cutOff is about the last reply of the model under test.
func (j JobRun) cutOff() bool {
	for _, try := range slices.Backward(j.Attempts) {
		if try.Purpose == "" && try.Role == "" && try.Class() == ClassResponse {
			return try.Result.CutOff()
		}
	}
	return false
}

// Outcome is what a job's reply amounts to: the result of its checks if it is an output for others to read, and
// otherwise the outcome of the first mark that it gave. It is empty until the reply is scored.
func (b BlockRun) Outcome(job int) Outcome {
	ran := b.Jobs[job]
	switch {
	case ran.Response() == nil || ran.Done == nil:
		return ""
	case b.Block.Jobs[job].Score.Kind != ScoreOutput && len(ran.Marks()) == 0:
		return ""
	case b.Block.Jobs[job].Score.Kind != ScoreOutput:
		return ran.Marks()[0].Outcome
	case ran.Finding() != nil:
		return FailedCheck
	}
	return PassedChecks
}
