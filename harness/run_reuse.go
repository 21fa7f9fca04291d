package harness

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// openSources audits the named runs, and adds those that they reuse in turn where they can be found: a
// run that stopped early has not taken all that its own sources hold.
func openSources(dirs []string) (runs []*audit.Run, _ error) {
	listed := func(id string) bool { return slices.ContainsFunc(runs, func(r *audit.Run) bool { return r.ID == id }) }
	for _, dir := range dirs {
		run, err := audit.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("cannot reuse: %w", err)
		}
		if run.Audit.Stop == "" {
			return nil, fmt.Errorf("%s is of kind %s, so it has no replies to reuse; name a folder that labspec run wrote", dir, run.Audit.Kind)
		}
		if !listed(run.ID) {
			runs = append(runs, run)
		}
	}
	for _, named := range slices.Clone(runs) {
		for _, source := range named.Setup.Reuses {
			if listed(source.Manifest) {
				continue
			}
			if run, err := audit.Open(filepath.Join(named.Dir, filepath.FromSlash(source.Path))); err == nil && run.ID == source.Manifest {
				runs = append(runs, run)
			}
		}
	}
	return runs, nil
}

// lostSources warns of replies that a source had yet to take from a run which is gone.
func lostSources(runs []*audit.Run) (warnings []string) {
	for _, run := range runs {
		for _, source := range run.Setup.Reuses {
			if !run.Audit.Stop.Finished() && !slices.ContainsFunc(runs, func(r *audit.Run) bool { return r.ID == source.Manifest }) {
				warnings = append(warnings, fmt.Sprintf("%s stopped before it had taken all the replies of a run that is no longer at %s, so those will be paid for again; to prevent that, reuse that run too",
					run.Dir, filepath.Join(run.Dir, filepath.FromSlash(source.Path))))
			}
		}
	}
	return warnings
}

func checkSources(runs []*audit.Run, kind evidence.Kind, targets map[string]Target) error {
	shared := len(runs) == 0
	for _, run := range runs {
		if run.Audit.Kind != kind {
			return fmt.Errorf("%s is a %s run, and this one would be %s. The two are never mixed; reuse a run of the same kind, or replay it", run.Dir, run.Audit.Kind, kind)
		}
		for role, target := range targets {
			shared = shared || answerer(target) == answerer(run.Setup.Targets[role])
		}
	}
	// A forgotten variable must not turn a reuse into a whole new run.
	if !shared {
		role := slices.Sorted(maps.Keys(targets))[0]
		return fmt.Errorf("nothing could be reused, because no role has the target that it had in %s: the %s's was %s, and is now %s. Use the same settings, or reuse nothing",
			runs[0].Dir, role, answerer(runs[0].Setup.Targets[role]), answerer(targets[role]))
	}
	return nil
}

// answerer is what decides a target's replies. How they travel does not.
func answerer(t Target) string {
	return fmt.Sprintf("%s %q at %q", t.API, t.Model, cmp.Or(t.BaseURL, t.ReplayOf, strings.Join(t.Command, "\x00")))
}

// sourcesFrom describes runs as the folder dir stores them.
func sourcesFrom(dir string, runs []*audit.Run) (sources []evidence.ReusedRun) {
	for _, run := range runs {
		sources = append(sources, evidence.ReusedRun{Manifest: run.ID, Path: pathFrom(dir, run.Dir)})
	}
	return sources
}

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
	for _, source := range folder.Setup.Reuses {
		places := append([]string{filepath.Join(folder.Dir, filepath.FromSlash(source.Path))}, moved...)
		i := slices.IndexFunc(places, func(dir string) bool {
			found, err := evidence.Open(dir)
			return err == nil && found.ID == source.Manifest
		})
		if i < 0 {
			return nil, fmt.Errorf("%s reuses a run that is no longer at %s, and would pay for its replies again; put it back, or name its new place with --reuse", folder.Dir, places[0])
		}
		run, err := audit.Open(places[i])
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
