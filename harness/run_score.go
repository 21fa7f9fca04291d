package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
)

// score gives a response the job's one Score, which is recorded with it.
func (e *executor) score(job Job, ev *event) {
	if job.Score.Kind != evidence.ScoreCustom {
		var rubric *evidence.Rubric
		if judging := e.setup.Design.Analysis.Judging; judging != nil {
			rubric = &judging.Rubric
		}
		ev.result.Score = score.Response(job, ev.result.Reply, rubric)
		return
	}
	e.scoring.Lock()
	defer e.scoring.Unlock()
	// The reply is paid for: keep it, and stop before the scorer can spoil another.
	defer func() {
		if cause := recover(); ev.result.Outcome == "" {
			ev.result.Outcome = evidence.FormatError
			ev.err = fmt.Errorf("the scorer %q panicked, so its reply is recorded as a format_error: %v; mend it and resume", job.Score.Name, cause)
		}
	}()
	if e.Scorers[job.Score.Name](job.Score.Expected, ev.result.Text) {
		ev.result.Outcome = evidence.Correct
	} else {
		ev.result.Outcome = evidence.Incorrect
	}
}

// finishJob makes the done record of a job whose replies are on disk. If a scorer fails, nothing is
// spoilt: the run stops, and a resume scores the same replies.
func (e *executor) finishJob(l *lane) {
	job, m := l.job(), l.move
	e.away(l, func(ev *event) {
		done, scoring := &evidence.Done{Block: l.Number, Job: job.Name, Ending: m.ending, Text: m.answer, Error: m.why, Note: e.stopAgent(l)}, ""
		defer func() {
			if cause := recover(); scoring != "" {
				ev.err = fmt.Errorf("%s: the score %s panicked: %v; its replies are kept, so mend it and resume", l.title(), scoring, cause)
			}
			if ev.abandoned = ev.err != nil || e.sends.Err() != nil; !ev.abandoned {
				ev.done = done
			}
			e.closeSession(l)
		}()

		reply := Reply{Text: done.Text}
		if job.Episode == nil {
			reply = l.ran().Response().Reply
		} else if e.readState(l, done); !done.Ending.Scored() {
			return
		} else if job.Score.Kind == evidence.ScoreOutput {
			done.Finding = score.Response(job, Reply{Text: done.Text + "\n" + done.State}, nil).Finding
		}
		answer := Answer{Case: l.Block.Case.ID, Text: reply.Text, Ending: done.Ending, State: done.State, Transcript: l.Transcript(m.job), Environment: l.session.environment}
		done.Scores = map[string]evidence.Mark{}
		for _, measure := range e.setup.Design.Scores {
			if s, has := job.Scores[measure.Name]; has {
				scoring, answer.Expected = measure.Name, s.Expected
				if s.Kind != evidence.ScoreMetric {
					done.Scores[measure.Name] = e.mark(job, s, measure, reply, answer)
				} else if done.Scores[measure.Name], ev.err = e.measure(s, measure, answer); ev.err != nil {
					ev.err = fmt.Errorf("%s, score %s: %w. Its replies are kept: install the program and resume, or mend the config and run with --reuse", l.title(), measure.Name, ev.err)
					break
				}
			}
		}
		scoring = ""
	})
}

func (e *executor) mark(job Job, s Scoring, measure Measure, reply Reply, answer Answer) evidence.Mark {
	if s.State {
		reply.Text = answer.State
	}
	switch s.Kind {
	case evidence.ScoreCustom:
		e.scoring.Lock()
		defer e.scoring.Unlock()
		if e.Scorers[s.Name](s.Expected, reply.Text) {
			return evidence.Mark{Value: new(1.0), Outcome: evidence.Correct}
		}
		return evidence.Mark{Value: new(0.0), Outcome: evidence.Incorrect}
	case evidence.ScoreToolCalls, evidence.ScoreDrift:
		return score.MarkCalls(s, job.Episode.Tools, answer.Transcript)
	}
	return score.Mark(s, measure, reply)
}

// measure fails only for a program that is not installed, which would leave every job without its score.
func (e *executor) measure(s Scoring, measure Measure, answer Answer) (mark evidence.Mark, _ error) {
	ctx, cancel := e.workContext()
	defer cancel()
	// A metric whose time is up gets a little more, in which to say so itself.
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(min(time.Duration(e.protocol.Timeout), windUpTime), giveUp) })()
	var note atomic.Pointer[string]
	answer.Note = func(text string) { note.Store(&text) }
	value, err := within(patience, func() (float64, error) { return e.metrics[s.Name](ctx, answer) })
	if cause, crashed := errors.AsType[crash](err); crashed && patience.Err() == nil {
		panic(strings.TrimPrefix(string(cause), panicked)) // for finishJob, which keeps the replies
	}
	if errors.Is(err, exec.ErrNotFound) {
		return mark, errors.New(storableError(err.Error()))
	}
	mark.Note = storableNote(*cmp.Or(note.Load(), new("")))
	if err == nil && !(value >= measure.Min && value <= measure.Max) {
		err = fmt.Errorf("%g is outside the score's range of %g to %g", value, measure.Min, measure.Max)
	}
	if err != nil {
		mark.Error = cmp.Or(storableError(err.Error()), "the metric failed")
	} else {
		mark.Value = &value
	}
	return mark, nil
}
