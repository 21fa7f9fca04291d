package report

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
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

	// lines are those among which the question is.
	lines []int
}

type cell struct {
	// State is what became of the job, apart from its scores: see stateOf.
	State string `json:"state"`
	// Also has what else went wrong: an attempt that was retried, or a judge.
	Also   []string `json:"also,omitempty"`
	Ending string   `json:"ending,omitempty"`
	Reply  string   `json:"reply,omitempty"`
	// Marks are by score.
	Marks []shownMark `json:"marks"`
}

type shownMark struct {
	Value *float64 `json:"value,omitzero"`
	// Outcome is empty for a number.
	Outcome evidence.Outcome `json:"outcome,omitempty"`
}

// A shownBlock is what the page shows of a block once it is opened.
type shownBlock struct {
	// Jobs are by condition.
	Jobs []shownJob `json:"jobs"`
	// Judges are the jobs without a condition.
	Judges []shownJudge `json:"judges,omitempty"`
}

type shownJob struct {
	Name   string      `json:"name"`
	Prompt []shownTurn `json:"prompt"`
	Target *target     `json:"target,omitzero"`
	// Tries are the attempts of a job that is no episode.
	Tries   []shownTry    `json:"tries,omitempty"`
	Episode *shownEpisode `json:"episode,omitzero"`
	// Scoring is by score.
	Scoring []shownScoring `json:"scoring,omitempty"`
}

type shownTry struct {
	Class evidence.Class `json:"class"`
	Text  string         `json:"text,omitempty"`
	Facts string         `json:"facts"`
}

type shownScoring struct {
	Expected string `json:"expected,omitempty"`
	// Rule says how the answer is held against what is expected.
	Rule string `json:"rule,omitempty"`
	// Read is the answer that the score found in the reply.
	Read  string `json:"read,omitempty"`
	Lure  string `json:"lure,omitempty"`
	Error string `json:"error,omitempty"`
	Note  string `json:"note,omitempty"`
}

func (s *source) add(c *chunk, run evidence.BlockRun) error {
	block, conditions := run.Block, s.Setup.Design.Conditions
	r := row{Index: run.Index, ID: block.ID, Group: block.Group(), Cells: make([]cell, len(conditions))}
	if block.Case.ID != block.ID {
		r.Case = block.Case.ID
	}
	shown, placeOf := shownBlock{Jobs: make([]shownJob, len(conditions))}, map[string]int{}
	for i, job := range s.reader.Jobs(run) {
		place := slices.Index(conditions, job.Condition)
		placeOf[block.Jobs[i].Name] = place
		shown.Jobs[place] = showJob(c, s.Setup, run, i)
		r.Cells[place], shown.Jobs[place].Scoring = s.scored(run, i, job)
	}
	for i, job := range block.Jobs {
		if job.Condition != "" {
			continue
		}
		judge := showJudge(c, s.Setup, run, i, placeOf)
		shown.Judges = append(shown.Judges, judge)
		for _, place := range judge.Reads {
			r.Cells[place].Also = append(r.Cells[place].Also, judge.troubles()...)
		}
	}
	r.lines = shown.Jobs[0].request()
	return c.add(r, shown)
}

// request returns the lines of the user's message that sets the task.
func (j shownJob) request() []int {
	for _, turn := range slices.Backward(j.Prompt) {
		if turn.Role == "user" {
			return turn.Lines
		}
	}
	if j.Episode != nil {
		if i := slices.IndexFunc(j.Episode.Turns, func(turn shownTurn) bool { return turn.Role == "user" }); i >= 0 {
			return j.Episode.Turns[i].Lines
		}
	}
	return nil
}

func showJob(c *chunk, setup evidence.Setup, run evidence.BlockRun, i int) shownJob {
	planned := run.Block.Jobs[i]
	job := shownJob{Name: planned.Name, Target: targetOf(run.Block, planned)}
	if planned.Episode != nil {
		job.Prompt, job.Episode = showEpisode(c, setup, run, i)
		return job
	}
	// Without the outputs that it needs, a job has no prompt.
	if outputs, missing := run.Outputs(i); missing == "" {
		for _, message := range setup.Request(planned, outputs).Messages {
			job.Prompt = append(job.Prompt, shownTurn{Role: message.Role, Lines: c.store(message.Content)})
		}
	}
	for _, try := range run.Jobs[i].Attempts {
		job.Tries = append(job.Tries, shownTry{classOf(try), textOf(try), attemptFacts(try).String()})
	}
	return job
}

func (s *source) scored(run evidence.BlockRun, i int, job analysis.JobRow) (listed cell, scoring []shownScoring) {
	planned, ran := run.Block.Jobs[i], run.Jobs[i]
	listed = cell{State: stateOf(run, i), Also: failuresOf(ran)}
	if planned.Episode != nil {
		listed.Ending = job.Ending
	}
	response := ran.Response()
	if response != nil {
		listed.Reply = preview(response.Text)
	}
	design := s.Setup.Design
	for _, name := range s.scores {
		rule, mark := evidence.Scoring{}, evidence.Mark{}
		switch {
		case slices.ContainsFunc(design.Scores, func(m evidence.Measure) bool { return m.Name == name }):
			rule, mark = planned.Scores[name], run.Mark(i, name)
		case design.Analysis.Judging == nil:
			if rule = planned.Score; response != nil {
				mark = evidence.Mark{Outcome: response.Outcome, Lure: response.Lure}
			}
		}
		shown := shownScoring{Lure: mark.Lure, Error: mark.Error, Note: mark.Note}
		shown.Expected, shown.Rule = expectationOf(rule, planned, run.Block.Case)
		if response != nil && !rule.State && (rule.Extract != nil || rule.Kind == evidence.ScoreJSONField) {
			answer, _ := rules.Answer(rule, response.Text)
			shown.Read = preview(answer)
		}
		if mark.Outcome == evidence.Rated {
			mark.Outcome = ""
		}
		listed.Marks, scoring = append(listed.Marks, shownMark{job.Scores[name], mark.Outcome}), append(scoring, shown)
	}
	return listed, scoring
}

// stateOf is "response", "failed_check", "skipped", "not_run", the class of a failure, or how an episode
// ended that is not scored.
func stateOf(run evidence.BlockRun, job int) string {
	ran := run.Jobs[job]
	switch response := ran.Response(); {
	case response != nil && response.Finding != nil:
		return string(evidence.FailedCheck)
	case response != nil:
		return string(evidence.ClassResponse)
	case ran.Done != nil:
		return string(ran.Done.Ending)
	case ran.Skip != nil:
		return "skipped"
	case len(ran.Attempts) == 0:
		return "not_run"
	case run.Block.Jobs[job].Episode != nil:
		return "unfinished"
	}
	return string(classOf(ran.Attempts[len(ran.Attempts)-1]))
}

func classOf(try *evidence.AttemptRun) evidence.Class {
	if try.Result == nil {
		return evidence.ClassUnknown
	}
	return try.Result.Class
}

// textOf is an attempt's reply, or why it failed.
func textOf(try *evidence.AttemptRun) string {
	if try.Result == nil {
		return ""
	}
	return cmp.Or(try.Result.Text, try.Result.Error)
}

func failuresOf(ran evidence.JobRun) (classes []string) {
	for _, try := range ran.Attempts {
		if class := classOf(try); class != evidence.ClassResponse && !slices.Contains(classes, string(class)) {
			classes = append(classes, string(class))
		}
	}
	return classes
}
