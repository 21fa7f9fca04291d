package submit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/cluster/internal/store"
	"github.com/labspec/labspec/tools/internal/console"
)

// shardsDir is the folder for the evidence that is not, or not yet, in the merged one.
func (s *submission) shardsDir() string { return s.Out + ".shards" }

// fetch brings the copy of a try's evidence up to date.
func (s *submission) fetch(ctx context.Context, try store.Try) (string, error) {
	dir := filepath.Join(s.shardsDir(), try.String())
	fresh := dir + ".new"
	defer func() { _ = os.RemoveAll(fresh) }()
	if err := errors.Join(os.RemoveAll(fresh), s.run.Download(ctx, try.Archive(), fresh)); err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err == nil && !isEarlierCopy(dir, fresh) {
		return "", fmt.Errorf("%s holds something that the store does not, "+
			"as if it had been resumed here; move it away", dir)
	}
	return dir, errors.Join(os.RemoveAll(dir), os.Rename(fresh, dir))
}

// isEarlierCopy reports whether replacing a folder loses no segment of its journal.
func isEarlierCopy(oldDir, newDir string) bool {
	oldID, oldSegments, oldErr := readSegments(oldDir)
	newID, newSegments, newErr := readSegments(newDir)
	if oldErr != nil || newErr != nil || oldID != newID || len(oldSegments) > len(newSegments) {
		return false
	}
	for i, old := range oldSegments {
		if old.Seal != "" && old.Seal != newSegments[i].Seal {
			return false
		}
	}
	return true
}

func readSegments(dir string) (id string, _ []evidence.Segment, _ error) {
	folder, err := evidence.Open(dir)
	if err != nil {
		return "", nil, err
	}
	segments, err := folder.Segments()
	return folder.ID, segments, err
}

func describeLimits(p harness.Protocol) string {
	if p.MaxCost > 0 {
		return fmt.Sprintf("%s and %s", text.Count(p.Budget, "request"), text.Dollars(p.MaxCost))
	}
	return text.Count(p.Budget, "request")
}

// spending says what a try that has not ended is known to have spent, and the most that it could have.
func (s *submission) spending(ctx context.Context, status store.Status) string {
	if !status.Running && status.Evidence == "" {
		return "It has sent nothing."
	}
	var run *audit.Run
	dir, err := s.fetch(ctx, status.Try)
	if err == nil {
		run, err = audit.Open(dir)
	}
	if err != nil {
		if store.IsMissing(err) {
			err = errors.New("none was saved")
		}
		return fmt.Sprintf("It may have spent its whole share of the run's %s. Its evidence cannot tell: %v.",
			describeLimits(s.plan.Design.Protocol), err)
	}
	sent := text.Count(run.Audit.Attempts, "request")
	if a := run.Audit; a.Cost != nil {
		sent += " for " + text.Dollars(*a.Cost)
	} else if a.KnownCost > 0 {
		sent += " for at least " + text.Dollars(a.KnownCost)
	}
	if !status.Running {
		return fmt.Sprintf("It has sent %s.", sent)
	}
	return fmt.Sprintf("When last saved it had sent %s, and it may have spent up to its share: %s.",
		sent, describeLimits(run.Setup.Protocol()))
}

// collect merges the shards if they have all ended, and otherwise says where each stands.
func (s *submission) collect(ctx context.Context) error {
	if err := s.readStatuses(ctx); err != nil {
		return err
	}
	for _, status := range s.statuses {
		for _, lost := range status.Earlier() {
			dir, err := s.fetch(ctx, lost)
			if err == nil {
				s.say("What an earlier try at shard %d/%d spent is not in the run's totals. Its last save is in %s.",
					lost.Shard, s.Shards, dir)
			} else if !store.IsMissing(err) {
				return err
			}
		}
	}
	if store.CheckServed(s.statuses) != nil || !allEnded(s.statuses) {
		return s.unfinished(ctx)
	}
	var dirs []string
	for _, status := range s.statuses {
		dir, err := s.fetch(ctx, status.Try)
		if err != nil {
			return err
		}
		dirs = append(dirs, dir)
	}
	if _, err := harness.Merge(s.Out, dirs...); err != nil {
		return err
	}
	for _, dir := range dirs {
		_ = os.RemoveAll(dir) // the merged folder has it all
	}
	return s.report()
}

func (s *submission) unfinished(ctx context.Context) error {
	lines := []string{fmt.Sprintf("%s is not finished, so %s is not written yet.", s.run.Name, s.Out)}
	for _, status := range s.statuses {
		state := fmt.Sprintf("stopped as %s on %s.", status.Stop, status.Worker)
		if status.Worker == "" {
			state = "has not begun."
		} else if status.Running {
			state = fmt.Sprintf("is lost or still running on %s.", status.Worker)
			s.workerMissing = true
		}
		line := fmt.Sprintf("  Shard %d/%d %s %s", status.Shard, s.Shards, state, s.spending(ctx, status))
		if status.Cause != "" {
			line += "\n    " + strings.ReplaceAll(status.Cause, "\n", "\n    ")
		}
		lines = append(lines, line)
	}
	if saved, _ := os.ReadDir(s.shardsDir()); len(saved) > 0 {
		lines = append(lines, "The evidence so far is in "+s.shardsDir()+".")
	}
	return errors.New(strings.Join(append(lines, s.remedy()), "\n"))
}

func (s *submission) remedy() string {
	stopped := func(stop evidence.Stop) bool {
		return slices.ContainsFunc(s.statuses, func(status store.Status) bool { return status.Stop == stop })
	}
	mixed := store.CheckServed(s.statuses)
	switch {
	case mixed != nil:
		return fmt.Sprintf("The run cannot go on: %v.\n"+
			"Put the wrong worker right, and repeat this command with --rerun N for each shard that it ran.", mixed)
	case stopped(evidence.StopCutOff):
		return "Start a new run: give a higher --max-tokens and another --out, and no --name."
	case stopped(evidence.StopPromptCut):
		return "Raise the server's context size, and start a new run: give another --out, and no --name."
	case s.workerMissing:
		return "To go on, start each missing worker again with the same --dir, and repeat this command.\n" +
			"If one is gone for good, add --rerun N for its shard. That pays again for whatever it had not saved."
	}
	return "To go on, put right what stopped it, and repeat this command."
}

// reportAgain is for a command that is repeated after it has succeeded.
func (s *submission) reportAgain() error {
	var shards []*evidence.Folder
	if folder, err := evidence.Open(s.Out); err == nil {
		shards, _ = folder.Shards() // none, if it is not this run
	}
	isThisRun := slices.EqualFunc(shards, s.statuses, func(shard *evidence.Folder, status store.Status) bool {
		return status.Ended() && shard.ID == status.Evidence
	})
	if !isThisRun {
		return fmt.Errorf("%s exists, so nothing was submitted; give --out a new folder", s.Out)
	}
	s.say("%s is finished, so nothing was sent.", s.run.Name)
	return short(s.report())
}

func (s *submission) report() error {
	run, err := audit.Open(s.Out)
	if err != nil {
		return err
	}
	assessed, err := analysis.Assess(run)
	if err != nil {
		return err
	}
	if err := report.WriteSummary(s.Stdout, run, assessed.Result, console.HasColour(s.Stdout)); err != nil {
		return err
	}
	a, out := run.Audit, text.ShellWord(s.Out)
	fmt.Fprintf(s.Stdout, "\nEvidence: %s\nFor every reply and figure: labspec view %s\n", s.Out, out)
	if assessed.LostRatings != "" {
		s.say("warning: %s", assessed.LostRatings)
	}
	if gaps := a.Planned - a.Responses; gaps > 0 {
		s.say("%s got no response. "+
			"To send them from one machine: labspec run %s --reuse %[2]s --out DIR, with the workers' settings.",
			text.Count(gaps, "job"), out)
	}
	if !a.Stop.Finished() {
		return fmt.Errorf("the run stopped as %s with %s missing", a.Stop, text.Count(a.Planned-a.Responses, "answer"))
	}
	if assessed.Failure != "" {
		return errors.New(assessed.Failure)
	}
	return nil
}
