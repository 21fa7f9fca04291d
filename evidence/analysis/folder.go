package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

// Folder audits dir and analyses it. It returns the audit's error if the audit fails, and one that
// matches [evidence.ErrNotEvidence] if dir is something else. A folder that holds no run gives a
// Result without cells or contrasts.
func Folder(dir string) (*Result, error) {
	run, err := audit.Open(dir)
	if err != nil {
		return nil, err
	}
	return Of(run)
}

// Of is [Folder] for a folder that is already audited. It reads a run's journal once, and shows each
// block to the watchers, which spares them a pass of their own.
func Of(run *audit.Run, watchers ...func(evidence.BlockRun) error) (*Result, error) {
	design, audited := run.Setup.Design, run.Audit
	result := &Result{
		Experiment: run.Manifest.Experiment,
		Version:    design.Version,
		Provenance: provenanceOf(run),
		Alpha:      cmp.Or(design.Analysis.Alpha, defaultAlpha),
		Audit:      audited,
	}
	result.Warnings = provenanceWarnings(result.Provenance, audited)
	switch result.Kind {
	case evidence.KindAnalysis:
		result.Conclusion = "This folder holds a finished analysis, not a run. Its report is the index.html inside it."
	case evidence.KindPrepared:
		result.Conclusion = fmt.Sprintf("Nothing has been sent, so there are no results. The plan has %s in %s.",
			text.Count(audited.Planned, "job"), text.Count(audited.Blocks.NotStarted, "block"))
	default:
		if err := result.analyse(run, watchers); err != nil {
			return nil, fmt.Errorf("%s: %w", run.Dir, err)
		}
	}
	return result, nil
}

func (r *Result) analyse(run *audit.Run, watchers []func(evidence.BlockRun) error) error {
	r.tables = tablesOf(run.Setup.Design, r.Audit.DesignHash)
	for _, t := range r.tables {
		blocks := r.Audit.Blocks
		t.cases, t.rows = r.tables[0].cases, make([]row, 0, blocks.Complete+blocks.Incomplete+blocks.NotStarted-blocks.Spared)
	}
	health, episodes, accounts := newHealth(), episodeTallies{}, newAccounts(run.Setup)
	readers, err := readersOf(run, r.tables)
	if err != nil {
		return err
	}
	for block, err := range run.BlockRuns() {
		if err != nil {
			return err
		}
		health.add(block)
		episodes.add(block)
		accounts.add(block)
		for i, t := range r.tables {
			t.add(block)
			readers[i].add(block)
		}
		for _, watch := range watchers {
			if err := watch(block); err != nil {
				return err
			}
		}
	}
	for i, t := range r.tables {
		if r.Audit.Blocks.Spared > 0 {
			t.looked = r.Audit.Looks
		}
		t.finish()
		r.Scores = append(r.Scores, t.summary(run, i == 0, readers[i].confusion()))
	}

	primary := r.tables[0]
	for number := range r.Audit.Looks {
		r.Looks = append(r.Looks, primary.look(number+1))
	}
	r.Cases, r.Gaps, r.Contrasts, r.Exploratory = primary.casesCompared(), primary.gaps, primary.contrasts, primary.exploratory()
	r.Episodes, r.Spending, r.Reuses = episodes.summary(primary.conditions), accounts.summary(), accounts.sources
	r.PerJob = accounts.effort()
	r.Conclusion = concludeInWords(r.Contrasts, r.Cases, r.Alpha) + primary.direction()
	if primary.onlyLacksWrites() {
		r.Conclusion += fmt.Sprintf(" This leaves out %s in which an episode made no write, and so has no drift.", text.Count(primary.blocksLeftOut(), "block"))
	}
	r.Warnings = append(r.Warnings, fewCases(r.Cases, primary.unit, r.Alpha, len(r.Contrasts))...)
	primary.adapter.describe(primary, r)
	r.Conclusion += r.stopInWords(primary.looks)
	if shard := run.Setup.Shard; shard.Of > 0 {
		r.withhold(shard)
	}
	if short := Shortfall(run); short != "" {
		r.Conclusion += fmt.Sprintf(" The run does not count as a success: %s.", short)
		r.Warnings = append(r.Warnings, warn("min_complete", "Too much is missing: %s.", short))
		for _, t := range r.tables {
			t.unfit = cmp.Or(t.unfit, short)
		}
	}
	r.Warnings = slices.Concat(r.Warnings, primary.incompleteBlocks(r.Audit.Blocks), health.warnings(primary.conditions))
	for i, t := range r.tables {
		r.Warnings = slices.Concat(r.Warnings, t.unevenMissing(), readers[i].warnings())
	}
	return nil
}

// withhold takes back every claim of a shard, since of several shards one may show anything by chance.
func (r *Result) withhold(shard evidence.Shard) {
	part := fmt.Sprintf("this is only shard %s", shard)
	r.Conclusion = fmt.Sprintf("No conclusion yet: %s. Merge the shards, and report on the merged run.", part)
	if r.Judged != nil {
		r.Verdict = InsufficientEvidence
	}
	for _, t := range r.tables {
		t.unfit, t.ofShard = part, true
		for i := range t.contrasts {
			t.contrasts[i].Conclusion, t.contrasts[i].SurvivesMissing = Exploratory, nil
		}
	}
}

func provenanceOf(run *audit.Run) Provenance {
	p := Provenance{
		Kind:       run.Manifest.Kind,
		Simulated:  run.Manifest.Kind == evidence.KindSimulated,
		Frozen:     run.Manifest.Frozen,
		Deviations: run.Setup.Deviations,
		Models:     map[string]string{},
	}
	if from := run.Manifest.Derivation; from != nil && from.Simulated {
		p.Simulated = true
	}
	for _, role := range slices.Sorted(maps.Keys(run.Setup.Targets)) {
		target := run.Setup.Targets[role]
		p.Models[role] = cmp.Or(target.Model, run.Audit.ServedModels[role], strings.Join(target.Command, " "), string(target.API))
		p.ReplayOf = cmp.Or(p.ReplayOf, target.ReplayOf)
		p.Simulated = p.Simulated || run.Audit.ServedModels[role] == evidence.SimulatedModel
	}
	// The audit sees every reply, where ServedModels has one name for each role.
	for _, warning := range run.Audit.Warnings {
		p.Simulated = p.Simulated || strings.HasPrefix(warning, "simulated_model:")
	}
	return p
}

// provenanceWarnings says what the folder is, and passes on the audit's other warnings.
func provenanceWarnings(p Provenance, audited audit.Result) []Warning {
	var list []Warning
	switch {
	case p.ReplayOf != "":
		list = append(list, warn("simulated", "SIMULATED: this run serves recorded replies again, so they are not new results."),
			warn("replay", "This is a replay of the replies recorded in run %s.", p.ReplayOf))
	case p.Simulated && p.Kind == evidence.KindLive:
		list = append(list, warn("simulated_model", "SIMULATED: the endpoint answered as %s, so these results are not a real model's.", evidence.SimulatedModel))
	case p.Simulated:
		list = append(list, warn("simulated", "SIMULATED: these results come from a simulation and say nothing about any real model."))
	}
	if deviations := p.Deviations.String(); deviations != "" {
		list = append(list, warn("deviations", "This run has deviations from the design's protocol: %s.", deviations))
	}
	if !p.Frozen && p.Kind != evidence.KindAnalysis {
		list = append(list, warn("unfrozen", "The design is unfrozen, so nothing shows that it was fixed before any results were seen."))
	}
	for _, warning := range audited.Warnings {
		code, message, _ := strings.Cut(warning, ":")
		if !slices.Contains([]string{"simulated", "simulated_model", "replay", "deviations", "unfrozen"}, code) {
			list = append(list, Warning{Code: code, Message: strings.TrimSpace(message)})
		}
	}
	return list
}
