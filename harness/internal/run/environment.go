package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness/internal/plan"
	"github.com/labspec/labspec/harness/internal/secret"
)

// needsEnvironment says that the move needs an environment which is not open yet.
func (e *executor) needsEnvironment(j *activeJob) bool {
	episode := j.planned().Episode
	if episode == nil || episode.Environment == nil || j.session.environment != nil || j.move.kind == moveNone {
		return false
	}
	if j.session.whole != nil {
		return false
	}
	if j.move.kind != moveFinish {
		return true
	}
	usesCode := slices.ContainsFunc(e.setup.Design.Scorings(j.planned()), func(s evidence.NamedScoring) bool {
		return score.Traits(s.Scoring.Kind).Source == score.FromFunction
	})
	return j.move.ending.Scored() && (usesCode || e.reusedState(j) == nil)
}

// ownCalls are the observations that this run's environment made. Under once, those of reused steps are not: they
// had their effect in the earlier run.
func (j *activeJob) ownCalls() []*evidence.Observation {
	return slices.DeleteFunc(slices.Clone(j.ran().Observations), func(o *evidence.Observation) bool {
		return j.planned().Episode.Environment.Once && j.responseTo(o.Step).From != nil
	})
}

// responseTo is the last attempt of a step.
func (j *activeJob) responseTo(step int) *evidence.AttemptRun {
	attempts := j.ran().Attempts
	after, _ := slices.BinarySearchFunc(attempts, step+1, func(a *evidence.AttemptRun, step int) int {
		return a.Step - step
	})
	return attempts[after-1]
}

// openEnvironment comes before an episode's first request, so that a server which will not start
// costs nothing. On a resume it repeats the recorded calls.
func (e *executor) openEnvironment(j *activeJob) {
	planned := j.planned().Episode.Environment
	e.queue(j, func(ev *event) {
		restartsAgent := j.move.kind == moveConsultAgent && len(j.ran().Attempts) > 0
		if planned.Once && (len(j.ownCalls()) > 0 || e.mayHaveCalled(j) || restartsAgent) {
			const why = "its environment has effects outside itself, so its calls were not repeated"
			ev.pending = &pending{ending: evidence.EndingInterrupted, why: why}
			return
		}
		ctx, cancel := e.workContext()
		defer cancel()
		environment, err := within(ctx, func() (plan.Environment, error) {
			opened, err := e.opts.code.Environments[planned.Name](ctx, planned.Setup)
			if err == nil && opened != nil && ctx.Err() != nil { // nobody waits for it any more
				return nil, errors.Join(ctx.Err(), opened.Close())
			}
			return opened, err
		})
		if err == nil && environment == nil {
			err = errors.New("it is nil")
		}
		if err == nil {
			j.session.environment, j.session.keys = environment, secret.Held()
			ev.pending, err = e.repeatCalls(j)
		}
		ev.abandoned = err != nil
		if ev.abandoned && e.stop.taskCtx.Err() == nil {
			ev.err = fmt.Errorf("%s: the environment %s did not start: %s; nothing is lost, so mend it and %s",
				j.title(), planned.Name, storableError(err.Error()), howToGoOn)
		}
	})
}

func (e *executor) repeatCalls(j *activeJob) (*pending, error) {
	for _, recorded := range j.ownCalls() {
		call := j.responseTo(recorded.Step).Result.ToolCalls()[recorded.Call-1]
		observed, err := e.observe(j, call)
		if err != nil {
			return nil, err
		}
		if observed.Text != recorded.Text || observed.IsError != recorded.IsError {
			why := fmt.Sprintf("the call of %s in step %d was repeated to resume the episode, and gave another result",
				call.Name, recorded.Step)
			return &pending{ending: evidence.EndingDiverged, why: why}, nil
		}
	}
	return nil, nil
}

func (e *executor) callTool(j *activeJob) {
	e.queue(j, func(ev *event) {
		observed, err := e.observe(j, j.move.toolCall)
		switch {
		case err == nil:
			observed.Block, observed.Job = j.Number, j.planned().Name
			observed.Step, observed.Call = j.move.step, j.move.call
			ev.observation = &observed
		case e.stop.taskCtx.Err() != nil:
			ev.abandoned = true
		default:
			ev.pending = &pending{ending: evidence.EndingFailed, why: storableError(err.Error())}
		}
	})
}

// observe makes a call. An error is the environment's fault, and not a result.
func (e *executor) observe(j *activeJob, call evidence.ToolCall) (evidence.Observation, error) {
	ctx, cancel := e.workContext()
	defer cancel()
	environment := j.session.environment
	observed, err := within(ctx, func() (o evidence.Observation, err error) {
		if attaching, ok := environment.(plan.AttachingEnvironment); ok {
			o.Text, o.Attachments, err = attaching.CallAttaching(ctx, call)
		} else {
			o.Text, err = environment.Call(ctx, call)
		}
		return o, err
	})
	text := observed.Text
	switch {
	case err != nil && ctx.Err() != nil:
		return observed, fmt.Errorf("the tool %s did not return within the timeout of %s",
			call.Name, e.protocol.Timeout)
	case errors.Is(err, plan.ErrBroken):
		return observed, fmt.Errorf("the tool %s failed: %w", call.Name, err)
	case err != nil:
		text = "Error: " + strings.TrimPrefix(err.Error(), "Error: ")
	}
	text = j.session.clean(text)
	if limit := j.planned().Episode.Environment.MaxResult; len(text) > limit {
		kept := strings.ToValidUTF8(text[:limit], "")
		text = fmt.Sprintf("%s\n[cut off: the whole result has %d bytes]", kept, len(text))
	}
	observed.Text, observed.IsError, observed.Attachments = text, err != nil, slices.Clone(observed.Attachments)
	for i, a := range observed.Attachments {
		observed.Attachments[i].At = placeIn(text, a.At)
	}
	return observed, nil
}

// placeIn moves an attachment's place back to the start of a character, in a text that may have been cleaned or cut.
func placeIn(text string, at int) int {
	at = min(max(at, 0), len(text))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// readState completes the done record of an episode that is to be scored, or whose agent failed.
func (e *executor) readState(j *activeJob, done *evidence.Done) {
	if state := e.reusedState(j); state != nil {
		done.State = *state
		return
	}
	environment := j.session.environment
	agentFailed := done.Ending == evidence.EndingFailed && j.planned().Episode.Agent != ""
	if environment == nil || !done.Ending.Scored() && !agentFailed {
		return
	}
	ctx, cancel := e.workContext()
	defer cancel()
	state, err := within(ctx, func() (string, error) { return environment.State(ctx) })
	if err == nil && len(state) > plan.MostResultBytes {
		err = fmt.Errorf("it is over the limit of %d MiB", plan.MostResultBytes>>20)
	}
	if err != nil && agentFailed {
		return
	}
	if err != nil {
		done.Ending, done.Text = evidence.EndingFailed, ""
		done.Error = storableError("the final state could not be read: " + err.Error())
		return
	}
	done.State = j.session.clean(state)
}
