package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// chunkBytes is about how much prompt text a browser unpacks in order to show one prompt.
const chunkBytes = 2 << 20

// An explorer is the data behind the page's grid and its list of attempts. See page.js.
type explorer struct {
	// Scores names the design's named scores. The grid opens on the first, unless a rubric is primary.
	Scores []string `json:"scores,omitempty"`
	Rubric bool     `json:"rubric,omitzero"`
	// LowerIsBetter names the scores of which that is true.
	LowerIsBetter []string        `json:"lowerIsBetter,omitempty"`
	Blocks        []gridBlock     `json:"blocks"`
	Attempts      []listedAttempt `json:"attempts"`
	// Packed holds the chunks of prompts, as gzipped JSON, except for the Last. A small run
	// therefore has its prompts in plain sight.
	Packed [][]byte    `json:"packed"`
	Last   promptChunk `json:"last"`
}

type gridBlock struct {
	ID string `json:"id"`
	// Jobs holds each job's name and state, in the design's order of conditions.
	Jobs [][2]string `json:"jobs"`
	// Marks has, for each condition, those of its job in the order of the scores.
	Marks [][]shownMark `json:"marks,omitempty"`
}

type shownMark struct {
	// State is an outcome, "number" or "missing".
	State string   `json:"state"`
	Value *float64 `json:"value,omitzero"`
	// Share is how far up its range a number is.
	Share float64 `json:"share,omitzero"`
	// Why a value is missing, if a judge or a metric said.
	Why string `json:"why,omitempty"`
	// Note is a metric's.
	Note string `json:"note,omitempty"`
}

func newExplorer(design evidence.Design) *explorer {
	e := &explorer{Rubric: design.Analysis.Judging != nil}
	for _, measure := range design.Scores {
		e.Scores = append(e.Scores, measure.Name)
	}
	return e
}

func marksOf(run evidence.BlockRun, job int, measures []evidence.Measure) (marks []shownMark) {
	for _, measure := range measures {
		switch mark := run.Mark(job, measure.Name); {
		case mark.Value == nil:
			marks = append(marks, shownMark{State: "missing", Why: cmp.Or(mark.Error, string(mark.Outcome)), Note: mark.Note})
		case mark.Outcome == "" || mark.Outcome == evidence.Rated:
			marks = append(marks, shownMark{State: "number", Value: mark.Value, Share: (*mark.Value - measure.Min) / (measure.Max - measure.Min), Note: mark.Note})
		default:
			marks = append(marks, shownMark{State: string(mark.Outcome)})
		}
	}
	return marks
}

// A listedAttempt is an attempt, or a whole episode.
type listedAttempt struct {
	// N is that of an episode's first attempt, or 0 if it has none.
	N int `json:"n"`
	// Ending is set for an episode, whose prompt is its transcript.
	Ending string `json:"ending,omitempty"`
	// Block indexes Blocks, and Prompt the prompts of chunk number Chunk.
	Block  int    `json:"block"`
	Chunk  int    `json:"chunk"`
	Prompt int    `json:"prompt"`
	Job    string `json:"job"`
	State  string `json:"state"`
	Text   string `json:"text"`
	Facts  string `json:"facts"`
	// Column indexes the block's Marks, for the response of a job that has them.
	Column *int `json:"column,omitzero"`
}

// A promptChunk stores each distinct line once, since the prompts of a block share most of theirs.
type promptChunk struct {
	Lines   []string        `json:"lines"`
	Prompts [][]chunkedTurn `json:"prompts"`

	numbers map[string]int
	size    int
}

type chunkedTurn struct {
	Role  string `json:"role"`
	Note  string `json:"note,omitempty"`
	Lines []int  `json:"lines"`
}

// A shownTurn is a text under its heading: a prompt's message, or a piece of a transcript.
type shownTurn struct{ role, note, text string }

func (e *explorer) add(run evidence.BlockRun, setup evidence.Setup) error {
	if e.Last.size > chunkBytes {
		if err := e.pack(); err != nil {
			return err
		}
	}
	conditions := setup.Design.Conditions
	ordered, judges := make([][2]string, len(conditions)), [][2]string(nil)
	var marks [][]shownMark
	if len(e.Scores) > 0 {
		marks = make([][]shownMark, len(conditions))
	}
	for i, job := range run.Block.Jobs {
		ran, state, column := run.Jobs[i], "not_run", slices.Index(conditions, job.Condition)
		marked := marks != nil && column >= 0
		if marked {
			marks[column] = marksOf(run, i, setup.Design.Scores)
		}
		if ran.Skip != nil {
			state = "skipped"
		}
		var prompt []shownTurn
		var entries []listedAttempt
		switch {
		case job.Episode != nil && (len(ran.Attempts) > 0 || ran.Done != nil):
			prompt, entries = transcriptOf(run, i), []listedAttempt{listedEpisode(setup.Design, run, i)}
		case len(ran.Attempts) > 0:
			prompt, entries = promptOf(setup, run, job), listedAttempts(setup.Design, run, i)
		}
		if len(entries) > 0 {
			e.Last.add(prompt)
			if state = entries[len(entries)-1].State; marked && ran.Response() != nil {
				entries[len(entries)-1].Column = &column
			}
		}
		for _, entry := range entries {
			entry.Block, entry.Chunk, entry.Prompt, entry.Job = len(e.Blocks), len(e.Packed), len(e.Last.Prompts)-1, job.Name
			e.Attempts = append(e.Attempts, entry)
		}
		if column >= 0 {
			ordered[column] = [2]string{job.Name, state}
		} else {
			judges = append(judges, [2]string{job.Name, state})
		}
	}
	e.Blocks = append(e.Blocks, gridBlock{ID: run.Block.ID, Jobs: append(ordered, judges...), Marks: marks})
	return nil
}

// promptOf is the request of a job that was sent, with the outputs that it was shown.
func promptOf(setup evidence.Setup, run evidence.BlockRun, job evidence.Job) (turns []shownTurn) {
	outputs, _ := run.Outputs(slices.IndexFunc(run.Block.Jobs, func(j evidence.Job) bool { return j.Name == job.Name }))
	for _, message := range setup.Request(job, outputs).Messages {
		turns = append(turns, shownTurn{role: message.Role, text: message.Content})
	}
	return turns
}

func listedAttempts(design evidence.Design, run evidence.BlockRun, job int) (list []listedAttempt) {
	for _, try := range run.Jobs[job].Attempts {
		attempt := listedAttempt{N: try.N, State: string(evidence.ClassUnknown)}
		if result := try.Result; result != nil {
			attempt.State, attempt.Text = string(result.Class), cmp.Or(result.Text, result.Error)
		}
		var scored evidence.Score
		if attempt.State == string(evidence.ClassResponse) {
			scored = outcomeOf(design, run, job)
			attempt.State = cmp.Or(string(scored.Outcome), attempt.State)
		}
		attempt.Facts = slices.Concat(jobFacts(run.Block, run.Block.Jobs[job]), attemptFacts(try, scored)).String()
		list = append(list, attempt)
	}
	return list
}

// facts make the line above a prompt, or beside a step.
type facts []string

func (f *facts) note(when bool, format string, args ...any) {
	if when {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func (f facts) String() string { return strings.Join(f, " · ") }

func jobFacts(block evidence.Block, job evidence.Job) (list facts) {
	note := list.note
	note(block.Case.ID != block.ID, "case %s", block.Case.ID)
	note(len(block.Factors) > 0, "%s", block.Group())
	note(job.Score.Expected != "", "expected %s", job.Score.Expected)
	note(len(job.Score.Accept) > 0, "accepts %s", firstFew(job.Score.Accept))
	firstToExpect := map[string]string{} // a list of calls is too long to give twice
	for _, name := range slices.Sorted(maps.Keys(job.Scores)) {
		expected := job.Scores[name].Expected
		if other := firstToExpect[expected]; other != "" && job.Episode != nil {
			note(expected != "", "%s expects the same as %s", name, other)
		} else {
			note(expected != "", "%s expects %s", name, expected)
			firstToExpect[expected] = name
		}
		note(len(job.Scores[name].Accept) > 0, "%s accepts %s", name, firstFew(job.Scores[name].Accept))
	}
	for _, message := range job.Messages {
		for _, part := range message.Parts {
			note(part.Output != "", "%s is %s", part.Label, part.Output)
		}
	}
	return list
}

func attemptFacts(try *evidence.AttemptRun, scored evidence.Score) (list facts) {
	note := list.note
	note(try.Step > 0, "step %d", try.Step)
	note(try.Role != "", "role %s", try.Role)
	note(try.Retry > 0, "retry %d", try.Retry)
	note(try.Segment > 1, "segment %d", try.Segment)
	note(try.From != nil, "reused")
	if result := try.Result; result != nil {
		note(scored.Lure != "", "lure %s", scored.Lure)
		if found := result.Finding; found != nil {
			note(true, "failed the check %s at line %d, column %d", found.Check, found.Line, found.Column)
		}
		note(result.Status != 0, "status %d", result.Status)
		note(result.Finish != "", "finish %s", result.Finish)
		if usage := result.Usage; usage.Input != nil && usage.Output != nil {
			note(true, "%s + %s tokens", text.Thousands(*usage.Input), text.Thousands(*usage.Output))
		}
		if result.Cost != nil {
			note(true, "%s in %s", text.Dollars(result.Cost.Dollars()), try.Ended.Sub(try.Started).Round(time.Millisecond))
		}
	}
	return list
}

func (c *promptChunk) add(messages []shownTurn) {
	if c.numbers == nil {
		c.numbers = map[string]int{}
	}
	turns := make([]chunkedTurn, len(messages))
	for i, message := range messages {
		turns[i].Role, turns[i].Note, c.size = message.role, message.note, c.size+len(message.note)+len(message.text)
		for line := range strings.SplitSeq(message.text, "\n") {
			number, known := c.numbers[line]
			if !known {
				number = len(c.Lines)
				c.numbers[line], c.Lines = number, append(c.Lines, line)
			}
			turns[i].Lines = append(turns[i].Lines, number)
		}
	}
	c.Prompts = append(c.Prompts, turns)
}

func (e *explorer) pack() error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.MarshalWrite(zipper, &e.Last), zipper.Close()); err != nil {
		return err
	}
	e.Packed, e.Last = append(e.Packed, packed.Bytes()), promptChunk{}
	return nil
}
