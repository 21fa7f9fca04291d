// Package submit puts a prepared plan on a cluster, watches it, and merges its shards. All that it knows is in the
// store or in Temporal, so it can be killed and started again.
package submit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/cluster/internal/flow"
	"github.com/labspec/labspec/tools/cluster/internal/store"
	"github.com/labspec/labspec/tools/internal/console"
	"github.com/labspec/labspec/tools/internal/source"
)

// A Request is the command line of labspec-cluster run, whose help describes each field.
type Request struct {
	Server                     flow.Server
	Store, Prepared, Out, Name string
	Shards                     int
	Deviations                 harness.Deviations
	Model                      string
	Config                     string
	Include                    []string
	WithoutFiles               bool
	Rerun                      []int
	Wait                       time.Duration
	Stdout, Stderr             io.Writer
}

// short marks an error that came after the run was submitted, and so is no bad input.
func short(err error) error {
	if err == nil || console.ExitStatus(err) == console.ExitCheckFailed {
		return err
	}
	return console.WithStatus(console.ExitStoppedEarly, err)
}

type submission struct {
	Request
	run    store.Run
	client client.Client
	plan   survey
	// statuses are the latest tries', as last read.
	statuses []store.Status
	// workerMissing says that a shard has waited for its worker.
	workerMissing bool
}

// Run halts the run on the cluster if ctx ends.
func Run(ctx context.Context, request Request) error {
	s := &submission{Request: request}
	s.Out = filepath.Clean(s.Out)
	for _, shard := range s.Rerun {
		if shard < 1 || shard > s.Shards {
			return fmt.Errorf("--rerun %d names no shard; they are 1 to %d", shard, s.Shards)
		}
	}
	var err error
	s.plan, err = s.check()
	if err != nil {
		return err
	}
	folder, err := evidence.Open(s.Prepared)
	if err != nil {
		return err
	}
	out, err := filepath.Abs(s.Out)
	if err != nil {
		return err
	}
	bucket, err := store.Open(ctx, s.Store)
	if err != nil {
		return err
	}
	defer func() { _ = bucket.Close() }()
	defaultName := fmt.Sprintf("run-%.6x", sha256.Sum256([]byte(folder.ID+out)))
	s.run, err = store.RunIn(bucket, cmp.Or(s.Name, defaultName))
	if err != nil {
		return err
	}
	return s.submit(ctx, folder)
}

// submit starts the run or picks it up, and sees it to its end.
func (s *submission) submit(ctx context.Context, folder *evidence.Folder) error {
	job := store.Job{Prepared: folder.ID, Shards: s.Shards, Deviations: s.Deviations, Model: s.Model}
	stored, err := s.run.Job(ctx)
	isNew := store.IsMissing(err)
	if !isNew {
		if err := cmp.Or(err, s.checkSame(stored, job)); err != nil {
			return err
		}
	}
	if err := s.readStatuses(ctx); err != nil {
		return err
	}
	if console.Exists(s.Out) {
		return s.reportAgain()
	}
	// A place that cannot be written must show before anything is spent.
	if err := os.MkdirAll(s.shardsDir(), 0o777); err != nil {
		return err
	}
	defer func() { _ = os.Remove(s.shardsDir()) }() // only if it is empty

	var files bundle
	if isNew {
		files, err = s.filesOf(folder)
		if err != nil {
			return err
		}
	}
	s.client, err = s.Server.Dial(ctx, "labspec-cluster", s.Stderr)
	if err != nil {
		return err
	}
	defer s.client.Close()
	if !isNew {
		s.say("Picking up %s.", s.run.Name)
	} else if err := s.upload(ctx, job, files); err != nil {
		return err
	}
	watchErr := s.watch(ctx)
	return short(errors.Join(watchErr, s.collect(context.WithoutCancel(ctx))))
}

func (s *submission) say(format string, args ...any) {
	fmt.Fprintln(s.Stderr, text.Lines(fmt.Sprintf(format, args...)))
}

func (s *submission) readStatuses(ctx context.Context) error {
	statuses, err := s.run.Statuses(ctx, s.Shards)
	if err == nil {
		s.statuses = statuses
	}
	return err
}

func (s *submission) checkSame(stored, asked store.Job) error {
	var was string
	switch {
	case stored.Prepared != asked.Prepared:
		was = "from another prepared folder"
	case stored.Shards != asked.Shards:
		was = fmt.Sprint("with --shards ", stored.Shards)
	case stored.Deviations.String() != asked.Deviations.String():
		was = "with these deviations: " + cmp.Or(stored.Deviations.String(), "none")
	case stored.Model != asked.Model:
		was = "with " + cmp.Or(stored.Model, "nothing") + " as --model"
	default:
		return nil
	}
	return fmt.Errorf("%s was submitted %s. "+
		"To pick it up, give the same; for a new run, give another --out and no --name", s.run.Name, was)
}

// filesOf refuses a plan whose programs the user has not vouched for, as labspec run does.
func (s *submission) filesOf(folder *evidence.Folder) (bundle, error) {
	if len(s.Rerun) > 0 {
		return bundle{}, errors.New("--rerun is for a run that was submitted, and this one is new; " +
			"give the same folder, --store and --out as before")
	}
	if s.WithoutFiles {
		return bundle{}, nil
	}
	home, err := source.HomeOf(folder, s.Prepared, s.Config)
	switch {
	case errors.As(err, new(source.UntrustedError)):
		return bundle{}, fmt.Errorf("%w.\n"+
			"If the workers have the experiment's code and files themselves, add --without-files", err)
	case err == nil && home == "" && len(s.Include) > 0:
		return bundle{}, fmt.Errorf("%s starts no program, so nothing would read what is included; "+
			"leave out --include", s.Prepared)
	case err != nil || home == "":
		return bundle{}, err
	}
	return s.plan.bundleIn(home, s.Include)
}

func (s *submission) upload(ctx context.Context, job store.Job, files bundle) error {
	for _, warning := range s.plan.Warnings {
		s.say("warning: %s", warning)
	}
	job.Home = files.home
	if job.Home != "" {
		if err := s.run.Upload(ctx, store.Files, files.root, files.names...); err != nil {
			return err
		}
	}
	if err := s.run.Upload(ctx, store.Plan, s.Prepared, "."); err != nil {
		return err
	}
	if err := s.run.SaveJob(ctx, job); err != nil {
		return err
	}
	s.say("Submitting %s: %s in %s.", s.run.Name, text.Count(s.plan.Jobs, "job"), text.Count(s.Shards, "shard"))
	return nil
}

// order starts the workflow from what the store knows, or tells the running one of later tries. So a run outlives
// both a halt and a server that has forgotten it.
func (s *submission) order(ctx context.Context) (execution string, _ error) {
	if err := s.readStatuses(ctx); err != nil {
		return "", err
	}
	order := flow.Order{Run: s.run.Name}
	for _, status := range s.statuses {
		order.PlanHash = cmp.Or(order.PlanHash, status.PlanHash)
		if !status.Ended() {
			slot := flow.Slot{Shard: status.Shard, Try: status.Number, Worker: status.Worker}
			order.Slots = append(order.Slots, slot)
		}
	}
	if len(order.Slots) == 0 {
		return "", nil
	}
	started, err := s.client.SignalWithStartWorkflow(ctx, s.run.Name, flow.OrderSignal, order,
		client.StartWorkflowOptions{TaskQueue: s.Server.SharedQueue()}, flow.WorkflowName, order)
	if err != nil {
		return "", err
	}
	return started.GetRunID(), nil
}

// giveUp opens the next try at a shard, for any worker to take.
func (s *submission) giveUp(ctx context.Context, lost store.Status) error {
	s.say("Shard %d/%d runs again, with a new share of each limit. %s", lost.Shard, s.Shards, s.spending(ctx, lost))
	return s.run.SaveStatus(ctx, store.Status{Try: store.Try{Shard: lost.Shard, Number: lost.Number + 1}})
}

// discardMixed gives up the shards that the user has named, if their models differ.
func (s *submission) discardMixed(ctx context.Context) error {
	if store.CheckServed(s.statuses) == nil {
		return nil
	}
	for _, status := range s.statuses {
		if !slices.Contains(s.Rerun, status.Shard) {
			continue
		}
		status.Discarded = true
		if err := s.run.SaveStatus(ctx, status); err != nil {
			return err
		}
		if err := s.giveUp(ctx, status); err != nil {
			return err
		}
	}
	s.Rerun = nil
	return s.readStatuses(ctx)
}
