package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"go.temporal.io/sdk/activity"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/cluster/internal/flow"
	"github.com/labspec/labspec/tools/cluster/internal/store"
	"github.com/labspec/labspec/tools/internal/console"
)

// A shard is one try, while this worker runs it.
type shard struct {
	worker *worker
	*plan
	try  store.Try
	held *lease
	// newModel says that a role has had its first response.
	newModel chan struct{}

	mu     sync.Mutex
	status store.Status
}

// folder holds the evidence of a try. Those that this one reuses lie beside its own, as they will on the
// user's machine.
func (s *shard) folder(try store.Try) string {
	return filepath.Join(s.dir, "shard-"+s.try.String(), try.String())
}

// unsent exists from before the store says that the try has begun, until its folder exists.
func (s *shard) unsent() string { return s.folder(s.try) + ".unsent" }

func (s *shard) say(format string, args ...any) {
	s.worker.say("run %s, shard %d/%d: %s", s.run.Name, s.try.Shard, s.job.Shards, fmt.Sprintf(format, args...))
}

func (w *worker) runShard(ctx context.Context, task flow.Task) (flow.Outcome, error) {
	held := w.lease(ctx)
	defer held.release()
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-held.Done():
		return flow.Outcome{}, flow.Interrupted.Err()
	}
	select {
	case w.arrived <- struct{}{}:
	default:
	}
	p, setback := w.planFor(task)
	if setback != nil {
		return flow.Outcome{}, setback
	}
	s := &shard{worker: w, plan: p, try: store.Try{Shard: task.Shard, Number: task.Try}, held: held, newModel: make(chan struct{}, 1)}
	execution := activity.GetInfo(ctx).WorkflowExecution.RunID
	var err error
	switch s.status, err = p.run.Status(held, s.try); {
	case err != nil:
	case s.status.Worker != "" && s.status.Worker != w.name:
		return flow.Outcome{HeldBy: s.status.Worker}, nil
	case s.status.Ended() || s.status.Halted == execution: // Temporal did not hear of it
		return flow.Outcome{Halt: !s.status.Ended()}, nil
	default:
		err = s.begin()
	}
	if err != nil {
		return flow.Outcome{}, w.refuse(p.run, err)
	}
	return s.complete(execution)
}

// begin records in the store that this worker may be sending.
func (s *shard) begin() error {
	if own := s.folder(s.try); !console.Exists(own) {
		if s.status.Evidence != "" || s.status.Worker != "" && !console.Exists(s.unsent()) {
			return fmt.Errorf("it began shard %d in %s, which is gone, and a fresh start would pay twice; put the folder back", s.try.Shard, own)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(own), 0o777), os.WriteFile(s.unsent(), nil, 0o666)); err != nil {
			return err
		}
	}
	s.held.progress.Store(&flow.Progress{Done: s.status.Done, Cost: s.status.Cost})
	return s.save(s.held, func(status *store.Status) {
		status.Worker, status.PlanHash, status.Targets = s.worker.name, s.hash, s.targets
		status.Running, status.Stop, status.Cause, status.Halted = true, "", "", ""
	})
}

// complete sends the shard and saves it. A stop that is neither its end nor an interrupt halts the run.
func (s *shard) complete(execution string) (flow.Outcome, error) {
	sending, stop := context.WithCancelCause(s.held)
	defer stop(nil)
	var saver sync.WaitGroup
	var mixed error
	saver.Go(func() {
		if mixed = s.keepSaving(sending); mixed != nil {
			stop(mixed)
		}
	})
	summary, err := s.send(sending)
	if sending.Err() != nil && summary.Stop == "" || errors.Is(err, errUnheard) {
		err = nil // it was interrupted before it sent anything
	}
	stop(nil)
	saver.Wait()
	if summary.Stop == "" {
		summary.Stop = evidence.StopInterrupted
	} else {
		s.held.progress.Store(&flow.Progress{Done: summary.Planned - summary.NotRun, Cost: s.held.progress.Load().Cost})
	}
	if summary.Cause != "" {
		err = errors.Join(errors.New(summary.Cause), err)
	}
	err = errors.Join(err, mixed)

	end := store.Status{Stop: summary.Stop}
	halt := mixed != nil || !end.Ended() && (err != nil || summary.Stop != evidence.StopInterrupted)
	if err != nil {
		end.Cause = transport.Redact(err.Error())
		s.say("stopped as %s: %s", end.Stop, end.Cause)
	} else {
		s.say("stopped as %s", end.Stop)
	}
	if halt {
		end.Halted = execution
	}
	ctx := context.WithoutCancel(s.held)
	if err = s.saveEvidence(ctx); err == nil {
		err = s.save(ctx, func(status *store.Status) {
			status.Running, status.Stop, status.Cause, status.Halted = false, end.Stop, end.Cause, end.Halted
		})
	}
	switch {
	case halt:
		return flow.Outcome{Halt: true}, nil
	case err != nil:
		return flow.Outcome{}, s.worker.refuse(s.run, err)
	case end.Ended():
		return flow.Outcome{}, nil
	}
	return flow.Outcome{}, flow.Interrupted.Err()
}

var errUnheard = errors.New("Temporal did not confirm the shard")

func (s *shard) send(ctx context.Context) (_ harness.Summary, err error) {
	defer recoverInto(&err)
	// The store says that the shard is this worker's. If Temporal still does, no later order can disagree.
	if s.held.beat() != nil {
		return harness.Summary{}, errUnheard
	}
	opts, own := s.opts.With(s.exp), s.folder(s.try)
	opts.Transports, opts.Progress = s.watchedTransports, s.see
	opts.Warn = func(warning string) { s.say("warning: %s", warning) }
	if console.Exists(own) {
		s.say("resuming")
		return harness.Resume(ctx, own, opts)
	}
	s.say("starting")
	opts.Shard = harness.Shard{Index: s.try.Shard, Of: s.job.Shards}
	if opts.Reuse, err = s.earlierTries(ctx); err != nil {
		return harness.Summary{}, err
	}
	return harness.Run(ctx, s.exp, own, opts)
}

// earlierTries fetches what lost workers had saved of this shard, where its replies could join the others.
func (s *shard) earlierTries(ctx context.Context) (dirs []string, _ error) {
	for try := (store.Try{Shard: s.try.Shard, Number: 1}); try.Number < s.try.Number; try.Number++ {
		lost, err := s.run.Status(ctx, try)
		if err != nil {
			return nil, err
		}
		if lost.Evidence == "" || lost.PlanHash != s.hash || lost.Discarded {
			continue
		}
		if err := s.run.Download(ctx, try.Archive(), s.folder(try)); err != nil {
			return nil, err
		}
		dirs = append(dirs, s.folder(try))
	}
	return dirs, nil
}

func (s *shard) see(p harness.Progress) {
	s.held.progress.Store(&flow.Progress{Done: p.Done, Cost: p.Cost})
	if class := p.Result.Class; class != "" && class != evidence.ClassResponse || p.Problem != "" || p.Wait > 0 {
		s.say("%s", p)
	}
}
