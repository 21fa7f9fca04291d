package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/money"
	"github.com/labspec/labspec/evidence/text"
)

// An attemptRow is a line of the JSONL and CSV reports. What is not known is nil.
type attemptRow struct {
	Job             string            `json:"job"`
	Block           string            `json:"block"`
	Condition       *string           `json:"condition"`
	Class           evidence.Class    `json:"class"`
	Status          *int              `json:"status"`
	Text            *string           `json:"text"`
	Finish          *evidence.Finish  `json:"finish"`
	Outcome         *evidence.Outcome `json:"outcome"`
	InputTokens     *int64            `json:"input_tokens"`
	OutputTokens    *int64            `json:"output_tokens"`
	RetryAfterMS    *int64            `json:"retry_after_ms"`
	Attempt         int               `json:"attempt"`
	Retry           int               `json:"retry"`
	Case            string            `json:"case"`
	Group           *string           `json:"group"`
	Role            string            `json:"role"`
	Lure            *string           `json:"lure"`
	Error           *string           `json:"error"`
	Simulated       bool              `json:"simulated"`
	Model           string            `json:"model"`
	Expected        *string           `json:"expected"`
	LatencyMS       *int64            `json:"latency_ms"`
	Step            int               `json:"step"`
	Purpose         *evidence.Purpose `json:"purpose"`
	ToolCalls       *toolCalls        `json:"tool_calls"`
	CachedTokens    *int64            `json:"cached_tokens"`
	ReasoningTokens *int64            `json:"reasoning_tokens"`
	Cost            *float64          `json:"cost"`
	Reused          bool              `json:"reused"`
}

type toolCalls []toolCall

type toolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// String is the cell in CSV.
func (c toolCalls) String() string {
	data, _ := json.Marshal(c) // all of it has been stored as JSON
	return string(text.JSON(data))
}

var attemptColumns = []string{
	"job", "block", "condition", "class", "status", "text", "finish", "outcome", "input_tokens", "output_tokens", "retry_after_ms",
	"attempt", "retry", "case", "group", "role", "lure", "error", "simulated", "model", "expected", "latency_ms",
	"step", "purpose", "tool_calls", "cached_tokens", "reasoning_tokens", "cost", "reused",
}

func (r *attemptRow) fields() []string {
	return []string{
		field(&r.Job), field(&r.Block), field(r.Condition), field(&r.Class), field(r.Status), field(r.Text), field(r.Finish), field(r.Outcome),
		field(r.InputTokens), field(r.OutputTokens), field(r.RetryAfterMS),
		field(&r.Attempt), field(&r.Retry), field(&r.Case), field(r.Group), field(&r.Role), field(r.Lure), field(r.Error), field(&r.Simulated),
		field(&r.Model), field(r.Expected), field(r.LatencyMS),
		field(&r.Step), field(r.Purpose), field(r.ToolCalls), field(r.CachedTokens), field(r.ReasoningTokens), number(r.Cost), field(&r.Reused),
	}
}

func newAttemptRow(block evidence.Block, job evidence.Job, try *evidence.AttemptRun) *attemptRow {
	row := &attemptRow{
		Job: block.ID + "/" + job.Name, Block: block.ID, Condition: unlessZero(job.Condition), Class: evidence.ClassUnknown,
		Attempt: try.N, Retry: try.Retry, Case: block.Case.ID, Group: unlessZero(block.Group()), Role: cmp.Or(try.Role, job.Role),
		Step: max(1, try.Step), Purpose: unlessZero(try.Purpose), Reused: try.From != nil,
	}
	if result := try.Result; result != nil {
		row.Class, row.Status, row.Finish = result.Class, unlessZero(result.Status), unlessZero(result.Finish)
		row.InputTokens, row.OutputTokens, row.RetryAfterMS = result.Usage.Input, result.Usage.Output, result.RetryAfterMS
		if row.Error = unlessZero(result.Error); !row.Reused {
			row.LatencyMS = new(try.Ended.Sub(try.Started).Milliseconds())
		}
		row.CachedTokens, row.ReasoningTokens = result.Usage.Cached, result.Usage.Reasoning
		if result.Class == evidence.ClassResponse {
			row.Text, row.ToolCalls = &result.Text, &toolCalls{}
			for _, call := range result.ToolCalls() {
				*row.ToolCalls = append(*row.ToolCalls, toolCall{call.Name, call.Arguments})
			}
		}
	}
	return row
}

// deciding returns the attempt that carries a job's outcome: its response, or in a scored episode the last
// call of the model under test. It is nil if there is none.
func deciding(ran evidence.JobRun) *evidence.AttemptRun {
	for _, try := range slices.Backward(ran.Attempts) {
		if try.Purpose == "" && try.Role == "" && ran.Response() != nil {
			return try
		}
	}
	return nil
}

// outcomeOf is what a job's response came to: the outcome of its primary score where that is right or
// wrong, and for a judge whether it gave every rating.
func outcomeOf(design evidence.Design, run evidence.BlockRun, job int) evidence.Score {
	outcome, done := run.Jobs[job].Response().Score, run.Jobs[job].Done
	if done == nil {
		return outcome
	}
	if done.Finding != nil {
		outcome.Outcome = evidence.FailedCheck
	}
	for i, measure := range design.Scores {
		mark := done.Scores[measure.Name]
		primary, judged := i == 0 && design.Analysis.Judging == nil, run.Block.Jobs[job].Judges != ""
		if mark.Outcome != "" && (primary || judged) {
			if outcome.Outcome, outcome.Lure = mark.Outcome, mark.Lure; mark.Value == nil {
				break
			}
		}
	}
	return outcome
}

// attemptRows writes the attempts in the order they were sent, which with concurrency or a resume is not
// the plan's. Blocks start in order, so only those that were in progress together wait for their turn.
// A merged run's shards were sent side by side, so there the plan's order stands.
func attemptRows(run *audit.Run, write func(*attemptRow) error) error {
	reader, waiting, next := analysis.NewJobReader(run), map[int]*attemptRow{}, 1
	for ran, err := range run.BlockRuns() {
		if err != nil {
			return err
		}
		jobs := maps.Collect(reader.Jobs(ran))
		for i, job := range ran.Block.Jobs {
			decided := deciding(ran.Jobs[i])
			for _, try := range ran.Jobs[i].Attempts {
				row := newAttemptRow(ran.Block, job, try)
				row.Expected, row.Cost = jobs[i].Expected, money.Paid(run.Setup, try)
				row.Simulated, row.Model = reader.Provenance.Simulated, reader.Provenance.Models[row.Role]
				if try == decided {
					scored := outcomeOf(run.Setup.Design, ran, i)
					row.Outcome, row.Lure = unlessZero(scored.Outcome), unlessZero(scored.Lure)
				}
				waiting[row.Attempt] = row
			}
		}
		var ready []int
		if run.Setup.Shards > 0 {
			ready = slices.Sorted(maps.Keys(waiting))
		} else {
			for ; waiting[next] != nil; next++ { // the audit has shown that no number is left out
				ready = append(ready, next)
			}
		}
		for _, n := range ready {
			if err := write(waiting[n]); err != nil {
				return err
			}
			delete(waiting, n)
		}
	}
	if len(waiting) > 0 {
		return fmt.Errorf("%s: attempt %d is in no block of the plan, so the rows after it are missing", run.Dir, next)
	}
	return nil
}

func writeAttemptRows(w io.Writer, run *audit.Run, format Format) error {
	if format == JSONL {
		return attemptRows(run, func(row *attemptRow) error { return writeJSON(w, row) })
	}
	out := csv.NewWriter(w)
	_ = out.Write(attemptColumns) // Error reports it below.
	err := attemptRows(run, func(row *attemptRow) error { return out.Write(row.fields()) })
	out.Flush()
	return cmp.Or(err, out.Error())
}
