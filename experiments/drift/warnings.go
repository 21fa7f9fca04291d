package drift

import (
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// notableShift is how far a cause must move mean GD to earn a warning.
const notableShift = 0.05

func (r *Result) warn(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, warn(code, format, args...))
}

func (r *Result) warnOfInput(run *results.Run) {
	folder := or(run.Folder, results.Folder{})
	if len(folder.Missing) > 0 {
		r.warn("simulations_missing", "the simulations folder has no file for %s in simulation_index (%s), so the figures cover only the rest", text.Count(len(folder.Missing), "id"), some(folder.Missing))
	} else if run.Indexed > len(run.Dialogues) {
		r.warn("simulations_missing", "simulation_index lists %d simulations, but there are only %d", run.Indexed, len(run.Dialogues))
	}
	if len(folder.Unlisted) > 0 {
		r.warn("simulations_unlisted", "left out %s that simulation_index does not list (%s). To count one, add its id to the index", text.Count(len(folder.Unlisted), "file"), some(folder.Unlisted))
	}
	type trial struct {
		task   string
		number int
	}
	seen := map[trial]bool{}
	var repeated, overflows []string
	var empty, overflowed int
	for _, d := range run.Dialogues {
		if d.Trial != nil {
			if seen[trial{d.TaskID, *d.Trial}] {
				repeated = append(repeated, d.TaskID)
			}
			seen[trial{d.TaskID, *d.Trial}] = true
		}
		if d.Overflowed {
			overflows = append(overflows, d.TaskID)
		}
		if d.Messages == 0 { // Its length is 0, which is always at or below the median.
			empty, overflowed = empty+1, overflowed+one(d.Overflowed)
		}
	}
	if len(repeated) > 0 {
		r.warn("repeated_trials", "the task and trial of %s occur earlier in the file too (%s). Each was counted", text.Count(len(repeated), "dialogue"), someTasks(repeated))
	}
	if len(overflows) > overflowed { // The next warning covers those without messages.
		r.warn("context_overflow", "%s ended because a prompt outgrew the context window (%s). That cuts a dialogue short, so its length and GD cover only what came before", text.Count(len(overflows), "dialogue"), someTasks(overflows))
	}
	if empty > 0 {
		r.warn("empty_dialogues", "the short group has %s without messages, and a context overflow is recorded for %d of them. "+
			"An overflow ends that way, so the longest dialogues may be counted as short", text.Count(empty, "dialogue"), overflowed)
	}
}

func (r *Result) warnOfFigures() {
	if null := r.Overall.NullRewards; null > 0 {
		r.warn("null_rewards", "the reward is null in %d of %s: skipped, not read as 0", null, text.Count(r.Overall.N, "dialogue"))
	}
	if n := len(r.CrossCheck.Disagreements); n > 0 {
		r.warn("checks_disagree", "our match disagrees with %d of the file's %s. The cross-check lists each", n, text.Count(r.CrossCheck.Checks, "action check"))
	}
	if r.Overall.GDMean == nil {
		switch {
		case slices.ContainsFunc(r.Dialogues, func(d Dialogue) bool { return len(d.Missed) > 0 }):
		case r.origin != nil && !r.origin.tau2:
			r.warn("no_writes", "no call and no gold call is a write, so GD is undefined throughout. Check which tools are marked as writes")
		default:
			r.warn("no_writes", "no call and no gold action is a write tool of %q, so GD is undefined throughout. Check the domain and its write tools", r.Domain)
		}
		return
	}
	c, now := r.causes, *r.Overall.GDMean
	var largest *float64
	shift := notableShift + 1e-12
	for _, cause := range []causeCount{c.Together, c.Formatting, c.WrappedReads, c.FailedCalls} {
		// If no write is left at all, all of GD was due to the cause.
		if moved := math.Abs(or(cause.GDMeanWithout, 0) - now); moved > shift {
			largest, shift = cause.GDMeanWithout, moved
		}
	}
	if shift > notableShift+1e-12 {
		r.warn("gd_sensitive", "formatting, wrapped reads or failed calls move mean GD by more than %v, from %.3f to as far as %s: they account for %d, %d and %d of %s. Compare --match semantic and --skip-failed",
			notableShift, now, figure(largest), c.Formatting.Writes, c.WrappedReads.Writes, c.FailedCalls.Writes, text.Count(c.Misaligned, "misaligned write"))
	}
}
