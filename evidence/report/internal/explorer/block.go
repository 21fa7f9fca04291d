package explorer

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// A row is what the list shows of a block, and what its filters read.
type row struct {
	// Index is the block's in the run.
	Index int    `json:"index"`
	ID    string `json:"id"`
	// Case is left out where it is the ID.
	Case     string `json:"case,omitempty"`
	Group    string `json:"group,omitempty"`
	Question string `json:"question,omitempty"`
	// Cells are by condition.
	Cells []cell `json:"cells"`

	// request has the lines among which the question is.
	request []int
}

type cell struct {
	// State is what became of the job, apart from its scores: see stateOf.
	State string `json:"state"`
	// Also has what else went wrong: an attempt that was retried, or a judge.
	Also   []string        `json:"also,omitempty"`
	Ending evidence.Ending `json:"ending,omitempty"`
	Reply  string          `json:"reply,omitempty"`
	// Marks are by score.
	Marks []mark `json:"marks"`
}

type mark struct {
	Value *float64 `json:"value,omitzero"`
	// Outcome is empty for a number.
	Outcome evidence.Outcome `json:"outcome,omitempty"`
	Doubt   evidence.Doubt   `json:"doubt,omitempty"`
	// Excluded is set, and the rest are not, if the verdict leaves out the block's scenario.
	Excluded bool `json:"excluded,omitzero"`
}

// A block is what the page shows once a row is opened.
type block struct {
	// Jobs are by condition.
	Jobs []job `json:"jobs"`
	// Judges are the jobs without a condition.
	Judges []judge `json:"judges,omitempty"`
}

type job struct {
	Name   string  `json:"name"`
	Prompt []turn  `json:"prompt"`
	Target *target `json:"target,omitzero"`
	// Tries are the attempts of a job that is no episode.
	Tries   []attempt `json:"tries,omitempty"`
	Episode *episode  `json:"episode,omitzero"`
	// Scoring is by score.
	Scoring []scoring `json:"scoring,omitempty"`
}

type attempt struct {
	Class evidence.Class `json:"class"`
	Text  string         `json:"text,omitempty"`
	Facts string         `json:"facts"`
}

type scoring struct {
	Expected string `json:"expected,omitempty"`
	// Rule says how the answer is held against what is expected.
	Rule string `json:"rule,omitempty"`
	// Read is the answer that the score found in the reply.
	Read  string `json:"read,omitempty"`
	Lure  string `json:"lure,omitempty"`
	Error string `json:"error,omitempty"`
	Note  string `json:"note,omitempty"`
}

// A blockReader turns a block of a run into what the page shows. Its methods take a job's index in the block.
type blockReader struct {
	evidence.BlockRun
	setup    evidence.Setup
	scores   []string
	excluded judged.Exclusions
	// chunk stores the lines.
	chunk    *chunk
	previews *previews
}

func (b blockReader) read() (row, block) {
	conditions := b.setup.Design.Conditions
	listed := row{Index: b.Index, ID: b.Block.ID, Group: b.Block.Group(), Cells: make([]cell, len(conditions))}
	if b.Block.Case.ID != b.Block.ID {
		listed.Case = b.Block.Case.ID
	}
	opened := block{Jobs: make([]job, len(conditions))}
	places := map[string]int{}
	for i, planned := range b.Block.Jobs {
		if place := slices.Index(conditions, planned.Condition); place >= 0 {
			places[planned.Name] = place
			listed.Cells[place] = b.cell(i)
			opened.Jobs[place] = b.job(i)
			opened.Jobs[place].Scoring = b.scorings(i)
			continue
		}
		j := b.judge(i, places) // it comes after the jobs that it reads
		opened.Judges = append(opened.Judges, j)
		for _, place := range j.Reads {
			listed.Cells[place].Also = append(listed.Cells[place].Also, j.troubles...)
		}
	}
	return listed, opened
}

func (b blockReader) cell(i int) cell {
	ran := b.Jobs[i]
	c := cell{State: stateOf(ran), Also: failuresOf(ran)}
	if b.Block.Jobs[i].Episode != nil {
		c.Ending = ran.Ending()
	}
	if response := ran.Response(); response != nil {
		c.Reply = preview(response.Text)
	}
	for _, name := range b.scores {
		c.Marks = append(c.Marks, b.mark(i, name))
	}
	return c
}

func (b blockReader) mark(i int, score string) mark {
	if b.excluded.Has(b.Block, score) {
		return mark{Excluded: true}
	}
	got := b.Mark(i, score)
	if got.Outcome == evidence.Rated {
		got.Outcome = ""
	}
	if _, rule := b.setup.Design.ScoringJob(b.Block, i, score); got.Value != nil && scoresExitStatus(rule) {
		got.Outcome = "command_failed"
		if *got.Value == 1 {
			got.Outcome = "command_passed"
		}
	}
	return mark{Value: got.Value, Outcome: got.Outcome, Doubt: b.setup.Design.Doubt(b.BlockRun, i, score)}
}

func (b blockReader) job(i int) job {
	planned, ran := b.Block.Jobs[i], b.Jobs[i]
	j := job{Name: planned.Name, Target: targetOf(b.Block, planned)}
	if planned.Episode != nil {
		j.Prompt, j.Episode = b.episode(i)
		return j
	}
	// Without the outputs that it needs, a job has no prompt.
	if outputs, missing := b.Outputs(i); missing == "" {
		for _, message := range b.setup.Request(planned, outputs).Messages {
			j.Prompt = append(j.Prompt, b.turnOf(message))
		}
	}
	if planned.Recorded != nil && ran.Response() != nil {
		j.Tries = []attempt{{evidence.ClassResponse, *planned.Recorded, "recorded with the case"}}
	}
	for _, try := range unthrottled(ran.Attempts) {
		list := attemptFacts(try)
		if try.Class() == evidence.ClassResponse {
			list.addFinding(ran.Finding())
		}
		j.Tries = append(j.Tries, attempt{try.Class(), textOf(try), list.String()})
	}
	return j
}

func (b blockReader) scorings(i int) (all []scoring) {
	response := b.Jobs[i].Response()
	for _, name := range b.scores {
		got := b.Mark(i, name)
		_, rule := b.setup.Design.ScoringJob(b.Block, i, name)
		s := scoring{Lure: got.Lure, Error: got.Error, Note: got.Note}
		s.Expected, s.Rule = expectationOf(rule, b.Block.Jobs[i], b.Block.Case)
		readsPart := rule.Extract != nil || rule.Field != ""
		if response != nil && rule.From != "" {
			member, _ := evidence.Member(response.Extra, rule.From)
			s.Read = preview(member)
		} else if response != nil && readsPart && !rule.State {
			answer, _ := rules.Answer(rule, response.Text)
			s.Read = preview(answer)
		}
		all = append(all, s)
	}
	return all
}

// request returns the lines of the user's message that sets the task.
func (j job) request() []int {
	for _, t := range slices.Backward(j.Prompt) {
		if t.Role == "user" {
			return t.Lines
		}
	}
	for _, t := range cmp.Or(j.Episode, &episode{}).Turns {
		if t.Role == "user" {
			return t.Lines
		}
	}
	return nil
}

// stateOf is "response", "failed_check", the class of a request that failed, or else the job's ending.
func stateOf(ran evidence.JobRun) string {
	switch {
	case ran.Finding() != nil:
		return string(evidence.FailedCheck)
	case ran.Response() != nil:
		return string(evidence.ClassResponse)
	case ran.Ending() == evidence.EndingFailed && ran.Done == nil:
		return string(ran.Attempts[len(ran.Attempts)-1].Class())
	}
	return string(ran.Ending())
}

// textOf is an attempt's reply, or why it failed.
func textOf(try *evidence.AttemptRun) string {
	if try.Result == nil {
		return ""
	}
	return cmp.Or(try.Result.Text, try.Result.Error)
}

func failuresOf(ran evidence.JobRun) (classes []string) {
	for _, try := range unthrottled(ran.Attempts) {
		if try.Class() != evidence.ClassResponse && !slices.Contains(classes, string(try.Class())) {
			classes = append(classes, string(try.Class()))
		}
	}
	return classes
}

// unthrottled leaves out the 429s that were waited out, which are no failures.
func unthrottled(attempts []*evidence.AttemptRun) []*evidence.AttemptRun {
	isThrottled := func(try *evidence.AttemptRun) bool { return try.Result != nil && try.Result.Throttled }
	return slices.DeleteFunc(slices.Clone(attempts), isThrottled)
}
