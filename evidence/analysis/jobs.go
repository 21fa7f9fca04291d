package analysis

import (
	"cmp"
	"iter"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/money"
)

// A JobRow is what became of one case under one condition in one block. Its JSON form is a row of
// labspec report --rows jobs.
type JobRow struct {
	Block     string `json:"block"`
	Case      string `json:"case"`
	Condition string `json:"condition"`
	// Text is the reply, or nil if there was none. That of an episode with a scored ending is its answer.
	Text *string `json:"text"`
	// Calls counts the job's requests, sent or reused, retries included and its judges' not. In an
	// episode, those of a simulated user and of summaries count too.
	Calls int `json:"calls"`
	// Scores has every score by its name. One that is missing is nil.
	Scores map[string]*float64 `json:"scores"`
	// Ending is "finished", "failed", "unknown", "skipped" or "not_run". That of an episode is its
	// [evidence.Ending], "unfinished" or "not_run".
	Ending string `json:"ending"`
	// Expected is the answer that the first score with one expects, or else the case's.
	Expected  *string `json:"expected"`
	Simulated bool    `json:"simulated"`
	// Cost is what this run paid for the Calls, of which ReusedCalls were answered from other runs. It is
	// also nil for an agent that made no call that the run saw.
	Cost        *float64 `json:"cost"`
	ReusedCalls int      `json:"reused_calls"`
}

func endingOf(ran evidence.JobRun) string {
	switch calls := len(ran.Attempts); {
	case ran.Done != nil && ran.Done.Ending != "":
		return string(ran.Done.Ending)
	case ran.Response() != nil:
		return string(evidence.EndingFinished)
	case ran.Skip != nil:
		return skipped
	case calls == 0:
		return notRun
	case ran.Attempts[0].Step > 0:
		return unfinished
	case ran.Attempts[calls-1].Result == nil:
		return string(evidence.ClassUnknown)
	}
	return string(evidence.EndingFailed)
}

// unmetered is true of an agent that ended without a call through the run. It may have gone to its provider.
func unmetered(job evidence.Job, ran evidence.JobRun) bool {
	return job.Episode != nil && job.Episode.Agent != "" && len(ran.Attempts) == 0 && ran.Done != nil && ran.Done.Ending != evidence.EndingOverflow
}

// A JobReader turns a run's blocks into jobs. It keeps nothing of a block.
type JobReader struct {
	// Scores names the run's scores, the primary one first.
	Scores     []string
	Provenance Provenance

	setup  evidence.Setup
	tables []*table
}

// NewJobReader returns the reader for the blocks of run.
func NewJobReader(run *audit.Run) *JobReader {
	r := &JobReader{setup: run.Setup, tables: tablesOf(run.Setup.Design, ""), Provenance: provenanceOf(run)}
	for _, t := range r.tables {
		r.Scores = append(r.Scores, t.id)
	}
	return r
}

// Jobs yields a block's jobs that have a condition, whether or not they ran, each with its index in the block.
func (r *JobReader) Jobs(run evidence.BlockRun) iter.Seq2[int, JobRow] {
	return func(yield func(int, JobRow) bool) {
		for i, planned := range run.Block.Jobs {
			if planned.Condition != "" && !yield(i, r.job(run, i)) {
				return
			}
		}
	}
}

func (r *JobReader) job(run evidence.BlockRun, i int) JobRow {
	job := JobRow{Block: run.Block.ID, Case: run.Block.Case.ID, Condition: run.Block.Jobs[i].Condition, Scores: map[string]*float64{}, Simulated: r.Provenance.Simulated}
	job.Calls, job.Ending = len(run.Jobs[i].Attempts), endingOf(run.Jobs[i])
	if !unmetered(run.Block.Jobs[i], run.Jobs[i]) {
		job.Cost = money.Paid(r.setup, run.Jobs[i].Attempts...)
	}
	for _, try := range run.Jobs[i].Attempts {
		if try.From != nil {
			job.ReusedCalls++
		}
	}
	if response := run.Jobs[i].Response(); response != nil {
		job.Text = &response.Text
	}
	expected := ""
	for _, t := range r.tables {
		job.Scores[t.id] = t.adapter.mark(run, i).Value
		expected = cmp.Or(expected, expectedBy(t.adapter.scoring(run.Block, i)))
	}
	if expected = cmp.Or(expected, run.Block.Case.Expected); expected != "" {
		job.Expected = &expected
	}
	return job
}

// expected is the answer that a score asks of a job, or else the case's.
func (t *table) expected(block evidence.Block, job int) string {
	s := t.adapter.scoring(block, job)
	return cmp.Or(expectedBy(s), block.Case.Expected, s.Pattern)
}

func expectedBy(s evidence.Scoring) string {
	return cmp.Or(s.Expected, strings.Join(s.Accept, " | "), s.Abstain)
}
