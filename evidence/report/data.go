package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

var indented = jsontext.WithIndent("  ")

// writeJSON writes a value and a newline.
func writeJSON[T any](w io.Writer, value T, options ...json.Options) error {
	data, err := json.Marshal(value, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", text.JSON(data))
	return err
}

// An attemptRow is a line of the JSONL and CSV reports. What is not known is nil.
type attemptRow struct {
	Job          string            `json:"job"`
	Block        string            `json:"block"`
	Condition    *string           `json:"condition"`
	Class        evidence.Class    `json:"class"`
	Status       *int              `json:"status"`
	Text         *string           `json:"text"`
	Finish       *evidence.Finish  `json:"finish"`
	Outcome      *evidence.Outcome `json:"outcome"`
	InputTokens  *int64            `json:"input_tokens"`
	OutputTokens *int64            `json:"output_tokens"`
	RetryAfterMS *int64            `json:"retry_after_ms"`
	Attempt      int               `json:"attempt"`
	Retry        int               `json:"retry"`
	Case         string            `json:"case"`
	Group        *string           `json:"group"`
	Role         string            `json:"role"`
	Lure         *string           `json:"lure"`
	Error        *string           `json:"error"`
	Simulated    bool              `json:"simulated"`
}

var attemptColumns = []string{
	"job", "block", "condition", "class", "status", "text", "finish", "outcome", "input_tokens", "output_tokens", "retry_after_ms",
	"attempt", "retry", "case", "group", "role", "lure", "error", "simulated",
}

func (r *attemptRow) fields() []string {
	return []string{
		field(&r.Job), field(&r.Block), field(r.Condition), field(&r.Class), field(r.Status), field(r.Text), field(r.Finish), field(r.Outcome),
		field(r.InputTokens), field(r.OutputTokens), field(r.RetryAfterMS),
		field(&r.Attempt), field(&r.Retry), field(&r.Case), field(r.Group), field(&r.Role), field(r.Lure), field(r.Error), field(&r.Simulated),
	}
}

func field[T any](value *T) string {
	if value == nil {
		return ""
	}
	return text.Cell(fmt.Sprint(*value))
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func newAttemptRow(block evidence.Block, job evidence.Job, try *evidence.AttemptRun) *attemptRow {
	row := &attemptRow{
		Job: block.ID + "/" + job.Name, Block: block.ID, Condition: unlessZero(job.Condition), Class: evidence.ClassUnknown,
		Attempt: try.N, Retry: try.Retry, Case: block.Case.ID, Group: unlessZero(block.Group()), Role: job.Role,
	}
	if result := try.Result; result != nil {
		row.Class, row.Status, row.Finish, row.Outcome = result.Class, unlessZero(result.Status), unlessZero(result.Finish), unlessZero(result.Outcome)
		row.InputTokens, row.OutputTokens, row.RetryAfterMS = result.Usage.Input, result.Usage.Output, result.RetryAfterMS
		row.Lure, row.Error = unlessZero(result.Lure), unlessZero(result.Error)
		if result.Class == evidence.ClassResponse {
			row.Text = &result.Text
		}
	}
	return row
}

// attemptRows returns the attempts in the order they were sent, which with concurrency or a resume
// is not the plan's.
func attemptRows(run *audit.Run) ([]*attemptRow, error) {
	if run.Manifest.Kind == evidence.KindAnalysis {
		return nil, fmt.Errorf("%s holds an analysis, which has no attempts; open %s", run.Dir, indexOf(run.Dir))
	}
	var rows []*attemptRow
	result, err := analysis.Of(run, func(ran evidence.BlockRun) error {
		for i, job := range ran.Block.Jobs {
			for _, try := range ran.Jobs[i].Attempts {
				rows = append(rows, newAttemptRow(ran.Block, job, try))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		row.Simulated = result.Simulated
	}
	slices.SortFunc(rows, func(a, b *attemptRow) int { return cmp.Compare(a.Attempt, b.Attempt) })
	return rows, nil
}

func writeRows(w io.Writer, run *audit.Run, format Format) error {
	rows, err := attemptRows(run)
	if err != nil {
		return err
	}
	if format == JSONL {
		for _, row := range rows {
			if err := writeJSON(w, row); err != nil {
				return err
			}
		}
		return nil
	}
	out := csv.NewWriter(w)
	_ = out.Write(attemptColumns) // Error reports it below.
	for _, row := range rows {
		_ = out.Write(row.fields())
	}
	out.Flush()
	return out.Error()
}

func writeContrastRows(w io.Writer, comparison *analysis.Comparison) error {
	number := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'g', -1, 64)
	}
	records := [][]string{{"condition", "a", "b", "cases", "mean_a", "mean_b", "difference", "low", "high", "p", "holm_p", "conclusion", "simulated"}}
	for _, c := range comparison.Contrasts {
		records = append(records, []string{
			field(&c.Condition), field(&c.A), field(&c.B), field(&c.Cases), number(comparison.Runs[0].Means[c.Condition]), number(comparison.Runs[1].Means[c.Condition]),
			number(c.Difference), number(c.Low), number(c.High), number(c.P), number(c.HolmP), field(&c.Conclusion), field(&comparison.Simulated),
		})
	}
	return csv.NewWriter(w).WriteAll(records)
}
