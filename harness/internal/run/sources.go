package run

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// openSources returns the runs to reuse, and notes in the setup if nobody named them.
func (o Options) openSources(kind evidence.Kind, setup *evidence.Setup) ([]*audit.Run, error) {
	if !o.AutoReuse {
		return openSources(o.Reuse, o.Opener)
	}
	setup.AutoReuse = true
	runs, err := o.openAtHand(kind, *setup)
	setup.AutoReuse = len(runs) > 0
	return runs, err
}

// openSources audits the named runs, and adds those that they reuse in turn where they can be found: a
// run that stopped early has not taken all that its own sources hold.
func openSources(dirs []string, opener *audit.Opener) (runs []*audit.Run, _ error) {
	opener = cmp.Or(opener, new(audit.Opener))
	for _, dir := range dirs {
		run, err := opener.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("cannot reuse: %w", err)
		}
		if run.Audit.Stop == "" {
			return nil, fmt.Errorf("%s is of kind %s, so it has no replies to reuse; "+
				"name a folder that labspec run wrote", dir, run.Audit.Kind)
		}
		if !hasRun(runs, run.ID) {
			runs = append(runs, run)
		}
	}
	for _, named := range slices.Clone(runs) {
		for _, source := range named.Setup.Reuses {
			if hasRun(runs, source.Manifest) {
				continue
			}
			run, err := opener.Open(placeOf(named.Folder, source))
			if err == nil && run.ID == source.Manifest {
				runs = append(runs, run)
			}
		}
	}
	return runs, nil
}

func hasRun(runs []*audit.Run, id string) bool {
	return slices.ContainsFunc(runs, func(run *audit.Run) bool { return run.ID == id })
}

func listsSource(run *audit.Run, id string) bool {
	return slices.ContainsFunc(run.Setup.Reuses, func(source evidence.ReusedRun) bool { return source.Manifest == id })
}

// placeOf is where a run that the folder reuses was.
func placeOf(folder *evidence.Folder, source evidence.ReusedRun) string {
	return filepath.Join(folder.Dir, filepath.FromSlash(source.Path))
}

// checkCollected fails if a source has batches to collect, unless a later one has already gone on without them.
func checkCollected(runs []*audit.Run) error {
	for _, run := range runs {
		wentOn := slices.ContainsFunc(runs, func(later *audit.Run) bool {
			return later.Audit.Attempts > 0 && listsSource(later, run.ID)
		})
		if run.Audit.InBatches > 0 && !run.Audit.Stop.Worthless() && !wentOn {
			return fmt.Errorf("%s has %s in batches at the provider, which would be paid for again; "+
				"first collect them, with labspec resume %s, or if they are gone for good, add --ignore-missing",
				run.Dir, text.Count(run.Audit.InBatches, "request"), text.ShellWord(run.Dir))
		}
	}
	return nil
}

// checkNoneIsLost fails if a source reuses a run that is gone, and that had replies which no run at hand has taken.
func checkNoneIsLost(runs []*audit.Run) error {
	for _, run := range runs {
		for _, source := range run.Setup.Reuses {
			tookAll := func(taker *audit.Run) bool {
				return listsSource(taker, source.Manifest) && taker.Audit.Reused >= source.Replies &&
					(source.Replies > 0 || taker.Audit.Stop.Finished())
			}
			if !hasRun(runs, source.Manifest) && !slices.ContainsFunc(runs, tookAll) {
				return fmt.Errorf("%s did not take all the replies of a run that is no longer at %s, so they could be "+
					"paid for again; name that run's new place with another --reuse, or if it is gone for good, "+
					"add --ignore-missing (in a suite, LABSPEC_REUSE and LABSPEC_IGNORE_MISSING=1)",
					run.Dir, placeOf(run.Folder, source))
			}
		}
	}
	return nil
}

// inheritOutputLimits keeps a new table of models, or a longer case, from changing every request.
func inheritOutputLimits(setup evidence.Setup, runs []*audit.Run) {
	for role := range setup.OutputLimits {
		for _, run := range slices.Backward(runs) {
			limit := run.Setup.OutputLimits[role]
			if limit > 0 && mayReuse(setup.Targets[role], run.Setup.Targets[role]) {
				setup.OutputLimits[role] = limit
			}
		}
	}
}

func checkSources(runs []*audit.Run, kind evidence.Kind, setup evidence.Setup) error {
	shared := len(runs) == 0 || len(setup.Targets) == 0 || setup.AutoReuse
	for _, run := range runs {
		if !run.Audit.Kind.MixesWith(kind) && !setup.IsReplay() {
			return fmt.Errorf("%s is a %s run, and this one would be %s. The two are never mixed; "+
				"reuse a run of the same kind, or replay it", run.Dir, run.Audit.Kind, kind)
		}
		if run.Audit.Stop == evidence.StopPromptCut {
			return fmt.Errorf("the server cut the prompts of %s short, so its replies cannot be reused; "+
				"leave it out", run.Dir)
		}
		shared = shared || sharesTarget(setup, run.Setup)
	}
	if shared {
		return nil
	}
	// A forgotten variable must not turn a reuse into a whole new run.
	role := slices.Sorted(maps.Keys(setup.Targets))[0]
	return fmt.Errorf("nothing could be reused, because no role has the target that it had in %s: "+
		"the %s's was %s, and is now %s. Use the same settings, or reuse nothing",
		runs[0].Dir, role, describeTarget(runs[0].Setup.Targets[role]), describeTarget(setup.Targets[role]))
}

// checkSameDefaults fails if the first source had a temperature or an output limit where this run has today's default,
// as a draft does after an upgrade. Its requests then differ, though its user may have changed nothing.
func checkSameDefaults(runs []*audit.Run, setup evidence.Setup) error {
	if len(runs) == 0 || runs[0].Audit.Replies == 0 || setup.AutoReuse {
		return nil
	}
	was, now := runs[0].Setup.Protocol(), setup.Protocol()
	var flags []string
	if now.Temperature.Omit && !was.Temperature.Omit && setup.Deviations.Temperature == nil {
		flags = append(flags, fmt.Sprint("--temperature ", was.Temperature))
	}
	if now.MaxTokens == 0 && was.MaxTokens > 0 {
		flags = append(flags, fmt.Sprint("--max-tokens ", was.MaxTokens))
	}
	if len(flags) == 0 {
		return nil
	}
	return fmt.Errorf("nothing could be reused, because %s had other settings than this run's defaults. "+
		"To take its replies, add %s, or set the same in the protocol. To pay for new ones, reuse nothing",
		runs[0].Dir, strings.Join(flags, " "))
}

// mayReuse reports whether a target may take the replies of another. A replay takes those of any with its model.
func mayReuse(own, source evidence.Target) bool {
	if own.API == evidence.APIReplay {
		return own.Model == source.Model
	}
	return describeTarget(own) == describeTarget(source)
}

// describeTarget has what decides a target's replies, and not how they travel.
func describeTarget(t evidence.Target) string {
	words := fmt.Sprintf("%s %q at %q", t.API, t.Model, cmp.Or(t.BaseURL, t.ReplayOf, strings.Join(t.Command, "\x00")))
	if t.Service != nil {
		service, _ := json.Marshal(t.Service, json.Deterministic(true)) // a target that has no JSON is refused
		words = fmt.Sprintf("%s %s", t.API, service)
	}
	if t.Version != "" {
		words += fmt.Sprintf(" in version %q", t.Version)
	}
	return words
}

// pathFrom returns a path as the folder dir stores it.
func pathFrom(dir, to string) string {
	dir, _ = filepath.Abs(dir)
	to, _ = filepath.Abs(to)
	if relative, err := filepath.Rel(dir, to); err == nil {
		to = relative
	}
	return filepath.ToSlash(to)
}

// reopenSources finds a run's sources where they were, or among the folders that they were moved to.
func reopenSources(folder *evidence.Folder, moved []string) (runs []*audit.Run, _ error) {
	var opener audit.Opener
	for _, source := range folder.Setup.Reuses {
		places := append([]string{placeOf(folder, source)}, moved...)
		i := slices.IndexFunc(places, func(dir string) bool {
			found, err := evidence.Open(dir)
			return err == nil && found.ID == source.Manifest
		})
		if i < 0 {
			return nil, fmt.Errorf("%s reuses a run that is no longer at %s, and would pay for its replies again; "+
				"put it back, or name its new place with --reuse", folder.Dir, places[0])
		}
		run, err := opener.Open(places[i])
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
