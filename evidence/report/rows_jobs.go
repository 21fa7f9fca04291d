package report

import (
	"encoding/csv"
	"io"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
)

// The columns of a job's CSV row before its scores, and after them.
var (
	jobColumnsBefore = []string{"block", "case", "condition", "text", "calls"}
	jobColumnsAfter  = []string{"ending", "expected", "simulated", "cost", "reused_calls"}
)

// jobColumns names a score's column by its path in JSONL, so that it is never another column's name.
func jobColumns(scores []string) []string {
	columns := slices.Clone(jobColumnsBefore)
	for _, name := range scores {
		columns = append(columns, field(new("scores."+name)))
	}
	return append(columns, jobColumnsAfter...)
}

func jobFields(job analysis.JobRow, scores []string) []string {
	fields := []string{field(&job.Block), field(&job.Case), field(&job.Condition), field(job.Text), field(&job.Calls)}
	for _, name := range scores {
		fields = append(fields, number(job.Scores[name]))
	}
	return append(fields, field(&job.Ending), field(job.Expected), field(&job.Simulated), number(job.Cost), field(&job.ReusedCalls))
}

func writeJobRows(w io.Writer, run *audit.Run, format Format) error {
	reader := analysis.NewJobReader(run)
	write := func(job analysis.JobRow) error { return writeJSON(w, job) }
	out := csv.NewWriter(w)
	if format == CSV {
		_ = out.Write(jobColumns(reader.Scores)) // Error reports it below.
		write = func(job analysis.JobRow) error { return out.Write(jobFields(job, reader.Scores)) }
	}
	for block, err := range run.BlockRuns() {
		if err != nil {
			return err
		}
		for _, job := range reader.Jobs(block) {
			if err := write(job); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}
