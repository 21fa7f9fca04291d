package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/tools/cluster/internal/flow"
	"github.com/labspec/labspec/tools/cluster/internal/store"
)

const (
	lookInterval = 100 * time.Millisecond
	// pickUpTime is ample for a worker that is there to start what it is offered.
	pickUpTime = 5 * time.Second
)

// A watcher follows one execution of the workflow.
type watcher struct {
	*submission
	execution string
	// open has each shard that Temporal has an activity for.
	open map[int]*openShard
	// active is when a shard last ran, and shown when progress was last printed.
	active, shown time.Time
	line          string
	said          map[string]bool
	refused       bool
}

type openShard struct {
	flow.Slot
	// started is the attempt that was under way at the last look, or 0.
	started int32
	beat    time.Time
	// heard is when an attempt was last seen to last, which one that is refused does not.
	heard    time.Time
	silent   bool
	progress *flow.Progress
}

// watch returns when the run has ended, has halted, or has waited in vain for a worker.
func (s *submission) watch(ctx context.Context) error {
	if err := s.discardMixed(ctx); err != nil || store.CheckServed(s.statuses) != nil {
		return err
	}
	w := &watcher{submission: s, open: map[int]*openShard{}, active: time.Now(), said: map[string]bool{}}
	for {
		closed, err := w.look(ctx)
		switch {
		case ctx.Err() != nil:
			return w.halt(context.WithoutCancel(ctx))
		case closed:
			return w.awaitSaves(context.WithoutCancel(ctx))
		case err != nil:
			w.sayOnce("The run cannot be watched just now. Trying again: %v", err)
			clear(w.open) // workers need time to come back too
			w.active = time.Now()
			time.Sleep(time.Second)
		case w.stuck() && time.Since(w.active) > s.Wait:
			return fmt.Errorf("no shard has run for %s. The run stays submitted, and goes on when a worker can take it up", s.Wait)
		case time.Since(w.active) > pickUpTime && !w.stuck():
			w.sayOnce("Waiting for a free worker on the queue %s.", s.Server.Shared())
		}
		time.Sleep(lookInterval)
	}
}

func (w *watcher) sayOnce(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !w.said[message] {
		w.said[message] = true
		w.say("%s", message)
	}
}

func (w *watcher) stuck() bool {
	return w.refused || slices.ContainsFunc(slices.Collect(maps.Values(w.open)), func(o *openShard) bool { return o.silent })
}

func (w *watcher) look(ctx context.Context) (closed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if w.execution == "" {
		if w.execution, err = w.order(ctx); w.execution == "" {
			return err == nil, err
		}
	}
	asking, cancel := context.WithTimeout(ctx, pickUpTime)
	defer cancel()
	described, err := w.client.DescribeWorkflow(asking, w.run.Name, w.execution)
	if _, forgotten := errors.AsType[*serviceerror.NotFound](err); forgotten {
		w.execution = ""
	}
	if err != nil || described.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return err == nil, err
	}
	before := w.open
	w.open, w.refused = map[int]*openShard{}, false
	pending := described.RawResponse.PendingActivities
	slices.SortFunc(pending, func(a, b *workflowpb.PendingActivityInfo) int { return cmp.Compare(a.ActivityId, b.ActivityId) })
	for _, activity := range pending {
		slot := flow.ParseSlot(activity.ActivityId)
		if slot.Shard < 1 || slot.Shard > w.Shards || slot.Try < w.statuses[slot.Shard-1].Number {
			continue
		}
		if status := &w.statuses[slot.Shard-1]; slot.Try > status.Number { // another command gave the word
			*status = store.Status{Try: store.Try{Shard: slot.Shard, Number: slot.Try}}
		}
		o := before[slot.Shard]
		if o == nil || o.Slot != slot {
			o = &openShard{Slot: slot, heard: time.Now()}
		}
		w.open[slot.Shard] = o
		if err := w.follow(ctx, o, activity); err != nil {
			return false, err
		}
	}
	for shard := range before {
		if w.open[shard] == nil {
			if err := w.reread(ctx, shard); err != nil {
				return false, err
			}
		}
	}
	w.showProgress()
	return w.settle(ctx)
}

// settle goes by the store, since the workflow cannot end itself once the last worker has gone.
func (w *watcher) settle(ctx context.Context) (closed bool, _ error) {
	halted := slices.ContainsFunc(w.statuses, func(status store.Status) bool { return status.Halted != "" && status.Halted == w.execution })
	if !halted && !allEnded(w.statuses) {
		return false, nil
	}
	if !halted && len(w.open) == 0 {
		return true, nil
	}
	err := w.terminate(ctx, "a shard has halted the run, or all have ended")
	return err == nil, err
}

func allEnded(statuses []store.Status) bool {
	return !slices.ContainsFunc(statuses, func(status store.Status) bool { return !status.Ended() })
}

// terminate ends the workflow at once, which needs no worker.
func (w *watcher) terminate(ctx context.Context, reason string) error {
	ctx, cancel := context.WithTimeout(ctx, flow.Silence)
	defer cancel()
	err := w.client.TerminateWorkflow(ctx, w.run.Name, "", reason)
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		return nil
	}
	return err
}

func (w *watcher) reread(ctx context.Context, shard int) error {
	status, err := w.run.Status(ctx, w.statuses[shard-1].Try)
	if err == nil {
		w.statuses[shard-1] = status
	}
	return err
}

// follow brings a shard up to date with its activity.
func (w *watcher) follow(ctx context.Context, o *openShard, activity *workflowpb.PendingActivityInfo) error {
	was, beat := o.started, activity.LastHeartbeatTime.AsTime()
	if o.started = 0; activity.State == enums.PENDING_ACTIVITY_STATE_STARTED {
		o.started = activity.Attempt
	}
	lasts := o.started != 0 && o.started == was
	beats := lasts && !beat.Equal(o.beat)
	if o.beat = beat; lasts {
		o.heard, w.active = time.Now(), time.Now()
	}
	if o.Worker != "" && beats {
		return w.running(ctx, o, activity)
	}
	if !lasts {
		w.explain(ctx, activity)
	}
	if o.Worker == "" || o.silent || time.Since(o.heard) < pickUpTime {
		return nil
	}
	if err := w.reread(ctx, o.Shard); err != nil {
		return err
	}
	status := w.statuses[o.Shard-1]
	if status.Ended() { // its worker was lost just after saving it
		o.heard = time.Now()
		return nil
	}
	if !slices.Contains(w.Rerun, o.Shard) {
		o.silent, w.missed = true, true
		w.say("Shard %d/%d waits for its worker, %s. %s", o.Shard, w.Shards, o.Worker, w.spending(ctx, status))
		return nil
	}
	if err := w.giveUp(ctx, status); err != nil {
		return err
	}
	w.execution, w.active = "", time.Now() // the next look sends the order
	w.spendWord(o.Shard)
	return nil
}

// spendWord keeps one --rerun from paying for a shard more than once.
func (w *watcher) spendWord(shard int) (given bool) {
	given = slices.Contains(w.Rerun, shard)
	w.Rerun = slices.DeleteFunc(w.Rerun, func(named int) bool { return named == shard })
	return given
}

func (w *watcher) running(ctx context.Context, o *openShard, activity *workflowpb.PendingActivityInfo) error {
	if o.silent {
		o.silent = false
		w.say("Shard %d/%d goes on: its worker is back.", o.Shard, w.Shards)
	}
	if w.spendWord(o.Shard) {
		w.say("Shard %d/%d is not run again, since its worker is there.", o.Shard, w.Shards)
	}
	var progress *flow.Progress
	if err := converter.GetDefaultDataConverter().FromPayloads(activity.HeartbeatDetails, &progress); err != nil || progress == nil {
		return err
	}
	if o.progress == nil {
		if err := w.reread(ctx, o.Shard); err != nil {
			return err
		}
		w.sayOnce("Shard %d/%d runs on %s.", o.Shard, w.Shards, o.Worker)
	}
	if targets := w.statuses[o.Shard-1].Targets; targets != nil {
		w.sayOnce("The run asks %s.", store.DescribeTargets(targets))
	}
	o.progress = progress
	return nil
}

// explain says why the last worker to be offered an activity did not do it.
func (w *watcher) explain(ctx context.Context, activity *workflowpb.PendingActivityInfo) {
	setback, worker := flow.Setback(activity.LastFailure.GetMessage()), activity.LastWorkerIdentity
	if setback != flow.Refused && setback != flow.NotInStore {
		return
	}
	w.refused = true
	attempt := fmt.Sprint(activity.ActivityId, activity.Attempt)
	if activity.State != enums.PENDING_ACTIVITY_STATE_SCHEDULED || w.said[attempt] { // or else the worker is the next one
		return
	}
	w.said[attempt] = true
	if setback == flow.NotInStore {
		w.sayOnce("The worker %s cannot use this run's store; give it the same --store, and see its log.", worker)
	} else if why, err := w.run.Refusal(ctx, worker); err == nil {
		w.sayOnce("The worker %s cannot take part: %s", worker, why)
	}
}

func (w *watcher) showProgress() {
	var done, ended, running int
	var cost *evidence.Micros
	for _, status := range w.statuses {
		progress := flow.Progress{Done: status.Done, Cost: status.Cost}
		if o := w.open[status.Shard]; status.Ended() {
			ended++
		} else if o != nil && o.progress != nil {
			if progress = *o.progress; o.started != 0 {
				running++
			}
		}
		if done += progress.Done; progress.Cost != nil {
			cost = new(*cmp.Or(cost, new(evidence.Micros)) + *progress.Cost)
		}
	}
	line := fmt.Sprintf("[%d/%d] %d of %s ended, %d running", done, w.plan.Jobs, ended, text.Count(w.Shards, "shard"), running)
	if cost != nil {
		line += fmt.Sprintf("; %s known so far", text.Dollars(cost.Dollars()))
	}
	if line != w.line && done+running > 0 && time.Since(w.shown) >= time.Second {
		w.line, w.shown = line, time.Now()
		w.say("%s", line)
	}
}

func (w *watcher) halt(ctx context.Context) error {
	w.say("Halting every shard once its work in flight is recorded. Press Ctrl-C again to leave them to it.")
	if err := w.terminate(ctx, "interrupted"); err != nil {
		return fmt.Errorf("the run could not be halted, and may go on; stop its workers: %w", err)
	}
	return w.awaitSaves(ctx)
}

// awaitSaves gives the workers time to stop and save, once the workflow has ended.
func (w *watcher) awaitSaves(ctx context.Context) error {
	saving := func(status store.Status) bool {
		o := w.open[status.Shard]
		return status.Running && (o == nil || !o.silent)
	}
	for began := time.Now(); ; time.Sleep(time.Second / 2) {
		if err := w.readStatuses(ctx); err != nil || !slices.ContainsFunc(w.statuses, saving) || time.Since(began) > w.Wait {
			return err
		}
	}
}
