package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness/internal/plan"
)

// finishJob makes the done record of a job whose replies are on disk. If the user's code fails, nothing is
// spoilt: the run stops, and a resume scores the same replies.
func (e *executor) finishJob(j *activeJob) {
	e.queue(j, func(ev *event) {
		defer j.session.close()
		job, m := j.planned(), j.move
		done := &evidence.Done{Block: j.Number, Job: job.Name, Ending: m.ending, Text: m.answer, Error: m.why}
		if a := j.session.agent; a != nil {
			done.Abandoned = a.abandoned()
		}
		done.Note = j.session.stopAgent()
		if whole := j.session.whole; whole != nil {
			done.Note = whole.ran.Done.Note
		}
		if m.ending == evidence.EndingCrashed {
			done.Note, done.Error = cmp.Or(done.Note, m.why), ""
		}
		e.readState(j, done)

		ran, usesCode := *j.ran(), job.Episode != nil
		ran.Done = done
		callCode := func(s evidence.NamedScoring) (mark evidence.Mark) {
			usesCode = true
			if ev.err == nil {
				mark, ev.err = e.callScore(j, s, ran)
			}
			return mark
		}
		if ran.Response() != nil {
			shown, _ := j.Outputs(j.index)
			done.Marks, done.Finding = score.Job(e.setup.Design, job, ran, shown, callCode)
		}
		if usesCode && e.stop.taskCtx.Err() != nil {
			ev.err, ev.abandoned = nil, true // the code was cut short, so its word means nothing
		} else if ev.err != nil {
			ev.abandoned = true
		} else {
			ev.done = done
		}
	})
}

// callScore runs a score that is a Go function. An error stops the run.
func (e *executor) callScore(j *activeJob, s evidence.NamedScoring, ran evidence.JobRun) (evidence.Mark, error) {
	if mark, kept := j.session.whole.markOf(s); kept {
		return mark, nil
	}
	answer := plan.Answer{
		Case: j.Block.Case.ID, Expected: s.Scoring.Expected, Text: ran.Response().Text,
		Ending: ran.Done.Ending, State: ran.Done.State, Environment: j.session.environment,
		Confinement: e.setup.Design.Confinement,
	}
	var mark evidence.Mark
	var err error
	if s.Scoring.Kind == evidence.ScoreCustom {
		mark, err = e.callScorer(s.Scoring, answer)
	} else {
		answer.Transcript = j.Transcript(j.index)
		mark, err = e.callMetric(s, answer)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return mark, fmt.Errorf("%s, score %s: %s. Its replies are kept: mend the check and %s",
			j.title(), s.Measure.Name, storableError(err.Error()), howToGoOn)
	case err != nil:
		return mark, fmt.Errorf("%s: the scorer %q failed: %s; its replies are kept, so mend it and resume",
			j.title(), s.Scoring.Name, storableError(err.Error()))
	}
	return mark, nil
}

// A scorerLock lets one custom scorer run at a time, since they need not be safe for concurrent use.
type scorerLock struct {
	turn chan struct{}
	// stuck ends if a scorer passes the timeout, and so keeps its turn for good.
	stuck     context.Context
	markStuck context.CancelFunc
}

func newScorerLock() *scorerLock {
	lock := &scorerLock{turn: make(chan struct{}, 1)}
	lock.stuck, lock.markStuck = context.WithCancel(context.Background())
	return lock
}

func (e *executor) callScorer(s evidence.Scoring, answer plan.Answer) (evidence.Mark, error) {
	select {
	case e.scorers.turn <- struct{}{}:
	case <-e.scorers.stuck.Done():
		return evidence.Mark{}, errTimedOut
	}
	if s.State {
		answer.Text = answer.State
	}
	ctx, cancel := e.workContext()
	defer cancel()
	right, err := within(ctx, func() (bool, error) {
		defer func() { <-e.scorers.turn }()
		return e.opts.code.Scorers[s.Name](s.Expected, answer.Text), nil
	})
	if errors.Is(err, errTimedOut) {
		e.scorers.markStuck()
	}
	if right {
		return evidence.Correct.Mark(), err
	}
	return evidence.Incorrect.Mark(), err
}

// callMetric fails only if the metric crashes, or needs a program that is not installed, which would leave every job
// without its score. Any other error is a missing score.
func (e *executor) callMetric(s evidence.NamedScoring, answer plan.Answer) (evidence.Mark, error) {
	ctx, cancel := e.workContext()
	defer cancel()
	// A metric whose time is up gets a little more, in which to say so itself.
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	grace := min(time.Duration(e.protocol.Timeout), windUpTime)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, giveUp) })()

	var kept note
	answer.Note = kept.set
	value, err := within(patience, func() (float64, error) { return e.opts.code.Metrics[s.Scoring.Name](ctx, answer) })
	if _, crashed := errors.AsType[crash](err); crashed && patience.Err() == nil || errors.Is(err, exec.ErrNotFound) {
		return evidence.Mark{}, err
	}
	if err == nil && !(value >= s.Measure.Min && value <= s.Measure.Max) {
		err = fmt.Errorf("%g is outside the score's range of %g to %g", value, s.Measure.Min, s.Measure.Max)
	}
	if err != nil {
		return evidence.Mark{Note: kept.stored(), Error: cmp.Or(storableError(err.Error()), "the metric failed")}, nil
	}
	return evidence.Mark{Note: kept.stored(), Value: &value}, nil
}
