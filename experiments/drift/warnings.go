package drift

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/experiments/internal/taubench"
)

func warning(code, format string, args ...any) analysis.Warning {
	return analysis.Warning{Code: code, Message: text.Line(fmt.Sprintf(format, args...))}
}

func (a *Analysis) warn(code, format string, args ...any) {
	a.Warnings = append(a.Warnings, warning(code, format, args...))
}

func (r *Result) warn(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, warning(code, format, args...))
}

func (a *Analysis) warnOfNoSimulations(path string, file *taubench.Results) {
	why := ""
	switch {
	case len(file.Index) > 0:
		why = fmt.Sprintf(", though its index lists %d. Keep the simulations folder beside it, "+
			"with each file named after its id", len(file.Index))
	case len(file.Folder.Unlisted) > 0:
		why = ": its index lists none of the files in " + file.Folder.Path
	}
	a.warn("no_simulations", "%s has no simulations%s", path, why)
}

func (a *Analysis) warnOfUnusedDomain() {
	domain := a.options.Domain
	if domain != "" && !slices.ContainsFunc(a.Results, func(r Result) bool { return r.Domain == domain }) {
		a.warn("domain_unused", "--domain %s was not used: every input names its own domain", domain)
	}
}

func (r *Result) warnOfIndex(file *taubench.Results, simulations int) {
	missing, unlisted := file.Folder.Missing, file.Folder.Unlisted
	if len(missing) > 0 {
		r.warn("simulations_missing", "the simulations folder has no file for %s in simulation_index (%s), "+
			"so the figures cover only the rest", text.Count(len(missing), "id"), firstFew(missing))
	} else if len(file.Index) > simulations {
		r.warn("simulations_missing", "simulation_index lists %d simulations, but there are only %d",
			len(file.Index), simulations)
	}
	if len(unlisted) > 0 {
		r.warn("simulations_unlisted", "left out %s that simulation_index does not list (%s). To count one, "+
			"add its id to the index", text.Count(len(unlisted), "file"), firstFew(unlisted))
	}
}

// warnOfGold takes the tasks of the dialogues whose gold is in dispute, and of those that have none.
func (r *Result) warnOfGold(disagreeing, unknown []string) {
	if len(disagreeing) > 0 {
		r.warn("gold_disagrees", "tasks and action_checks disagree on the gold of %s. The gold was taken from "+
			"action_checks; task_id may point at the wrong task", dialoguesOf(disagreeing))
	}
	if len(unknown) > 0 {
		r.warn("gold_unknown", "neither action_checks nor tasks gives the gold of %s, so their writes were not "+
			"scored and their GD is undefined", dialoguesOf(unknown))
	}
}

// warnOfRun also passes on the audit's warnings that say what the run is.
func (r *Result) warnOfRun(audited []string, dialogues int) {
	if n := r.Run.jobsLeftOut(); n > 0 {
		r.warn("left_out", "left out %d of %s (%s), so the conditions may not cover the same tasks. "+
			"labspec report compares them in pairs", n, text.Count(n+dialogues, "trial"), r.Run.whyLeftOut())
	}
	for _, line := range audited {
		code, message, _ := strings.Cut(line, ": ")
		if code == "replay" || code == "deviations" || code == "shard" {
			r.warn(code, "%s", message)
		}
	}
}

func (o *origin) whyLeftOut() string {
	words := map[string]string{
		unfinished: "unfinished or not run", noEpisode: "without a dialogue", noGold: "without gold calls",
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(o.LeftOut)) {
		parts = append(parts, fmt.Sprint(o.LeftOut[reason], " ", cmp.Or(words[reason], reason)))
	}
	return strings.Join(parts, ", ")
}

func (r *Result) warnOfDialogues() {
	var repeated, overflows []string
	var empty, emptyOverflows int
	for _, task := range r.Tasks {
		for i, d := range task.Trials {
			if i > 0 && d.Trial != nil && *d.Trial == metric.ValueOr(task.Trials[i-1].Trial, -1) {
				repeated = append(repeated, task.ID)
			}
			if d.Overflowed {
				overflows = append(overflows, task.ID)
			}
			if d.Empty { // Its length is 0, which is always at or below the median.
				empty++
			}
			if d.Empty && d.Overflowed {
				emptyOverflows++
			}
		}
	}
	if len(repeated) > 0 {
		r.warn("repeated_trials", "the task and trial of %s occur earlier in the file too. Each was counted",
			dialoguesOf(repeated))
	}
	if len(overflows) > emptyOverflows {
		r.warn("context_overflow", "%s ended because a prompt outgrew the context window (task %s). That cuts a "+
			"dialogue short, so its length and GD cover only what came before",
			text.Count(len(overflows), "dialogue"), firstFew(overflows))
	}
	if empty > 0 {
		r.warn("empty_dialogues", "the short group has %s without messages, and a context overflow is recorded "+
			"for %d of them. An overflow ends that way, so the longest dialogues may be counted as short",
			text.Count(empty, "dialogue"), emptyOverflows)
	}
}

func (r *Result) warnOfFigures() {
	if r.Overall.NullRewards > 0 {
		r.warn("null_rewards", "the reward is null in %d of %s: skipped, not read as 0",
			r.Overall.NullRewards, text.Count(r.Overall.N, "dialogue"))
	}
	if len(r.CrossCheck.Disagreements) > 0 {
		r.warn("checks_disagree", "our match disagrees with %d of the file's %s. The cross-check lists each",
			len(r.CrossCheck.Disagreements), text.Count(r.CrossCheck.Checks, "action check"))
	}
	switch {
	case r.Overall.GDMean != nil:
		r.warnOfCauses()
	case slices.ContainsFunc(r.Dialogues, func(d metric.Dialogue) bool { return len(d.Missed) > 0 }):
	case r.Run != nil && !r.Run.isTau2:
		r.warn("no_writes", "no call and no gold call is a write, so GD is undefined throughout. "+
			"Check which tools are marked as writes")
	default:
		r.warn("no_writes", "no call and no gold action is a write tool of %q, so GD is undefined throughout. "+
			"Check the domain and its write tools", r.Domain)
	}
}

func (r *Result) warnOfCauses() {
	const notable = 0.05
	c, gd := r.Causes, *r.Overall.GDMean
	// If no write is left at all, all of GD was due to the cause.
	shift := func(cause metric.Cause) float64 { return math.Abs(metric.ValueOr(cause.GDMeanWithout, 0) - gd) }
	largest := slices.MaxFunc([]metric.Cause{c.Together, c.Formatting, c.WrappedReads, c.FailedCalls},
		func(a, b metric.Cause) int { return cmp.Compare(shift(a), shift(b)) })
	if shift(largest) > notable+slack {
		r.warn("gd_sensitive", "formatting, wrapped reads or failed calls move mean GD by more than %v, from %.3f "+
			"to as far as %s: they account for %d, %d and %d of %s. Compare --match semantic and --skip-failed",
			notable, gd, figure(largest.GDMeanWithout), c.Formatting.Writes, c.WrappedReads.Writes,
			c.FailedCalls.Writes, text.Count(c.Misaligned, "misaligned write"))
	}
}

// dialoguesOf counts some dialogues, given the task of each.
func dialoguesOf(tasks []string) string {
	return fmt.Sprintf("%s (task %s)", text.Count(len(tasks), "dialogue"), firstFew(tasks))
}

// firstFew quotes the first three distinct names.
func firstFew(names []string) string {
	var shown []string
	for _, name := range names {
		quoted := strconv.Quote(draw.Shorten(name, longestID))
		if slices.Contains(shown, quoted) {
			continue
		}
		if len(shown) == 3 {
			return strings.Join(shown, ", ") + " and more"
		}
		shown = append(shown, quoted)
	}
	return strings.Join(shown, ", ")
}
