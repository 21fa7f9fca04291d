package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/text"
)

// The fields of a row are the columns of JSONL and CSV, as in docs/format/outputs.md. What is not known is nil.

type jobRow struct {
	Block       string              `json:"block"`
	Case        string              `json:"case"`
	Condition   string              `json:"condition"`
	Text        *string             `json:"text"`
	Calls       int                 `json:"calls"`
	Scores      map[string]*float64 `json:"scores"`
	Ending      evidence.Ending     `json:"ending"`
	Expected    *string             `json:"expected"`
	Simulated   bool                `json:"simulated"`
	Cost        *float64            `json:"cost"`
	ReusedCalls int                 `json:"reused_calls"`
	Doubt       *evidence.Doubt     `json:"doubt"`
}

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
	Throttled       bool              `json:"throttled"`
	Backend         *string           `json:"backend"`
	Doubt           *evidence.Doubt   `json:"doubt"`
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

// A rowReader turns a run's blocks into rows, and keeps nothing of them.
type rowReader struct {
	*audit.Run
	provenance findings.Provenance
	// scores start with the primary one.
	scores []string
}

func newRowReader(run *audit.Run) rowReader {
	r := rowReader{Run: run, provenance: findings.ProvenanceOf(run)}
	for _, measure := range run.Setup.Design.Measures() {
		r.scores = append(r.scores, measure.Name)
	}
	return r
}

// eachJob visits the jobs that have a condition, whether or not they ran, in the order of the plan.
func (r rowReader) eachJob(visit func(*jobRow) error) error {
	excluded, err := judged.ReadExclusions(r.Run)
	if err != nil {
		return err
	}
	for run, err := range r.BlockRuns() {
		if err != nil {
			return err
		}
		for i, job := range run.Block.Jobs {
			if job.Condition == "" {
				continue
			}
			if err := visit(r.job(run, i, excluded)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r rowReader) job(run evidence.BlockRun, i int, excluded judged.Exclusions) *jobRow {
	planned, ran := run.Block.Jobs[i], run.Jobs[i]
	row := &jobRow{
		Block: run.Block.ID, Case: run.Block.Case.ID, Condition: planned.Condition,
		Calls: len(ran.Attempts), Scores: map[string]*float64{}, Ending: ran.Ending(),
		Expected: r.expected(run.Block, i), Simulated: r.provenance.Simulated,
	}
	row.Doubt = r.doubt(run, i)
	if !findings.Unmetered(planned, ran) {
		row.Cost = findings.Paid(r.Setup, ran.Attempts...)
	}
	for _, try := range ran.Attempts {
		if try.From != nil {
			row.ReusedCalls++
		}
	}
	if response := ran.Response(); response != nil {
		row.Text = &response.Text
	}
	for _, name := range r.scores {
		row.Scores[name] = run.Mark(i, name).Value
		if excluded.Has(run.Block, name) {
			row.Scores[name] = nil
		}
	}
	return row
}

// doubt is that about a job's primary score.
func (r rowReader) doubt(run evidence.BlockRun, i int) *evidence.Doubt {
	return unlessZero(r.Setup.Design.Doubt(run, i, r.scores[0]))
}

// expected is the answer that a job's first score with one expects, or else the case's. A judge has none.
func (r rowReader) expected(block evidence.Block, i int) *string {
	if block.Jobs[i].Condition == "" {
		return nil
	}
	for _, name := range r.scores {
		if _, scoring := r.Setup.Design.ScoringJob(block, i, name); scoring.Answers() != "" {
			return new(scoring.Answers())
		}
	}
	return unlessZero(block.Case.Expected)
}

// eachAttempt visits the attempts in the order they were sent, which with concurrency or a resume is not
// the plan's. Blocks start in order, so only those that were in progress together wait for their turn.
// A merged run's shards were sent side by side, so there the plan's order stands.
func (r rowReader) eachAttempt(visit func(*attemptRow) error) error {
	waiting, next := map[int]*attemptRow{}, 1
	for run, err := range r.BlockRuns() {
		if err != nil {
			return err
		}
		for i, job := range run.Block.Jobs {
			if job.Recorded != nil && run.Jobs[i].Response() != nil {
				if err := visit(r.recorded(run, i)); err != nil {
					return err
				}
			}
			for _, row := range r.attempts(run, i) {
				waiting[row.Attempt] = row
			}
		}
		var ready []int
		if r.Setup.Shards > 0 {
			ready = slices.Sorted(maps.Keys(waiting))
		} else {
			for ; waiting[next] != nil; next++ { // the audit has shown that no number is left out
				ready = append(ready, next)
			}
		}
		for _, n := range ready {
			if err := visit(waiting[n]); err != nil {
				return err
			}
			delete(waiting, n)
		}
	}
	if len(waiting) > 0 {
		return fmt.Errorf("%s: attempt %d is in no block of the plan, so the rows after it are missing", r.Dir, next)
	}
	return nil
}

// recorded is the row of a reply that came with its case. It is no attempt, and so has the number 0.
func (r rowReader) recorded(run evidence.BlockRun, i int) *attemptRow {
	block, planned, mark := run.Block, run.Block.Jobs[i], r.outcome(run, i)
	return &attemptRow{
		Job: block.ID + "/" + planned.Name, Block: block.ID, Case: block.Case.ID, Group: unlessZero(block.Group()),
		Condition: &planned.Condition, Expected: r.expected(block, i), Simulated: r.provenance.Simulated,
		Class: evidence.ClassResponse, Text: planned.Recorded, ToolCalls: &toolCalls{}, Step: 1,
		Outcome: unlessZero(mark.Outcome), Lure: unlessZero(mark.Lure), Doubt: r.doubt(run, i),
	}
}

func (r rowReader) attempts(run evidence.BlockRun, i int) (rows []*attemptRow) {
	block, planned := run.Block, run.Block.Jobs[i]
	expected := r.expected(block, i)
	// The job's outcome goes on the last call of the model under test.
	var last *attemptRow
	for _, try := range run.Jobs[i].Attempts {
		role := cmp.Or(try.Role, planned.Role)
		row := &attemptRow{
			Job: block.ID + "/" + planned.Name, Block: block.ID, Case: block.Case.ID, Group: unlessZero(block.Group()),
			Condition: unlessZero(planned.Condition), Expected: expected,
			Role: role, Model: r.provenance.Models[role], Simulated: r.provenance.Simulated,
			Attempt: try.N, Retry: try.Retry, Step: max(1, try.Step), Purpose: unlessZero(try.Purpose),
			Class: try.Class(), Cost: findings.Paid(r.Setup, try), Reused: try.From != nil,
		}
		if try.Result != nil {
			row.addResult(try, r.Setup.Batch)
		}
		if try.Purpose == "" && try.Role == "" {
			last = row
		}
		rows = append(rows, row)
	}
	if last != nil {
		mark := r.outcome(run, i)
		last.Outcome, last.Lure = unlessZero(mark.Outcome), unlessZero(mark.Lure)
		last.Doubt = r.doubt(run, i)
	}
	return rows
}

func (row *attemptRow) addResult(try *evidence.AttemptRun, batched bool) {
	result, usage := try.Result, try.Result.Usage
	row.Throttled, row.Backend = result.Throttled, unlessZero(result.Backend)
	row.Status, row.Finish, row.Error = unlessZero(result.Status), unlessZero(result.Finish), unlessZero(result.Error)
	row.InputTokens, row.OutputTokens = usage.Input, usage.Output
	row.CachedTokens, row.ReasoningTokens = usage.Cached, usage.Reasoning
	row.RetryAfterMS = result.RetryAfterMS
	if !row.Reused && !batched {
		row.LatencyMS = new(try.Ended.Sub(try.Started).Milliseconds())
	}
	if result.Class == evidence.ClassResponse {
		row.Text, row.ToolCalls = &result.Text, &toolCalls{}
		for _, call := range result.ToolCalls() {
			*row.ToolCalls = append(*row.ToolCalls, toolCall{call.Name, call.Arguments})
		}
	}
}

// outcome is that of a job's primary score, or else of its checks. A judge's says whether it gave every rating.
func (r rowReader) outcome(run evidence.BlockRun, i int) (found evidence.Mark) {
	planned, ran := run.Block.Jobs[i], run.Jobs[i]
	if ran.Finding() != nil {
		found.Outcome = evidence.FailedCheck
	} else if planned.Score.Kind == evidence.ScoreOutput && planned.Episode == nil {
		found.Outcome = run.Outcome(i)
	}
	for _, mark := range ran.Marks() {
		secondary := planned.Condition != "" && slices.Contains(r.scores[1:], mark.Score)
		if mark.Outcome == "" || secondary {
			continue
		}
		found = mark
		if mark.Value == nil {
			break
		}
	}
	if found.Outcome == "" && planned.Condition != "" { // checks with a rubric are marked in the judge's job
		if mark := run.Mark(i, r.scores[0]); mark.Outcome == evidence.Correct || mark.Outcome == evidence.Incorrect {
			return mark
		}
	}
	return found
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
